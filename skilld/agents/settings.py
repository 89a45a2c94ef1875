"""Reads the agents' own settings files. A probe runs in a temporary home, so it does not see them."""

import functools
import json
import os
import tomllib
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from skilld.system.files import read_file
from skilld.system.paths import real_path
from skilld.text import decode, matches_shell_pattern

_MOST_BYTES = 32 << 20
_MOST_JSON5_CHARACTERS = 256 << 10  # its parser needs 20 seconds for a megabyte


class Switch(NamedTuple):
    """A setting in the agent that switches a skill off, or limits its use."""

    skill: str  # its name, a pattern for it, or the path of its SKILL.md
    state: str  # `off`, or the agent's own word
    file: str  # the settings file
    key: str  # where in that file the setting is
    ignores_case: bool = False

    def has_name(self, name: str) -> bool:
        pattern, name = (self.skill.lower(), name.lower()) if self.ignores_case else (self.skill, name)
        return matches_shell_pattern(name, pattern) if "*" in pattern else name == pattern

    def real_folder(self) -> str | None:
        """Return the skill's real folder, if the switch gives a path."""
        if not self.skill.startswith(("/", "~/")):
            return None
        try:
            return real_path(os.path.expanduser(self.skill.removesuffix("/SKILL.md")))
        except ValueError:  # it has a character that no path can have
            return None


class SwitchList:
    """One agent's switches, in which a later one overrides an earlier one."""

    def __init__(self, switches: Iterable[Switch]) -> None:
        self.switches = list(switches)
        self._reals = {switch: switch.real_folder() for switch in self.switches}

    def deciding(self, names: Collection[str], real: str) -> Switch | None:
        """Return the switch that decides about the skill with these names and this real folder, if any."""
        for switch in reversed(self.switches):
            if any(map(switch.has_name, names)) or self._reals[switch] == real:
                return switch
        return None


def read_settings(path: str) -> dict[str, Any]:
    """Return the settings in a TOML or JSON file. A file that cannot be read or parsed has none."""
    try:
        text = decode(read_file(path, _MOST_BYTES))
        content = tomllib.loads(text) if path.endswith(".toml") else _parse_json(text)
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _parse_json(text: str) -> object:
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


def all_off_except(allowed: Iterable[object], file: str, key: str) -> list[Switch]:
    """Return the switches for a setting that lists the only skills that are on."""
    return [Switch("*", "off", file, key), *(Switch(str(name), "on", file, key) for name in allowed)]


def names_in(folder: str) -> list[str]:
    """Return the sorted names in a folder, without dot-entries. A folder that cannot be read has none."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    except OSError:
        return []


def cached_plugins(home: str) -> set[str]:
    """Return `plugin@marketplace` for each plugin in the agent's cache. Some may not be installed."""
    cache = f"{home}/plugins/cache"
    return {f"{plugin}@{market}" for market in names_in(cache) for plugin in names_in(f"{cache}/{market}")}
