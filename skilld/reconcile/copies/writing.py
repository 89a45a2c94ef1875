"""Writes a copy of a skill into a new folder."""

import errno
import os
import shutil
import stat

from skilld.catalog import COPY_MARKER
from skilld.catalog.tree import digest_at, digest_of, identity
from skilld.reconcile.copies import Content, Marker, NewCopy
from skilld.reconcile.copies.contents import with_links
from skilld.system import trees


def write_content(content: Content, folder: str) -> dict[str, os.stat_result]:
    """Create the folder, with the content's folders and files. Return the status of each file's original."""
    try:
        return _write_entries(content, folder)
    except FileExistsError as failure:
        raise OSError(errno.EINVAL, "Two of its names are one and the same on this file system") from failure


def _write_entries(content: Content, folder: str) -> dict[str, os.stat_result]:
    for name, mode in sorted(content.folders.items()):
        os.mkdir(trees.join(folder, name), mode & 0o777 | stat.S_IRWXU)
    originals = {}
    for name, path in content.files.items():
        # The original may have become a symlink or a pipe since it was listed.
        with (
            open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as reader,
            open(f"{folder}/{name}", "xb") as writer,
        ):
            originals[name] = os.fstat(reader.fileno())
            os.fchmod(writer.fileno(), originals[name].st_mode & 0o777 | stat.S_IRUSR)
            shutil.copyfileobj(reader, writer)
    return originals


def write_copy(copy: NewCopy, name: str, folder: str) -> Marker:
    """Create the folder as a copy that is to be called `name`, and return the marker that it got.

    Both hashes are taken from the bytes that were written, as the source may have changed since the plan.
    """
    originals = write_content(copy.content, folder)
    for link, destination in copy.content.links.items():
        os.symlink(destination, f"{folder}/{link}")
    copied = {file: identity(f"{folder}/{file}", status) for file, status in originals.items()}
    marker = Marker(
        name=name,
        source=copy.source,
        source_hash=with_links(digest_of(copied), copy.content.links),
        hash=digest_at(folder),
    )
    with open(f"{folder}/{COPY_MARKER}", "xb") as file:
        file.write(marker.to_bytes())
    return marker
