"""The payer's saved cards."""

import msgspec

from gateway.api.means import Handle, SavedCard, payer_holder, status_url
from gateway.api.routing import Body, Call, Page, Pin, Routes
from gateway.api.shapes import OutcomeAnswer, language_of, outcome_answer
from payments import cards
from payments.credentials import PayerSession

routes = Routes()


class CardConfirmation(Body):
    card_id: Handle
    pin: Pin


class CardOutcome(OutcomeAnswer):
    """`status_url` is a page that follows this charge and handles 3-D Secure."""

    status_url: str | None


@routes.get("/v1/payer/cards")
async def list_cards(call: Call[PayerSession]) -> Page[SavedCard]:
    """List saved cards, usable ones first."""
    found = await cards.of(call.core, payer_holder(call), signed_in=True)
    return Page([SavedCard.of(card) for card in found])


@routes.delete("/v1/payer/cards/{id}")
async def remove_card(call: Call[PayerSession], id: str) -> None:
    """Remove a saved card. No schedule can charge it again."""
    await cards.remove(call.core, payer_holder(call), id, signed_in=True)


@routes.post("/v1/payer/requests/{id}/pay-by-card")
async def pay_by_card(call: Call[PayerSession], id: str, body: CardConfirmation) -> CardOutcome:
    """Pay a request with a saved card. Safe to repeat."""
    holder = payer_holder(call, body.pin)
    outcome = await cards.pay_request(call.core, holder, id, body.card_id, "app")
    answer = outcome_answer(outcome, language_of(call))
    url = status_url(call.core, outcome.attempt_id)
    return CardOutcome(**msgspec.structs.asdict(answer), status_url=url)
