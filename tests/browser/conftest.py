import os
import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="session")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    assert program, "put chromium on PATH, or set CHROMIUM to the browser's program"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def page(browser):
    """A tab that cannot leave this machine. The test fails if it tries, or if a request fails."""
    faults = []

    def admit(route):
        if urlsplit(route.request.url).hostname in ("127.0.0.1", None):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with browser.new_context(viewport={"width": 1500, "height": 950}) as context:
        context.route("**/*", admit)
        context.on("response", lambda response: response.status >= 400 and faults.append(response.url))
        context.set_default_timeout(60_000)
        yield context.new_page()
    assert faults == []
