"""The plist and the `launchctl` calls, against a stand-in: launchd cannot run here."""

import os
import plistlib
import sys

import pytest

from skilld.base.paths import locate
from skilld.base.problems import SkilldError
from skilld.daemon.service import Service
from skilld.daemon.service_managers import Launchd
from skilld.links.store import Store
from tests.support.home import REPOSITORY, wait_for

DOMAIN = f"gui/{os.getuid()}"
JOB = f"{DOMAIN}/dev.skilld.daemon"


@pytest.fixture
def launchctl(library, monkeypatch):
    """Returns the calls that changed something since it was last asked."""
    stand_in = REPOSITORY / "tests/support/launchctl.py"
    library.program("launchctl", f'exec {sys.executable} {stand_in} "$@"')
    monkeypatch.setenv("PATH", str(library.bin))
    calls = library.write("launchd/calls", "")

    def taken():
        lines = [line for line in calls.read_text().splitlines() if not line.startswith(("print", "enable"))]
        calls.write_text("")
        return lines

    yield taken
    if (library / "launchd/pid").exists():
        Launchd().stop()


@pytest.mark.slow
def test_agent_is_installed_again_restarted_and_removed(library, launchctl):
    service = Service(Store(locate()), Launchd())
    file = library / "Library/LaunchAgents/dev.skilld.daemon.plist"
    bootstrap = f"bootstrap {DOMAIN} {file}"
    pid, _ = service.install()
    assert launchctl() == [bootstrap]
    job = plistlib.loads(file.read_bytes())
    assert (job["KeepAlive"], job["RunAtLoad"], job["ProcessType"]) == (
        {"SuccessfulExit": False},
        True,
        "Interactive",
    )
    assert job["StandardErrorPath"] == str(library.log.with_name("launchd.log"))
    assert library.json("status")["daemon"]["pid"] == pid
    assert len(library.links(library.claude)) == 2

    assert service.install().pid != pid
    assert launchctl() == [f"bootout {JOB}", bootstrap, bootstrap]
    service.start(restart=True)
    assert launchctl() == [f"kickstart -k {JOB}"]
    service.uninstall()
    assert launchctl() == [f"bootout {JOB}"]
    wait_for(lambda: not library.json("status", code=None)["daemon"]["running"])
    assert not file.exists()


@pytest.mark.slow
def test_daemon_in_a_terminal_blocks_the_install(library, launchctl):
    daemon = library.daemon()
    with pytest.raises(SkilldError, match=str(daemon.pid)):
        Service(Store(locate()), Launchd()).install()
    assert launchctl() == []


def test_no_login_session_is_no_service_manager(library, launchctl):
    library.write("launchd/no-session", "")
    with pytest.raises(SkilldError, match="SSH"):
        Launchd()
