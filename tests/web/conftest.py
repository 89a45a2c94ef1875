import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.home import need


@pytest.fixture(scope="session")
def browser():
    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    """Return a function that opens an address in a new tab. The tabs of one test share their storage.

    The test fails on a script error, a breach of the content security policy, a request to another site,
    and a dialog of the browser's own, such as that of `alert`.
    """
    surprises = []

    def on_dialog(dialog):
        if dialog.type != "beforeunload":
            surprises.append(dialog.message)
        dialog.accept()

    def on_console(message):
        if "Content Security Policy" in message.text:
            surprises.append(message.text)

    def open_address(address):
        page = context.new_page()
        origin = "/".join(address.split("/")[:3])
        page.on("pageerror", surprises.append)
        page.on("dialog", on_dialog)
        page.on("console", on_console)
        page.on("request", lambda request: f"{origin}/" in request.url or surprises.append(request.url))
        page.goto(address)
        return page

    with browser.new_context(reduced_motion="reduce") as context:
        yield open_address
    assert surprises == []
