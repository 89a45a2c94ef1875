"""What a browser that skilld opens is given, which every user of the machine can read in the process list."""

import os
import subprocess
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import start_page
from tests.support.home import need, tool, wait_for

NOBODY = 65534
GET = (
    'exec 3<>/dev/tcp/127.0.0.1/$1; printf "GET $2 HTTP/1.0\\r\\nHost: 127.0.0.1:$1\\r\\n\\r\\n" >&3; cat <&3'
)


@pytest.fixture(params=["ui", "slim review"])
def opened(request, synced):
    """The address that the command printed, and the one that it gave to the browser."""
    synced.run("slim", "audit")
    given = synced.write("given", "")
    browser = synced.program("browser", f'echo "$@" > {given}')
    synced.env |= {"DISPLAY": ":0", "BROWSER": str(browser)}
    address = start_page(synced, *request.param.split())[1]
    return address, wait_for(given.read_text).strip()


def answer_to_another_user(address):
    need(os.geteuid() == 0, "root, to act as another user")
    parts = urlsplit(address)
    command = [tool("bash"), "-c", GET, "get", str(parts.port), parts.path]
    return subprocess.run(command, user=NOBODY, cwd="/", capture_output=True, text=True, check=True).stdout


def test_browser_gets_no_token_and_is_led_to_the_page_once(opened, open_page):
    address, given = opened
    assert urlsplit(address).path.strip("/") not in given
    assert httpx.get(given, headers={"Host": "rebound.example"}).status_code == 403
    page = open_page(given)
    expect(page.get_by_role("heading", level=1)).to_be_visible()
    assert page.url == address
    assert httpx.get(given).status_code == 403


def test_another_user_who_comes_first_gains_nothing_and_spoils_nothing(opened):
    address, given = opened
    answer = answer_to_another_user(given)
    assert answer.startswith("HTTP/1.1 403")
    assert urlsplit(address).path not in answer
    assert httpx.get(given, follow_redirects=True).url == address
    # The printed address works for anybody, as it must at the end of a tunnel.
    assert answer_to_another_user(address).startswith("HTTP/1.1 200")
