"""Changes a file in somebody else's folder, without harming an edit that lands at the same moment.

As with links, the entry is exchanged into a slot and inspected there. The slot's name says what may be in
it, so that after a crash the next pass can tell skilld's content from the user's.
"""

import errno
import hashlib
import os
import re
import stat
from contextlib import suppress

from skilld.reconcile.contribution import Content, Rewrite
from skilld.system.files import make_below, read_file
from skilld.system.paths import read_link
from skilld.system.renames import exchange, move

MOST_BYTES = 16 << 20
_DRAFT = ".skilld-draft."
_SLOT = re.compile(r"\.skilld-([0-9a-f]{16})-([0-9a-f]{16})\.(.+)")


def content_of(path: str) -> Content:
    """A folder, a special file or a huge one is an OSError."""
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


def _found(path: str) -> str:
    with suppress(OSError):
        return _digest(content_of(path))
    return ""


def rewrite(change: Rewrite) -> bool:
    """False, with everything as it was, if the entry is no longer what the plan saw."""
    folder, name = os.path.split(change.path)
    slot = f"{folder}/.skilld-{_digest(change.old)}-{_digest(change.new)}.{name}"
    if os.path.lexists(slot):  # it holds something of the user's, which a pass reports
        return False
    try:
        if change.new is not None:
            make_below(change.anchor, folder)
            _draft(change, slot)
        return _swap(change, slot)
    except (FileExistsError, FileNotFoundError):
        return False
    finally:
        recover(slot)


def _draft(change: Rewrite, slot: str) -> None:
    if isinstance(change.new, str):
        return os.symlink(change.new, slot)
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
        return move(draft, slot)
    finally:
        recover(draft)


def _swap(change: Rewrite, slot: str) -> bool:
    if change.old is None:
        move(slot, change.path)
        return True
    if change.new is None:
        move(change.path, slot)
        if unchanged := _found(slot) == _digest(change.old):
            os.unlink(slot)
        return unchanged
    if exchange(slot, change.path):
        return _found(slot) == _digest(change.old)
    folder, name = os.path.split(change.path)
    aside = f"{folder}/.skilld-{_digest(change.old)}-{_digest(None)}.{name}"
    try:
        move(change.path, aside)
        if unchanged := _found(aside) == _digest(change.old):
            move(slot, change.path)
        return unchanged
    finally:
        recover(aside)


def leftovers(folder: str) -> list[str]:
    with suppress(OSError):
        names = (name for name in os.listdir(folder) if name.startswith(".skilld-"))
        return [f"{folder}/{name}" for name in names if name.startswith(_DRAFT) or _SLOT.fullmatch(name)]
    return []


def is_stranded(leftover: str) -> bool:
    """Whether it holds something of the user's."""
    match = _SLOT.fullmatch(os.path.basename(leftover))
    return match is not None and _found(leftover) not in (match[1], match[2], _digest(None))


def recover(leftover: str) -> None:
    """Put back what is the user's, and remove what is skilld's."""
    folder, name = os.path.split(leftover)
    with suppress(OSError):
        if match := _SLOT.fullmatch(name):
            place = f"{folder}/{match[3]}"
            if _found(leftover) != match[2] and not os.path.lexists(place):
                return move(leftover, place)
            if is_stranded(leftover) and _found(place) == match[2]:
                exchange(leftover, place)
        if not is_stranded(leftover):
            os.unlink(leftover)
    return None
