"""The app's shell. It is the same for everyone: a payer's data comes from the payer API."""

from functools import partial

from aiohttp import web

from gateway.web.app import labels
from gateway.web.pages import Pages, anyone
from gateway.web.visit import Visit, redirect
from menus.language import LANGUAGES
from payments.requests import LONGEST_DESCRIPTION

pages = Pages("gateway.web.app", anyone)


@pages.get("/app")
async def enter(visit: Visit[None]) -> web.Response:
    return redirect("/app/")


@pages.get("/app/")
async def shell(visit: Visit[None]) -> web.Response:
    language = visit.language()
    return visit.render(
        "app.html",
        wallets=visit.core.settings.wallets,
        languages=LANGUAGES,
        language=language,
        catalogue=labels.catalogue_of(language),
        _=partial(labels.markup, language),
        longest_description=LONGEST_DESCRIPTION,
    )


@pages.get("/app/manifest.json")
async def manifest(visit: Visit[None]) -> web.Response:
    response = visit.render("manifest.json")
    response.content_type = "application/manifest+json"
    return response


@pages.get("/app/worker.js")
async def service_worker(visit: Visit[None]) -> web.Response:
    """Not a static file: a worker controls only the path that it is served from."""
    response = visit.render("worker.js")
    response.content_type = "text/javascript"
    return response
