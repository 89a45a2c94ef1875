"""Where an agent records its conversations, and what a use of a skill looks like there."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Call(NamedTuple):
    skill: object  # as the record has it, and so not yet to be trusted
    id: object = None  # the same for each copy of one call


class Records(NamedTuple):
    """One JSON object a line, and one file for each conversation."""

    pattern: str  # a glob below the agent's own folder
    clues: tuple[bytes, ...]  # a line without any of these is not even parsed
    calls: Callable[[dict[str, Any]], Iterable[Call]]  # may raise for a record of another shape
    complete: bool = True  # False if the model can use a skill and leave no such record


class Database(NamedTuple):
    """SQLite. Times are in milliseconds."""

    file: str  # below XDG_DATA_HOME
    sessions: str  # a query for id, folder, first and last time
    calls: str  # and one for session, id, time and skill


class Plugin(NamedTuple):
    id: str
    installed: bool
    enabled: bool | None  # None where the agent keeps no record of it
    cached: bool = False
    path: str | None = None  # the folder of the installed version
    scope: str = "user"


def texts_of(content: object) -> list[str]:
    """A message's own text, which is a string or a list of parts. Tool results are not among it."""
    if isinstance(content, str):
        return [content]
    parts = content if isinstance(content, list) else ()
    return [part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str)]
