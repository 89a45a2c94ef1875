"""Compares a new version of a skill with the one before it, to find the grave gains that nobody agreed to."""

import hashlib
from functools import partial

from skilld.capabilities import Capability, SkillFile, SkillFiles
from skilld.capabilities.files import with_links
from skilld.capabilities.reading import capabilities_of, gains
from skilld.history import Contents, EntryKind, SkillVersion, UnagreedGain
from skilld.history.choosing import is_whole
from skilld.history.database import History


def files_of(history: History, contents: Contents) -> SkillFiles:
    """Return the files of a version, for reading its capabilities."""
    files = {
        name: SkillFile(bool(entry.mode & 0o111), partial(history.read, entry), partial(str, entry.content))
        for name, entry in contents.items()
        if entry.kind is EntryKind.FILE
    }
    links = {name: entry.content for name, entry in contents.items() if entry.kind is EntryKind.LINK}
    return with_links(files, links)


def unagreed_gains(
    history: History, version: SkillVersion, is_agreed: bool, counts_without_earlier: bool
) -> tuple[UnagreedGain, ...]:
    """Return the gains to keep with a version that has just been added.

    Those are the earlier ones that it still has, and unless `is_agreed` its own. It is compared with the
    last version that was whole, as a file that was caught half saved has not lost anything.
    """
    versions = history.versions_of(version.skill)
    earlier = range(len(versions) - 1)
    start = next(
        (index for index in reversed(earlier) if is_whole(history, versions, index)), len(earlier) - 1
    )
    base = versions[start] if earlier else None
    files = files_of(history, history.contents(version))
    kept = _still_there([gain for each in versions[start:-1] for gain in each.gains], files)
    if is_agreed or not (base or counts_without_earlier):
        return kept
    old_files = files_of(history, history.contents(base)) if base else {}
    known = {gain.identity for gain in kept}
    new = [each for each in gains(old_files, files) if each.grave and each.identity not in known]
    return (*kept, *_as_unagreed(new, version, base))


def _still_there(earlier: list[UnagreedGain], files: SkillFiles) -> tuple[UnagreedGain, ...]:
    """Return the earlier gains that these files have, each once and with its present place."""
    present = {each.identity: each for each in capabilities_of(files)} if earlier else {}
    return tuple(
        gain._replace(path=capability.path, line=capability.line)
        for gain in earlier
        if (capability := present.pop(gain.identity, None))
    )


def _as_unagreed(
    new: list[Capability], version: SkillVersion, base: SkillVersion | None
) -> list[UnagreedGain]:
    mark = hashlib.sha256(" ".join(sorted(each.identity for each in new)).encode()).hexdigest()[:16]
    return [
        UnagreedGain(
            kind=each.kind,
            identity=each.identity,
            path=each.path,
            line=each.line,
            mark=mark,
            version=version.id,
            earlier=base.id if base else None,
        )
        for each in new
    ]
