"""The daemon keeps copies up to date, and is quiet otherwise."""

import json
import shutil
import subprocess
import sys
import time

import pytest

from tests.support.copies import files, with_box
from tests.support.home import snapshot, wait_for

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("watch", ["auto", "poll"])
def test_copy_follows_each_file_without_a_rescan(home, watch):
    copy = with_box(home, more=f'[daemon]\nrescan = "1h"\nwatch = "{watch}"\n') / "deploy"
    home.skill("host/deploy")
    home.link("host/deploy/common.md", home.write("host/common/style.md", "first"))
    home.daemon()
    for path, name, text in (
        ("host/deploy/a/b/new.md", "a/b/new.md", b"new"),
        ("host/deploy/a/b/new.md", "a/b/new.md", b"edited"),
        ("host/common/style.md", "common.md", b"second"),
    ):
        home.write(path, text)
        wait_for(lambda name=name, text=text: _files(copy).get(name) == text, f"{name} to be copied")


def test_a_copy_that_a_pass_does_not_read_is_still_repaired_and_never_loses_an_edit(home):
    box = with_box(home, more='[daemon]\nrescan = "1h"\n[history]\nenabled = false\n')
    for name in ("deleted", "outdated", "unwanted"):
        home.write(home.skill(f"host/{name}") / "notes.md", "notes")
    home.daemon()
    hashes = home.state / "copies.json"
    wait_for(lambda: hashes.exists() and len(json.loads(hashes.read_text())["hashes"]) == 6, "all hashes")
    for name in ("outdated", "unwanted"):
        home.write(box / name / "notes.md", "mine")
    (box / "deleted").rename(home / "away")
    wait_for(lambda: (box / "deleted").exists() and _files(box / "deleted").get("notes.md") == b"notes")
    home.write("host/outdated/notes.md", "new")
    shutil.rmtree(home / "host/unwanted")
    wait_for(lambda: len(home.events("problem.opened", code="copy-edited")) == 2)
    assert [(box / name / "notes.md").read_text() for name in ("outdated", "unwanted")] == ["mine"] * 2


def test_a_log_is_seldom_copied_and_holds_up_nothing_else(home):
    box = with_box(home, more='[daemon]\nrescan = "1h"\n[history]\nenabled = false\n')
    log, other = home.skill("host/logging") / "run.log", home.skill("host/other")
    home.daemon()

    def write_log(times):
        for _ in range(times):
            with log.open("a") as file:
                file.write("A line.\n")
            time.sleep(0.5)

    write_log(14)
    renewals = len(home.events())
    write_log(6)
    assert len(home.events()) - renewals <= 1
    home.write(other / "notes.md", "new")
    wait_for(lambda: _files(box / "other").get("notes.md") == b"new")
    write_log(2)
    wait_for(lambda: _files(box / "logging").get("run.log") == log.read_bytes(), "the last line")


def test_a_rescan_finds_an_edited_copy(home):
    box = with_box(home, more='[daemon]\nrescan = "1s"\n')
    home.skill("host/deploy")
    home.daemon()
    hashes = home.state / "copies.json"
    wait_for(lambda: hashes.exists() and len(json.loads(hashes.read_text())["hashes"]) == 2, "both hashes")
    home.write(box / "deploy/mine.md", "mine")
    wait_for(lambda: home.events("problem.opened", code="copy-edited"))


def _files(copy):
    try:
        return files(copy)
    except FileNotFoundError:  # it was swapped meanwhile
        return {}


_COUNT_OPENS = """
import sys
from skilld.cli import main
opened = []
sys.addaudithook(lambda event, arguments: event == "open" and opened.append(str(arguments[0])))
main()
print(sum(path.endswith("notes.md") for path in opened), file=sys.stderr)
"""


def test_idle_daemon_writes_nothing_and_a_pass_opens_no_copied_file(home):
    box = with_box(home, more='[daemon]\nrescan = "200ms"\n[history]\nenabled = false\n')
    home.skill("host/deploy")
    home.write("host/deploy/notes.md", "notes")

    def opens():
        command = [sys.executable, "-c", _COUNT_OPENS, "sync", "--no-check"]
        return int(subprocess.run(command, env=home.env, capture_output=True, check=True).stderr)

    assert opens() > 0
    home.daemon()
    hashes, last_pass = home.state / "copies.json", home.state / "last-pass"
    wait_for(lambda: hashes.exists() and len(json.loads(hashes.read_text())["hashes"]) == 2, "both hashes")

    def written():
        files = (hashes, home.state / "ledger.json")
        return snapshot(box, times=True), [file.stat().st_mtime_ns for file in files]

    before, passes = written(), set()
    wait_for(lambda: passes.add(last_pass.stat().st_mtime_ns) or len(passes) > 3, "three rescans")
    assert opens() == 0
    assert written() == before
