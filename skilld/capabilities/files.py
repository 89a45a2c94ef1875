"""Lists the files of a skill's folder, for reading its capabilities."""

import hashlib
import os
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from skilld.capabilities import MOST_BYTES, SkillFile, SkillFiles
from skilld.catalog.tree import SPECIAL_FILE, digest_at, read_tree
from skilld.system.files import read_file
from skilld.system.paths import within


class FolderFiles(NamedTuple):
    files: SkillFiles
    # The relative paths of what may not be opened, and of each symlink to a folder outside the skill.
    unreadable: list[str]


def list_files(top: str) -> FolderFiles:
    """List the files of the skill in this folder. A symlink to a file counts as that file."""
    files: dict[str, SkillFile] = {}
    folder_links: dict[str, str] = {}
    top = os.path.realpath(top)
    try:
        tree = read_tree(top).scanned()
    except OSError:
        return FolderFiles({}, ["."])
    unreadable = [name for name, cause in tree.not_kept.items() if cause != SPECIAL_FILE]
    for name in (*tree.files, *(name for name in tree.left_out if os.path.basename(name) != ".git")):
        path = tree.path(name)
        if os.path.isdir(path) and not os.path.islink(path):
            digest = partial(digest_at, path)
            files[name] = SkillFile(False, read=bytes, digest=digest, is_package_folder=True)
        elif os.path.isdir(path) and within(real := os.path.realpath(path), top):
            folder_links[name] = os.path.relpath(real, os.path.dirname(path))
        elif os.path.isfile(path) and os.access(path, os.R_OK):
            files[name] = file_at(path)
        elif os.path.isfile(path) or os.path.isdir(path):
            unreadable.append(name)
    return FolderFiles(with_links(files, folder_links), sorted(unreadable))


def files_in(top: str) -> SkillFiles:
    """Return the files of the skill in this folder that can be read."""
    return list_files(top).files


def file_at(path: str) -> SkillFile:
    return SkillFile(
        is_executable=bool(os.stat(path).st_mode & 0o111),
        read=partial(read_file, path, MOST_BYTES + 1),
        digest=partial(_digest, path),
        is_link=os.path.islink(path),
    )


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def with_links(files: SkillFiles, link_texts: Mapping[str, str]) -> SkillFiles:
    """Return the files, each also under the names that symlinks within the skill give it.

    A file's name can decide what an agent does with it, as for `SKILL.md` or `hooks/hooks.json`.
    """
    result = dict(files)
    for link, text in link_texts.items():
        destination = os.path.normpath(os.path.join(os.path.dirname(link), text))
        for name, file in files.items():
            if destination == ".":
                result[f"{link}/{name}"] = file._replace(is_link=True)
            elif name == destination or name.startswith(f"{destination}/"):
                result[link + name.removeprefix(destination)] = file._replace(is_link=True)
    return result
