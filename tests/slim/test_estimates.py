"""The rules behind the audit's suggestions."""

import pytest

from skilld.slim.estimates import suggest_decision, token_effect
from skilld.slim.usage import Coverage

DAY = 86400
NOW = 1000 * DAY


def suggestion(calls=(), projects=0, modified=100, first_record=100, last_record=1, every_call=True):
    """All times are in days before now."""
    coverage = Coverage(
        sessions=1,
        first=NOW - first_record * DAY,
        last=NOW - last_record * DAY,
        skipped_lines=0,
        records_every_call=every_call,
    )
    return suggest_decision(
        call_times=[NOW - days * DAY for days in calls],
        project_count=projects,
        coverages=[coverage],
        modified_at=NOW - modified * DAY,
        now=NOW,
    )


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ({"calls": (1, 8, 15, 41), "projects": 3}, "global"),
        ({"calls": (1, 8, 15, 42), "projects": 3}, "project"),
        ({"calls": (1, 8, 15, 22), "projects": 2}, "project"),
        ({"calls": (1, 8, 83), "projects": 1}, "project"),
        ({"calls": (1, 8, 84), "projects": 1}, "undecided"),
        ({"calls": (1, 8, 15), "projects": 4}, "undecided"),
        ({"calls": (1, 2, 3, 4), "projects": 3}, "undecided"),
        ({"calls": (61,)}, "trigger"),
        ({"calls": (59,)}, "undecided"),
        ({"modified": 59}, "undecided"),
        ({"first_record": 59}, "undecided"),
        ({"last_record": 15}, "undecided"),
        ({"every_call": False}, "undecided"),
    ],
)
def test_suggestion_follows_the_evidence(facts, expected):
    assert suggestion(**facts) == expected


@pytest.mark.parametrize(
    ("after", "expected"), [(89, "shortened"), (90, "unchanged"), (110, "unchanged"), (111, "increased")]
)
def test_change_of_a_tenth_or_less_is_no_change(after, expected):
    assert token_effect(100, after) == expected
