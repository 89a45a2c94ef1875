"""The table of what each agent gets, and the sets."""

import os
import sys

from playwright.sync_api import expect

from tests.checks.test_context import CLAUDE, DESCRIPTIONS
from tests.support.browser import assert_focus_is_visible, assert_usable, press
from tests.support.library_page import go_to, problem, toast, undo


def test_the_agents_table_is_usable_with_400_skills(visit, library):
    for number in range(400):
        library.skill(f"team/s{number}")
    library.skill(".codex/skills/by-hand")
    library.sync("--no-check")
    (library.claude / "s399").unlink()
    page = visit("agents")
    names = page.get_by_role("rowheader").get_by_role("link")
    expect(page.get_by_text("403 of 403 skills")).to_be_visible()
    expect(names).to_have_count(60)
    press(page, "Show more (343 left)")
    expect(names).to_have_count(180)

    page.get_by_label("Search the skills").fill("by-hand")
    expect(page.get_by_role("cell")).to_have_text(["does not have it", "in its own folder"])
    page.get_by_label("Search the skills").fill("")
    page.get_by_label("State").select_option(label="skipped or missing (1)")
    expect(names).to_have_text(["s399"])
    expect(page.get_by_role("cell")).to_have_text(
        ["missingDisableIts link is not in place (pending).", "has itDisable"]
    )
    linked = page.get_by_role("cell").last.locator(".badge")
    warning_colour = page.locator("#daemon").evaluate("(badge) => getComputedStyle(badge).color")
    expect(linked).not_to_have_css("color", warning_colour)
    assert_usable(page)
    page.get_by_label("Agent", exact=True).select_option("Codex")
    expect(page.get_by_text("No skill matches")).to_be_visible()


def test_what_reaches_the_model_is_measured_and_charted(visit, home):
    """The agent is scripted here. tests/real_agents/test_page.py runs real ones."""
    home.program("claude", CLAUDE.format(python=sys.executable, calls=os.devnull))
    home.configure("lib", agents=["claude"])
    for name, description in DESCRIPTIONS.items():
        home.skill(f"lib/{name}", description=description)
    home.sync("--no-check")
    page = visit()
    press(page, "Measure")
    expect(page.get_by_role("dialog")).to_contain_text("The context check failed")
    page.keyboard.press("Escape")
    chart = page.get_by_role("list", name="Skills in each model's list")
    expect(chart).to_contain_text("in full 1cut short 1name only 1absent 1")
    page.get_by_text("Why Claude Code sends less").click()
    expect(page.get_by_role("region", name="What reaches each model")).to_contain_text("seems to have room")
    expect(problem(page, "not-shown")).to_contain_text("is never told of gone")
    assert_usable(page)

    go_to(page, "Agents")
    page.get_by_label("State").select_option(label="for the model: cut short (1)")
    page.get_by_role("link", name="clipped").click()
    row = page.get_by_role("row", name="Claude Code")
    expect(row).to_contain_text("cut shortThe model gets only the start of the description.")
    expect(row).to_contain_text("Its list seems to have room")
    assert_usable(page)
    home.skill("lib/later")
    home.sync("--no-check")
    expect(row).to_contain_text("was cut short")
    go_to(page, "Overview")
    expect(chart).to_contain_text("out of date")


def test_sets_are_made_switched_and_removed(visit, synced):
    page = visit("sets")
    page.get_by_label("Set", exact=True).fill("ops")
    page.get_by_label("Which skills", exact=True).fill("nothing-*")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("nothing-* matches no skill.")
    page.get_by_label("Which skills", exact=True).fill("dep*")
    press(page, "Add")
    expect(page.get_by_role("list", name="Sets")).to_contain_text("1 skill: deploy.")

    page.get_by_role("switch", name="Use on this machine: ops").click()
    expect(toast(page)).to_contain_text("The set ops is off here.")
    assert list(synced.links(synced.claude)) == ["review"]
    expect(page.get_by_role("list", name="Tokens for each agent")).to_contain_text("Claude Code1 skill")
    assert_usable(page)
    page.get_by_label("Which skills", exact=True).fill("review")
    press(page, "Add")
    expect(toast(page)).to_contain_text("Off on this machine: deploy and review")
    press(page, "Take review out of ops")
    expect(toast(page)).to_contain_text("Removed review from the set ops.")
    press(page, "Remove the set ops")
    undo(page, "set remove ops")
    assert synced.json("set", "list")["sets"][0]["selectors"] == ["dep*"]

    go_to(page, "Skills")
    expect(page.locator(".skill-card").first).to_contain_text("It is off on this machine")
    page.get_by_label("Select review").check()
    assert_usable(page)
    assert_focus_is_visible(page)
    for change in ("set remove ops review", "set add ops review", "set use --none"):
        undo(page, change)
    assert sorted(synced.links(synced.claude)) == ["deploy", "review"]
