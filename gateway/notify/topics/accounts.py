"""Sign-in codes, and warnings about a PIN."""

from datetime import datetime

from msgspec import Struct

from gateway.notify.mail import Mail
from gateway.notify.topics.base import Subjects
from menus.wording import notices
from payments.outbox import Notice, Party


class Code(Struct):
    msisdn: str
    expires_at: datetime
    owner: Party | None


class Account(Struct):
    owner: Party


codes = Subjects(
    Code,
    "SELECT c.*, party((SELECT id FROM accounts WHERE msisdn = c.msisdn)) AS owner"
    " FROM sign_in_codes c WHERE c.id = ANY ($1)",
)
accounts = Subjects(Account, "SELECT id, party(id) AS owner FROM accounts WHERE id = ANY ($1)")


@codes.on("code.requested")
def send_code(mail: Mail, notice: Notice, code: Code) -> None:
    mail.sign_in_code(code.msisdn, notice.subject_id, mail.language(code.owner), code.expires_at)


@accounts.on("account.pin_locked", "account.pin_changed", "account.pin_reset")
def warn_of_pin(mail: Mail, notice: Notice, account: Account) -> None:
    change = notice.topic.removeprefix("account.pin_")
    operator = mail.core.settings.operator_name
    text = notices.pin_warning(change, operator, mail.language(account.owner))
    mail.tell(notice, account.owner, text, "pins")
