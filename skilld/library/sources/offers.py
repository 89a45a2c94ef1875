"""Finds the skills that a fetched folder offers."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, is_plain
from skilld.catalog.frontmatter import OverLimitError, read_frontmatter
from skilld.library.lockformat import Origin
from skilld.problems import SkilldError
from skilld.system.files import read_file
from skilld.system.paths import LOCK_FILE, within
from skilld.text import one_line

_MOST_DEPTH = 7
_MOST_FOLDERS = 25_000


class Offer(NamedTuple):
    """A skill that a source has, and that can be installed."""

    name: str
    description: str
    folder: str  # its folder's name in the source
    origin: Origin
    plugin: str = ""  # the marketplace plugin that it belongs to
    tags: tuple[str, ...] = ()
    unfetched: bool = False  # a plugin in another repository, whose skills are not known yet

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.folder.casefold())


def identify(skill: str, folder: str) -> tuple[str, str, str]:
    """Return a fetched skill's name, its folder's name in the managed root, and its description.

    `skill` is its local path, and `folder` is its folder's name in the source.
    """
    try:
        front = read_frontmatter(read_file(f"{skill}/{SKILL_FILE}", 4 << 20))
    except (OverLimitError, OSError) as failure:
        fault = failure if isinstance(failure, OverLimitError) else f"it has no {SKILL_FILE} that can be read"
        raise SkilldError(
            "bad-skill", folder, f"{folder} cannot be installed: {fault}.", "Tell its author."
        ) from failure
    name = one_line(front.text("name")) or folder
    for place in (name, folder):
        if is_plain(place) and place.casefold() not in (LOCK_FILE, "node_modules", SKILL_FILE.casefold()):
            return name, place, front.text("description")
    raise SkilldError(
        "bad-name", name, f"Neither {name} nor {folder} is a plain name for a folder.", "Tell its author."
    )


def skill_folders(top: str) -> Iterator[str]:
    """Return the relative path of each skill below `top`, with the shallow and visible ones first.

    It looks in dot-folders too, such as `skills/.curated`. It does not follow links.
    """
    found = []
    for folder, folders, files in islice(os.walk(top), _MOST_FOLDERS):
        path = folder[len(top) + 1 :]
        folders[:] = sorted(set(folders) - {".git", "node_modules"})
        # Repositories mirror their skills for each agent, with a link in place of the file.
        if SKILL_FILE in files and within(
            os.path.realpath(f"{folder}/{SKILL_FILE}"), os.path.realpath(folder)
        ):
            found.append(path)
        if (SKILL_FILE in files and path) or path.count("/") >= _MOST_DEPTH:
            folders.clear()
    return iter(sorted(found, key=lambda path: ("/." in f"/{path}", path.count("/"), path)))


def offers_in(top: str, origin: Origin, own_name: str, plugin: str = "") -> Iterator[Offer]:
    """Yield an offer for each skill below `top`.

    `origin.path` is where `top` lies in its source. `own_name` is the folder name for a skill that is `top`
    itself.
    """
    for path in skill_folders(top):
        folder = os.path.basename(path) or own_name
        try:
            name, _, description = identify(os.path.join(top, path), folder)
        except SkilldError:
            name, description = folder, ""  # it is refused, with the reason, if somebody asks for it
        yield Offer(
            name=name,
            description=description,
            folder=folder,
            origin=origin._replace(path="/".join(filter(None, (origin.path, path)))),
            plugin=plugin,
        )
