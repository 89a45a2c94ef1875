"""When the daemon looks at a changed file."""

import pytest

from skilld.checks.model import Schedule
from skilld.daemon.periodic import PeriodicCommand, ServingChild
from skilld.daemon.settling import Restless, Settling
from skilld.daemon.waiting import Timers


@pytest.mark.parametrize(
    ("changes", "looks"),
    [
        ([0], [1.25]),
        ([0, 0.5], [1.75]),
        ([0, 5, 10], [1.25, 6.25, 11.25]),
        (range(40), [4, 36, 40.25]),
    ],
)
def test_a_file_is_looked_at_when_it_rests_and_seldom_before(changes, looks):
    settling, found = Settling(), []
    for now in (step / 4 for step in range(400)):
        settling.add(["file"] * (now in changes), now)
        is_due = settling.until_next(now) == 0
        assert settling.take_due(now) == ["file"] * is_due
        found += [now] * is_due
    assert (found, settling.until_next(100)) == (looks, None)


@pytest.mark.parametrize(
    ("writes", "restless"),
    [
        ([0, 1, 2, 3, 4, 5, 6], [5, 6]),
        ([0, 5, 10, 15, 20, 25, 34], [25]),
        ([step / 100 for step in range(300)], []),
        (range(0, 100, 10), []),
    ],
)
def test_a_file_is_restless_from_its_sixth_write_in_a_row_until_it_rests(writes, restless):
    files = Restless()
    assert [now for now in writes if files.note_write("file", now)] == restless
    assert not files.note_write("other", writes[-1])
    assert not files.has_any(writes[-1] + 9)


def test_a_command_that_has_used_up_its_burst_still_runs_once_in_each_gap(monkeypatch):
    now, starts = 1000.0, []
    monkeypatch.setattr("time.monotonic", lambda: now)
    monkeypatch.setattr(ServingChild, "start", lambda *_: starts.append(now - 1000))
    command = PeriodicCommand("check leaks", timers := Timers(), lambda: None)
    command.set_schedule(Schedule(interval=3600, timeout=1, delay=1, burst=3, gap=30), "config")
    for _ in range(100):
        now += 1
        command.advance(timers.due(), None)
        command.run_soon()
    assert starts == [1, 2, 3, 31, 61, 91]
