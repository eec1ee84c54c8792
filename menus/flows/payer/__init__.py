"""The flow on the operator's service code: all that a payer or a small merchant does by phone."""

from menus.engine.flow import Flow
from menus.flows.payer import account, arrival, business, payment, requests, schedules, wallet
from menus.language import LANGUAGES
from payments.accounts import LONGEST_DISPLAY_NAME

_AMOUNT = len("UGX 7,000,000.00")

flow = Flow(
    "payer",
    arrival.SCREENS
    | requests.SCREENS
    | payment.SCREENS
    | wallet.SCREENS
    | schedules.SCREENS
    | account.SCREENS
    | business.SCREENS,
    home="home",
    pushed="pushed",
    languages=tuple(LANGUAGES),
    widths={
        **dict.fromkeys(["amount", "current", "balance", "fees"], _AMOUNT),
        **dict.fromkeys(["payee", "person"], LONGEST_DISPLAY_NAME),
        "number": len("+2348012345678"),
        "source_label": payment.LONGEST_SOURCE_LABEL,
        "often": len("chaque semaine"),
        "date": len("31 janv. 27"),
        "extent": len("jusqu'au 31 janv. 27"),
        "count": 6,
    },
)
