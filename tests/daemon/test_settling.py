"""When the daemon has a changed file recorded."""

import pytest

from skilld.daemon.settling import Settling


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
