"""Makes and checks a plan's backup: copies of the skills that it moves, and a manifest of their hashes."""

import tempfile
from collections.abc import Mapping
from contextlib import suppress

from skilld.agents.settings import names_in
from skilld.base import trees
from skilld.base.files import make_private_folder, write_file
from skilld.base.flushing import flush
from skilld.base.paths import real_path
from skilld.skills.tree import digest_at
from skilld.slim.documents import SlimFolders, read_document, write_document
from skilld.slim.formats import BackupManifest


def _read_manifest(folder: str) -> BackupManifest | None:
    return read_document(f"{folder}/manifest.json", BackupManifest, "skills")


def back_up(folder: str, paths_by_name: Mapping[str, str], policy_text: str) -> None:
    """Copy these skills and the policy into the folder.

    The manifest is written last, so a backup that has one is complete.
    """
    if _read_manifest(folder):
        return  # an earlier run of this plan made it, before anything was changed
    trees.erase(folder)
    make_private_folder(folder)
    manifest: BackupManifest = {"skills": {}}
    for number, (name, path) in enumerate(paths_by_name.items()):
        copy = f"{folder}/{number}"
        trees.copy(real_path(path), copy)
        manifest["skills"][name] = {"path": path, "copy": str(number), "hash": digest_at(copy)}
    flush([folder])
    write_file(f"{folder}/policy.json", policy_text.encode())
    write_document(f"{folder}/manifest.json", manifest)


def intact_copies(slim_folders: SlimFolders, name: str) -> list[str]:
    """Return the path of each backup of a skill that can be read and still matches its manifest."""
    copies = []
    for plan_id in names_in(slim_folders.plans):
        folder = f"{slim_folders.plans}/{plan_id}/backup"
        manifest = _read_manifest(folder)
        if manifest and (row := manifest["skills"].get(name)):
            copy = f"{folder}/{row['copy']}"
            with suppress(OSError):
                if digest_at(copy) == row["hash"]:
                    copies.append(copy)
    return copies


def passes_restore_test(copy: str, skill_folder: str) -> bool:
    """Restore the copy to a temporary folder, and tell whether the result equals the skill as it is now."""
    scratch = tempfile.mkdtemp(prefix="skilld-restore-test-")
    try:
        trees.copy(copy, f"{scratch}/skill")
        return digest_at(f"{scratch}/skill") == digest_at(skill_folder)
    except OSError:
        return False
    finally:
        trees.erase(scratch)
