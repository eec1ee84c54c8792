"""The Stripe adapter against a double that others wrote, so that no misreading is ours twice.

localstripe ignores idempotency keys and knows no transfers, so those are tested elsewhere.
"""

from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from localstripe import resources, webhooks
from multidict import MultiDict

from payments.providers.base import State
from simulators.server import loopback_socket, url_of

pytestmark = pytest.mark.filterwarnings("ignore:Bare functions")  # localstripe's own handlers.

# Stripe takes these, as the SDK's own types show. localstripe refuses what it does not know.
NOT_IMPLEMENTED = (
    "allowed_payment_method_types",
    "use_stripe_sdk",
    "setup_future_usage",
    "created",
)


@pytest.fixture
def name():
    return "stripe"


@pytest.fixture(autouse=True)
async def localstripe(rig, monkeypatch):
    """Its own command listens on every interface and keeps a pickle at a fixed path."""

    def known(fields):
        return unflatten(
            MultiDict([f for f in fields.items() if not f[0].startswith(NOT_IMPLEMENTED)])
        )

    from localstripe import server  # Here, so that the filter above covers its import.

    unflatten = server.unflatten_data
    monkeypatch.setattr(server, "unflatten_data", known)
    monkeypatch.setattr(resources.Store, "dump_to_disk", lambda _: None)
    monkeypatch.setattr(resources, "schedule_webhook", lambda _: None)
    resources.store.clear()
    app = web.Application(middlewares=[server.error_middleware, server.auth_middleware])
    for route in server.app.router.routes():
        app.router.add_route(route.method, route.resource.canonical, route.handler)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = loopback_socket()
    await web.SockSite(runner, listener).start()
    rig.provider = rig.configure(base_url=url_of(listener))
    yield
    await runner.cleanup()


def card(number="4242424242424242", **more):
    details = {"number": number, "exp_month": 12, "exp_year": 2040, "cvc": "123"}
    return {"payment_method": resources.PaymentMethod(type="card", card=details).id, **more}


async def test_a_payment_a_refund_and_their_statement(rig):
    order, paid = await rig.send(instrument=card(), amount=5_000, currency="UGX")
    assert (paid.state, paid.amount) == (State.SUCCEEDED, 5_000)
    assert resources.Charge._api_retrieve(paid.receipt).amount == 500_000
    assert await rig.provider.look_up(order) == paid
    refund, returned = await rig.send("refund", original=order, amount=2_000, currency="UGX")
    assert (returned.state, returned.amount) == (State.SUCCEEDED, 2_000)
    assert await rig.provider.look_up(refund) == returned
    now = datetime.now(UTC)
    lines = rig.provider.statement(now - timedelta(hours=1), now)
    assert {(line.kind, line.amount, line.receipt) async for line in lines} == {
        ("collect", 5_000, paid.receipt),
        ("refund", -2_000, returned.receipt),
    }


async def test_a_declined_intent_is_cancelled(rig):
    order, report = await rig.send(instrument=card("4000000000000341"))
    assert (report.state, report.code) == (State.FAILED, "card_declined")
    assert resources.PaymentIntent._api_retrieve(order.provider_ref).status == "canceled"


@pytest.mark.parametrize("passed", [True, False, None])
async def test_3d_secure(rig, passed):
    order, report = await rig.send(instrument=card("4000002760003184"))
    if passed is not None:
        secret = report.next_action["client_secret"]
        resources.PaymentIntent._api_authenticate(order.provider_ref, secret, passed)
    codes = {True: None, False: "authentication_required", None: "cancelled"}
    report = await rig.provider.cancel(order)
    assert (report.state, report.code) == ("succeeded" if passed else "failed", codes[passed])


async def test_a_saved_card_is_read_back(rig):
    order = await rig.prepared(instrument=card(save="true"))
    resources.PaymentIntent._api_confirm(order.provider_ref)
    saved = (await rig.provider.look_up(order)).saved_instrument
    assert (saved["last4"], saved["customer"][:4]) == ("4242", "cus_")


async def test_its_webhook_is_accepted(rig, monkeypatch):
    monkeypatch.setattr(resources, "schedule_webhook", webhooks.schedule_webhook)
    monkeypatch.setattr(webhooks, "_webhooks", {})
    url, [secret] = (
        f"{rig.world.gateway_url}/callbacks/stripe",
        rig.simulator.settings["webhook_secrets"],
    )
    webhooks.register_webhook("ours", url, secret, ["payment_intent.succeeded"])
    order, _ = await rig.send(instrument=card())
    callback = await rig.claim()
    assert callback.key == order.key
    assert (await rig.provider.confirm(order, callback.claim)).state is State.SUCCEEDED
