"""Renaming a skill, in the editor and with its button."""

import json
import re

from playwright.sync_api import expect

from tests.support.browser import assert_usable, press
from tests.support.home import skill_text
from tests.support.library_page import agree, open_tab, undo


def test_a_disabled_skill_that_is_renamed_on_the_page_stays_off_and_in_its_sets(visit, synced):
    synced.run("disable", "review")
    synced.run("set", "add", "ops", "review")
    page = visit("edit/~/team/review")
    page.get_by_label("SKILL.md", exact=True).fill(skill_text("inspect", "Quite another text."))
    press(page, "Review the change")
    agree(page, "The choices for review stay with it.", "Save", "Saved")
    policy = json.loads(synced.policy.read_text())
    assert (policy["disabled"], policy["sets"]) == (["inspect"], {"ops": ["inspect"]})
    assert list(synced.links(synced.claude)) == ["deploy"]


def test_a_skill_is_renamed_with_its_button(visit, synced):
    page = visit("skill/~/team/review")
    press(page, "Rename: review")
    name = page.get_by_label("New name")
    name.fill("Not a name")
    press(page, "Continue")
    expect(name).to_have_accessible_description(re.compile("cannot be a skill's name"))
    assert_usable(page)
    name.fill("inspect")
    press(page, "Continue")
    press(page.get_by_role("dialog", name="Rename it to inspect?"), "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("inspect")
    assert synced.links(synced.claude)["inspect"] == "team/inspect"


def test_the_page_follows_a_disabled_skill_through_a_rename_and_its_undo(visit, synced):
    synced.run("disable", "review")
    page = visit("skill/~/team/review")
    press(page, "Rename: review")
    page.get_by_label("New name").fill("inspect")
    press(page, "Continue")
    press(page.get_by_role("dialog", name="Rename it to inspect?"), "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("inspect")
    undo(page, "rename review inspect")
    page.get_by_role("link", name="~/team/review").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("review")
    open_tab(page, "History")
    expect(page.get_by_role("list", name="Versions")).to_contain_text("by rename review inspect")
