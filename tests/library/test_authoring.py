"""`add`, `edit`, `delete` and `undo`."""

import json
import shutil
import time

import pytest

from skilld import journal
from skilld.base.clock import Clock
from tests.support.home import skill_text, snapshot, wait_for
from tests.support.terminal import on_terminal

NEW = skill_text("notes")


def drafts(home):
    return [path.read_text() for path in home.data.glob("drafts/*/SKILL.md")]


@pytest.mark.parametrize("how", ["file", "stdin", "editor"])
def test_add(synced, how):
    synced.program("fill", f'cat "$2" > {synced / "template"}; cat {synced.write("new.md", NEW)} > "$2"')
    flags = ["--file", "new.md"] if how == "file" else []
    synced.run(
        "add", "notes", "--yes", *flags, stdin=NEW if how == "stdin" else "", env={"EDITOR": "fill --wait"}
    )
    assert (synced.claude / "notes/SKILL.md").read_text() == NEW
    assert (synced.managed / "notes").is_dir()
    assert how != "editor" or "name: notes" in (synced / "template").read_text()
    assert drafts(synced) == []


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("../out", NEW, "cannot be a skill's name"),
        ("Notes", NEW, "cannot be a skill's name"),
        ("other", NEW, "calls it notes"),
        ("notes", "No frontmatter.", "no whole frontmatter"),
        ("notes", skill_text("notes", "a: b"), "line 3"),
        ("notes", skill_text("notes", ""), "no description"),
        ("taken", skill_text("taken"), "has taken already"),
    ],
)
def test_add_checks_first(synced, name, text, words):
    synced.skill(synced.managed / "group/folder", name="taken")
    synced.write("new.md", text)
    before = snapshot(synced.path)
    assert words in synced.run("add", name, "--yes", "--file", "new.md", code=1).stderr
    assert snapshot(synced.path) == before


def test_without_a_yes_it_shows_and_does_nothing(synced):
    result = synced.run("add", "deploy", stdin=skill_text("deploy"), code=1)
    assert "+name: deploy" in result.stdout
    assert "no longer get deploy from ~/host." in result.stdout
    assert not synced.managed.exists()
    assert drafts(synced) == [skill_text("deploy")]


def test_edit_prints_the_literal_diff_and_asks(synced):
    file = synced / "team/review/SKILL.md"
    file.chmod(0o640)
    old = file.read_text()
    synced.program("more", 'printf "\\tMore. " >> "$1"')
    code, shown = on_terminal(synced, "edit", "review", typed="n\n", env={"EDITOR": "more", "NO_COLOR": "1"})
    assert " The body.\r\n+\tMore. \r\n\\ No newline at end of file\r\n" in shown
    assert (code, file.read_text(), drafts(synced)) == (1, old, [old + "\tMore. "])
    assert on_terminal(synced, "edit", "review", typed="y\n", env={"EDITOR": "more"})[0] == 0
    assert (file.read_text(), file.stat().st_mode & 0o777) == (old + "\tMore. ", 0o640)
    synced.run("undo", "--yes")
    assert file.read_text() == old


def test_edit_refuses_a_file_that_changed_meanwhile_and_keeps_the_draft(synced):
    file = synced / "team/review/SKILL.md"
    synced.program("race", f'echo Mine. >> "$1"; echo Theirs. >> {file}')
    assert (
        "Your draft is kept" in synced.run("edit", "review", "--yes", env={"EDITOR": "race"}, code=1).stderr
    )
    assert file.read_text().endswith("The body.\nTheirs.\n")
    assert drafts(synced)[0].endswith("The body.\nMine.\n")


def test_change_while_the_question_is_open_is_refused_too(synced):
    file = synced / "team/review/SKILL.md"
    synced.write("new.md", skill_text("review", "Mine."))
    code, shown = on_terminal(
        synced, "edit", "review", "--file", "new.md", typed="y\n", first=lambda: file.write_text("Theirs.")
    )
    assert (code, file.read_text()) == (1, "Theirs.")
    assert "has changed since" in shown


def test_edit_of_a_shared_skill_runs_the_leak_check(library):
    library.configure("host", "team shared = true")
    leak = "cd /home/vbrandt\n"
    assert (
        "line 7 would leak"
        in library.run("edit", "review", "--yes", stdin=skill_text("review") + leak, code=1).stderr
    )
    assert (
        "private-address"
        in library.run("edit", "review", "--yes", stdin=skill_text("review") + "10.4.5.6").stdout
    )
    library.run("edit", "deploy", "--yes", stdin=skill_text("deploy") + leak)
    assert leak in (library / "host/deploy/SKILL.md").read_text()


@pytest.mark.slow
def test_delete_names_the_heir_and_undo_brings_it_back_beside_a_daemon(library):
    library.configure("host managed = true", "team")
    library.write("host/deploy/run.sh", "#!/bin/sh").chmod(0o751)
    library.daemon()
    before = snapshot(library / "host")
    assert "will now get deploy from ~/team." in library.run("delete", "deploy", "--yes").stdout
    assert library.links(library.claude)["deploy"] == "team/deploy"
    assert "skilld disable review" in library.run("delete", "review", "--yes", code=1).stderr
    library.run("undo", "--yes")
    assert snapshot(library / "host") == before
    wait_for(lambda: library.links(library.claude)["deploy"] == "host/deploy")
    assert library.events(drift=True) == []


def test_delete_takes_only_the_link_or_the_lone_file(home):
    home.configure("lib managed = true")
    home.skill("lib", name="top")
    home.skill("lib/sibling")
    home.link("lib/linked", home.skill("elsewhere/linked"))
    for name in ("top", "linked"):
        home.run("delete", name, "--yes")
    assert [path.name for path in (home / "lib").iterdir()] == ["sibling"]
    assert (home / "elsewhere/linked/SKILL.md").exists()


def test_undo_walks_back_and_trashes_what_it_replaces(synced):
    for name in ("one", "two"):
        synced.run("add", name, "--yes", stdin=skill_text(name))
    synced.write(synced.managed / "two/later.md", "Written after the add.")
    for _ in range(2):
        synced.run("undo", "--yes")
    synced.run("undo", "--yes", code=1)
    assert list(synced.managed.iterdir()) == []
    assert [path.read_text() for path in synced.data.glob("trash/*/*/later.md")] == ["Written after the add."]
    listed = [(row["command"], row["state"]) for row in synced.json("undo", "--list")["journal"]]
    assert listed == [("undo", "done"), ("undo", "done"), ("add two", "undone"), ("add one", "undone")]


def test_held_managed_root_is_not_made_anew(home):
    home.run("add", "notes", "--yes", stdin=NEW)
    shutil.rmtree(home.managed)
    assert "root-unavailable" in home.run("add", "other", "--yes", stdin=skill_text("other"), code=1).stderr
    assert not home.managed.exists()


@pytest.mark.parametrize(("room", "left"), [(1 << 20, 3), (0, 2)])
def test_trash_is_bounded_but_keeps_30_days(home, monkeypatch, room, left):
    for name in "abcd":
        home.run("add", name, "--yes", stdin=skill_text(name))
    for file, days in zip(sorted(home.data.glob("trash/*/entry.json")), (91, 31, 29.9, 0), strict=True):
        file.write_text(json.dumps({**json.loads(file.read_text()), "at": time.time() - days * 86400}))
    monkeypatch.setattr(journal, "ROOM", room)
    journal.prune(str(home.data / "trash"), Clock(time.time()))
    assert len(list((home.data / "trash").iterdir())) == left


def test_undo_makes_no_half_skill_and_says_what_changed_since(synced):
    synced.run("edit", "review", "--yes", stdin=skill_text("review", "Edited."))
    (synced / "team/review").rename(synced / "away")
    synced.run("undo", "--yes", code=1)
    (synced / "away").rename(synced / "team/review")
    assert "changes made since" not in synced.run("undo", code=1).stdout
    synced.skill("team/review", description="Later.")
    assert "changes made since" in synced.run("undo", code=1).stdout


@pytest.mark.parametrize("change", [{"undoes": {}}, {"at": float("inf")}, {"id": "\0"}])
def test_journal_entry_of_the_wrong_shape_is_passed_over(home, change):
    home.run("install", home.skill("src/pdf"), "--yes")
    [file] = (home.data / "trash").glob("*/entry.json")
    file.write_text(json.dumps({**json.loads(file.read_text()), **change}))
    assert home.json("undo", "--list")["journal"] == []
