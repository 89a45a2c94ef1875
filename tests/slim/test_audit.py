"""`slim audit` and `slim usage`."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from skilld.slim.sessions import LONGEST_LINE
from tests.support import stand_ins
from tests.support.home import snapshot
from tests.support.records import claude_call, claude_session, jsonl
from tests.support.terminal import on_terminal

MENTION = 'I might use "Skill" or <skill> or activate_skill, skill.invoked, "skill", <skill name= review.'
GEMINI = {"toolCalls": [{"id": "1", "name": "activate_skill", "args": {"name": "review"}}]}
RECORDS = {
    ".claude/projects/p/a.jsonl": [
        claude_call("review", "1"),
        {"type": "progress", "data": claude_call("review", "2")},
        {"type": "user", "message": {"content": f"{MENTION} <command-name>/review</command-name>"}},
        {"type": "user", "message": {"content": "<command-name>/clear</command-name>"}},
    ],
    ".claude/projects/p/b.jsonl": [
        {"type": "user", "message": {"content": "<command-name>/review</command-name>"}}
    ],
    ".codex/sessions/2026/01/02/rollout-a.jsonl": [
        {"type": "response_item", "payload": {"content": [{"text": text}]}}
        for text in ("<skill>\n<name>review</name>", MENTION)
    ],
    ".gemini/tmp/p/chats/session-a.jsonl": [GEMINI, GEMINI, {"content": MENTION}],
    ".copilot/session-state/a/events.jsonl": [
        {"type": "skill.invoked", "data": {"name": "review"}},
        {"type": "user", "data": MENTION},
    ],
    ".qwen/projects/p/chats/a.jsonl": [
        {
            "message": {
                "parts": [{"functionCall": {"name": "skill", "args": {"skill": "review"}}}, {"text": MENTION}]
            }
        }
    ],
    ".pi/agent/sessions/p/a.jsonl": [
        {"message": {"role": "user", "content": text}} for text in ('<skill name="review">', MENTION)
    ],
}


def calls(home, *flags):
    return {skill["name"]: skill["calls"]["value"] for skill in home.json("slim", "usage", *flags)["skills"]}


def audited(home, *flags):
    report = home.json("slim", "audit", *flags)
    return (
        report["inventory"],
        {row["name"]: row for row in reversed(report["inventory"]["skills"])},
        report["evidence"],
    )


@pytest.mark.parametrize("file", RECORDS)
def test_a_call_counts_once_and_a_mention_never(library, file):
    library.write(file, jsonl(*RECORDS[file]))
    assert calls(library) == {"review": 1}


def test_opencodes_database_is_read_and_left_alone(library):
    path = library.write(".local/share/opencode/opencode.db", "")
    part = {"type": "tool", "tool": "skill", "state": {"input": {"name": "review"}}}
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE part (message_id, session_id, time_created, data);"
            "CREATE TABLE session (id, directory, time_created, time_updated);"
            "INSERT INTO session VALUES ('ses_1', '/project', 1000, 2000);"
        )
        rows = enumerate((json.dumps(part), json.dumps({"type": "text", "text": MENTION}), '{"skill"'), 1)
        database.executemany("INSERT INTO part VALUES (?, 'ses_1', 1500, ?)", rows)
    before = snapshot(path.parent, times=True)
    assert calls(library, "--session", "ses") == {"review": 1}
    assert snapshot(path.parent, times=True) == before


def test_one_conversation_and_one_that_was_resumed(library):
    first = claude_session(library, "aaa", 2, "shop", "review")
    library.write(".claude/projects/p/abb.jsonl", first.read_text() + jsonl(claude_call("deploy", "new")))
    assert (calls(library), calls(library, "--session", "aa")) == ({"review": 1, "deploy": 1}, {"review": 1})
    for session in ("a", "zzz"):
        library.run("slim", "usage", "--session", session, code=1)


def test_damaged_lines_are_skipped_and_only_what_is_new_is_read(library):
    file = claude_session(library, "a", 1, "shop", "review")
    tail = jsonl(claude_call("review", "last"))
    with file.open("ab") as records:
        records.write(b'{"Skill" \xff\n["Skill"]\n' + b"x" * (LONGEST_LINE + 9) + b"\n" + tail[:20].encode())
    assert "Reading" in on_terminal(library, "slim", "audit")[1]
    with file.open("a") as records:
        records.write(tail[20:])
    _, skills, evidence = audited(library)
    assert (skills["review"]["actualCallCount"], evidence["bytesRead"]["value"]) == (2, len(tail))
    assert evidence["agents"]["claude"]["skippedLines"]["value"] == 3
    claude_session(library, "a", 1, "shop", "deploy", said="x" * 2 * LONGEST_LINE)  # replaced by a longer one
    assert calls(library) == {"deploy": 1}


def test_no_evidence_is_null_and_no_write_writes_nothing(synced):
    synced.write(".codex/sessions/2026/01/02/rollout-a.jsonl", jsonl({"type": "session_meta"}))
    before = snapshot(synced.path, times=True)
    inventory, skills, _ = audited(synced, "--no-write")
    assert snapshot(synced.path, times=True) == before
    assert inventory["startupTokens"] == {"value": None, "measurement": "unavailable"}
    keys = (
        "actualCallCount",
        "usageMeasurement",
        "suggestedDecision",
        "tokenMeasurement",
        "sourceConfidence",
    )
    assert [skills["review"][key] for key in keys] == [
        None,
        "unavailable",
        "undecided",
        "estimated",
        "unknown",
    ]
    assert (
        "未更改任何技能"
        in synced.run("slim", "audit", "--no-write", env={"LC_ALL": "zh_CN.UTF-8"}).stdout.split("\n")[2]
    )


@pytest.mark.parametrize(
    ("agent", "file", "settings"),
    [
        ("vibe", ".vibe/config.toml", 'enabled_skills = ["kept"]'),
        ("openclaw", ".openclaw/openclaw.json", '{"agents": {"defaults": {"skills": ["kept"]}}}'),
        (
            "opencode",
            ".config/opencode/opencode.json",
            '{"permission": {"skill": {"*": "deny", "k*": "allow"}}}',
        ),
        (
            "openclaw",
            ".openclaw/openclaw.json",
            '{"agents": {"defaults": {"skills": []}, "entries": {"main": {"skills": ["kept"]}}}}',
        ),
        ("pi", ".pi/agent/settings.json", '{"skills": ["!**/oth*", "-\\ud800", "-\\u0000", "+"]}'),
        ("copilot", ".copilot/settings.json", '{"disabledSkills": ["other", "/\\ud800", "/\\u0000"]}'),
    ],
)
def test_only_what_an_agents_settings_switch_off_counts_as_off(home, agent, file, settings):
    home.configure("lib", agents=[agent])
    home.skill("lib/kept")
    home.skill("lib/other")
    home.write(file, settings)
    home.sync("--no-check")
    _, skills, _ = audited(home)
    assert (skills["kept"]["hostOverrideState"], skills["other"]["hostOverrideState"]) == ("on", "off")


def test_counts_origins_and_plugins(synced):
    stand_ins.claude(synced)
    synced.git("team", "init")
    synced.git("team", "remote", "add", "origin", "https://me:hunter2@example.com/team.git")
    synced.run("install", synced.skill("src/pdf"), "--yes")
    for name in ("kit-a", "kit-b", "kit-c", "locked"):
        synced.skill(f".agents/skills/{name}")
    synced.link(".claude/skills/locked", synced.common / "locked")
    synced.write(".agents/.skill-lock.json", json.dumps({"skills": {"locked": {"source": "acme/skills"}}}))
    installed = synced.skill(".claude/plugins/cache/shop/tools/1/skills/tool").parents[1]
    synced.skill(".claude/plugins/cache/shop/stale/1/skills/only-cached")
    synced.write(
        ".claude/plugins/installed_plugins.json",
        json.dumps({"plugins": {"tools@shop": [{"installPath": str(installed)}]}}),
    )
    synced.write(
        ".claude/settings.json",
        json.dumps({"enabledPlugins": {"tools@shop": True}, "skillOverrides": {"pdf": "off"}}),
    )
    synced.link(".claude/skills/far", "/Users/nobody-here/skills/far")
    synced.link(".claude/skills/gone", synced / "gone")
    inventory, skills, evidence = audited(synced)
    assert [count["value"] for count in inventory["counts"].values()] == [9, 12, 8, 8]
    assert {
        name: (skills[name]["sourceLabel"], skills[name]["sourceConfidence"])
        for name in ("pdf", "locked", "tool", "review", "kit-a")
    } == {
        "pdf": ("~/src/pdf", "verified"),
        "locked": ("acme/skills", "verified"),
        "tool": ("claude:tools@shop", "verified"),
        "review": ("https://example.com/team.git", "strong"),
        "kit-a": ("kit-*", "inferred"),
    }
    assert [(each["name"], each["installed"], each["enabled"]) for each in inventory["plugins"]] == [
        ("stale@shop", False, False),
        ("tools@shop", True, True),
    ]
    assert len(evidence["cachedPlugins"]) == 2
    assert (skills["far"]["entryHealth"], skills["gone"]["entryHealth"]) == (
        "cross-machine-path",
        "broken-symlink",
    )
    assert (skills["pdf"]["hostOverrideState"], skills["pdf"]["tokenMeasurement"]) == ("off", "exact")
    rows = sorted(
        ({key: row[key] for key in ("skillId", "contentHash")} for row in inventory["skills"]),
        key=lambda row: row["skillId"],
    )
    assert (
        inventory["inventoryRevision"]
        == hashlib.sha256(json.dumps(rows, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
    )
    assert "read-only" in synced.run("slim", "review", "--set", "tool=global", code=1).stderr
