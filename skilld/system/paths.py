"""Where skilld keeps its files, and arithmetic on paths.

Paths are absolute, normalised `str` values throughout: a pass handles thousands, and `pathlib`
would cost more than the system calls do.
"""

import os
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

import platformdirs

PENDING = "pending"
LOCK_FILE = "skilld.lock.json"  # in the managed root
_MOST_HOPS = 40  # the kernel's own limit


class Places(NamedTuple):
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
    def pending(self) -> str:
        """The record of the one library command that is under way."""
        return os.path.join(self.trash, PENDING)

    @property
    def generated(self) -> str:
        return os.path.join(self.data, "generated")


def default_config() -> str:
    return os.path.join(absolute(platformdirs.user_config_dir("skilld")), "config.toml")


def locate(config: str | None = None) -> Places:
    """skilld's files for this process, with the config that `--config` names, if any."""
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
    """Expand `~`, and anchor a relative path at `base`, else at the working folder."""
    path = os.path.abspath(os.path.join(base, os.path.expanduser(path)))
    return path[1:] if path.startswith("//") else path


def tilde(path: str) -> str:
    """The path as a person would write it."""
    top = home()
    return "~" + path[len(top) :] if top != "/" and within(path, top) else path


def within(path: str, folder: str) -> bool:
    """Whether the path is the folder or lies below it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def path_and_parents(path: str) -> Iterator[str]:
    """The path, then each folder above it except `/`."""
    while len(path) > 1:
        yield path
        path = path.rpartition("/")[0]


def within_any(path: str, folders: Container[str]) -> bool:
    return bool(folders) and any(step in folders for step in path_and_parents(path))


def trace_path(path: str, is_closed: Callable[[str], bool] | None = None) -> tuple[str, tuple[str, ...]]:
    """Return the real path, and the real place of every symlink on the way to it.

    From a step for which `is_closed` is true, the rest of the path is taken as it is written.
    """
    real = ""
    via_links: list[str] = []
    parts = path.split("/")[::-1]
    while parts:
        part = parts.pop()
        if part == "..":
            real = real.rpartition("/")[0]
        elif part not in ("", "."):
            step = f"{real}/{part}"
            if is_closed and is_closed(step):
                return os.path.normpath("/".join([step, *parts[::-1]])), tuple(via_links)
            destination = read_link(step) if len(via_links) < _MOST_HOPS else None
            if destination is None:
                real = step
            else:
                via_links.append(step)
                parts += destination.split("/")[::-1]
                real = "" if destination.startswith("/") else real
    return real or "/", tuple(via_links)


class RealPathCache:
    """`trail` for many paths in the same few folders, at one moment."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, tuple[str, ...]]] = {"": ("", ())}

    def of(self, path: str) -> tuple[str, tuple[str, ...]]:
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
    """A symlink's text; None for anything else, or for nothing at all."""
    try:
        return os.readlink(path)
    except OSError:
        return None
