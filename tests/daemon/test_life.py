"""Starting, stopping, signals, timers and `notify`."""

import gc
import shutil
import signal
import subprocess
import sys
import time

import grimp
import pytest

import skilld
from skilld.base import locks
from skilld.base.paths import locate
from skilld.daemon.waiting import Backoff, Timers
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.plan import Action, Cause, Change
from skilld.links.routes import Folder, Role
from skilld.links.store import Store
from tests.support.home import REPOSITORY, codes, snapshot, tool, user_namespace, wait_for


def last_pass(home):
    return (home.state / "last-pass").stat().st_mtime_ns


def wait_for_passes(home, count):
    for _ in range(count):
        before = last_pass(home)
        wait_for(lambda before=before: last_pass(home) != before, "a pass")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_signal_ends_it_cleanly(library, number):
    daemon = library.daemon()
    status = library.json("status")
    assert (status["daemon"]["running"], status["daemon"]["pid"], status["pending"]) == (True, daemon.pid, 0)
    assert library.run("status", "--short").stdout == ""
    daemon.send_signal(number)
    assert daemon.wait(20) == 0
    assert [event["event"] for event in library.events() if "daemon" in event["event"]] == [
        "daemon.started",
        "daemon.stopped",
    ]
    assert library.json("status", code=3)["daemon"]["pid"] is None


@pytest.mark.slow
def test_sighup_reloads(library):
    library.daemon().send_signal(signal.SIGHUP)
    assert wait_for(lambda: library.events("config.reloaded"))


@pytest.mark.slow
def test_second_daemon_is_refused_until_the_first_is_killed(library):
    first = library.daemon()
    assert str(first.pid) in library.run("run", code=1).stderr
    first.kill()
    first.wait()
    library.run("status", code=3)
    library.daemon()


@pytest.mark.slow
def test_bad_config_ends_a_foreground_start_and_a_service_waits(library):
    good = library.config.read_text()
    library.config.write_text("agents = [")
    library.run("run", code=2)
    library.daemon("--service")
    wait_for(lambda: library.events("problem.opened", code="config-invalid"))
    assert not library.claude.exists()
    library.config.write_text(good)
    wait_for(lambda: library.links(library.claude))


@pytest.mark.slow
def test_service_that_starts_on_a_bad_config_goes_by_the_last_good_one(synced):
    synced.config.write_text("agents = [")
    synced.skill("team/new")
    synced.daemon("--service")
    assert sorted(synced.links(synced.claude)) == ["deploy", "new", "review"]


@pytest.mark.slow
def test_its_own_changes_and_idle_noise_do_not_keep_it_awake(library):
    library.skill(".claude/skills/review")
    library.daemon()

    def asleep():
        before = last_pass(library)
        for noise in ("team/.git/index", "team/review/notes.txt", ".claude/history.jsonl", ".bash_history"):
            library.write(noise, "noise")
        (library / "team/review/SKILL.md").read_text()
        time.sleep(0.6)  # the absence of a pass can only be seen by waiting
        return last_pass(library) == before

    assert wait_for(asleep)


@pytest.mark.slow
def test_rescan_prunes_and_writes_nothing_more(library):
    library.configure("host", "team", more='[daemon]\nrescan = "1h"')
    library.daemon()
    library.link(".claude/skills/stale", library / "gone")
    library.skill("team/marker")
    wait_for(lambda: library.events("skill.added", skill="marker"))
    assert "stale" in library.links(library.claude)
    library.configure("host", "team", more='[daemon]\nrescan = "100ms"')
    wait_for(lambda: library.events("link.removed", cause="dangling"))
    wait_for_passes(library, 2)
    before = snapshot(library.state, times=True)
    wait_for_passes(library, 3)
    after = snapshot(library.state, times=True)
    assert sorted(name for name in after if after[name] != before[name]) == ["daemon.lock", "last-pass"]


@pytest.mark.slow
def test_stopped_daemon_shows_and_commands_go_on(library):
    daemon = library.daemon()
    with locks.hold(str(library.state / "pass.lock"), 10):
        daemon.send_signal(signal.SIGSTOP)
        wait_for(lambda: library.json("status", code=None)["daemon"]["hung"])
    assert "daemon hung" in library.run("status", "--short", code=1).stdout
    library.run("disable", "review")
    assert list(library.links(library.claude)) == ["deploy"]


@pytest.mark.slow
def test_stopped_daemon_shows_without_proc(library):
    """psutil stands for the calls that macOS has: it alone is told where the kernel's table has gone."""
    daemon, moved = library.daemon(), library / "moved-proc"
    moved.mkdir()
    site = library.write("site/sitecustomize.py", f"import psutil\npsutil.PROCFS_PATH = {str(moved)!r}\n")
    hide = '"$0" --rbind /proc "$1" && "$0" -t tmpfs none /proc && shift && exec "$@"'
    library.prefix = [*user_namespace(), "--mount", "sh", "-c", hide, tool("mount"), str(moved)]

    def problems():
        return library.json("status", code=None, env={"PYTHONPATH": str(site.parent)})["problems"]

    assert problems() == []
    daemon.send_signal(signal.SIGSTOP)
    [problem] = wait_for(problems)
    assert problem["message"] == f"The daemon (pid {daemon.pid}) is stopped."


@pytest.mark.slow
def test_daemon_that_cannot_get_the_lock_shows_as_hung_and_still_stops(library):
    library.configure("host", more='[daemon]\nrescan = "100ms"')
    daemon = library.daemon()
    with locks.hold(str(library.state / "pass.lock"), 10):
        [problem] = wait_for(lambda: library.json("status", code=None)["problems"])
        assert "holds the lock" in problem["message"]
        daemon.terminate()
        assert daemon.wait(20) == 0


@pytest.mark.slow
def test_daemon_survives_the_loss_of_its_state_folder(library):
    library.daemon()
    library.state.rename(library / "old-state")
    library.skill("team/new")
    wait_for(lambda: library.json("status", code=None)["daemon"]["running"])
    library.run("run", code=1)
    wait_for(lambda: "new" in library.links(library.claude))


@pytest.mark.slow
def test_notify_runs_once_for_each_new_problem_and_delays_no_pass(library):
    said, release = library / "said", library / "release"
    library.program("tell", f'echo "$1|$2" >> {said}; until [ -e {release} ]; do sleep 0.05; done')
    library.configure("host", "team", more='[daemon]\nnotify = ["tell", "skilld"]')
    daemon = library.daemon()
    library.link(".claude/skills/one", "/no/disk/$(one)")
    wait_for(lambda: said.exists() and said.read_text())
    library.skill("team/new")
    wait_for(lambda: "new" in library.links(library.claude))
    release.touch()
    daemon.terminate()
    daemon.wait()
    library.daemon()
    library.link(".claude/skills/two", "/no/disk/two")
    wait_for(lambda: "two" in said.read_text())
    first, _ = said.read_text().splitlines()
    assert first.startswith("skilld|dangling: ~/.claude/skills/one points at /no/disk/$(one)")


@pytest.mark.slow
def test_notify_that_fails_is_a_problem(library):
    library.configure("host", more='[daemon]\nnotify = ["no-such-program"]')
    library.link(".claude/skills/one", "/no/disk/one")
    library.daemon()
    wait_for(lambda: codes(library.json("status")) == ["dangling", "notify-failed"])


@pytest.mark.slow
def test_daemon_uses_the_recorded_environment(library):
    library.sync(env={"CLAUDE_CONFIG_DIR": str(library / "work")})
    library.daemon()
    library.skill("team/new")
    wait_for(lambda: "new" in library.links("work/skills"))
    assert not library.claude.exists()


@pytest.mark.slow
def test_upgrade_in_place_restarts_it_once_the_new_code_works(library):
    library.configure("host", more='[daemon]\nrescan = "100ms"')
    package = library.top / "site/skilld"
    shutil.copytree(REPOSITORY / "skilld", package, ignore=shutil.ignore_patterns("__pycache__"))
    daemon = library.daemon(env={"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"})
    tried = library / "tried"
    (package / "__init__.py").write_text(f"open({str(tried)!r}, 'a').write('.')\nraise SystemExit(1)")
    wait_for(lambda: tried.exists() and len(tried.read_text()) > 1)
    (package / "__init__.py").write_text('__version__ = "99.0"')
    wait_for(lambda: library.events("daemon.started", version="99.0"))
    assert [(e["pid"], e["version"]) for e in library.events("daemon.started")] == [
        (daemon.pid, skilld.__version__),
        (daemon.pid, "99.0"),
    ]


def _modules_of_the_daemon():
    script = "import sys, skilld.daemon.loop, skilld.daemon.process as u;"
    script += "u.import_everything(); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_daemon_does_not_load_the_web_libraries():
    modules = _modules_of_the_daemon()
    assert "structlog" in modules
    assert not {"starlette", "httpx"} & modules


def test_no_pass_imports_a_module_of_skilld_that_an_upgrade_may_have_replaced():
    """The checks import more, but only in their own child processes."""
    loaded, graph = _modules_of_the_daemon(), grimp.build_graph("skilld", cache_dir=None)
    importers = (name for name in loaded & graph.modules if not name.startswith("skilld.checks"))
    imported = {each for name in importers for each in graph.find_modules_directly_imported_by(name)}
    assert imported - loaded == set()


def test_timers_repeat_and_come_early_on_request():
    timers = Timers()
    timers.every("check", 3600)
    assert timers.due() == set()
    timers.soon("check", 0)
    timers.every("check", 3600)
    assert (timers.due(), timers.due()) == ({"check"}, set())
    timers.soon("check", 0)
    timers.every("check", None)
    assert timers.due() == set()


@pytest.mark.parametrize(("gap", "contested"), [(1, True), (30, False)])
def test_only_quick_undoings_are_contested_and_each_delay_is_longer(gap, contested):
    repair = Change(
        Action.CREATED, Folder("/t", "/t", Role.TARGET), "x", "x", None, "/r/x", Cause.MISSING, True
    )
    backoff, now = Backoff(), 1000
    for delay in (60, 120):
        for _ in range(4):
            now += gap
            backoff.record([repair], [], now)
        assert bool(backoff.contested(now)) == contested
        if contested:
            backoff.record([], ["/t/x"], now)
            assert backoff.until_next_retry(now) == delay
            now += delay
            assert (backoff.contested(now - 1), backoff.contested(now)) == ({"/t/x": "/r/x"}, {})


@pytest.mark.slow
def test_daemon_outlasts_a_state_folder_that_is_closed_to_it(library):
    library.program("tell", f"echo $1 >> {library / 'said'}")
    library.configure("host", more='[daemon]\nnotify = ["tell"]')
    library.daemon(unprivileged=True)
    library.state.chmod(0)
    library.skill("host/new")
    wait_for((library / "said").exists)
    library.state.chmod(0o700)
    wait_for(lambda: "new" in library.links(library.claude))


def test_a_pass_leaves_nothing_for_the_collector(synced):
    """The daemon seldom collects, so a cycle would hold on to the catalogs of many passes."""
    store = Store(locate())
    for _ in range(2):  # the first one imports
        gc.collect()
        with locked_inputs(store) as inputs:
            run_pass(inputs, store)
    assert gc.collect() == 0
