"""Every route against every kind of credential. A route that no line here covers fails the test."""

import re

from payments import credentials, sign_in
from tests.support.consoles import enrol

ANYONE = "anyone"
BROWSER = {"dp_browser": "b" * 32}
# Open by design: each needs nothing, or a secret in its URL that its own tests cover.
OPEN = (
    r"/(healthz|readyz|openapi\.json|docs|app|app/|app/manifest\.json|app/worker\.js)",
    r"/static/\w+/{version}/{name}",
    r"/v1/auth/(codes|payer-sessions|guest-sessions|registrations)",
    r"/v1/(checkouts/{code}|push/vapid-key)",
    r"/l/{code}(/card|/qr\.{kind})?",
    r"/payments/{token}(/state|/authenticated|/cancel)?",
    r"/(merchant|operator)(/sign-in|/invitations/{token})?",
    r"/guest/sign-in",
    r"/callbacks/(attempts/)?{name}",
    r"/ussd/\w+/[0-9a-f]{32}(/events)?",
)
ADMITTED = [
    *((pattern, ANYONE) for pattern in OPEN),
    (r"/metrics|/ussd/\w+/{secret}(/events)?", set()),
    (r"/v1/payer/.*", {"payer"}),
    (r"/v1/guest/.*", {"guest", "unproven guest"}),
    (r"/v1/operator/.*", {"operator key"}),
    (r"/v1/.*", {"merchant key"}),
    (r"/guest(/.*)?", {"guest"}),
    (r"/operator/.*", {"operator"}),
    (
        r"/merchant/(name-check|password|sign-out|payments(/{id}(/remind|/cancel)?)?|links(/{id})?)?",
        {"owner", "cashier"},
    ),
    (r"/merchant/.*", {"owner"}),
]
# These work, so they come last and in this order.
SIGN_OUTS = [
    "/v1/guest/sessions/current",
    "/v1/payer/sessions/others",
    "/v1/payer/sessions/current",
]


def example_path(resource):
    pattern = resource.get_info().get("pattern")
    first_choices = dict(re.findall(r"<(\w+)>(\w+)\|", pattern.pattern)) if pattern else {}
    return re.sub(r"{(\w+)}", lambda name: first_choices.get(name[1], "x"), resource.canonical)


async def every_credential(stack):
    shop, amina = await stack.merchant(), await stack.customer()
    desks = {role: await enrol(stack, shop, role) for role in ("owner", "cashier")}
    return {
        "nobody": "",
        "merchant key": shop.api.token,
        "payer": amina.api.token,
        # On a number that has a wallet, which a guest must never reach.
        "guest": await credentials.issue(
            stack.db, "guest", account_id=amina.id, holder=amina.msisdn
        ),
        "unproven guest": await sign_in.as_guest(stack.core, amina.msisdn, None),
        "operator key": await credentials.issue(stack.db, "operator_key", holder="test"),
        "operator": (await enrol(stack)).cookies["dp_operator"],
        **{role: desk.cookies["dp_merchant"] for role, desk in desks.items()},
    }


async def gets_in(stack, method, path, token):
    """Offers the token everywhere that one can go. Forms carry no CSRF token, so none acts."""
    async with stack.http.request(
        method,
        stack.url + path,
        headers={"Authorization": f"Bearer {token}"},
        cookies=dict.fromkeys(("dp_guest", "dp_merchant", "dp_operator"), token) | BROWSER,
        allow_redirects=False,
    ) as reply:
        text = await reply.text()
    assert reply.status < 500, (method, path)
    refused = (
        reply.status == 401
        or reply.headers.get("Location", "").endswith("/sign-in")
        or (reply.status == 403 and re.search("Only an owner|secret in the URL", text))
    )
    return not refused


async def test_each_route_admits_only_its_own_kind_of_credential(start):
    stack = await start(works=False, http={"public_metrics": False})
    tokens = await every_credential(stack)
    table = {
        (route.method, route.resource.canonical): example_path(route.resource)
        for route in stack.process.app.router.routes()
        if route.method not in ("*", "HEAD")
    }
    wrong = {}
    for method, path in sorted(
        table, key=lambda route: SIGN_OUTS.index(route[1]) if route[1] in SIGN_OUTS else -1
    ):
        expected = next((who for rule, who in ADMITTED if re.fullmatch(rule, path)), None)
        assert expected is not None, f"Say here who may call {path}"
        if expected != ANYONE:
            admitted = {
                kind
                for kind in tokens
                if await gets_in(stack, method, table[method, path], tokens[kind])
            }
            if admitted != expected:
                wrong[method, path] = admitted
    assert len(table) > 200
    assert not wrong, "\n".join(map(str, wrong.items()))
