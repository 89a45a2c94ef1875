"""`SkillTree`: the one listing of a skill's files, and the views that each job takes of it.

A symlink that leaves the library, say for `~/.ssh`, is never followed.
"""

import errno
import hashlib
import io
import os
import re
import stat
import time
from collections.abc import Callable, Collection, Container, Mapping
from contextlib import suppress
from typing import IO, NamedTuple

from skilld.base.files import COARSEST_TICK_NS, read_file, stamp
from skilld.base.hanging import RemoteMounts
from skilld.base.noting import note_content
from skilld.base.paths import Places, home, nearest_of, path_and_parents, real_path, within
from skilld.base.problems import reason
from skilld.base.trees import MOST_DEPTH, TOO_DEEP, join
from skilld.skills import COPY_MARKER, SKILL_FILE
from skilld.skills.references import Reference, may_refer, references_in, surest
from skilld.skills.scan import RootScan

NOISE = (".git", "__pycache__", ".DS_Store")  # no reason to call two skills different
PACKAGE_FOLDERS = frozenset(("node_modules", ".venv", "venv", "site-packages", "__pycache__"))
SPECIAL_FILE = "it is a special file"
_LEFT_OUT_NAMES = frozenset(
    (*NOISE, "node_modules", ".venv", ".tox", ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache")
) | {COPY_MARKER}
# Vim's swap files, Emacs's locks, and the work folders of skilld's own commands.
_LEFT_OUT_PATTERN = re.compile(r"\..+\.sw[a-p]|\.#.+|\.skilld-work-.+")
_MARKS_OF_LEFT_OUT_FOLDERS = frozenset(("pyvenv.cfg", "CACHEDIR.TAG"))  # a virtual environment, and a cache
_MOST_SEARCHED_BYTES = 1 << 20  # of each file, for references
_FINE_TICK_NS = 20_000_000  # more than the tick of a file system that stores fractions of a second


class FollowedLink(NamedTuple):
    text: str
    real: str  # the path that it leads to


class SkillTree(NamedTuple):
    """The entries of a skill's folder, before any file is opened. Each is given by its relative path.

    `read_tree` lists the skill's content, which the history keeps and a copy holds. That leaves out what
    tools put into a folder, such as `.git` and `node_modules`. The other views are trees too:

    | View        | Has                                                               | For                |
    |-------------|-------------------------------------------------------------------|--------------------|
    | `hashed()`  | All but NOISE                                                     | The lock file      |
    | `scanned()` | All but `.git` and PACKAGE_FOLDERS, so that no file can be hidden | Capabilities       |
    | `leaving()` | The content, without what its git ignores or a `.env` of its own  | Exports and shares |

    The empty name is `top` itself, which may also be a single file or a link. No symlink is followed,
    except by `through`.
    """

    top: str
    statuses: Mapping[str, os.stat_result]  # of the files, folders and links in this view
    not_kept: Mapping[str, str]  # the entries that belong in it and cannot be listed, with the reason
    left_out: Collection[str]  # the topmost entries that do not belong in it
    at_ns: int
    followed: Mapping[str, FollowedLink] = {}  # the links that stand for what they lead to

    def hashed(self) -> "SkillTree":
        return self.all_but(NOISE)

    def scanned(self) -> "SkillTree":
        return self.all_but({".git", *PACKAGE_FOLDERS})

    def leaving(self) -> "SkillTree":
        from skilld.skills.private_files import private_files  # it runs git, which most commands save

        paths = {name: f"{self.top}/{name}" for name in (*self.statuses, *self.not_kept) if name}
        return self.without(private_files(self.top, paths))

    def all_but(self, names: Collection[str]) -> "SkillTree":
        """Return the view that has every entry but those called by one of these names, at any depth."""
        tree = self.without([name for name in self.statuses if os.path.basename(name) in names])
        unwanted = [name for name in tree.left_out if os.path.basename(name) in names]
        wanted = [name for name in tree.left_out if os.path.basename(name) not in names]
        if not wanted:
            return tree
        more = _list(self.top, wanted, lambda path, _: os.path.basename(path) in names)
        return tree._replace(
            statuses={**tree.statuses, **more.statuses},
            not_kept={**tree.not_kept, **more.not_kept},
            left_out=[*unwanted, *more.left_out],
        )

    def through(self, links: Mapping[str, tuple[str, "SkillTree"]]) -> "SkillTree":
        """Return the tree with each of these links, given with its text, replaced by the tree it leads to."""
        statuses, not_kept, left_out = dict(self.statuses), dict(self.not_kept), list(self.left_out)
        for link, (_, tree) in links.items():
            del statuses[link]
            statuses |= {join(link, name): each for name, each in tree.statuses.items()}
            not_kept |= {join(link, name): each for name, each in tree.not_kept.items()}
            left_out += (join(link, name) for name in tree.left_out)
        followed = {link: FollowedLink(text, tree.top) for link, (text, tree) in links.items()}
        return self._replace(statuses=statuses, not_kept=not_kept, left_out=left_out, followed=followed)

    def without(self, names: Collection[str]) -> "SkillTree":
        """Return the tree with these entries left out, and all that lies in them."""
        if not names:
            return self
        tops = set(names)
        folders = tuple(f"{name}/" for name in tops)

        def stays(name: str) -> bool:
            return name not in tops and not name.startswith(folders)

        known = (name for name in (*self.statuses, *self.not_kept) if name in tops)
        return self._replace(
            statuses={name: each for name, each in self.statuses.items() if stays(name)},
            not_kept={name: each for name, each in self.not_kept.items() if stays(name)},
            left_out=[name for name in (*self.left_out, *known) if not name.startswith(folders)],
        )

    @property
    def files(self) -> dict[str, os.stat_result]:
        """The files and the links, in the order of their paths."""
        names = sorted(self.statuses, key=lambda name: name.split("/"))
        return {name: self.statuses[name] for name in names if not stat.S_ISDIR(self.statuses[name].st_mode)}

    def path(self, name: str) -> str:
        if self.followed and (link := nearest_of(f"/{name}", {f"/{each}" for each in self.followed})):
            return self.followed[link[1:]].real + f"/{name}".removeprefix(link)
        return join(self.top, name)

    def refuse_if_incomplete(self) -> None:
        """Raise OSError if an entry could not be listed."""
        for name, cause in sorted(self.not_kept.items()):
            raise OSError(errno.EINVAL, cause, self.top if cause == TOO_DEEP else self.path(name))

    def identities(self) -> dict[str, str]:
        """Read each file and link, and return a description that differs whenever the entry does."""
        self.refuse_if_incomplete()
        return {name: identity(self.path(name), status) for name, status in self.files.items()}

    def references(self) -> tuple[Reference, ...]:
        """Read what the skill refers to outside its folder. A file that cannot be read refers to nothing."""
        found: list[Reference] = []
        skill_file = b""
        for name in sorted(self.statuses, key=lambda name: (name != SKILL_FILE, name)):
            mode = self.statuses[name].st_mode
            if name == SKILL_FILE or (stat.S_ISREG(mode) and may_refer(name, bool(mode & 0o100), skill_file)):
                with suppress(OSError):
                    data = read_file(self.path(name), _MOST_SEARCHED_BYTES)
                    skill_file = data if name == SKILL_FILE else skill_file
                    found += references_in(name, data, self.statuses)
        return surest(found)

    @property
    def changed_ns(self) -> int:
        """When an entry last changed."""
        return max((status.st_ctime_ns for status in self.statuses.values()), default=0)

    @property
    def modified(self) -> float:
        """The newest modification time of a file, which a copy keeps from its original."""
        return max((status.st_mtime for status in self.files.values()), default=0)

    def changed_within(self, seconds: float) -> set[str]:
        """Return the entries that changed in the last seconds before the listing."""
        return {
            name for name, each in self.statuses.items() if abs(self.at_ns - each.st_ctime_ns) < seconds * 1e9
        }

    def stamp(self) -> str:
        """Return a hash that differs after any later change, or nothing if no hash could be trusted.

        A change in the same tick of the file system's clock as the last one would leave the same times.
        """
        changed_ns = self.changed_ns
        tick_ns = _FINE_TICK_NS if changed_ns % 10_000_000 else COARSEST_TICK_NS
        if abs(self.at_ns - changed_ns) < tick_ns:
            return ""
        stamps = sorted((name, *stamp(status)) for name, status in self.statuses.items())
        others = sorted(self.not_kept) + sorted(map(ascii, self.followed.items()))
        return hashlib.sha256(ascii((stamps, others)).encode()).hexdigest()


def read_tree(top: str, separate: Container[str] = (), mounts: RemoteMounts | None = None) -> SkillTree:
    """List the content at this path. Raise OSError if it cannot be read at all.

    The real folders in `separate` are left out, and so is a mount that hangs.
    """

    def is_apart(path: str, children: Collection[str] | None) -> bool:
        if children is not None:
            return not _MARKS_OF_LEFT_OUT_FOLDERS.isdisjoint(children)
        hangs = mounts is not None and mounts.is_hung(path)
        return hangs or path in separate or is_left_out(os.path.basename(path))

    return _list(top, [""], is_apart)


def _list(top: str, starts: list[str], is_apart: Callable[[str, Collection[str] | None], bool]) -> SkillTree:
    """List these entries and all below them. `is_apart` is asked before a folder is opened, and after."""
    at_ns = time.time_ns()
    statuses: dict[str, os.stat_result] = {}
    not_kept: dict[str, str] = {}
    left_out: list[str] = []
    waiting = list(starts)
    while waiting:
        name = waiting.pop()
        path = join(top, name)
        if name and is_apart(path, None):
            left_out.append(name)
            continue
        note_content(path)
        try:
            status = os.lstat(path)
            children = os.listdir(path) if stat.S_ISDIR(status.st_mode) else []
        except OSError as failure:
            if not name:
                raise
            if not isinstance(failure, FileNotFoundError):
                not_kept[name] = unreadable(failure)
            continue
        if name and children and is_apart(path, children):
            left_out.append(name)
        elif stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            not_kept[name] = SPECIAL_FILE
        elif children and name.count("/") + 1 >= MOST_DEPTH:
            not_kept[name] = TOO_DEEP
        else:
            statuses[name] = status
            waiting += (f"{name}/{child}" if name else child for child in children)
    return SkillTree(top=top, statuses=statuses, not_kept=not_kept, left_out=left_out, at_ns=at_ns)


def separate_folders(places: Places, scans: Collection[RootScan]) -> set[str]:
    """Return the real folders that are never part of a skill around them: skills, roots and skilld's own."""
    return {
        *(source.real for scan in scans for source in scan.sources),
        *(scan.real for scan in scans),
        *map(real_path, (places.data, places.state, places.log, places.cache)),
    }


def is_left_out(name: str) -> bool:
    """Tell whether an entry of this name is no part of the content of the skill that holds it."""
    return name in _LEFT_OUT_NAMES or _LEFT_OUT_PATTERN.fullmatch(name) is not None


def unreadable(failure: OSError) -> str:
    return f"it cannot be read ({reason(failure)})"


def identity(path: str, status: os.stat_result) -> str:
    """Describe a link or a file as `link TEXT`, `file HASH` or, if it is executable, `script HASH`."""
    if stat.S_ISLNK(status.st_mode):
        return f"link {os.readlink(path)}"
    with open(path, "rb") as file:
        kind = "script" if status.st_mode & 0o100 else "file"
        return f"{kind} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def open_as_shared(path: str, status: os.stat_result | None = None) -> IO[bytes]:
    """Open what others get of an entry: a file's content, a link's text, and of anything else nothing."""
    mode = (status or os.lstat(path)).st_mode
    if stat.S_ISREG(mode):
        return open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")
    return io.BytesIO(os.fsencode(os.readlink(path)) if stat.S_ISLNK(mode) else b"")


def identities_at(path: str) -> dict[str, str]:
    return read_tree(path).hashed().identities()


def compare_folders(
    old: str, new: str, old_label: str, new_label: str, fold_space: bool = False
) -> list[str]:
    """Return the lines of a unified diff of two folders."""
    return compare_trees(read_tree(old).hashed(), read_tree(new).hashed(), old_label, new_label, fold_space)


def compare_trees(
    old: SkillTree, new: SkillTree, old_label: str, new_label: str, fold_space: bool = False
) -> list[str]:
    from skilld.base.diffs import MOST_DIFFED, DiffSide, compare_sides  # difflib is slow to import

    def side(tree: SkillTree, label: str) -> DiffSide:
        return DiffSide(label, tree.identities(), lambda name: read_file(tree.path(name), MOST_DIFFED + 1))

    return compare_sides(side(old, old_label), side(new, new_label), fold_space)


def digest_at(path: str, without: Collection[str] = ()) -> str:
    """Return a hash of what git would keep of a file, a link or a folder, without these of its files."""
    return digest_of({name: each for name, each in identities_at(path).items() if name not in without})


def digest_of(identity_by_name: Mapping[str, str]) -> str:
    """Return a hash of these entries: their names, contents, link texts and execute bits.

    Lock files store it, so the way it is computed must not change.
    """
    names = sorted(identity_by_name, key=lambda name: name.split("/"))
    listing = b"".join(os.fsencode(f"{name}\0{identity_by_name[name]}\0") for name in names)
    return "sha256:" + hashlib.sha256(listing).hexdigest()


class LinkRule:
    """`targets` are the real folders that the agents read."""

    def __init__(self, scans: Collection[RootScan], targets: Collection[str]) -> None:
        self._roots = {scan.real for scan in scans}
        # An agent can write to its target, and nothing may flow from there into a skill.
        self.targets = set(targets).difference(*(scan.categories for scan in scans))

    def library_of(self, top: str, real_skill_file: str) -> set[str]:
        """Return the real folders into which the symlinks of the skill in `top` are followed."""
        # Stow, and others like it, can link a skill file by file.
        folder, name = os.path.split(real_skill_file)
        is_skill = name == SKILL_FILE and (folder == top or not within(real_path(home()), folder))
        return {*self._roots, top, *([folder] if is_skill else [])}

    def why_not_followed(self, real: str, library: Collection[str]) -> str | None:
        """Return why a symlink to this real path is not followed, as a clause, or None if it is."""
        for step in path_and_parents(real):
            if step in library and step not in self.targets:
                return None
            if step in self.targets or is_left_out(os.path.basename(step)):
                return "which is no part of a skill"
        return "which is not in your library"
