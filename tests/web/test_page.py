"""`skilld ui`: its guards, and every action in a real Chromium."""

import re
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.home import skill_text

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def address(synced, market):
    market.offer("forms", f"Fills in {MARKUP}")
    synced.configure("host", "team", more=f'[[catalogs]]\nname = "shop"\nsource = "{market.url}"')
    synced.skill("team/odd", name=f'"{MARKUP}"', description='"<script>alert(2)</script> & <b>bold</b>"')
    synced.sync()
    return synced.start("ui", stdout=subprocess.PIPE, text=True).stdout.readline().strip()


@pytest.fixture
def page(browser, address):
    with browser.new_context() as context:
        page, surprises = context.new_page(), []
        page.on("pageerror", surprises.append)
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(address) or surprises.append(request.url))
        page.goto(address)
        yield page
        assert page.locator("img, b, body script").count() == 0
        assert surprises == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def agree(page, shows, done):
    expect(page.locator("#proposal")).to_contain_text(shows)
    press(page, "Go ahead")
    expect(page.locator("#message")).to_contain_text(f"Done: {done}")


def card(page, name):
    return page.locator("#cards li").filter(has=page.get_by_role("heading", name=name, exact=True))


def test_guards(synced, address):
    origin, token = address.rstrip("/").rsplit("/", 1)
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+", origin)
    change = {"url": f"{address}api/switch", "json": {"name": "review"}}
    refused = [
        httpx.get(f"{origin}/"),
        httpx.get(f"{origin}/{token[:-1]}/api/state"),
        httpx.get(address, headers={"Host": "rebound.example"}),
        httpx.post(**change, headers={"Origin": "http://other.example"}),
        httpx.post(**change, headers={"Origin": "null"}),
        httpx.post(change["url"], content='{"name": "review"}', headers={"Content-Type": "text/plain"}),
    ]
    assert [response.status_code for response in refused] == [403] * 6
    assert not synced.policy.exists()
    assert "default-src 'self'" in httpx.get(address).headers["Content-Security-Policy"]
    assert httpx.get(f"{address}api/text", params={"name": "review", "path": "/etc"}).status_code == 409
    for body in ([], {"action": 3}, {"action": "nothing"}, {"action": "adopt", "chosen": [1]}):
        assert httpx.post(f"{address}api/propose", json=body).status_code == 400


def test_cards_search_and_filters(page):
    names = page.locator("#cards h3")
    expect(names).to_have_text([MARKUP, "deploy", "deploy", "review"])
    expect(card(page, MARKUP)).to_contain_text("<script>alert(2)</script> & <b>bold</b>")
    page.get_by_label("State").select_option("shadowed")
    expect(page.locator("#cards li")).to_contain_text(["root team"])
    page.get_by_label("State").select_option("")
    page.get_by_label("Root", exact=True).select_option("team")
    page.get_by_label("Search your skills").fill("BOLD")
    expect(names).to_have_text([MARKUP])
    page.get_by_label("Kind").select_option("managed")
    expect(names).to_have_count(0)


def test_add_edit_delete_and_undo(page, synced):
    file = synced.managed / "notes/SKILL.md"
    press(page, "Add a skill")
    page.get_by_label("Name").fill("notes")
    press(page, "Review the change")
    expect(page.get_by_role("alert")).to_contain_text("it has no description")
    page.get_by_label("SKILL.md").fill(skill_text("notes", MARKUP))
    press(page, "Review the change")
    expect(page.locator("#proposal")).to_be_visible()
    assert not file.exists()
    agree(page, f"+description: {MARKUP}", "add notes")
    expect(card(page, "notes")).to_contain_text("effectivemanaged")

    file.write_bytes(skill_text("notes").replace("\n", "\r\n").encode())
    press(page, "Edit notes")
    page.get_by_label("SKILL.md").fill(skill_text("notes", "Better."))
    press(page, "Review the change")
    agree(page, "+description: Better.", "edit notes")
    assert file.read_bytes() == skill_text("notes", "Better.").replace("\n", "\r\n").encode()

    press(page, "Delete notes")
    press(page, "Cancel")
    assert file.exists()
    press(page, "Delete notes")
    agree(page, "to the trash", "delete notes")
    assert not file.exists()
    press(page, "Undo")
    agree(page, "delete notes", "undo")
    assert (synced.claude / "notes/SKILL.md").exists()


def test_edit_of_a_file_that_changed_keeps_the_text(page, synced):
    press(page, f"Edit {MARKUP}")
    page.get_by_label("SKILL.md").fill(skill_text("odd", "Mine."))
    synced.write("team/odd/SKILL.md", (synced / "team/odd/SKILL.md").read_text() + "Theirs.")
    press(page, "Review the change")
    expect(page.get_by_role("alert")).to_contain_text("has changed since")
    expect(page.get_by_label("SKILL.md")).to_have_value(skill_text("odd", "Mine."))


def test_disable_enable_and_adopt_from_the_keyboard(page, synced):
    expect(card(page, "review")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("review")
    for key in ["Tab"] * 5 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Enable review")).to_be_focused()
    assert "review" not in synced.links(synced.claude)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Disable review")).to_be_focused()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#proposal")).to_contain_text("team/review will be shadowed")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(card(page, "review")).to_have_count(2)
    assert (synced.claude / "review").resolve() == synced.managed / "review"


def test_adopt_all_lets_the_user_choose(page, synced):
    synced.skill(".claude/skills/twin", description="One.")
    synced.skill(".codex/skills/twin", description="Two.")
    synced.sync()
    press(page, "Adopt all 2 found")
    expect(page.locator("#proposal")).to_contain_text("+description: Two.")
    expect(page.get_by_role("button", name="Go ahead")).to_be_disabled()
    page.get_by_label("~/.codex/skills/twin").check()
    press(page, "Go ahead")
    agree(page, "Copy ~/.codex/skills/twin", "adopt --all")
    assert "Two." in (synced.claude / "twin/SKILL.md").read_text()


def test_a_name_that_the_managed_root_has_is_not_offered_for_adoption(page, synced):
    for folder in (synced.managed / "pdf", ".codex/skills/pdf", ".codex/skills/notes"):
        synced.skill(folder)
    synced.sync()
    expect(card(page, "pdf")).to_have_count(2)
    expect(page.get_by_role("button", name="Adopt all 1 found")).to_be_visible()
    expect(page.get_by_role("button", name="Adopt notes")).to_be_visible()
    expect(page.get_by_role("button", name="Adopt pdf")).to_have_count(0)


def test_catalog_search_and_install(page, synced):
    page.get_by_role("link", name="Catalogs").click()
    page.get_by_label("Search the catalogs").fill("fills")
    press(page, "Search")
    expect(page.locator("#offers")).to_contain_text(MARKUP)
    press(page, "Install forms")
    agree(page, "SKILL.md", "install forms")
    page.get_by_label("Source", exact=True).fill("bundled")
    press(page, "Install from source")
    agree(page, "Install skilld", "install skilld")
    assert {"forms", "skilld"} <= set(synced.links(synced.claude))


def test_matrix_problems_and_the_live_feed(page, synced):
    page.get_by_role("link", name="Agents").click()
    expect(page.get_by_role("row", name="review").get_by_role("cell")).to_have_text(["linked", "linked"])
    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    page.get_by_role("link", name="Problems").click()
    expect(page.locator("#problem-list")).to_contain_text("not a plain file name")
    page.get_by_role("link", name="Events").click()
    synced.daemon()
    (synced.claude / "odd").unlink()
    expect(page.locator("#feed li").first).to_contain_text(f"DRIFT {MARKUP}")
    expect(page.locator("#daemon")).to_have_text("daemon running")


def test_light_and_dark_and_a_long_list(page, synced):
    for scheme, colour in (("light", "rgb(246, 247, 246)"), ("dark", "rgb(19, 23, 21)")):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)
    for number in range(200):
        synced.skill(f"team/s{number}")
    synced.sync()
    press(page, "Show more")
    expect(page.locator("#cards li")).to_have_count(204)
