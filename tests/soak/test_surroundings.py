"""A user who is not root, a closed pipe, a home that moves, and roots that git changes."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.soak.killing import Killer
from tests.soak.namespaces import is_in_namespace
from tests.soak.operations import Operations
from tests.soak.world import COPIES, ROOTS, TARGETS, World, scaled
from tests.support.copies import BOX, files
from tests.support.forking import fork, wait
from tests.support.home import Home, codes, skill_text, snapshot, wait_for
from tests.support.versions import empty_through, sql, versions

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def problems(home):
    return codes(home.json("status", code=None))


def test_user_who_is_not_root(request, tmp_path):
    """Root may read and write anything, so only another user meets read-only and unreadable folders."""
    if os.geteuid() == 0:
        assert not is_in_namespace(request, tmp_path, "--map-user=1000", "--map-group=1000")
        return
    world = World(request.getfixturevalue("home"), "not root")
    for number in range(scaled(1, 30)):
        Operations(world, commands=False).some(scaled(30, 300), pauses=0)
        _unreadable_root_is_held(world)
        _read_only_skill_lives_and_returns(world, f"sealed{number}")


def _unreadable_root_is_held(world):
    home, root = world.home, world.home / world.dice.choice(("host", "team"))
    world.settle()
    before = [snapshot(home / target) for target in (*TARGETS, COPIES)]
    root.chmod(0)
    assert not os.access(root, os.R_OK)
    report = home.sync(code=1)
    root.chmod(0o755)
    assert str(root) in [problem["subject"] for problem in report["problems"]]
    assert [snapshot(home / target) for target in (*TARGETS, COPIES)] == before


def _read_only_skill_lives_and_returns(world, name):
    """Its inner folder is read-only, as after unpacking some archives."""
    home, managed = world.home, world.home.managed / name
    found = world.skill_with_files(f".claude/skills/{name}")
    (found / "scripts").chmod(0o555)
    whole = snapshot(found)
    world.run("adopt", name, "--yes")
    assert snapshot(managed) == whole
    home.write(managed / "SKILL.md", skill_text(name, "Changed."))
    world.settle()  # which replaces its copy
    for command in (f"delete {name}", "undo", f"restore {name}"):
        world.run(*command.split(), "--yes")
    assert snapshot(managed) == whole
    world.settle()
    assert list(home.path.rglob(".skilld-work-*")) == []


_SESSION = (
    *(
        "install source one two --yes",
        "set add pair one two",
        "set use --none",
        "set use pair",
        "update --yes",
    ),
    *("history one --diff", "restore one --yes", "delete two", "delete two --yes --json", "undo --yes"),
    *("export one --zip", "check lint", "status", "why nobody", "list --no-such-flag"),
)


def _close_pipe(buffering):
    reader, writer = os.pipe()
    os.close(reader)
    for number in (1, 2):
        os.dup2(writer, number)
    sys.stdout, sys.stderr = (open(number, "w", buffering, closefd=False) for number in (1, 2))  # noqa: SIM115


def _session(home, first):
    """Return each command's exit code, and what the user has after it."""
    shutil.rmtree(home.path)
    home.configure("host", agents=["claude"], more=BOX)
    for folder in ("host/own", "source/one", "source/two"):
        home.skill(folder)
    results = []
    for command in _SESSION:
        code = wait(fork(home, *command.split(), first=first))
        results.append((command, code, home.links(home.claude), files(home / "box")))
        home.skill("source/one", description="A newer one.")
    return results


def test_closed_pipe_changes_neither_the_work_nor_the_exit_code(home):
    heard = _session(home, first=None)
    assert {code for _, code, *_ in heard} == {0, 1, 2, 3}
    for buffering in scaled((1,), (1, -1)):  # the pipe fails at the first line, or only at the end
        assert _session(home, first=lambda size=buffering: _close_pipe(size)) == heard


def test_daemon_outlives_the_reader_of_its_output(home):
    home.configure("host")
    daemon = home.start("run", stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert daemon.stdout.readline()
    daemon.stdout.close()
    for number in range(scaled(1, 20)):
        skill = home.skill(f"host/s{number}")
        wait_for((home.claude / skill.name).exists)
        wait_for(lambda name=skill.name: versions(home, name))  # the daemon passes on the recorder's lines
    daemon.terminate()
    assert daemon.wait() == 0


def copy_home(old, new):
    shutil.copytree(old, new, symlinks=True)


@pytest.mark.parametrize("move", scaled([os.rename], [os.rename, copy_home]))
def test_home_in_a_new_place(world, tmp_path_factory, move):
    """All that was stored follows, though the first pass may be killed. The earlier home stays as it is."""
    killer = Killer(world, span=scaled(0.03, 0.1))
    world.run("set", "add", "off", "s1?")
    world.run("set", "use", "--none")
    for number in range(scaled(1, 30)):
        old, new = world.home, Home(tmp_path_factory.mktemp("home").resolve())
        Operations(world, commands=False).some(scaled(30, 300), pauses=0)
        deleted, emptied = (old.skill(old.managed / f"{name}{number}") for name in ("deleted", "emptied"))
        world.run("sync")
        world.run("delete", deleted.name, "--yes")
        empty_through(emptied)
        new.path.rmdir()
        move(old.path, new.path)
        left_behind = snapshot(old.path, times=True)
        world.follow(new)
        os.environ.update(new.env, PATH=os.environ["PATH"])
        killer.run("sync", "--no-check")
        world.settle()
        world.run("undo", "--yes")
        assert "skill-lost" in problems(new)
        world.run("restore", "--lost", "--yes", codes=(0, 1))  # another lost skill may have no version
        for name in (deleted.name, emptied.name):
            assert (new.claude / name).resolve() == new.managed / name
            assert (new / COPIES / name / "SKILL.md").read_text() == skill_text(name)
        switched_off = (new.claude / "s10").resolve()  # somebody else's link may have that name
        assert not any(switched_off.is_relative_to(new / root) for root in ROOTS)
        assert snapshot(old.path, times=True) == left_behind
        new.close()


@pytest.mark.parametrize("root", scaled(ROOTS[:1], ROOTS[:2]))
def test_stash_and_rebase_in_a_root(world, home, root):
    """The daemon follows each step and never gets in git's way. Work that git drops can be restored."""
    home.skill(f"{root}/draft")
    home.commit(root)
    daemon = home.daemon()

    def git(*arguments, check=True):
        result = home.git(root, "-c", "core.editor=:", *arguments, check=check)
        if arguments[0] in ("stash", "rebase"):
            world.daemon_catches_up(daemon)
        return result

    for number in range(scaled(1, 40)):
        _stash(world, root, git, number)
        _rebase(world, root, git, number)
        assert git("status", "--porcelain").stdout == ""
        world.settle()
        assert "skill-lost" not in problems(home)
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]


def _stash(world, root, git, number):
    home = world.home
    folders = home.skill(f"{root}/new{number}"), home.skill(f"{root}/draft", description=f"Stashed {number}.")
    work = [snapshot(folder) for folder in folders]
    world.run("sync")
    git("stash", "--include-untracked")
    assert not (home.claude / f"new{number}").is_symlink()
    git("stash", "pop")
    git("stash", "--include-untracked")
    git("stash", "drop")
    for folder in folders:
        world.run("restore", folder.name, "--yes")
    assert [snapshot(folder) for folder in folders] == work
    home.commit(root)


def _rebase(world, root, git, number):
    """It stops at a conflict, where the skill of a later commit is gone for the time being."""
    home, later = world.home, f"later{number}"
    git("switch", "-C", "topic")
    home.write(f"{root}/draft/SKILL.md", mine := skill_text("draft", f"Mine {number}."))
    home.commit(root)
    home.skill(f"{root}/{later}")
    home.commit(root)
    git("switch", "-C", "main", "HEAD~2")
    home.skill(f"{root}/draft", description=f"Theirs {number}.")
    home.commit(root)
    git("switch", "topic")
    world.run("sync", "--no-check")  # so that skilld has seen the later skill
    assert git("rebase", "main", check=False).returncode == 1
    report = home.json("sync", "--no-check", code=None)
    assert "merge-conflict" in codes(report), report
    assert "skill-lost" not in problems(home)
    if world.dice.random() < 0.3:
        git("rebase", "--abort")
    else:
        home.write(f"{root}/draft/SKILL.md", mine)
        git("add", "draft")
        git("rebase", "--continue")
    assert (home / COPIES / "draft/SKILL.md").read_text() == mine
    assert (home.claude / later / "SKILL.md").exists()
