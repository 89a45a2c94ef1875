"""Loads and saves state files: small JSON files with a format version, which skilld can rebuild."""

import errno
import json
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from skilld.base import codec, migrations
from skilld.base.files import Stamp, read_file, stamp_of, write_file
from skilld.base.paths import tilde
from skilld.base.problems import Problem, SkilldError, reason, warning

T = TypeVar("T")

VERSION = 1  # of every stored file's format

# Everything that reading and decoding a damaged JSON file can raise.
READ_ERRORS = (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


def too_new(path: str, version: int) -> SkilldError:
    """Return the error for a file that a newer skilld wrote."""
    return SkilldError(
        "newer-version",
        path,
        f"{tilde(path)} has format version {version}, so a newer skilld wrote it.",
        "Upgrade skilld. This version leaves the file alone.",
    )


def parse_versioned(data: str | bytes, path: str) -> dict[str, Any]:
    """Return the object in a stored file. Raise one of `READ_ERRORS`, or SkilldError if it is too new."""
    content: dict[str, Any] = json.loads(data)
    if not isinstance(content, dict):
        raise codec.DecodeError("must be an object")
    if (version := codec.decode_under("version", int, content)) > VERSION:
        raise too_new(path, version)
    return content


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
        kind: object,
        *,
        empty: T,
        key: str = "",
        durable: bool = False,
        adjust: Callable[[dict[str, Any]], dict[str, Any]] = dict,
    ) -> None:
        """`kind` is the annotation of the file's value, which stands under `key` unless it is an object.

        `adjust` may change the JSON before it is decoded.
        """
        self._adjust = adjust
        self._durable = durable
        self.path = path
        self.damaged = False
        self._empty = empty
        self._name = os.path.basename(path)
        self._kind = kind
        self._key = key
        self._stamp: Stamp | None = None
        self._value = empty

    def load(self) -> T:
        stamp = stamp_of(self.path)
        if stamp != self._stamp:
            self._value, self.damaged = self._read()
            self._stamp = stamp
        return self._value

    def load_or_empty(self) -> T:
        """Load the value for a reader that can do without it, and so need not stop at a newer version."""
        try:
            return self.load()
        except SkilldError:
            return self._empty

    def _read(self) -> tuple[T, bool]:
        """Return the value in the file, and whether the file is damaged."""
        try:
            content = self._adjust(parse_versioned(read_file(self.path), self.path))
            content = migrations.upgraded(self._name, content)
            stored = content[self._key] if self._key else content
            return codec.decode(self._kind, stored, defaults=False), False
        except FileNotFoundError:
            return self._empty, False
        except READ_ERRORS:
            return self._empty, True

    def save(self, value: T) -> None:
        if value == self.load() and not self.damaged:
            return
        encoded = codec.encode(value, self._kind)
        fields = migrations.as_stored(self._name, {self._key: encoded} if self._key else encoded)
        content = json.dumps({"version": VERSION, **fields}, separators=(",", ":"))
        try:
            write_file(self.path, content.encode() + b"\n", durable=self._durable)
        except OSError as failure:
            raise unwritable(self.path, failure) from failure
        self._value, self._stamp, self.damaged = value, stamp_of(self.path), False
