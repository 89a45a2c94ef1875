"""`skilld slim review`, in a real Chromium and in both languages."""

import json
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from skilld.slim.language import wording
from tests.support.home import snapshot
from tests.support.records import decide


def serve(home, lang):
    process = home.start("slim", "review", "--lang", lang, stdout=subprocess.PIPE, text=True)
    return process, process.stdout.readline().strip()


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_choices_are_saved_at_once_and_found_again(browser, synced, lang):
    words = wording(lang)
    synced.skill("team/kit-odd", description='"<img src=x onerror=alert(1)>"')
    synced.skill(".codex/skills/.system/built-in")
    for number in range(130):
        synced.skill(f"team/kit-{number}")
    (synced / "shop").mkdir()
    synced.sync()
    synced.run("slim", "apply", decide(synced), "--yes")
    links = snapshot(synced.claude)
    server, address = serve(synced, lang)
    page, asked = browser.new_page(), []
    page.on(
        "dialog",
        lambda dialog: (asked.append(dialog.message), dialog.accept() if asked[1:] else dialog.dismiss()),
    )
    page.goto(address)

    def row(name):
        page.get_by_role("searchbox").fill(name)
        return page.locator("article").filter(has=page.get_by_role("combobox")).first

    def tally(key, count):
        expect(page.locator(f"#tally .{key}")).to_have_text(f"{words[key]}: {count}")

    expect(page.get_by_role("heading", level=1)).to_have_text(words["page.title"])
    expect(row("kit-odd")).to_contain_text("<img src=x")
    row("review").get_by_label(words["page.critical"]).check()
    expect(page.locator("#message")).to_have_text(words["page.saved"])
    for _ in range(2):  # the first time, the second confirmation is refused
        row("review").locator("select").select_option("trigger")
    tally("trigger", 1)
    assert len(asked) == 2
    row("").wait_for()
    page.locator("#bulk select").select_option("global")
    page.locator("#bulk button").click()
    tally("global", 132)
    deploy = row("deploy")
    deploy.locator("select").select_option("project")
    deploy.get_by_label(words["page.projects"]).fill("~/shop")
    page.keyboard.press("Enter")
    tally("project", 1)
    page.get_by_role("searchbox").fill("")
    page.get_by_label(words["management"], exact=True).select_option("managed")
    expect(page.locator("article")).to_contain_text([words["managed"]])
    assert page.locator("article select, img").count() == 0
    page.get_by_role("button", name=words["page.complete"]).click()
    expect(page.locator("#status")).to_have_text(words["page.is-complete"])
    assert [
        httpx.post(f"{address}api/{name}", json={}).status_code for name in ("propose", "confirm", "switch")
    ] == [404] * 3
    assert httpx.get(address, headers={"Host": "rebound.example"}).status_code == 403
    server.terminate()

    page.goto(serve(synced, lang)[1])
    page.get_by_role("button", name=words["page.critical"]).click()
    expect(page.locator("article select")).to_have_value("trigger")
    tally("project", 1)
    expect(page.locator("#receipt")).to_contain_text("planId")
    with page.expect_download() as download:
        page.get_by_role("link", name=words["page.download"]).click()
    assert json.loads(download.value.path().read_text())["reviewStatus"] == "complete"
    page.close()
    assert snapshot(synced.claude) == links
