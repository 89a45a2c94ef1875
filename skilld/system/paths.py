"""Says where skilld keeps its files, and compares and resolves paths.

Paths are absolute, normalised `str` values throughout: a pass handles thousands, and `pathlib`
would cost more than the system calls do.
"""

import os
from collections import deque
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

import platformdirs

PENDING = "pending"
LOCK_FILE = "skilld.lock.json"  # in the managed root
PROJECT_SKILLS = ".agents/skills"  # where a project has the skills that travel with it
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
    def pending(self) -> str:
        """The record of the library command that is running now, or that was interrupted."""
        return os.path.join(self.trash, PENDING)

    @property
    def generated(self) -> str:
        return os.path.join(self.data, "generated")


def default_config() -> str:
    return os.path.join(absolute(platformdirs.user_config_dir("skilld")), "config.toml")


def locate(config: str | None = None) -> Places:
    """Return the paths of skilld's files for this process. `config` is the value of `--config`, if given."""
    folders = platformdirs.PlatformDirs("skilld")
    return Places(
        config=absolute(config or os.environ.get("SKILLD_CONFIG") or default_config()),
        state=absolute(folders.user_state_dir),
        data=absolute(folders.user_data_dir),
        log=absolute(folders.user_log_dir),
        cache=absolute(folders.user_cache_dir),
    )


def home() -> str:
    return os.path.abspath(os.path.expanduser("~"))


def absolute(path: str, base: str = "") -> str:
    """Return the absolute path, with `~` expanded. A relative one starts at `base` or the working folder."""
    path = os.path.abspath(os.path.join(base, os.path.expanduser(path)))
    return path[1:] if path.startswith("//") else path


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


def trace_path(path: str, is_closed: Callable[[str], bool] | None = None) -> tuple[str, tuple[str, ...]]:
    """Return the real path, and the real place of every symlink on the way to it.

    If `is_closed` returns true for a folder on the way, that folder is not entered, and the rest of the
    path is returned as it is written.
    """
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
            folder, _, name = path.rpartition("/")
            if name in ("", ".", "..") or folder.count("/") > _MOST_HOPS or os.path.islink(path):
                self._known[path] = trace_path(path)
            else:
                real, via_links = self.of(folder)
                self._known[path] = f"{real.rstrip('/')}/{name}", via_links
        return self._known[path]

    def real(self, path: str) -> str:
        return self.of(path)[0]


def read_link(path: str) -> str | None:
    """Return where a symlink points, as it is written. Return None if the path is not a symlink."""
    try:
        return os.readlink(path)
    except OSError:
        return None
