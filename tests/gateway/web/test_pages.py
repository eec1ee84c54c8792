"""What every group of pages gets: admission, CSRF checks, limits, headers and static files."""

import re
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web
from redis.asyncio import Redis

from config.settings import exact_settings
from gateway.web.pages import Pages, anyone, mount
from gateway.web.visit import redirect
from payments.core import open_core
from payments.errors import Invalid, Unauthenticated, Unconfirmed


async def member(visit):
    if visit.cookie("member") != "yes":
        raise Unauthenticated("unauthenticated", "Sign in.")
    return "Amina"


public = Pages("gateway.web.app", anyone)
private = Pages("gateway.web.app", member, sign_in_path="/token")


@public.get("/token")
async def token(visit):
    visit.origins = {"frame-src": ["https://cards.example"], "script-src": ["https://js.example"]}
    return web.Response(text=visit.csrf_token())


@public.post("/enter")
async def enter(visit):
    visit.set_cookie("member", visit.form["answer"], 60)
    return redirect("/inside")


@public.post("/upload", upload=True)
async def upload(visit):
    return web.Response(text=str(len(visit.uploads["file"].file.read())))


@public.get("/refuse/{how}")
async def refuse(visit, how):
    if how == "invalid":
        raise Invalid("bad", "<script>alert(1)</script>")
    raise Unconfirmed("cut", "The connection was cut.") if how == "cut" else KeyError("secret")


@private.get("/inside")
async def inside(visit):
    return web.Response(text=visit.caller)


@pytest.fixture
async def site(aiohttp_client):
    async def site(public_url="http://127.0.0.1:8080", **limits):
        values = {"database_url": "postgresql://", "redis_url": "redis://", "limits": limits}
        settings = exact_settings(values | {"public_url": public_url, "keys": {1: "k" * 32}})
        app = web.Application()
        mount(app, await cleanup.enter_async_context(open_core(settings, Redis())), public, private)
        client = await aiohttp_client(app)
        return client, await (await client.get("/token")).text()

    async with AsyncExitStack() as cleanup:
        yield site


async def test_a_group_is_reached_only_through_its_admission(site):
    client, csrf = await site()
    assert (await client.get("/inside")).url.path == "/token"
    entered = await client.post("/enter", data={"csrf": csrf, "answer": "yes"})
    assert await entered.text() == "Amina"


async def test_a_form_from_elsewhere_is_refused(site):
    client, csrf = await site()
    for given, came_from in (("", "same-origin"), ("é", "same-origin"), (csrf, "same-site")):
        form, headers = {"csrf": given, "answer": "yes"}, {"Sec-Fetch-Site": came_from}
        assert (await client.post("/enter", data=form, headers=headers)).status == 403
    client.session.cookie_jar.clear()
    assert (await client.post("/enter", data={"csrf": "", "answer": "yes"})).status == 403


async def test_forms_are_limited_and_must_be_readable(site):
    client, csrf = await site(json_body_bytes=1_000, upload_bytes=10_000)

    async def undeclared():
        yield b"answer=" + b"y" * 2_000

    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    for body, status in (
        (b"a=" + b"y" * 2_000, 413),
        (undeclared(), 413),
        (b"answer=\xff", 400),
        (b"answer=%00", 422),
    ):
        assert (await client.post("/enter", data=body, headers=kind)).status == status
    for size, status in ((5_000, 200), (20_000, 413)):
        form = aiohttp.FormData({"csrf": csrf})
        form.add_field("file", b"x" * size, filename="rows.csv")
        assert (await client.post("/upload", data=form)).status == status


@pytest.mark.parametrize(
    ("public_url", "secure"),
    [("http://127.0.0.1:8080", False), ("http://pay.example", True), ("https://localhost", True)],
)
async def test_cookies_are_secure_except_on_plain_loopback(site, public_url, secure):
    client, _ = await site(public_url)
    client.session.cookie_jar.clear()
    headers = (await client.get("/token")).headers
    cookie = headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie
    assert ("Secure" in cookie) == cookie.startswith("__Host-") == secure
    assert ("Strict-Transport-Security" in headers) == secure


async def test_only_the_page_that_names_an_origin_may_use_it(site):
    client, _ = await site()
    extended = (await client.get("/token")).headers["Content-Security-Policy"].split("; ")
    assert {"script-src 'self' https://js.example", "frame-src https://cards.example"} < {*extended}
    strict = (await client.get("/refuse/invalid")).headers["Content-Security-Policy"]
    assert "default-src 'none'" in strict and "example" not in strict and "unsafe" not in strict


async def test_refusals_are_pages_that_never_call_an_unknown_outcome_a_failure(site):
    client, _ = await site()
    invalid = await client.get("/refuse/invalid")
    assert invalid.status == 422 and "&lt;script&gt;" in await invalid.text()
    for how in ("cut", "fault"):
        page = await (await client.get(f"/refuse/{how}")).text()
        assert "<h1>Not confirmed</h1>" in page and "secret" not in page


async def test_calls_from_one_address_are_limited(site):
    client, _ = await site(calls_per_address_per_s=1)
    assert 429 in [(await client.get("/token")).status for _ in range(20)]


async def test_static_files_are_compressed_and_kept_only_under_their_own_version(site):
    client, _ = await site()
    page = await (await client.get("/refuse/invalid")).text()
    url = re.search(r'"(/static/web/(\w+)/base.css)"', page)
    current = await client.get(url[1])
    assert current.headers["Content-Encoding"] == "gzip" and "--accent" in await current.text()
    assert "immutable" in current.headers["Cache-Control"]
    other = await client.get(url[1].replace(url[2], "older"))
    assert other.headers["Cache-Control"] == "no-store"
