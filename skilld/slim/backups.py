"""Makes and checks a plan's backup: copies of the skills that it moves, and a manifest of their hashes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from skilld.agents.settings import names_in
from skilld.base import trees
from skilld.base.files import make_private_folder, write_file
from skilld.base.paths import real_path
from skilld.skills.tree import digest_at
from skilld.slim.documents import SlimFolders, read_document, write_document


class _Copy(NamedTuple):
    path: str  # where the skill was
    copy: str  # its name in the backup folder
    hash: str


class _Manifest(NamedTuple):
    skills: dict[str, _Copy]


def back_up(folder: str, paths_by_name: Mapping[str, str], policy_text: str) -> None:
    """Copy these skills and the policy into the folder.

    The manifest is written last, so a backup that has one is complete.
    """
    if read_document(f"{folder}/manifest.json", _Manifest):
        return  # an earlier run of this plan made it, before anything was changed
    trees.erase(folder)
    make_private_folder(folder)
    copies = {}
    for number, (name, path) in enumerate(paths_by_name.items()):
        trees.copy(real_path(path), f"{folder}/{number}")
        copies[name] = _Copy(path, str(number), digest_at(f"{folder}/{number}"))
    trees.flush([folder])
    write_file(f"{folder}/policy.json", policy_text.encode())
    write_document(_Manifest(copies), f"{folder}/manifest.json")


def intact_copies(folders: SlimFolders, name: str) -> Iterator[str]:
    """Yield the path of each backup of a skill that can be read and still matches its manifest."""
    for plan_id in names_in(folders.plans):
        folder = f"{folders.plans}/{plan_id}/backup"
        manifest = read_document(f"{folder}/manifest.json", _Manifest)
        if manifest and (row := manifest.skills.get(name)):
            with suppress(OSError):
                if digest_at(f"{folder}/{row.copy}") == row.hash:
                    yield f"{folder}/{row.copy}"


def passes_restore_test(copy: str, scratch: str, skill_folder: str) -> bool:
    """Restore the copy to the new folder `scratch`, and tell whether that equals the skill as it is now."""
    try:
        trees.copy(copy, scratch)
        return digest_at(scratch) == digest_at(skill_folder)
    except OSError:
        return False
