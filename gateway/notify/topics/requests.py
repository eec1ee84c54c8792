"""A request's life: the prompt, a failed attempt, the receipts, and the other ways to end."""

from msgspec import structs

from gateway.notify.mail import Mail
from gateway.notify.reach import number_to_tell, way_to_answer
from gateway.notify.topics.base import Subjects
from menus.wording import notices
from payments.outbox import Notice, Party
from payments.phones import mask
from payments.requests import Attempt, Request
from payments.views import view


class Told(Request, frozen=True, kw_only=True):
    payer: Party | None
    payee: Party
    attempts: list[Attempt]

    @property
    def asked(self) -> bool:
        """Other kinds are made by a payer who is watching, and are never prompted for."""
        return self.kind in ("request", "schedule")

    def doubted(self, notice: Notice) -> Attempt | None:
        """An attempt that may have charged the payer without paying: this one or an earlier."""
        for attempt in self.attempts:
            if attempt.id == notice.detail["attempt_id"]:
                return attempt if notice.detail["unconfirmed"] else None
            if attempt.status in ("abandoned", "succeeded") and attempt.id != self.attempt_id:
                return attempt
        return None


requests = Subjects(
    Told,
    f"""
    SELECT r.*, party(r.payer_id) AS payer, party(r.payee_id) AS payee,
        (SELECT display_name FROM accounts WHERE id = r.payee_id) AS payee_name,
        (SELECT coalesce(jsonb_agg(a ORDER BY a.id), '[]') FROM (
            SELECT {", ".join(Attempt.__struct_fields__)} FROM attempts
            WHERE request_id = r.id AND operation = 'collect') AS a) AS attempts
    FROM requests r WHERE r.id = ANY ($1)
    """,
)


@requests.on("request.created", "request.reminded")
def prompt(mail: Mail, notice: Notice, request: Told) -> None:
    _prompt(mail, notice, request, retrying=False)


@requests.on("request.waiting")
def prompt_new_device(mail: Mail, notice: Notice, request: Told) -> None:
    if request.payer and request.status == "pending":
        new = {id: s for id, s in request.payer.devices.items() if id == notice.detail["device_id"]}
        _push_prompt(mail, request, structs.replace(request.payer, devices=new))


@requests.on("request.paid")
def send_receipts(mail: Mail, notice: Notice, request: Told) -> None:
    payer, payee = request.payer, request.payee
    msisdn = number_to_tell(payer, request.msisdn, money_moved=True)
    time_zone = (payer or payee).time_zone
    _tell_payer(mail, request, msisdn, notices.receipt(request, time_zone, mail.language(payer)))
    if request.kind != "topup":
        who = (payer and payer.name) or (msisdn and mask(msisdn))
        text = notices.received(request, who, payee.time_zone, mail.language(payee))
        mail.tell(notice, payee, text, payee.id)
    _record(mail, notice, request, "paid")


@requests.on("request.reopened")
def tell_of_attempt(mail: Mail, notice: Notice, request: Told) -> None:
    unconfirmed = notice.detail["unconfirmed"]
    # Someone who may have been charged is not invited to pay again.
    if request.asked and not request.doubted(notice):
        _prompt(mail, notice, request, retrying=True)
    elif unconfirmed or request.status != "paid":
        _tell_failure(mail, notice, request)
    _record(mail, notice, request, "attempt_unconfirmed" if unconfirmed else "attempt_failed")


@requests.on("request.declined", "request.cancelled", "request.expired")
def tell_of_end(mail: Mail, notice: Notice, request: Told) -> None:
    if "attempt_id" in notice.detail:
        _tell_failure(mail, notice, request)
    elif request.asked:
        # Only to take the prompt's place. Someone who follows the SMS is told when they dial.
        _tell_payer(mail, request, None, notices.closed(request, mail.language(request.payer)))
    _record(mail, notice, request, request.status)


def _prompt(mail: Mail, notice: Notice, request: Told, *, retrying: bool) -> None:
    payer = request.payer
    if request.status != "pending" or payer is None or payer.msisdn != request.msisdn:
        return
    language = mail.language(payer)
    way = way_to_answer(mail.core.settings, payer)
    if retrying:
        text = notices.prompt_again(request, way, notice.detail["code"], language)
    else:
        text = notices.prompt(request, way, language)
    mail.prompt(notice, request, text, pop_up=not retrying)
    _push_prompt(mail, request, payer)


def _push_prompt(mail: Mail, request: Told, payer: Party) -> None:
    language = mail.language(payer)
    title, body = notices.question(request, language), notices.note(request, language)
    mail.push(payer, "prompt", title, body, tag=request.id, about=request)


def _tell_failure(mail: Mail, notice: Notice, request: Told) -> None:
    language = mail.language(request.payer)
    if doubted := request.doubted(notice):
        text = notices.unconfirmed(request, language)
    else:
        text = notices.failed(request, notice.detail["code"], language)
    msisdn = number_to_tell(request.payer, request.msisdn, money_moved=doubted is not None)
    _tell_payer(mail, request, msisdn, text)


def _tell_payer(mail: Mail, request: Told, msisdn: str | None, text: str) -> None:
    mail.sms(msisdn, text, request.payee_id, request)
    if request.payer:
        operator = mail.core.settings.operator_name
        mail.push(request.payer, "result", operator, text, tag=request.id, about=request)


def _record(mail: Mail, notice: Notice, request: Told, what: str) -> None:
    mail.event(notice, request.payee, f"payment_request.{what}", view(request, request.attempts))
