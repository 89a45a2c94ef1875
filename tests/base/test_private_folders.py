"""Other users of the machine cannot look into skilld's own folders."""

import os
import stat

import pytest

from tests.support.home import skill_text


@pytest.fixture
def own_folders(home):
    home.env["XDG_CACHE_HOME"] = str(home / ".cache")
    umask = os.umask(0o022)
    yield home.data, home.state, home.log.parent, home / ".cache/skilld"
    os.umask(umask)


def modes(folders):
    return {stat.S_IMODE(folder.stat().st_mode) for folder in folders if folder.exists()}


@pytest.mark.parametrize(
    "command",
    [
        "adopt --all --yes",
        "add notes --yes",
        "install bundled --yes",
        "sync",
        "disable review",
        "slim audit",
        "check leaks",
        "check discovery",
    ],
)
def test_they_are_private_whichever_command_makes_them(home, own_folders, command):
    home.configure("team shared = true", agents=["claude", "copilot"])
    home.skill("team/review")
    home.skill(".claude/skills/private")
    home.program("copilot", 'mkdir -p "$COPILOT_PKG_CACHE_HOME"')
    home.run(*command.split(), stdin=skill_text("notes"), code=None, new_process=True)
    assert modes(own_folders) == {0o700}


@pytest.mark.parametrize("flags", [(), ("--managed", ".local/share/skilld/mine")])
def test_init_makes_them_private(home, own_folders, flags):
    home.run("init", *flags, new_process=True)
    assert modes([home.data]) == modes(own_folders) == {0o700}


@pytest.mark.parametrize("command", ["adopt --all --yes", "sync --no-check"])
def test_those_that_were_open_are_closed(home, own_folders, command):
    home.configure()
    home.skill(".claude/skills/private")
    for folder in (*own_folders, home.managed):
        folder.mkdir(parents=True, exist_ok=True)
    assert modes(own_folders) == {0o755}
    home.run(*command.split())
    assert modes(own_folders) == {0o700}
    # A container that runs as another user can still read the root, if that is what is mounted.
    assert modes([home.managed, home.data.parent]) == {0o755}


def test_what_eject_saves_from_the_data_folder_stays_private(home, own_folders):
    home.configure()
    home.skill(".claude/skills/private")
    home.run("adopt", "private", "--yes")
    home.run("disable", "private")
    home.run("eject", "--yes", new_process=True)
    assert (home / "skilld-ejected/private/SKILL.md").exists()
    assert modes([home / "skilld-ejected"]) == {0o700}
