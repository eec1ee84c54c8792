"""What the checkout and the guest's page say."""

from menus.language import N_, translate
from menus.wording.refusals import message_for
from payments.errors import Refusal

_WORDS = {
    # The form.
    "title": N_("Pay {payee}"),
    "amount": N_("Amount in {currency}"),
    "phone": N_("Your phone number"),
    "phone_hint": N_("Your receipt comes by SMS."),
    "paying_as": N_("Paying as {number}"),
    "not_you": N_("Not you?"),
    "pay_with": N_("Pay with"),
    "mobile_money": N_("Mobile money"),
    "card": N_("Card"),
    "other_card": N_("Another card"),
    "entered_card": N_("The card you just entered"),
    "saved_card": N_("{brand} ending {last4}"),
    "card_details": N_("Card details"),
    "card_hint": N_("They go straight to the card processor. We never see them."),
    "card_fields_down": N_(
        "The card fields did not load. Check your connection, allow JavaScript and reload."
    ),
    "remember": N_("Remember me on this device"),
    "remember_hint": N_(
        "Saves your card and receipts, and lets you repeat this payment. We text you a code first."
    ),
    "save_card": N_("Save this card"),
    "pay_amount": N_("Pay {amount}"),
    "pay": N_("Pay now"),
    "proposes": N_("This is one payment. Afterwards you may choose to repeat it {how_often}."),
    "personal": N_("A personal account, not a business. Pay only someone you know."),
    "use_app": N_("Pay from your {operator} wallet"),
    "languages": N_("Languages"),
    # The SMS code.
    "code_title": N_("Enter your code"),
    "code_sent": N_("We sent six digits by SMS to {number}."),
    "code": N_("Code"),
    "confirm_and_pay": N_("Confirm and pay {amount}"),
    "send_code": N_("Text me a code"),
    "send_again": N_("Send a new code"),
    "go_back": N_("Go back"),
    "continue": N_("Continue"),
    # Results.
    "paid": N_("Payment made"),
    "paid_advice": N_("{payee} has been told. You can close this page."),
    "payee": N_("Paid to"),
    "purpose": N_("For"),
    "time": N_("Time"),
    "receipt": N_("Receipt"),
    "pay_again": N_("Make another payment"),
    "processing": N_("Payment in progress"),
    "processing_advice": N_("Please wait, and do not pay again. This page updates by itself."),
    "prompted": N_("Check your phone"),
    "prompted_advice": N_(
        "Enter your mobile money PIN when your phone asks. This page updates by itself."
    ),
    "authenticating": N_("Confirm with your bank"),
    "authenticating_advice": N_(
        "Your bank is asking you to approve this payment. If nothing opens, reload this page."
    ),
    "give_up": N_("Cancel this payment"),
    "failed": N_("Not paid"),
    "try_again": N_("Try again or pay another way"),
    "unknown": N_("Not confirmed yet"),
    "unknown_advice": N_(
        "We do not know yet whether you were charged, so do not pay again. An SMS follows if it"
        " was paid. If none comes, contact customer care."
    ),
    "reference": N_("Reference"),
    "check_again": N_("Check again"),
    # A link that cannot be paid.
    "link_paid": N_("Already paid"),
    "link_paid_advice": N_(
        "This link takes one payment, and that has been made. There is nothing more to pay."
    ),
    "link_processing": N_("Being paid right now"),
    "link_processing_advice": N_(
        "Another payment of this link has begun. If it fails, the link opens again within a few"
        " minutes."
    ),
    "link_expired": N_("This link has expired"),
    "link_deactivated": N_("This link is closed"),
    "ask_for_new": N_("Ask {payee} for a new one."),
    "link_unavailable": N_("This link cannot be paid now"),
    "link_unavailable_advice": N_("Ask {payee} for another way to pay."),
    "link_missing": N_("No such link"),
    "link_missing_advice": N_("Check the address, or scan the code again."),
    # The printed card.
    "scan": N_("Scan with your phone's camera to pay. No app needed."),
    "qr_code": N_("QR code for paying {payee}"),
    "print": N_("Print"),
    # Schedules.
    "repeat": N_("Repeat this payment"),
    "how_often": N_("How often"),
    "daily": N_("every day"),
    "weekly": N_("every week"),
    "monthly": N_("every month"),
    "from_date": N_("{how_often}, from {date}"),
    "count": N_("Number of payments (optional)"),
    "ends_on": N_("Last date (optional)"),
    "consent": N_(
        "{payee} will get {amount} each time, from: {source}. We tell you before each payment, "
        "and you can pause, skip or cancel."
    ),
    "agree": N_("Agree to {amount} each time"),
    "next_payment": N_("Next payment: {date}"),
    "first_payment": N_("First payment: {date}"),
    "first_at_once": N_("The first payment is made at once."),
    "until": N_("Until {date}"),
    "payments_in_all": N_("Payments in all: {count}"),
    "new_amount": N_("{payee} asks to change this to {amount}."),
    "active": N_("Active"),
    "paused": N_("Paused"),
    "proposed": N_("Proposed"),
    "skip": N_("Skip next"),
    "pause": N_("Pause"),
    "resume": N_("Resume"),
    "cancel": N_("Cancel"),
    "decline": N_("Decline"),
    "no_source": N_("To agree, first save a card by paying a link in this browser."),
    # The guest's page.
    "mine": N_("Your payments"),
    "mine_link": N_("Your receipts, cards and schedules"),
    "sign_in": N_("Enter your number to see your receipts, cards and schedules."),
    "waiting": N_("Waiting for you"),
    "pay_by": N_("Pay with {card}"),
    "schedules": N_("Schedules"),
    "cards": N_("Saved cards"),
    "expires": N_("Expires {date}"),
    "card_elsewhere": N_("To use it here, type it in again at a checkout."),
    "remove": N_("Remove"),
    "receipts": N_("Receipts"),
    "no_receipts": N_("Nothing yet. Payments that you make while we remember you appear here."),
    "older": N_("Older receipts"),
    "upgrade": N_(
        "Get a wallet with the same number. Your receipts, cards and schedules come with you."
    ),
    "open_app": N_("Open the app"),
    "sign_out": N_("Sign out"),
    "done": N_("Done."),
}
_AS_ON_EVERY_CHANNEL = (
    *("amount_too_large", "amount_too_small", "amount_below_fee", "own_account"),
    *("daily_limit", "account_frozen", "payee_unavailable"),
    *("too_late_to_skip", "schedule_ended", "too_many_schedules"),
)
_REFUSALS = {
    **{code: message_for(Refusal(code, "")) for code in _AS_ON_EVERY_CHANNEL},
    "invalid_msisdn": N_(
        "That is not a phone number. If it is from abroad, start with + and the country code."
    ),
    **dict.fromkeys(
        ["amount_malformed", "amount_not_positive"],
        N_("Enter an amount above zero, such as 150 or 150.50, with a point before any decimals."),
    ),
    "amount_too_precise": N_(
        "This way of paying cannot take that many decimals, and we never round."
    ),
    **dict.fromkeys(
        ["amount_mismatch", "terms_changed"],
        N_("That is not the amount asked for. Nothing was charged. Check it and try again."),
    ),
    "source_unavailable": N_("That way of paying does not work with this number. Choose another."),
    **dict.fromkeys(
        ["invalid_card_choice", "invalid_payment_method", "card_not_found", "card_needs_entering"],
        N_("Please enter your card again."),
    ),
    "invalid_code": N_(
        "That code is wrong or too old. Check the latest SMS, or ask for a new code."
    ),
    "country_not_served": N_("We cannot text a code to that country."),
    **dict.fromkeys(
        ["too_many_codes", "too_many_card_tries", "too_many_tries"],
        N_("Too many tries. Nothing was charged. Try again later."),
    ),
    **dict.fromkeys(
        ["invalid_count", "invalid_end", "invalid_start", "invalid_terms"],
        N_("Check the dates and the number of payments."),
    ),
    **dict.fromkeys(
        ["not_repeatable", "idempotency_key_reused"],
        N_("That payment is already repeated, or can no longer be."),
    ),
    "signed_out": N_("You were signed out. Enter your number and try again."),
    **dict.fromkeys(
        ["already_paid", "processing"], N_("That is already paid or being paid. Do not pay again.")
    ),
}
_OTHER_REFUSAL = N_("That did not work, and nothing was charged. Try again.")


def say(language: str, name: str, /, **fields: object) -> str:
    return translate(_WORDS[name], language, **fields)


def explain(code: str, language: str) -> str:
    """A refusal, in terms of the page on which it is shown."""
    return translate(_REFUSALS.get(code, _OTHER_REFUSAL), language)
