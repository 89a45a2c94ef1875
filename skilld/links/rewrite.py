"""Writes the files that skilld generates, and changes one in somebody else's folder without harming an edit.

As with links, the entry is first exchanged with a temporary one beside it, called the slot, and inspected
there. The slot's name holds the hashes of the old and the new content. So after a crash, the next pass can
tell that any other content in it is the user's.
"""

import errno
import hashlib
import os
import re
import stat
from collections.abc import Container, Mapping
from contextlib import suppress

from skilld.base.files import (
    exchange,
    is_refused_a_lease,
    make_below,
    move,
    read_file,
    read_if_there,
    write_file,
)
from skilld.base.paths import read_link, tilde, within_any
from skilld.base.problems import Problem, warning
from skilld.base.statefile import unwritable_file
from skilld.links.contribution import Content, Rewrite

MOST_BYTES = 16 << 20
_DRAFT = ".skilld-draft."  # starts the name of a new file until it is complete
_SLOT = re.compile(r"\.skilld-(?P<old>[0-9a-f]{16})-(?P<new>[0-9a-f]{16})\.(?P<name>.+)")


def content_of(path: str) -> Content:
    """Return a file's bytes, a symlink's text, or None. Raise OSError for anything else, or a huge file."""
    if (text := read_link(path)) is not None:
        return text
    try:
        content = read_file(path, MOST_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if len(content) > MOST_BYTES:
        raise OSError(errno.EFBIG, f"It is larger than {MOST_BYTES >> 20} MiB", path)
    return content


def _digest(content: Content) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else ascii(content).encode()).hexdigest()[:16]


def _digest_at(path: str) -> str:
    """Return the hash of what is at the path, or an empty string if that cannot be read."""
    with suppress(OSError):
        return _digest(content_of(path))
    return ""


def _slot_path(path: str, old: Content, new: Content) -> str:
    folder, name = os.path.split(path)
    return f"{folder}/.skilld-{_digest(old)}-{_digest(new)}.{name}"


def rewrite(change: Rewrite) -> bool:
    """Make the change. Return False, with everything as it was, if the entry is not what the plan saw."""
    if change.is_generated:
        _write_generated(change)
        return True
    slot = _slot_path(change.path, change.old, change.new)
    if os.path.lexists(slot):  # it holds something of the user's, which a pass reports
        return False
    try:
        if change.new is not None:
            make_below(change.anchor, os.path.dirname(change.path))
            _fill_slot(change, slot)
        is_replaced = isinstance(change.old, bytes) and isinstance(change.new, bytes)
        if is_replaced and is_refused_a_lease(change.path) and not is_refused_a_lease(slot):
            raise OSError(errno.EBUSY, "A program has it open for writing, and would write to the old file")
        return _swap(change, slot)
    except (FileExistsError, FileNotFoundError):
        return False
    finally:
        recover(slot)


def _fill_slot(change: Rewrite, slot: str) -> None:
    """Put the new content into the slot. A file is moved there only when it is complete."""
    if isinstance(change.new, str):
        os.symlink(change.new, slot)
        return
    folder, name = os.path.split(change.path)
    draft = f"{folder}/{_DRAFT}{name}"
    recover(draft)
    try:
        with open(draft, "xb") as file:
            if isinstance(change.old, bytes):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(change.path).st_mode))
            file.write(change.new or b"")
            file.flush()
            os.fsync(file.fileno())
        move(draft, slot)
    finally:
        recover(draft)


def _swap(change: Rewrite, slot: str) -> bool:
    """Swap the entry and the slot, and return whether the entry still had the old content."""
    if change.old is None:
        move(slot, change.path)
        return True
    if change.new is None:
        move(change.path, slot)
        if unchanged := _digest_at(slot) == _digest(change.old):
            os.unlink(slot)
        return unchanged
    if exchange(slot, change.path):
        return _digest_at(slot) == _digest(change.old)
    # This file system cannot exchange two entries, so the old one is moved aside first.
    aside = _slot_path(change.path, change.old, None)
    try:
        move(change.path, aside)
        if unchanged := _digest_at(aside) == _digest(change.old):
            move(slot, change.path)
        return unchanged
    finally:
        recover(aside)


def leftovers(folder: str) -> list[str]:
    """Return the slots and drafts that interrupted rewrites have left in the folder."""
    with suppress(OSError):
        names = (name for name in os.listdir(folder) if name.startswith(".skilld-"))
        return [f"{folder}/{name}" for name in names if name.startswith(_DRAFT) or _SLOT.fullmatch(name)]
    return []


def is_stranded(leftover: str) -> bool:
    """Tell whether a leftover holds content that is the user's."""
    match = _SLOT.fullmatch(os.path.basename(leftover))
    return match is not None and _digest_at(leftover) not in (match["old"], match["new"], _digest(None))


def recover(leftover: str) -> None:
    """Clear away a slot or a draft: put back what is the user's, and remove what is skilld's."""
    folder, name = os.path.split(leftover)
    with suppress(OSError):
        if match := _SLOT.fullmatch(name):
            place = f"{folder}/{match['name']}"
            if _digest_at(leftover) != match["new"] and not os.path.lexists(place):
                move(leftover, place)
                return
            if is_stranded(leftover) and _digest_at(place) == match["new"]:
                exchange(leftover, place)
        if not is_stranded(leftover):
            os.unlink(leftover)


HASH_PREFIX = b"<!-- generated by skilld: "


def with_hash(body: bytes) -> bytes:
    """Return the body and then a comment with its hash, so that an edit shows even if the state is lost."""
    return body + HASH_PREFIX + b"%s -->\n" % hashlib.sha256(body).hexdigest()[:12].encode()


def is_intact(content: bytes) -> bool:
    """Tell whether the content is empty or still matches its hash, so that replacing it loses nothing."""
    return not content or content == with_hash(content.rpartition(HASH_PREFIX)[0])


def plan_generated(
    top: str, files: Mapping[str, str], held: Container[str]
) -> tuple[list[Rewrite], list[Problem]]:
    """Return the rewrites that give `top` exactly the wanted files. An edited file stays, with a warning."""
    rewrites, problems = [], []
    present = (f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names if name[0] != ".")
    for path in sorted({*files, *(path for path in present if not within_any(path, held))}):
        wanted = with_hash(files[path].encode(errors="replace")) if path in files else None
        try:
            content = read_if_there(path)
        except OSError as failure:
            problems.append(unwritable_file(path, failure))
            continue
        if content and (os.path.islink(path) or not is_intact(content)):
            if wanted:
                message = f"{tilde(path)} was generated and has been edited, so it stays as it is."
                problems.append(
                    warning("edited", path, message, "Delete it, and the next pass writes it again.")
                )
        elif content != wanted:
            rewrites.append(Rewrite(path, content, wanted, top, is_generated=True))
    return rewrites, problems


def _write_generated(change: Rewrite) -> None:
    if isinstance(change.new, bytes):
        write_file(change.path, change.new, mode=0o644)
    else:
        os.unlink(change.path)
        with suppress(OSError):
            os.rmdir(os.path.dirname(change.path))
