"""The daemon records changes and reports losses by itself."""

import itertools
import shutil
import threading

import psutil
import pytest

from skilld.base import locks
from skilld.base.paths import locate
from skilld.history.recording import DaemonRecorder
from skilld.links.passes import locked_inputs, run_pass
from skilld.links.plan import Options
from skilld.links.store import Store
from tests.support.home import is_alive, skill_text, snapshot, wait_for
from tests.support.versions import empty_through, rich_skill, sql, versions, wait_for_versions


@pytest.mark.slow
@pytest.mark.parametrize("how", ["events", "polling", "symlinked"])
def test_an_edit_deep_in_a_skill_is_recorded(home, how):
    home.configure("host", more='[daemon]\nwatch = "poll"' if how == "polling" else "")
    if how == "symlinked":
        home.link("host/notes", rich_skill(home, "elsewhere/notes"))
    else:
        rich_skill(home, "host/notes")
    home.daemon()
    wait_for_versions(home, "notes", 1)
    for count in (2, 3):  # the first may be found by a run that the start has caused
        home.write(home.claude / "notes/scripts/run.sh", f"Edit {count}.")
        assert wait_for_versions(home, "notes", count)[0]["changed"] == ["scripts/run.sh"]


def test_only_the_skills_that_hold_a_changed_path_are_recorded(home, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    home.configure("host")
    names = ("holding", "linking", "other")
    folders = [home.skill(f"host/{name}", description=name) for name in names]
    home.link(folders[1] / "style.md", shared := home.write(folders[0] / "style.md", "First."))
    home.sync()
    for path in (shared, folders[2] / "style.md"):
        home.write(path, "Second.")
    assert not DaemonRecorder(Store(locate())).record([str(shared)])
    assert [len(versions(home, name)) for name in names] == [2, 2, 1]
    (home / ".local/share/skilld/history.db").unlink()
    assert DaemonRecorder(Store(locate())).record([str(shared)])
    assert [len(versions(home, name)) for name in names] == [1, 1, 1]


def test_a_recorder_that_stays_notices_a_new_name_and_what_others_have_recorded(home, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("skilld.history.recording.SETTLE", 0)
    home.configure("host")
    file = home.skill("host/notes") / "SKILL.md"
    recorder = DaemonRecorder(Store(locate()))
    recorder.record()
    home.write(file, file.read_text().replace("name: notes", "name: minutes"))
    recorder.record([str(file)])
    assert len(versions(home, "minutes")) == 2
    folder = home.skill("host/later", description="Another one.")
    home.sync()
    recorder.record([str(home.write(folder / "more.md", "More."))])
    assert len(versions(home, "later")) == 2


@pytest.mark.slow
def test_one_recorder_serves_many_edits_and_can_be_killed_between_them(home, notes):
    daemon = home.daemon()

    def recorders():
        return [each for each in psutil.Process(daemon.pid).children() if "history" in each.cmdline()]

    [first] = wait_for(recorders)
    for count in (2, 3, 4):
        assert recorders() == [first]
        if count == 4:
            first.kill()
        home.write(notes / "edit.md", f"Edit {count}.")
        wait_for_versions(home, "notes", count)
    [second] = recorders()
    daemon.kill()
    wait_for(lambda: not is_alive(second.pid), "the recorder to end with its daemon")
    assert not home.events("problem.opened", code="check-failed")


@pytest.mark.slow
def test_a_loss_is_announced_once_and_a_slow_save_is_not(home, notes):
    home.program("tell", 'echo "$1" >> "$HOME/told"')
    home.configure("host", more='[daemon]\nnotify = ["tell"]')
    saved = home.skill("host/saved")
    before = snapshot(notes)
    daemon = home.daemon()
    (saved / "SKILL.md").unlink()
    empty_through(home.claude / "notes")
    wait_for(lambda: home.events("skill.removed", skill="saved"))
    home.skill(saved)
    wait_for((home / "told").exists)
    assert "skill-lost" in home.run("status").stdout
    home.run("restore", "--lost", "--yes")
    assert snapshot(notes) == before
    assert home.run("status").stdout.startswith("All is well.")
    daemon.terminate()
    daemon.wait()
    assert [line.partition(" is lost")[0] for line in (home / "told").read_text().splitlines()] == [
        "skill-lost: notes"
    ]


def test_a_skill_that_comes_back_is_not_taken_for_a_lost_one_that_has_moved(home, notes):
    saved = home.skill("host/saved")  # with the same description, which is a sign of a move
    home.sync("--no-check")
    (saved / "SKILL.md").unlink()
    home.sync("--no-check")
    empty_through(home.claude / "notes")
    home.skill(saved)
    assert [problem["code"] for problem in home.sync("--no-check")["problems"]] == ["skill-lost"]


def test_a_link_stays_while_an_editor_may_be_saving_through_it(home, notes, monkeypatch):
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    (notes / "SKILL.md").rename(notes / "SKILL.md~")
    store = Store(locate())
    for delay, links in ((3600, {"notes": "host/notes"}), (3600, {"notes": "host/notes"}), (0, {})):
        with locked_inputs(store) as inputs:
            outcome = run_pass(inputs, store, Options(loss_delay=delay))
        assert home.links(home.claude) == links
        assert bool(outcome.problems) == (not links)  # the skill has a symlink that leads nowhere


@pytest.mark.slow
def test_links_do_not_wait_for_a_recorder_that_is_stuck(home, notes):
    with locks.hold(str(home.state / "history.lock"), 0):
        home.daemon()
        for name in ("one", "two"):
            home.skill(f"host/{name}")
            wait_for((home.claude / name).exists)
    wait_for_versions(home, "two", 1)


@pytest.mark.slow
def test_a_file_that_never_rests_neither_floods_the_store_nor_hides_other_edits(home, notes):
    def write_all_the_time():
        for number in itertools.takewhile(lambda _: not stop.wait(0.01), itertools.count()):
            (notes / "log").write_text(str(number))

    other = home.skill("host/other")
    home.sync()
    home.daemon()
    stop = threading.Event()
    writer = threading.Thread(target=write_all_the_time)
    writer.start()
    try:
        for count in (2, 3, 4):  # each of these takes a run of the recorder
            home.skill(other, description=f"Edit {count}.")
            wait_for_versions(home, "other", count)
        assert len(versions(home, "notes")) <= 3
        assert not versions(home, "notes")[0]["whole"]
    finally:
        stop.set()
        writer.join()
    last = f"+{(notes / 'log').read_text()}\n"
    wait_for(
        lambda: versions(home, "notes")[0]["whole"] and last in home.run("history", "notes", "--diff").stdout
    )
    assert versions(home, "notes")[-1]["id"] == "1"


@pytest.mark.slow
def test_a_history_that_was_deleted_is_started_again(home, notes):
    home.configure("host", more='[daemon]\nrescan = "200ms"')
    home.daemon()
    home.write(notes / "SKILL.md", skill_text("notes", "Second."))
    wait_for_versions(home, "notes", 2)
    with locks.hold(str(home.state / "history.lock"), 60):
        shutil.rmtree(home.data)
    wait_for_versions(home, "notes", 1)


@pytest.mark.slow
def test_changes_are_still_seen_after_a_restore_has_exchanged_the_folder(home, notes):
    def last_settled():
        """A version that was caught in mid-change gives way to the next, so counting them will not do."""
        return sql(home, "SELECT max(id) FROM versions WHERE busy = '[]'")[0][0]

    home.daemon()
    for round_number in range(2):
        empty_through(home.claude / "notes")
        wait_for(lambda: not (home.claude / "notes").is_symlink())
        home.run("restore", "notes", "--yes")
        for edit in range(2):  # the first may be found by a run that the restore has caused
            before = last_settled()
            home.write(notes / "scripts/run.sh", f"Edit {round_number} {edit}.")
            wait_for(lambda before=before: last_settled() > before, "a new version")
