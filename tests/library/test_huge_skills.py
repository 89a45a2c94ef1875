"""A huge file is streamed, and folders that are too deep are refused with the cause."""

import os
import subprocess
import zipfile

import pytest

from tests.support.home import tool

SIZE = 300 << 20


@pytest.mark.slow
@pytest.mark.parametrize("command", ["export a --zip", "move a --root team --yes"])
def test_a_file_larger_than_the_memory_is_streamed(home, command):
    home.configure("team shared = true", "mine")
    home.skill("mine/a")
    os.truncate(home.write("mine/a/model.bin", b""), SIZE)
    home.prefix = [tool("prlimit"), f"--data={SIZE // 2}"]
    home.run(*command.split())
    if "export" in command:
        assert zipfile.ZipFile(home / "a.zip").getinfo("a/model.bin").file_size == SIZE
    else:
        assert (home / "team/a/model.bin").stat().st_size == SIZE


@pytest.fixture
def deep(home):
    """A source, a found skill and a managed one with folders 1,100 deep. Python could not remove those."""
    home.configure("team shared = true", "mine")
    tops = [home.skill(path) for path in ("mine/a", ".claude/skills/b", home.managed / "c", "source/d")]
    for top in tops:
        subprocess.run(["mkdir", "-p", f"{top}{'/x' * 1100}"], check=True)
    yield home
    subprocess.run(["rm", "-rf", *tops], check=True)


@pytest.mark.parametrize(
    "command",
    [
        "export a --zip",
        "move a --root team --yes",
        "adopt b --yes",
        "delete c --yes",
        "install source/d --yes",
    ],
)
def test_folders_too_deep_are_refused_with_the_cause(deep, command):
    result = deep.run(*command.split(), code=1)
    said = result.stdout + result.stderr
    assert "it has folders more than" in said
    assert len(said) < 600


def test_folders_too_deep_stop_no_other_command(deep):
    for command in ("sync", "list", "show a", "why a", "check", "history a", "slim audit --no-write"):
        deep.run(*command.split())
