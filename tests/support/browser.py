"""Chromium for tests. A script error or a breach of a page's security policy fails the test."""

import os
import shutil

import pytest
from playwright.async_api import async_playwright, expect

PHONE = {"viewport": {"width": 375, "height": 740}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1360, "height": 900}}
# Shown as text, it reads the same. Taken for markup, it vanishes and breaches the policy.
MARKUP = """<img src=x onerror="alert('a')"> & <b>"b"</b>\n2. Pay"""
_PATIENCE_MS = 30_000
_ONLY_LOOPBACK = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]

expect.set_options(timeout=_PATIENCE_MS)


def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.browser)


def pytest_terminal_summary(terminalreporter):
    skipped = [r for r in terminalreporter.stats.get("skipped", ()) if "browser" in r.keywords]
    if skipped:
        terminalreporter.write_line(
            f"{len(skipped)} browser tests were skipped: `chromium` is not on PATH.", yellow=True
        )


class Browser:
    def __init__(self, chromium):
        self._chromium = chromium
        self.faults = []

    async def open(self, url, device=PHONE, **options):
        """A page in a profile of its own. `options` are those of Playwright's `new_context`."""
        context = await self._chromium.new_context(**device | options)
        context.set_default_timeout(_PATIENCE_MS)
        context.on("console", self._note_message)
        context.on("weberror", lambda fault: self.faults.append(str(fault.error)))
        page = await context.new_page()
        await page.goto(url)
        return page

    def _note_message(self, message):
        # Chromium logs every refusal by status, and a test may well expect one. A missing
        # script, stylesheet or image is still a fault.
        refused = message.text.startswith("Failed to load resource")
        if message.type == "error" and (not refused or "/static/" in message.location["url"]):
            self.faults.append(f"{message.text} ({message.location['url']})")


@pytest.fixture
async def browser():
    """`page = await browser.open(url)` at phone size, or `browser.open(url, DESKTOP)`."""
    executable = shutil.which("chromium")
    if executable is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`chromium` is not on PATH.")
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path=executable, args=_ONLY_LOOPBACK)
        running = Browser(chromium)
        yield running
        await chromium.close()
    assert running.faults == []
