"""A process that keeps swapping real files in for links, or editing copies, while passes replace those."""

import itertools
import json
import os
import signal
import time
from contextlib import contextmanager, suppress

import pytest

from skilld.base.files import exchange
from skilld.base.paths import read_link
from skilld.links.swap import Stage
from tests.soak.world import COPIES, scaled
from tests.support.forking import CRASHED, fork, wait

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
NAMES = [f"s{number}" for number in range(8, 20)]
FILES = 500


@contextmanager
def swapper(home):
    """It only ever exchanges, so it destroys nothing itself. Yields a count of the files that are lost.

    Each file has a second hard link, so one whose count has fallen is lost, wherever the others may be.
    """
    for number in range(FILES):
        os.link(
            home.write(f"witnesses/{number}", "precious"), home.write("pool/.keep", "").with_name(str(number))
        )
    if (pid := os.fork()) == 0:
        try:
            for number, name in zip(itertools.cycle(range(FILES)), itertools.cycle(NAMES)):
                with suppress(OSError):
                    for _ in range(2):
                        exchange(f"{home.path}/pool/{number}", f"{home.claude}/{name}")
        finally:
            os._exit(0)
    try:
        yield lambda: sum((home / f"witnesses/{number}").stat().st_nlink < 2 for number in range(FILES))
    finally:
        os.kill(pid, signal.SIGKILL)
        wait(pid)


def passes(world, first=None):
    """Each has those links to repoint, to remove, or to make."""
    home = world.home
    for number in itertools.count():
        for name in NAMES:
            (home / f"host/{name}{'-moved' * (number % 2)}").rename(
                home / f"host/{name}{'-moved' * (1 - number % 2)}"
            )
        home.write(home.policy, json.dumps({"version": 1, "disabled": NAMES[number % 5 :: 5]}))
        code = wait(fork(home, "sync", "--no-check", first=first))
        assert code != CRASHED, (home.top / "said").read_text()
        for name in NAMES:  # a file that ended up there would keep the passes away from that name
            with suppress(OSError):
                if not (home.claude / name).is_symlink():
                    (home.claude / name).rename(home / f"pool/aside-{number}-{name}")
        yield number


def test_no_file_is_lost(world, home):
    with swapper(home) as lost:
        for _ in itertools.islice(passes(world), scaled(20, 1000)):
            assert lost() == 0
    for number, path in enumerate(
        home.claude.glob(".skilld-stage-*/*")
    ):  # as the problem `stranded` tells one to
        path.rename(home / f"pool/stranded-{number}")
    world.settle()
    assert lost() == 0


@contextmanager
def appender(home):
    """It appends a line to a copy and checks that the line is still there a moment later, over and over.

    Then it takes the line out again, so that passes go on replacing that copy. Yields a count of the lost.
    """
    losses = home.write("losses", "")
    if (pid := os.fork()) == 0:
        try:
            for name in itertools.cycle(NAMES):
                with suppress(FileNotFoundError), (home / COPIES / name / "SKILL.md").open("r+") as file:
                    if os.fstat(file.fileno()).st_nlink:  # otherwise the copy was gone before it was opened
                        _append_and_check(file, losses)
        finally:
            os._exit(0)
    try:
        yield lambda: len(losses.read_text())
    finally:
        os.kill(pid, signal.SIGKILL)
        wait(pid)


def _append_and_check(file, losses):
    size = file.seek(0, os.SEEK_END)
    time.sleep(0.01)
    print("Mine.", file=file, flush=True)
    time.sleep(0.01)
    if os.fstat(file.fileno()).st_nlink == 0:
        losses.write_text(losses.read_text() + "x")
    file.truncate(size)


def test_no_edit_of_a_copy_is_lost(world, home):
    with appender(home) as lost:
        for _ in itertools.islice(passes(world), scaled(10, 1000)):
            assert lost() == 0
    logs = home.log.parent.glob(f"{home.log.stem}*")  # the newest may have just been begun
    assert sum(log.read_bytes().count(b'"copy.updated"') for log in logs) > 10


def test_the_soak_fails_when_the_safe_swap_is_broken_on_purpose(world, home):
    def check_then_replace(stage, name, old, new):
        place = f"{stage._target}/{name}"
        if unchanged := read_link(place) == old:
            os.symlink(new, f"{place}.new")
            os.replace(f"{place}.new", place)
        return unchanged

    with swapper(home) as lost:
        broken = passes(world, first=lambda: setattr(Stage, "repoint", check_then_replace))
        count = next((number + 1 for number in itertools.islice(broken, 2000) if lost()), None)
    assert count, "the soak did not notice"
    print(f"It lost a file in pass {count}.")
