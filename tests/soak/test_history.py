"""Skills are edited and emptied through their links, and the recorder is killed. Every version returns."""

import os
import signal
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from skilld.base.locks import holder_pid
from tests.soak.world import assert_bounded, scaled
from tests.support.home import skill_text, snapshot, wait_for
from tests.support.versions import empty_through, rich_skill, sql, versions

# The short trial may run on a crowded machine, so it waits for each version and not for five seconds.
STANDING_TIME = scaled(None, 5)
NAMES = [f"kept{number}" for number in range(scaled(3, 6))]


def change(world, name):
    """Change a few things in a skill through one of its links."""
    dice, link = world.dice, world.home / world.dice.choice((".claude/skills", ".agents/skills")) / name
    wait_for(link.exists)
    world.save(link / "SKILL.md", skill_text(name, f"Version {dice.random()}."))
    for _ in range(dice.randrange(4)):
        file = link / dice.choice(("", "scripts", "a/b")) / f"file{dice.randrange(5)}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        kind = dice.choice(("file", "file", "link", "nothing"))
        if kind == "file":
            file.write_bytes(dice.randbytes(dice.choice((0, 100, 300_000))))
            file.chmod(dice.choice((0o644, 0o600, 0o755, 0o444)))
        elif kind == "link":
            file.symlink_to(f"../somewhere{dice.randrange(9)}")


def kill_recorder(world):
    """Kill the next recorder at a random moment of its work, and return whether it was still at work."""
    lock, deadline = str(world.home.state / "history.lock"), time.monotonic() + 60
    while not (pid := holder_pid(lock)):
        assert time.monotonic() < deadline, "no recorder came"
    time.sleep(world.dice.random() * 0.02)
    with suppress(ProcessLookupError, FileNotFoundError):
        if b"--for-daemon" in Path(f"/proc/{pid}/cmdline").read_bytes():
            os.kill(pid, signal.SIGKILL)
            return True
    return False


def let_stand(home, since):
    def are_recorded():
        newest = {each["name"]: each for each in reversed(versions(home))}
        latest = [newest.get(name) for name in NAMES]
        return all(
            each and each["whole"] and datetime.fromisoformat(each["at"]).timestamp() > since
            for each in latest
        )

    if STANDING_TIME:
        time.sleep(max(0, since + STANDING_TIME - time.time()))
    else:
        wait_for(are_recorded)


def test_every_version_that_stood_comes_back(world, home):
    folders = {name: rich_skill(home, f"host/{name}") for name in NAMES}
    daemon, stood, kills, emptied = home.daemon(), [], 0, 0
    let_stand(home, time.time() if STANDING_TIME else 0)
    for _ in range(scaled(2, 40)):
        for name in NAMES:
            change(world, name)
        changed = time.time()
        kills += kill_recorder(world) if STANDING_TIME or not kills else 0
        let_stand(home, changed)
        states = {name: snapshot(folder) for name, folder in folders.items()}
        stood.append((datetime.now().isoformat(), states))
        for name in world.dice.sample(NAMES, 2):
            empty_through(home.claude / name)
            emptied += 1
        world.run("restore", "--lost", "--yes")
        assert {name: snapshot(folder) for name, folder in folders.items()} == states
    assert_bounded(daemon)
    for moment, states in stood:
        for name, folder in folders.items():
            world.run("restore", name, "--at", moment, "--yes")
            assert snapshot(folder) == states[name]
    assert sql(home, "PRAGMA integrity_check") == [("ok",)]
    assert list(home.data.glob("*damaged*")) == []
    world.settle()
    print(f"{len(stood) * len(NAMES)} versions, {emptied} emptied skills, {kills} kills of the recorder")
