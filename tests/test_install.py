"""The package as users get it: installed outside the checkout, and run as a real service."""

import shutil
import subprocess
import sys

import pytest

from tests.support import systemd_sandbox
from tests.support.home import REPOSITORY, need, wait_for

pytestmark = pytest.mark.install


def call(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(params=["wheel", "git URL"])
def installed(request, tmp_path_factory):
    """Made before the throwaway home, as pip needs this machine's own settings."""
    top = tmp_path_factory.mktemp("install")
    files = call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).splitlines()
    for name in (name for name in files if (REPOSITORY / name).exists()):
        (top / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPOSITORY / name, top / "source" / name)
    call(sys.executable, "-m", "venv", top / "venv")
    if request.param == "wheel":
        call(top / "venv/bin/pip", "wheel", "--no-deps", "--wheel-dir", top, top / "source")
        [package] = top.glob("*.whl")
    else:
        for step in (["init"], ["add", "."], ["commit", "-m", "Source"]):
            call(
                "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *step, cwd=top / "source"
            )
        package = f"git+file://{top}/source"
    call(top / "venv/bin/pip", "install", package)
    shutil.rmtree(top / "source")
    return top / "venv/bin/skilld"


def test_installed_package_does_the_main_job(installed, home):
    need(systemd_sandbox.usable(), "root and systemd, for a sandboxed user manager")
    home.skill("skills/deploy")
    skilld = home.link(".local/bin/skilld", installed)
    with systemd_sandbox.user_manager(home.path) as inside:
        assert inside(skilld, "init", "--example").stdout == (REPOSITORY / "config.example.toml").read_text()
        inside(skilld, "init")
        inside(skilld, "service", "install")
        assert f'ExecStart="{skilld}"' in (home / ".config/systemd/user/skilld.service").read_text()
        (home.claude / "deploy").unlink()
        wait_for((home.claude / "deploy/SKILL.md").exists)
        assert inside(skilld, "status").stdout.startswith("All is well.")
    assert (installed.parents[1] / "share/man/man1/skilld.1").exists()
    [plist] = installed.parents[1].rglob("*.plist")
    assert plist.read_text() == (REPOSITORY / "launchd" / plist.name).read_text()
