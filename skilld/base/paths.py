"""Says where skilld keeps its files, and compares and resolves paths.

Paths are absolute, normalised `str` values throughout: a pass handles thousands, and `pathlib`
would cost more than the system calls do.

Two paths lead to one folder if their *real* paths are equal. A real path has no symlink, and has each name as
its folder lists it, because macOS finds `Skills` under `skills` too. `os.path.realpath` does only the first.
"""

import functools
import os
import sys
from collections import deque
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from skilld.base.files import Stamp, stamp
from skilld.base.noting import note_entry
from skilld.base.own_folders import absolute as absolute
from skilld.base.own_folders import own_paths

PENDING = "pending"
LOCK_FILE = "skilld.lock.json"  # in the managed root
LOCAL_ROOT = "this-machine"  # the name of a root, and of its folder in the data folder
PROJECT_SKILLS = ".agents/skills"  # where a project has the skills that travel with it
PROJECT_FOLDERS = frozenset((PROJECT_SKILLS, ".claude/skills"))  # where a path in the project finds those
_MOST_HOPS = 40  # symlinks followed in one path; this is the kernel's own limit


class Places(NamedTuple):
    """The paths of skilld's own files. `config` is a file, and the other fields are folders."""

    config: str
    state: str
    data: str
    log: str
    cache: str

    @property
    def policy(self) -> str:
        return os.path.join(os.path.dirname(self.config), "policy.json")

    @property
    def events(self) -> str:
        return os.path.join(self.log, "events.jsonl")

    @property
    def managed(self) -> str:
        """The default managed root."""
        return os.path.join(self.data, "skills")

    @property
    def trash(self) -> str:
        return os.path.join(self.data, "trash")

    @property
    def history(self) -> str:
        return os.path.join(self.data, "history.db")

    @property
    def skill_index(self) -> str:
        return os.path.join(self.cache, "index.db")

    @property
    def pending(self) -> str:
        """The record of the library command that is running now, or that was interrupted."""
        return os.path.join(self.trash, PENDING)

    @property
    def generated(self) -> str:
        return os.path.join(self.data, "generated")

    @property
    def hook_script(self) -> str:
        """What the agents' prompt hooks run. Their settings name it, so they need no change on an upgrade."""
        return os.path.join(self.generated, "suggest.sh")


def locate(config: str | None = None) -> Places:
    """Return the paths of skilld's files for this process. `config` is the value of `--config`, if given."""
    return Places(*own_paths(config))


def home() -> str:
    return os.path.abspath(os.path.expanduser("~"))


def own_python() -> str:
    """Return one path for this Python, whether it was started as `python` or as `python3`."""
    usual = f"{os.path.dirname(sys.executable)}/python3"
    return usual if real_path(usual) == real_path(sys.executable) else sys.executable


def tilde(path: str) -> str:
    """Return the path with `~` in the place of the home, for use in a message."""
    top = home()
    return "~" + path[len(top) :] if top != "/" and within(path, top) else path


def within(path: str, folder: str) -> bool:
    """Tell whether the path is the folder or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def path_and_parents(path: str) -> Iterator[str]:
    """Yield the path, and then each folder above it except `/`."""
    while len(path) > 1:
        yield path
        path = path.rpartition("/")[0]


def within_any(path: str, folders: Container[str]) -> bool:
    """Tell whether the path is one of the folders or lies below one."""
    return bool(folders) and any(step in folders for step in path_and_parents(path))


def nearest_of(path: str, folders: Container[str]) -> str | None:
    """Return the deepest of the folders that the path is, or lies below."""
    return next((step for step in path_and_parents(path) if step in folders), None)


def checkout_around(path: str) -> str | None:
    """Return the top of the git checkout that holds the path. It reads the disk, and does not ask git."""
    return next((step for step in path_and_parents(path) if is_there(f"{step}/.git")), None)


def is_there(path: str) -> bool:
    """Tell whether anything is at the path, even a dangling link."""
    exists = os.path.lexists(path)
    note_entry(path, is_absent=not exists)
    return exists


def is_folder(path: str) -> bool:
    note_entry(path)
    return os.path.isdir(path)


def is_file(path: str) -> bool:
    note_entry(path)
    return os.path.isfile(path)


def checkout_apart_from_home(real: str) -> str | None:
    """Return the checkout around a real path, unless it holds the whole home, as one for dotfiles does."""
    top = checkout_around(real)
    return None if top is None or within(real_path(home()), top) else top


def real_path(path: str) -> str:
    """Return the one path by which skilld knows whatever this path leads to."""
    note_entry(path)
    return spelt_as_on_disk(os.path.realpath(path))


def real_entry(path: str) -> str:
    """Return the path with its parent resolved. The entry itself may be a symlink."""
    folder, name = os.path.split(path)
    return f"{real_path(folder)}/{name}"


def spelt_as_on_disk(path: str) -> str:
    """Return an absolute path with each name as its folder lists it. Its symlinks stay."""
    spelt = ""
    for name in filter(None, path.split("/")):
        spelt += f"/{_name_on_disk(spelt, name)}"
    return spelt or "/"


def _name_on_disk(folder: str, name: str) -> str:
    """Return the spelling under which the folder lists the entry that this name finds."""
    # Where case counts, one look-up of the name in the opposite case shows that, and nothing is listed.
    other_spelling = name.swapcase() if name.isascii() else name
    if os.path.lexists(f"{folder}/{other_spelling}"):
        with suppress(OSError):
            listed = _names_in(f"{folder}/", stamp(os.stat(f"{folder}/")))
            if name not in listed and os.path.lexists(f"{folder}/{name}"):
                return next((each for each in listed if _folded(each) == _folded(name)), name)
    return name


@functools.lru_cache(maxsize=64)
def _names_in(folder: str, _: Stamp) -> frozenset[str]:
    """List a folder. With its stamp as an argument, it is listed again only once it has changed."""
    return frozenset(os.listdir(folder))


def _folded(name: str) -> str:
    """Return what all spellings of a name have in common. An accent can be written in two ways."""
    import unicodedata  # few passes get here

    return unicodedata.normalize("NFD", name).casefold()


def trace_path(path: str, is_closed: Callable[[str], bool] | None = None) -> tuple[str, tuple[str, ...]]:
    """Return the real path, and the real place of every symlink on the way to it.

    If `is_closed` returns true for a folder on the way, that folder is not entered, and the rest of the
    path is returned as it is written.
    """
    note_entry(path)
    real = ""
    via_links: list[str] = []
    parts = deque(path.split("/"))
    while parts:
        part = parts.popleft()
        if part == "..":
            real = real.rpartition("/")[0]
        elif part not in ("", "."):
            step = f"{real}/{part}"
            if is_closed and is_closed(step):
                return os.path.normpath("/".join([step, *parts])), tuple(via_links)
            step = f"{real}/{_name_on_disk(real, part)}"
            destination = read_link(step) if len(via_links) < _MOST_HOPS else None
            if destination is None:
                real = step
            else:
                via_links.append(step)
                parts.extendleft(reversed(destination.split("/")))
                if destination.startswith("/"):
                    real = ""
    return real or "/", tuple(via_links)


class RealPathCache:
    """Resolves many paths in the same few folders, and each folder only once. It misses later changes."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, tuple[str, ...]]] = {"": ("", ())}

    def of(self, path: str) -> tuple[str, tuple[str, ...]]:
        """Return the same as `trace_path`: the real path, and the symlinks on the way to it."""
        if path not in self._known:
            note_entry(path)
            folder, _, name = path.rpartition("/")
            if name in ("", ".", "..") or folder.count("/") > _MOST_HOPS or os.path.islink(path):
                self._known[path] = trace_path(path)
            else:
                real, via_links = self.of(folder)
                real = real.rstrip("/")
                self._known[path] = f"{real}/{_name_on_disk(real, name)}", via_links
        return self._known[path]

    def real(self, path: str) -> str:
        return self.of(path)[0]


def read_link(path: str) -> str | None:
    """Return where a symlink points, as it is written. Return None if the path is not a symlink."""
    try:
        return os.readlink(path)
    except OSError:
        return None


_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def shipped(name: str) -> str:
    """Return the text of a file from the top of the repository, such as the example config.

    An installed skilld reads the copy in its `shipped` folder, and a clone reads the original.
    """
    in_wheel = os.path.join(_PACKAGE, "shipped")
    folder = in_wheel if os.path.isdir(in_wheel) else os.path.dirname(_PACKAGE)
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.read()


@functools.cache
def template(name: str) -> str:
    """Return the text of a file in the `templates` folder."""
    with open(os.path.join(_PACKAGE, "templates", name), encoding="utf-8") as file:
        return file.read()
