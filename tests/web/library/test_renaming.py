"""Renaming a skill in the editor."""

import json

from tests.support.browser import press
from tests.support.home import skill_text
from tests.support.library_page import agree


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
