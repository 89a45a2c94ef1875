"""Reads the files of a team's checkout for one pass or command, and notes which paths were looked at."""

import os
from collections.abc import Mapping
from contextlib import suppress

from skilld.base.files import read_file
from skilld.base.git import conflicts
from skilld.base.git.folders import main_of
from skilld.base.paths import RealPathCache, real_path, tilde, within_any
from skilld.base.problems import Problem, SkilldError, warning
from skilld.base.text import ENCODING_REMEDY, decode, encoding_fault
from skilld.skills.frontmatter import OverLimitError, read_frontmatter
from skilld.workspace import jsonfile

SCOPE_FILE = "AGENTS.md"
LOCAL = "local"  # the one scope that git ignores
MAX_BYTES = 1 << 20


class Checkout:
    """Reads a checkout's files, each at most once, and collects the problems that it meets.

    It notes every path that it looks at, so that the daemon can watch them.
    """

    def __init__(self, top: str) -> None:
        self.top = top
        self.main = main_of(top)  # differs from `top` in a linked worktree
        self.watched: set[str] = set()  # the paths that were looked at
        self.listed: set[str] = set()  # the real folders that were listed
        self.problems: list[Problem] = []
        self._texts: dict[str, str | None] = {}
        self._frontmatters: dict[str, Mapping[str, str]] = {}
        self._contained: dict[str, bool] = {}
        self._json_objects: dict[str, jsonfile.JsonObject] = {}
        self.real = RealPathCache().real
        self._allowed_folders = {top, self.main}
        # The user's private scope may live elsewhere.
        for folder in (f"{top}/{LOCAL}", f"{self.main}/{LOCAL}"):
            if os.path.isfile(f"{folder}/{SCOPE_FILE}"):
                self._allowed_folders.add(real_path(folder))

    def watch(self, path: str) -> str:
        """Note that the result depends on this path and on its parents in the checkout. Return the path."""
        if path not in self.watched:
            self.watched.add(path)
            if path.startswith(f"{self.top}/"):
                self.watch(path.rpartition("/")[0])
        return path

    def relative_path(self, path: str) -> str:
        """Return the path relative to the checkout. A path outside it is returned as it is."""
        return path.removeprefix(f"{self.top}/")

    def contains(self, path: str) -> bool:
        """Tell whether the path exists and is really inside the checkout.

        A symlink that leads out gets a warning and does not count, because it could show any private file
        to a model.
        """
        if path not in self._contained:
            self._contained[path] = self._check_contained(path)
        return self._contained[path]

    def _check_contained(self, path: str) -> bool:
        if not os.path.exists(self.watch(path)):
            with suppress(FileNotFoundError, NotADirectoryError):
                os.lstat(path)  # raises for an unreadable path, which must not count as deleted
            return False
        if not (inside := within_any(self.real(path), self._allowed_folders)):
            message = f"{tilde(path)} leads out of the checkout, so it is left out."
            self.problems.append(warning("outside-checkout", path, message, "Put a copy in its place."))
        return inside

    def text(self, path: str) -> str | None:
        """Return a file's text, or None if the checkout does not contain it. Warn of a merge conflict."""
        if path not in self._texts:
            text = self._texts[path] = read_text(path) if self.contains(path) else None
            if text and path.endswith(".md") and (line := conflicts.conflict_line(text, is_markdown=True)):
                message = f"{tilde(path)}: it has a merge conflict at line {line}."
                self.problems.append(warning("merge-conflict", path, message, conflicts.REMEDY))
        return self._texts[path]

    def json(self, path: str) -> jsonfile.JsonObject:
        """Return the object in a JSON file, or an empty object if the file is missing."""
        if path not in self._json_objects:
            text = self.text(path)
            self._json_objects[path] = jsonfile.JsonObject() if text is None else jsonfile.parse(path, text)
        return self._json_objects[path]

    def frontmatter(self, path: str) -> Mapping[str, str]:
        """Return the frontmatter of a Markdown file, or nothing if it is over the limits."""
        if path not in self._frontmatters:
            self._frontmatters[path] = {}
            with suppress(OverLimitError):
                front = read_frontmatter(read_file(path, MAX_BYTES))
                self._frontmatters[path] = {key: front.text(key) for key in front.fields}
        return self._frontmatters[path]

    def list_names(self, folder: str) -> list[str]:
        """Return a folder's entries, sorted, without hidden or unprintable names."""
        self.watch(folder)
        try:
            names = os.listdir(folder)
        except (FileNotFoundError, NotADirectoryError):
            return []
        self.listed.add(self.real(folder))
        return sorted(name for name in names if not name.startswith(".") and name.isprintable())


def read_text(path: str) -> str:
    """Return a file's text. Raise if the file is too large."""
    content = read_file(path, MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        message = f"{tilde(path)}:1: it is larger than {MAX_BYTES >> 20} MiB."
        raise SkilldError("bad-file", path, message, "Shorten it. What was set up before stays until then.")
    if fault := encoding_fault(content):
        raise SkilldError("bad-file", path, f"{tilde(path)}: {fault}.", ENCODING_REMEDY)
    return decode(content)


def is_inherited(top: str, main: str, name: str, link_text: str | None) -> bool:
    """Tell whether a worktree's symlink leads to the main checkout's file `name`.

    It also counts if it leads to where the main checkout was before a move.
    """
    if top == main or link_text is None:
        return False
    if not (link_text.startswith("/") and link_text.endswith(f"/{name}")):
        return False
    return link_text == f"{main}/{name}" or not os.path.lexists(link_text.removesuffix(f"/{name}"))
