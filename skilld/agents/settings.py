"""Reads the agents' own settings files. A probe runs in a temporary home, so it does not see them."""

import functools
import json
import os
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from skilld.base.files import read_file
from skilld.base.noting import note_content
from skilld.base.text import decode

_MOST_BYTES = 32 << 20
_MOST_JSON5_CHARACTERS = 256 << 10  # its parser needs 20 seconds for a megabyte


class Switch(NamedTuple):
    """A setting in the agent that switches a skill off, or limits its use."""

    skill: str  # its name, a pattern for it, or the path of its SKILL.md
    state: str  # `off`, or the agent's own word
    file: str  # the settings file
    key: str  # where in that file the setting is


class Choices(NamedTuple):
    """The settings and variables of the user's that are carried over to a scratch home."""

    files: Mapping[str, dict[str, Any]]
    variables: Mapping[str, str]

    def value(self, key: str) -> Any:
        """Return the value of a dotted key, from the last file that has it, or None."""
        values = (value_at(content, key) for content in reversed(list(self.files.values())))
        return next((value for value in values if value is not None), None)

    def text(self, *keys: str) -> str:
        """Return the first of these variables or dotted keys that holds text, or an empty string."""
        values = (self.variables.get(key) or self.value(key) for key in keys)
        return next((value for value in values if isinstance(value, str) and value.isprintable()), "")

    def number(self, *keys: str) -> float | None:
        """Return the first of these variables or dotted keys that holds a positive number, or None."""
        for value in (self.variables.get(key) or self.value(key) for key in keys):
            if str(value).replace(".", "", 1).isdecimal() and 0 < float(value) < 1e12:
                return float(value)
        return None


def read_settings(path: str) -> dict[str, Any]:
    """Return the settings in a TOML or JSON file. A file that cannot be read or parsed has none."""
    try:
        text = decode(read_file(path, _MOST_BYTES))
        content = tomllib.loads(text) if path.endswith(".toml") else parse_json(text)
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def parse_json(text: str) -> object:
    """Parse JSON. As in the agents, it may have comments and trailing commas, unless it is very large."""
    try:
        return json.loads(text)
    except ValueError:
        if len(text) > _MOST_JSON5_CHARACTERS:
            raise
        return json.loads(_as_plain_json(text))


@functools.lru_cache(maxsize=8)
def _as_plain_json(text: str) -> str:
    """Return JSON5 as JSON, or `null` if it is not valid. A command can read one file many times."""
    import json5  # slow to import, and seldom needed

    try:
        return json.dumps(json5.loads(text))
    except (ValueError, RecursionError):
        return "null"


def value_at(content: Any, key: str) -> Any:
    """Return the value under a dotted key such as `skills.disabled`, or None if there is none."""
    for step in key.split("."):
        content = content.get(step) if isinstance(content, dict) else None
    return content


def table(content: object, key: str) -> dict[str, Any]:
    """Return the table under a dotted key. Any other value counts as an empty table."""
    value = value_at(content, key)
    return value if isinstance(value, dict) else {}


def items(content: object, key: str) -> list[Any]:
    """Return the list under a dotted key. Any other value counts as an empty list."""
    value = value_at(content, key)
    return value if isinstance(value, list) else []


def listed_as_off(file: str, key: str) -> Iterable[Switch]:
    """Return a switch for each skill in a setting that lists disabled skills."""
    return (
        Switch(name, "off", file, key) for name in items(read_settings(file), key) if isinstance(name, str)
    )


def names_in(folder: str) -> list[str]:
    """Return the sorted names in a folder, without dot-entries. A folder that cannot be read has none."""
    note_content(folder)
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        return []
