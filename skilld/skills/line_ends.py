"""Reads a skill's files as git may convert them: each text with LF at the end of its lines, or with CRLF."""

import hashlib
import stat

from skilld.base.files import read_file
from skilld.skills.tree import SkillTree, identity

LF, CRLF = b"\n", b"\r\n"
MOST_TEXT_BYTES = 20 << 20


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
