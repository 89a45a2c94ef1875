"""A jump of the clock erases nothing, and on a right clock things still expire."""

import os
import shutil

import pytest

from skilld.base.clock import Clock
from tests.support.home import codes, skill_text
from tests.support.prepared import prepared
from tests.support.records import claude_session, days_later, decide
from tests.support.versions import on_day, rich_skill, stay_up, versions

DAY = 86400
START = 20_000  # days since 1970


@pytest.mark.parametrize(
    ("readings", "moment", "age"),  # a reading is the clock and the uptime, in days
    [
        ([(0, 5), (30, 35), (60, 65)], 0, 60),
        ([(0, 5), (30, 35), (60, 65)], 50, 10),
        ([(0, 5), (30, 2), (31, 3)], 0, 3),  # a restart
        ([(0, 0), (1, 1), (101, 1)], 0, 1),  # a jump
        ([(0, 0), (1, 1), (101, 1), (104, 4)], 0, 4),  # that stays
        ([(0, 0), (1, 1), (401, 1), (2, 2), (3, 3)], 0, 2),  # that comes back
        ([(0, 0), (1, 1), (101, 1), (1, 1), (201, 1)], 0, 1),  # again and again
        ([(0, 0), (1, 1), (101, 1), (151, 1)], 0, 1),  # twice in a row
        ([(day, 0) for day in range(400)], 0, 0),  # in small steps
        ([(0, 5), (100, 1)], 0, 1),  # at a restart
        ([(0, 0), (1, 1), (-100, 1), (1, 1)], -100, 0),  # stamped in the past
        ([(0, 0), (400, 0), (1, 1)], 400, 0),  # stamped in the future
        ([(0, 90), (2, 92)], -50, 2),  # from before the first reading
    ],
)
def test_an_age_is_only_what_the_uptime_vouches_for(readings, moment, age):
    clock = Clock()
    for day, days_up in readings:
        clock = clock.read((START + day) * DAY, days_up * DAY)
    assert clock.age((START + moment) * DAY) == age * DAY


def change(home, name, day):
    """Run a library command on that day, which records, thins out and prunes the trash."""
    home.run("add", name, "--yes", stdin=skill_text(name), env=on_day(day))


@prepared
def past(home):
    """A history with earlier versions and a skill that is gone, and a trash with that skill."""
    home.configure("host")
    notes = rich_skill(home, "host/notes")
    home.sync()
    for text in ("One.", "Two."):
        home.write(notes / "text", text)
        home.sync()
    change(home, "gone", 0)
    home.run("delete", "gone", "--yes")
    return home


def kept(home):
    return {each["id"] for each in versions(home)} | set(os.listdir(home.data / "trash"))


@pytest.mark.parametrize(
    "days",
    [[400], [100], [400, 400.5], [400, 0, 400], [400, 800], [-400, 0], [100, 200], [2, 4, 40, 80, 120]],
)
def test_a_jump_of_the_clock_erases_nothing(past, days):
    before = kept(past)
    for number, day in enumerate(days):
        past.write("host/notes/text", f"Edit {number}.")
        past.sync(env=on_day(day))
        change(past, f"new-{number}", day)
        after = kept(past)
        assert before < after
        before = after


def test_a_jump_erases_nothing_when_the_state_does_not_know_the_clock(past):
    before = kept(past)
    shutil.rmtree(past.state)
    change(past, "new", 100)
    assert before < kept(past)


@pytest.mark.parametrize("jump", [0, 400])
def test_things_expire_on_a_machine_that_syncs_once_a_month(past, jump):
    def sync_a_month_later(day):
        stay_up(past, 31)
        past.sync(env=on_day(jump + day))

    past.sync(env=on_day(jump))
    sync_a_month_later(31)
    sync_a_month_later(62)
    assert len(versions(past, "gone")) == 1
    sync_a_month_later(93)
    assert [each["name"] for each in versions(past)] == ["notes"]
    change(past, "new", jump + 93)
    assert len(os.listdir(past.data / "trash")) == 1


def test_what_is_stamped_in_the_future_expires_with_what_came_after_it(past):
    for day in (400, 0, 1):
        past.write("host/notes/text", f"Day {day}.")
        change(past, f"new-{day}", day)
        past.sync(env=on_day(day))
    stay_up(past, 149)
    past.sync(env=on_day(150))
    change(past, "last", 150)
    assert len(versions(past, "notes")) == len(os.listdir(past.data / "trash")) == 1


def test_a_deletion_that_is_stamped_in_the_future_hides_no_later_loss(past):
    change(past, "again", 400)
    past.run("delete", "again", "--yes", env=on_day(400))
    folder = past.skill(past.managed / "again")
    past.sync()
    shutil.rmtree(folder)
    assert "skill-lost" in codes(past.sync(code=None))


def test_a_jump_forgets_no_conversation_and_a_year_of_them_does(home):
    def remembered(days):
        home.run("slim", "usage", env=days_later(home, days))
        return "first.jsonl" in (home.state / "usage.json").read_text()

    home.configure("host")
    record = claude_session(home, "first", 1, "shop")
    assert remembered(0)
    record.unlink()
    claude_session(home, "after the jump", -400, "shop")
    assert [remembered(day) for day in (400, 400, 0)] == [True, True, True]
    for day in range(5, 400, 5):
        claude_session(home, f"day {day}", -day, "shop")
    remembered(400)  # which reads them
    assert not remembered(400)


@pytest.mark.parametrize("jump", [61, 89, 400])
def test_a_jump_does_not_end_the_sixty_days_of_an_archived_skill(home, jump):
    home.configure("host")
    home.skill(home.managed / "pdf")
    home.sync()
    claude_session(home, "before", 1, "shop")
    home.run("slim", "apply", decide(home, "--set", "pdf=trigger:pdf,forms"), "--yes")
    claude_session(home, "after", -jump, "shop")
    delete = ("slim", "delete", "pdf", "--confirm", "pdf")
    assert "needs: 60 days since archiving" in home.run(*delete, env=days_later(home, jump), code=1).stderr
    for day in (30, 60):
        claude_session(home, f"day {day}", -jump - day, "shop")
    home.run(*delete, env=days_later(home, jump + 61))


def test_an_undone_batch_is_no_drift_once_the_trash_has_expired(home):
    home.configure("host")
    home.skill("host/pdf")
    home.sync()
    home.run("slim", "apply", decide(home, "--set", "pdf=trigger:pdf,forms"), "--yes")
    home.run("undo", "--yes")
    stay_up(home, 100)
    home.run("add", "new", "--yes", stdin=skill_text("new"), env=days_later(home, 100))
    assert "slim apply" not in home.run("undo", "--list").stdout
    assert home.run("slim", "recheck").stdout == "Nothing has drifted.\n"
