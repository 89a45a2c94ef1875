"""Each command is killed, and made to fail, at each of its steps. That leaves the old state or the new."""

import errno
import io
import itertools
import os
import shutil
import sys

import pytest

from skilld import renames
from skilld.cli import main
from tests.support.forking import preload
from tests.support.home import skill_text, snapshot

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
CHANGES = ("rename", "replace", "mkdir", "rmdir", "unlink", "symlink")
KILLED, NOT_REACHED = 70, 71


def forked(home, command, step=None, how=None, exchange=True):
    """The real command in a child of this process, which is much quicker than a new one."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    code, calls = 99, itertools.count()
    try:

        def tripping(real):
            def call(*arguments, **options):
                if any(str(home.path) in str(each) for each in arguments) and next(calls) == step:
                    if how == "kill":
                        os._exit(KILLED)
                    raise OSError(errno.EIO, "Input/output error", arguments[0])
                return real(*arguments, **options)

            return call

        for name in CHANGES:
            setattr(os, name, tripping(getattr(os, name)))
        renames._rename = tripping(renames._rename) if exchange else lambda *_: False
        os.environ["PATH"] = str(home.bin)
        os.chdir(home.path)
        sys.argv, sys.stdout, sys.stderr = ["skilld", *command.split()], io.StringIO(), io.StringIO()
        code = main()
        code = NOT_REACHED if step is not None and next(calls) <= step else code
    finally:
        os._exit(code)


def state(home):
    assert forked(home, "sync --no-check") == 0
    return [snapshot(folder) for folder in (home.managed, home.claude, home.common)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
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
    assert forked(home, "install src pdf --yes") == 0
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
