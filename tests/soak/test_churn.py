"""Random operations against the running daemon."""

import pytest

from tests.soak.library_operations import LibraryOperations
from tests.soak.operations import Operations
from tests.soak.world import assert_bounded, scaled, vitals


def test_daemon_keeps_up_with_random_operations_and_stays_bounded(world, home):
    daemon, operations = home.daemon(), Operations(world)
    rounds, each = scaled(3, 200), scaled(200, 500)
    readings = []
    for _ in range(rounds):
        operations.some(each)
        world.daemon_catches_up(daemon)
        world.settle()
        world.daemon_hears_lone_changes()
        assert_bounded(daemon)
        readings.append(vitals(daemon))
    assert readings[-1][0] <= readings[rounds // 4][0] + 4
    log = sum(file.stat().st_size for file in home.log.parent.iterdir()) >> 20
    print(f"{rounds * each:,} operations. MiB, threads, descriptors: from {readings[0]} to {readings[-1]}")
    print(f"At most {tuple(map(max, zip(*readings, strict=True)))}. The log has {log} MiB.")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_nothing_is_lost_with_sets_merges_restores_and_adoption_side_by_side(world, home):
    operations = LibraryOperations(world)
    daemon, rounds, each = home.daemon(), scaled(1, 100), scaled(120, 300)
    for _ in range(rounds):
        operations.some(each)
        operations.wait_for_adoptions()
        world.daemon_catches_up(daemon)
        world.settle()
        assert operations.lost() == []
        assert_bounded(daemon)
    print(f"{rounds * each:,} operations, with these commands: {operations.journal()}")
