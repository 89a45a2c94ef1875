"""Random operations against the running daemon."""

from tests.soak.operations import Operations
from tests.soak.world import assert_bounded, scaled, vitals


def test_daemon_keeps_up_with_random_operations_and_stays_bounded(world, home):
    daemon, operations = home.daemon(), Operations(world)
    rounds, each = scaled(4, 200), scaled(200, 500)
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
