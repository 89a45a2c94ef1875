"""Processes take the lock in turn."""

import fcntl
import threading

import pytest

from skilld.base import locks
from tests.support.home import wait_for


def test_a_waiter_goes_before_the_last_holder(tmp_path):
    lock, queue, order = str(tmp_path / "lock"), str(tmp_path / "queue"), []

    def take(who):
        with locks.hold(lock, 60, queue):
            order.append(who)

    with locks.hold(lock, 60, queue):
        (waiter := threading.Thread(target=take, args=["waiter"])).start()
        wait_for(lambda: locks.is_held(queue))
    take("last holder")
    waiter.join()
    assert order == ["waiter", "last holder"]


@pytest.mark.slow
def test_a_waiter_that_is_stopped_loses_its_turn(tmp_path):
    with (tmp_path / "queue").open("w") as place:
        fcntl.flock(place, fcntl.LOCK_EX)
        with locks.hold(str(tmp_path / "lock"), 60, place.name):
            assert locks.is_held(str(tmp_path / "lock"))
