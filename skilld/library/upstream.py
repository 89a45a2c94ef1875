"""Asks the sources of the installed skills what has changed, and downloads no more than it must."""

import difflib
import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from skilld.base.addresses import without_credentials
from skilld.base.files import read_file
from skilld.base.problems import SkilldError, attempt
from skilld.base.text import decode
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher, NoSuchFolderError
from skilld.library.fetching.git_tree import fetch_failure, looks_like_commit
from skilld.library.fetching.offers import Offer, OfferFinder, describe, is_skill_folder, skill_folders
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE
from skilld.skills.lock_file import LockFileEntry, Origin, is_modified
from skilld.skills.tree import digest_at

_LEAST_SIMILARITY = 0.5  # the share of lines that a moved SKILL.md must keep, as for a rename in git


class UpdateState(StrEnum):
    CURRENT = "current"
    OUTDATED = "outdated"
    REMOVED = "removed"  # its source no longer has it
    PINNED = "pinned"
    UNREACHABLE = "unreachable"


class UpstreamSkill(NamedTuple):
    """How one skill of the lock file stands to its source."""

    folder: str
    installed: LockFileEntry  # what the folder was installed from
    state: UpdateState
    modified: bool = False
    latest: Origin | None = None  # where its source has it now, if that was looked up
    fetched: FetchedSkill | None = None  # the new version, if it is outdated
    failure: SkilldError | None = None
    is_newly_verified: bool = False  # it was adopted, and `installed` now has its true commit and hash
    verdict_key: str = ""  # the state holds for as long as this stays the same


class UpstreamMemory(NamedTuple):
    """What this machine has seen of the sources, so that it need not fetch or report the same again."""

    current: Mapping[str, str] = {}  # the `verdict_key` of each skill that was up to date, by its folder
    removed: Mapping[str, str] = {}  # likewise for each that was reported as removed
    seen: Mapping[
        str, Sequence[str]
    ] = {}  # by `upstream_key`: a repository's commit, or the paths of the skills


class UpstreamReport(NamedTuple):
    skills: Sequence[UpstreamSkill]
    new: Sequence[Offer]  # what the sources have gained since they were last installed or updated from
    seen: Mapping[str, Sequence[str]]  # for `UpstreamMemory`


def upstream_key(origin: Origin) -> str:
    return f"{without_credentials(origin.source)} {origin.ref or origin.query_id}".rstrip()


def check_upstream(
    fetcher: Fetcher, entries: Mapping[str, LockFileEntry], memory: UpstreamMemory, with_new: bool
) -> UpstreamReport:
    """Find the state of each of these installed skills. The sources are visited side by side."""
    by_upstream: dict[str, dict[str, LockFileEntry]] = {}
    skills = []
    for folder, entry in entries.items():
        if is_pinned(entry):
            skills.append(UpstreamSkill(folder, entry, UpdateState.PINNED))
        else:
            key = upstream_key(fetcher.addresses.identified(entry.origin))
            by_upstream.setdefault(key, {})[folder] = entry
    jobs = [partial(_UpstreamCheck(fetcher, group, memory).run, with_new) for group in by_upstream.values()]
    new: list[Offer] = []
    seen: dict[str, Sequence[str]] = {}
    for group, report in zip(by_upstream.values(), fetcher.side_by_side("Checking", jobs), strict=True):
        if isinstance(report, SkilldError):
            skills += (_unreachable(folder, entry, report) for folder, entry in group.items())
        else:
            skills += report.skills
            new += report.new
            seen |= report.seen
    sources = fetcher.context.library.origins.sources
    skills = [
        each._replace(
            modified=each.folder in sources and is_modified(sources[each.folder], each.installed) is not False
        )
        for each in sorted(skills, key=lambda each: each.folder)
    ]
    return UpstreamReport(skills, new, seen)


def is_pinned(entry: LockFileEntry) -> bool:
    """Tell whether the user has pinned the skill, or installed it from a commit that they named."""
    ref, commit = entry.origin.ref or "", entry.origin.commit or ""
    return entry.pinned or (looks_like_commit(ref) and commit.startswith(ref))


def verify_adopted(
    fetcher: Fetcher, entry: LockFileEntry, later_path: str | None = None
) -> LockFileEntry | None:
    """Return an adopted skill's entry with the commit and the hash that it had before any edit.

    Return None if the source's history has no such folder, at the entry's path or at `later_path`.
    """
    origin = entry.origin
    for path in dict.fromkeys((origin.path, later_path or origin.path)) if origin.kind == "git" else ():
        if commit := fetcher.remote(origin.source).find_commit(origin.ref, path, entry.folder_ids):
            fetched = fetcher.take(origin._replace(path=path, commit=commit))
            return LockFileEntry(fetched.origin, digest_at(fetched.folder), pinned=entry.pinned)
    return None


def _unreachable(folder: str, entry: LockFileEntry, failure: SkilldError) -> UpstreamSkill:
    return UpstreamSkill(folder, entry, UpdateState.UNREACHABLE, failure=failure)


class _UpstreamCheck:
    """Checks the skills that come from one source and ref."""

    def __init__(
        self, fetcher: Fetcher, entries: Mapping[str, LockFileEntry], memory: UpstreamMemory
    ) -> None:
        self._fetcher = fetcher
        self._entries = entries
        self._memory = memory
        self._top = next(iter(entries.values())).origin._replace(path="", commit=None)
        self._seen = memory.seen.get(upstream_key(self._top), ())
        self._head = ""  # the newest commit, for a repository

    def run(self, with_new: bool) -> UpstreamReport:
        if self._top.kind == "git":
            self._head = self._fetcher.remote(self._top.source).commit_of(self._top.ref) or ""
            if not self._head:
                raise fetch_failure(self._top.source, self._top.ref or "HEAD", "it has no such branch or tag")
        located = []
        for folder, entry in self._entries.items():
            result = attempt(partial(self._locate, folder, entry))
            located.append(_unreachable(folder, entry, result) if isinstance(result, SkilldError) else result)
        self._fetcher.prefetch(
            each.latest for each in located if each.latest and each.state is UpdateState.OUTDATED
        )
        skills = [self._compare(each) if each.state is UpdateState.OUTDATED else each for each in located]
        if not with_new or self._top.kind == "supermarket":
            return UpstreamReport(skills, (), {})
        with suppress(SkilldError):  # the skills have been reported as unreachable
            seen = [self._head] if self._head else skill_folders(self._fetcher.open(self._top).tree, "")
            return UpstreamReport(skills, self._new_offers(skills), {upstream_key(self._top): seen})
        return UpstreamReport(skills, (), {})

    def _locate(self, folder: str, entry: LockFileEntry) -> UpstreamSkill:
        """Find the skill in its source. It counts as outdated unless git's ids show that it is not."""
        key = " ".join((upstream_key(entry.origin), entry.origin.path, entry.hash, self._head))
        skill = UpstreamSkill(folder, entry, UpdateState.CURRENT, verdict_key=key)
        if self._head and (entry.origin.commit == self._head or self._memory.current.get(folder) == key):
            return skill
        if self._head and self._memory.removed.get(folder) == key:
            return skill._replace(state=UpdateState.REMOVED)
        latest = self._in_place(entry.origin._replace(commit=None)) or self._moved(folder, entry)
        if latest is None:
            return skill._replace(state=UpdateState.REMOVED)
        if entry.folder_ids:
            verified = verify_adopted(self._fetcher, entry, latest.path)
            skill, entry = skill._replace(is_newly_verified=verified is not None), verified or entry
        state = UpdateState.CURRENT if self._has_same_files(entry.origin, latest) else UpdateState.OUTDATED
        return skill._replace(installed=entry, state=state, latest=latest)

    def _in_place(self, origin: Origin) -> Origin | None:
        """Return the origin with its commit, if the source has a skill at its path."""
        try:
            opened = self._fetcher.open(origin)
        except NoSuchFolderError:
            return None
        return opened.origin if is_skill_folder(opened.tree, opened.folder) else None

    def _moved(self, folder: str, entry: LockFileEntry) -> Origin | None:
        """Return the skill's new place: one that is new in the source, with its name and much of its text."""
        source = self._fetcher.context.library.origins.sources.get(folder)
        earlier = self._earlier_paths([entry.origin.commit] if entry.origin.commit else []) or set()
        # A skill that the last update saw beside this one is another skill.
        if entry.origin.path in (last_seen := self._earlier_paths(self._seen) or set()):
            earlier |= last_seen
        taken = {each.origin.path for each in self._entries.values()}.union(earlier)
        names = {folder, source.name if source else folder, os.path.basename(entry.origin.path) or folder}
        offers = (
            offer
            for offer in self._fetcher.browse(self._top)
            if offer.is_skill and offer.origin.path not in taken
        )
        candidates = [offer.origin for offer in offers if any(map(offer.is_called, names))]
        if source is None:  # there is no text to compare
            return candidates[0] if len(candidates) == 1 else None
        mine = _telling_lines(read_file(source.file, MOST_SKILL_FILE_BYTES))
        similarity = {}
        for origin in candidates:
            tree, path, _ = self._fetcher.open(origin)
            theirs = _telling_lines(tree.read(f"{path}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES) or b"")
            similarity[origin] = difflib.SequenceMatcher(None, mine, theirs).ratio()
        best = max(similarity, key=similarity.__getitem__, default=None)
        return best if best and similarity[best] >= _LEAST_SIMILARITY else None

    def _has_same_files(self, old: Origin, new: Origin) -> bool:
        """Tell whether two commits have the same skill. This downloads none of its files."""
        fetcher = self._fetcher
        with suppress(SkilldError):  # the old commit may be gone
            return bool(old.commit) and fetcher.list_files(fetcher.open(old)) == fetcher.list_files(
                fetcher.open(new)
            )
        return False

    def _compare(self, skill: UpstreamSkill) -> UpstreamSkill:
        """Download a skill that may be outdated, and compare its hash."""
        assert skill.latest is not None
        fetched = attempt(partial(self._fetcher.take, skill.latest))
        if isinstance(fetched, SkilldError):
            return _unreachable(skill.folder, skill.installed, fetched)
        if digest_at(fetched.folder) == skill.installed.hash:
            return skill._replace(
                state=UpdateState.CURRENT,
                is_newly_verified=skill.is_newly_verified or bool(skill.installed.folder_ids),
            )
        return skill._replace(fetched=fetched)

    def _earlier_paths(self, commits: Collection[str]) -> set[str] | None:
        """Return the paths of the skills that the source had earlier, or None if that is not known.

        For a repository, that is at any of these commits.
        """
        if not self._head:
            return set(self._seen) or None
        trees_then = (attempt(partial(self._fetcher.remote(self._top.source).tree, each)) for each in commits)
        known = [tree for tree in trees_then if not isinstance(tree, SkilldError)]
        return {path for tree in known for path in skill_folders(tree, "")} if known else None

    def _new_offers(self, skills: Sequence[UpstreamSkill]) -> list[Offer]:
        commits = {*self._seen, *filter(None, (skill.installed.origin.commit for skill in skills))}
        if self._head in commits or (earlier := self._earlier_paths(commits)) is None:
            return []
        tree, top, origin = self._fetcher.open(self._top)
        taken = {*earlier, *(skill.latest.path for skill in skills if skill.latest)}
        moved_names = {os.path.basename(path) for path in earlier if not is_skill_folder(tree, path)}
        moved_names -= {
            os.path.basename(each.installed.origin.path)
            for each in skills
            if each.state is UpdateState.REMOVED
        }
        offers = {
            offer.origin.path: offer
            for offer in OfferFinder(tree, origin, top).offers()
            if offer.is_skill and offer.origin.path not in taken and offer.folder not in moved_names
        }
        return [offer for offer in describe(tree, list(offers.values())) if not offer.withheld]


def _telling_lines(data: bytes) -> list[str]:
    """Return the lines of a SKILL.md, without those that any skill of its name would have."""
    lines = (line.strip() for line in decode(data).split("\n"))
    return [line for line in lines if line not in ("", "---") and not line.startswith("name:")]
