"""Reads the agents' own settings files, which a shadow home hides from a probe."""

import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from skilld.system.files import read_file
from skilld.text import decode

_MOST_BYTES = 32 << 20


class Switch(NamedTuple):
    """A choice about one skill, made in the agent."""

    skill: str  # its name, a pattern for it, or the path of its SKILL.md
    state: str  # `off`, or the agent's own word
    file: str
    key: str


def read_settings(path: str) -> dict[str, Any]:
    """TOML, or JSON as loose as the agents take it. A file that cannot be read has no settings."""
    try:
        text = decode(read_file(path, _MOST_BYTES))
        content = _toml(text) if path.endswith(".toml") else _json(text)
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _toml(text: str) -> object:
    import tomllib

    return tomllib.loads(text)


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        import json5

        return json5.loads(text)


def dig(content: Any, key: str) -> Any:
    """What is under a dotted key, or None."""
    for step in key.split("."):
        content = content.get(step) if isinstance(content, dict) else None
    return content


def table(content: object, key: str) -> dict[str, Any]:
    """What is under a dotted key, if it is a table."""
    value = dig(content, key)
    return value if isinstance(value, dict) else {}


def items(content: object, key: str) -> list[Any]:
    value = dig(content, key)
    return value if isinstance(value, list) else []


def listed_as_off(file: str, key: str) -> Iterable[Switch]:
    return (
        Switch(name, "off", file, key) for name in items(read_settings(file), key) if isinstance(name, str)
    )


def names_in(folder: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        return []


def cached_plugins(home: str) -> set[str]:
    """`plugin@marketplace` for each in plugins/cache. A cached plugin is not thereby installed."""
    cache = f"{home}/plugins/cache"
    return {f"{plugin}@{market}" for market in names_in(cache) for plugin in names_in(f"{cache}/{market}")}
