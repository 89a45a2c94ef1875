"""`history --forget` erases each other copy that skilld has of a skill, or names it."""

import json
import os

import pytest

from tests.support.home import skill_text, snapshot
from tests.support.records import decide
from tests.support.versions import stored_bytes

SECRET = "The word is hunter2."


def holders(home):
    """Each file in the home that has the secret."""
    assert b"hunter2" not in stored_bytes(home)
    files = snapshot(home.path).items()
    return [str(home / name) for name, (_, data) in files if isinstance(data, bytes) and b"hunter2" in data]


def forget(home):
    """Forget `a`, and check that the report names exactly the places where the secret is left."""
    report = home.json("history", "a", "--forget", "--yes")
    left = holders(home)
    assert all(any(file.startswith(copy) for copy in report["copies"]) for file in left)
    assert all(any(file.startswith(copy) for file in left) for copy in report["copies"])
    return report


@pytest.fixture
def found(home):
    home.configure("host")
    home.write(home.skill(home.claude / "a") / "notes.md", SECRET)
    return home.claude / "a"


def take_out(home):
    home.sync()
    (home.managed / "a/notes.md").write_text("Clean.")


def test_the_trash_of_an_adoption_is_erased_once_that_is_agreed(home, found):
    home.run("add", "other", "--yes", stdin=skill_text("other"))
    home.run("adopt", "a", "--yes")
    take_out(home)
    before = snapshot(home.data / "trash")
    assert "too, which is the undo of `adopt a`" in home.run("history", "a", "--forget", code=1).stdout
    assert snapshot(home.data / "trash") == before
    report = forget(home)
    assert (len(report["erased"]), report["copies"]) == (1, [])
    assert "Undo `add other`" in home.run("undo", "--yes").stdout
    assert (home.claude / "a/notes.md").read_text() == "Clean."


def test_the_backup_and_the_trash_of_a_plan_are_erased(home, found):
    home.sync()
    home.run("slim", "apply", decide(home, "--set", "a=trigger:one,two"), "--yes")
    take_out(home)
    report = forget(home)
    assert (len(report["erased"]), report["copies"]) == (2, [])
    home.run("slim", "restore", "a", "--global")
    assert (home.claude / "a/notes.md").read_text() == "Clean."


def test_an_undone_edit_goes_with_its_undo(home):
    home.configure("host")
    home.skill("host/a")
    home.run("edit", "a", "--yes", stdin=skill_text("a") + SECRET)
    home.run("undo", "--yes")
    assert forget(home)["copies"] == []
    assert os.listdir(home.data / "trash") == ["undone.json"]  # which holds only ids


def test_a_copy_that_the_undo_of_other_skills_needs_is_named(home, found):
    home.skill(home.claude / "b")
    home.run("adopt", "a", "b", "--yes")
    take_out(home)
    assert len(forget(home)["copies"]) == 1
    home.run("undo", "--yes")
    assert not (home.claude / "b").is_symlink()


@pytest.mark.parametrize("more", [".git/HEAD", "node_modules/left-out.js"])
def test_a_copy_with_files_that_are_nowhere_else_is_named(home, more):
    home.configure("host")
    home.write(home.skill(home.managed / "a") / "notes.md", SECRET)
    home.write(home.managed / "a" / more, "Only here.")
    home.run("delete", "a", "--yes")
    [copy] = forget(home)["copies"]
    assert os.path.exists(f"{copy}/{more}")


def test_a_copy_of_what_the_skill_still_has_stays_for_its_undo(home):
    home.configure("host")
    home.skill(home.claude / "a")
    home.run("adopt", "a", "--yes")
    home.write(home.managed / "a/notes.md", SECRET)
    take_out(home)
    assert forget(home)["erased"] == []
    home.run("undo", "--yes")


def test_drafts_audits_and_damaged_entries_are_named(home):
    home.configure("host")
    text = (home.skill("host/a", description=SECRET) / "SKILL.md").read_text()
    home.sync()
    home.run("slim", "audit")
    home.run("edit", "a", stdin=text + "More.\n", code=1)  # declined, so the draft is kept
    drafts = {"edit/host/a": {"text": text}, "add": {"text": "Another."}}
    home.write(home.state / "page-drafts.json", json.dumps({"version": 1, "drafts": drafts}))
    home.run("edit", "a", "--yes", stdin=skill_text("a"))
    [entry] = home.data.glob("trash/*/entry.json")
    entry.write_text("Damaged.")
    copies = " ".join(forget(home)["copies"])
    assert all(part in copies for part in ("/drafts/", "/page-drafts.json", "/audits/", "/trash/"))
