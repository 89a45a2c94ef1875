"""A small versioned JSON file that skilld can rebuild."""

import json
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from skilld.problems import Problem, SkilldError, reason, warning
from skilld.system.files import Stamp, read_file, stamp_of, write_file
from skilld.system.paths import tilde

T = TypeVar("T")
V = TypeVar("V")


def expect(value: object, kind: type[V]) -> V:
    """For decoders: a value of the wrong type means that the file is damaged."""
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}")
    return value


def expect_name(value: object) -> str:
    """Likewise, for text that will go into a path or an environment."""
    if b"\0" in os.fsencode(text := expect(value, str)):
        raise ValueError("a NUL in a name")
    return text


def expect_time(value: Any) -> float:
    """Likewise, for seconds that a date can be made of."""
    if not 0 <= value < 2**37:
        raise ValueError("not a time")
    return float(value)


def too_new(path: str, version: int) -> SkilldError:
    return SkilldError(
        "newer-version",
        path,
        f"{tilde(path)} has format version {version}, so a newer skilld wrote it.",
        "Upgrade skilld. This version leaves the file alone.",
    )


def unwritable(path: str, failure: OSError) -> SkilldError:
    return SkilldError(
        "state-unwritable",
        path,
        f"{tilde(path)} cannot be written: {reason(failure)}.",
        "Free some space, or fix the permissions of its folder.",
    )


def unwritable_file(path: str, failure: OSError) -> Problem:
    """Return the warning for a generated file that cannot be written."""
    message = f"{tilde(path)} cannot be written: {reason(failure)}."
    return warning("file-unwritable", path, message, "Fix its permissions.")


class StateFile(Generic[T]):
    """Parses the file only when it has changed, and writes it only when the value has.

    A missing or damaged file reads as `empty`. One of a newer version raises, and so is never replaced.
    """

    def __init__(
        self,
        path: str,
        version: int,
        empty: T,
        decode: Callable[[dict[str, Any]], T],
        encode: Callable[[T], dict[str, Any]],
        durable: bool = False,
        adjust: Callable[[dict[str, Any]], dict[str, Any]] = dict,
    ) -> None:
        """`adjust` may change the file's content before it is decoded."""
        self._adjust = adjust
        self._durable = durable
        self.path = path
        self.damaged = False
        self._version = version
        self._empty = empty
        self._decode = decode
        self._encode = encode
        self._stamp: Stamp | None = None
        self._value = empty

    def load(self) -> T:
        stamp = stamp_of(self.path)
        if stamp != self._stamp:
            self._value, self.damaged = self._read()
            self._stamp = stamp
        return self._value

    def _read(self) -> tuple[T, bool]:
        try:
            content = expect(json.loads(read_file(self.path)), dict)
            if expect(content["version"], int) > self._version:
                raise too_new(self.path, content["version"])
            return self._decode(self._adjust(content)), False
        except FileNotFoundError:
            return self._empty, False
        except (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
            return self._empty, True

    def save(self, value: T) -> None:
        if value == self.load() and not self.damaged:
            return
        content = json.dumps({"version": self._version, **self._encode(value)}, separators=(",", ":"))
        try:
            write_file(self.path, content.encode() + b"\n", durable=self._durable)
        except OSError as failure:
            raise unwritable(self.path, failure) from failure
        self._value, self._stamp, self.damaged = value, stamp_of(self.path), False
