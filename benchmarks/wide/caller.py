"""One client that holds every kind of credential, and remembers where it has been."""

import json
import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from aiohttp import ClientSession

from benchmarks import books
from benchmarks.measuring import WrongAnswer
from benchmarks.site import Site
from benchmarks.wide.stopwatch import Stopwatch, expect
from payments import credentials, operator_keys

_CSRF = "bench"


def shape(path: str) -> str:
    """The same for a route and for a call to it."""
    return re.sub(r"\{[^/]*\}", "{}", path.partition("?")[0])


async def _console(site: Site, merchant: int | None) -> dict[str, str]:
    user = await site.db.value(
        "INSERT INTO console_users (role, merchant_id, username, password_hash, totp_secret,"
        " signed_in_at) VALUES ($1, $2, $3, '', $4, now()) RETURNING id",
        *(("operator", None) if merchant is None else ("owner", books.merchant_id(merchant))),
        secrets.token_hex(8),
        b"" if merchant is None else None,
    )
    if merchant is None:
        cookie = f"dp_operator={await credentials.issue(site.db, 'operator', holder=user)}"
    else:
        cookie = f"dp_merchant={await credentials.issue(site.db, 'staff', holder=user)}"
    return {"Cookie": f"{cookie}; dp_csrf={_CSRF}"}


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


async def identities(site: Site, payer: int) -> dict[str, dict[str, str]]:
    guest = await credentials.issue(
        site.db, "guest", account_id=books.payer_id(payer), holder=books.msisdn(payer)
    )
    return {
        "anyone": {"Cookie": f"dp_csrf={_CSRF}"},
        "busy": bearer(books.token("merchant", books.BUSY)),
        "small": bearer(books.token("merchant", books.SMALL)),
        "payer": bearer(books.token("payer", payer)),
        "old wallet": bearer(books.token("payer", books.OLD)),
        "guest": bearer(guest) | {"Cookie": f"dp_guest={guest}; dp_csrf={_CSRF}"},
        "busy owner": await _console(site, books.BUSY),
        "small owner": await _console(site, books.SMALL),
        "operator": await _console(site, None),
        "operator key": bearer(await operator_keys.issue(site.core, "Bench", "bench")),
    }


@dataclass
class Caller:
    client: ClientSession
    watch: Stopwatch
    identities: dict[str, dict[str, str]]
    # What fills the {names} in a path.
    known: dict[str, str] = field(default_factory=dict)
    reached: set[tuple[str, str]] = field(default_factory=set)

    async def call(self, who: str, call: str, expected: str = "", **body: Any) -> str:
        """`call` is a method and a path. Gives the answer, or where it redirects to."""
        method, path = call.split()
        self.reached.add((method, shape(path)))
        headers = self.identities[who] | {
            "Idempotency-Key": secrets.token_hex(8),
            "X-CSRF-Token": _CSRF,
        }
        async with self.client.request(
            method, path.format_map(self.known), headers=headers, allow_redirects=False, **body
        ) as response:
            answer = (await response.read()).decode(errors="replace")
        answer = response.headers.get("Location", answer)
        if response.status >= 400 or answer.endswith("/sign-in") != expected.endswith("/sign-in"):
            raise WrongAnswer(f"{call} as {who}: {response.status} {answer[-1500:]}")
        expect(f"{call} as {who}", expected.format_map(self.known), answer)
        return answer

    async def read(self, who: str, path: str, expected: str) -> None:
        await self.watch.repeat(
            f"GET {path} ({who})", lambda _: self.call(who, f"GET {path}", expected)
        )

    async def write(
        self,
        who: str,
        call: str,
        expected: str,
        body: dict[str, Any] | None = None,
        **each: list[str],
    ) -> list[str]:
        """Gives the ids that were answered. `each` holds names that change with every run."""
        made = []

        async def run(number: int) -> None:
            self.known |= {name: values[number] for name, values in each.items()}
            filled = {
                name: value.format_map(self.known) if isinstance(value, str) else value
                for name, value in (body or {}).items()
            }
            if "/v1/" in call:
                answer = await self.call(who, call, expected, json=filled)
                made.append(json.loads(answer or "{}").get("id"))
            else:
                form = filled | {"operation": secrets.token_hex(8)}
                made.append((await self.call(who, call, expected, data=form)).rpartition("/")[2])

        await self.watch.repeat(f"{call} ({who})", run)
        return made
