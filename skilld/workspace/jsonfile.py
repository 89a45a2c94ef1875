"""Reads a checkout's JSON files, so that any fault in one has a line."""

import json
import json.decoder
import json.scanner
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeVar

from skilld.git.conflicts import conflict_line
from skilld.problems import SkilldError
from skilld.system.paths import tilde
from skilld.text import join_words, nearest

T = TypeVar("T")
_KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", list: "a list"}


def broken(path: str, line: int, fault: str) -> SkilldError:
    message = f"{tilde(path)}:{line}: {fault}."
    return SkilldError("bad-file", path, message, "Fix that line. What was set up before stays until then.")


class Record(dict[str, Any]):
    """A JSON object that knows its place."""

    path = ""
    source = ""
    span = (0, 0)

    def line(self, key: str = "") -> int:
        found = self.source.find(f'"{key}"', *self.span) if key else -1
        return self.source.count("\n", 0, max(found, self.span[0])) + 1

    def fault(self, fault: str, key: str = "") -> SkilldError:
        return broken(self.path, self.line(key), fault)

    def maybe(self, key: str, kind: type[T]) -> T | None:
        value = self.get(key)
        if value is not None and type(value) is not kind:
            raise self.fault(f"`{key}` must be {_KINDS.get(kind, 'an object in braces')}", key)
        if isinstance(value, str) and not _is_text(value):
            raise self.fault(f"`{key}` holds a character that no text can", key)
        return value

    def need(self, key: str, kind: type[T]) -> T:
        value = self.maybe(key, kind)
        if value is None or value in ("", []):
            raise self.fault(f"`{key}` is missing or empty", key)
        return value

    def choice(self, key: str, choices: Sequence[str]) -> str:
        if (value := self.need(key, str)) not in choices:
            raise self.fault(f"`{key}` is {value[:60]!r}, and must be {join_words(choices, 'or')}", key)
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        values = tuple(self.maybe(key, list) or ())
        if not all(isinstance(value, str) and _is_text(value) for value in values):
            raise self.fault(f"`{key}` must be a list of texts", key)
        return values

    def records(self, key: str) -> list["Record"]:
        values = self.maybe(key, list) or []
        if not all(isinstance(value, Record) for value in values):
            raise self.fault(f"`{key}` must be a list of objects in braces", key)
        return values

    def spelt(self, *known: str) -> "Record":
        """Other tools add keys of their own, so only a near miss is a fault. It could lift a filter."""
        for key in self.keys() - known:
            if meant := nearest(key[:100], (each for each in known if each not in self), cutoff=0.85):
                raise self.fault(f"`{key}` is no key; `{meant[0]}` is", key)
        return self


def _is_text(value: str) -> bool:
    return value.isprintable() or not any(char == "\0" or "\ud800" <= char <= "\udfff" for char in value)


def parse(path: str, text: str) -> Record:
    def parse_object(place: tuple[str, int], *arguments: Any) -> tuple[Record, int]:
        pairs, end = json.decoder.JSONObject(place, *arguments)  # type: ignore[attr-defined]
        record = Record(pairs)
        record.path, record.source, record.span = path, text, (place[1], end)
        if len(record) < len(pairs):
            [(twice, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise record.fault(f"`{twice[:60]}` is there twice", twice)
        return record, end

    # The scanner in Python is the one that lets an object learn its offset.
    decoder: Any = json.JSONDecoder(object_pairs_hook=list)
    decoder.parse_object = parse_object
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    try:
        content = decoder.decode(text)
    except json.JSONDecodeError as failure:
        if line := conflict_line(text):
            raise broken(path, line, "it has a merge conflict") from failure
        fault = (
            f"it is not JSON: {failure.msg[:1].lower()}{failure.msg[1:]}" if text.strip() else "it is empty"
        )
        raise broken(path, failure.lineno, fault.removesuffix(" at")) from failure
    except (RecursionError, ValueError) as failure:
        raise broken(path, 1, "it is nested too deep, or has a number that is too long") from failure
    if not isinstance(content, Record):
        raise broken(path, 1, "it must be one object in braces")
    return content
