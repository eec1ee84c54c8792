"""A link's QR code, and a card to print it on."""

import io
from functools import lru_cache

import segno
from aiohttp import web

from gateway.web.checkout.visitor import PACKAGE, render
from gateway.web.pages import Pages, anyone
from gateway.web.visit import Visit
from payments import links

pages: Pages[None] = Pages(PACKAGE, anyone)

_CONTENT_TYPES = {"svg": "image/svg+xml", "png": "image/png"}


@lru_cache(maxsize=256)
def _drawn(url: str, kind: str) -> bytes:
    image = io.BytesIO()
    # Level Q still scans with a quarter of it smudged, and white keeps it so on a dark page.
    segno.make_qr(url, error="q").save(image, kind=kind, scale=12, light="white")
    return image.getvalue()


@pages.get("/l/{code}/qr.{kind:svg|png}")
async def qr_code(visit: Visit[None], code: str, kind: str) -> web.Response:
    link = await links.by_code(visit.core, code)
    return web.Response(
        body=_drawn(links.url_of(visit.core, link), kind),
        content_type=_CONTENT_TYPES[kind],
        headers={"Cache-Control": "private, max-age=86400"},
    )


@pages.get("/l/{code}/card")
async def printable_card(visit: Visit[None], code: str) -> web.Response:
    link = await links.by_code(visit.core, code)
    return render(visit, "card.html", link=link, url=links.url_of(visit.core, link))
