"""A skill in which a process works is not replaced in silence."""

import pytest

from tests.support import stand_ins
from tests.support.capabilities import append
from tests.support.home import snapshot
from tests.support.records import claude_session, days_later, decide
from tests.support.working import stop, work_in


@pytest.fixture
def pending(home):
    """The installed skills `pdf` and `pdf-tools`, each with an update that gains nothing."""
    home.configure("team")
    for name in ("pdf", "pdf-tools"):
        home.write(home.skill(f"source/{name}") / "notes/log.md", "So far.\n")
    home.run("install", "~/source", "--all", "--yes")
    for name in ("pdf", "pdf-tools"):
        append(home / f"source/{name}/SKILL.md", "One more sentence.\n")
    return home


def hold_open(home, file, mode):
    with file.open(mode) as stream:
        return work_in(home, home.path, stdin=stream)


WAYS = {
    "in the folder": lambda home, skill: work_in(home, skill),
    "below it": lambda home, skill: work_in(home, skill / "notes"),
    "appending": lambda home, skill: hold_open(home, skill / "notes/log.md", "a"),
    "rewriting": lambda home, skill: hold_open(home, skill / "notes/log.md", "r+"),
}


def test_a_safe_update_leaves_a_skill_that_is_in_use_for_next_time(pending):
    before, updated = snapshot(pending.managed / "pdf"), []
    for start in WAYS.values():
        worker = start(pending, pending.claude / "pdf")
        report = pending.json("update", "--safe", code=1)
        [skipped] = report["skipped"]
        assert (skipped["name"], snapshot(pending.managed / "pdf")) == ("pdf", before)
        assert f"is in use by sleep (process {worker.pid})" in skipped["reason"]
        updated += report["skills"]
        stop(worker)
    assert updated == ["pdf-tools"]
    assert pending.json("update", "--safe")["skills"] == ["pdf"]


def test_a_reader_or_a_process_above_the_skill_holds_nothing_back(pending):
    hold_open(pending, pending.managed / "pdf/SKILL.md", "r")
    work_in(pending, pending.managed)
    assert pending.json("update", "--safe")["skills"] == ["pdf", "pdf-tools"]


@pytest.mark.parametrize("command", ["update", "delete pdf", "move pdf --root team", "undo", "restore pdf"])
def test_other_commands_say_so_before_the_yes_and_then_go_ahead(pending, command):
    append(pending.managed / "pdf/notes/log.md", "An edit.\n")
    worker = work_in(pending, pending.managed / "pdf")
    before = snapshot(pending.managed / "pdf")
    assert f"/pdf is in use by sleep (process {worker.pid})" in pending.run(*command.split(), code=1).stdout
    assert snapshot(pending.managed / "pdf") == before
    assert pending.json(*command.split(), "--yes")["changed"]


def test_automatic_adoption_leaves_a_skill_that_is_in_use_for_next_time(home):
    home.configure(more='[library]\nadopt = "auto"\nquiet = "100ms"')
    busy = {way.replace(" ", "-"): start for way, start in WAYS.items()}
    for name in (*busy, "idle"):
        home.write(home.skill(f".claude/skills/{name}") / "notes/log.md", "So far.\n")
    workers = [start(home, home.claude / name) for name, start in busy.items()]
    home.run("adopt", "--for-daemon", "change")
    assert list(home.links(home.claude)) == ["idle"]
    for worker in workers:
        stop(worker)
    home.run("adopt", "--for-daemon", "timer")
    assert set(home.links(home.claude)) == {*busy, "idle"}


def test_slimming_neither_adopts_nor_deletes_a_skill_that_is_in_use(home):
    home.configure()
    stand_ins.claude(home)
    claude_session(home, "before", 5, "shop")
    worker = work_in(home, home.skill(".claude/skills/pdf"))
    home.sync()
    choice = ("--set", "pdf=trigger:pdf,form")
    assert "is in use by sleep" in home.run("slim", "apply", decide(home, *choice), "--yes", code=1).stdout
    assert home.links(home.claude) == {}
    stop(worker)
    home.run("slim", "apply", decide(home, *choice), "--yes")

    work_in(home, home.managed / "pdf")
    claude_session(home, "meanwhile", -30, "shop")
    claude_session(home, "after", -60, "shop")
    refusal = home.run("slim", "delete", "pdf", "--confirm", "pdf", code=1, env=days_later(home, 61))
    assert "is in use by sleep" in refusal.stderr
    assert (home.managed / "pdf/SKILL.md").exists()
