"""Pull Transactions: the last 48 hours of payments into a shortcode. It lists nothing outgoing."""

from collections.abc import AsyncGenerator
from datetime import datetime, timedelta
from decimal import Decimal

from msgspec import Struct, field

from payments.providers.base import StatementLine
from payments.providers.mpesa.daraja import CURRENCY, NAIROBI, Daraja, failure_of, payer_number
from payments.providers.reports import CallFailed
from payments.providers.transport import Handle, minor_units

REACH = timedelta(hours=48)
_HAS_ROWS, _HAS_NONE = 1000, 1001


class _Row(Struct):
    receipt: Handle = field(name="transactionId")
    at: datetime = field(name="trxDate")
    amount: Decimal
    msisdn: str | int | None = None
    billreference: str | int | None = None


class _Page(Struct, rename="pascal"):
    response_code: int
    response: list[list[_Row]] | str | None = None


async def lines(daraja: Daraja, start: datetime, end: datetime) -> AsyncGenerator[StatementLine]:
    period = {"ShortCode": daraja.shortcode, "StartDate": _local(start), "EndDate": _local(end)}
    offset, previous = 0, None
    while rows := await _page(daraja, period | {"OffSetValue": str(offset)}):
        if rows == previous:
            raise CallFailed("Pull Transactions repeats a page")
        for row in rows:
            yield StatementLine(
                kind="collect",
                receipt=row.receipt,
                amount=minor_units(row.amount, CURRENCY),
                currency=CURRENCY,
                at=row.at if row.at.tzinfo else row.at.replace(tzinfo=NAIROBI),
                reference=str(row.billreference or "").strip() or None,
                msisdn=payer_number(row.msisdn),
            )
        offset, previous = offset + len(rows), rows


async def _page(daraja: Daraja, question: dict[str, str]) -> list[_Row]:
    reply = await daraja.post("/pulltransactions/v1/query", question)
    if reply.status == 500 and b"does not have any available transactions" in reply.body:
        return []
    if reply.status != 200:
        raise failure_of(reply)
    page = reply.read(_Page)
    if page.response_code == _HAS_NONE:
        return []
    if page.response_code != _HAS_ROWS or not isinstance(page.response, list):
        raise CallFailed(f"Pull Transactions answered {page.response_code} with no rows")
    return [row for group in page.response for row in group]


def _local(moment: datetime) -> str:
    return moment.astimezone(NAIROBI).strftime("%Y-%m-%d %H:%M:%S")
