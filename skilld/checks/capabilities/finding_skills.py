"""Finds the skills in the paths that the check was given. No config is needed for that."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.catalog import MOST_SKILL_FILE_BYTES, SKILL_FILE
from skilld.catalog.frontmatter import OverLimitError, read_frontmatter
from skilld.catalog.tree import PACKAGE_FOLDERS
from skilld.problems import InputError
from skilld.system.files import read_file, walk
from skilld.system.paths import path_and_parents, real_path, tilde, within


class FoundSkills(NamedTuple):
    names: dict[str, str]  # by the skill's folder
    unreadable: list[str]  # the folders that could not be searched


def find_skills(paths: Sequence[str]) -> FoundSkills:
    """Return each skill in or around these paths once. Raise if a path is missing."""
    by_real_path: dict[str, str] = {}
    unreadable: list[str] = []
    for path in paths:
        if not os.path.exists(path):
            raise InputError(
                "path-unreadable", path, f"{tilde(path)} is missing or cannot be read.", "Check the path."
            )
        around = [folder for folder in path_and_parents(path) if _is_skill(folder)][:1]
        for folder in list(_skills_below(path, unreadable)) or around:
            by_real_path.setdefault(real_path(folder), folder)
    return FoundSkills({folder: _name_of(folder) for folder in by_real_path.values()}, unreadable)


def _skills_below(top: str, unreadable: list[str]) -> Iterator[str]:
    """Yield the skills at any depth, also those in hidden folders, in other skills, and behind symlinks."""
    if not os.path.isdir(top):
        return
    visited, waiting = [real_path(top)], [top]
    while waiting:
        for folder, subfolders, files in walk(waiting.pop(0)):
            subfolders[:] = sorted(set(subfolders) - {".git", *PACKAGE_FOLDERS})
            if not os.access(folder, os.R_OK | os.X_OK):
                unreadable.append(folder)
            elif _is_skill(folder):
                yield folder
            # Another symlink could lead anywhere, such as to the top of the disk.
            for link in (
                f"{folder}/{name}" for name in sorted(files) if _leads_to_skills(f"{folder}/{name}")
            ):
                real = real_path(link)
                if not any(within(real, known) for known in visited):
                    visited.append(real)
                    waiting.append(link)


def _leads_to_skills(path: str) -> bool:
    return _is_skill(path) or (os.path.basename(path) == "skills" and os.path.isdir(path))


def _is_skill(folder: str) -> bool:
    return os.path.isfile(f"{folder}/{SKILL_FILE}")


def _name_of(folder: str) -> str:
    with suppress(OSError, OverLimitError):
        if name := read_frontmatter(read_file(f"{folder}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES)).text("name"):
            return name
    return os.path.basename(folder)
