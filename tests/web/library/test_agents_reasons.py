"""Why an agent lacks a skill, and the choices of which agent gets which."""

from playwright.sync_api import expect

from tests.support.browser import assert_usable, press
from tests.support.library_page import agree, toast
from tests.support.suggesting import POSTGRES, fill_library, hint


def test_disabled_skills_are_listed_and_a_refused_hand_made_one_says_why(visit, library):
    library.write(".codex/skills/by-hand/SKILL.md", "Only a body.\n")
    library.run("disable", "review")
    library.run("disable", "deploy", "--agent", "codex")
    page = visit("agents")

    def cells(name):
        return page.get_by_role("row", name=name).get_by_role("cell")

    expect(cells("review")).to_have_text(["disabled", "disabled"])
    expect(cells("deploy")).to_have_text(["has itDisable", "kept from itEnableIt is disabled for codex."])
    expect(cells("by-hand")).to_have_text(
        ["does not have it", "skips itLint expects so, as it does not start with frontmatter."]
    )
    assert_usable(page)
    page.get_by_label("State").select_option(label="disabled (1)")
    expect(page.get_by_role("rowheader").get_by_role("link")).to_have_text(["review"])


def test_a_skill_is_disabled_and_enabled_for_one_agent(visit, synced):
    page = visit("agents")
    press(page, "Disable review for Claude Code")
    expect(toast(page)).to_contain_text("Disabled review for Claude Code.")
    assert ("review" in synced.links(synced.claude), "review" in synced.links(synced.common)) == (False, True)
    page.get_by_role("link", name="review").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("review")
    press(page, "Enable review for Claude Code")
    expect(toast(page)).to_contain_text("Enabled review for Claude Code.")
    expect(page.get_by_role("button", name="Disable review for Claude Code")).to_be_focused()
    assert "review" in synced.links(synced.claude)


def test_the_overview_makes_the_lists_fit_and_switches_suggestions(visit, home):
    fill_library(home)
    for number in range(40):
        home.skill(f"lib/long-{number}", description="Paints fences. " * 30)
    page = visit()
    press(page, "Shorten the lists")
    agree(page, "to fit in 3,000 tokens", "Put on demand", "on demand.")
    assert 0 < len(home.links(home.claude)) < 40
    press(page, "Switch on suggestions for Claude Code")
    agree(page, "UserPromptSubmit", "Switch on", "Suggestions are on.")
    assert "postgres" in hint(home, POSTGRES)
    assert_usable(page)
    press(page, "Switch on suggestions for Codex")
    agree(page, "Give Codex a hook", "Switch on", "type /hooks")
    press(page, "Switch off suggestions for Claude Code")
    agree(page, "Take the prompt hook out of Claude Code.", "Switch off", "Suggestions are off.")
    assert not (home / ".claude/settings.json").exists()
