"""Chromium, pointed at a real server. A test fails on any error that the page logs."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)  # as long as Playwright waits for an action

# Chromium logs every refusal itself, even one that the page then handles.
REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (401|422) ")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


# Playwright runs an event loop while it is open, which other tests' `asyncio.run` cannot share.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("the page's tests need `chromium` on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, server):
    """A blank tab, whose `goto` is relative to the shared server."""
    faults = []

    def logged(message):  # Chromium reports a breach of the Content-Security-Policy here too
        if message.type in ("error", "warning") and not REFUSAL.match(message.text):
            faults.append(f"{message.text} at {message.location['url']}")

    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(base_url=str(server.base_url), permissions=permissions) as context:
        tab = context.new_page()
        tab.on("console", logged)
        tab.on("pageerror", lambda error: faults.append(error.stack))
        yield tab
    assert faults == []
