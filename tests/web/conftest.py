import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.home import need


@pytest.fixture(scope="module")
def browser():
    program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)
