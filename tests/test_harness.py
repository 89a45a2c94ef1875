"""Commands that share a process, and tests that share a fixture, each get their own surroundings."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.home import need
from tests.support.prepared import prepared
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


def test_only_an_unprivileged_command_is_bound_by_permissions(synced):
    need(os.geteuid() == 0, "root")
    (synced / "team").chmod(0)
    for _ in range(2):
        synced.sync(unprivileged=True, code=1)
        synced.sync()


@prepared
def with_a_note(library):
    library.notes = [library.write("note", "As it was made.")]
    library.sync()
    return library


@pytest.mark.parametrize("turn", range(2))
def test_what_a_test_does_to_a_prepared_home_does_not_reach_the_next(home, with_a_note, turn):
    assert with_a_note is home
    note = home.notes.pop()
    assert (note.read_text(), (home.claude / "review/SKILL.md").exists()) == ("As it was made.", True)
    note.write_text("Changed.")
    (home / "team/review/SKILL.md").unlink()
