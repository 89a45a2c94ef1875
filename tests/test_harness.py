"""Commands that share a process each get their own surroundings, as they would in a new one."""

from datetime import UTC, datetime, timedelta

from tests.support.versions import on_day


def test_each_command_gets_its_own_clock(synced):
    for day in (400, 0, -30, 7, 100):
        synced.skill(f"team/day{day}")
        synced.sync(env=on_day(day))
        logged = datetime.fromisoformat(synced.events("link.created")[-1]["timestamp"])
        assert round((logged - datetime.now(UTC)) / timedelta(days=1)) == day
