"""The private parts of watchdog that the daemon relies on, and its refusal of other releases."""

import ast
import hashlib
import inspect
import logging
import sys
import tomllib

import pytest

from skilld.daemon import watchdog_internals
from tests.support.home import REPOSITORY, need

CHANGED = "watchdog has changed. Compare its source with skilld/daemon/watchdog_internals.py."


@pytest.fixture(autouse=True)
def _linux():
    need(sys.platform == "linux", "inotify")


def method_as_released(name):
    """Read the method from watchdog's file, as another test may have replaced it on the class."""
    from watchdog.observers import inotify

    source = inspect.getsource(inotify)
    [group] = (node for node in ast.parse(source).body if getattr(node, "name", "") == "InotifyWatchGroup")
    [method] = (node for node in group.body if getattr(node, "name", "") == name)
    return ast.get_source_segment(source, method)


def test_watchdog_has_every_name_that_pruning_needs():
    from watchdog.observers.inotify import InotifyWatchGroup

    assert {"path", "is_recursive"} <= set(InotifyWatchGroup.__annotations__), CHANGED
    assert "def _add_callback(self, path: bytes)" in method_as_released("_add_callback"), CHANGED


def test_the_method_that_pruning_replaces_is_unchanged():
    digest = hashlib.sha256(method_as_released("_add_all_callbacks").encode()).hexdigest()
    assert digest.startswith("ab7f5184ca23a3de"), CHANGED


def test_the_delay_of_moves_can_be_shortened():
    from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

    watchdog_internals.tune_watchdog()
    assert InotifyMoveEventGrouper()._queue.delay == 0.01, CHANGED


def test_the_warning_about_the_watch_limit_is_recognised():
    message = "Unable to watch %r: %s"
    assert f'logger.warning("{message}"' in method_as_released("_add_callback"), CHANGED
    assert watchdog_internals.is_watch_limit_warning(logging.makeLogRecord({"msg": message}))


def test_an_install_brings_only_the_release_that_the_daemon_knows():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert f"watchdog=={watchdog_internals.KNOWN_VERSION}" in project["dependencies"]


@pytest.mark.parametrize("flags", [(), ("--service",), ("--self-test",)])
def test_daemon_refuses_another_release_and_the_commands_still_work(library, flags):
    library.write("site/watchdog/__init__.py", "")
    library.write("site/watchdog/version.py", 'VERSION_STRING = "7.2.0"')
    env = {"PYTHONPATH": str(library / "site")}
    said = library.run("run", *flags, env=env, code=1).stderr
    assert f"needs the library watchdog {watchdog_internals.KNOWN_VERSION}, and found 7.2.0" in said
    library.sync(env=env)
    assert "review" in library.links(library.claude)
