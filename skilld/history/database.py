"""Stores the versions in one SQLite file. Each distinct file content is in it once, compressed."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from typing import Annotated, Any

from skilld.base.codec import Form, Rule, Time, decode, encode
from skilld.base.files import make_private_folder
from skilld.base.paths import home, tilde
from skilld.base.problems import Remedy, SkilldError, reason, then_sync
from skilld.base.statefile import too_new
from skilld.history.model import Contents, EntryKind, SkillEntry, SkillVersion, StoredGain
from skilld.skills.lock_file import LockFileEntry

VERSION = 1
_COMPRESSION = 1  # zlib's quickest level. Its default takes twice the time, to save a tenth of the space.
# Names and paths are BLOBs, because they can hold bytes that are not UTF-8. A base has a negative id, so
# that its entries can share their table with those of the versions.
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, skill INTEGER NOT NULL, name BLOB NOT NULL,
    description BLOB NOT NULL, root BLOB NOT NULL, path BLOB NOT NULL, at REAL NOT NULL, cause BLOB,
    origin TEXT, busy TEXT NOT NULL, stamp TEXT NOT NULL, ended REAL, gone INTEGER NOT NULL,
    gains TEXT NOT NULL
);
CREATE INDEX versions_by_skill ON versions (skill);
CREATE TABLE entries (
    version INTEGER NOT NULL, name BLOB NOT NULL, kind TEXT NOT NULL, mode INTEGER NOT NULL,
    content BLOB NOT NULL, PRIMARY KEY (version, name)
) WITHOUT ROWID;
CREATE INDEX entries_by_content ON entries (content);
CREATE TABLE bases (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE);
CREATE TABLE files (hash BLOB PRIMARY KEY, data BLOB NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""
# This table is made when it is first needed. A history without it has no followed link.
_LINKS_TABLE = """CREATE TABLE IF NOT EXISTS links (
    version INTEGER NOT NULL, name BLOB NOT NULL, text BLOB NOT NULL, PRIMARY KEY (version, name)
) WITHOUT ROWID"""
_COLUMNS = ", ".join(SkillVersion._fields)
_IS_LATEST = "id IN (SELECT max(id) FROM versions GROUP BY skill)"
_PLACEHOLDERS = ", ".join("?" * len(SkillVersion._fields))
# These failures say that the file cannot be used just now. Any other says that it is damaged.
_PASSING_FAILURES = (
    *("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM"),
    *("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_NOMEM"),
)


class DamagedHistoryError(Exception):
    """The file is not a history, or a part of it cannot be read back."""


class History:
    """The open store. Changes last once `commit` is called, and are dropped otherwise."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._has_links = bool(
            connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'links'").fetchone()
        )

    def versions(self) -> list[SkillVersion]:
        """Return every version, oldest first."""
        return self._select("")

    def intact_versions(self) -> Iterator[SkillVersion]:
        """Yield each version that can still be read from a damaged history, oldest first."""
        with suppress(sqlite3.DatabaseError):
            for row in self._connection.execute(f"SELECT {_COLUMNS} FROM versions ORDER BY id"):
                with suppress(DamagedHistoryError), _decoding():
                    yield _version_in(row)

    def versions_of(self, skill: int) -> list[SkillVersion]:
        """Return the versions of one skill, oldest first."""
        return self._select("WHERE skill = ?", skill)

    def latest_with_gains(self) -> list[SkillVersion]:
        """Return the last version of each skill that is not gone, and has gains that nobody agreed to."""
        return self._select(f"WHERE gains != '[]' AND NOT gone AND {_IS_LATEST}")

    def latest(self) -> list[SkillVersion]:
        """Return the last version of each skill, oldest first."""
        return self._select(f"WHERE {_IS_LATEST}")

    def versions_with(self, entries: Iterable[SkillEntry]) -> set[SkillVersion]:
        """Return the versions that have a file with the same bytes as one of these."""
        hashes = {_bytes(entry.content) for entry in entries if entry.kind is EntryKind.FILE}
        condition = "WHERE id IN (SELECT version FROM entries WHERE content = ?)"
        return {version for each in hashes for version in self._select(condition, each)}

    def contents(self, version: SkillVersion) -> Contents:
        """Return the entries of a version."""
        return self._entries(version.id)

    def base(self, digest: str) -> Contents | None:
        """Return an installed skill as its source had it, by the hash that the lock file has for it."""
        row = self._connection.execute("SELECT id FROM bases WHERE digest = ?", (digest,)).fetchone()
        return self._entries(row[0]) if row else None

    def base_digests(self) -> list[str]:
        return [digest for (digest,) in self._connection.execute("SELECT digest FROM bases")]

    def keep_base(self, digest: str, contents: Contents) -> None:
        """Store a base unless it is stored already. The caller has given its files to `keep_file`."""
        query = "INSERT OR IGNORE INTO bases SELECT coalesce(min(id), 0) - 1, ? FROM bases"
        cursor = self._connection.execute(query, (digest,))
        if cursor.rowcount and cursor.lastrowid:
            self._add_entries(cursor.lastrowid, contents)

    def drop_unused_bases(self) -> None:
        """Remove each base that no version was installed from."""
        with _decoding():
            origins = self._connection.execute("SELECT DISTINCT origin FROM versions WHERE origin NOT NULL")
            used = {json.loads(origin).get("hash") for (origin,) in origins}
        for base_id, digest in self._connection.execute("SELECT id, digest FROM bases").fetchall():
            if digest not in used:
                self._connection.execute("DELETE FROM bases WHERE id = ?", (base_id,))
                self._remove_entries(base_id)

    def _entries(self, owner: int) -> Contents:
        rows = self._connection.execute(
            "SELECT name, kind, mode, content FROM entries WHERE version = ?", (owner,)
        )
        with _decoding():
            decoded: list[Any] = decode(list[_EntryRow], rows.fetchall())
            entries = {name: SkillEntry(*fields) for name, *fields in decoded}
            query = "SELECT name, text FROM links WHERE version = ?"
            for name, text in self._connection.execute(query, (owner,)) if self._has_links else ():
                entries[_text(name)] = entries[_text(name)]._replace(link=_path(text))
            return entries

    def read(self, entry: SkillEntry) -> bytes:
        """Return the bytes of a file, after checking them against their hash."""
        query = "SELECT data FROM files WHERE hash = ?"
        row = self._connection.execute(query, (_bytes(entry.content),)).fetchone()
        with _decoding():
            data = zlib.decompress(row[0])
        if hashlib.sha256(data).hexdigest() != entry.content:
            raise DamagedHistoryError("a file differs from its hash")
        return data

    def keep_file(self, data: bytes) -> str:
        """Store the bytes of a file unless they are stored already, and return their hash."""
        digest = hashlib.sha256(data).hexdigest()
        if not self._connection.execute("SELECT 1 FROM files WHERE hash = ?", (_bytes(digest),)).fetchone():
            row = _bytes(digest), zlib.compress(data, _COMPRESSION)
            self._connection.execute("INSERT INTO files VALUES (?, ?)", row)
        return digest

    def stored_size(self, digest: str) -> int:
        """Return the bytes that the file with this hash takes."""
        query = "SELECT coalesce(sum(length(data)), 0) FROM files WHERE hash = ?"
        return int(self._connection.execute(query, (_bytes(digest),)).fetchone()[0])

    def damaged_entries(self) -> Iterator[SkillEntry]:
        """Read every stored file, and yield an entry for each that is missing or differs from its hash."""
        query = "SELECT DISTINCT content FROM entries WHERE kind = ?"
        for (digest,) in self._connection.execute(query, (EntryKind.FILE.value,)).fetchall():
            with _decoding():
                entry = SkillEntry(EntryKind.FILE, content=_text(digest))
            try:
                self.read(entry)
            except DamagedHistoryError:
                yield entry

    def repair_file(self, entry: SkillEntry, data: bytes) -> None:
        """Store the bytes of a file in the place of its damaged ones."""
        self._connection.execute("DELETE FROM files WHERE hash = ?", (_bytes(entry.content),))
        self.keep_file(data)

    def next_id(self) -> int:
        """Return the id for a new version. No id is given out twice."""
        row = self._connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'versions'").fetchone()
        return int(row[0]) + 1 if row else 1

    def add(self, version: SkillVersion, contents: Contents) -> None:
        """Store a new version. The caller has given each of its files to `keep_file`."""
        self.update(version)
        self._add_entries(version.id, contents)

    def _add_entries(self, owner: int, contents: Contents) -> None:
        self._connection.executemany(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
            (
                (owner, _bytes(name), entry.kind.value, entry.mode, _bytes(entry.content))
                for name, entry in contents.items()
            ),
        )
        if links := [
            (owner, _bytes(name), _bytes(each.link)) for name, each in contents.items() if each.link
        ]:
            self._connection.execute(_LINKS_TABLE)
            self._connection.executemany("INSERT INTO links VALUES (?, ?, ?)", links)
            self._has_links = True

    def update(self, version: SkillVersion) -> None:
        """Store the fields of a version, and leave its entries as they are."""
        query = f"INSERT OR REPLACE INTO versions ({_COLUMNS}) VALUES ({_PLACEHOLDERS})"
        self._connection.execute(query, encode(version, _VersionRow))

    def remove(self, versions: Iterable[SkillVersion]) -> None:
        """Remove these versions, and the bytes that no other version has."""
        for version in versions:
            self._connection.execute("DELETE FROM versions WHERE id = ?", (version.id,))
            self._remove_entries(version.id)

    def _remove_entries(self, owner: int) -> None:
        contents = self._entries(owner)
        self._connection.execute("DELETE FROM entries WHERE version = ?", (owner,))
        if self._has_links:
            self._connection.execute("DELETE FROM links WHERE version = ?", (owner,))
        self.drop_unused_files(contents)

    def drop_unused_files(self, contents: Contents) -> None:
        """Remove the bytes of each of these files that no version has."""
        self._connection.executemany(
            "DELETE FROM files WHERE hash = :hash"
            " AND NOT EXISTS (SELECT 1 FROM entries WHERE content = :hash)",
            ({"hash": _bytes(entry.content)} for entry in contents.values() if entry.kind is EntryKind.FILE),
        )

    def size(self) -> int:
        """Return the bytes that the file will have after a commit."""
        query = (
            "SELECT (page_count - freelist_count) * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(self._connection.execute(query).fetchone()[0])

    def check(self) -> None:
        """Read the whole file, and raise if its structure is damaged."""
        if self._connection.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
            raise DamagedHistoryError("its structure is broken")

    def commit(self) -> None:
        self._connection.commit()

    def _select(self, condition: str, *values: object) -> list[SkillVersion]:
        rows = self._connection.execute(f"SELECT {_COLUMNS} FROM versions {condition} ORDER BY id", values)
        with _decoding():
            return list(map(_version_in, rows.fetchall()))


def _path(data: bytes) -> str:
    """Return stored text that may become a path. Whatever the locale, raise if no path can hold it."""
    if b"\0" in (text := _text(data)).encode(errors="surrogateescape"):
        raise ValueError("a NUL in a path")
    return text


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def _in_present_home(path: str) -> str:
    return home().rstrip("/") + path[1:] if path.startswith("~") else path


def _stays_inside(path: str) -> bool:
    return not path or {"", ".", ".."}.isdisjoint(path.split("/"))


_Text = Annotated[str, Form(bytes, _text, _bytes)]
_Path = Annotated[str, Form(bytes, _path, _bytes)]
_Json = Annotated[Any, Form(str, json.loads, json.dumps)]
_Busy = Annotated[frozenset[str], Form(_Json, partial(decode, frozenset[str]), sorted)]
_Gains = Annotated[tuple[Any, ...], Form(_Json, partial(decode, tuple[StoredGain, ...]), list)]
_VersionRow = tuple[
    int,  # id
    int,  # skill
    _Text,  # name
    _Text,  # description
    _Text,  # root
    Annotated[str, Form(_Path, _in_present_home, tilde)],  # path, which follows a home that is moved
    Time,  # at
    _Text | None,  # cause
    Annotated[str, Rule(LockFileEntry.from_text, "an entry of a lock file")] | None,  # origin
    _Busy,
    str,  # stamp
    Time | None,  # ended
    Annotated[bool, Form(int, bool, int)],  # gone
    _Gains,
]
_EntryRow = tuple[
    Annotated[_Path, Rule(_stays_inside, "a path inside the skill")],
    EntryKind,
    Annotated[int, Rule(lambda mode: 0 <= mode <= 0o7777, "a mode")],
    _Path,  # content
]


@lru_cache(maxsize=16_384)  # the daemon's recorder reads nearly the same rows for each change
def _version_in(row: tuple[object, ...]) -> SkillVersion:
    return SkillVersion._make(decode(_VersionRow, row))


@contextmanager
def _decoding() -> Iterator[None]:
    """Take a stored value that cannot be decoded for damage."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, zlib.error) as failure:
        raise DamagedHistoryError("a stored value cannot be read") from failure


def unavailable(path: str, cause: str) -> SkilldError:
    """Return the error for a history that cannot be opened or written just now."""
    return SkilldError(
        "history-unavailable",
        path,
        f"The history, {tilde(path)}, cannot be used: {cause}. Changes to skills are not being recorded.",
        Remedy("Free some space, or fix the permissions of the file and its folder.", then_sync("Then")),
    )


@contextmanager
def open_database(path: str, create: bool) -> Iterator[History]:
    """Open the history. Without `create`, a missing file stays missing and reads as empty.

    This raises DamagedHistoryError or SkilldError, also for what fails inside the `with` block.
    """
    is_new = not os.path.lexists(path)
    if is_new and create:
        _create_private_file(path)
    try:
        with closing(sqlite3.connect(":memory:" if is_new and not create else path)) as connection:
            _prepare(connection, path)
            yield History(connection)
    except sqlite3.DatabaseError as failure:
        if getattr(failure, "sqlite_errorname", "").startswith(_PASSING_FAILURES):
            raise unavailable(path, str(failure)) from failure
        raise DamagedHistoryError(str(failure)) from failure


def _create_private_file(path: str) -> None:
    """Create the empty file, as SQLite would let others read it. Its journal gets the same mode."""
    try:
        make_private_folder(os.path.dirname(path))
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    except OSError as failure:
        raise unavailable(path, reason(failure)) from failure


def _prepare(connection: sqlite3.Connection, path: str) -> None:
    """Check the format version, and create the tables in an empty file."""
    connection.execute("PRAGMA secure_delete = ON")  # what is removed is overwritten with zeros
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise too_new(path, version)
    if version < VERSION:
        if connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise DamagedHistoryError("it is another program's database")
        connection.executescript(_SCHEMA)
