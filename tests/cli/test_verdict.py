"""The stored verdict. Whenever it answers, a survey must give the same answer."""

import json
import os
import random
import re
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from unittest import mock

import argcomplete
import pytest
from platformdirs.macos import MacOS
from platformdirs.unix import Unix

from skilld.base import locks, own_folders, vitals
from skilld.base.completions import complete_from_store, table_path
from skilld.base.files import COARSEST_TICK_NS
from skilld.base.paths import Places, absolute, locate
from skilld.base.verdict import standing_answers, standing_verdict, write_cached
from skilld.cli.completion import offers_table
from skilld.cli.parser import COMMANDS, build
from skilld.links.store import Store
from skilld.reports.causes import short_line
from skilld.status import build_status
from skilld.terminal.arguments import OFFERED_NAMES
from tests.support.copies import BOX, MARKER
from tests.support.home import skill_text, snapshot, wait_for
from tests.support.hung_mount import hung_mount
from tests.support.plugins import claude_plugin, gemini_extension, switch_in_claude
from tests.support.verdicts import TICK_NS, store_now


@pytest.fixture
def busy(library):
    """A home that uses most of what a survey reads. Its agents are detected, and not listed."""
    home = library
    home.env["NOTES"] = os.environ["NOTES"] = str(home / "notes")
    extra = '[[roots]]\nname = "notes"\npath = "$NOTES"\n'
    home.configure("host", "team shared = true", agents=None, more=extra + BOX)
    for skill in ("notes/note", "team/category/deep", "host/rare", "host/local", ".claude/skills/found"):
        home.skill(skill)
    home.write("team/review/notes/more.md", "Read ../../_shared/style.md first.")
    home.write("team/review/SKILL.md", skill_text("review") + "Follow [this](../_shared/style.md).\n")
    home.write("team/_shared/style.md", "style")
    home.link("team/linked", home.skill("elsewhere/linked"))
    home.link("team/by-file/SKILL.md", home.write("team/.texts/by-file.md", skill_text("by-file")))
    home.link("elsewhere/hop", home.skill("elsewhere/theirs"))
    home.link(".claude/skills/theirs", home / "elsewhere/hop")
    home.write(".gemini/settings.json", "{}")
    claude_plugin(home, {"deploy": skill_text("deploy"), "kit-only": skill_text("kit-only")})
    gemini_extension(home, {"extended": skill_text("extended")})
    home.skill("download/fetched")
    home.git("project", "init")
    for command in (
        ("install", home / "download/fetched", "--yes"),
        ("set", "add", "writing", "local"),
        ("set", "use", "writing", "--project"),
        ("enable", "rare", "--on-demand"),
        ("suggest", "--on", "--agent", "claude", "--yes"),
    ):
        home.run(*command, cwd=home / "project")
    home.run("check", "leaks", code=1)  # each absolute symlink names the home
    return home


def surveyed():
    """What the commands say after a survey, and the whole of what that rests on."""
    status = build_status(Store(locate()))
    names = status.survey and {kind: sorted(each(status.survey)) for kind, each in OFFERED_NAMES.items()}
    return (short_line(status), status.exit_code, names), status.problems


def stored():
    answers = standing_answers()
    return answers and (answers["line"], answers["exit_code"], answers["names"])


def come_to_rest(home):
    home.run("sync", "--no-check", code=None)
    wait_for(lambda: store_now() and stored(), "a verdict with answers")


def _in_place(path, old, new):
    """An edit that keeps the file's size, inode and modification time."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "a new skill in a category": lambda home: home.skill("team/category/new"),
    "an edit that hides itself": lambda home: _in_place(home / "host/deploy/SKILL.md", "deploy", "employ"),
    "an edit behind a symlink": lambda home: home.skill("elsewhere/linked", name="other"),
    "an edit of a linked file": lambda home: home.write("team/.texts/by-file.md", skill_text("by-name")),
    "an edit of a found skill": lambda home: home.skill(".claude/skills/found", name="renamed"),
    "somebody's link leads elsewhere": lambda home: home.link("elsewhere/hop", home.skill("elsewhere/two")),
    "an edit of a copied file": lambda home: home.write("team/review/notes/more.md", "other"),
    "a deleted link": lambda home: (home.claude / "review").unlink(),
    "a deleted target": lambda home: shutil.rmtree(home.common),
    "a deleted link in a project": lambda home: (home / "project/.claude/skills/local").unlink(),
    "a lost ledger": lambda home: (home.state / "ledger.json").unlink(),
    "a new agent": lambda home: home.write(".cursor/settings.json", "{}"),
    "a plugin's new version": lambda home: claude_plugin(home, {"newer": skill_text("newer")}, version="2"),
    "a plugin is switched off": lambda home: switch_in_claude(home, False),
    "a need is gone": lambda home: (home / "team/_shared/style.md").unlink(),
    "an edit in a copy": lambda home: home.write("box/review/notes/more.md", "edited"),
    "a new file in a copy": lambda home: home.write("box/deep/new.md", "new"),
    "a damaged marker": lambda home: home.write(f"box/note/{MARKER}", "{"),
    "a damaged lock file": lambda home: home.write(home.managed / "skilld.lock.json", "{"),
    "a lost history": lambda home: home.write(home.data / "history.db.lost", ""),
    "a skill of this machine": lambda home: home.skill(home.data / "this-machine/mine"),
    "a renamed root": lambda home: (home / "team").rename(home / "away"),
}


def test_each_kind_of_change_ends_the_verdict(busy):
    for name, change in CHANGES.items():
        come_to_rest(busy)
        assert stored() == surveyed()[0], f"before {name}"
        change(busy)
        assert standing_verdict(locate().cache) is None, name


@contextmanager
def _random_change(dice, home):
    """Do something to any entry in the home, and take it back afterwards."""
    names = [
        name for name in sorted(snapshot(home.path)) if not re.match(r"\.cache|project/\.git/hooks", name)
    ]
    if dice.random() < 0.6:  # a fault would be among the entries that have no mark
        marked = {path for path, _, _ in standing_verdict(locate().cache)["marks"]}
        names = [name for name in names if str(home / name) not in marked]
    path, aside = home / dice.choice(names), home.top / "aside"
    kind = dice.choice(["remove", "empty", "scramble", "folder", "skill", "dangle", "beside"])
    if kind == "beside":
        path = path.parent / dice.choice(["SKILL.md", "skills", "new", ".git", "settings.json", "pending"])
        kind = dice.choice(["scramble", "skill", "dangle"])
    if is_edit := kind in ("empty", "scramble") and path.is_file() and not path.is_symlink():
        content = path.read_bytes()
    elif os.path.lexists(path):
        path.rename(aside)
    {
        "remove": lambda: None,
        "empty": lambda: path.write_text(""),
        "scramble": lambda: path.write_text(skill_text("scrambled") + "See [it](../nowhere/it.md).\n"),
        "folder": path.mkdir,
        "skill": lambda: home.skill(path, name="surprise"),
        "dangle": lambda: path.symlink_to(home / "nowhere"),
    }[kind]()
    yield f"{kind} {path}"
    if is_edit:
        path.write_bytes(content)
        return
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    if os.path.lexists(aside):
        aside.rename(path)


@pytest.mark.parametrize(("seed", "rounds"), [(1, 20), pytest.param(2, 400, marks=pytest.mark.slow)])
def test_verdict_that_outlasts_a_random_change_is_still_what_a_survey_finds(busy, seed, rounds):
    dice, outcomes = random.Random(seed), set()
    come_to_rest(busy)
    for _ in range(rounds):
        time.sleep(TICK_NS / 1e9)  # or the first try would be in vain
        if not (store_now() and stored()):  # a file with a leak has changed, and is scanned at each survey
            busy.run("check", "leaks", code=1)
            come_to_rest(busy)
        before = surveyed()
        with _random_change(dice, busy) as change:
            outcomes.add(bool(answer := stored()))
            assert not answer or (answer, before[1]) == surveyed(), change
    assert outcomes == {True, False}


def test_verdict_has_a_mark_for_all_that_status_looks_at(busy):
    """If this fails, the code that looks at the path must note it, as `base/noting.py` explains."""
    come_to_rest(busy)
    looks = set()

    def traced(name, call):
        return lambda path, *more, **options: looks.add((name, path)) or call(path, *more, **options)

    with ExitStack() as stack:
        for name in ("stat", "lstat", "open", "listdir", "scandir", "access"):
            stack.enter_context(mock.patch.object(os, name, traced(name, getattr(os, name))))
        surveyed()
    marks = {path: with_content for path, with_content, _ in standing_verdict(locate().cache)["marks"]}

    def is_marked(name, path):
        folder, entry = os.path.split(path.removesuffix("/."))
        real = f"{os.path.realpath(folder)}/{entry}" if name == "lstat" else os.path.realpath(path)
        if not os.path.lexists(real):
            while real not in marks and not os.path.lexists(os.path.dirname(real)):
                real = os.path.dirname(real)
        elif name in ("open", "listdir", "scandir"):
            return marks.get(real) or marks.get(f"{real}/SKILL.md")
        return real in marks or marks.get(os.path.dirname(real))

    in_home = {(name, path) for name, path in looks if str(path).startswith(f"{busy.path}/")}
    unmarked = {path.removeprefix(f"{busy.path}/") for name, path in in_home if not is_marked(name, path)}
    # A name in the other case only tests the file system. One marked entry shows that an agent is installed.
    assert {path for path in unmarked if not os.path.basename(path).isupper() or "HEAD" in path} == {
        ".claude",
        ".gemini",
    }


def test_verdict_waits_for_a_tick_and_outlasts_the_noise_of_a_home(busy):
    busy.run("sync", "--no-check", code=None)
    assert store_now(tick_ns=60 * 10**9) is None
    come_to_rest(busy)
    for noise in (".bash_history", ".claude/history.jsonl", ".gemini/tmp/chat", "project/main.py"):
        busy.write(noise, "noise")
    assert stored() == surveyed()[0]


def test_no_verdict_while_a_command_is_under_way_as_it_may_be_killed(synced):
    come_to_rest(synced)
    with locks.hold(str(synced.state / "pass.lock"), 1):
        synced.write(locate().pending, "")
        assert store_now(tick_ns=-(10**9)) is None


def test_no_answer_for_another_environment_or_system(busy):
    busy.write(busy.state / "daemon.lock", "")
    come_to_rest(busy)
    for name in ("NOTES", "CODEX_HOME", "SKILLD_CONFIG", "XDG_STATE_HOME", "XDG_DATA_HOME", "HOME"):
        with mock.patch.dict(os.environ, {"XDG_CACHE_HOME": str(busy / ".cache"), name: str(busy / "other")}):
            assert stored() is None, name
    for other in (
        mock.patch("skilld.__version__", "9.0"),
        mock.patch("sys.executable", "/other/python"),
        mock.patch.object(vitals, "is_disk_full", return_value=True),
        mock.patch.object(vitals, "remote_mount_points", return_value=["/mnt/new"]),
        locks.hold(str(busy.state / "daemon.lock"), 1),
    ):
        assert stored()
        with other:
            assert stored() is None


@pytest.mark.slow
def test_verdict_never_enters_a_mount_that_hangs(library):
    library.skill("net/remote")
    library.link("elsewhere/hop", library.skill("elsewhere/near/remote").parent)
    library.link("team/remote", library / "elsewhere/hop/remote")
    with hung_mount(library, library / "net") as mount:
        library.sync()

        def is_quick():
            _as_installed(library, env=_typed(library, "show "))
            return not _as_installed(library, "status", "--short")[2]

        wait_for(is_quick)
        mount.hang()
        assert is_quick()
        library.link("elsewhere/hop", library / "net")
        assert _as_installed(library, "status", "--short") == (
            3,
            "skilld: daemon not running, 1 warning\n",
            True,
        )


def _as_installed(home, *arguments, env=()):
    """Return the exit code and the output of a real process, and whether it has loaded the engine."""
    command = [*home.prefix, sys.executable, "-X", "importtime", "-m", "skilld", *arguments]
    done = subprocess.run(command, env={**home.env, **dict(env)}, capture_output=True, text=True, timeout=120)
    assert "Traceback" not in done.stderr, done.stderr
    return (
        done.returncode,
        done.stdout,
        bool(re.search(r"\| +(typing|skilld.cli)$", done.stderr, re.MULTILINE)),
    )


def test_prompt_gets_the_verdict_without_the_engine_and_a_damaged_one_is_ignored(synced):
    come_to_rest(synced)
    file = synced / locate().cache / "verdict.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert _as_installed(synced, "status", "--short") == (3, "skilld: daemon not running\n", False)
    content = file.read_text()
    assert json.loads(content)["version"] == 1
    edits = [('"version":1', '"version":2'), ('"line"', '"lime"'), ('"exit_code":3', '"exit_code":0')]
    for damaged in ("", "[]", content[:-9], *(content.replace(*each) for each in edits)):
        file.write_text(damaged)
        assert stored() is None
    before = snapshot(synced.path, times=True)
    assert _as_installed(synced, "status", "--short") == (3, "skilld: daemon not running\n", True)
    assert snapshot(synced.path, times=True) == before


@pytest.mark.slow
def test_daemon_stores_the_verdict_once_and_its_own_state_is_never_taken_from_there(library):
    library.configure("host", "team", more='[daemon]\nrescan = "300ms"\n')
    daemon = library.daemon()
    wait_for(lambda: _as_installed(library, "status", "--short") == (0, "", False), "a quick answer")
    before, passes = snapshot(library / locate().cache, times=True), set()
    wait_for(lambda: passes.add((library.state / "last-pass").stat().st_mtime_ns) or len(passes) > 12)
    assert snapshot(library / locate().cache, times=True) == before
    with locks.hold(str(library.state / "pass.lock"), 10):
        wait_for(lambda: "daemon hung" in _as_installed(library, "status", "--short")[1])
    wait_for(stored)
    daemon.send_signal(signal.SIGSTOP)
    wait_for(lambda: vitals.is_stopped(daemon.pid))
    assert "daemon hung" in _as_installed(library, "status", "--short")[1]
    daemon.kill()
    daemon.wait()
    assert _as_installed(library, "status", "--short")[:2] == (3, "skilld: daemon not running\n")


SHELLS = {
    "bash": {"_ARGCOMPLETE_SHELL": "bash", "_ARGCOMPLETE_SUPPRESS_SPACE": "0"},
    "zsh": {"_ARGCOMPLETE_SHELL": "zsh", "_ARGCOMPLETE_SUPPRESS_SPACE": "1"},
    "fish": {"_ARGCOMPLETE_SHELL": "fish", "_ARGCOMPLETE_DFS": "\t", "_ARGCOMPLETE_IFS": "\n"},
}
STORED_LINES = [
    "",
    "sy",
    "sync -",
    "sync --fo",
    "show ",
    "show rev",
    "show review ",
    "disable s",
    "set ",
    "set use w",
]
STORED_LINES += ["disable review d", "set add writing  ", "completion ", "check ", "slim -", "show none"]
OTHER_LINES = ["install ", "disable --agent ", "disable set:", "show 'rev", "--config x show ", "nothing "]


def _typed(home, line, shell="bash"):
    line = f"skilld {line}"
    reply = {"_ARGCOMPLETE_STDOUT_FILENAME": str(home.top / "reply")}
    return {"_ARGCOMPLETE": "1", "COMP_LINE": line, "COMP_POINT": str(len(line)), **reply, **SHELLS[shell]}


def test_stored_completions_are_those_of_argcomplete(synced):
    synced.run("set", "add", "writing", "review")
    write_cached(table_path(), offers_table())
    come_to_rest(synced)
    reply = synced.top / "reply"
    for shell, line in ((shell, line) for shell in SHELLS for line in STORED_LINES):
        with mock.patch.dict(os.environ, _typed(synced, line, shell)):
            assert complete_from_store(), line
            quick, parser = reply.read_text(), build(line.split(" ")[:-1][:1] or list(COMMANDS))
            # It would take over a descriptor of pytest's for its debugging.
            with (
                mock.patch.object(argcomplete.CompletionFinder, "_init_debug_stream"),
                reply.open("w") as stream,
            ):
                argcomplete.CompletionFinder()(parser, False, lambda _: None, stream)
        assert quick == reply.read_text(), (shell, line)
    for line in OTHER_LINES:
        with mock.patch.dict(os.environ, _typed(synced, line)):
            assert not complete_from_store(), line


@pytest.mark.slow
def test_completion_stores_what_the_next_one_needs(synced):
    def completes_quickly():
        _, _, has_loaded = _as_installed(synced, env=_typed(synced, "show rev"))
        assert (synced.top / "reply").read_text() == "review "
        return not has_loaded

    wait_for(completes_quickly)
    synced.skill("host/revise")
    _as_installed(synced, env=_typed(synced, "show rev"))
    assert (synced.top / "reply").read_text() == "review\vrevise"


@pytest.mark.slow
def test_tab_leaves_the_verdict_to_a_daemon_whose_path_may_have_other_agents(synced):
    write_cached(table_path(), offers_table())  # a new cache folder is a change in the home
    with locks.hold(str(synced.state / "daemon.lock"), 1):
        wait_for(lambda: store_now(COARSEST_TICK_NS), "a home in which nothing has just changed")
        (file := synced / locate().cache / "verdict.json").unlink()
        _as_installed(synced, env=_typed(synced, "show rev"))
    assert (synced.top / "reply").read_text() == "review "
    assert not file.exists()


@pytest.mark.parametrize("system", [Unix, MacOS])
def test_own_folders_are_those_of_platformdirs_where_releases_kept_their_files(system):
    names = [f"XDG_{kind}_HOME" for kind in ("CONFIG", "STATE", "DATA", "CACHE")]
    values = ["", " ", "relative", "~/x", " /x", "/x", "/x/", "/x ", "//x/../y", "/", "/x:/y"]
    cases = [{}, *({name: value} for name in names for value in values)]
    for variables in ({"HOME": home, **each} for home in ("/h", "/h/", "/") for each in cases):
        with (
            mock.patch.dict(os.environ, variables, clear=True),
            mock.patch.object(own_folders, "_ON_MAC", system is MacOS),
        ):
            folders = system("skilld")
            config, *others = (getattr(folders, f"user_{kind}_dir") for kind in Places._fields)
            assert locate() == tuple(map(absolute, (f"{config}/config.toml", *others))), variables
