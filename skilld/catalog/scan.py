"""Walks a root and finds its sources."""

import errno
import os
import stat
from collections import deque
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, Source
from skilld.catalog.readings import Reader, Reading
from skilld.config import Root
from skilld.problems import Problem, reason, warning
from skilld.system.hanging import HUNG_REMEDY, Mounts
from skilld.system.paths import tilde, trace_path, within
from skilld.text import quote

MOST_CATEGORY_LEVELS = 4
MOST_FOLDERS = 25_000

IsOurs = Callable[[Root, str, str], bool]  # whether this name in this real folder is a link of skilld's


class RootScan(NamedTuple):
    root: Root
    real: str
    failure: OSError | None  # why the root could not be read
    sources: tuple[Source, ...]
    unread: frozenset[str]  # folders whose content is unknown, so that links into them are held
    unplugged: frozenset[str]  # likewise: symlinks to what may be on a disk that is not mounted
    categories: tuple[str, ...]  # real folders in which a new skill can appear
    via_links: frozenset[str]  # the symlinks that its sources are reached through
    beyond: tuple[str, ...]  # other real paths that its symlinks make it depend on
    problems: tuple[Problem, ...]

    @property
    def hangs(self) -> bool:
        return isinstance(self.failure, TimeoutError)

    @property
    def missing(self) -> bool:
        return isinstance(self.failure, FileNotFoundError)


class _Folder(NamedTuple):
    path: str
    real: str
    parent_folders: tuple[str, ...]
    level: int


def scan_root(root: Root, reader: Reader, is_ours: IsOurs, mounts: Mounts) -> RootScan:
    return _Walk(root, reader, is_ours, mounts).run()


class _Walk:
    """Breadth first, and symlinks last: so the limit cuts the deepest, and a folder beats its alias."""

    def __init__(self, root: Root, reader: Reader, is_ours: IsOurs, mounts: Mounts) -> None:
        self.mounts = mounts
        self.root = root
        self.reader = reader
        self.is_ours = is_ours
        self.real, via_links = trace_path(root.path, mounts.is_hung)
        self.via_links = set(via_links)
        self.visited = {self.real}
        self.folders: deque[_Folder] = deque()
        self.symlinks: deque[_Folder] = deque()
        self.sources: list[Source] = []
        self.unread: set[str] = set()
        self.unplugged: set[str] = set()
        self.categories: list[str] = []
        self.beyond: list[str] = []
        self.problems: list[Problem] = []

    def run(self) -> RootScan:
        top = _Folder(self.root.path, self.real, (), 0)
        failure = None
        try:
            self._refuse_hang(top.path)
            os.stat(f"{top.path}/.")  # listing needs only read permission, and entering needs more
            self._enter(top)
        except OSError as caught:
            failure = caught.with_traceback(None)  # which would keep the whole pass alive in a cycle
        else:
            self._descend()
            self._visit_top(top)
        return RootScan(
            self.root,
            self.real,
            failure,
            tuple(sorted(self.sources, key=attrgetter("path"))),
            frozenset(self.unread),
            frozenset(self.unplugged),
            tuple(self.categories),
            frozenset(self.via_links),
            tuple(self.beyond),
            tuple(self.problems),
        )

    def _refuse_hang(self, path: str) -> None:
        if point := self.mounts.hung_on_way_to(path):
            raise TimeoutError(errno.ETIMEDOUT, f"The mount {tilde(point)} does not answer")

    def _enter(self, folder: _Folder) -> bool:
        """Queue a folder's children. Returns whether one of them is a SKILL.md that is no folder."""
        has_file = False
        parent_folders = (self.real, folder.real)
        path, real = folder.path.rstrip("/"), folder.real.rstrip("/")
        with os.scandir(folder.path) as listing:
            entries = sorted(listing, key=attrgetter("name"))
        self.categories.append(folder.real)
        for entry in entries:
            name = entry.name
            if name[0] == "." or name == "node_modules":
                continue
            child = _Folder(f"{path}/{name}", f"{real}/{name}", parent_folders, folder.level + 1)
            if entry.is_dir(follow_symlinks=False):
                self.folders.append(child)
            elif name == SKILL_FILE:
                has_file = True
            elif entry.is_symlink() and not self.is_ours(self.root, folder.real, name):
                self.symlinks.append(child)
        return has_file

    def _descend(self) -> None:
        while self.folders or self.symlinks:
            if len(self.visited) > MOST_FOLDERS:
                return self._give_up()
            linked = not self.folders
            folder = (self.symlinks if linked else self.folders).popleft()
            try:
                if linked or self.mounts.is_hung(folder.real):
                    self._refuse_hang(folder.real)
                reached = self._follow(folder) if linked else folder
                if reached and reached.real not in self.visited:
                    self.visited.add(reached.real)
                    self._visit(reached)
            except OSError as failure:
                self._cannot_read(folder, failure)
        return None

    def _follow(self, link: _Folder) -> _Folder | None:
        real, via_links = trace_path(link.real)
        self.beyond += via_links
        try:
            if not stat.S_ISDIR(os.stat(link.path).st_mode) or within(self.real, real):
                return None
        except OSError as failure:
            if failure.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise
            self.beyond.append(real)
            message = f"{tilde(link.path)} is a symlink that leads nowhere."
            self.problems.append(warning("dangling", link.path, message, self._lost(link, real)))
            return None
        if real not in self.visited:
            self.via_links.update(via_links)
        aliases = [hop for hop in via_links if hop == link.real or trace_path(hop)[0] == real]
        return link._replace(
            real=real, parent_folders=(*link.parent_folders, *map(os.path.dirname, (real, *aliases)))
        )

    def _lost(self, folder: _Folder, destination: str) -> str:
        """Note a symlink that leads nowhere, and return the remedy."""
        if os.path.isdir(os.path.dirname(destination)):
            return "Fix it, or remove it."
        self.unplugged.add(folder.path)
        return "Its disk may not be mounted, so links through it stay. If it is gone for good, remove it."

    def _visit(self, folder: _Folder) -> None:
        if self._take(folder):
            return
        if folder.level > MOST_CATEGORY_LEVELS:
            self.categories.append(folder.real)
        elif self._enter(folder):
            self.unread.add(folder.path)  # its SKILL.md came between two looks; the next pass has it

    def _take(self, folder: _Folder) -> bool:
        """Add the folder as a source. Returns whether it has a SKILL.md, usable or not."""
        if folder.path in self.reader.readings:  # roots can be nested, and an earlier one has it
            return True
        file = f"{folder.path}/{SKILL_FILE}"
        try:
            status = os.lstat(file)
        except FileNotFoundError:
            return False
        if stat.S_ISLNK(status.st_mode):
            self._refuse_hang(file)
            real, via_links = trace_path(file)
            self.beyond += (*via_links, real)
            if not os.path.exists(file):
                return self._refuse(
                    folder, "its SKILL.md is a symlink that leads nowhere", self._lost(folder, real)
                )
            status = os.stat(file)
        if stat.S_ISDIR(status.st_mode):
            return False
        if not stat.S_ISREG(status.st_mode):
            return self._refuse(folder, "its SKILL.md is not a regular file", "Replace it with a text file.")
        reading = self.reader.read(folder.path, status, self.root.name)
        if reading is None:
            return False
        if reading.refusal:
            return self._refuse(folder, reading.refusal, "Move the bulk of it into the body of the file.")
        self.sources.append(source_of(reading, self.root, folder.path, folder.real, folder.parent_folders))
        return True

    def _visit_top(self, top: _Folder) -> None:
        siblings = len(self.sources)
        try:
            self._take(top)
        except OSError as failure:
            self._cannot_read(top, failure)
        if len(self.sources) == siblings:
            return
        source = self.sources[-1]
        if siblings:
            flaw = "it lies directly in a root, so a link to it would expose every other skill there"
        elif source.link.startswith(".") or not source.link:
            flaw = "its link would be a dot-entry"
        else:
            return
        self.sources[-1] = source._replace(warnings=(*source.warnings, flaw), linkable=False)

    def _refuse(self, folder: _Folder, cause: str, remedy: str) -> bool:
        message = f"{tilde(folder.path)} is not linked: {cause}."
        self.problems.append(warning("skill-refused", folder.path, message, remedy))
        self.categories.append(folder.real)
        return True

    def _cannot_read(self, folder: _Folder, failure: OSError) -> None:
        self.unread.update((folder.path, folder.real))
        if isinstance(failure, TimeoutError):
            message = f"{tilde(folder.path)} cannot be read ({reason(failure)}), so its links stay."
            self.problems.append(warning("unreachable", folder.path, message, HUNG_REMEDY))
            return
        self.categories.append(folder.real)
        # One that vanished just now may have gone with its whole root. The next pass will know.
        if not isinstance(failure, FileNotFoundError | NotADirectoryError):
            self.problems.append(
                warning(
                    "unreadable",
                    folder.path,
                    f"{tilde(folder.path)} cannot be read ({reason(failure)}), so its links stay.",
                    f"Check its permissions:  ls -la {quote(tilde(folder.path))}",
                )
            )

    def _give_up(self) -> None:
        self.unread.update(folder.path for folder in (*self.folders, *self.symlinks))
        self.problems.append(
            warning(
                "root-too-large",
                self.root.path,
                f"Root {self.root.name} has more than {MOST_FOLDERS:,} folders. The rest were not scanned.",
                "Point its `path` at the folder that holds the skills, or move the other folders out.",
            )
        )


def source_of(
    reading: Reading, root: Root, path: str, real: str, parent_folders: tuple[str, ...] = ()
) -> Source:
    warnings = tuple(reading.flaws.split("\n")) if reading.flaws else ()
    return Source(reading.name, reading.link, root, path, real, parent_folders, reading.description, warnings)
