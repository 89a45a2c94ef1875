"""Typed access to one TOML table, with errors that name the file, the key and the remedy."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from skilld.clock import parse_duration
from skilld.problems import InputError
from skilld.system.paths import absolute, tilde
from skilld.text import did_you_mean, join_words, nearest

T = TypeVar("T")

_VARIABLE = r"\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}"
_LONGEST = 366 * 86400.0


class Document:
    """The file that the tables come from, and the variables that they have used."""

    def __init__(self, path: str, environment: Mapping[str, str]) -> None:
        self.path = path
        self.environment = environment
        self.variables: dict[str, str] = {}
        self.patterns: list[str] = []  # each name or pattern that is matched against skills or files

    def invalid(self, fault: str, remedy: str) -> InputError:
        return InputError("config-invalid", self.path, f"{tilde(self.path)}: {fault}.", remedy)


class Table:
    def __init__(self, document: Document, content: dict[str, Any], keys: Collection[str], title: str = ""):
        self._document = document
        self._content = content
        self._title = title
        for key in content:
            if key not in keys:
                raise self.invalid(key, "is not a known key", self._remedy_for_unknown(key, keys))

    def _remedy_for_unknown(self, key: str, keys: Collection[str]) -> str:
        if key == "agents" and self._title and "agent" not in keys:
            return "Move it to the top of the file: a key belongs to the [table] above it."
        guess = "".join(f"Did you mean {match}? " for match in nearest(key, keys, most=1))
        return f"{guess}The keys here are {join_words(keys)}."

    def invalid(self, key: str, fault: str, remedy: str) -> InputError:
        place = f"`{key}` in {self._title}" if self._title else f"`{key}`"
        return self._document.invalid(f"{place} {fault}", remedy)

    def _get(self, key: str, kind: type[T], noun: str, example: str) -> T | None:
        value = self._content.get(key)
        if value is None or isinstance(value, kind):
            return value
        raise self.invalid(key, f"must be {noun}", f"Write it like this:  {example}")

    def flag(self, key: str) -> bool:
        return bool(self._get(key, bool, "true or false, without quotes", f"{key} = true"))

    def text(self, key: str) -> str | None:
        value = self._get(key, str, "text in quotes", f'{key} = "..."')
        return None if value is None else self._usable(key, value)

    def texts(self, key: str) -> tuple[str, ...] | None:
        example = f'{key} = ["...", "..."]'
        values = self._get(key, list, "a list", example)
        if values is None:
            return None
        if not all(isinstance(value, str) for value in values):
            raise self.invalid(key, "must hold only text in quotes", f"Write it like this:  {example}")
        return tuple(self._usable(key, value) for value in values)

    def patterns(self, key: str) -> tuple[str, ...] | None:
        values = self.texts(key)
        self._document.patterns += values or ()
        return values

    def _usable(self, key: str, value: str) -> str:
        if not value.strip() or "\0" in value:
            raise self.invalid(key, "has an empty or unusable value", "Give it a value, or remove it.")
        return value

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        value = self.text(key)
        return None if value is None else self._chosen(key, value, choices)

    def choices(self, key: str, choices: Collection[str]) -> tuple[str, ...] | None:
        values = self.texts(key)
        if values is None:
            return None
        return tuple(dict.fromkeys(self._chosen(key, value, choices) for value in values))

    def _chosen(self, key: str, value: str, choices: Collection[str]) -> str:
        if (chosen := value.strip().lower()) in choices:
            return chosen
        remedy = did_you_mean(value, choices, f"Choose from {join_words(choices, 'or')}.")
        raise self.invalid(key, f'cannot be "{value}"', remedy)

    def duration(self, key: str, default: str) -> float:
        value = self._content.get(key, default)
        seconds = parse_duration(value) if isinstance(value, str) else None
        if seconds is None or not 0.1 <= seconds <= _LONGEST:
            raise self.invalid(
                key,
                "must be a duration with a unit (ms, s, m, h or d), from 100ms to a year",
                f'Write it like this:  {key} = "{default}"',
            )
        return seconds

    def interval(self, key: str, default: str) -> float | None:
        """A duration, or None for "off"."""
        return None if self._content.get(key) == "off" else self.duration(key, default)

    def path(self, key: str) -> str | None:
        value = self.text(key)
        return None if value is None else self._expand(key, value)

    def required_path(self, key: str) -> str:
        if (path := self.path(key)) is None:
            raise self.invalid(key, "is missing", f'Add it:  {key} = "~/some/folder"')
        return path

    def paths(self, key: str) -> tuple[str, ...]:
        return tuple(self._expand(key, value) for value in self.texts(key) or ())

    def command(self, key: str) -> tuple[str, ...]:
        """A program and its arguments. Only the program is a path, and only if it has a slash."""
        program, *arguments = self.texts(key) or ("",)
        if not program:
            return ()
        return (self._expand(key, program) if "/" in program else program, *arguments)

    def _expand(self, key: str, value: str) -> str:
        def substitute(match: re.Match[str]) -> str:
            if (name := match[1] or match[2]) is None:
                return "$"
            if not (found := self._document.environment.get(name)):
                raise self.invalid(
                    key,
                    f"uses ${name}, which is not set",
                    "Set it and run `skilld sync`, or write the path out. `$$` is a plain dollar sign.",
                )
            self._document.variables[name] = found
            return found

        expanded = re.sub(_VARIABLE, substitute, value) if "$" in value else value
        if os.path.expanduser(expanded).startswith("~"):
            raise self.invalid(key, f"names the home of an unknown user: {value}", "Your own home is ~/")
        return absolute(expanded, self._document.path.rpartition("/")[0] or "/")

    def table(self, key: str, keys: Collection[str]) -> "Table":
        content = self._get(key, dict, "a table", f"[{key}]")
        return Table(self._document, content or {}, keys, f"[{key}]")

    def tables(self, key: str, keys: Collection[str]) -> list["Table"]:
        example = f'[[{key}]] on one line, and path = "..." on the next'
        entries = self._get(key, list, "a list of tables, with double brackets", example) or []
        if not all(isinstance(entry, dict) for entry in entries):
            raise self.invalid(key, "must be a list of tables", f"Write it like this:  {example}")
        return [
            Table(self._document, entry, keys, f"[[{key}]] number {number}")
            for number, entry in enumerate(entries, 1)
        ]

    def named_tables(self, key: str, keys: Collection[str]) -> dict[str, "Table"]:
        content = self._get(key, dict, "a table for each name", f"[{key}.NAME]") or {}
        self._document.patterns += content
        for name, entry in content.items():
            if not isinstance(entry, dict):
                raise self.invalid(f"{key}.{name}", "must be a table", f"Write it like this:  [{key}.NAME]")
        return {
            name: Table(self._document, entry, keys, f"[{key}.{name}]") for name, entry in content.items()
        }
