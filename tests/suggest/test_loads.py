"""Which shell commands and reads count as a call of a skill."""

import pytest

from skilld.agents.model import skills_loaded_by
from tests.support.records import jsonl


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("skilld load pdf", {"pdf"}),
        ("skilld load 'pdf' 2>&1 | head", {"pdf"}),
        ("cd shop && ~/.local/bin/skilld load pdf; skilld load xlsx\nls", {"pdf", "xlsx"}),
        ("/venv/bin/python -P -m skilld load pdf", {"pdf"}),
        ("skilld load pdf forms.md", set()),
        ("skilld load pdf 2.md", set()),
        ("echo skilld load pdf", set()),
        ("grep 'skilld load pdf' notes", set()),
        (["skilld load pdf"], set()),
    ],
)
def test_only_loading_the_skill_itself_counts(command, names):
    assert skills_loaded_by({"command": command}) == names


def test_reading_its_file_is_a_call_only_of_an_on_demand_skill(skills):
    skills.run("enable", "slides", "--on-demand")
    for name in ("slides", "recipes"):
        path = {"file_path": str(skills / f"lib/{name}/SKILL.md")}
        parts = [{"name": tool, "id": f"{name}{tool}", "input": path} for tool in ("Read", "Edit")]
        records = {
            f".claude/projects/p/{name}": {"type": "assistant", "message": {"content": parts}},
            f".gemini/tmp/p/chats/{name}": {"toolCalls": [{"name": "read_file", "args": path}]},
            f".copilot/session-state/{name}/events": {
                "type": "tool.execution_start",
                "data": {"toolName": "view", "arguments": {"path": path["file_path"]}},
            },
        }
        for file, record in records.items():
            skills.write(f"{file}.jsonl", jsonl(record))
    used = skills.json("slim", "usage")["skills"]
    assert {each["name"]: each["calls"]["value"] for each in used} == {"slides": 3}
