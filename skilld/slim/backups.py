"""A plan's backup: copies of the skills that it moves, and a manifest to check them by."""

import os
import tempfile
from collections.abc import Mapping

from skilld.agents.settings import names_in
from skilld.library import trees
from skilld.slim.documents import SlimFolders, read_document, write_document
from skilld.system.files import make_private_folder, write_file


def back_up(folder: str, skills: Mapping[str, str], policy: str) -> None:
    """`skills` has each name's folder, and `policy` is that file's text. The manifest comes last."""
    if read_document(f"{folder}/manifest.json", "skills"):
        return  # an earlier run of this plan made it, before anything was changed
    trees.erase(folder)
    make_private_folder(folder)
    rows = {}
    for number, (name, path) in enumerate(skills.items()):
        trees.copy(os.path.realpath(path), f"{folder}/{number}")
        rows[name] = {"path": path, "copy": str(number), "hash": trees.digest(f"{folder}/{number}")}
    write_file(f"{folder}/policy.json", policy.encode())
    write_document(f"{folder}/manifest.json", {"skills": rows})


def readable_copies(slim_folders: SlimFolders, name: str) -> list[str]:
    """The backups of a skill that still match their manifests."""
    copies = []
    for folder in (f"{slim_folders.plans}/{plan}/backup" for plan in names_in(slim_folders.plans)):
        row = (read_document(f"{folder}/manifest.json", "skills") or {"skills": {}})["skills"].get(name)
        try:
            if row and trees.digest(f"{folder}/{row['copy']}") == row["hash"]:
                copies.append(f"{folder}/{row['copy']}")
        except OSError:
            continue
    return copies


def restores(copy: str, skill: str) -> bool:
    """The drill: really restore the copy to a scratch folder, and see that it is the skill as it is now."""
    scratch = tempfile.mkdtemp(prefix="skilld-drill-")
    try:
        trees.copy(copy, f"{scratch}/skill")
        return trees.digest(f"{scratch}/skill") == trees.digest(skill)
    except OSError:
        return False
    finally:
        trees.erase(scratch)
