"""Reads the few settings of the user's that change what an agent's model gets.

Only the keys and variables that a recipe names are read, so no secret reaches a scratch home.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from skilld.agents.model import Folders
from skilld.agents.settings import read_settings, value_at


class Carried(NamedTuple):
    """Names what is carried over to the scratch home. In a dotted key, `*` stands for every name or item."""

    files: Mapping[str, Sequence[str]]  # the keys, by a file's path from the agent's own folder
    variables: tuple[str, ...] = ()
    # Keys that the agent rewrites as it is used. A change to them does not put a result out of date.
    usage_files: Mapping[str, Sequence[str]] = {}


class Choices(NamedTuple):
    """The values of what is carried over."""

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


def read_choices(carried: Carried, folders: Folders, with_usage: bool = False) -> Choices:
    """Read the choices from the agent's real folder, and from this process's environment."""
    files = {}
    for name, keys in {**carried.files, **(carried.usage_files if with_usage else {})}.items():
        content = read_settings(os.path.normpath(f"{folders.home}/{name}"))
        if picked := _picked(content, [key.split(".") for key in keys]):
            files[name] = picked
    return Choices(files, {name: os.environ[name] for name in carried.variables if name in os.environ})


def _picked(value: Any, keys: Sequence[Sequence[str]]) -> Any:
    """Return only the parts of a value that these keys lead to, or None. Each key is a list of its steps.

    A key takes a plain value or a list of those. It never takes a whole table, which could hold a secret.
    """
    ends_here = [key for key in keys if not key]

    def keys_below(name: str) -> list[Sequence[str]]:
        return [key[1:] for key in keys if key and key[0] in (name, "*")]

    if isinstance(value, list):
        items = [kept for item in value if (kept := _picked(item, ends_here + keys_below("*"))) is not None]
        return items if items or ends_here else None  # an empty list can mean that nothing is allowed
    if isinstance(value, dict):
        parts = {name: _picked(part, below) for name, part in value.items() if (below := keys_below(name))}
        return {name: part for name, part in parts.items() if part is not None} or None
    return value if ends_here and isinstance(value, str | int | float) else None


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of `base` with those of `changes` on top, table by table."""
    result = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both_tables else value
    return result
