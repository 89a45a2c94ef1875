"""What the daemon prints in a terminal and in the journal."""

import json
import os
import subprocess
import sys

import pytest

from skilld.config.event_reading import dated, describe
from skilld.daemon.logger import format_exception
from tests.support.home import wait_for

RECORD = {
    "schema": 1,
    "code": "frontmatter",
    "message": "100%s {x} [red]\x1b[2J\n<0>forged",
    "drift": True,
    "event": "problem.opened",
    "timestamp": "2026-01-02T03:04:05.000006Z",
    "level": "warning",
}
SHOW_EVENT = f"show_events([{json.dumps(RECORD)!r}] * COUNT)"
LIBRARY_FAILURE = """
def read(skill_text):
    raise ValueError("first\\n<0>second\\x1b")
try:
    read("private".upper())
except ValueError:
    logging.getLogger("watchdog.observers").exception("Cannot read %r", "/x")
"""


@pytest.fixture
def printed(tmp_path):
    """Run statements in a process whose logging is set up as the daemon's is, and return its lines."""

    def run(statements, journal=False, silent=False):
        script = f"import logging\nfrom skilld.daemon.logger import *\nconfigure_logging({silent})\n"
        with (tmp_path / "stderr").open("w") as stderr:
            status = os.fstat(stderr.fileno())
            stream = f"{status.st_dev}:{status.st_ino}" if journal else ""
            env = {**os.environ, "JOURNAL_STREAM": stream}
            subprocess.run([sys.executable, "-c", script + statements], stderr=stderr, env=env, check=True)
        return (tmp_path / "stderr").read_text().splitlines()

    return run


def test_terminal_gets_a_screenful_of_events_as_the_log_command_shows_them(printed):
    *events, last = printed(SHOW_EVENT.replace("COUNT", "42"))
    assert events == [dated(RECORD)] * 40
    assert events[0].endswith(r"DRIFT frontmatter: 100%s {x} [red]\x1b[2J\n<0>forged")
    assert last == "... and 2 more. See them:  skilld log -n 42"


def test_journal_gets_every_event_with_its_priority(printed):
    assert printed(SHOW_EVENT.replace("COUNT", "42"), journal=True) == [f"<4>{describe(RECORD)}"] * 42


def test_failure_in_a_library_is_shown_as_text_and_without_local_variables(printed):
    lines = printed(LIBRARY_FAILURE, journal=True)
    assert lines[0] == "<3>watchdog.observers: Cannot read '/x'"
    assert all(line.startswith("<3>  ") for line in lines[1:])
    assert lines[-1] == r"<3>  <0>second\x1b"
    assert "PRIVATE" not in "".join(lines)


def test_warning_of_watchdog_is_shown_and_also_reaches_the_listener(printed):
    statements = """
from skilld.daemon.listener import Listener
listener = Listener(print, print)
logging.getLogger("watchdog.observers").info("noise")
logging.getLogger("watchdog.observers").warning("Unable to watch %r: %s", "/x", "full")
assert listener.limit_reached
"""
    [line] = printed(statements)
    assert line.endswith("  watchdog.observers: Unable to watch '/x': full")


def test_service_without_a_journal_prints_nothing(printed):
    assert printed(LIBRARY_FAILURE, silent=True) == []


def test_formatted_exception_has_no_local_variables():
    def read(skill_text):
        raise ValueError("bad")

    with pytest.raises(ValueError, match="bad") as caught:
        read("private".upper())
    text = format_exception(caught.value)
    assert text.startswith("Traceback")
    assert text.endswith("ValueError: bad")
    assert "PRIVATE" not in text


@pytest.mark.slow
def test_failed_pass_is_logged_with_its_exception_and_the_daemon_goes_on(library):
    library.write(
        "site/sitecustomize.py", "import skilld.links.passes as passes\npasses.run_pass = lambda *_: 1 / 0\n"
    )
    daemon = library.daemon(env={"PYTHONPATH": str(library / "site")})
    [event] = wait_for(lambda: library.events("pass.failed"))
    assert list(event) == ["schema", "drift", "event", "timestamp", "level", "exception"]
    assert event["exception"].endswith("ZeroDivisionError: division by zero")
    daemon.terminate()
    assert daemon.wait(20) == 0
    assert dated(event) in (library.top / "daemon.err").read_text().splitlines()
    # The fixture takes either of these for a fault.
    (library.top / "daemon.err").unlink()
    library.log.unlink()
