"""Records a new version of each skill that differs from its last one."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base.git.reflog import Reflogs
from skilld.base.paths import within, within_any
from skilld.history.database import History
from skilld.history.folders import FolderLister, FolderReading, read_folder, with_bare_links
from skilld.history.model import BUSY_PERIOD, UPGRADE, Contents, SkillVersion
from skilld.history.versions import lock_file_digest
from skilld.links.survey import Library
from skilld.skills import SKILL_FILE, Source
from skilld.skills.renames import Seen, match_moves
from skilld.skills.tree import SkillTree


def pair_with_latest(
    history: History, library: Library, sources: Sequence[Source], renamed: Mapping[str, str] = {}
) -> tuple[dict[str, SkillVersion], list[SkillVersion]]:
    """Return the last version of each known source by its path, and those of the skills that have no source.

    Skills in a held path are in neither, as nothing is known about them just now.
    """
    latest = [version for version in history.latest() if not within_any(version.path, library.holds.paths)]
    at_path = {version.path: version for version in latest}  # the newest, if several have been there
    paired = {
        source.path: at_path[source.path]
        for source in sources
        if source.path in at_path and at_path[source.path].name == source.name
    }
    # An upgrade moves a plugin to another folder, and may change everything in a skill but its name.
    by_label = {(version.root, version.name): version for version in latest}
    paired |= {
        source.path: by_label[source.root.name, source.name]
        for source in sources
        if source.root.plugin and (source.root.name, source.name) in by_label
    }
    moved = {version.path for version in paired.values()}
    others = {path: version for path, version in at_path.items() if path not in moved}
    paired |= {new: others.pop(old) for old, new in renamed.items() if old in others}
    new = [
        Seen(each.path, each.name, digest=library.readings[each.path].digest, description=each.description)
        for each in sources
        if each.path not in paired
    ]
    if new:
        lost = {loss.path for loss in library.losses}  # the passes have seen that these did not move
        gone = [_seen(history, each) for path, each in reversed(others.items()) if path not in lost]
        for old, path in match_moves(gone, new, (each.description for each in paired.values())).items():
            paired[path] = others.pop(old.path)
        # What is left in an old place is that skill under a new name.
        paired |= {path: others[path] for path, *_ in new if path in others and path not in paired}
    paired_ids = {version.id for version in paired.values()}
    return paired, [version for version in latest if version.id not in paired_ids]


def _seen(history: History, version: SkillVersion) -> Seen:
    """Return what to recognise a skill by. One that was gone before this recording must match exactly."""
    entry = history.contents(version).get(SKILL_FILE)
    exact = Seen(version.path, digest=entry.content if entry else "")
    return exact if version.gone else exact._replace(name=version.name, description=version.description)


def is_still_there(library: Library, version: SkillVersion) -> bool:
    """Tell whether a skill exists although no recorded source is paired with it.

    Its root may have opted out, or a command may have put it in place, and recorded it, after the survey.
    """
    if version.path in library.readings:
        return any(
            not root.history and within(version.path, root.path) for root in library.inputs.config.roots
        )
    return version.at * 1e9 > library.began_ns and os.path.lexists(f"{version.path}/{SKILL_FILE}")


_COMMIT_PERIOD = 0.5  # seconds; a kill or a full disk loses no more work than this


class RecordingOptions(NamedTuple):
    """What one recording covers, and what is known about the changes."""

    only: Collection[str] | None = None  # the paths of the sources to read, or None for all
    cause: str | None = None  # the command that has just changed them
    is_undo: bool = False  # that command took back another
    is_unasked: bool = False  # the daemon ran that command, so the user has seen nothing of it
    renamed: Mapping[str, str] = {}  # the new path of each skill that the command has renamed, by the old
    settle: float = 0.0  # an entry that changed in these last seconds counts as still being written
    bases: Collection[str] = ()  # scratch folders with skills as their sources have them, to be installed
    thins: bool = True  # whether old versions are removed now, even if the history has room for them

    def covers(self, path: str) -> bool:
        return self.only is None or path in self.only


def seconds_until_settled(library: Library, options: RecordingOptions) -> float:
    """Return how long it takes until the skills to be recorded have settled, if none changes again."""
    lister, waits, settle = FolderLister(library), [0.0], options.settle
    for source in (each for each in library.recorded_sources if options.covers(each.path)):
        with suppress(OSError):
            listing, _ = lister.list_with_links(source.real)
            if listing.changed_within(settle):
                waits.append(settle + (listing.changed_ns - time.time_ns()) / 1e9)
    return min(settle, max(waits))


class Recorder:
    """Brings the history up to date with the roots. It writes nothing if nothing has changed."""

    def __init__(self, history: History, library: Library, options: RecordingOptions) -> None:
        self._history = history
        self._library = library
        self._options = options
        self._lister = FolderLister(library)
        self._reflogs = Reflogs()
        self._is_checked = False
        self.linked: dict[
            str, tuple[str, ...]
        ] = {}  # where the followed links lead, of each source that was read
        self._known_roots: set[str] = set()  # those with a skill that was recorded before this run
        self._origins = {path: entry.to_text() for path, entry in library.origins.installed_by_path().items()}
        self._installed_digests = {entry.hash for entry in library.origins.installed.values()}

    def run(self) -> bool:
        """Record every change, and return whether there was any.

        A new base does not count, as thinning would remove it before its skill is installed.
        """
        sources, covers = self._library.recorded_sources, self._options.covers
        renamed = dict(self._moved_back()) if self._options.is_undo else self._options.renamed
        latest, without_source = pair_with_latest(self._history, self._library, sources, renamed)
        self._known_roots = {version.root for version in (*latest.values(), *without_source)}
        committed = time.monotonic()
        for source in sources:
            last = latest.get(source.path)
            if covers(source.path):
                with suppress(OSError):  # it has just gone or become unreadable, and the next library says so
                    self._record(source, last)
            if time.monotonic() - committed > _COMMIT_PERIOD:
                self._history.commit()
                committed = time.monotonic()
        for version in without_source:
            if covers(version.path) and not version.gone and not is_still_there(self._library, version):
                self._check_once()
                self._history.update(version._replace(ended=time.time(), gone=True))
        has_changed = self._is_checked
        for folder in self._options.bases:
            self._check_once()
            contents = read_folder(self._lister.list(folder), self._history.keep_file).contents
            self._history.keep_base(lock_file_digest(contents), contents)
        self._history.commit()
        return has_changed

    def _moved_back(self) -> Iterator[tuple[str, str]]:
        """Yield the last path of each skill that an undo has taken away, with the one that it is back at."""
        covers, present = self._options.covers, self._library.readings
        for last in self._history.latest():
            if covers(last.path) and not last.gone and last.path not in present:
                paths = (each.path for each in reversed(self._history.versions_of(last.skill)))
                earlier = next((path for path in paths if path != last.path), None)
                if earlier and earlier in present and covers(earlier):
                    yield last.path, earlier

    def _keep_if_base(self, contents: Contents) -> None:
        """Keep these contents for later merges if a skill was installed with them."""
        if (digest := lock_file_digest(contents)) in self._installed_digests:
            self._history.keep_base(digest, contents)

    def _check_once(self) -> None:
        """Check the file before the first write, so that nothing is added to a damaged one."""
        if not self._is_checked:
            self._history.check()
            self._is_checked = True

    def _record(self, source: Source, last: SkillVersion | None) -> None:
        """Record one source. `last` is the last version of that skill."""
        listing, linked = self._lister.list_with_links(source.real)
        self.linked[source.path] = tuple(sorted(linked))
        stamp = listing.stamp()
        current = last if last and not last.gone and last.path == source.path else None
        if current and self._is_upgraded(source, current):
            current = None  # each release gets a version, by which a later write can be repaired
        if current and stamp and stamp == current.stamp:
            self._update(current, self._described(current, source))
            return
        self._check_once()
        reading = read_folder(listing, self._history.keep_file)
        busy = reading.busy | listing.changed_within(self._options.settle)
        reading, stamp = reading._replace(busy=busy), "" if busy else stamp
        old_contents = self._history.contents(current) if current else {}
        if current and reading.contents == old_contents:
            still_busy = current.busy & busy
            self._update(current, self._described(current, source)._replace(stamp=stamp, busy=still_busy))
        elif SKILL_FILE not in reading.contents or (current and _is_too_soon(current, old_contents, reading)):
            self._history.drop_unused_files(reading.contents)
        else:
            version = self._new_version(source, last, listing, reading, stamp)
            self._history.add(version, reading.contents)
            if source.path in self._origins:
                self._keep_if_base(with_bare_links(reading.contents))
            if current and _loses_nothing_settled(current, old_contents, reading.contents):
                self._history.remove([current])
            elif last and last.ended is None:
                self._history.update(last._replace(ended=time.time()))
            self._note_gains(version, is_new_skill=last is None)

    def _is_upgraded(self, source: Source, last: SkillVersion | None) -> bool:
        """Tell whether a plugin has brought this source, or another release of it, since the last version."""
        plugin = source.root.plugin and self._library.plugins.of(source)
        if not (plugin and source.root.name in self._known_roots):
            return False
        return not last or last.path != source.path or plugin.installed_at > last.at

    def _note_gains(self, version: SkillVersion, is_new_skill: bool) -> None:
        """Store with a new version the grave capabilities that nobody has agreed to.

        A new skill has nothing to be compared with. Its capabilities count as gains only if the user may
        never have seen it: the daemon adopted it, or git or a plugin's upgrade brought it into a root that
        was recorded before.
        """
        is_agreed = self._options.cause is not None and not self._options.is_unasked
        was_brought = not is_agreed and version.cause is not None and version.root in self._known_roots
        is_unseen = was_brought or self._options.is_unasked
        if is_new_skill and not is_unseen:
            return
        from skilld.history.gains import VersionComparison  # its patterns are slow to compile

        comparison = VersionComparison(self._history, version)
        gains = comparison.inherited_gains(from_all=self._options.is_undo)
        if not is_agreed and (comparison.base or is_unseen):
            gains += comparison.own_gains(known=gains)
        if gains:
            self._history.update(version._replace(gains=gains))

    def _new_version(
        self,
        source: Source,
        last: SkillVersion | None,
        listing: SkillTree,
        reading: FolderReading,
        stamp: str,
    ) -> SkillVersion:
        number = self._history.next_id()
        cause = self._options.cause or (UPGRADE if self._is_upgraded(source, last) else None)
        if not cause and (action := self._reflogs.action_that_wrote(source.real, listing.changed_ns / 1e9)):
            cause = f"git {action}"
        return SkillVersion(
            id=number,
            skill=last.skill if last else number,
            name=source.name,
            description=source.description,
            root=source.root.name,
            path=source.path,
            at=time.time(),
            cause=cause,
            origin=self._origins.get(source.path),
            busy=reading.busy,
            stamp=stamp,
        )

    def _described(self, version: SkillVersion, source: Source) -> SkillVersion:
        """Return a version whose files are unchanged, with what is known about it now."""
        return version._replace(
            name=source.name,
            description=source.description,
            root=source.root.name,
            origin=self._origins.get(source.path, version.origin),
        )

    def _update(self, old: SkillVersion, new: SkillVersion) -> None:
        if new != old:
            self._check_once()
            self._history.update(new)


def _loses_nothing_settled(version: SkillVersion, old: Contents, new: Contents) -> bool:
    """Tell whether the new contents can take the place of a version that was recorded in mid-change."""
    settled = (name for name in old if name not in version.busy)
    return bool(version.busy) and all(new.get(name) == old[name] for name in settled)


def _is_too_soon(version: SkillVersion, old: Contents, new: FolderReading) -> bool:
    """Tell whether only files differ that were being written a short while ago, and still are."""
    if not (version.busy and version.busy <= new.busy) or abs(time.time() - version.at) > BUSY_PERIOD:
        return False
    differing = {name for name, entry in new.contents.items() if old.get(name) != entry}
    return bool(differing) and differing <= new.busy and _loses_nothing_settled(version, old, new.contents)
