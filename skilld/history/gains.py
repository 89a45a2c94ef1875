"""Compares a new version of a skill with the one before it, to find the grave gains that nobody agreed to."""

import hashlib
from collections.abc import Sequence
from functools import partial

from skilld.checks.capabilities.model import SkillFile, SkillFiles
from skilld.checks.capabilities.reading import capabilities_of, gains, with_links
from skilld.history.database import History
from skilld.history.model import Contents, EntryKind, SkillEntry, SkillVersion, UnagreedGain
from skilld.history.versions import whole_versions
from skilld.skills import SKILL_FILE


def files_of(history: History, contents: Contents) -> SkillFiles:
    """Return the files of a version, for reading its capabilities."""
    files = {
        name: SkillFile(bool(entry.mode & 0o111), partial(history.read, entry), partial(str, entry.content))
        for name, entry in contents.items()
        if entry.kind is EntryKind.FILE
    }
    links = {name: entry.content for name, entry in contents.items() if entry.kind is EntryKind.LINK}
    return with_links(files, links)


def _still_there(earlier: Sequence[UnagreedGain], files: SkillFiles) -> tuple[UnagreedGain, ...]:
    """Return the gains that these files still have, each once and with its place now."""
    present = {each.identity: each for each in capabilities_of(files)} if earlier else {}
    return tuple(
        gain._replace(path=capability.path, line=capability.line)
        for gain in earlier
        if (capability := present.pop(gain.identity, None))
    )


def take_over_gains(history: History, version: SkillVersion, earlier: Sequence[UnagreedGain]) -> None:
    """Add to a version those gains that it still has, of versions that the history has lost."""
    # No version has the number 0. The old numbers may have been given out again.
    unnumbered = [gain._replace(version=0, earlier=gain.earlier and 0) for gain in earlier]
    if kept := _still_there(unnumbered, files_of(history, history.contents(version))):
        history.update(version._replace(gains=version.gains + kept))


class VersionComparison:
    """Compares a version that has just been added with its `base`, the last version that was whole.

    A later version that was caught half saved has not really lost anything.
    """

    def __init__(self, history: History, version: SkillVersion) -> None:
        self._history = history
        self._version = version
        self._files = files_of(history, history.contents(version))
        versions = history.versions_of(version.skill)
        self._earlier = versions[:-1]
        whole = (each for each in whole_versions(history, versions) if each.id != version.id)
        self.base = next(whole, self._earlier[-1] if self._earlier else None)

    def inherited_gains(self, from_all: bool) -> tuple[UnagreedGain, ...]:
        """Return the gains of the base and later versions that this one still has, with their places now.

        `from_all` is for `undo`, which brings back an older state without showing what that can do.
        """
        first_id = self.base.id if self.base and not from_all else 0
        earlier = [gain for each in self._earlier if each.id >= first_id for gain in each.gains]
        return _still_there(earlier, self._files)

    def own_gains(self, known: Sequence[UnagreedGain]) -> tuple[UnagreedGain, ...]:
        """Return the grave capabilities that the base lacks, except the known ones."""
        old = self._history.contents(self.base) if self.base else {}
        link = self._history.contents(self._version)[SKILL_FILE].link
        if link and old.get(SKILL_FILE) == SkillEntry(EntryKind.LINK, 0, link):
            return ()  # the base has only the links' texts, so it does not show what the skill could do
        old_files = files_of(self._history, old)
        identities = {gain.identity for gain in known}
        new = [
            each for each in gains(old_files, self._files) if each.grave and each.identity not in identities
        ]
        mark = hashlib.sha256(" ".join(sorted(each.identity for each in new)).encode()).hexdigest()[:16]
        return tuple(
            UnagreedGain(
                kind=each.kind,
                identity=each.identity,
                path=each.path,
                line=each.line,
                mark=mark,
                version=self._version.id,
                earlier=self.base.id if self.base else None,
            )
            for each in new
        )
