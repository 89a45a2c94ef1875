"""Reads the values of a table that a person wrote, with errors that name the file, the key and the remedy."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from skilld.base.clock import parse_duration
from skilld.base.paths import absolute, tilde
from skilld.base.problems import InputError, SkilldError
from skilld.base.requests import Sync
from skilld.base.text import did_you_mean, join_words, matches_shell_pattern, nearest
from skilld.config.machine import system_name

T = TypeVar("T")


class TypedValues(dict[str, Any], ABC):
    """Looks values up by key, and raises if one is not of the expected type.

    The checks are here. A subclass words the errors for its file format.
    """

    @abstractmethod
    def _check_text(self, key: str, text: str) -> None:
        """Raise if this file format does not accept the text, as the key's value or in its list."""

    @abstractmethod
    def _wrong_type(self, key: str, kind: type, item_kind: type | None) -> SkilldError:
        """Return the error for a value that is not a `kind`, or whose items are not each an `item_kind`."""

    def optional(self, key: str, kind: type[T], item_kind: type | None = None) -> T | None:
        """Return the value, or None if it is missing. `item_kind` is that of the items of a list."""
        value: T | None = self.get(key)
        if value is None:
            return None
        items = value if isinstance(value, list) else []
        # The type must match exactly, because `isinstance` takes `true` for a number.
        if type(value) is not kind or (item_kind and any(type(item) is not item_kind for item in items)):
            raise self._wrong_type(key, kind, item_kind)
        for each in (value, *items):
            if isinstance(each, str):
                self._check_text(key, each)
        return value

    def optional_list(self, key: str, item_kind: type[T]) -> tuple[T, ...] | None:
        """Return the items of a list, or None if it is missing."""
        items = self.optional(key, list, item_kind)
        return None if items is None else tuple(items)

    def flag(self, key: str, default: bool = False) -> bool:
        """Return a true-or-false value, or the default if it is missing."""
        value = self.optional(key, bool)
        return default if value is None else value

    def text(self, key: str) -> str | None:
        """Return a text, or None if it is missing."""
        return self.optional(key, str)

    def texts(self, key: str) -> tuple[str, ...]:
        """Return a list of texts. A missing list is empty."""
        return self.optional_list(key, str) or ()


_VARIABLE = r"\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}"
_SIZE = r"(\d{1,12}(?:\.\d{1,9})?) *([a-z]+)"
_BYTES_PER_UNIT = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_SHORTEST_SECONDS = 0.1
_LONGEST_SECONDS = 366 * 86400.0
# For each type, and the type of its items: what an error calls it, and an example of it.
_TYPE_WORDING: dict[tuple[type, type | None], tuple[str, str]] = {
    (bool, None): ("true or false, without quotes", "{key} = true"),
    (str, None): ("text in quotes", '{key} = "..."'),
    (list, str): ("a list of texts in quotes", '{key} = ["...", "..."]'),
    (list, dict): (
        "a list of tables, with double brackets",
        '[[{key}]] on one line, and path = "..." on the next',
    ),
    (dict, None): ("a table", "[{key}]"),
    (dict, dict): ("a table for each name", "[{key}.NAME]"),
}


class Document:
    """The config file that the tables come from. It collects the variables and patterns that they use."""

    def __init__(self, path: str, environment: Mapping[str, str], host: str = "") -> None:
        self.path = path
        self._stored_host = host
        self.host = ""  # this machine's name, once a table has needed it
        self.environment = environment
        self.variables: dict[str, str] = {}
        self.patterns: list[str] = []  # each name or pattern that is matched against skills or files

    def is_this_host(self, patterns: Collection[str]) -> bool:
        self.host = self.host or self._stored_host or system_name()
        return any(matches_shell_pattern(self.host.casefold(), pattern.casefold()) for pattern in patterns)

    def invalid(self, fault: str, remedy: str) -> InputError:
        """Return an error about the file as a whole."""
        return InputError("config-invalid", self.path, f"{tilde(self.path)}: {fault}.", remedy)


class Table(TypedValues):
    """One table of the config. Making it raises if it has a key that is not in `keys`.

    `title` is what an error calls it, like `[daemon]`. It is empty for the top of the file.
    """

    def __init__(self, document: Document, content: dict[str, Any], keys: Collection[str], title: str = ""):
        super().__init__(content)
        self._document = document
        self._title = title
        for key in content:
            if key not in keys:
                raise self.invalid(key, "is not a known key", self._remedy_for_unknown(key, keys))

    def _remedy_for_unknown(self, key: str, keys: Collection[str]) -> str:
        if key == "agents" and self._title and "agent" not in keys:
            return "Move it to the top of the file: a key belongs to the [table] above it."
        matches = nearest(key, keys, most=1)
        guess = f"Did you mean {matches[0]}? " if matches else ""
        return f"{guess}The keys here are {join_words(keys)}."

    def invalid(self, key: str, fault: str, remedy: str) -> InputError:
        """Return an error about one key. `fault` goes on from the key's name, as in "is missing"."""
        place = f"`{key}` in {self._title}" if self._title else f"`{key}`"
        return self._document.invalid(f"{place} {fault}", remedy)

    def _check_text(self, key: str, text: str) -> None:
        if not text.strip() or "\0" in text:
            raise self.invalid(key, "has an empty or unusable value", "Give it a value, or remove it.")

    def _wrong_type(self, key: str, kind: type, item_kind: type | None) -> InputError:
        noun, example = _TYPE_WORDING[kind, item_kind]
        return self.invalid(key, f"must be {noun}", f"Write it like this:  {example.format(key=key)}")

    def patterns(self, key: str) -> tuple[str, ...] | None:
        """Return a list of patterns, or None if it is missing. They are checked for stray spaces later."""
        values = self.optional_list(key, str)
        self._document.patterns += values or ()
        return values

    def is_for_this_host(self) -> bool:
        """Tell whether the table applies here: it has no `hosts`, or one of those is this machine."""
        patterns = self.patterns("hosts")
        return patterns is None or self._document.is_this_host(patterns)

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        """Return the choice that the value names, ignoring case, or None if it is missing."""
        value = self.text(key)
        return None if value is None else self._chosen(key, value, choices)

    def choices(self, key: str, choices: Collection[str]) -> tuple[str, ...] | None:
        """Return the choices that a list names, each once, or None if it is missing."""
        values = self.optional_list(key, str)
        if values is None:
            return None
        return tuple(dict.fromkeys(self._chosen(key, value, choices) for value in values))

    def _chosen(self, key: str, value: str, choices: Collection[str]) -> str:
        if (chosen := value.strip().lower()) in choices:
            return chosen
        remedy = did_you_mean(value, choices, f"Choose from {join_words(choices, 'or')}.")
        raise self.invalid(key, f'cannot be "{value}"', remedy)

    def duration(self, key: str, default: str) -> float:
        """Return a duration like "5m" in seconds."""
        value = self.get(key, default)
        seconds = parse_duration(value) if isinstance(value, str) else None
        if seconds is None or not _SHORTEST_SECONDS <= seconds <= _LONGEST_SECONDS:
            raise self.invalid(
                key,
                "must be a duration with a unit (ms, s, m, h or d), from 100ms to a year",
                f'Write it like this:  {key} = "{default}"',
            )
        return seconds

    def interval(self, key: str, default: str) -> float | None:
        """Return a duration in seconds, or None for "off"."""
        return None if self.get(key) == "off" else self.duration(key, default)

    def size(self, key: str, default: str) -> int:
        """Return a size like "500 MiB" in bytes."""
        value = self.get(key, default)
        match = re.fullmatch(_SIZE, value.strip().lower()) if isinstance(value, str) else None
        if not (match and match[2] in _BYTES_PER_UNIT and float(match[1])):
            raise self.invalid(
                key,
                "must be a size above zero with a unit (B, kB, MB, GB, KiB, MiB or GiB)",
                f'Write it like this:  {key} = "{default}"',
            )
        return int(float(match[1]) * _BYTES_PER_UNIT[match[2]])

    def path(self, key: str) -> str | None:
        """Return an absolute path, or None if it is missing."""
        value = self.text(key)
        return None if value is None else self._expand(key, value)

    def required_path(self, key: str) -> str:
        if (path := self.path(key)) is None:
            raise self.invalid(key, "is missing", f'Add it:  {key} = "~/some/folder"')
        return path

    def paths(self, key: str) -> tuple[str, ...]:
        return tuple(self._expand(key, value) for value in self.texts(key))

    def command(self, key: str) -> tuple[str, ...]:
        """Return a program and its arguments. Only the program is expanded as a path, if it has a slash."""
        words = self.texts(key)
        if not words:
            return ()
        program, *arguments = words
        return (self._expand(key, program) if "/" in program else program, *arguments)

    def _expand(self, key: str, value: str) -> str:
        """Return the path with `~` and `$VAR` expanded. A relative one starts at the config's folder."""

        def substitute(match: re.Match[str]) -> str:
            if (name := match[1] or match[2]) is None:
                return "$"
            if not (found := self._document.environment.get(name)):
                raise self.invalid(
                    key,
                    f"uses ${name}, which is not set",
                    f"Set it and run `{Sync()}`, or write the path out. `$$` is a plain dollar sign.",
                )
            self._document.variables[name] = found
            return found

        expanded = re.sub(_VARIABLE, substitute, value) if "$" in value else value
        if os.path.expanduser(expanded).startswith("~"):
            raise self.invalid(key, f"names the home of an unknown user: {value}", "Your own home is ~/")
        return absolute(expanded, self._document.path.rpartition("/")[0] or "/")

    def table(self, key: str, keys: Collection[str]) -> "Table":
        """Return the table `[key]`, which may have these keys. A missing one is empty."""
        content = self.optional(key, dict)
        return Table(self._document, content or {}, keys, f"[{key}]")

    def tables(self, key: str, keys: Collection[str]) -> list["Table"]:
        """Return the tables `[[key]]`, which may have these keys."""
        entries = self.optional_list(key, dict) or ()
        return [
            Table(self._document, entry, keys, f"[[{key}]] number {number}")
            for number, entry in enumerate(entries, 1)
        ]

    def named_tables(self, key: str, keys: Collection[str]) -> dict[str, "Table"]:
        """Return the tables `[key.NAME]` by name, which may have these keys."""
        content = self.optional(key, dict, item_kind=dict) or {}
        self._document.patterns += content
        for name, entry in content.items():
            if not isinstance(entry, dict):
                raise self.invalid(f"{key}.{name}", "must be a table", f"Write it like this:  [{key}.NAME]")
        return {
            name: Table(self._document, entry, keys, f"[{key}.{name}]") for name, entry in content.items()
        }
