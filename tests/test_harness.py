"""Commands that share a process each get their own surroundings, as they would in a new one."""

from datetime import UTC, datetime, timedelta

from tests.support.versions import on_day


def test_a_config_that_was_given_does_not_reach_the_remedies_of_later_commands(library):
    library.write("other.toml", library.config.read_text())
    for _ in range(3):  # so that every server has had it
        assert "other.toml" in library.run("why", "nosuch", "--config", library / "other.toml", code=1).stderr
    assert "other.toml" not in library.run("why", "nosuch", code=1).stderr


def test_each_command_gets_its_own_clock(synced):
    for day in (400, 0, -30, 7, 100):
        synced.skill(f"team/day{day}")
        synced.sync(env=on_day(day))
        logged = datetime.fromisoformat(synced.events("link.created")[-1]["timestamp"])
        assert round((logged - datetime.now(UTC)) / timedelta(days=1)) == day
