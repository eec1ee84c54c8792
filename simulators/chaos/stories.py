"""One payment from start to finish, as its payer and its merchant live it."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from aiohttp import ClientSession

from simulators.chaos.browser import Browser
from simulators.chaos.client import Client, Fields
from simulators.chaos.handset import Errand, Handset
from simulators.chaos.workload import PIN
from simulators.world import World

SECOND_ANSWER = "payer answered twice at once"
_WAIT_FOR_PROVIDER_S = 3
_TRIES_BY_PAYER = 2


class Story:
    def __init__(
        self, client: Client, world: World, hops: ClientSession, phone_in_use: asyncio.Lock
    ) -> None:
        self._client = client
        self._world = world
        self._hops = hops
        self._phone_in_use = phone_in_use
        self._payment = payment = client.payment
        self._payer, self._payee = payment.payer, payment.payee
        self._amount = str(payment.amount)
        self._price = {"amount": self._amount, "currency": payment.currency}

    async def play(self) -> None:
        way, token, amount = self._payment.route.way, self._payer.token, self._amount
        paid_id = None
        if way.startswith("request"):
            paid_id = await self._request()
        elif way.startswith("QR code"):
            paid_id = await self._link()
        elif way == "schedule":
            paid_id = await self._schedule()
        elif way == "top-up in the app":
            await self._client.post(token, "/v1/payer/top-ups", {"amount": amount}, "in", "in")
        elif way == "withdrawal in the app":
            body = {"amount": amount, "pin": PIN}
            await self._client.post(token, "/v1/payer/withdrawals", body, "out", "out")
        else:
            await self._dial(self._errand())
        if paid_id and self._payment.sequel != "nothing":
            await self._send_back(paid_id)

    def _errand(self) -> Errand:
        entries = {
            "Till number": self._payee.till,
            "Phone number": self._payee.msisdn,
            "Amount": self._amount,
        }
        return {
            "till by USSD": Errand("Pay", "Pay a till", entries),
            "transfer by USSD": Errand("Pay", "Send money", entries),
            "top-up by USSD": Errand("Confirm", "Top up", entries),
            "withdrawal by USSD": Errand("Confirm", "Withdraw", entries, "out"),
        }[self._payment.route.way]

    async def _dial(
        self, errand: Errand, beside: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        pushed = errand.menu is None and self._payer.msisdn.startswith("+25471")
        async with self._phone_in_use:
            dialling = Handset(self._hops, self._world, self._client, errand).run(pushed)
            await asyncio.gather(dialling, *([beside()] if beside else []))

    async def _request(self) -> str | None:
        payment, client, merchant = self._payment, self._client, self._payee.token
        to_stranger = payment.route.way == "request to a stranger"
        body: Fields = self._price | {
            "msisdn": payment.strangers[0] if to_stranger else self._payer.msisdn
        }
        if payment.rival == "expiry":
            body["expires_in"] = 1
        request = await client.post(
            merchant, "/v1/payment-requests", body, "in", "in" if to_stranger else None
        )
        if request is None:
            return None
        request_id, path = request["id"], f"/v1/payment-requests/{request['id']}"
        if payment.rival == "expiry":
            await asyncio.sleep(client.dice.uniform(0.7, 1))
        for _ in range(1 if to_stranger else _TRIES_BY_PAYER):
            await asyncio.gather(self._answer(request_id), self._compete(request_id))
            if (status := await self._outcome(request_id)) != "pending":
                break
        if status == "pending":
            await client.post(merchant, f"{path}/cancel", {})
        return request_id if status == "paid" else None

    async def _answer(self, request_id: str) -> None:
        client, (way, source) = self._client, self._payment.route

        async def tap(source: str = source) -> None:
            body = {"source": source} | ({} if source in ("mpesa", "momo") else {"pin": PIN})
            path = f"/v1/payer/requests/{request_id}/pay"
            # Naming the wallet would make it the source that the phone offers too.
            await client.post(
                self._payer.token, path, {"pin": PIN} if source == "wallet" else body, orders="in"
            )

        async def tap_wallet_meanwhile() -> None:
            await asyncio.sleep(client.dice.uniform(0, 0.1))
            await tap("wallet")

        if way == "request by USSD":
            await self._dial(Errand())
        elif way == "request on both at once":
            client.record.faults[SECOND_ANSWER] += 1
            await self._dial(Errand(), tap_wallet_meanwhile)
        elif way != "request to a stranger":
            taps = client.dice.choice((1, 2))
            client.record.faults[SECOND_ANSWER] += taps - 1
            await asyncio.gather(*(tap() for _ in range(taps)))

    async def _compete(self, request_id: str) -> None:
        client, rival = self._client, self._payment.rival
        if rival == "cancel":
            await client.post(self._payee.token, f"/v1/payment-requests/{request_id}/cancel", {})
        elif rival == "decline":
            await client.post(self._payer.token, f"/v1/payer/requests/{request_id}/decline", {})

    async def _outcome(self, request_id: str) -> str:
        """As the merchant finds it, who waits a while for one that is being paid."""
        path = f"/v1/payment-requests/{request_id}"
        found = await self._poll(self._payee.token, path, lambda r: r["status"] != "processing")
        return str(found.get("status"))

    async def _poll(self, token: str, path: str, enough: Callable[[Fields], bool]) -> Fields:
        deadline, pause_s = time.monotonic() + _WAIT_FOR_PROVIDER_S, 0.4
        while (found := await self._client.get(token, path)) and not enough(found):
            if time.monotonic() > deadline:
                break
            await asyncio.sleep(pause_s)
            pause_s *= 2
        return found or {}

    async def _link(self) -> str | None:
        """Two people scan one single-use code."""
        link = await self._client.post(self._payee.token, "/v1/payment-links", self._price, "link")
        if link is None:
            return None
        source, (first, second) = self._payment.route.source, self._payment.strangers
        code, by_card = link["code"], source == "stripe"
        await asyncio.gather(
            self._scan_in_app(code) if source == "wallet" else self._scan(code, first, by_card),
            self._scan(code, second, by_card or self._client.dice.random() < 0.3),
        )
        path = f"/v1/payment-links/{link['id']}/payments"
        made = await self._poll(
            self._payee.token,
            path,
            lambda page: all(request["status"] != "processing" for request in page["data"]),
        )
        return next((r["id"] for r in made.get("data", ()) if r["status"] == "paid"), None)

    async def _scan_in_app(self, code: str) -> None:
        await asyncio.sleep(self._client.dice.uniform(0, 0.03))
        path, body = f"/v1/payer/checkouts/{code}/payments", {"amount": self._amount, "pin": PIN}
        await self._client.post(self._payer.token, path, body, "scan", "in")

    async def _scan(self, code: str, msisdn: str, by_card: bool) -> None:
        client, body = self._client, {"amount": self._amount, "method": "mobile_money"}
        on_page = self._payment.route.way == "QR code on the page"
        if by_card:
            body["method"] = "new_card" if on_page else "card"
            body["payment_method"] = self._world.services["stripe"].new_card()
        if on_page:
            await Browser(client, code, msisdn).pay(body)
        elif guest := await client.post("", "/v1/auth/guest-sessions", {"msisdn": msisdn}):
            path = f"/v1/guest/checkouts/{code}/payments"
            await client.post(guest["token"], path, body, "scan", "in")

    async def _schedule(self) -> str | None:
        """It starts today, so every gateway's scheduler goes for it as soon as it is agreed."""
        client, merchant, source = self._client, self._payee.token, self._payment.route.source
        terms = self._price | {"msisdn": self._payer.msisdn, "frequency": "weekly"}
        schedule = await client.post(merchant, "/v1/schedules", terms, "schedule")
        if schedule is None:
            return None
        path, consent = f"/schedules/{schedule['id']}", {"amount": self._amount, "source": source}
        body = consent | ({"pin": PIN} if source == "wallet" else {})
        await client.post(self._payer.token, f"/v1/payer{path}/agree", body, "agree", "in")
        dates = await self._poll(
            merchant, f"/v1{path}/occurrences", lambda page: bool(page["data"])
        )
        charged = [date["request_id"] for date in dates.get("data", ()) if date["request_id"]]
        paid = charged and await self._outcome(charged[0]) == "paid"
        await client.post(merchant, f"/v1{path}/cancel", {})
        return charged[0] if paid else None

    async def _send_back(self, request_id: str) -> None:
        client, merchant, sequel = self._client, self._payee.token, self._payment.sequel
        less = {"amount": str(self._payment.amount - 1)}
        if sequel == "payout":
            await client.post(merchant, "/v1/payouts", less, "out", "out")
            return
        # Two clerks refund it at once, each under a key of their own.
        path, body = (
            f"/v1/payment-requests/{request_id}/refunds",
            {} if sequel == "refund" else less,
        )
        await asyncio.gather(*(client.post(merchant, path, body, key, "out") for key in "ab"))
