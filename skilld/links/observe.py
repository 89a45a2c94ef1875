"""Reads what is in the folders now, so that planning needs no disk."""

import errno
import os
import stat
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple

from skilld.base.files import COARSEST_TICK_NS, Stamp, stamp_of
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import RealPathCache, path_and_parents, within_any
from skilld.links.copies import DAMAGED, Marker, RightCopies, read_marker
from skilld.links.ledger import Ledger
from skilld.links.routes import Folder
from skilld.links.swap import STAGE_PREFIX, is_reserved
from skilld.skills import Source


class Listing(NamedTuple):
    """A folder's entries, without dot-entries and reserved names."""

    folder: Folder
    links: Mapping[str, str] = {}  # name -> the link's text
    non_links: Mapping[str, bool] = {}  # each entry that is no link: name -> whether it is a folder
    stages: tuple[str, ...] = ()  # staging folders that an interrupted pass left
    missing: bool = False
    failure: OSError | None = None  # why it could not be read
    markers: Mapping[str, Marker] = {}  # of those real folders that are copies, by name
    identity: tuple[int, int] | None = None  # its device and inode
    is_being_written: bool = False  # another process is writing or deleting a large copy in it

    def destination(self, name: str) -> str:
        """Return where a link points, as an absolute path, without following any symlink."""
        return os.path.normpath(os.path.join(self.folder.real, self.links[name]))


class OtherLink(NamedTuple):
    """A link that is not exactly one of the layout's."""

    text: str
    destination: str  # the text as an absolute path
    real: str  # where it leads in the end
    via_links: tuple[str, ...]  # the other symlinks on its way
    dangling: bool
    parent_exists: bool  # whether the folder above `real` exists
    hung_mount: str | None = None  # the mount on its way that does not answer
    way_back: str | None = None  # for somebody else's dangling link, why git may bring back its destination


class Observation(NamedTuple):
    """All that the plan needs to know about one folder."""

    listing: Listing
    other_links: Mapping[str, OtherLink]  # by name: the links that are not exactly as in the layout
    obstacle: str | None  # why nothing can be changed there


class Lister:
    """Lists the folders of one survey after another.

    A link cannot change unless its folder's time does. Until then, a local folder of links is read once.
    """

    def __init__(self) -> None:
        self._last: dict[str, tuple[Stamp, Listing]] = {}

    def forget(self) -> None:
        self._last = {}

    def list(
        self, folders: Iterable[Folder], known: RightCopies, ledger: Ledger, mounts: RemoteMounts
    ) -> dict[str, Listing]:
        last, self._last, listings = self._last, {}, {}
        for folder in folders:
            settled_ns, stamp = time.time_ns() - COARSEST_TICK_NS, stamp_of(real := folder.real)
            last_stamp, listing = last.get(real, (None, None))
            if not (listing and last_stamp == stamp and listing.folder == folder):
                listing = _list_folder(folder, known.markers.get(real, {}))
            listings[real] = listing
            is_plain = not (
                listing.non_links or listing.stages or listing.is_being_written or listing.failure
            )
            if is_plain and stamp and stamp[0] < settled_ns and not within_any(real, mounts.points):
                if (recorded := ledger.links.get(real, {})) == listing.links:
                    listing = listing._replace(links=recorded)  # so that keeping it takes no memory
                self._last[real] = stamp, listing
        return listings


def _list_folder(folder: Folder, known: Mapping[str, Marker]) -> Listing:
    """Read a folder's entries, except the `known` copies. A failure is in the listing, and not raised."""
    try:
        descriptor = os.open(folder.real, os.O_RDONLY | os.O_DIRECTORY)
        try:
            return _list(folder, descriptor, known)
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        return Listing(folder, missing=True)
    except OSError as failure:
        # A traceback would keep the frames of this pass alive.
        return Listing(folder, failure=failure.with_traceback(None))


def _list(folder: Folder, descriptor: int, known: Mapping[str, Marker]) -> Listing:
    """List an open folder. Nearly every entry is a link, so for speed each is first read as one."""
    links, non_links, stages = {}, {}, []
    reserved = folder.reserved
    for name in os.listdir(descriptor):
        try:
            if name in known:
                non_links[name] = True
            elif name[0] != "." and name not in reserved:
                links[name] = os.readlink(name, dir_fd=descriptor)
            elif name.startswith(STAGE_PREFIX) and _is_folder(name, descriptor):
                stages.append(f"{folder.real}/{name}")
        except FileNotFoundError:
            continue
        except OSError as failure:
            if failure.errno != errno.EINVAL:  # which means that it is not a link
                raise
            with suppress(FileNotFoundError):
                non_links[name] = _is_folder(name, descriptor)
    markers = _markers(folder, (name for name, is_folder in non_links.items() if is_folder), known)
    # Another process's pass may have removed a copy, or made it a link, before its marker was read.
    for name in non_links.keys() - markers.keys():
        try:
            links[name] = os.readlink(name, dir_fd=descriptor)
        except OSError as failure:
            if failure.errno != errno.ENOENT:
                continue
        del non_links[name]
    status, left = os.fstat(descriptor), tuple(stage for stage in stages if not is_reserved(stage))
    return Listing(
        folder=folder,
        links=links,
        non_links=non_links,
        stages=left,
        markers=markers,
        identity=(status.st_dev, status.st_ino),
        is_being_written=len(left) < len(stages),
    )


def _markers(folder: Folder, names: Iterable[str], known: Mapping[str, Marker]) -> dict[str, Marker]:
    """Return the markers in these subfolders. A copy that somebody has renamed is a copy no longer."""
    found = {name: known.get(name) or read_marker(f"{folder.real}/{name}") for name in names}
    return {name: marker for name, marker in found.items() if marker and marker.name in (name, DAMAGED.name)}


def _is_folder(name: str, descriptor: int) -> bool:
    return stat.S_ISDIR(os.lstat(name, dir_fd=descriptor).st_mode)


def observe_folder(
    listing: Listing, wanted: Mapping[str, Source], ledger: Ledger, mounts: RemoteMounts
) -> Observation:
    """Follow the links that differ from the wanted ones, and find out whether the folder can be changed."""
    paths = RealPathCache()
    other_links = {
        name: follow_link(listing, name, mounts, paths)
        for name, text in listing.links.items()
        if name not in wanted or wanted[name].path != text
    }
    dangling = {
        name: link
        for name, link in other_links.items()
        if link.dangling and not ledger.wrote(listing.folder.real, name, link.text)
    }
    if dangling:
        from skilld.base.git.reflog import ways_back

        reasons = ways_back(link.real for link in dangling.values())
        other_links |= {
            name: link._replace(way_back=reasons.get(link.real)) for name, link in dangling.items()
        }
    return Observation(listing, other_links, _obstacle(listing))


def follow_link(listing: Listing, name: str, mounts: RemoteMounts, paths: RealPathCache) -> OtherLink:
    text = listing.links[name]
    path = os.path.join(listing.folder.real, text)
    if mount := mounts.hung_on_way_to(path):
        return OtherLink(
            text=text,
            destination=listing.destination(name),
            real=mounts.real(path),
            via_links=(),
            dangling=False,
            parent_exists=True,
            hung_mount=mount,
        )
    real, via_links = paths.of(path)
    dangling = False
    try:
        os.stat(path)
    except OSError as failure:
        # Any other failure, such as a missing permission, does not prove that the link leads nowhere.
        dangling = failure.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
    return OtherLink(
        text=text,
        destination=listing.destination(name),
        real=real,
        via_links=via_links,
        dangling=dangling,
        parent_exists=not dangling or os.path.isdir(os.path.dirname(real)),
    )


def _obstacle(listing: Listing) -> str | None:
    """Return why the folder cannot be changed or created, so that a dry run reports what `apply` would."""
    path = listing.folder.real
    if listing.missing:
        path = next((step for step in path_and_parents(listing.folder.path) if os.path.lexists(step)), "/")
        with suppress(OSError):
            if stat.S_ISLNK(os.lstat(path).st_mode) and not os.path.exists(path):
                return f"{path} is a symlink that leads nowhere"
    return None if os.access(path, os.W_OK | os.X_OK) else "it is read-only"
