"""A process that keeps swapping real files in for links, while passes repoint and remove those links."""

import itertools
import json
import os
import signal
from contextlib import contextmanager, suppress

import pytest

from skilld.reconcile.swap import Stage
from skilld.system.paths import read_link
from skilld.system.renames import exchange
from tests.soak.world import scaled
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
        assert wait(fork(home, "sync", "--no-check", first=first)) != CRASHED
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
