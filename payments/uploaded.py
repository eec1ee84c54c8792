"""Reads an uploaded list of people inside a process that is also answering USSD."""

import asyncio
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from typing import NamedTuple

from config.limits import Limits
from payments.errors import Invalid
from payments.phones import parse_msisdn
from payments.tables import cells
from payments.tables.reading import Column, read_table

PHONE = Column(
    "phone",
    (
        *("phone number", "mobile", "msisdn", "phone no", "mobile number", "mobile no"),
        *("mobile phone", "telephone", "telephone number", "tel", "tel no", "cell", "cellphone"),
        *("parent phone", "contact", "number", "simu", "namba ya simu", "téléphone"),
    ),
)
CURRENCY = Column("currency", ("sarafu", "devise"), required=False)

_CURRENCY_IN_HEADING = re.compile(r"[(\[]([A-Z]{3})[)\]]")
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?:?|jumla", re.IGNORECASE)
# This many take a millisecond or two; then other callers get their turn.
_ROWS_PER_TURN = 10


class Written(NamedTuple):
    line: int
    # In the order of the columns asked for, then the currency, if the file states one.
    cells: tuple[str, ...]
    fault: Invalid | None = None


def _read(data: bytes, columns: Sequence[Column], money: Column, limits: Limits) -> deque[Written]:
    written: deque[Written] = deque()
    for row in read_table(data, (*columns, CURRENCY), limits.rows_per_file):
        headed = row.has(money.name) and _CURRENCY_IN_HEADING.search(row.heading(money.name))
        stated = headed[1] if headed and limits.for_currency(headed[1]) else ""
        try:
            wanted = [" ".join(row[column.name].split()) for column in columns]
            if row[PHONE.name] or not any(map(_TOTAL.fullmatch, row.cells)):
                written.append(Written(row.line, (*wanted, row[CURRENCY.name] or stated)))
        except Invalid as fault:
            blank = ("",) * (len(columns) + 1)
            written.append(Written(row.line, blank, fault.with_traceback(None)))
        if len(written) % _ROWS_PER_TURN == 0:
            time.sleep(0)  # Hands the interpreter to the event loop's thread.
    if not written:
        raise Invalid("no_rows", "The file has a header and no rows.")
    return written


async def rows_of(
    data: bytes, columns: Sequence[Column], money: Column, limits: Limits
) -> AsyncIterator[Written]:
    """`money` is the one of `columns` whose heading may name a currency."""
    written = await asyncio.to_thread(_read, data, columns, money, limits)
    while written:
        if len(written) % _ROWS_PER_TURN == 0:
            await asyncio.sleep(0)
        yield written.popleft()


def phone_in(text: str, country: str) -> str:
    if not text:
        raise Invalid("phone_missing", "The phone number is empty.")
    return parse_msisdn(cells.digits(text), country)


def check_currency(stated: str, currency: str) -> None:
    """By its code or its usual sign."""
    try:
        cells.amount(f"{stated} 0", currency)
    except Invalid:
        raise Invalid(
            "currency_mismatch", f"The amount is in {stated[:8]}, but must be in {currency}."
        ) from None
