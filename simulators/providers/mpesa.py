"""Daraja. A push has no idempotency key, a new token cancels the last, and results come later."""

import base64
import re
import secrets
import string
from collections.abc import Awaitable, Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from aiohttp import encode_basic_auth, web
from aiohttp.typedefs import Handler

from simulators.providers.books import Transaction
from simulators.providers.controls import read_json
from simulators.providers.simulator import Simulator
from simulators.world import World

Fields = dict[str, Any]

_NAIROBI = ZoneInfo("Africa/Nairobi")
_SHORTCODE, _B2C_SHORTCODE = "174379", "600999"
_PASSKEY = "simulated-passkey"
_INITIATOR, _CREDENTIAL = "simulated-initiator", "simulated-credential"
_ROWS_PER_PAGE = 200
_SUCCESS = (0, "The service request is processed successfully.")
_SHORT = (1, "The balance is insufficient for the transaction.")
_PUSH_RESULTS = {
    None: _SUCCESS,
    "declined": (1032, "Request cancelled by user"),
    "insufficient_funds": _SHORT,
    "no_answer": (1037, "DS timeout user cannot be reached"),
}
_OUTGOING_RESULTS: dict[str | None, tuple[int | str, str]] = {
    None: _SUCCESS,
    "insufficient_funds": _SHORT,
    "too_small": (2, "Declined due to limit rule"),
    "already_reversed": ("R000001", "The transaction has already been reversed."),
    "no_such_receipt": ("R000002", "The OriginalTransactionID is invalid."),
}
_DECLINED = (2006, "Declined due to account rule")
_PHONE = r"254[17][0-9]{8}"
_WHOLE = r"[1-9][0-9]{0,5}"
_URL = r"(?i)https?://(?!.*(mpesa|m-pesa|safaricom|exe|cmd|sql|query)).+"
_OUTGOING = {
    "SecurityCredential": _CREDENTIAL,
    "Remarks": ".{2,100}",
    "ResultURL": _URL,
    "QueueTimeOutURL": _URL,
}
# What each call must carry.
_PUSH = {
    "TransactionType": "CustomerPayBillOnline|CustomerBuyGoodsOnline",
    "Amount": _WHOLE,
    "PartyA": _PHONE,
    "PartyB": "[0-9]+",
    "PhoneNumber": _PHONE,
    "CallBackURL": _URL,
    "AccountReference": "[A-Za-z0-9]{1,12}",
    "TransactionDesc": ".{1,13}",
}
_B2C = _OUTGOING | {
    "OriginatorConversationID": ".+",
    "InitiatorName": _INITIATOR,
    "CommandID": "BusinessPayment",
    "Amount": _WHOLE,
    "PartyA": _B2C_SHORTCODE,
    "PartyB": _PHONE,
}
_REVERSAL = _OUTGOING | {
    "Initiator": _INITIATOR,
    "CommandID": "TransactionReversal",
    "TransactionID": "[A-Z0-9]{10}",
    "Amount": _WHOLE,
    "ReceiverParty": _SHORTCODE,
    "RecieverIdentifierType": "11",
}
_STATUS = _OUTGOING | {
    "Initiator": _INITIATOR,
    "CommandID": "TransactionStatusQuery",
    "OriginalConversationID": ".+",
    "PartyA": f"{_SHORTCODE}|{_B2C_SHORTCODE}",
    "IdentifierType": "4",
}
_MOMENT = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
_PULL = {"ShortCode": _SHORTCODE, "StartDate": _MOMENT, "EndDate": _MOMENT, "OffSetValue": r"\d+"}
_COLUMNS = (
    "Receipt No.,Completion Time,Initiation Time,Details,Transaction Status,Paid In,Withdrawn,"
    "Balance,Balance Confirmed,Reason Type,Other Party Info,Linked Transaction ID,A/C No."
)
_REASON_TYPES = {
    "collect": "Pay Bill Online",
    "refund": "Pay Utility Reversal",
    "payout": "Business Payment to Customer via API",
}


def refuse(code: str, message: str) -> web.Response:
    body = {"requestId": secrets.token_hex(8), "errorCode": code, "errorMessage": message}
    return web.json_response(body, status=int(code[:3]))


class Mpesa(Simulator):
    name = "mpesa"
    currency = "KES"

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.tokens: dict[str, str] = {}  # The one live token of each shortcode's app.
        self._by_receipt: dict[str | None, Transaction] = {}
        self._prompts: dict[str, Transaction] = {}

    @property
    def settings(self) -> Fields:
        initiator = {"name": _INITIATOR, "security_credential": _CREDENTIAL}
        return {
            **_app(_SHORTCODE),
            "base_url": self.url,
            "passkey": _PASSKEY,
            "pull_transactions": True,
            "initiator": initiator,
            "b2c": {**_app(_B2C_SHORTCODE), "initiator": initiator},
        }

    def routes(self) -> Iterable[web.RouteDef]:
        yield web.get("/oauth/v1/generate", self._grant_token)
        for path, handler, rules in (
            ("/mpesa/stkpush/v1/processrequest", self._push, _PUSH),
            ("/mpesa/stkpushquery/v1/query", self._query, {"CheckoutRequestID": ".+"}),
            ("/mpesa/b2c/v3/paymentrequest", self._b2c, _B2C),
            ("/mpesa/reversal/v1/request", self._reverse, _REVERSAL),
            ("/mpesa/transactionstatus/v1/query", self._status, _STATUS),
            ("/pulltransactions/v1/query", self._pull, _PULL),
        ):
            yield web.post(path, self._checked(handler, rules))

    def busy(self) -> web.Response:
        return refuse("500.003.02", "Error Occurred: Spike Arrest Violation")

    def server_error(self) -> web.Response:
        return refuse("500.003.1001", "Internal Server Error")

    def prompt(self, transaction: Transaction) -> str:
        self._prompts[transaction.msisdn] = transaction
        return (
            f"M-PESA: Pay Ksh{transaction.amount:,.2f} to Paybill {_SHORTCODE}, "
            f"account {transaction.reference}? Enter M-PESA PIN:"
        )

    def new_receipt(self, transaction: Transaction) -> str:
        alphabet = string.ascii_uppercase + string.digits
        return "S" + "".join(secrets.choice(alphabet) for _ in range(9))

    def on_moved(self, transaction: Transaction) -> None:
        super().on_moved(transaction)
        self._by_receipt[transaction.receipt] = transaction

    def refusal(self, transaction: Transaction) -> str | None:
        if transaction.operation == "payout" and transaction.amount < 10:
            return "too_small"
        if transaction.operation == "refund" and transaction.refund_of is None:
            return "no_such_receipt"
        if transaction.refund_of and self.refundable(transaction.refund_of) < transaction.amount:
            return "already_reversed"
        return None

    async def call_back(self, transaction: Transaction, forged: bool) -> None:
        if transaction.operation == "collect":
            body = {"Body": {"stkCallback": _push_callback(transaction)}}
        else:
            code, text = _OUTGOING_RESULTS.get(transaction.reason, _DECLINED)
            values: Fields = {}
            if code == 0 and transaction.refund_of:
                original = self.transactions[transaction.refund_of].receipt
                values = {"Amount": float(transaction.amount), "OriginalTransactionID": original}
            elif code == 0:
                values = {
                    "TransactionAmount": int(transaction.amount),
                    "TransactionReceipt": transaction.receipt,
                }
            body = _result(transaction.id, code, text, values)
        await self.deliver("POST", transaction.callback_url, json=body)

    def statement_rows(self) -> Iterator[list[str]]:
        yield from (["Short Code:", _SHORTCODE], [], _COLUMNS.split(","))
        balance = Decimal(0)
        for moved in self.moved():
            at = moved.at.astimezone(_NAIROBI).strftime("%Y-%m-%d %H:%M:%S")
            linked = self.transactions[moved.refund_of].receipt if moved.refund_of else ""
            incoming = moved.operation == "collect"
            rows = [(_REASON_TYPES[moved.operation], moved.amount if incoming else -moved.amount)]
            for reason, amount in rows + [("Pay Bill Charge", -moved.fee)] * bool(moved.fee):
                balance += amount
                sides = [f"{amount:,.2f}", ""] if amount > 0 else ["", f"{amount:,.2f}"]
                yield [
                    *(str(moved.receipt), at, at, reason, "Completed", *sides, f"{balance:,.2f}"),
                    *("true", reason, f"{moved.msisdn[1:]} - SIMULATED PAYER", str(linked)),
                    moved.reference if incoming else "",
                ]

    def _checked(
        self,
        handler: Callable[[web.Request, Fields], Awaitable[web.Response]],
        rules: dict[str, str],
    ) -> Handler:
        async def check(request: web.Request) -> web.Response:
            fields = await read_json(request, Fields)
            shortcode = _B2C_SHORTCODE if fields.get("PartyA") == _B2C_SHORTCODE else _SHORTCODE
            token = request.headers.get("Authorization", "").removeprefix("Bearer ")
            if token != self.tokens.get(shortcode):
                return refuse("404.001.03", "Invalid Access Token")
            for name, pattern in rules.items():
                if not re.fullmatch(pattern, str(fields.get(name) or "")):
                    return refuse("400.002.02", f"Bad Request - Invalid {name}")
            if "stkpush" in request.path:
                signed = f"{_SHORTCODE}{_PASSKEY}{fields.get('Timestamp')}".encode()
                if fields.get("Password") != base64.b64encode(signed).decode():
                    return refuse("500.001.1001", "Wrong credentials")
            return await handler(request, fields)

        return check

    async def _grant_token(self, request: web.Request) -> web.Response:
        for app in map(_app, (_SHORTCODE, _B2C_SHORTCODE)):
            credentials = encode_basic_auth(app["consumer_key"], app["consumer_secret"])
            if request.headers.get("Authorization") == credentials:
                token = self.tokens[app["shortcode"]] = secrets.token_hex(14)
                return web.json_response({"access_token": token, "expires_in": "3599"})
        return refuse("400.008.01", "Invalid Authentication passed")

    async def _push(self, request: web.Request, fields: Fields) -> web.Response:
        msisdn = f"+{fields['PhoneNumber']}"
        on_screen = self._prompts.get(msisdn)
        # A payer who approves at once never keeps the phone busy.
        if on_screen and on_screen.status == "pending" and "hold" in on_screen.faults:
            return refuse("500.001.1001", "Unable to lock subscriber, a transaction is in process")
        on_paybill = fields["TransactionType"] == "CustomerPayBillOnline"
        push = Transaction(
            id=f"ws_CO_{secrets.randbelow(10**17):017}{msisdn[-9:]}",
            operation="collect",
            msisdn=msisdn,
            amount=Decimal(fields["Amount"]),
            currency=self.currency,
            reference=fields["AccountReference"] if on_paybill else "",
            callback_url=fields["CallBackURL"],
        )
        accepted = _push_ids(push) | {"ResponseCode": "0", "CustomerMessage": "Success"}
        return await self.execute(request, push, lambda: web.json_response(accepted))

    async def _query(self, _: web.Request, fields: Fields) -> web.Response:
        push = self.transactions.get(fields["CheckoutRequestID"])
        if push is None:
            return refuse("500.001.1001", "The transaction does not Exist")
        if push.status == "pending":
            return refuse("500.001.1001", "The transaction is being processed")
        code, text = _PUSH_RESULTS[push.reason]
        result = {"ResponseCode": "0", "ResultCode": str(code), "ResultDesc": text}
        return web.json_response(_push_ids(push) | result)

    async def _b2c(self, request: web.Request, fields: Fields) -> web.Response:
        conversation = fields["OriginatorConversationID"]
        if conversation in self.transactions:
            return refuse("500.002.1001", "Duplicate OriginatorConversationID.")
        payout = self._outgoing(conversation, fields, f"+{fields['PartyB']}")
        payout.key = conversation
        return await self.execute(request, payout, lambda: _acceptance(conversation))

    async def _reverse(self, request: web.Request, fields: Fields) -> web.Response:
        original = self._by_receipt.get(fields["TransactionID"])
        reversal = self._outgoing(
            secrets.token_hex(12), fields, original.msisdn if original else ""
        )
        reversal.operation, reversal.refund_of = "refund", original.id if original else None
        return await self.execute(request, reversal, lambda: _acceptance(reversal.id))

    def _outgoing(self, conversation: str, fields: Fields, msisdn: str) -> Transaction:
        return Transaction(
            id=conversation,
            operation="payout",
            msisdn=msisdn,
            amount=Decimal(fields["Amount"]),
            currency=self.currency,
            reference=fields["Remarks"],
            callback_url=fields["ResultURL"],
        )

    async def _status(self, _: web.Request, fields: Fields) -> web.Response:
        question = secrets.token_hex(12)
        found = self.transactions.get(fields["OriginalConversationID"])
        # What fails before it is booked leaves no transaction behind.
        if found is None or found.reason in _OUTGOING_RESULTS.keys() - {None}:
            answer = _result(question, 2032, "The transaction receipt number does not exist.", {})
        else:
            status = {"pending": "Authorized", "succeeded": "Completed", "failed": "Declined"}
            values = {
                "TransactionStatus": status[found.status],
                "Amount": found.text(),
                "ReceiptNo": found.receipt,
            }
            answer = _result(question, *_SUCCESS, values)
        self.spawn(self.deliver("POST", fields["ResultURL"], json=answer))
        return _acceptance(question)

    async def _pull(self, _: web.Request, fields: Fields) -> web.Response:
        start, end = (
            datetime.fromisoformat(fields[edge]).replace(tzinfo=_NAIROBI)
            for edge in ("StartDate", "EndDate")
        )
        start, end = max(start, datetime.now(UTC) - timedelta(hours=48)), end + timedelta(seconds=1)
        paid = [t for t in self.moved() if t.operation == "collect" and start <= t.at < end]
        offset = int(fields["OffSetValue"])
        rows = [
            {
                "transactionId": payment.receipt,
                "trxDate": payment.at.strftime("%Y-%m-%dT%H:%M:%SZ"),
                "msisdn": int(payment.msisdn[4:]),
                "transactiontype": "c2b-pay-bill-debit",
                "billreference": payment.reference,
                "amount": payment.text(),
            }
            for payment in paid[offset : offset + _ROWS_PER_PAGE]
        ]
        return web.json_response({"ResponseCode": "1000" if rows else "1001", "Response": [rows]})


def _app(shortcode: str) -> dict[str, str]:
    keys = {name: f"simulated-{name}-{shortcode}" for name in ("consumer_key", "consumer_secret")}
    return keys | {"shortcode": shortcode}


def _push_ids(push: Transaction) -> Fields:
    return {"MerchantRequestID": push.id[6:18], "CheckoutRequestID": push.id}


def _push_callback(push: Transaction) -> Fields:
    code, text = _PUSH_RESULTS[push.reason]
    callback = _push_ids(push) | {"ResultCode": code, "ResultDesc": text}
    if code == 0:
        at = int(push.at.astimezone(_NAIROBI).strftime("%Y%m%d%H%M%S"))
        callback["CallbackMetadata"] = {
            "Item": [
                {"Name": "Amount", "Value": float(push.amount)},
                {"Name": "MpesaReceiptNumber", "Value": push.receipt},
                {"Name": "Balance"},
                {"Name": "TransactionDate", "Value": at},
                {"Name": "PhoneNumber", "Value": int(push.msisdn)},
            ]
        }
    return callback


def _conversation(originator: str) -> Fields:
    return {"OriginatorConversationID": originator, "ConversationID": f"AG_{originator[-20:]}"}


def _acceptance(originator: str) -> web.Response:
    return web.json_response(_conversation(originator) | {"ResponseCode": "0"})


def _result(originator: str, code: int | str, text: str, values: Fields) -> Fields:
    result = _conversation(originator) | {"ResultType": 0, "ResultCode": code, "ResultDesc": text}
    if values:
        listed = [{"Key": key, "Value": value} for key, value in values.items()]
        result["ResultParameters"] = {"ResultParameter": listed}
    return {"Result": result}
