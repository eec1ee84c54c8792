"""Card payments. An intent is made unconfirmed and its id stored, so it can always be found.

`Order.instrument` holds:
  payment_method  from Stripe.js, or of a saved card
  customer        the owner of a saved card, or of the one about to be saved
  save            "true" to keep the card for later payments
  off_session     "true" when the payer is not there to pass 3-D Secure
"""

import stripe
from msgspec import Struct

from payments.providers.base import Code, Order, Report, State
from payments.providers.reports import CallFailed, CallRefused, UnlistedAnswer, failed
from payments.providers.stripe.calls import answer, metadata_of, once
from payments.providers.stripe.units import from_stripe, to_stripe
from payments.providers.transport import Handle

# Any other decline, a stolen card included, is told to the payer only as "declined".
_DECLINES: dict[str | None, Code] = {
    "insufficient_funds": "insufficient_funds",
    "card_velocity_exceeded": "limit_reached",
    "withdrawal_count_limit_exceeded": "limit_reached",
    "expired_card": "card_expired",
    "incorrect_cvc": "card_details_wrong",
    "incorrect_number": "card_details_wrong",
    "incorrect_zip": "card_details_wrong",
    "invalid_cvc": "card_details_wrong",
    "authentication_required": "authentication_required",
    "payment_intent_authentication_failure": "authentication_required",
}


class _Object(Struct):
    id: Handle


class _Card(Struct):
    brand: Handle
    last4: Handle
    exp_month: int
    exp_year: int


class _PaymentMethod(Struct):
    id: Handle
    card: _Card


class _Decline(Struct):
    code: str | None = None
    decline_code: str | None = None


class _Intent(Struct):
    id: Handle
    status: str
    amount: int
    currency: Handle
    client_secret: Handle | None = None
    customer: Handle | None = None
    payment_method: Handle | _PaymentMethod | None = None
    latest_charge: Handle | _Object | None = None
    last_payment_error: _Decline | None = None


class Intents:
    def __init__(self, client: stripe.StripeClient) -> None:
        self._customers = client.v1.customers
        self._intents = client.v1.payment_intents

    async def create(self, order: Order) -> Report:
        if "payment_method" not in order.instrument:
            raise CallRefused("The payment names no card", "card_details_wrong")
        params: stripe.params.PaymentIntentCreateParams = {
            "amount": to_stripe(order.amount, order.currency),
            "currency": order.currency.lower(),
            "payment_method": order.instrument["payment_method"],
            "allowed_payment_method_types": ["card"],
            "metadata": metadata_of(order),
        }
        if customer := order.instrument.get("customer"):
            params["customer"] = customer
        if _saves_card(order):
            params["setup_future_usage"] = "off_session"
            if not customer:
                made = self._customers.create_async(
                    {"metadata": metadata_of(order)}, once(order, "customer")
                )
                params["customer"] = (await answer(made, _Object)).id
        intent = await answer(self._intents.create_async(params, once(order, "create")), _Object)
        return Report(state=State.PENDING, provider_ref=intent.id)

    async def confirm(self, order: Order) -> Report:
        if order.provider_ref is None:
            raise CallRefused("The intent's id was not stored before the send")
        params: stripe.params.PaymentIntentConfirmParams = {"use_stripe_sdk": True}
        if order.instrument.get("off_session") == "true":
            params = {"off_session": True}
        if _saves_card(order):
            params["expand"] = ["payment_method"]
        try:
            call = self._intents.confirm_async(order.provider_ref, params, once(order, "confirm"))
            intent = await answer(call, _Intent)
        except CallFailed as failure:
            if not _is_about_the_intent(failure):
                raise
            return await self._after_refusal(order, failure)
        return await self._after_answer(order, intent)

    async def look_up(self, order: Order) -> Report:
        if order.provider_ref is None:
            return Report(state=State.NOT_FOUND)
        return await self._outcome(order, await self._fetch(order, order.provider_ref))

    async def cancel(self, order: Order) -> Report:
        if order.provider_ref is None:
            return failed("cancelled", "No intent was stored, so none was confirmed")
        intent = await self._fetch(order, order.provider_ref)
        if intent.status in ("requires_confirmation", "requires_action"):
            intent = await self._cancelled(order, intent)
        return await self._outcome(order, intent)

    async def _after_refusal(self, order: Order, refusal: CallFailed) -> Report:
        """A declined intent can still be paid, and one in another state may have been."""
        try:
            report = await self.look_up(order)
        except CallFailed as failure:
            raise UnlistedAnswer(f"{refusal}; then {failure}") from None
        if report.state is State.NOT_FOUND:
            raise UnlistedAnswer(str(refusal))
        return report

    async def _after_answer(self, order: Order, intent: _Intent) -> Report:
        try:
            return await self._outcome(order, intent)
        except CallFailed as failure:  # Whatever a further call says, the confirmation was made.
            raise UnlistedAnswer(str(failure)) from None

    async def _fetch(self, order: Order, intent_id: str) -> _Intent:
        expand = ["payment_method"] if _saves_card(order) else []
        return await answer(self._intents.retrieve_async(intent_id, {"expand": expand}), _Intent)

    async def _cancelled(self, order: Order, intent: _Intent) -> _Intent:
        try:
            # No key of ours: cancelling twice is harmless, and a replayed 500 would never end.
            after = await answer(self._intents.cancel_async(intent.id), _Intent)
        except CallFailed as failure:
            if not _is_about_the_intent(failure):
                raise
            after = await self._fetch(order, intent.id)
        after.last_payment_error = intent.last_payment_error  # Stripe clears it on any update.
        return after

    async def _outcome(self, order: Order, intent: _Intent) -> Report:
        if intent.status == "requires_payment_method":
            intent = await self._cancelled(order, intent)
        match intent.status:
            case "succeeded":
                currency, charge = intent.currency.upper(), intent.latest_charge
                return Report(
                    state=State.SUCCEEDED,
                    provider_ref=intent.id,
                    receipt=charge.id if isinstance(charge, _Object) else charge,
                    amount=from_stripe(intent.amount, currency),
                    currency=currency,
                    saved_instrument=_saved_card(intent) if _saves_card(order) else None,
                )
            case "canceled" if decline := intent.last_payment_error:
                reason = decline.decline_code or decline.code
                return failed(_DECLINES.get(reason, "card_declined"), reason or "", intent.id)
            case "canceled":
                return failed("cancelled", "The intent was cancelled", intent.id)
            case "requires_action" if intent.client_secret:
                action = {"client_secret": intent.client_secret}
                return Report(state=State.PENDING, provider_ref=intent.id, next_action=action)
            case "processing":
                return Report(state=State.PENDING, provider_ref=intent.id)
            case "requires_confirmation":
                return Report(state=State.NOT_FOUND, detail="The intent is not confirmed")
        raise UnlistedAnswer(f"The intent is {intent.status}")


def _is_about_the_intent(failure: CallFailed) -> bool:
    error = failure.__cause__
    return isinstance(error, stripe.StripeError) and (
        error.http_status == 402 or error.code == "payment_intent_unexpected_state"
    )


def _saves_card(order: Order) -> bool:
    return order.instrument.get("save") == "true"


def _saved_card(intent: _Intent) -> dict[str, str] | None:
    method = intent.payment_method
    if not isinstance(method, _PaymentMethod) or intent.customer is None:
        return None
    return {
        "payment_method": method.id,
        "customer": intent.customer,
        "brand": method.card.brand,
        "last4": method.card.last4,
        "exp_month": str(method.card.exp_month),
        "exp_year": str(method.card.exp_year),
    }
