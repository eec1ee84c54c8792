"""The routes that steer a simulated provider and show its record."""

from decimal import Decimal
from typing import Any

import msgspec
from aiohttp import web

from simulators.providers.books import Entry
from simulators.providers.simulator import Simulator


class _DirectPayment(msgspec.Struct, forbid_unknown_fields=True):
    msisdn: str
    amount: Decimal
    reference: str = ""

    def __post_init__(self) -> None:
        if not (self.amount.is_finite() and self.amount > 0):
            raise ValueError("the amount must be above zero")


class _Release(msgspec.Struct, forbid_unknown_fields=True):
    approve: bool = True


def control_routes(simulator: Simulator) -> list[web.RouteDef]:
    async def set_faults(request: web.Request) -> web.Response:
        try:
            simulator.faults.set(**await read_json(request, dict[str, Any]))
        except msgspec.ValidationError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        return web.json_response(msgspec.to_builtins(simulator.faults.plan))

    async def charges(_: web.Request) -> web.Response:
        return web.json_response({"data": simulator.charges()})

    async def sent_out(_: web.Request) -> web.Response:
        return web.json_response({"data": simulator.sent_out()})

    async def release(request: web.Request) -> web.Response:
        choice = await read_json(request, _Release)
        await simulator.release(None if choice.approve else "declined")
        return web.Response(status=204)

    async def pay_directly(request: web.Request) -> web.Response:
        payment = await read_json(request, _DirectPayment)
        moved = simulator.pay_directly(payment.msisdn, payment.amount, payment.reference)
        return web.json_response(moved.summary(), status=201)

    async def statement(_: web.Request) -> web.Response:
        return web.Response(text=simulator.statement_file(), content_type="text/csv")

    root = f"/providers/{simulator.name}"
    return [
        web.post(f"{root}/faults", set_faults),
        web.get(f"{root}/charges", charges),
        web.get(f"{root}/sent-out", sent_out),
        web.post(f"{root}/release", release),
        web.post(f"{root}/direct-payments", pay_directly),
        web.get(f"{root}/statement.csv", statement),
    ]


async def read_json(request: web.Request, shape: type[Entry]) -> Entry:
    try:
        return msgspec.json.decode(await request.read(), type=shape)
    except msgspec.DecodeError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
