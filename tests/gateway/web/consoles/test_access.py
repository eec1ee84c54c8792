"""Each test walks the route table, so a page that is added later is covered too."""

import re

from gateway.web.pages import mounted
from tests.support.consoles import PASSWORD, Desk, enrol, furnish

OPEN = re.compile(r"/(merchant|operator)(/sign-in|/invitations/.*)?")
FOR_CASHIERS = re.compile(
    r"/merchant/(|name-check|password|sign-out|links(/[^/]+)?|payments(/[^/]+(/remind|/cancel)?)?)"
)
# Enough for any form to get past its own checks and reach for the object.
FIELDS = {"amount": "1", "number": "1", "days": "7", "again": "never", "event": "evt_1"}


def routes(stack, console):
    found = [
        route
        for group in mounted(stack.process.app)
        for route in group.routes
        if route.path.startswith(f"/{console}/") and not OPEN.fullmatch(route.path)
    ]
    assert len(found) > 20
    return [route for route in found if not route.path.endswith("sign-out")]


def path_of(route, ids):
    path = re.sub(r"\{\w+:(\w+)[^}]*\}", r"\1", route.path)
    return re.sub(r"\{\w+\}", ids.get(path.split("/")[2], "x"), path)


async def visit(desk, route, ids, **fields):
    path = path_of(route, ids)
    return await (desk.get(path) if route.method == "GET" else desk.post(path, **FIELDS | fields))


async def fingerprint(stack):
    tables = "requests links schedules bulk_uploads webhook_endpoints console_users credentials"
    return [
        await stack.db.value(f"SELECT array_agg(t::text ORDER BY t::text) FROM {table} t")
        for table in tables.split()
    ]


async def test_one_tenant_reaches_nothing_of_another(start):
    stack = await start(works=False)
    theirs, ours = await furnish(stack, "Theirs"), await furnish(stack, "Ours", "+254722000102")
    with_ids = [route for route in routes(stack, "merchant") if "{id}" in route.path]
    before = await fingerprint(stack)
    for route in with_ids:
        page = await visit(ours.owner, route, theirs.ids)
        assert page.status == 404 and "Theirs" not in page.text, route.path
    assert await fingerprint(stack) == before

    for query in (theirs.paid.id, theirs.paid.receipt, theirs.payer.msisdn, "INV-1"):
        assert theirs.paid.id in (await theirs.owner.get("/merchant/payments", q=query)).html
        found = await ours.owner.get("/merchant/payments", q=query)
        assert f"payments/{theirs.paid.id}" not in found.html
    for route in routes(stack, "merchant"):
        if route.method == "GET":
            page = await ours.owner.get(
                path_of(route, ours.ids), first="2020-01-01", last="2999-01-01"
            )
            assert page.status == 200, route.path
            assert not any(id in page.html for id in (*theirs.ids.values(), "Theirs")), route.path
    # The same calls do reach the objects for their owner. There is no event to replay.
    for route in with_ids:
        page = await visit(theirs.owner, route, theirs.ids)
        assert page.status < 500 and (page.status != 404 or "replay" in route.path), route.path


async def test_each_role_is_admitted_only_to_its_own_pages(stack):
    shop, operator, swapped = await furnish(stack), await enrol(stack), Desk(stack)
    swapped.cookies["dp_operator"] = shop.owner.cookies["dp_merchant"]
    swapped.cookies["dp_merchant"] = operator.cookies["dp_operator"]
    with_api_key = Desk(stack)
    with_api_key.cookies["dp_merchant"] = shop.merchant.api.token
    for console, strangers in (("merchant", (operator, with_api_key)), ("operator", (shop.owner,))):
        for route in routes(stack, console):
            for desk in (Desk(stack), swapped, *strangers):
                assert (await visit(desk, route, shop.ids)).path == f"/{console}/sign-in"
    for route in routes(stack, "merchant"):
        refused = "Only an owner" in (await visit(shop.cashier, route, shop.ids)).text
        assert refused == (not FOR_CASHIERS.fullmatch(route.path)), route.path
    assert (await stack.client(shop.owner.cookies["dp_merchant"]).get("/v1/balance")).status == 401


async def test_every_form_needs_its_csrf_token_and_every_page_has_a_strict_policy(stack):
    shop = await furnish(stack)
    for console, desk in (("merchant", shop.owner), ("operator", await enrol(stack))):
        for route in routes(stack, console):
            page = await visit(desk, route, shop.ids, csrf="another")
            assert ("form_expired" in page.text) == (route.method == "POST"), route.path
            policy = page.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy and page.headers["Cache-Control"] == "no-store"
        assert (await Desk(stack).post(f"/{console}/sign-in", csrf="")).status == 403


async def test_the_session_cookie_is_secure_behind_https(start):
    stack = await start(public_url="https://pay.example")
    shop, form = await stack.merchant(), {"csrf": "t", "password": PASSWORD, "again": PASSWORD}
    code, output = await stack.cli(
        "user", "add", "mary", "--role", "owner", "--merchant", shop.till
    )
    assert code == 0, output
    url = output.split()[-1].replace("https://pay.example", stack.url)
    async with stack.http.post(
        url, data=form, headers={"Cookie": "__Host-dp_csrf=t"}, allow_redirects=False
    ) as reply:
        cookie = reply.cookies["__Host-dp_merchant"]
    assert cookie["secure"] and cookie["httponly"] and cookie["samesite"] == "Lax"


async def test_odd_input_is_refused_or_shown_as_text_and_breaks_no_page(start):
    stack = await start(works=False)
    shop = await furnish(stack)
    ids = shop.ids | {"accounts": shop.payer.id, "merchants": shop.merchant.id}
    fields = (
        "phone amount description reference lifetime seen uses frequency starts_on count number"
    )
    fields += " days again leave_out url event username role reason name country fee msisdn file_id"
    for console, desk in (("merchant", shop.owner), ("operator", await enrol(stack))):
        for odd in ("", '"><script>x</script>', "9" * 40, "²", "'%\\\n" * 80):
            for route in routes(stack, console):
                if route.method == "GET":
                    query = dict.fromkeys(("q", "from", "first", "last", "state", "status"), odd)
                    page = await desk.get(path_of(route, ids), **query)
                else:
                    page = await visit(desk, route, ids, **dict.fromkeys(fields.split(), odd))
                assert page.status < 500 and "<script>x" not in page.html, (route.path, odd)
