"""The daemon on a machine that goes wrong."""

import errno
import glob
import itertools
import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.soak.namespaces import is_in_namespace
from tests.soak.operations import Operations
from tests.soak.world import World, assert_bounded, scaled
from tests.support.home import codes, need, snapshot, tool, wait_for
from tests.support.inotify import limited, watches
from tests.support.records import claude_session

COUNT = scaled(50, 2000)


@pytest.fixture
def mount(request, tmp_path):
    """Only in a mount namespace. Outside one, this runs the whole test again in one, and gives None."""
    if not is_in_namespace(request, tmp_path, "--map-root-user", "--mount"):
        return None
    command = tool("mount")
    return lambda *arguments: subprocess.run([command, *map(str, arguments)], check=True)


def recovers(world, daemon, more_memory=0):
    world.daemon_catches_up(daemon)
    world.settle()
    world.daemon_hears_lone_changes()
    Operations(world).some(COUNT)
    world.daemon_catches_up(daemon)
    world.settle()
    assert_bounded(daemon, more_memory)


@pytest.mark.parametrize("what", ["bytes", "inodes"])
def test_full_disk(home, mount, what):
    if mount:
        mount("-t", "tmpfs", "-o", "size=16m,nr_inodes=3000", "small", home.path)
        world = World(home, what)
        world.configure(rescan="1s")  # no event tells of free space
        world.run("sync")  # a first recording by the daemon would free its journal after the disk is filled
        daemon = home.daemon()
        home.write("ready/late/SKILL.md", "---\nname: late\ndescription: Late.\n---\n")
        (home / "ballast").mkdir()
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            fill(home / "ballast", b"." * 4096 * 8 * (what == "bytes"))
        (home / "ready/late").rename(home / "host/late")
        (home / "host/s1").rename(home / "host/moved")
        for command in ("sync", "disable s2", "delete late --yes", "connect claude -C checkout"):
            assert "internal-error" not in home.run(*command.split(), code=None).stderr
        status = home.json("status", code=None)
        assert status["pending"] > 0
        assert "history-unavailable" in codes(status)
        subprocess.run(["rm", "-r", home / "ballast"], check=True)
        recovers(world, daemon)
        wait_for(lambda: "history-unavailable" not in codes(home.json("status", code=None)))


def fill(folder, content):
    for number in itertools.count():
        (folder / str(number)).write_bytes(content)


def test_read_only_target(home, mount):
    if mount:
        world = World(home, "read-only")
        world.configure(rescan="1s")
        daemon = home.daemon()
        mount("--bind", "-o", "ro", home.common, home.common)
        home.skill("host/late")
        wait_for(lambda: "late" in home.links(home.claude))
        wait_for(lambda: "target-unwritable" in codes(home.json("status", code=None)))
        home.run("status", code=1)
        mount("-o", "remount,bind,rw", home.common)
        recovers(world, daemon)


def test_target_on_another_file_system(home, mount):
    if mount:
        home.claude.mkdir(parents=True)
        mount("-t", "tmpfs", "other", home.claude)
        world = World(home, "other file system")
        daemon = home.daemon()
        before = snapshot(home.skill(".claude/skills/taken"))
        home.run("adopt", "taken", "--yes")
        assert snapshot(home.managed / "taken") == before
        home.run("undo", "--yes")
        assert snapshot(home.claude / "taken") == before
        recovers(world, daemon)


@pytest.mark.parametrize("most", [3, 150])
def test_exhausted_watches(world, home, most):
    daemon = home.daemon(prefix=limited("max_inotify_watches", most))
    for number in range(most):
        (home / f"host/s0/.more/{number}").mkdir(parents=True)
    wait_for(lambda: home.events("problem.opened", code="watch-degraded"))
    recovers(world, daemon)


def test_stopped_daemon_and_overflowed_queue(world, home):
    daemon = home.daemon()
    for overflow in (False, True):
        world.run("sync", "--no-check")
        wait_for(lambda: stopped_between_passes(daemon))
        for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) * overflow + 100):
            (home / f"host/.noise{number % 2}").touch()
        Operations(world, commands=False).some(COUNT, pauses=0)
        assert "daemon-hung" in codes(home.json("status", code=1))
        threads = set(os.listdir(f"/proc/{daemon.pid}/task"))
        daemon.send_signal(signal.SIGCONT)
        world.daemon_catches_up(daemon)
        if overflow:  # which shows in that every watch, and so every thread but the first, is made anew
            wait_for(lambda old=threads: len(old.intersection(os.listdir(f"/proc/{daemon.pid}/task"))) == 1)
        recovers(world, daemon)


def stopped_between_passes(daemon):
    daemon.send_signal(signal.SIGSTOP)
    wait_for(lambda: ") T " in Path(f"/proc/{daemon.pid}/stat").read_text())
    if Path("/proc/locks").read_text().count(f" {daemon.pid} ") > 1:
        return daemon.send_signal(signal.SIGCONT)
    return True


def test_clock_that_jumps(world, home):
    [library] = need(glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1"), "faketime")
    clock = home.write("clock", "+0")
    # libfaketime 0.9.10 makes Python's own sleep fail.
    shim = home.write(
        "shim/sitecustomize.py", "import select, time\ntime.sleep = lambda s: select.select([], [], [], s)"
    )
    settings = {"FAKETIME_TIMESTAMP_FILE": str(clock), "FAKETIME_NO_CACHE": "1", "DONT_FAKE_MONOTONIC": "1"}
    daemon = home.daemon(
        env={
            "LD_PRELOAD": library,
            "NO_FAKE_STAT": "1",
            "PYTHONPATH": str(shim.parent),
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            **settings,
        }
    )
    for jump in ("+400d", "-400d", "+0"):
        home.write("clock.new", jump).replace(clock)
        Operations(world).some(COUNT)
        world.daemon_catches_up(daemon)
        assert "daemon-hung" not in codes(home.json("status", code=None))
        world.settle()
    assert len({event["timestamp"][:4] for event in home.events()}) == 3  # the jumps were real


@pytest.mark.parametrize("running", [False, True])
def test_each_state_file_cut_short_or_missing(world, home, running):
    world.run("disable", "s3")
    world.run("hook", "install", "team")
    claude_session(home, "one", 1, "project", "s1")
    world.run("slim", "audit")
    world.run("connect", "openclaw", "-C", "checkout")
    world.run("check", "leaks", codes=(0, 1))
    daemon = home.daemon()
    if not running:
        daemon.terminate()
        daemon.wait()
    files = [
        path
        for top in (home.state, home / ".cache/skilld")
        for path in sorted(top.rglob("*"))
        if path.is_file()
    ]
    files.append(home / "checkout/.git/skilld.json")
    assert {"usage.json", "binding.json", "ledger.json", "skills.json", "workspaces.json"} <= {
        file.name for file in files
    }
    for file, share in itertools.product(files, scaled((0.5, None), (0.9, 0.5, 0.1, 0, None))):
        if share is None:
            file.unlink(missing_ok=True)
        elif file.exists():
            os.truncate(file, int(file.stat().st_size * share))
        world.write_skill(home / "host/s1")
        world.run("status", codes=(0, 1, 3))
        world.run("slim", "usage")
        world.settle()
    recovers(world, daemon if running else home.daemon())
    print(f"{len(files)} files")


@pytest.mark.parametrize(
    ("name", "late"), [("node_modules", False), ("node_modules", True), ("vendor", True)]
)
def test_huge_tree_in_a_skill(world, home, name, late):
    home.write("team/.git/info/exclude", "big\n")
    home.skill("team/big")
    daemon, most = home.daemon() if late else None, 0
    for package in range(scaled(60, 1000)):
        for number in range(49):
            (home / f"team/big/{name}/{package}/{number}").mkdir(parents=True)
        most = max(most, watches(daemon) if daemon else 0)
    daemon = daemon or home.daemon()
    if name == "vendor":  # the daemon has to notice such a tree first
        wait_for(lambda: home.json("status", code=None)["daemon"]["polled"])
    # A copy leaves out `node_modules`. It holds any other tree, and the daemon remembers each of its paths.
    recovers(world, daemon, more_memory=scaled(0, 70) if name == "vendor" else 0)
    assert watches(daemon) < 2000
    if name == "node_modules":  # nothing is polled, so it is as quick as ever
        assert (most < 2000, home.json("status", code=None)["daemon"]["polled"]) == (True, [])
    print(f"{watches(daemon)} watches, and at most {most} while it grew")
