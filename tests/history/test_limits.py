"""The history keeps within its age and its size, and survives damage."""

import os
import shutil
from unittest import mock

import pytest

from skilld.base.paths import locate
from skilld.history import recording
from skilld.links.store import Store
from tests.support.home import codes, snapshot
from tests.support.versions import let_time_pass, on_day, sql, stay_up, versions

HOUR, DAY = 3600, 86400


def edit(home, name, size=20):
    home.write(f"host/{name}/random", os.urandom(size))
    return home.sync()


def maintain(home):
    """Do what the daemon's timed command does, without its wait for the last edit to settle."""
    with mock.patch.object(recording, "SETTLE", 0):
        recording.DaemonRecorder(Store(locate())).record(maintain=True)
    return [int(each["id"]) for each in versions(home)]


def test_old_versions_thin_out_and_the_one_that_stood_longest_stays(home, notes):
    for _ in range(3):
        edit(home, "notes")
    midnight = sql(home, "SELECT at FROM versions")[0][0] // DAY * DAY - 10 * DAY
    for number, (at, ended) in enumerate([(0, 60), (60, 5 * HOUR), (5 * HOUR, 6 * HOUR)], 1):
        sql(
            home,
            "UPDATE versions SET at = ?, ended = ? WHERE id = ?",
            midnight + at,
            midnight + ended,
            number,
        )
    let_time_pass(home, 0)
    home.run("history", "--for-daemon", "timer")
    assert [each["id"] for each in versions(home)] == ["4", "2"]
    let_time_pass(home, 81 * DAY)
    assert maintain(home) == [4]


def test_a_version_that_stood_for_a_year_is_kept_after_it_is_replaced(home, notes):
    let_time_pass(home, 365 * DAY)
    edit(home, "notes")
    assert maintain(home) == [2, 1]


def test_a_skill_that_is_gone_is_kept_for_keep_and_no_longer(home, notes):
    let_time_pass(home, 365 * DAY)
    shutil.rmtree(notes)
    home.sync()
    home.run("delete", "notes", "--yes")  # which accepts the loss
    let_time_pass(home, 89 * DAY)
    assert maintain(home) == [1]
    let_time_pass(home, 2 * DAY)
    assert maintain(home) == []
    assert sql(home, "SELECT count(*) FROM files") == [(0,)]


def test_a_lost_skill_can_be_restored_for_as_long_as_its_warning_is_open(home, notes):
    before = snapshot(notes)
    shutil.rmtree(notes)
    home.sync()
    let_time_pass(home, 365 * DAY)
    assert maintain(home) == [1]
    home.run("restore", "--lost", "--yes")
    assert snapshot(notes) == before


def test_a_skill_that_changes_all_the_time_pushes_out_only_its_own_versions(home, notes):
    home.configure("host", more='[history]\nmax_size = "600 KiB"')
    edit(home, "notes", 50_000)
    home.skill("host/noisy")
    for _ in range(8):
        assert codes(edit(home, "noisy", 100_000)) == []
    assert (home.data / "history.db").stat().st_size <= 600 << 10
    assert len(versions(home, "notes")) == 2
    assert 1 < len(versions(home, "noisy")) < 6


@pytest.mark.parametrize(("size", "problems"), [(210_000, []), (1_100_000, ["history-too-large"])])
def test_the_skill_that_takes_the_room_pays_first_and_the_file_shrinks_again(home, notes, size, problems):
    home.configure("host", more='[history]\nmax_size = "1000 kB"')
    edit(home, "notes")
    home.skill("host/large")
    home.sync()
    for _ in range(5):
        let_time_pass(home, HOUR)
        report = edit(home, "large", size)
    assert codes(report) == problems
    assert len(versions(home, "notes")) == 2
    assert versions(home, "large")[-1]["added"] == ["SKILL.md"]  # its own small version stays too
    home.configure("host", more='[history]\nmax_size = "200 kB"')
    assert codes(edit(home, "large")) == []
    assert (home.data / "history.db").stat().st_size < 200_000
    assert len(versions(home, "notes")) == 2


def test_the_file_shrinks_as_versions_thin_out_even_if_no_skill_changes(home, notes):
    for size in (300_000, 300_000, 300_000, 300_000, 20):
        edit(home, "notes", size)
    assert (home.data / "history.db").stat().st_size > 1_200_000
    stay_up(home, 2)
    home.sync(env=on_day(2))
    assert (home.data / "history.db").stat().st_size < 700_000  # two stay if the hour changed between them


def test_many_skills_that_take_the_room_together_all_pay(home):
    home.configure("host", more='[history]\nmax_size = "600 kB"')
    for _ in range(5):
        for name in "abc":
            home.write(home.skill(f"host/{name}") / "random", os.urandom(50_000))
        assert codes(home.sync()) == []
    assert {len(versions(home, name)) for name in "abc"} <= {3, 4}


def test_the_last_versions_stay_even_if_they_are_too_large(home, notes):
    home.configure("host", more='[history]\nmax_size = "100 kB"')
    assert codes(edit(home, "notes", 200_000)) == ["history-too-large"]
    before = snapshot(notes)
    (notes / "data/table.bin").unlink()
    home.sync()
    shutil.rmtree(notes)
    home.run("restore", "notes", "--yes")
    assert snapshot(notes) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"Not a database." * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + bytes(len(data) - 8192),
        lambda data: data[:60] + bytes(4) + data[64:],  # no format version, as in another program's database
    ],
)
def test_a_damaged_store_is_set_aside_whole_and_blocks_no_link(home, notes, damage):
    path = home.data / "history.db"
    path.write_bytes(damaged := damage(path.read_bytes()))
    home.skill("host/late")
    assert codes(home.sync()) == codes(home.json("status", code=3)) == ["history-damaged"]
    assert "late" in home.links(home.claude)
    assert {each["name"] for each in versions(home)} == {"notes", "late"}
    path.write_bytes(b"Damaged again." * 100)
    assert "set aside as" in home.run("history", code=1).stderr
    assert (home.data / "history.db.damaged-1").read_bytes() == damaged
    for number in (1, 2):
        (home.data / f"history.db.damaged-{number}").unlink()
    assert codes(home.json("status", code=3)) == []


def test_one_damaged_file_is_never_restored_and_costs_no_other(home, notes):
    first = snapshot(notes)
    for size in (5000, 20):
        edit(home, "notes", size)
    sql(home, "UPDATE files SET data = (SELECT min(data) FROM files) WHERE length(data) > 4000")
    present = snapshot(notes)
    assert "The history was damaged" in home.run("restore", "notes", "--yes", code=1).stderr
    assert snapshot(notes) == present
    assert versions(home)[1]["not_kept"] == [{"path": "random", "reason": "its stored copy was damaged"}]
    home.run("restore", "notes", "1", "--yes")
    assert snapshot(notes) == first


DAMAGED_FILES = [
    "UPDATE files SET data = zeroblob(100) WHERE length(data) > 4000",
    "DELETE FROM files WHERE length(data) > 4000",
]


@pytest.mark.parametrize("damage", DAMAGED_FILES)
@pytest.mark.parametrize("by_daemon", [True, False])
def test_a_timed_check_repairs_a_stored_file_from_the_live_one(home, notes, damage, by_daemon):
    edit(home, "notes", 5000)
    present = snapshot(notes)
    sql(home, damage)
    maintain(home) if by_daemon else home.sync(env=on_day(2))
    assert [each["path"] for each in home.events("state.rebuilt")] == [str(home.data / "history.db")]
    shutil.rmtree(notes)
    home.run("restore", "notes", "--yes")
    assert (snapshot(notes), codes(home.sync())) == (present, [])


@pytest.mark.parametrize("damage", DAMAGED_FILES)
def test_a_timed_check_reports_a_stored_file_that_is_no_longer_live(home, notes, damage):
    for _ in range(2):
        edit(home, "notes", 5000)
    sql(home, damage)
    maintain(home)
    assert codes(home.json("status", code=3)) == ["history-damaged"]
    assert [len(each["not_kept"]) for each in versions(home)] == [0, 1, 0]


@pytest.mark.parametrize("loss", ["deleted", "emptied", "replaced by an older one"])
def test_a_lost_history_is_a_warning_until_it_is_accepted(home, notes, loss):
    path = home.data / "history.db"
    older = path.read_bytes()
    edit(home, "notes")
    path.unlink() if loss == "deleted" else path.write_bytes(b"" if loss == "emptied" else older)
    if loss != "replaced by an older one":
        assert codes(home.json("status", code=3)) == ["history-lost"]
    home.run("history")
    assert codes(home.sync()) == codes(edit(home, "notes")) == ["history-lost"]
    [problem] = home.json("status", code=3)["problems"]
    assert len(home.events("problem.opened", code="history-lost", drift=True)) == 1
    assert home.shell(problem["remedy"].rpartition(":  ")[2]).returncode == 0
    assert codes(home.json("status", code=3)) == codes(home.sync()) == []


def test_a_newer_versions_store_is_left_alone(home, notes):
    sql(home, "PRAGMA user_version = 2")
    before = snapshot(home.data)
    assert codes(edit(home, "notes")) == ["newer-version"]
    assert snapshot(home.data) == before


def test_a_store_that_cannot_be_written_is_a_problem_until_it_can(home, notes):
    (home.data / "history.db").chmod(0o400)
    home.skill("host/late")
    assert (
        codes(home.sync(unprivileged=True)) == codes(home.json("status", code=3)) == ["history-unavailable"]
    )
    assert "late" in home.links(home.claude)
    (home.data / "history.db").chmod(0o600)
    assert codes(home.sync(unprivileged=True)) == []
    assert len(versions(home, "late")) == 1
