"""Checks fetched content, and writes one skill out unless a part of it is unsafe or too much."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from skilld.base.paths import real_path, within
from skilld.base.problems import SkilldError, reason
from skilld.skills.tree import NOISE

MOST_FILES = 20_000
MOST_BYTES = 200 << 20
_MOST_DEPTH = 40
_LEFT_OUT = {name.lower() for name in (*NOISE, "__MACOSX")}


def is_left_out(name: str) -> bool:
    """Tell whether an entry is git's own, or clutter that neither the preview nor the hash would show."""
    return name.lower() in _LEFT_OUT


class UpstreamGuard:
    """Checks the names of fetched entries, and keeps their number and size within the limits.

    `label` names the upstream in messages.
    """

    def __init__(self, label: str) -> None:
        self._label = label
        self._count = 0
        self._size = 0

    def refusal(self, fault: str) -> SkilldError:
        """Return the error that refuses the content for this fault."""
        return SkilldError(
            "unsafe-source", self._label, f"{self._label} is refused: {fault}.", "Tell its author."
        )

    def count(self, files: int, size: int) -> None:
        """Add to the totals of files and bytes. Raise if either is over its limit."""
        self._count, self._size = self._count + files, self._size + size
        if self._count > MOST_FILES:
            raise self.refusal(f"it has more than {MOST_FILES:,} files")
        if self._size > MOST_BYTES:
            raise self.refusal(f"it holds more than {MOST_BYTES >> 20} MiB")

    def checked_path(self, name: str) -> str | None:
        """Check and count an entry's name, and return it as a relative path, or None to leave it out."""
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/") or "\0" in name:
            raise self.refusal(f"the path {name} leaves its folder")
        if len(parts) > _MOST_DEPTH:
            raise self.refusal(f"it has folders more than {_MOST_DEPTH} deep")
        self.count(1, 0)
        return None if any(map(is_left_out, parts)) else "/".join(parts)

    def copy_counted(self, content: IO[bytes], file: IO[bytes]) -> None:
        """Copy a file's content, and count its real size, as a header can lie."""
        while chunk := content.read(1 << 16):
            self.count(0, len(chunk))
            file.write(chunk)


class Unpacker(UpstreamGuard):
    """Writes files, folders and links below `top`, and raises for any that is unsafe or over a limit.

    Symlinks are made last, by `finish`, so that nothing is ever written through one.
    """

    def __init__(self, top: str, label: str) -> None:
        super().__init__(label)
        os.makedirs(top, exist_ok=True)
        self.top = real_path(top)
        self._links: dict[str, str] = {}

    def _place(self, name: str) -> str | None:
        """Return the path to write an entry to, or None if it is left out."""
        path = self.checked_path(name)
        return None if path is None else f"{self.top}/{path}"

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        """Turn an OSError that the upstream's own names cause into a refusal of the upstream."""
        try:
            yield
        except OSError as failure:
            if failure.errno in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR):
                raise self.refusal(f"{name} clashes with another of its names on this disk") from failure
            if failure.errno in (errno.ENAMETOOLONG, errno.ENOENT, errno.EILSEQ):
                raise self.refusal(f"{name[:200]} cannot be written: {reason(failure)}") from failure
            raise

    def folder(self, name: str) -> None:
        if place := self._place(name):
            with self._writing(name):
                os.makedirs(place, exist_ok=True)

    def file(self, name: str, mode: int, content: IO[bytes]) -> None:
        if place := self._place(name):
            with self._writing(name):
                os.makedirs(os.path.dirname(place), exist_ok=True)
                with open(place, "xb") as file:
                    self.copy_counted(content, file)
                os.chmod(place, mode & 0o777 & ~stat.S_IWOTH | stat.S_IRUSR)

    def link(self, name: str, text: str) -> None:
        """Note a symlink, for `finish` to make."""
        if place := self._place(name):
            if place in self._links or "\0" in text:
                raise self.refusal(f"it has {name} twice, or with no valid destination")
            with self._writing(name):
                os.makedirs(os.path.dirname(place), exist_ok=True)
            self._links[place] = text

    def finish(self) -> str:
        """Make the symlinks, and return the top folder. Raise if a link leads out of it."""
        for place, text in self._links.items():
            with self._writing(os.path.relpath(place, self.top)):
                os.symlink(text, place)
        for place, text in self._links.items():
            # The folder will get another name, so a link may not even pass through its parent.
            depth = os.path.relpath(place, self.top).count("/")
            first_step, _, _ = os.path.normpath("folder/" * depth + text).partition("/")
            climbs = first_step == ".."
            if text.startswith("/") or climbs or not within(real_path(place), self.top):
                raise self.refusal(f"the link {os.path.relpath(place, self.top)} leaves its folder")
        return self.top
