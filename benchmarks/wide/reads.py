"""Every GET, as (path, something that its answer must hold)."""

from datetime import date, timedelta

from benchmarks import books
from benchmarks.site import Site
from benchmarks.wide.caller import Caller

_MERCHANTS_LISTS = {
    "/v1/payment-requests": "req_",
    "/v1/payment-requests?cursor={old_request}": '"data"',
    "/v1/payment-requests?reference=INV-77": '"data"',
    "/v1/payment-links": "link_",
    "/v1/payouts": "mpesa",
    "/v1/schedules": "sch_",
    "/v1/schedules?live=true": '"data"',
    "/v1/events": "evt_",
    "/v1/bulk-uploads": "bulk_",
}
_OWNERS_LISTS = {
    "/merchant/": "req_",
    "/merchant/payments": "req_",
    "/merchant/payments?q={old_number}": "Payments",
    "/merchant/balance": "KES",
    "/merchant/links": "link_",
    "/merchant/schedules": "sch_",
    "/merchant/bulk": "bulk_",
}
_PAYERS_LISTS = {
    "/v1/payer/requests": '"data"',
    "/v1/payer/payments": "req_",
    "/v1/payer/entries": "Mama Njeri",
    "/v1/payer/schedules": "sch_",
    "/v1/payer/payment-links": '"data"',
    "/v1/payer/withdrawals": '"data"',
}
_READS = {
    "small": _MERCHANTS_LISTS | {"/v1/webhook-endpoints/{small_hook}/deliveries": "try_"},
    "busy": _MERCHANTS_LISTS
    | {
        "/v1/balance": "KES",
        "/v1/payment-requests/{request}": '"paid"',
        "/v1/payment-requests/{request}/refunds": "{refund}",
        "/v1/refunds/{refund}": "{request}",
        "/v1/payouts/{payout}": "100.00",
        "/v1/payment-links/{link}": "{code}",
        "/v1/payment-links/{link}/payments": "{link_payment}",
        "/v1/schedules/{schedule}": "monthly",
        "/v1/schedules/{schedule}/occurrences": "skipped",
        "/v1/events/{event}": "paid",
        "/v1/webhook-endpoints": "{hook}",
        "/v1/webhook-endpoints/{hook}": "shop.example",
        "/v1/webhook-endpoints/{hook}/deliveries": "try_",
        "/v1/webhook-endpoints/{hook}/deliveries?event_id={event}": "{event}",
    },
    "old wallet": _PAYERS_LISTS,
    "payer": _PAYERS_LISTS
    | {
        "/v1/payer/balance": "KES",
        "/v1/payer/profile": "Amina",
        "/v1/payer/cards": '"data"',
        "/v1/payer/devices": '"data"',
        "/v1/payer/requests/{pending}": '"pending"',
        "/v1/payer/requests/{pending}/sources": "wallet",
        "/v1/payer/requests/{pending}/attempts": '"data"',
        "/v1/payer/payment-links/{own_link}": '"active"',
        "/v1/payer/link-payments/{link_payment}": '"paid"',
        "/v1/payer/withdrawals/{withdrawal}": "100.00",
        "/v1/payer/schedules/{schedule}": "monthly",
        "/v1/payer/schedules/{schedule}/occurrences": "skipped",
        "/v1/payer/schedules/{schedule}/sources": "wallet",
    },
    "guest": {
        "/v1/guest/payments": '"data"',
        "/v1/guest/payments/{guest_payment}": "150.00",
        "/v1/guest/cards": '"data"',
        "/v1/guest/schedules": "{proposal}",
        "/v1/guest/schedules/{proposal}": '"proposed"',
        "/v1/guest/schedules/{proposal}/occurrences": '"data"',
        "/guest": "Mama Njeri",
    },
    "anyone": {
        "/v1/checkouts/{code}": "Mama Njeri",
        "/v1/push/vapid-key": "key",
        "/l/{code}": "Mama Njeri",
        "/l/{code}/card": "Mama Njeri",
        "/l/{code}/qr.{svg}": "<svg",
        "/payments/{token}": "Mama Njeri",
        "/payments/{token}/state": "",
        "/guest/sign-in": "<form",
        "/merchant/sign-in": "<form",
        "/operator/sign-in": "<form",
        "/app/": "<html",
        "/app/manifest.json": "start_url",
        "/app/worker.js": "push",
        "/docs": "/v1/payment-requests",
        "/openapi.json": "/v1/payment-requests",
        "/metrics": "dialpay_",
        "/healthz": "",
        "/readyz": "",
    },
    "small owner": _OWNERS_LISTS
    | {"/merchant/statement.csv?first=2020-01-01&last={today}": "payment"},
    "busy owner": _OWNERS_LISTS
    | {
        "/merchant/payments?q=INV-77": "req_",
        "/merchant/payments/{request}": "150.00",
        "/merchant/links/{link}": "{code}",
        "/merchant/schedules/{schedule}": "150.00",
        "/merchant/developers": "shop.example",
        "/merchant/webhooks/{hook}": "evt_",
        "/merchant/staff": "owner",
        "/merchant/password": "<form",
    },
    "operator": {
        "/operator/": "mpesa",
        "/operator/search?q={old_number}": "req_",
        "/operator/search?q={old_receipt}": "{old_request}",
        "/operator/search?q=INV-77": "req_",
        "/operator/payments/{request}": "150.00",
        "/operator/accounts/{old_wallet}": "Amina",
        "/operator/accounts/{busy}": "Mama Njeri",
        "/operator/accounts/{small}": "Mama Njeri",
        "/operator/merchants": "Mama Njeri",
        "/operator/merchants?q=nobody": "nobody",
        "/operator/merchants?status=pending": "Merchants",
        "/operator/audit": "<table",
        "/operator/audit?q={small}": "request.create",
        "/operator/queue": "ueue",
        "/operator/providers": "mpesa",
        "/operator/members": "<form",
        "/operator/password": "<form",
    },
}


async def everything(caller: Caller, site: Site, pid: int) -> None:
    busy, small = books.merchant_id(books.BUSY), books.merchant_id(books.SMALL)
    [(old_request, old_receipt)] = await site.db.rows(
        "SELECT id, receipt FROM requests WHERE payee_id = $1 AND status = 'paid' LIMIT 1", small
    )
    today: date = await site.db.value("SELECT current_date + 1")
    terms = {"amount": "150.00", "currency": "KES", "frequency": "weekly"}
    await caller.call("busy", "POST /v1/schedules", json=terms | {"msisdn": caller.known["msisdn"]})
    caller.known |= {
        "busy": busy,
        "small": small,
        "hook": f"hook_{busy}",
        "small_hook": f"hook_{small}",
        "old_wallet": books.payer_id(books.OLD),
        "old_number": books.msisdn(books.OLD)[1:],
        "old_request": old_request,
        "old_receipt": old_receipt,
        "event": await site.db.value(
            "SELECT event_id FROM webhook_log WHERE endpoint_id = $1 LIMIT 1", f"hook_{busy}"
        ),
        "proposal": await site.db.value("SELECT max(id) FROM schedules"),
        "svg": "svg",
        "today": str(today),
    }
    await site.db.pool.execute("TRUNCATE takings, takings_marks")
    async with caller.watch.once("The first look at a day's 10,000 takings"):
        await caller.call("busy owner", "GET /merchant/", "req_")
    for who, reads in _READS.items():
        for path, expected in reads.items():
            await caller.read(who, path, expected)
    period = f"first={today - timedelta(days=6)}&last={today}"
    async with caller.watch.with_memory("A statement of 50,000 payments or more", pid):
        await caller.call("busy owner", f"GET /merchant/statement.csv?{period}", "{request}")
