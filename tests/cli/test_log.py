import json
import subprocess

from skilld.config import events
from skilld.config.events import KEPT_LOGS, Event, EventLog


def logged(home, *flags):
    return [json.loads(line) for line in home.run("log", "--json", *flags).stdout.splitlines()]


def test_filters(synced):
    old = {"timestamp": "2020-01-01T00:00:00Z", "level": "info", "event": "from.long.ago", "drift": False}
    synced.log.write_text(json.dumps(old) + "\n" + synced.log.read_text())
    (synced.claude / "review").unlink()
    synced.sync()
    everything = synced.events()
    assert logged(synced) == everything
    assert all({"timestamp", "level", "event", "drift"} <= set(event) for event in everything)
    assert logged(synced, "-n", "2") == everything[-2:]
    assert logged(synced, "--since", "1h") == logged(synced, "--since", "2021-01-01") == everything[1:]
    assert logged(synced, "--drift") == everything[-1:]
    assert logged(synced, "--skill", "Deploy", "-n", "3") == synced.events(skill="deploy")[-3:]
    assert "DRIFT review in ~/.claude/skills -> ~/team/review (missing)" in synced.run("log").stdout


def test_damaged_lines_cost_no_other_event(synced):
    count = len(synced.events())
    with synced.log.open("ab") as log:
        log.write(b'\xff\0\n[1]\n{"event": 3}\n{"timestamp": "cut sh')
    synced.run("disable", "review")
    added = [event["event"] for event in logged(synced)[count:]]
    assert sorted(added) == ["library.changed", "link.removed", "link.removed"]


def test_follow_misses_nothing_across_rotations(home, monkeypatch):
    monkeypatch.setattr(events, "ROTATE_AT", 1000)
    log = EventLog(str(home.log))
    log.append([Event("test", {"number": -1})])
    follower = home.start("log", "-f", "--json", stdout=subprocess.PIPE)
    assert json.loads(follower.stdout.readline())["number"] == -1
    for start in range(0, 100, 20):  # each burst rotates more than once
        for number in range(start, start + 20):
            log.append([Event("test", {"number": number})])
        assert [json.loads(follower.stdout.readline())["number"] for _ in range(20)] == list(
            range(start, start + 20)
        )
    assert len(list(home.log.parent.iterdir())) == KEPT_LOGS + 1
    kept = [event["number"] for event in logged(home)]
    assert kept == list(range(100 - len(kept), 100))
    assert len(kept) > 20
