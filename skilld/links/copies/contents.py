"""Works out what a copy of a source holds, and writes one.

A copy must work where the roots are not mounted, so a symlink is replaced by what it leads to. But a copy
may go to a sandbox or an upload, so a symlink that leaves the library, say for `~/.ssh`, is not followed.
"""

import errno
import os
import shutil
import stat
from collections.abc import Collection, Mapping

from skilld.base import trees
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import Places, tilde, trace_path, within, within_any
from skilld.base.problems import reason
from skilld.links.copies import VANISHED, Content, Marker, NewCopy
from skilld.links.copies.hashing import Hasher
from skilld.skills import COPY_MARKER, SKILL_FILE, Source
from skilld.skills.scan import RootScan
from skilld.skills.tree import (
    SPECIAL_FILE,
    LinkRule,
    SkillTree,
    digest_at,
    digest_of,
    identity,
    read_tree,
    separate_folders,
)

_MOST_ENTRIES = 20_000  # once a copy has more, no further symlink is followed


class ContentReader:
    """Reads the sources of one survey. `targets` are the real folders that the agents read."""

    def __init__(
        self,
        places: Places,
        scans: Collection[RootScan],
        targets: Collection[str],
        mounts: RemoteMounts,
        hasher: Hasher,
    ) -> None:
        self.rule = LinkRule(scans, targets)
        self.separate = separate_folders(places, scans) | self.rule.targets
        self.mounts = mounts
        self.hasher = hasher

    def read(self, source: Source) -> Content:
        """Return the content of a copy of this source. A failure is part of it, and is not raised."""
        collector = _Collector(self, source.real)
        try:
            return collector.collect(self.hasher, is_skill=source.linkable)
        except (FileNotFoundError, NotADirectoryError):
            return Content(read_from=frozenset(collector.read_from), failure=VANISHED)
        except OSError as failure:
            words = f"{tilde(failure.filename or source.path)}: {reason(failure)}"
            return Content(read_from=frozenset(collector.read_from), failure=words)


class _Collector:
    """Collects the entries of one copy."""

    def __init__(self, reader: ContentReader, top: str) -> None:
        self._reader = reader
        self._top = top
        file = f"{top}/{SKILL_FILE}"
        self._library = reader.rule.library_of(
            top, reader.mounts.real(file) if os.path.islink(file) else file
        )
        self._statuses: dict[str, os.stat_result] = {}
        self._paths: dict[str, str] = {}
        self._links: dict[str, str] = {}
        self._gaps: dict[str, str] = {}
        self._failure = ""
        self.read_from = {top}

    def collect(self, hasher: Hasher, is_skill: bool) -> Content:
        listing = self._add_tree("", self._top, ())
        if SKILL_FILE in self._gaps:
            self._failure = f"{tilde(self._top)}/{SKILL_FILE}: {self._gaps[SKILL_FILE]}"
        elif is_skill and SKILL_FILE not in self._statuses:
            self._failure = self._failure or VANISHED
        if self._failure:
            return Content(read_from=frozenset(self.read_from), failure=self._failure)
        folders = {name: each.st_mode for name, each in self._statuses.items() if stat.S_ISDIR(each.st_mode)}
        digest = hasher.hash(listing._replace(statuses=self._statuses), self._paths)
        return Content(
            hash=with_links(digest, self._links),
            is_large=self._top in hasher.large,
            folders=folders,
            files={name: path for name, path in self._paths.items() if name not in folders},
            links=self._links,
            gaps=self._gaps,
            read_from=frozenset(self.read_from),
        )

    def _add_tree(self, place: str, real: str, links_followed: tuple[str, ...]) -> SkillTree:
        """Add the file or the folder at a real path, as `place` in the copy."""
        listing = read_tree(real, self._reader.separate, self._reader.mounts)
        for name, cause in listing.not_kept.items():
            self.read_from.add(trees.join(real, name))
            if cause == SPECIAL_FILE:
                self._gaps[_below(place, name)] = cause
            else:
                self._failure = f"{tilde(trees.join(real, name))}: {cause}"
        for name, status in sorted(listing.statuses.items()):
            path = trees.join(real, name)
            self.read_from.add(path)
            if stat.S_ISLNK(status.st_mode):
                self._add_link(_below(place, name), (*links_followed, path))
            else:
                self._statuses[_below(place, name)] = status
                self._paths[_below(place, name)] = path
        return listing

    def _add_link(self, place: str, links: tuple[str, ...]) -> None:
        """Add what the last of these symlinks leads to, or else the link itself."""
        real, via_links = trace_path(links[-1], self._reader.mounts.is_hung)
        if cause := self._why_not_followed(real, links):
            self._links[place] = real
            self._gaps[place] = f"it is a symlink to {tilde(real)}, {cause}"
        else:
            self._add_tree(place, real, links)
        if within_any(real, self._library) and not self._reader.mounts.hung_on_way_to(real):
            self.read_from.update((real, *via_links))

    def _why_not_followed(self, real: str, links: tuple[str, ...]) -> str | None:
        if cause := self._reader.rule.why_not_followed(real, self._library):
            return cause
        if self._reader.mounts.hung_on_way_to(real) or not os.path.exists(real):
            return "which is not there"
        if any(within(link, real) for link in links):
            return "which holds that link"
        if len(self._statuses) > _MOST_ENTRIES:
            return f"and the copy has {_MOST_ENTRIES:,} entries already"
        return None


def _below(place: str, name: str) -> str:
    return f"{place}/{name}".strip("/")


def with_links(digest: str, links: Mapping[str, str]) -> str:
    """Return a hash that covers both the files with this digest and the symlinks that are not followed."""
    return digest_of({"": digest, **links}) if links else digest


def write_content(content: Content, folder: str) -> dict[str, os.stat_result]:
    """Create the folder, with the content's folders and files. Return the status of each file's original."""
    originals = {}
    try:
        for name, mode in sorted(content.folders.items()):
            os.mkdir(trees.join(folder, name), mode & 0o777 | stat.S_IRWXU)
        for name, path in content.files.items():
            # The original may have become a symlink or a pipe since it was listed.
            with (
                open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as reader,
                open(f"{folder}/{name}", "xb") as writer,
            ):
                originals[name] = os.fstat(reader.fileno())
                os.fchmod(writer.fileno(), originals[name].st_mode & 0o777 | stat.S_IRUSR)
                shutil.copyfileobj(reader, writer)
    except FileExistsError as failure:
        raise OSError(errno.EINVAL, "Two of its names are one and the same on this file system") from failure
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
