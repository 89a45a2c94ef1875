"""Computes the id that git would give a folder, without a repository."""

import hashlib
import os
import stat
from collections import defaultdict
from collections.abc import Mapping


def folder_id(top: str, files: Mapping[str, os.stat_result]) -> str:
    """Return the tree id of a folder that has these files and links, which are given by relative paths."""
    rows: dict[str, dict[bytes, bytes]] = defaultdict(
        dict
    )  # by folder, and then by the key that git sorts by
    for path, status in files.items():
        folder, name = os.path.split(path)
        rows[folder][os.fsencode(name)] = _file_row(f"{top}/{path}", status)
    while deepest := max(rows, key=len, default=""):
        folder, name = os.path.split(deepest)
        rows[folder][os.fsencode(f"{name}/")] = _row("40000", name, _tree_id(rows.pop(deepest)))
    return _tree_id(rows[""]).hex()


def _file_row(path: str, status: os.stat_result) -> bytes:
    name = os.path.basename(path)
    if stat.S_ISLNK(status.st_mode):
        text = os.fsencode(os.readlink(path))
        return _row("120000", name, _hasher("blob", len(text), text).digest())
    with open(path, "rb") as file:
        blob_id = hashlib.file_digest(file, lambda: _hasher("blob", status.st_size)).digest()
    return _row("100755" if status.st_mode & stat.S_IXUSR else "100644", name, blob_id)


def _row(mode: str, name: str, object_id: bytes) -> bytes:
    return os.fsencode(f"{mode} {name}\0") + object_id


def _tree_id(rows: Mapping[bytes, bytes]) -> bytes:
    listing = b"".join(row for _, row in sorted(rows.items()))
    return _hasher("tree", len(listing), listing).digest()


def _hasher(kind: str, size: int, content: bytes = b"") -> "hashlib._Hash":
    return hashlib.sha1(f"{kind} {size}\0".encode() + content, usedforsecurity=False)
