"""Walks a root and finds its sources."""

import errno
import os
import stat
import time
from collections import deque
from collections.abc import Callable, Mapping
from operator import attrgetter
from types import MappingProxyType
from typing import NamedTuple

from skilld.base.hanging import HUNG_REMEDY, RemoteMounts
from skilld.base.paths import LOCAL_ROOT, checkout_around, tilde, trace_path, within
from skilld.base.problems import Problem, Remedy, Shell, reason, warning
from skilld.base.requests import Command
from skilld.base.text import quote
from skilld.config import Root
from skilld.skills import SKILL_FILE, Source
from skilld.skills.readings import Reader, Reading

MOST_CATEGORY_LEVELS = 4
MOST_FOLDERS = 25_000

IsOurs = Callable[[Root, str, str], bool]  # whether this name in this real folder is a link of skilld's
KnownFolders = Mapping[tuple[int, int], str]  # real paths, by device and inode


class RootScan(NamedTuple):
    """Everything that a scan found in one root."""

    root: Root
    real: str  # the root's path with symlinks resolved
    failure: OSError | None  # why the root could not be read
    sources: tuple[Source, ...]
    unread: frozenset[str]  # folders that could not be read; links into them are held
    maybe_unmounted: frozenset[str]  # symlinks that may lead to a disk that is not mounted; also held
    categories: tuple[str, ...]  # real folders in which a new skill can appear
    via_links: frozenset[str]  # the symlinks that its sources are reached through
    linked_paths: tuple[str, ...]  # other real paths that the result depends on, because symlinks lead there
    problems: tuple[Problem, ...]

    @property
    def hangs(self) -> bool:
        return isinstance(self.failure, TimeoutError)

    @property
    def missing(self) -> bool:
        return isinstance(self.failure, FileNotFoundError)


class _Folder(NamedTuple):
    """A folder, or a symlink that may lead to one, that the scan has yet to visit."""

    path: str
    real: str
    parent_folders: tuple[str, ...]  # as in `Source`
    level: int  # how far below the root it is


def scan_root(
    root: Root,
    reader: Reader,
    is_ours: IsOurs,
    mounts: RemoteMounts,
    targets: KnownFolders = MappingProxyType({}),
) -> RootScan:
    """Find the sources in a root. Whatever cannot be read is reported in the result, and not raised.

    A mount can give one folder two real paths. A root that is one of the `targets` takes that one's.
    """
    return _RootScanner(root, reader, is_ours, mounts).run(targets)


class _RootScanner:
    """Scans one root, level by level, and follows symlinks last.

    So the limit on folders leaves out the deepest ones, and a folder is found before a symlink to it.
    """

    def __init__(self, root: Root, reader: Reader, is_ours: IsOurs, mounts: RemoteMounts) -> None:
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
        self.maybe_unmounted: set[str] = set()
        self.categories: list[str] = []
        self.linked_paths: list[str] = []
        self.problems: list[Problem] = []

    def run(self, targets: KnownFolders) -> RootScan:
        top = _Folder(self.root.path, self.real, (), 0)
        failure = None
        try:
            self._raise_if_hung(top.path)
            status = os.stat(f"{top.path}/.")  # listing needs only read permission, and entering needs more
            if self.real not in targets.values():
                self.real = targets.get((status.st_dev, status.st_ino), self.real)
                self.visited.add(self.real)
                top = top._replace(real=self.real)
            self._queue_children(top)
            if not (self.folders or self.symlinks):
                self._raise_if_unmounted(status)
        except OSError as caught:
            # The traceback would keep all the data of the pass in memory, through a reference cycle.
            failure = caught.with_traceback(None)
        else:
            self._visit_queued()
            self._visit_top(top)
        return RootScan(
            root=self.root,
            real=self.real,
            failure=failure,
            sources=tuple(sorted(self.sources, key=attrgetter("path"))),
            unread=frozenset(self.unread),
            maybe_unmounted=frozenset(self.maybe_unmounted),
            categories=tuple(self.categories),
            via_links=frozenset(self.via_links),
            linked_paths=tuple(self.linked_paths),
            problems=tuple(self.problems),
        )

    def _raise_if_unmounted(self, status: os.stat_result) -> None:
        """Raise for an empty root that had skills at the last pass. Removing them would have changed it."""
        had_skills = any(
            reading.root == self.root.name and within(path, self.root.path)
            for path, reading in self.reader.last.items()
        )
        if (
            had_skills
            and status.st_ctime_ns < self.reader.trusted_before_ns < time.time_ns()
            and not os.listdir(self.root.path)
        ):
            raise FileNotFoundError(
                errno.ENOENT, "It is a mount point, and nothing is mounted", self.root.path
            )

    def _raise_if_hung(self, path: str) -> None:
        if point := self.mounts.hung_on_way_to(path):
            raise TimeoutError(errno.ETIMEDOUT, f"The mount {tilde(point)} does not answer")

    def _queue_children(self, folder: _Folder) -> bool:
        """Queue a folder's subfolders and symlinks. Return whether it holds a SKILL.md file."""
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

    def _visit_queued(self) -> None:
        """Visit folders until both queues are empty or the limit is reached."""
        while self.folders or self.symlinks:
            if len(self.visited) > MOST_FOLDERS:
                self._report_too_large()
                return
            is_symlink = not self.folders
            folder = self.symlinks.popleft() if is_symlink else self.folders.popleft()
            try:
                if is_symlink or self.mounts.is_hung(folder.real):
                    self._raise_if_hung(folder.real)
                reached = self._follow(folder) if is_symlink else folder
                if reached and reached.real not in self.visited:
                    self.visited.add(reached.real)
                    self._visit(reached)
            except OSError as failure:
                self._report_unreadable(folder, failure)

    def _follow(self, link: _Folder) -> _Folder | None:
        """Return the folder that a symlink leads to. Return None if it is no folder, or contains the root."""
        real, via_links = trace_path(link.real)
        self.linked_paths += via_links
        try:
            if not stat.S_ISDIR(os.stat(link.path).st_mode) or within(self.real, real):
                return None
        except OSError as failure:
            if failure.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise
            self.linked_paths.append(real)
            message = f"{tilde(link.path)} is a symlink that leads nowhere."
            remedy = Remedy(self._note_dangling(link, real))
            if (checkout := checkout_around(os.path.dirname(link.real))) and not within(real, checkout):
                remedy = Remedy(
                    "If git brought it from a machine where it works, removing it would remove it there too.",
                    "To keep it out of git, run on that machine",
                    Command("move", (os.path.basename(link.path),), options=(("--root", LOCAL_ROOT),)),
                    "Otherwise:",
                    remedy,
                )
            self.problems.append(warning("dangling", link.path, message, remedy))
            return None
        if real not in self.visited:
            self.via_links.update(via_links)
        aliases = [hop for hop in via_links if hop == link.real or trace_path(hop)[0] == real]
        return link._replace(
            real=real, parent_folders=(*link.parent_folders, *map(os.path.dirname, (real, *aliases)))
        )

    def _note_dangling(self, folder: _Folder, destination: str) -> str:
        """Note a symlink that leads nowhere, and return the remedy."""
        if os.path.isdir(os.path.dirname(destination)):
            return "Fix it, or remove it."
        self.maybe_unmounted.add(folder.path)
        return "Its disk may not be mounted, so links through it stay. If it is gone for good, remove it."

    def _visit(self, folder: _Folder) -> None:
        """Add the folder as a source if it is a skill, and otherwise queue its children."""
        if self._add_if_skill(folder):
            return
        if folder.level > MOST_CATEGORY_LEVELS:
            self.categories.append(folder.real)
        elif self._queue_children(folder):
            self.unread.add(folder.path)  # its SKILL.md appeared just now, and the next pass will read it

    def _add_if_skill(self, folder: _Folder) -> bool:
        """Add the folder as a source if it is one. Return whether it has a SKILL.md, even an unusable one."""
        if folder.path in self.reader.readings:  # roots can be nested, and an earlier one has it
            return True
        file = f"{folder.path}/{SKILL_FILE}"
        try:
            status = os.lstat(file)
        except FileNotFoundError:
            return False
        if stat.S_ISLNK(status.st_mode):
            self._raise_if_hung(file)
            real, via_links = trace_path(file)
            self.linked_paths += (*via_links, real)
            if not os.path.exists(file):
                remedy = self._note_dangling(folder, real)
                self._refuse(folder, "its SKILL.md is a symlink that leads nowhere", remedy)
                return True
            status = os.stat(file)
        if stat.S_ISDIR(status.st_mode):
            return False
        if not stat.S_ISREG(status.st_mode):
            self._refuse(folder, "its SKILL.md is not a regular file", "Replace it with a text file.")
            return True
        reading = self.reader.read(folder.path, status, self.root.name)
        if reading is None:
            return False
        if reading.refusal:
            self._refuse(folder, reading.refusal, "Move most of the frontmatter into the body of the file.")
            return True
        self.sources.append(source_of(reading, self.root, folder.path, folder.real, folder.parent_folders))
        return True

    def _visit_top(self, top: _Folder) -> None:
        """Add the root itself as a source if it has a SKILL.md. It is linked only if it is the only skill."""
        other_skills = len(self.sources)
        try:
            self._add_if_skill(top)
        except OSError as failure:
            self._report_unreadable(top, failure)
        if len(self.sources) == other_skills:
            return
        source = self.sources[-1]
        if other_skills:
            cause = "it lies directly in a root, so a link to it would expose every other skill there"
        elif source.link.startswith(".") or not source.link:
            cause = "the name of its link would start with a dot"
        else:
            return
        self.sources[-1] = source._replace(warnings=(*source.warnings, cause), linkable=False)

    def _refuse(self, folder: _Folder, cause: str, remedy: str) -> None:
        """Report a skill that cannot be linked."""
        message = f"{tilde(folder.path)} is not linked: {cause}."
        self.problems.append(warning("skill-refused", folder.path, message, remedy))
        self.categories.append(folder.real)

    def _report_unreadable(self, folder: _Folder, failure: OSError) -> None:
        """Hold the links into a folder that cannot be read, and warn about it."""
        self.unread.update((folder.path, folder.real))
        message = f"{tilde(folder.path)} cannot be read ({reason(failure)}), so its links stay."
        if isinstance(failure, TimeoutError):
            self.problems.append(warning("unreachable", folder.path, message, HUNG_REMEDY))
            return
        self.categories.append(folder.real)
        # A folder that vanished just now gets no warning. Its whole root may be gone, as the next pass shows.
        if not isinstance(failure, FileNotFoundError | NotADirectoryError):
            remedy = Remedy("Check its permissions", Shell(f"ls -la {quote(tilde(folder.path))}"))
            self.problems.append(warning("unreadable", folder.path, message, remedy))

    def _report_too_large(self) -> None:
        """Hold the links into the folders that are still queued, and warn about the size of the root."""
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
    """Return the source that a reading describes."""
    # Every pass builds each source, and keywords would make the scan of a root about 7% slower.
    source = Source(reading.name, reading.link, root, path, real, parent_folders, reading.description)
    if not reading.warnings:
        return source
    flaw, _, warnings = reading.warnings.rpartition("\t")
    return source._replace(warnings=tuple(warnings.split("\n")), flaw=flaw)
