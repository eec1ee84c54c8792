"""Money that leaves: refunds, payouts, returns of stray money, and providers' reversals."""

from gateway.notify.mail import Mail
from gateway.notify.topics.base import Subjects
from menus.wording import notices
from payments.outbox import Notice, Party
from payments.settlement.disbursements import Disbursement, view


class Told(Disbursement, frozen=True):
    # Whose balance it left. A return leaves the operator's suspense account.
    owner: Party | None
    payer: Party | None


disbursements = Subjects(
    Told,
    "SELECT d.*, party(d.account_id) AS owner,"
    " party((SELECT payer_id FROM requests WHERE id = d.request_id)) AS payer"
    " FROM disbursement_details d WHERE d.id = ANY ($1)",
)


@disbursements.on("refund.succeeded", "return.succeeded")
def tell_payer(mail: Mail, notice: Notice, sent: Told) -> None:
    payee = (sent.owner and sent.owner.name) or ""
    text = notices.money_out(sent, notice.topic, payee, mail.language(sent.payer))
    if sent.payer:
        mail.tell(notice, sent.payer, text, sent.account_id)
    else:
        mail.sms(sent.msisdn, text, sent.account_id)
    if sent.owner:
        mail.event(notice, sent.owner, notice.topic, view(sent))


@disbursements.on("refund.failed", "payout.succeeded", "payout.failed", "reversal.succeeded")
def tell_owner(mail: Mail, notice: Notice, sent: Told) -> None:
    if sent.owner:
        text = notices.money_out(sent, notice.topic, "", mail.language(sent.owner))
        mail.tell(notice, sent.owner, text, sent.account_id)
        mail.event(notice, sent.owner, notice.topic, view(sent))


@disbursements.on("return.failed")
def tell_nobody(mail: Mail, notice: Notice, sent: Told) -> None:
    """The money is back in suspense, which is the operator's to resolve."""
