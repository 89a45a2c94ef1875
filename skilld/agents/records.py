"""Describes what an agent records: its conversations, the uses of skills in them, and its plugins."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple


class Call(NamedTuple):
    """One use of a skill in a conversation."""

    skill: object  # the name as it is in the record; its type has not been checked
    id: object = None  # equal for all copies of one call


class Records(NamedTuple):
    """Conversations that are stored as one file each, with one JSON object on each line."""

    patterns: tuple[str, ...]  # globs below the agent's own folder
    clues: tuple[bytes, ...]  # only a line that contains one of these is parsed
    calls: Callable[[dict[str, Any]], Iterable[Call]]  # may raise for a record of another shape
    complete: bool = True  # False if the model can use a skill and leave no such record


class Tables(NamedTuple):
    """The tables in which one version of an agent stores its conversations. Times are in milliseconds."""

    name: str  # of a table that only this version creates
    sessions: str  # a query for each session's id, folder, first time and last time
    records: str  # a query for the session, message id, time and JSON of each record that may hold a call
    calls: Callable[[dict[str, Any]], Iterable[Call]]  # a call's id need only be unique in its message


class Database(NamedTuple):
    """Conversations that are stored in SQLite."""

    file: str  # below XDG_DATA_HOME
    versions: tuple[Tables, ...]  # oldest first; after an upgrade the file has the tables of several


class Totals(NamedTuple):
    """The counts that an agent keeps of the calls of skills, even after it has deleted their records."""

    calls: Mapping[str, int]  # by the name that was called
    last_calls: Mapping[str, float]  # the Unix time, by that name
    since: float | None  # when it began to count


class Plugin(NamedTuple):
    """A plugin of an agent."""

    id: str
    installed: bool
    enabled: bool | None  # None where the agent keeps no record of it
    cached: bool = False
    path: str | None = None  # the folder of the installed version
    scope: str = "user"


def texts_of(content: object) -> list[str]:
    """Return the texts in a message's content, which is a string or a list of parts. Skip tool results."""
    if isinstance(content, str):
        return [content]
    parts = content if isinstance(content, list) else ()
    return [part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str)]


def skill_expanded_in(text: str) -> str | None:
    """Return the skill that Qwen or OpenCode put into this text for `/NAME`, by the name of its folder."""
    found = re.search(
        r"^Base directory for this skill: (.+)\n(?:Important: |Relative paths )", text, re.MULTILINE
    )
    return os.path.basename(found[1].rstrip("/")) if found else None
