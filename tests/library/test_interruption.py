"""Each command is killed, and made to fail, at each of its steps. That leaves the old state or the new."""

import errno
import itertools
import json
import os
import shutil

import pytest

from skilld.base import files
from skilld.operations import committing
from tests.support.forking import CRASHED, fork, preload, wait
from tests.support.home import codes, skill_text, snapshot

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
COMMANDS = {
    "add": "add notes --file notes.md",
    "edit": "edit pdf --file pdf.md",
    "delete": "delete pdf",
    "adopt": "adopt --all",
    "install": "install src notes",
    "update": "update",
    "undo": "undo",
    "eject": "eject",
}
CHOICES = ["disable pdf", "set add office pdf", "set use --none", "host other", "undo --yes"]
CHANGES = ("rename", "replace", "mkdir", "rmdir", "unlink", "symlink")
KILLED, NOT_REACHED = 70, 71


def forked(home, command, step=None, how=None, exchange=True):
    """The exit code of the real command, whose change number `step` goes wrong."""
    reached = home.top / "reached"
    reached.unlink(missing_ok=True)
    calls = itertools.count()

    def tripping(real):
        def call(*arguments, **options):
            if any(str(home.path) in str(each) for each in arguments) and next(calls) == step:
                reached.touch()
                if how == "kill":
                    os._exit(KILLED)
                raise OSError(errno.EIO, "Input/output error", arguments[0])
            return real(*arguments, **options)

        return call

    def lay_traps():
        for name in CHANGES:
            setattr(os, name, tripping(getattr(os, name)))
        files._rename = tripping(files._rename) if exchange else lambda *_: False

    code = wait(fork(home, *command.split(), first=lay_traps))
    assert code != CRASHED, (home.top / "said").read_text()
    return code if step is None or reached.exists() else NOT_REACHED


def state(home):
    home.run("sync", "--no-check")
    return [snapshot(folder) for folder in (home.managed, home.claude, home.common)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "how", "exchange"),
    [
        *itertools.product(COMMANDS, ["kill", "fail"], [True]),
        ("update", "kill", False),
        ("adopt", "kill", False),
    ],
)
def test_old_state_or_new(home, command, how, exchange):
    preload()
    for name in ("pdf", "notes"):
        home.skill(f"src/{name}")
        home.write(f"{name}.md", skill_text(name, "Rewritten."))
    home.run("install", "src", "pdf", "--yes")
    home.skill("src/pdf", description="Updated.")
    for folder in (".claude", ".agents"):
        home.skill(f"{folder}/skills/handmade")
    old = state(home)
    shutil.copytree(home.path, home.top / "start", symlinks=True)
    assert forked(home, f"{COMMANDS[command]} --yes") == 0
    new, outcomes = state(home), []
    assert new != old
    for step in itertools.count():
        shutil.rmtree(home.path)
        shutil.copytree(home.top / "start", home.path, symlinks=True)
        code = forked(home, f"{COMMANDS[command]} --yes", step, how, exchange)
        if code == NOT_REACHED:
            break
        assert code in ((KILLED,) if how == "kill" else (0, 1)), step
        after = state(home)
        assert after in (old, new), step
        assert code != 0 or after == new, step
        outcomes.append(after == new)
    assert set(outcomes) == {False, True}


@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill", "fail"])
@pytest.mark.parametrize("command", CHOICES)
def test_a_choice_is_made_and_journalled_or_neither(home, command, how):
    def choices():
        links = state(home)  # its pass settles the command first
        journal = home.json("undo", "--list")["journal"]
        done = [entry["command"] for entry in journal if entry["state"] == "done"]
        assert home.policy.is_symlink()
        return links, home.policy.read_text(), (home.state / "machine.json").read_text(), done

    preload()
    for name in ("pdf", "notes"):
        home.skill(home.managed / name)
    home.link(home.policy, home.write("dotfiles/policy.json", '{"version": 1}'))
    home.run("host", "first")
    home.run("set", "add", "writing", "notes")
    old = choices()
    shutil.copytree(home.path, home.top / "start", symlinks=True)
    assert forked(home, command) == 0
    new, outcomes = choices(), set()
    for step in itertools.count():
        shutil.rmtree(home.path)
        shutil.copytree(home.top / "start", home.path, symlinks=True)
        if (code := forked(home, command, step, how)) == NOT_REACHED:
            break
        after = choices()
        assert after in ((new,) if code == 0 else (old, new)), step
        outcomes.add(after == new)
    assert outcomes == {False, True}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["update", "undo"])
def test_an_edited_skill_is_known_by_its_version_after_a_kill_at_any_step(home, command):
    def installed():
        assert codes(home.sync("--no-check")) == []
        skills = json.loads((home.state / "installed.json").read_text())["skills"]
        return skills["pdf"]["hash"], (home.managed / "pdf/theirs.md").read_text()

    preload()
    home.skill("src/pdf")
    home.write("src/pdf/theirs.md", "One.")
    home.run("install", "src/pdf", "--yes")
    home.write(home.managed / "pdf/mine.md", "Mine.")
    home.write("src/pdf/theirs.md", "Two.")
    first = installed()
    if command == "undo":
        home.run("update", "--yes")
    old, outcomes = installed(), set()
    shutil.copytree(home.path, home.top / "start", symlinks=True)
    home.run(command, "--yes")
    new = installed()
    for step in itertools.count():
        shutil.rmtree(home.path)
        shutil.copytree(home.top / "start", home.path, symlinks=True)
        if forked(home, f"{command} --yes", step, "kill") == NOT_REACHED:
            break
        outcomes.add(now := installed())
        if now != first:
            assert forked(home, "undo --yes") == 0
            assert installed() == first, step
    assert outcomes == {old, new}


@pytest.mark.slow
def test_the_next_merge_is_clean_after_an_update_from_a_folder_was_killed_in_its_pass(home):
    def write(folder, first, last):
        home.write(f"{folder}/SKILL.md", f"{skill_text('pdf')}\n{first}\n\nOne.\n\nTwo.\n\n{last}\n")

    def die_in_the_pass():
        committing.run_pass = lambda *_: os._exit(KILLED)

    write("src/pdf", "Version 1.", "The end.")
    home.run("install", "src/pdf", "--yes")
    write(home.managed / "pdf", "Version 1.", "My end.")
    write("src/pdf", "Version 2.", "The end.")
    assert wait(fork(home, "update", "--yes", first=die_in_the_pass)) == KILLED
    home.sync()
    write("src/pdf", "Version 3.", "The end.")
    home.run("update", "--yes")
    assert "Version 3.\n\nOne.\n\nTwo.\n\nMy end." in (home.managed / "pdf/SKILL.md").read_text()


def test_an_adopted_skill_stays_in_its_place_if_its_copy_cannot_be_flushed(home):
    def fail_for_the_copy():
        fsync = os.fsync

        def failing(descriptor):
            if ".skilld-work-" in os.readlink(f"/proc/self/fd/{descriptor}"):
                raise OSError(errno.EIO, "Input/output error")
            fsync(descriptor)

        os.fsync = failing

    home.skill(".claude/skills/handmade")
    old = state(home)
    assert wait(fork(home, "adopt", "--all", "--yes", first=fail_for_the_copy)) == 1
    assert state(home)[1:] == old[1:]
    assert not (home.managed / "handmade").exists()


def _when(function, file_name, happen):
    """Return a trap for `fork` that calls `happen` just before this function of `os` is used on the file."""

    def lay_trap():
        real = getattr(os, function)

        def call(*arguments, **options):
            if str(arguments[-1]).endswith(file_name):
                happen()
            return real(*arguments, **options)

        setattr(os, function, call)

    return lay_trap


def _die_at_second():
    calls = itertools.count()
    return lambda: next(calls) and _die()


def _die():
    os._exit(KILLED)


def test_update_whose_state_cannot_be_written_fails_and_changes_nothing(home):
    def disk_is_full():
        raise OSError(errno.ENOSPC, "No space left on device")

    home.skill("src/pdf")
    home.run("install", "src/pdf", "--yes")
    home.write(home.managed / "pdf/mine.md", "Mine.")
    home.write("src/pdf/theirs.md", "Theirs.")
    assert wait(fork(home, "update", "--yes", first=_when("replace", "installed.json", disk_is_full))) == 1
    assert home.json("undo", "--list")["journal"][0]["state"] == "rolled-back"
    assert codes(home.sync()) == []
    assert sorted(os.listdir(home.managed / "pdf")) == ["SKILL.md", "mine.md"]
    home.run("update", "--yes")
    assert sorted(os.listdir(home.managed / "pdf")) == ["SKILL.md", "mine.md", "theirs.md"]


@pytest.mark.slow
@pytest.mark.parametrize("reverse", [False, True])
def test_kill_while_a_killed_command_is_taken_back_leaves_undo_working(home, reverse):
    def die_in_a_sorted_folder():
        listdir = os.listdir
        os.listdir = lambda path: sorted(listdir(path), reverse=reverse)
        _when("unlink", "pending/entry.json", _die)()

    home.run("add", "first", "--yes", stdin=skill_text("first"))
    home.write("src/pdf/SKILL.md", skill_text("pdf"))
    home.run("install", "src/pdf", "--yes")
    assert (
        wait(
            fork(
                home, "delete", "pdf", "--yes", first=_when("replace", "pending/entry.json", _die_at_second())
            )
        )
        == KILLED
    )
    assert wait(fork(home, "sync", first=die_in_a_sorted_folder)) == KILLED
    home.run("undo", "--yes")
    assert list(home.links(home.claude)) == ["first"]


@pytest.mark.slow
def test_killed_undo_is_taken_back_and_can_be_made_in_a_moved_home(home):
    home.run("add", "notes", "--yes", stdin=skill_text("notes"))
    shutil.rmtree(home.managed / "notes")
    home.run("delete", "notes", "--yes")
    assert wait(fork(home, "undo", "--yes", first=_when("replace", "losses.json", _die))) == KILLED
    home.move()
    assert codes(home.sync()) == []
    home.run("undo", "--yes")
    [problem] = home.sync()["problems"]
    assert (problem["code"], problem["subject"]) == (
        "skill-lost",
        str(home / ".local/share/skilld/skills/notes"),
    )


def test_root_that_vanishes_as_a_command_starts_is_not_made_anew(synced):
    vanish = _when("replace", "pending/entry.json", lambda: (synced / "team").rename(synced / "away"))
    synced.write("new.md", skill_text("review", "Rewritten."))
    assert wait(fork(synced, "edit", "review", "--file", "new.md", "--yes", first=vanish)) == 1
    assert not (synced / "team").exists()
    assert codes(synced.sync(code=1)) == ["root-unavailable"]
    assert "review" in synced.links(synced.claude)


@pytest.mark.slow
def test_killed_command_waits_for_a_missing_root_that_has_what_it_replaced(synced):
    old = snapshot(synced / "team")
    synced.write("new.md", skill_text("review", "Rewritten."))
    die = _when("rename", "pending/0", _die)
    assert wait(fork(synced, "edit", "review", "--file", "new.md", "--yes", first=die)) == KILLED
    (synced / "team").rename(synced / "away")
    assert sorted(codes(synced.sync(code=1))) == ["interrupted", "root-unavailable"]
    (synced / "away").rename(synced / "team")
    synced.run("undo", "--yes")
    assert snapshot(synced / "team") == old
