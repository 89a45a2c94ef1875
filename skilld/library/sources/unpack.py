"""Writes out fetched content, and refuses all of it if any part is unsafe or too much."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from skilld.problems import SkilldError, reason
from skilld.system.paths import within
from skilld.system.trees import NOISE

MOST_FILES = 20_000
MOST_BYTES = 200 << 20
_MOST_DEPTH = 40
_LEFT_OUT = {name.lower() for name in (*NOISE, "__MACOSX")}


class Unpacker:
    """Writes files, folders and links below `top`, and raises for any that is unsafe or over a limit.

    Symlinks are made last, by `finish`, so that nothing is ever written through one. `label` names the
    source in messages.
    """

    def __init__(self, top: str, label: str) -> None:
        os.makedirs(top, exist_ok=True)
        self.top = os.path.realpath(top)
        self._label = label
        self._links: dict[str, str] = {}
        self._count = 0
        self._size = 0

    def refusal(self, fault: str) -> SkilldError:
        """Return the error that refuses the whole source for this fault."""
        remedy = "Nothing was installed. Name other skills of it, or in a repository one folder, with --path."
        return SkilldError("unsafe-source", self._label, f"{self._label} is refused: {fault}.", remedy)

    def count(self, files: int, size: int) -> None:
        """Add to the totals of files and bytes. Raise if either is over its limit."""
        self._count, self._size = self._count + files, self._size + size
        if self._count > MOST_FILES:
            raise self.refusal(f"it has more than {MOST_FILES:,} files")
        if self._size > MOST_BYTES:
            raise self.refusal(f"it holds more than {MOST_BYTES >> 20} MiB")

    def _place(self, name: str) -> str | None:
        """Check and count an entry's name, and return the path to write it to.

        Return None for an entry that is left out: git's own files, and clutter such as `.DS_Store`, which
        neither the preview nor the hash would show.
        """
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/") or "\0" in name:
            raise self.refusal(f"the path {name} leaves its folder")
        if len(parts) > _MOST_DEPTH:
            raise self.refusal(f"it has folders more than {_MOST_DEPTH} deep")
        self.count(1, 0)
        if any(part.lower() in _LEFT_OUT for part in parts):
            return None
        return "/".join([self.top, *parts])

    @contextmanager
    def _writing(self, name: str) -> Iterator[None]:
        """Turn an OSError that the source's own names cause into a refusal of the source."""
        try:
            yield
        except OSError as failure:
            if failure.errno in (errno.EEXIST, errno.ENOTDIR, errno.EISDIR):
                raise self.refusal(f"it has {name} twice, or a path through a link or a file") from failure
            if failure.errno in (errno.ENAMETOOLONG, errno.ENOENT, errno.EILSEQ):
                raise self.refusal(f"{name[:200]} cannot be written: {reason(failure)}") from failure
            raise

    def folder(self, name: str) -> None:
        if place := self._place(name):
            with self._writing(name):
                os.makedirs(place, exist_ok=True)

    def file(self, name: str, mode: int, content: IO[bytes]) -> None:
        place = self._place(name)
        with self._writing(name):
            if place:
                os.makedirs(os.path.dirname(place), exist_ok=True)
            # A file that is left out is read too, so that it counts towards the limit.
            with open(place or os.devnull, "xb" if place else "wb") as file:
                while chunk := content.read(1 << 16):
                    self.count(0, len(chunk))  # the real size, as a header can lie
                    file.write(chunk)
            if place:
                os.chmod(place, mode & 0o777 & ~stat.S_IWOTH | stat.S_IRUSR)

    def link(self, name: str, text: str) -> None:
        """Note a symlink, for `finish` to make."""
        if place := self._place(name):
            if place in self._links or "\0" in text:
                raise self.refusal(f"it has {name} twice, or with no valid destination")
            with self._writing(name):
                os.makedirs(os.path.dirname(place), exist_ok=True)
            self._links[place] = text

    def hard_link(self, name: str, earlier: str) -> None:
        """Write a hard link as a copy of the earlier file that it names."""
        place = self._place(earlier)
        if not (place and os.path.isfile(place)):
            raise self.refusal(f"the link {name} leaves its folder")
        with open(place, "rb") as content:
            self.file(name, os.stat(place).st_mode, content)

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
            if text.startswith("/") or climbs or not within(os.path.realpath(place), self.top):
                raise self.refusal(f"the link {os.path.relpath(place, self.top)} leaves its folder")
        return self.top


def copy_folder(source: str, out: Unpacker, below: str = "") -> None:
    """Write a local folder's content to `out`, without following links."""
    with os.scandir(source) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        name, mode = below + entry.name, entry.stat(follow_symlinks=False).st_mode
        if entry.name == ".git":
            continue
        if stat.S_ISLNK(mode):
            out.link(name, os.readlink(entry.path))
        elif stat.S_ISDIR(mode):
            out.folder(name)
            copy_folder(entry.path, out, f"{name}/")
        elif stat.S_ISREG(mode):
            with open(entry.path, "rb") as content:
                out.file(name, mode, content)
        else:
            raise out.refusal(f"{name} is a special file")
