"""The daemon keeps copies up to date, and is quiet otherwise."""

import json
import subprocess
import sys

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
