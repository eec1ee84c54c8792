"""The flow that docs/flows.md teaches. It moves no money and needs no database."""

from menus.engine.flow import Flow
from menus.engine.screens import Ask, Choice, Confirm, End, Menu
from menus.flows.entries import amount, phone_number

flow = Flow(
    "example",
    {
        "menu": Menu("Airtime", Choice("Send airtime", "number"), Choice("Exit", "bye")),
        "number": Ask("Phone number:", into="number", read=phone_number, then="amount"),
        "amount": Ask("Amount:", into="amount", read=amount, then="confirm"),
        "confirm": Confirm(
            "Send {amount} to {number}?", Choice("Confirm", "sent"), Choice("Cancel", "bye")
        ),
        "sent": End("Example only: {amount} to {number} was confirmed."),
        "bye": End("Goodbye."),
    },
)
