"""Opens a local page in headless Chromium, and notes what it asks for and what goes wrong."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from playwright.sync_api import Page, sync_playwright

# No name resolves, so neither the page nor the browser's own services can reach a host.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-gpu"]


@dataclass
class Visit:
    page: Page
    requests: list[str] = field(default_factory=list)
    """Every URL asked for but the page's own and `data:` ones. All are refused."""
    errors: list[str] = field(default_factory=list)
    """Console errors, uncaught exceptions and dialogs such as `alert`."""


@contextmanager
def open_page(path, width=1280, height=900):
    """`with open_page(path) as visit:` gives a `Visit`. Skips the test without Chromium."""
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("testing a page needs `chromium` on PATH")
    url = Path(path).resolve().as_uri()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        visit = Visit(browser.new_page(viewport={"width": width, "height": height}))

        def route(route):
            if route.request.url == url:
                route.continue_()
            else:
                visit.requests.append(route.request.url)
                route.abort()

        def console(message):
            if message.type == "error":
                visit.errors.append(message.text)

        def dialog(dialog):
            visit.errors.append(f"{dialog.type}: {dialog.message}")
            dialog.dismiss()

        visit.page.set_default_timeout(120_000)
        visit.page.route("**/*", route)
        visit.page.on("console", console)
        visit.page.on("dialog", dialog)
        visit.page.on("pageerror", lambda error: visit.errors.append(str(error)))
        visit.page.goto(url)
        yield visit
        browser.close()
