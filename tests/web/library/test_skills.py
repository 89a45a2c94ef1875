"""The cards: search, filters, actions on one skill or on many, and Undo."""

import json
import re

from playwright.sync_api import expect

from tests.support.browser import assert_usable, press
from tests.support.home import skill_text
from tests.support.library_page import MARKUP, agree, card, card_names, go_to, toast, undo
from tests.support.plugins import claude_plugin
from tests.support.suggesting import fill_library


def test_search_finds_a_folder_and_ranks_by_name(visit, synced):
    for number in range(9):
        synced.skill(f"team/a{number}", description="Reads a pdf.")
    for folder in ("pdf", "pdf-forms", "make-pdf"):
        synced.skill(f"team/{folder}")
    synced.skill("team/old-folder", name="renamed", description=f'"{MARKUP}"')
    page = visit("skills")
    search = page.get_by_label("Search your skills")
    search.fill("PDF")
    expect(card_names(page)).to_have_text(["pdf", "pdf-forms", "make-pdf", *(f"a{n}" for n in range(9))])
    search.fill("pdf-fo")
    expect(card_names(page)).to_have_text(["pdf-forms"])
    search.fill("old-folder")
    expect(card_names(page)).to_have_text(["renamed"])
    expect(card(page, "renamed")).to_contain_text(MARKUP)
    page.get_by_role("link", name="renamed").click()
    page.go_back()
    expect(search).to_have_value("old-folder")
    page.get_by_label("Folder", exact=True).select_option("host")
    page.get_by_role("link", name="Show all 16 skills").click()
    page.get_by_label("State").select_option("shadowed")
    expect(page.locator(".skill-card")).to_contain_text(["The agents get ~/host/deploy instead."])


def test_a_plugins_skill_has_a_card_that_shares_the_plugin(visit, synced):
    claude_plugin(synced, {"plan": skill_text("plan") + "Run ${CLAUDE_PLUGIN_ROOT}/plan."})
    page = visit("skills")
    expect(card(page, "plan")).to_contain_text("Claude Code's plugin kit 1")
    press(page, "Share plugin: plan")
    expect(toast(page)).to_contain_text("Plugin kit is shared: 1 skill for Codex.")
    assert "plan" in synced.links(synced.common)
    page.get_by_role("link", name="plan", exact=True).click()
    expect(page.get_by_text("Needs its plugin for")).to_be_visible()
    expect(page.get_by_role("link", name="Edit")).to_have_count(0)
    assert_usable(page)
    press(page, "Stop sharing: plan")
    expect(page.get_by_text("and is only in claude")).to_be_visible()
    assert "plan" not in synced.links(synced.common)


def test_actions_go_by_the_cards_source(visit, synced):
    synced.skill("team/twin", description="First.")
    synced.skill("team/other", name="twin", description="Second.")
    synced.sync()
    page = visit("skills")
    first, second = card(page, "~/team/twin"), card(page, "~/team/other")
    press(page, "Disable: twin at ~/team/other")
    expect(second).to_contain_text("disabled")
    assert synced.links(synced.claude)["twin"] == "team/twin"
    press(page, "Disable: twin at ~/team/twin")
    expect(first).to_contain_text("disabled")
    press(page, "Enable: twin at ~/team/other")
    expect(toast(page)).to_contain_text("Enabled twin. The agents get ~/team/other.")
    expect(first).to_contain_text("disabled")
    assert synced.links(synced.claude)["twin"] == "team/other"

    first.get_by_role("link").click()
    press(page, "Adopt: twin at ~/team/twin")
    agree(page, "Copy ~/team/twin to", "Adopt", "Adopted twin.")
    expect(page.get_by_role("region", name="About")).to_contain_text(
        "It is in the folder that skilld manages."
    )
    assert "First." in (synced.claude / "twin/SKILL.md").read_text()


def test_disabling_an_adopted_skill_says_who_takes_over(visit, synced):
    synced.run("adopt", "review", "--yes")
    page = visit("skills")
    disable = "Disable: review at ~/.local/share/skilld/skills/review"
    press(page, disable)
    agree(page, "The agents get ~/team/review instead.", "Disable", "Disabled review.")
    assert "review" not in synced.links(synced.claude)
    undo(page, "disable review")
    press(page, disable)
    page.get_by_label("Only this copy").check()
    assert_usable(page)
    agree(page, "Only this copy", "Disable", "The agents get ~/team/review.")
    assert synced.links(synced.claude)["review"] == "team/review"


def test_undo_names_the_last_thing_done_and_takes_that_back(visit, synced):
    synced.run("install", "bundled", "--yes")
    page = visit("skills")
    press(page, "Disable: review")
    undo(page, "disable review")
    assert {"review", "skilld"} <= synced.links(synced.claude).keys()

    press(page, "Disable: review")
    expect(page.locator("#undo")).to_have_text("Undo disable review")
    synced.run("delete", "skilld", "--yes")
    undo(page, "delete skilld")
    undo(page, "disable review")
    expect(page.locator("#undo")).to_have_text("Undo install skilld")

    synced.run("disable", "deploy")
    undo(page, "disable deploy")
    synced.sync("--force")  # nothing can take this back, so the header offers no Undo
    expect(page.locator("#undo")).to_have_count(0)
    go_to(page, "Activity")
    press(page, "Undo install skilld")
    agree(
        page, "`sync --force` came later, and cannot be undone.", "Undo anyway", "Took back “install skilld”."
    )
    assert sorted(synced.links(synced.claude)) == ["deploy", "review"]


def test_the_terminal_and_a_later_page_undo_what_a_page_did(visit, synced):
    for name, skill in (("ops", "deploy"), ("code", "review")):
        synced.run("set", "add", name, skill)
    synced.run("install", "bundled", "--yes")
    page = visit("sets")
    page.get_by_role("switch", name="Use on this machine: ops").click()
    expect(page.locator("#undo")).to_have_text("Undo set use code")

    synced.run("set", "use", "--none")
    undo(visit("skills"), "set use --none")
    assert "Undo `set use code`" in synced.run("undo", "--yes").stdout
    expect(page.locator("#undo")).to_have_text("Undo install skilld")
    assert sorted(synced.links(synced.claude)) == ["deploy", "review", "skilld"]


def test_the_choice_between_copies_comes_first_and_their_diffs_are_folded(visit, synced):
    for agent in ("claude", "codex"):
        folder = synced.skill(f".{agent}/skills/twin", description=f"For {agent}.")
        synced.write(folder / "data.txt", "".join(f"-- {agent} {number}\n" for number in range(12_000)))
    page = visit("skills")
    press(page, "Adopt: twin at ~/.codex/skills/twin")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_label("~/.codex/skills/twin")).to_be_checked()
    for part in (*dialog.get_by_role("radio").all(), dialog.get_by_role("button", name="Continue")):
        expect(part).to_be_in_viewport()
    files = dialog.locator("summary")
    expect(files).to_contain_text(["SKILL.md", "data.txt +12,000"])
    expect(dialog.locator("pre")).to_have_count(0)
    files.first.click()
    expect(dialog.locator(".added")).to_have_text("+description: For codex.")
    assert_usable(page)
    dialog.get_by_label("~/.claude/skills/twin").check()
    press(dialog, "Continue")
    agree(page, "Copy ~/.claude/skills/twin", "Adopt", "Adopted twin.")
    assert "For claude." in (synced.common / "twin/SKILL.md").read_text()


def test_a_sentence_is_ranked_as_in_the_terminal_and_a_skill_goes_on_demand(visit, home):
    fill_library(home)
    page = visit("skills")
    text = "my slow queries and a presentation with speaker notes"
    ranked = [each["name"] for each in home.json("search", text)["results"]]
    assert ranked == ["slides", "postgres"]
    page.get_by_label("Search your skills").fill(text)
    expect(card_names(page)).to_have_text(ranked)
    page.get_by_label("Search your skills").fill("lid")
    expect(card_names(page)).to_have_text(["slides"])
    page.get_by_role("link", name="slides").click()
    press(page, "Put on demand: slides")
    expect(toast(page)).to_contain_text("no slash command")
    expect(page.locator(".heading .badge")).to_have_text("on demand")
    assert "slides" not in home.links(home.claude)
    assert_usable(page)
    press(page, "Always list: slides")
    expect(page.locator(".heading .badge")).to_have_text("on")
    assert "slides" in home.links(home.claude)


def test_a_selection_is_disabled_put_in_a_set_adopted_and_deleted(visit, synced):
    for number in range(3):
        synced.skill(f"team/kit-{number}")
    page = visit("skills?search=kit")
    bar = page.get_by_role("group", name="Selection")
    page.get_by_label("Select all 3").check()
    page.get_by_label("Select kit-2").uncheck()
    press(bar, "Disable")
    expect(toast(page)).to_contain_text("Disabled kit-0 and kit-1.")
    assert [name for name in synced.links(synced.claude) if "kit" in name] == ["kit-2"]
    press(bar, "Enable")
    expect(toast(page)).to_contain_text("Enabled kit-0 and kit-1.")

    press(bar, "Add to a set")
    page.get_by_role("dialog").get_by_label("Set", exact=True).fill("no spaces")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("cannot be a set's name")
    page.get_by_role("dialog").get_by_label("Set", exact=True).fill("kit")
    agree(page, "Add 2 skills to a set", "Add", "Added kit-0 and kit-1 to the set kit.")
    assert json.loads(synced.policy.read_text())["sets"] == {"kit": ["kit-0", "kit-1"]}

    press(bar, "Adopt")
    agree(page, "Copy ~/team/kit-1", "Adopt", "Adopted kit-0 and kit-1.")
    page.get_by_label("Select all 5").check()
    page.get_by_label("Search your skills").fill("kit-0")
    expect(bar).to_contain_text("5 selected, of which the filter hides 3")
    page.get_by_label("Select all 2").uncheck()
    press(bar, "Delete (1)")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(
        ["kit-1 ~/.local/share/skilld/skills/kit-1"]
    )
    press(page, "Continue")
    agree(page, "will now get kit-1 from ~/team", "Delete", "Deleted kit-1.")
    assert [each.name for each in synced.managed.iterdir()] == ["kit-0"]


def test_a_selected_skill_that_the_filter_hides_is_named_before_it_is_disabled(visit, synced):
    page = visit("skills")
    page.get_by_label("Select deploy at ~/team").check()
    page.get_by_label("Search your skills").fill("review")
    expect(card_names(page)).to_have_text(["review"])
    page.get_by_label("Select review").check()
    press(page, "Disable")
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text([re.compile("^deploy ")])
    assert_usable(page)
    press(page, "Cancel")
    assert {"deploy", "review"} <= synced.links(synced.claude).keys()
    press(page, "Disable")
    agree(page, "The filter hides 1 selected skill", "Continue", "Disabled deploy and review.")


def test_the_keyboard_keeps_its_place(visit, synced):
    page = visit("skills")
    expect(card(page, "review")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("review")
    expect(card_names(page)).to_have_text(["review"])
    for key in ["Tab"] * 6 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Enable: review")).to_be_focused()
    expect(toast(page)).to_contain_text("Disabled review.")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Disable: review")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="review", level=1)).to_be_focused()
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("no longer get review from ~/team")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Adopt: review")).to_be_focused()
    assert not (synced.managed / "review").exists()
