"""`skilld restore`."""

import json
import os
import shutil

import pytest

from skilld.history.folders import MOST_FILE_BYTES
from tests.support.home import codes, skill_text, snapshot
from tests.support.versions import empty_through, let_time_pass, rich_skill, sql, versions


def edit(home, folder, description):
    home.skill(folder, description=description)
    home.sync()
    return snapshot(folder)


def test_a_skill_emptied_through_its_link_comes_back_exactly_and_that_can_be_undone(home, notes):
    notes.chmod(0o750)
    home.sync()
    before = snapshot(home / "host")
    home.shell("rm -rf ~/.claude/skills/notes/")
    refused = home.run("restore", "notes", code=1)
    assert "+echo one" in refused.stdout
    assert os.listdir(notes) == []
    report = home.json("restore", "notes", "--yes")
    assert (report["changed"], report["skills"], codes(report["sync"])) == (True, ["notes"], [])
    assert snapshot(home / "host") == before
    assert (home.claude / "notes/SKILL.md").exists()
    assert versions(home)[0]["cause"] == "restore notes"
    assert codes(home.json("undo", "--yes")["sync"]) == ["skill-lost"]
    assert os.listdir(notes) == []


def test_a_removed_skill_comes_back_with_its_category(home):
    home.configure("host")
    rich_skill(home, "host/a/b/notes")
    home.sync()
    before = snapshot(home / "host")
    shutil.rmtree(home / "host/a")
    home.run("restore", "notes", "--yes")
    assert snapshot(home / "host") == before


def test_the_default_is_the_version_before_the_present_even_if_that_is_not_recorded_yet(home, notes):
    second = edit(home, notes, "Second.")
    home.skill(notes, description="Third.")
    third = snapshot(notes)
    home.run("restore", "notes", "--yes")
    assert snapshot(notes) == second
    home.run("restore", "notes", "--yes")
    assert snapshot(notes) == third


def test_a_version_is_chosen_by_number_or_by_time(home, notes):
    first = snapshot(notes)
    let_time_pass(home, 7200)
    second = edit(home, notes, "Second.")
    let_time_pass(home, 7200)
    edit(home, notes, "Third.")
    for choice, wanted in ((["--at", "3h"], first), (["--at", "1h"], second), (["1"], first)):
        home.run("restore", "notes", *choice, "--yes")
        assert snapshot(notes) == wanted
    assert not home.json("restore", "notes", "1", "--yes")["changed"]
    assert "Its first is of 4 h ago" in home.run("restore", "notes", "--at", "2001-01-01", code=1).stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("", 2, "Name a skill"),
        ("notes --lost", 2, "neither a name"),
        ("notes 1 --at 1h", 2, "not both"),
        ("notes --at tomorrow", 2, "neither a duration"),
        ("notes 99", 1, "no version 99"),
        ("notes", 1, "no earlier version"),
        ("ntoes", 1, "Did you mean notes"),
    ],
)
def test_bad_input_is_explained(home, notes, arguments, code, message):
    assert message in home.run("restore", *arguments.split(), code=code).stderr


def test_a_half_deleted_state_is_not_the_default(home, notes):
    before = snapshot(notes)
    for folder in ("scripts", "data"):
        shutil.rmtree(notes / folder)
        home.sync()
    empty_through(home.claude / "notes")
    home.run("restore", "notes", "--yes")
    assert snapshot(notes) == before
    assert [each["whole"] for each in versions(home)] == [True, False, False, True]


def test_a_deletion_that_stood_for_a_while_is_a_whole_version(home, notes):
    shutil.rmtree(notes / "scripts")
    home.sync()
    let_time_pass(home, 600)
    before = snapshot(notes)
    empty_through(home.claude / "notes")
    home.run("restore", "notes", "--yes")
    assert snapshot(notes) == before


@pytest.mark.parametrize(("name", "half"), [("SKILL.md", ""), ("SKILL.md", "---\nname: no"), (".hidden", "")])
def test_a_half_saved_state_is_not_the_default(home, notes, name, half):
    before = snapshot(notes)
    for text in (half, skill_text("notes", "Saved.")):
        home.write(notes / name, text)
        home.sync()
    home.run("restore", "notes", "--yes")
    assert snapshot(notes) == before


def test_what_was_not_kept_stays_in_its_place(home, notes):
    home.write(notes / "shrinks.bin", bytes(MOST_FILE_BYTES + 1))
    home.write(notes / "grows.bin", "Small.")
    home.sync()
    staying = [
        home.write(notes / "shrinks.bin", "Small now."),
        home.write(notes / "grows.bin", bytes(MOST_FILE_BYTES + 1)),
        home.write(notes / "added/node_modules/a.js", "Fetched."),
        home.write(notes / ".git/HEAD", "ref: refs/heads/main"),
    ]
    inodes = [file.stat().st_ino for file in staying]
    home.write(notes / "added/notes.md", "Added.")
    home.write(notes / "scripts/run.sh", "Broken.")
    before = snapshot(notes)
    said = home.run("restore", "notes", "2", "--yes").stdout
    assert "grows.bin stays as it is: the history does not keep it, as it is larger than 10 MiB." in said
    assert [file.stat().st_ino for file in staying] == inodes
    assert not (notes / "added/notes.md").exists()
    assert "echo one" in (notes / "scripts/run.sh").read_text()
    home.run("undo", "--yes")
    assert snapshot(notes) == before


def test_what_came_into_the_emptied_folder_stays(home, notes):
    empty_through(home.claude / "notes")
    home.write(notes / "later/todo.md", "Written after the loss.")
    assert "stays: later." in home.run("restore", "notes", "--yes").stdout
    assert {"later/todo.md", "scripts/run.sh", "SKILL.md"} <= snapshot(notes).keys()


def test_a_skill_in_the_top_of_a_root_never_takes_the_other_skills_with_it(home):
    home.configure("host")
    home.skill("host", name="top")
    home.sync()
    home.skill("host/group/inner")
    home.skill("host", name="top", description="Changed.")
    home.run("restore", "top", "--yes")
    assert (home / "host/SKILL.md").read_text() == skill_text("top")
    assert (home / "host/group/inner/SKILL.md").exists()


def test_a_symlinked_skill_is_restored_where_it_really_lives(home):
    home.configure("host")
    link = home.link("host/notes", rich_skill(home, "elsewhere/notes"))
    home.sync()
    before = snapshot(home / "elsewhere")
    empty_through(home.claude / "notes")
    home.run("restore", "--lost", "--yes")
    assert snapshot(home / "elsewhere") == before
    assert link.is_symlink()


def test_a_moved_skill_is_restored_in_its_new_place(home, notes):
    before = snapshot(notes)
    (home / "host/group").mkdir()
    moved = notes.rename(home / "host/group/notes")
    edit(home, moved, "Second.")
    home.run("restore", "notes", "--yes")
    assert (snapshot(moved), notes.exists()) == (before, False)


def test_of_two_sources_with_one_name_the_one_that_changed_is_restored(synced):
    edit(synced, synced / "team/deploy", "The team's edit.")
    shutil.rmtree(synced / "host/deploy")
    synced.run("restore", "deploy", "--yes")
    assert synced.links(synced.claude)["deploy"] == "host/deploy"
    assert "The team's edit." in (synced / "team/deploy/SKILL.md").read_text()


def test_a_link_that_took_the_lost_skills_place_is_replaced_and_not_written_through(home):
    home.configure(".claude/skills managed = true", "team")
    home.skill(home.claude / "notes", description="Mine.")
    theirs = snapshot(home.skill("team/notes"))
    home.sync()
    shutil.rmtree(home.claude / "notes")
    home.sync()
    assert codes(home.sync()) == ["skill-lost"]
    home.run("restore", "notes", "--yes")
    assert snapshot(home / "team/notes") == theirs
    assert "Mine." in (home.claude / "notes/SKILL.md").read_text()


def test_a_missing_root_is_made_anew_only_after_it_is_given_up(home, notes):
    before = snapshot(notes)
    shutil.rmtree(home / "host")
    assert "skilld sync --force" in home.run("restore", "notes", "--yes", code=1).stderr
    home.sync("--force", code=1)
    home.run("restore", "notes", "--yes")
    assert snapshot(notes) == before


def test_lost_brings_back_all_that_it_can_and_names_the_rest(synced):
    before = snapshot(synced / "team")
    synced.skill("host/unrecorded")
    synced.sync("--no-check")
    for folder in ("team/deploy", "team/review", "host/unrecorded"):
        empty_through(synced / folder)
    report = synced.json("restore", "--lost", "--yes", code=1)
    assert (report["skills"], [each["name"] for each in report["skipped"]]) == (
        ["deploy", "review"],
        ["unrecorded"],
    )
    assert snapshot(synced / "team") == before
    synced.run("delete", "unrecorded", "--yes")
    assert synced.run("restore", "--lost").stdout == "No skill is lost.\n"


def test_an_installed_skill_gets_its_entry_in_the_lock_file_back(home):
    def locked():
        return json.loads((home.managed / "skilld.lock.json").read_text())["skills"]

    home.configure()
    home.run("install", home.skill("upstream/notes"), "--yes")
    first = locked()
    home.skill("upstream/notes", description="Second.")
    home.run("update", "--yes")
    home.run("restore", "notes", "--yes")
    assert locked() == first
    home.run("delete", "notes", "--yes")
    home.run("restore", "notes", "--yes")
    assert locked() == first
    assert home.json("update", "--yes")["skills"] == ["notes"]


def test_a_long_diff_that_only_adds_is_shown_on_request(home, notes):
    home.write(notes / "long.md", "A line.\n" * 300)
    home.sync()
    empty_through(home.claude / "notes")
    assert "+A line." not in home.run("restore", "notes", code=1).stdout
    assert "+A line." in home.run("restore", "notes", "-v", code=1).stdout


def test_an_edit_beside_a_file_that_is_always_being_written_is_a_whole_version(home, notes):
    home.write(notes / "log", "One.")
    before = edit(home, notes, "Finished.")
    sql(home, """UPDATE versions SET busy = '["log"]' WHERE id = 2""")
    let_time_pass(home, 5)
    empty_through(home.claude / "notes")
    home.run("restore", "--lost", "--yes")
    assert snapshot(notes) == before


def test_restore_names_an_unrecorded_edit_and_an_earlier_copy_of_a_large_file(home, notes):
    home.write(notes / "scripts/run.sh", bytes(MOST_FILE_BYTES + 1))
    home.sync()
    (notes / "SKILL.md").unlink()
    home.write(notes / ".hidden", "Edited after the loss.")
    said = home.run("restore", "notes", code=1).stdout
    assert "No version has the present .hidden" in said
    assert "Version 1 has an earlier scripts/run.sh." in said
