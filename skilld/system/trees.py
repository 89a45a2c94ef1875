"""Hashes, copies and removes a file, a link or a whole folder."""

import errno
import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from skilld.system.paths import trace_path, within, within_any

NOISE = (".git", "__pycache__", ".DS_Store")  # copied, but no reason to call two skills different
_MOST_FOLLOWED = 4  # how deep links may be nested, where each is replaced by its content


def entries(top: str, below: str = "") -> Iterator[tuple[str, os.stat_result]]:
    """Yield the relative name and the status of each file and link in a folder, except NOISE.

    If `top` is itself a file or a link, its name is the empty string.
    """
    status = os.lstat(top + below)
    if not stat.S_ISDIR(status.st_mode):
        yield below[1:], status
        return
    for name in sorted(os.listdir(top + below)):
        if name not in NOISE:
            yield from entries(top, f"{below}/{name}")


def join(top: str, name: str) -> str:
    """Return the path of an entry. The empty name stands for `top` itself."""
    return f"{top}/{name}" if name else top


def identity(path: str, status: os.stat_result) -> str:
    """Describe an entry as `link TEXT`, `file HASH` or, if it is executable, `script HASH`."""
    if stat.S_ISLNK(status.st_mode):
        return f"link {os.readlink(path)}"
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "It is a special file, which cannot be copied", path)
    with open(path, "rb") as file:
        kind = "script" if status.st_mode & 0o100 else "file"
        return f"{kind} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def identities(top: str) -> dict[str, str]:
    """Return a description of each file and link, by its name. It differs whenever the entry does."""
    return {name: identity(join(top, name), status) for name, status in entries(top)}


def digest(top: str, without: Collection[str] = ()) -> str:
    """Return a hash of what git would keep: names, contents, link texts and the execute bit.

    Lock files store it, so the way it is computed must not change.
    """
    return digest_of({name: each for name, each in identities(top).items() if name not in without})


def digest_of(identity_by_name: Mapping[str, str]) -> str:
    """Return the digest of a folder that has these entries, as `identities` describes them."""
    names = sorted(identity_by_name, key=lambda name: name.split("/"))
    listing = b"".join(os.fsencode(f"{name}\0{identity_by_name[name]}\0") for name in names)
    return "sha256:" + hashlib.sha256(listing).hexdigest()


def copy(old: str, new: str, removed: Collection[str] | None = None, without: Collection[str] = ()) -> None:
    """Copy a file, a link or a folder, with its modes and times. `without` are names in it to leave out.

    Without `removed`, symlinks are copied as they are. With it, they are rewritten so that they work in the
    new place, even after the real paths in `removed` are gone. A copy that is to last needs `flush` too.
    """

    def copy_link(source: str, destination: str, depth: int) -> None:
        text = os.readlink(source)
        real, via_links = trace_path(source)
        stays_inside = not text.startswith("/") and all(within(path, old) for path in (real, *via_links))
        # The copy may get another name, so a link must not rely on the folder's own.
        works_unchanged = stays_inside and f"../{os.path.basename(old)}/" not in text
        if removed is None or works_unchanged or not os.path.exists(real):
            os.symlink(text, destination)
        elif within(real, old):  # make it relative, inside the copy
            inside = new + real.removeprefix(old)
            os.symlink(os.path.relpath(inside, os.path.dirname(destination)), destination)
        elif not within_any(real, removed):  # make it absolute
            os.symlink(text if text.startswith("/") and len(via_links) == 1 else real, destination)
        elif depth < _MOST_FOLLOWED:  # its destination will be gone, so copy the content
            copy_entry(real, destination, depth + 1)
        else:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), source)

    def copy_entry(source: str, destination: str, depth: int = 0) -> None:
        mode = os.lstat(source).st_mode
        if stat.S_ISLNK(mode):
            copy_link(source, destination, depth)
        elif stat.S_ISDIR(mode):
            os.mkdir(destination, 0o700)
            for name in set(os.listdir(source)).difference(without if source == old else ()):
                copy_entry(f"{source}/{name}", f"{destination}/{name}", depth)
            shutil.copystat(source, destination)
        elif stat.S_ISREG(mode):
            with open(source, "rb") as reader, open(destination, "xb") as writer:
                shutil.copyfileobj(reader, writer)
            shutil.copystat(source, destination)
        elif not stat.S_ISSOCK(mode):  # git's file monitor leaves one, and it holds nothing
            raise OSError(errno.EINVAL, "It is a special file, which cannot be copied", source)

    copy_entry(old, new)


def erase(path: str) -> None:
    """Delete a file, a link or a folder for good, even if read-only. Use it only on skilld's own copies."""
    with suppress(FileNotFoundError):
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            os.unlink(path)
            return
        with suppress(PermissionError):
            os.chmod(path, 0o700)
        for name in os.listdir(path):
            erase(f"{path}/{name}")
        os.rmdir(path)
