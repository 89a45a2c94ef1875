"""A new check is one module. The command line, the daemon, `status` and the page pick it up."""

import shutil
import subprocess

import httpx
import pytest

from tests.support.home import REPOSITORY, codes, wait_for

MODULE = """
from skilld.checks.model import Check, Report, Schedule
from skilld.config.check_results import CheckStatus
from skilld.base.problems import error


def _run(request):
    names = [source.name for source in request.survey().sources.effective if len(source.name) > 10]
    problems = [error("long-name", name, f"{name} is a long name.", "Shorten it.") for name in names]
    status = CheckStatus.FAILED if problems else CheckStatus.OK
    request.record(status, f"{len(names)} too long", problems)
    return Report(status, f"{len(names)} too long", {"names": names})


def _schedule(survey, results):
    names = [source.name for source in survey.sources.effective]
    return Schedule(interval=3600, timeout=60, subject=names, delay=0, gap=0)


CHECK = Check("names", "Check that names are short.", "skilld check names", _run, schedule=_schedule)
"""


@pytest.fixture
def extended(synced, tmp_path):
    """A home whose skilld is a copy with the one module more."""
    copy = tmp_path / "copy/skilld"
    shutil.copytree(REPOSITORY / "skilld", copy)
    (copy / "checks/names.py").write_text(MODULE)
    synced.env["PYTHONPATH"] = str(copy.parent)
    return synced


def test_command_line_has_it(extended):
    assert "Check that names are short." in extended.run("check", "names", "--help").stdout
    extended.skill("team/a-very-long-name")
    extended.sync()
    assert extended.json("check", code=1)["checks"]["names"]["names"] == ["a-very-long-name"]


@pytest.mark.slow
def test_daemon_runs_it_and_status_shows_it(extended):
    extended.daemon()
    extended.skill("team/a-very-long-name")
    wait_for(lambda: codes(extended.json("status", code=None)) == ["long-name"])
    assert "failed: 1 too long" in extended.run("status", "-v", code=1).stdout


def test_page_is_given_its_result(extended):
    extended.run("check", "names")
    address = extended.start("ui", stdout=subprocess.PIPE, text=True).stdout.readline().strip()
    checks = httpx.get(f"{address}api/state", trust_env=False).json()["checks"]
    [result] = next(check["results"] for check in checks if check["name"] == "names")
    assert (result["status"], result["summary"]) == ("ok", "0 too long")
