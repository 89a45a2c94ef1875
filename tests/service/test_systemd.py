"""The service under a real `systemd --user`."""

import json

import pytest

from tests.support import systemd_sandbox
from tests.support.home import SKILLD, need, wait_for


@pytest.fixture
def inside(library):
    need(systemd_sandbox.usable(), "root and systemd, for a sandboxed user manager")
    with systemd_sandbox.user_manager(library.path) as run:
        yield run


def daemon(inside, env=None):
    return json.loads(inside(SKILLD, "status", "--json", code=None, env=env).stdout)["daemon"]


@pytest.mark.slow
def test_service_is_installed_restarted_after_a_kill_and_removed(library, inside):
    unit = library / ".config/systemd/user/skilld.service"
    library.skill(".claude/skills/handmade")
    inside(SKILLD, "service", "start", code=1)
    assert "loginctl enable-linger" in inside(SKILLD, "service", "install").stdout
    assert len(library.links(library.claude)) == 2
    assert inside("systemctl", "--user", "is-enabled", "skilld").stdout == "enabled\n"
    verdict = inside("systemd-analyze", "--user", "verify", unit)
    assert verdict.stdout + verdict.stderr == ""

    written = unit.read_text()
    inside(SKILLD, "service", "install")
    assert [path.read_text() for path in unit.parent.glob("skilld*")] == [written]

    first = daemon(inside)["pid"]
    inside("sh", "-c", f"kill -KILL {first}")
    wait_for(lambda: daemon(inside)["pid"] not in (None, first), "the manager to restart it")
    (library.claude / "deploy").unlink()
    wait_for(
        lambda: "link.created    DRIFT deploy" in inside("journalctl", "-t", "skilld", "-p", "warning").stdout
    )

    inside("systemctl", "--user", "reload", "skilld")
    wait_for(lambda: library.events("config.reloaded"))
    for action, running in [
        ("stop", False),
        ("start", True),
        ("restart", True),
        ("uninstall", False),
        ("uninstall", False),
    ]:
        inside(SKILLD, "service", action)
        assert daemon(inside)["running"] == running
    assert list(unit.parent.rglob("skilld*")) == []
    assert sorted(path.name for path in library.claude.iterdir()) == ["deploy", "handmade", "review"]


@pytest.mark.slow
def test_service_gets_the_shells_environment_however_it_is_spelt(library, inside):
    odd = library / 'a b%h"$x\\é'
    (library / ".config").rename(odd)
    env = {
        "XDG_CONFIG_HOME": str(odd),
        "XDG_STATE_HOME": str(odd / "state"),
        "CLAUDE_CONFIG_DIR": str(odd / "claude"),
    }
    inside(SKILLD, "service", "install", env=env)
    seen = inside("cat", f"/proc/{daemon(inside, env)['pid']}/environ").stdout.split("\0")
    assert {f"{name}={value}" for name, value in env.items()} <= set(seen)
    assert len(library.links(odd / "claude/skills")) == 2
    inside(SKILLD, "service", "uninstall", env=env)
    assert list(library.path.rglob("skilld.service")) == []


@pytest.mark.slow
def test_watchdog_spares_a_sound_daemon_and_replaces_a_hung_one(library, inside):
    library.write(
        ".config/systemd/user/skilld.service.d/quick.conf", "[Service]\nWatchdogSec=6\nWatchdogSignal=KILL"
    )
    inside(SKILLD, "service", "install")
    first = daemon(inside)["pid"]
    pings = set()

    def pinged_for_long():
        pings.add(inside("systemctl", "--user", "show", "-p", "WatchdogTimestampMonotonic", "skilld").stdout)
        return len(pings) > 4

    wait_for(pinged_for_long)
    assert daemon(inside)["pid"] == first
    inside("sh", "-c", f"kill -STOP {first}")
    wait_for(lambda: daemon(inside)["pid"] not in (None, first))


@pytest.mark.slow
def test_unit_that_somebody_else_wrote_is_kept(library, inside):
    unit = library.write(".config/systemd/user/skilld.service", "# mine\n")
    assert ".bak" in inside(SKILLD, "service", "install").stdout
    assert [path.read_text() for path in unit.parent.glob("*.bak")] == ["# mine\n"]


def test_without_a_service_manager_it_names_run(library):
    assert "skilld run" in library.run("service", "install", code=1).stderr
    assert not (library / ".config/systemd").exists()
