"""An edit or a kill at each step of a copy's swap loses nothing. The faults are planted in a real command."""

import errno
import itertools
import os
import signal
import sys

import pytest

from skilld.base import files as base_files
from tests.support.copies import files, is_copy_of, with_box
from tests.support.forking import fork, preload, wait
from tests.support.home import codes

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]
_CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.chmod", "rename")


def before_step(number, action, folder, can_exchange):
    """Return what makes a forked command call `action` before its `number`th change below the folder."""

    def plant():
        count, real_rename = itertools.count(), base_files._system_rename()

        def audit(event, arguments):
            # `rmtree` names an entry by its folder's descriptor.
            is_below = event in _CHANGES and (str(folder) in str(arguments) or "/" not in str(arguments))
            if is_below and next(count) == number:
                action()

        def rename(*arguments):
            audit("rename", arguments)
            return real_rename(*arguments) if can_exchange else errno.EINVAL

        base_files._system_rename = lambda: rename
        sys.addaudithook(audit)

    return plant


@pytest.fixture
def box(home):
    preload()
    home.skill("host/deploy")
    home.write("host/deploy/more/notes.md", "first")
    return with_box(home)


@pytest.mark.parametrize("can_exchange", [True, False])
def test_kill_at_any_step_leaves_no_half_copy_and_the_next_pass_finishes(home, box, can_exchange):
    home.sync("--no-check")
    for step in itertools.count():
        old = files(box / "deploy")
        home.write("host/deploy/more/notes.md", f"version {step}")
        kill = before_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL), box, can_exchange)
        if wait(fork(home, "sync", "--no-check", first=kill)) == 0:
            break
        may_be = [old, files(home / "host/deploy"), *([] if can_exchange else [{}])]
        assert files(box / "deploy") in may_be
        assert codes(home.sync("--no-check")) == []
        assert is_copy_of(box / "deploy", home / "host/deploy")
        assert os.listdir(box) == ["deploy"]
    assert step > 8


@pytest.mark.parametrize("killed", [False, True])
@pytest.mark.parametrize("can_exchange", [True, False])
def test_edit_that_comes_after_the_plan_survives_a_kill_at_any_later_step(home, box, can_exchange, killed):
    mine = box / "deploy/mine.md"
    for step in itertools.count(1):
        home.sync("--no-check")
        home.write("host/deploy/more/notes.md", f"version {step}")

        def plant(step=step):
            before_step(0, lambda: mine.write_text("mine"), box, can_exchange)()
            if killed:
                before_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL), box, can_exchange)()

        code = wait(fork(home, "sync", "--no-check", first=plant))
        assert codes(home.sync("--no-check")) == ["copy-edited"]
        assert (mine.read_text(), os.listdir(box)) == ("mine", ["deploy"])
        if code == 0:
            break
        mine.unlink()
    assert step > 8 or not killed
