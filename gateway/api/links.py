"""Payment links, as the merchant's and the payer's routes share them."""

from datetime import datetime
from typing import Annotated, Any, Self

from msgspec import Meta, Struct

from gateway.api.routing import Amount, Body, Call, Currency, Page, Paging, page
from payments import links, requests
from payments.core import Core
from payments.limits import amount_limits
from payments.links import Link, Status
from payments.money import format_amount, parse_amount
from payments.schedules.records import Frequency


class NewLink(Body):
    amount: Annotated[Amount, Meta(description="Left out, the payer chooses.")] | None = None
    currency: Currency | None = None
    description: Annotated[str, Meta(max_length=requests.LONGEST_DESCRIPTION)] | None = None
    reference: Annotated[str, Meta(max_length=requests.LONGEST_REFERENCE)] | None = None
    single_use: (
        Annotated[bool, Meta(description="By default, true if there is an amount.")] | None
    ) = None
    repeats: Annotated[Frequency, Meta(description="Proposes a schedule to the payer.")] | None = (
        None
    )
    expires_in: (
        Annotated[int, Meta(ge=1, le=links.LONGEST_LIFETIME_S, description="Seconds.")] | None
    ) = None


class PaymentLink(Struct):
    id: str
    status: Status
    url: str
    qr_url: str
    qr_png_url: str
    card_url: str
    code: str
    amount: str | None
    currency: str
    description: str | None
    reference: str | None
    single_use: bool
    repeats: Frequency | None
    created_at: datetime
    expires_at: datetime | None

    @classmethod
    def of(cls, core: Core, link: Link) -> Self:
        url = links.url_of(core, link)
        return cls(
            link.id,
            link.status,
            url,
            f"{url}/qr.svg",
            f"{url}/qr.png",
            f"{url}/card",
            link.code,
            format_amount(link.amount, link.currency) if link.amount else None,
            link.currency,
            link.description,
            link.reference,
            link.single_use,
            link.repeats,
            link.created_at,
            link.expires_at,
        )


async def create(call: Call[Any], payee_id: str, body: NewLink) -> PaymentLink:
    key = call.key(payee_id)
    currency = (body.currency or call.caller.currency).upper()
    amount_limits(call.core.settings.limits, currency)
    draft = links.Draft(
        payee_id=payee_id,
        amount=None if body.amount is None else parse_amount(body.amount, currency),
        currency=currency,
        single_use=body.amount is not None if body.single_use is None else body.single_use,
        description=body.description,
        reference=body.reference,
        repeats=body.repeats,
        expires_in_s=body.expires_in,
    )
    return PaymentLink.of(call.core, await links.create(call.core, draft, key))


async def listed(core: Core, payee_id: str, query: Paging) -> Page[PaymentLink]:
    found = await links.of_payee(core, payee_id, query.limit + 1, query.cursor)
    return page([PaymentLink.of(core, link) for link in found], query, lambda link: link.id)
