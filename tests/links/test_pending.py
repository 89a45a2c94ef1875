"""Every report counts the same work as pending."""

import json

from tests.support.team import Team


def status(home):
    return home.json("status", code=None)


def test_every_command_counts_a_stale_context_as_pending(home):
    team = Team(home)
    team.connect("codex", "--guest")
    team.write("AGENTS.md", "new rules\n")
    links = home.json("check", "links", code=1)
    health = team.json("workspace", "health", "--no-fetch", code=1)
    assert links["pending"] == status(home)["pending"] == health["agents"][0]["pending"] == 1
    assert links["files"] == home.sync("-n")["files"] == home.sync()["files"]
    assert home.json("check", "links")["pending"] == 0


def test_missing_trigger_shell_is_pending(library):
    placement = {"place": "trigger", "triggers": ["a", "b"], "since": "2026-01-01"}
    library.policy.write_text(json.dumps({"version": 1, "placements": {"review": placement}}))
    library.sync()
    (library.claude / "review/SKILL.md").unlink()
    assert library.json("check", "links", code=1)["pending"] == status(library)["pending"] == 1
