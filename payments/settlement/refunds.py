"""Refunds: back to the wallet that paid, or back through the provider that collected."""

from payments import requests
from payments.core import Core
from payments.database import Key
from payments.errors import Invalid, NotFound
from payments.settlement import disbursements
from payments.settlement.disbursements import Disbursement


async def refund(
    core: Core, payee_id: str, request_id: str, amount: int | None, key: Key
) -> Disbursement:
    """With no amount, all that is left of the payment."""
    request = await requests.get_as_payee(core, payee_id, request_id)
    if amount is None and request.refunded < request.amount:
        amount = request.amount - request.refunded
    obstacle = None
    if request.status != "paid":
        obstacle = ["not_paid", "The payment had not been made when the refund was asked for."]
    elif request.provider is not None and amount is not None:
        try:
            check_refundable(core, request.provider, amount, request.amount, request.currency)
            await _check_number_kept(core, request.provider, request.attempt_id)
        except (Invalid, NotFound) as refusal:
            obstacle = [refusal.code, refusal.detail]
    return await disbursements.start(
        core, key, "start_refund($1, $2, $3, $4)", payee_id, request_id, amount, obstacle
    )


def check_refundable(core: Core, name: str, amount: int, paid: int, currency: str) -> None:
    provider = core.providers.get(name)
    if "refund" not in provider.capabilities.operations:
        raise Invalid("refund_unavailable", f"Refunds through {name} are not set up.")
    if amount < paid and not provider.capabilities.partial_refunds:
        raise Invalid("partial_refund_unavailable", f"{name} can refund only a whole payment.")
    provider.check_amount("refund", amount, currency)


async def _check_number_kept(core: Core, name: str, attempt_id: str | None) -> None:
    """Mobile money is sent to a number, whoever holds it now."""
    if core.providers.get(name).capabilities.method == "mobile_money" and await core.db.value(
        "SELECT true FROM attempts paid JOIN former_numbers former USING (msisdn)"
        " JOIN accounts person ON person.id = former.account_id AND person.kind = 'person'"
        " JOIN audit_log done ON done.subject_id = person.id AND done.action = 'number.detach'"
        " WHERE paid.id = $1 AND done.at > paid.created_at"
        " AND person.msisdn IS DISTINCT FROM paid.msisdn",
        attempt_id,
    ):
        raise Invalid(
            "number_detached",
            "No refund: the number that paid has left its owner, so someone else would get it.",
        )
