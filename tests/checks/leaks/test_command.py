"""`skilld check leaks`, and the daemon's use of it."""

import json
import os
import socket
import subprocess
import sys
import time

import pytest

from skilld.base.paths import locate
from skilld.checks.leaks.scan import Scan
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from tests.support.home import codes, need, snapshot, tool, user_namespace, wait_for
from tests.support.terminal import on_terminal

LEAK = "cd /home/vbrandt/src\n"
WARNING = "ssh 192.168.7.23\n"
PATTERNS = '[leaks]\npatterns_file = "~/patterns.txt"\n'


@pytest.fixture
def shared(library):
    library.configure("host", "team shared = true")
    return library


def places(home, *arguments, code=1, **options):
    findings = home.json("check", "leaks", *arguments, code=code, **options)["findings"]
    return sorted(finding["path"].removeprefix(f"{home.path}/") for finding in findings)


def test_only_what_travels_is_scanned(shared):
    shared.configure("host", "team/mine", "team shared = true", more='[leaks]\npaths = ["~/prompts"]')
    flagged = [
        "prompts/a.md",
        "team/.env",
        "team/review/run.sh",
        "team/review/tracked.log",
        "team/vendor/b.md",
    ]
    for path in (*flagged, "host/deploy/a.md", "team/mine/a.md", "team/ignored.log", "team/vendor/c.tmp"):
        shared.write(path, LEAK)
    shared.write("team/image.png", b"\x89PNG\0" + LEAK.encode())
    shared.write("team/.gitignore", "*.log")
    shared.write("team/vendor/.gitignore", "*.tmp")
    shared.link("team/out", "/home/vbrandt/skills/out")
    os.mkfifo(shared / "prompts/pipe")
    shared.commit("team/vendor")
    shared.git("team", "init")
    shared.git("team", "add", "-f", "review/tracked.log")
    assert places(shared) == sorted([*flagged, "team/out"])


def test_root_that_an_outer_repository_ignores_is_still_scanned(shared):
    shared.write(".gitignore", "*")
    shared.git(".", "init")
    shared.write("team/a.md", LEAK)
    assert places(shared) == ["team/a.md"]


def test_warnings_fail_only_when_strict(shared):
    shared.write("team/a.md", "\n" + WARNING)
    assert "~/team/a.md:2: warning private-address: " in shared.run("check", "leaks").stdout
    shared.run("check", "leaks", "--strict", code=1)


def test_paths_need_no_config_and_give_sarif(home):
    home.write("repo/my skills/a.md", WARNING + LEAK)
    [run] = json.loads(home.run("check", "leaks", "--sarif", ".", cwd=home / "repo", code=1).stdout)["runs"]
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [
        ("private-address", "warning"),
        ("home-path", "error"),
    ]
    assert run["results"][1]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20skills/a.md"},
        "region": {"startLine": 2},
    }
    assert not home.state.exists()
    home.run("check", "leaks", "nowhere", code=2)


def test_identity_is_found_at_run_time(home):
    need(sys.platform == "linux", "a namespace with a host name of its own")
    home.git(".", "config", "--global", "user.name", "Quilla Tolvane")
    home.git(".", "config", "--global", "user.email", "qt@tolvane.net")
    file = home.write("a.md", f"kestrel-07\n{home.path}/x\n10.83.4.19\nQuilla Tolvane\nqt@tolvane.net\n")
    setup = f'{tool("hostname")} kestrel-07 && {tool("ip")} addr add 10.83.4.19/24 dev lo && exec "$@"'
    prefix = [*user_namespace(), "--uts", "--net", "sh", "-c", setup, "sh"]
    process = home.start("check", "leaks", "--json", file, prefix=prefix, stdout=subprocess.PIPE)
    findings = json.loads(process.communicate()[0])["findings"]
    assert [finding["rule"] for finding in findings] == [
        "own-host",
        "own-home",
        "own-address",
        "own-name",
        "own-email",
    ]
    assert socket.gethostname() != "kestrel-07"


def test_patterns_and_secrets_are_never_repeated(shared):
    shared.configure("host", "team shared = true", more=PATTERNS)
    shared.write(
        "patterns.txt", "# mine\r\n\r\n  # indented\r\n\\<zor[[:alpha:]]+\\>\r\n".encode("utf-8-sig")
    )
    token = "ghp_" + "k3Jd9Qm2Lw8Zp5Rv1Tn7Bc4Hy6Fs0GaEuVoX"
    shared.write("team/zorvath/a.md", f"/home/zorvath/x\n{token} in /home/vbrandt\nrazorvath\n")
    report = shared.json("check", "leaks", code=1)
    assert [(f["line"], f["rule"], f["pattern_line"]) for f in report["findings"]] == [
        (1, "pattern", 4),  # in the name
        (1, "home-path", None),
        (1, "pattern", 4),
        (2, "token", None),
        (2, "home-path", None),
    ]
    commands = [["check", "leaks"], ["check", "leaks", "--sarif"], ["check", "--json"], ["status"], ["log"]]
    results = [shared.run(*command, code=None) for command in commands]
    said = json.dumps(report) + "".join(result.stdout + result.stderr for result in results)
    said += repr([entry[1] for entry in snapshot(shared.state).values()])
    assert "zor" not in said.lower()
    assert token[4:] not in said


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("fine\nzor(vath\n", "line 2"),
        (None, "cannot be read"),
        pytest.param("(z|zz)+$\n", "line 1", marks=pytest.mark.slow),
    ],
)
def test_bad_missing_or_slow_patterns_are_never_a_pass(shared, content, words):
    shared.configure("host", "team shared = true", more=PATTERNS)
    shared.write("team/a.md", "z" * 80 + "!")
    if content:
        shared.write("patterns.txt", content)
    for _ in range(2):
        said = shared.run("check", "leaks", code=2).stderr
        assert words in said
        assert "zor" not in said
    assert shared.json("status", code=3)["checks"]["leaks"]["status"] == "failed"


def test_tracked_patterns_file_is_a_warning(shared):
    shared.configure("host", "team shared = true", more=PATTERNS.replace("~/", "~/team/"))
    shared.write("team/patterns.txt", "zorvath")
    assert codes(shared.json("check", "leaks")) == []
    shared.commit("team")
    assert codes(shared.json("check", "leaks")) == ["patterns-tracked"]


def test_rules_and_paths_can_be_switched_off(shared):
    settings = '[leaks]\nignore_rules = ["private-address"]\n'
    settings += 'ignore_paths = ["fixtures/", "*.lock", "~/team/review/a.md"]'
    shared.configure("host", "team shared = true", more=settings)
    for path in ("team/x/fixtures/a.md", "team/uv.lock", "team/review/a.md", "team/a.md"):
        shared.write(path, LEAK + WARNING)
    assert places(shared) == ["team/a.md"]
    shared.configure("team shared = true", more='[leaks]\nignore_rules = ["uid"]')
    assert "Did you mean uuid?" in shared.run("check", "leaks", code=2).stderr


def test_what_was_not_scanned_is_named(shared):
    shared.write("team/closed.md", LEAK).chmod(0)
    report = shared.json("check", "leaks", unprivileged=True)
    assert [os.path.basename(each["path"]) for each in report["not_scanned"]] == ["closed.md"]


def test_missing_root_is_no_pass_and_closes_no_leak(shared):
    shared.write("team/a.md", LEAK)
    shared.run("check", "leaks", code=1)
    (shared / "team").rename(shared / "away")
    assert codes(shared.json("check", "leaks", code=1)) == ["not-scanned"]
    assert shared.events("problem.closed") == []


def test_rescan_reads_only_what_changed(shared, monkeypatch):
    def run(patterns=None):
        result = Scan(load_inputs(Store(locate())), patterns)
        result.folder(str(shared / "team"), str(shared / "team"), iter)
        return result.read, len(result.findings)

    shared.write("team/a.md", LEAK)
    assert run() == run() == (3, 1)  # files this fresh could change again unseen
    later = time.time_ns() + 10**10
    monkeypatch.setattr(time, "time_ns", lambda: later)
    assert (run(), run()) == ((3, 1), (0, 1))
    shared.write("team/a.md", "Mended.")
    assert run() == (1, 0)
    assert run(str(shared.write("patterns.txt", "mended"))) == (3, 1)


def test_terminal_gets_a_progress_bar(shared):
    assert "Scanning" in on_terminal(shared, "check", "leaks")[1]


@pytest.mark.slow
@pytest.mark.parametrize("watch", ["auto", "poll"])
def test_daemon_logs_a_leak_once_until_it_is_fixed(shared, watch):
    (shared / "prompts").mkdir()
    settings = f'[daemon]\nwatch = "{watch}"\nrescan = "1h"\n[leaks]\npaths = ["~/prompts"]'
    shared.configure("host", "team shared = true", more=settings)
    shared.daemon()
    wait_for(lambda: shared.events("check.finished", check="leaks", status="ok"))
    script = shared.write("team/review/scripts/run.sh", LEAK)
    wait_for(lambda: shared.json("status", code=None)["checks"]["leaks"]["status"] == "failed")
    script.write_text("# It has moved down.\n" + LEAK)
    shared.write("prompts/a.md", WARNING)
    wait_for(lambda: "run.sh:2" in (shown := shared.run("status", code=1).stdout) and "a.md:1" in shown)
    assert [event["severity"] for event in shared.events("problem.opened", code="leak", drift=True)] == [
        "error",
        "warning",
    ]
    assert "review" in shared.links(shared.claude)
    script.write_text("cd ~/src\n")
    wait_for(lambda: shared.events("problem.closed", code="leak"))
    wait_for(lambda: shared.run("status", code=None).returncode == 0)


@pytest.mark.slow
def test_daemon_scans_everything_on_the_timer(shared):
    shared.configure("team shared = true", more='[leaks]\ninterval = "500ms"')
    shared.daemon()
    assert wait_for(lambda: len(shared.events("check.finished", check="leaks")) >= 3)


def test_file_arguments_get_the_same_exceptions_and_masks(shared):
    shared.configure("team shared = true", more=PATTERNS + 'ignore_paths = ["vendor"]')
    shared.write("patterns.txt", "zorvath")
    files = [shared.write(path, LEAK) for path in ("team/vendor/a.md", "team/zorvath/a.md")]
    assert places(shared, *files) == ["team/***/a.md"] * 2  # in the name, and in the text
    shared.run("check", "leaks", "--patterns", "", code=2)


def test_what_was_not_looked_at_fails_a_strict_check(shared):
    shared.link("team/linked", shared.skill("elsewhere/linked"))
    assert "symlink to something outside" in shared.run("check", "leaks", code=None).stdout
    shared.link("team/linked", "../elsewhere/linked")
    shared.run("check", "leaks")
    shared.run("check", "leaks", "--strict", code=1)


@pytest.mark.parametrize("named", ["private", "private/a", "private/a/notes.md"])
def test_private_root_is_scanned_when_it_is_named(home, named):
    home.configure("private")
    home.write("private/a/notes.md", LEAK)
    assert len(home.json("check", "leaks", named, code=1)["findings"]) == 1
    assert home.json("check", "leaks", ".")["findings"] == []
