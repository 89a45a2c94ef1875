"""Reads a skill's files as git may convert them: each text with LF at the end of its lines, or with CRLF."""

import hashlib
import os
import stat
from collections.abc import Iterator
from itertools import product

from skilld.base.files import read_file
from skilld.skills.tree import SkillTree, identity

LF, CRLF = b"\n", b"\r\n"
MOST_TEXT_BYTES = 20 << 20
_MOST_GUESSED = 6  # groups of files, each of which doubles the guesses


def line_ends_of(data: bytes) -> set[bytes]:
    """Return the kinds of line end that a text has."""
    return {end for end, rest in ((CRLF, data), (LF, data.replace(CRLF, b""))) if end in rest}


def converted(data: bytes, end: bytes) -> bytes:
    """Return a text with this end on each line. A binary file stays as it is."""
    return data if b"\0" in data else data.replace(CRLF, LF).replace(LF, end)


def converted_identities(tree: SkillTree, end: bytes = LF) -> dict[str, str]:
    """Return what `identities` would, if each text had this end on each line."""
    tree.refuse_if_incomplete()
    identities = {}
    for name, status in tree.files.items():
        if stat.S_ISREG(status.st_mode) and status.st_size <= MOST_TEXT_BYTES:
            kind = "script" if status.st_mode & stat.S_IXUSR else "file"
            text = converted(read_file(tree.path(name)), end)
            identities[name] = f"{kind} {hashlib.sha256(text).hexdigest()}"
        else:
            identities[name] = identity(tree.path(name), status)
    return identities


def earlier_forms(tree: SkillTree) -> Iterator[dict[str, str]]:
    """Yield the identities that the tree may have had before git converted it.

    Each text may have had either line end. Of many texts, those with one suffix are taken to have the same.
    """
    with_lf, with_crlf = (converted_identities(tree, end) for end in (LF, CRLF))
    texts = [name for name in with_lf if with_lf[name] != with_crlf[name]]
    groupings = (texts, [os.path.splitext(name)[1] for name in texts], [""] * len(texts))
    keys = next(each for each in groupings if len(set(each)) <= _MOST_GUESSED)
    groups = sorted(set(keys))
    for sides in product((with_lf, with_crlf), repeat=len(groups)):
        yield with_lf | {name: sides[groups.index(key)][name] for name, key in zip(texts, keys, strict=True)}
