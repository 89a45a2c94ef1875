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


def test_refused_load_is_no_call(skills):
    def claude(identifier, command, result):
        call = {"name": "Bash", "id": identifier, "input": {"command": command}}
        answer = {"type": "user", "message": {"content": [{"type": "tool_result", "content": result}]}}
        return [{"type": "assistant", "message": {"content": [call]}}, answer, answer]

    def calls():
        return {each["name"]: each["calls"]["value"] for each in skills.json("slim", "usage")["skills"]}

    text = skills.run("load", "slides").stdout
    skills.run("disable", "slides")
    refusal, for_file = (skills.run("load", "slides", *file, code=1).stderr for file in ([], ["a.md"]))
    records = [
        *claude("1", "skilld load slides", text),
        *claude("2", "skilld load slides a.md", for_file),
        {"type": "assistant", "message": {"content": [{"text": refusal.splitlines()[0]}]}},
        *claude("3", "skilld load slides", refusal),
    ]
    skills.write(".claude/projects/p/one.jsonl", jsonl(*records[:-2]))
    assert calls() == {"slides": 2}  # the answer has not come yet
    skills.write(".claude/projects/p/one.jsonl", jsonl(*records))
    call = {"id": "1", "name": "run_shell_command", "args": {"command": "skilld load slides"}}
    twice = jsonl({"toolCalls": [call]}, {"toolCalls": [{**call, "result": refusal}]})
    skills.write(".gemini/tmp/p/chats/one.jsonl", twice)
    assert calls() == {"slides": 1}
