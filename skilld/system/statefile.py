"""Loads and saves state files: small JSON files with a format version, which skilld can rebuild."""

import errno
import json
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from skilld.problems import Problem, SkilldError, reason, warning
from skilld.system.files import Stamp, read_file, stamp_of, write_file
from skilld.system.paths import tilde

T = TypeVar("T")
V = TypeVar("V")

# Everything that reading and decoding a damaged JSON file can raise.
READ_ERRORS = (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


def expect(value: object, kind: type[V]) -> V:
    """Return the value if it has this type. Otherwise raise TypeError, which marks the file as damaged."""
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}")
    return value


def expect_name(value: object) -> str:
    """Return the value if it is text that can go into a path or an environment variable, or else raise."""
    if b"\0" in os.fsencode(text := expect(value, str)):
        raise ValueError("a NUL in a name")
    return text


def expect_time(value: Any) -> float:
    """Return the value if it is a Unix time that can be shown as a date, or else raise."""
    if not 0 <= value < 2**37:
        raise ValueError("not a time")
    return float(value)


def too_new(path: str, version: int) -> SkilldError:
    """Return the error for a file that a newer skilld wrote."""
    return SkilldError(
        "newer-version",
        path,
        f"{tilde(path)} has format version {version}, so a newer skilld wrote it.",
        "Upgrade skilld. This version leaves the file alone.",
    )


def unwritable(path: str, failure: OSError) -> SkilldError:
    """Return the error for one of skilld's own files that cannot be written."""
    return SkilldError(
        "state-unwritable",
        path,
        f"{tilde(path)} cannot be written: {reason(failure)}.",
        "Free some space, or fix the permissions of its folder.",
    )


def unwritable_file(path: str, failure: OSError) -> Problem:
    """Return the warning for a generated file that cannot be written."""
    message = f"{tilde(path)} cannot be written: {reason(failure)}."
    remedy = (
        "Close it there. A later pass writes it." if failure.errno == errno.EBUSY else "Fix its permissions."
    )
    return warning("file-unwritable", path, message, remedy)


class StateFile(Generic[T]):
    """One state file. It is parsed only when it has changed, and written only when the value has changed.

    A missing or damaged file reads as `empty`. A file of a newer version raises, so it is never replaced.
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
        """`decode` and `encode` convert from and to JSON. `adjust` may change the JSON before `decode`."""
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
        """Return the value in the file, and whether the file is damaged."""
        try:
            content = expect(json.loads(read_file(self.path)), dict)
            if expect(content["version"], int) > self._version:
                raise too_new(self.path, content["version"])
            return self._decode(self._adjust(content)), False
        except FileNotFoundError:
            return self._empty, False
        except READ_ERRORS:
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
