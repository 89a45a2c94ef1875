"""The warning `capability-gained`, for a change that no command of skilld's made."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.capabilities import CREDENTIALS, DOWNLOAD_RUN, append, with_fields
from tests.support.home import codes, snapshot, wait_for
from tests.support.versions import empty_through, let_time_pass, sql, versions, wait_for_versions


def warnings(home):
    """The open warnings after a recording. `sync` and `status` must agree on them."""
    synced, status = (
        [each for each in report["problems"] if each["code"] == "capability-gained" and not each["dismissed"]]
        for report in (home.sync(), home.json("status", code=None))
    )
    assert synced == status
    return status


def remedies(warning):
    return [shlex.split(each) for each in re.findall(r"skilld (.+?)(?:    |$)", warning["remedy"])]


@pytest.mark.slow
def test_the_daemon_reports_a_gain_once_and_leaves_the_skill_linked(home, notes):
    home.program("tell", 'echo "$1" >> "$HOME/told"')
    home.configure("host", more='[daemon]\nnotify = ["tell"]')
    daemon = home.daemon()
    append(home.claude / "notes/scripts/run.sh", DOWNLOAD_RUN + "cat ~/.ssh/id_rsa\n")
    wait_for((home / "told").exists)
    [opened] = home.events("problem.opened", code="capability-gained")
    assert (opened["drift"], opened["level"]) == (True, "warning")
    assert "runs what it downloads (download-run, at scripts/run.sh:3)" in opened["message"]
    append(notes / "SKILL.md", "One more sentence.\n")
    wait_for_versions(home, "notes", 3)
    assert codes(home.json("status")) == ["capability-gained"]
    daemon.terminate()
    daemon.wait()
    assert (home / "told").read_text().count("capability-gained: host/notes") == 1
    assert (home.claude / "notes").resolve() == notes


def test_each_remedy_works_as_printed(home, notes):
    before = snapshot(notes)
    append(notes / "SKILL.md", CREDENTIALS)
    [warning] = warnings(home)
    look, restore, dismiss = remedies(warning)
    assert f"+{CREDENTIALS}" in home.run(*look).stdout
    home.run(*dismiss)
    assert warnings(home) == []
    home.run("dismiss", "--undo", "capability-gained", "notes")
    assert warnings(home) == [warning]
    home.run(*restore, "--yes")
    assert (snapshot(notes), codes(home.json("status", code=3))) == (before, [])
    home.run("undo", "--yes")
    assert warnings(home) == [warning]


def test_one_of_two_skills_with_a_name_can_be_accepted(home):
    home.configure("mine", "team")
    files = [home.skill(f"{root}/twin") / "SKILL.md" for root in ("mine", "team")]
    home.sync()
    append(files[0], CREDENTIALS)
    append(files[1], DOWNLOAD_RUN)
    mine, team = warnings(home)
    for remedy in remedies(team)[::2]:
        home.run(*remedy)
    assert warnings(home) == [mine]
    assert (
        "capability-gained"
        not in home.run("add", "other", "--yes", "--file", home.skill("other") / "SKILL.md").stderr
    )


def test_it_closes_when_a_file_that_was_too_long_to_read_goes(home, notes):
    long_file = home.write(notes / "log.txt", "curl it\n" * 70_000)
    [warning] = warnings(home)
    assert "log.txt:1" in warning["message"]
    long_file.unlink()
    assert warnings(home) == []


@pytest.mark.parametrize("name", [("notes",), ()])
def test_a_dismissal_covers_that_gain_only(home, notes, name):
    assert "is not open" in home.run("dismiss", "capability-gained", *name, code=1).stderr
    other = home.skill("host/other")
    append(notes / "SKILL.md", DOWNLOAD_RUN)
    assert len(warnings(home)) == 1
    home.run("dismiss", "capability-gained", *name)
    append(notes / "SKILL.md", "One more sentence.\n")
    assert warnings(home) == []
    append(notes / "SKILL.md", DOWNLOAD_RUN.replace("setup", "more"))
    append(other / "SKILL.md", DOWNLOAD_RUN)
    assert len(warnings(home)) == 2


def test_a_dismissal_follows_a_rename(home, notes):
    append(notes / "SKILL.md", DOWNLOAD_RUN)
    assert len(warnings(home)) == 1
    home.run("dismiss", "capability-gained", "notes")
    file = notes / "SKILL.md"
    file.write_text(file.read_text().replace("name: notes", "name: jottings"))
    assert warnings(home) == []


def test_a_dismissal_written_by_hand_covers_no_gain(home, notes):
    rows = [{"code": "capability-gained"}, {"code": "capability-gained", "name": "notes"}]
    home.write(home.policy, json.dumps({"version": 1, "dismissed": rows}))
    append(notes / "SKILL.md", DOWNLOAD_RUN)
    assert len(warnings(home)) == 1


def test_what_is_not_grave_or_was_always_there_opens_nothing(home, notes):
    risky = home.write("host/risky/SKILL.md", with_fields("risky", "allowed-tools: Bash") + DOWNLOAD_RUN)
    assert warnings(home) == []
    append(risky, "See https://docs.example.org/.\n")
    home.write("host/risky/new.py", "print(1)")
    assert warnings(home) == []


def test_a_half_saved_version_neither_opens_nor_closes_it(home, notes):
    file = notes / "SKILL.md"
    home.run("edit", "notes", "--yes", "--file", home.write("draft", file.read_text() + DOWNLOAD_RUN))
    append(file, CREDENTIALS)
    [warning] = warnings(home)
    whole = file.read_text()
    file.write_text("")
    home.sync()
    file.write_text(whole)
    assert warnings(home) == [warning]
    assert "download" not in warning["message"]


def test_it_follows_the_skill_and_closes_when_the_capability_goes(home, notes):
    home.write(notes / "more.md", DOWNLOAD_RUN)
    assert len(warnings(home)) == 1
    empty_through(home.claude / "notes")
    assert warnings(home) == []
    home.run("restore", "--lost", "--yes")
    (home / "host/work").mkdir()
    moved = notes.rename(home / "host/work/notes")
    home.write(moved / "more.md", f"\n\n{DOWNLOAD_RUN}")
    [warning] = warnings(home)
    assert (warning["subject"].startswith(f"{moved}/"), "more.md:3" in warning["message"]) == (True, True)
    home.write(moved / "more.md", "Nothing.")
    assert warnings(home) == []


def test_an_edit_agrees_to_its_own_gain_and_to_no_other(home, notes):
    append(notes / "SKILL.md", CREDENTIALS)  # which nothing has recorded yet
    draft = home.write("draft", (notes / "SKILL.md").read_text() + DOWNLOAD_RUN)
    shown = home.run("edit", "notes", "--yes", "--file", draft).stdout
    assert ("gains download-run (grave)" in shown, "gains credentials" in shown) == (True, False)
    [warning] = warnings(home)
    assert ("credentials" in warning["message"], "download" in warning["message"]) == (True, False)


def test_the_daemon_cannot_record_an_update_before_the_command_does(home):
    home.configure()
    source = home.skill("source/notes")
    home.run("install", source, "--yes")
    append(source / "SKILL.md", DOWNLOAD_RUN)
    # A stand-in for the daemon's worst timing: record as soon as the files are in place, if the lock allows.
    script = """
import subprocess, sys
from skilld.operations import committing
from skilld.cli import main
from skilld.base import locks
apply = committing._commit_under_lock
def apply_and_let_the_daemon_in(store, *rest):
    applied = apply(store, *rest)
    if not locks.is_held(store.history_lock):
        subprocess.run([sys.executable, "-m", "skilld", "history", "--for-daemon", "change"], check=True)
    return applied
committing._commit_under_lock = apply_and_let_the_daemon_in
sys.argv = ["skilld", "update", "--yes"]
sys.exit(main())
"""
    subprocess.run([sys.executable, "-c", script], env=home.env, check=True, capture_output=True)
    assert (versions(home, "notes")[0]["cause"], warnings(home)) == ("update notes", [])
    assert home.events("problem.opened") == []


@pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
def test_a_pull_is_named_and_a_skill_that_it_brings_counts(home, how):
    home.skill("origin/notes")
    home.commit("origin")
    home.git(".", "clone", "origin", "team")
    home.configure("team")
    home.sync()
    for name in ("notes", "fresh"):
        home.write(f"origin/{name}/SKILL.md", with_fields(name, "allowed-tools: Bash"))
    home.commit("origin")
    home.write("team/README.md", "A commit of one's own.")
    home.commit("team")
    home.git("team", "pull", how, "--no-edit")
    home.git("team", "checkout", "-b", "work")
    fresh, notes = warnings(home)
    assert fresh["message"].startswith("team/fresh came by git pull, and lets the agent run any command")
    assert notes["message"].startswith("team/notes was changed by git pull, and now")
    assert remedies(fresh)[1] == ["disable", "fresh"]
    shutil.rmtree(home.state)
    assert warnings(home) == [fresh, notes]


@pytest.mark.parametrize("left", [None, b"", b"Not a database." * 100])
@pytest.mark.parametrize("way_out", ["dismiss", "edit"])
def test_a_warning_outlasts_the_history_and_can_still_be_closed(home, notes, left, way_out):
    clean = (notes / "SKILL.md").read_text()
    append(notes / "SKILL.md", DOWNLOAD_RUN)
    [before] = warnings(home)
    path = home.data / "history.db"
    path.unlink() if left is None else path.write_bytes(left)
    home.run("add", "other", "--yes", stdin=with_fields("other", ""))  # which records only that skill
    [after] = warnings(home)
    assert (after["subject"], after["message"]) == (before["subject"], before["message"])
    assert home.events("problem.closed", code="capability-gained") == []
    assert remedies(after)[:2] == [["history", "notes"], ["disable", "notes"]]
    if way_out == "dismiss":
        home.run(*remedies(after)[-1])
    else:
        (notes / "SKILL.md").write_text(clean)
    assert warnings(home) == []


def test_a_warning_outlasts_the_history_while_its_root_is_away(home, notes):
    append(notes / "SKILL.md", DOWNLOAD_RUN)
    [before] = warnings(home)
    (home.data / "history.db").unlink()
    home.skill(home.managed / "other")
    (home / "host").rename(home / "away")
    assert before["subject"] in [each["subject"] for each in home.sync(code=None)["problems"]]
    (home / "away").rename(home / "host")
    assert [each["subject"] for each in warnings(home)] == [before["subject"]]


def test_the_remedies_name_no_version_that_is_thinned_out(home, notes):
    for text in (DOWNLOAD_RUN, "One more sentence.\n"):
        append(notes / "SKILL.md", text)
        home.sync()
    let_time_pass(home, 400 * 86400)
    home.run("history", "--for-daemon", "timer")
    assert sql(home, "SELECT count(*) FROM versions") == [(1,)]
    [warning] = warnings(home)
    assert remedies(warning)[:2] == [["history", "notes"], ["disable", "notes"]]
