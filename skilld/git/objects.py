"""Computes the id that git would give a folder, without a repository."""

import hashlib
import os
import stat
from collections.abc import Collection

from skilld.system.files import read_file


def folder_id(folder: str, left_out: Collection[str]) -> str:
    """Return the folder's tree id. Entries with a name in `left_out` do not count."""
    return _object_id("tree", _listing(folder, left_out)).hex()


def _listing(folder: str, left_out: Collection[str]) -> bytes:
    rows = {}
    for name in set(os.listdir(folder)).difference(left_out):
        path, raw_name = f"{folder}/{name}", os.fsencode(name)
        mode = os.lstat(path).st_mode
        if stat.S_ISLNK(mode):
            rows[raw_name] = b"120000 %s\0%s" % (raw_name, _object_id("blob", os.fsencode(os.readlink(path))))
        elif stat.S_ISREG(mode):
            git_mode = b"100755" if mode & stat.S_IXUSR else b"100644"
            rows[raw_name] = b"%s %s\0%s" % (git_mode, raw_name, _object_id("blob", read_file(path)))
        elif stat.S_ISDIR(mode) and (inner := _listing(path, left_out)):
            rows[raw_name + b"/"] = b"40000 %s\0%s" % (raw_name, _object_id("tree", inner))  # sorts as NAME/
    return b"".join(row for _, row in sorted(rows.items()))


def _object_id(kind: str, content: bytes) -> bytes:
    return hashlib.sha1(f"{kind} {len(content)}\0".encode() + content, usedforsecurity=False).digest()
