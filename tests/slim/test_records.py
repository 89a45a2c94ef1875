"""Where the agents keep calls, and what the cache makes of that. The real agents write these shapes too."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from skilld.agents import registry
from skilld.slim.sessions import hashed, read_session
from tests.slim.test_audit import GEMINI, RECORDS, calls
from tests.support.records import jsonl

EXPANDED = "Base directory for this skill: /home/me/.agents/skills/review\nImportant: resolve paths from it."
QWEN_COMMAND = {"type": "user", "message": {"parts": [{"text": EXPANDED}]}}
QWEN_QUOTE = {**QWEN_COMMAND, "type": "assistant"}
CODEX_FILE = ".codex/sessions/2026/01/02/rollout-a.jsonl"


@pytest.mark.parametrize(
    ("file", "records"),
    [
        (".qwen/projects/p/chats/a.jsonl", [QWEN_COMMAND, QWEN_QUOTE]),
        (".qwen/projects/p/chats/archive/a.jsonl", [QWEN_COMMAND]),
        (".qwen/projects/p/subagents/a/agent-b.jsonl", RECORDS[".qwen/projects/p/chats/a.jsonl"]),
        (".gemini/tmp/p/chats/parent/child.jsonl", [GEMINI]),
        (".codex/archived_sessions/rollout-a.jsonl", RECORDS[CODEX_FILE]),
    ],
)
def test_commands_subagents_and_archives_count(library, file, records):
    library.write(file, jsonl(*records))
    assert calls(library) == {"review": 1}


def codex_item(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, "call_id": kind, **fields}}


def pi_message(role, **part):
    return {"message": {"role": role, "content": [part]}}


REVIEW, DEPLOY = "/home/me/team/review/SKILL.md", "/home/me/team/deploy/SKILL.md"
CODEX_READS = [
    codex_item("function_call", name="exec_command", arguments=json.dumps({"cmd": f"cat '{REVIEW}'"})),
    codex_item("function_call_output", output=DEPLOY),
    codex_item("custom_tool_call", name="apply_patch", input=f"*** Update File: {DEPLOY}"),
    codex_item("message", content=[{"text": f"- deploy: (file: {DEPLOY})"}]),
]
PI_READS = [
    pi_message("assistant", type="toolCall", id="1", name="read", arguments={"path": REVIEW}),
    pi_message("assistant", type="toolCall", id="2", name="edit", arguments={"path": DEPLOY}),
    pi_message("assistant", type="text", text=DEPLOY),
    pi_message("toolResult", type="text", text=DEPLOY),
]


@pytest.mark.parametrize(
    ("file", "records"), [(CODEX_FILE, CODEX_READS), (".pi/agent/sessions/p/a.jsonl", PI_READS)]
)
def test_models_read_of_a_skill_counts_but_no_edit_or_mention(library, file, records):
    library.write(file, jsonl(*records))
    assert calls(library) == {"review": 1}


def test_remembered_conversation_counts_once_after_it_is_archived_and_after_it_is_deleted(library):
    now = {"timestamp": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
    file = library.write(CODEX_FILE, jsonl(now, *RECORDS[CODEX_FILE]))
    library.run("slim", "audit")
    archived = library.write(".codex/archived_sessions/rollout-a.jsonl", file.read_text())
    file.unlink()
    assert calls(library) == {"review": 1}
    library.run("slim", "audit")
    archived.unlink()
    assert calls(library) == {"review": 1}


def test_file_is_read_again_once_another_kind_of_call_is_known(home):
    path = str(home.write("a.jsonl", jsonl(QWEN_COMMAND)))
    records = registry()["qwen"].records
    before = read_session("qwen", records._replace(clues=records.clues[:1]), path, None)[0]
    after = read_session("qwen", records, path, before)[0]
    assert (before.calls, [call.name_hash for call in after.calls]) == ((), [hashed("review")])


def opencode_database(home, script, messages=()):
    home.configure("host", "team", agents=["opencode"])
    path = home.write(".local/share/opencode/opencode.db", "")
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(script)
        for row in messages:
            database.execute("INSERT INTO session_message VALUES (?, 'ses_1', 1500, ?, ?)", row)


def test_damaged_message_of_opencode_2_costs_no_other(library):
    tool = {"type": "tool", "id": "1", "name": "skill", "state": {"input": {"id": "review"}}}
    unfinished = {**tool, "id": "2", "state": {"input": '{"id": "rev'}}
    opencode_database(
        library,
        "CREATE TABLE session_message (id, session_id, time_created, type, data);"
        "CREATE TABLE session_v2 (id, directory, time_created, time_updated);"
        "INSERT INTO session_v2 VALUES ('ses_1', '/project', 1000, 2000);",
        [
            (1, "skill", '{"skill"'),
            (2, "assistant", json.dumps({"content": [unfinished, tool]})),
            (3, "user", json.dumps({"text": "@deploy", "skills": [{"id": "deploy"}]})),
            (4, "skill", json.dumps({"skill": "deploy"})),
        ],
    )
    assert calls(library) == {"review": 1, "deploy": 2}
    assert library.json("slim", "audit")["evidence"]["agents"]["opencode"]["skippedLines"]["value"] == 1


@pytest.mark.parametrize("milliseconds", ["1e300", "-1e300", "9223372036854775807"])
def test_a_time_that_is_no_date_costs_no_call(library, milliseconds):
    message = json.dumps({"skill": "deploy"})
    opencode_database(
        library,
        "CREATE TABLE session_message (id, session_id, time_created, type, data);"
        "CREATE TABLE session_v2 (id, directory, time_created, time_updated);"
        f"INSERT INTO session_v2 VALUES ('ses_1', '/project', {milliseconds}, {milliseconds});"
        f"INSERT INTO session_message VALUES (1, 'ses_1', {milliseconds}, 'skill', '{message}');",
    )
    assert calls(library)["deploy"] == 1


def test_database_of_an_unknown_version_is_reported_as_unreadable(library):
    opencode_database(library, "CREATE TABLE session_v3 (id);")
    assert library.json("slim", "audit")["evidence"]["unreadableRecords"]["value"] == 1
