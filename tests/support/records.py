"""Conversation records in each agent's format, with invented content."""

import json
from datetime import UTC, datetime, timedelta

from tests.support.home import REPOSITORY


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def claude_call(skill, identifier):
    return {
        "type": "assistant",
        "message": {"content": [{"name": "Skill", "id": identifier, "input": {"skill": skill}}]},
    }


def claude_session(home, name, days_ago, project, *skills, said="Hello."):
    moment = datetime.now(UTC) - timedelta(days=days_ago)
    common = {"timestamp": moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ"), "cwd": str(home / project)}
    (home / project).mkdir(exist_ok=True)
    records = [
        {"type": "user", "message": {"content": said}},
        *(claude_call(skill, f"{name}-{skill}") for skill in skills),
    ]
    return home.write(
        f".claude/projects/p/{name}.jsonl", jsonl(*({**record, **common} for record in records))
    )


def days_later(home, days):
    """The environment for a command whose clock is ahead."""
    return {**home.env, "PYTHONPATH": str(REPOSITORY / "tests/support/later"), "DAYS_LATER": str(days)}


def decide(home, *flags):
    """Audit, review and plan. Returns the plan's id."""
    home.run("slim", "audit")
    home.run("slim", "review", *flags, "--complete")
    return home.json("slim", "plan")["id"]
