"""Reads a checkout's JSON files. Every error about one names the file and the line."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self, TypeVar

from skilld.base.git.conflicts import conflict_line
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.text import join_words, nearest
from skilld.config.table import TypedValues

T = TypeVar("T")
_TYPE_NAMES = {str: "text in quotes", bool: "true or false", int: "a whole number", list: "a list"}
# Strings are matched so that the braces inside them are skipped. The closing quote is optional,
# so that a broken file is still scanned only once.
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
# `json` can read deeper nesting than it can write, and `.exobrain.json` is written back.
_MAX_DEPTH = 500
_TOO_DEEP_OR_LONG = "it is nested too deep, or has a number that is too long"


class JsonFile:
    """The text of a JSON file, in which an object's line can be looked up."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @cached_property
    def _object_spans(self) -> list[tuple[int, int]]:
        """The start and end offset of each object, in the order of the closing braces."""
        spans, open_braces = [], []
        for match in _STRING_OR_BRACE.finditer(self.text):
            if match[0] == "{":
                open_braces.append(match.end())
            elif match[0] == "}" and open_braces:
                spans.append((open_braces.pop(), match.end()))
        return spans

    def line_of(self, object_index: int, key: str) -> int:
        """Return the line of a key in an object, or the object's first line if the key is not found."""
        start, end = self._object_spans[object_index]
        key_offset = self.text.find(f'"{key}"', start, end) if key else -1
        return self.text.count("\n", 0, max(key_offset, start)) + 1


class JsonObject(TypedValues):
    """One object of a JSON file, with typed access to its values.

    `json` does not tell where an object is. But it builds each one at its closing brace, so the number
    of objects built before this one is enough to find it in the text when there is a fault to report.
    """

    file = JsonFile("", "{}")  # for an empty object that stands in for a missing one
    index = 0

    @property
    def path(self) -> str:
        return self.file.path

    def line(self, key: str = "") -> int:
        """Return the line of the key, or else the line on which this object starts."""
        return self.file.line_of(self.index, key)

    def fault(self, fault: str, key: str = "") -> SkilldError:
        """Return an error that points to the key's line."""
        return _bad_file(self.path, self.line(key), fault)

    def _check_text(self, key: str, text: str) -> None:
        # JSON can spell a NUL and half a surrogate pair, but no path or program argument can hold them.
        if not text.isprintable() and any(char == "\0" or "\ud800" <= char <= "\udfff" for char in text):
            raise self.fault(f"`{key}` holds a character that is not allowed in text", key)

    def _wrong_type(self, key: str, kind: type, item_kind: type | None) -> SkilldError:
        items = "" if item_kind is None else " of texts" if item_kind is str else " of objects in braces"
        return self.fault(f"`{key}` must be {_TYPE_NAMES.get(kind, 'an object in braces')}{items}", key)

    def required(self, key: str, kind: type[T]) -> T:
        """Return the value. Raise if it is missing, an empty text or an empty list."""
        value = self.optional(key, kind)
        if value is None or value in ("", []):
            raise self.fault(f"`{key}` is missing or empty", key)
        return value

    def choice(self, key: str, choices: Sequence[str]) -> str:
        """Return a required text that is exactly one of the choices."""
        value = self.required(key, str)
        if value not in choices:
            raise self.fault(f"`{key}` is {value[:60]!r}, and must be {join_words(choices, 'or')}", key)
        return value

    def objects(self, key: str) -> tuple["JsonObject", ...]:
        """Return a list of objects. A missing list is empty."""
        return self.optional_list(key, JsonObject) or ()

    def check_spelling(self, *known: str) -> Self:
        """Raise if a key looks like a misspelling of a known one. Return the object itself.

        Other unknown keys are allowed, because other tools add their own. A misspelling is not,
        because a misspelt `skipAgents` would show a skill to the agent that it should be hidden from.
        """
        for key in self.keys() - known:
            if meant := nearest(key[:100], (each for each in known if each not in self), cutoff=0.85):
                raise self.fault(f"`{key}` is not a known key, but `{meant[0]}` is", key)
        return self


def parse(path: str, text: str) -> JsonObject:
    """Return the object that the text holds. Raise if it is anything else, or if a key is repeated."""
    file = JsonFile(path, text)
    objects_built = 0

    def build_object(pairs: list[tuple[str, Any]]) -> JsonObject:
        nonlocal objects_built
        built = JsonObject(pairs)
        built.file, built.index = file, objects_built
        objects_built += 1
        if len(built) < len(pairs):
            [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise built.fault(f"`{repeated[:60]}` is there twice", repeated)
        return built

    try:
        content = json.loads(text, object_pairs_hook=build_object)
    except json.JSONDecodeError as failure:
        raise _not_json(file, failure) from failure
    except (RecursionError, ValueError) as failure:
        raise _bad_file(path, 1, _TOO_DEEP_OR_LONG) from failure
    if _is_too_deep(content):
        raise _bad_file(path, 1, _TOO_DEEP_OR_LONG)
    if not isinstance(content, JsonObject):
        raise _bad_file(path, 1, "it must be one object in braces")
    return content


def _is_too_deep(content: object) -> bool:
    level = [content]
    for _ in range(_MAX_DEPTH):
        below: list[object] = []
        for value in level:
            if isinstance(value, dict):
                below += value.values()
            elif isinstance(value, list):
                below += value
        if not below:
            return False
        level = below
    return True


def _not_json(file: JsonFile, failure: json.JSONDecodeError) -> SkilldError:
    if line := conflict_line(file.text):
        return _bad_file(file.path, line, "it has a merge conflict")
    if not file.text.strip():
        return _bad_file(file.path, failure.lineno, "it is empty")
    # Some of json's messages end in "at", because it adds a position to them.
    cause = failure.msg[:1].lower() + failure.msg[1:].removesuffix(" at")
    return _bad_file(file.path, failure.lineno, f"it is not JSON: {cause}")


def _bad_file(path: str, line: int, fault: str) -> SkilldError:
    message = f"{tilde(path)}:{line}: {fault}."
    return SkilldError("bad-file", path, message, "Fix that line. What was set up before stays until then.")
