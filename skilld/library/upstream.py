"""Asks the sources of the installed skills what has changed, and downloads no more than it must."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from skilld.base.addresses import without_credentials
from skilld.base.files import read_file
from skilld.base.problems import SkilldError, attempt
from skilld.base.requests import Update
from skilld.base.statefile import StateFile
from skilld.library.fetching.fetcher import FetchedSkill, Fetcher, NoSuchFolderError
from skilld.library.fetching.git_tree import fetch_failure, looks_like_commit
from skilld.library.fetching.offers import Offer, OfferFinder, describe, is_skill_folder, skill_folders
from skilld.library.fetching.site import SITE
from skilld.library.needs import with_fetched_needs
from skilld.library.origins import (
    LEAST_SIMILARITY,
    OMITTED_BY_INSTALLERS,
    find_base,
    similarity,
    without_copying_changes,
)
from skilld.library.shared_files import SharedFiles
from skilld.links.store import Store
from skilld.operations.operation import LibraryContext, Operation
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, Source
from skilld.skills.lock_file import LockFileEntry, Origin, is_modified
from skilld.skills.tree import read_tree


class UpdateState(StrEnum):
    CURRENT = "current"
    OUTDATED = "outdated"
    REMOVED = "removed"  # its source no longer has it
    PINNED = "pinned"
    UNREACHABLE = "unreachable"
    ELSEWHERE = "elsewhere"  # a project's skill whose source is a path on a teammate's machine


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
    as_edited: str = ""  # a scratch folder with only the user's edits, if its installer has changed it too
    verdict_key: str = ""  # the state holds for as long as this stays the same
    is_reported: bool = False  # an earlier update has said that it was removed
    shared: Operation | None = None  # what its shared files would get, if it has any and is current itself

    @property
    def has_moved(self) -> bool:
        return self.latest is not None and self.latest.path != self.installed.origin.path


class UpstreamMemory(NamedTuple):
    """What this machine has seen of the sources, so that it need not fetch or report the same again."""

    current: Mapping[str, str] = {}  # the `verdict_key` of each skill that was up to date, by its folder
    removed: Mapping[str, str] = {}  # likewise for each that was reported as removed
    seen: Mapping[str, Sequence[str]] = {}  # by `upstream_key`: a repository's commit, or the skills' paths


class UpstreamReport(NamedTuple):
    skills: Sequence[UpstreamSkill] = ()
    new: Sequence[Offer] = ()  # what the sources have gained since they were last installed or updated from
    seen: Mapping[str, Sequence[str]] = {}  # for `UpstreamMemory`


def upstream_key(origin: Origin) -> str:
    return f"{without_credentials(origin.source)} {origin.ref or origin.query_id}".rstrip()


def _memory_file(context: LibraryContext) -> StateFile[UpstreamMemory]:
    return Store(context.places).state_file("upstream.json", UpstreamMemory, UpstreamMemory())


def remember_offers(fetcher: Fetcher, origin: Origin) -> None:
    """Store which skills a source has, so that `outdated` can tell when it gains one."""
    if origin.kind in ("git", "folder", "archive", SITE):
        with suppress(SkilldError):
            if origin.kind == "git":
                seen = [head] if (head := fetcher.remote(origin.source).commit_of(origin.ref)) else []
            else:
                seen = fetcher.skill_paths(origin)
            key = upstream_key(fetcher.addresses.identified(origin))
            remember(fetcher.context, UpstreamReport(seen={key: seen}))


def remember(context: LibraryContext, report: UpstreamReport) -> None:
    """Store what a check has found, so that the next need not fetch or report it again.

    Call it once the update has run. One that the user only looked at must not use up a report.
    """
    settled = [each for each in report.skills if not (each.has_moved or each.is_newly_verified)]
    listed = context.library.origins.lock_file_entries

    def verdicts(old: Mapping[str, str], state: UpdateState) -> dict[str, str]:
        new = {each.folder: each.verdict_key for each in settled if each.state is state}
        return {folder: key for folder, key in {**old, **new}.items() if folder in listed}

    if context.project:  # nothing is kept for a project's sources
        return
    with suppress(SkilldError), Store(context.places).lock():
        old = (file := _memory_file(context)).load()
        current = verdicts(old.current, UpdateState.CURRENT)
        removed = verdicts(old.removed, UpdateState.REMOVED)
        file.save(UpstreamMemory(current, removed, {**old.seen, **report.seen}))


def check_upstream(fetcher: Fetcher, folders: Sequence[str] | None) -> UpstreamReport:
    """Find the state of these skills of the lock file, or of all. The sources are visited side by side."""
    context, origins = fetcher.context, fetcher.context.library.origins
    listed = context.installed()
    memory = UpstreamMemory() if context.project else _memory_file(context).load()
    by_upstream: dict[str, dict[str, LockFileEntry]] = {}
    skills = []
    for folder in listed if folders is None else folders:
        entry = listed[folder]
        if folder in origins.sources and (installed := origins.installed.get(folder)):
            # A skill that is behind the lock file follows the source and the pin that the lock file has.
            is_same_upstream = upstream_key(installed.origin) == upstream_key(entry.origin)
            origin = installed.origin if is_same_upstream else entry.origin._replace(commit=None)
            entry = installed._replace(origin=origin, pinned=entry.pinned)
        if is_pinned(entry):
            skills.append(UpstreamSkill(folder, entry, UpdateState.PINNED))
        elif context.project and context.project.is_elsewhere(entry.origin.source):
            skills.append(UpstreamSkill(folder, entry, UpdateState.ELSEWHERE))
        else:
            key = upstream_key(fetcher.addresses.identified(entry.origin))
            by_upstream.setdefault(key, {})[folder] = entry
    with_new = folders is None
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
    sharers = SharedFiles(context).users

    def completed(skill: UpstreamSkill) -> UpstreamSkill:
        if source := origins.sources.get(skill.folder):
            skill = skill._replace(
                modified=is_modified(skill.as_edited or source.real, skill.installed) is not False
            )
        if skill.state is not UpdateState.CURRENT or skill.folder not in sharers:
            return skill
        shared = with_fetched_needs(
            fetcher, Update(), Operation(), [skill.installed.origin._replace(commit=None)]
        )
        return skill._replace(shared=shared, state=UpdateState.OUTDATED if shared.lines else skill.state)

    return UpstreamReport(
        [completed(each) for each in sorted(skills, key=lambda each: each.folder)], new, seen
    )


def is_pinned(entry: LockFileEntry) -> bool:
    """Tell whether the user has pinned the skill, or installed it from a commit that they named."""
    ref, commit = entry.origin.ref or "", entry.origin.commit or ""
    return entry.pinned or (looks_like_commit(ref) and (commit or ref).startswith(ref))


def _unreachable(folder: str, entry: LockFileEntry, failure: SkilldError) -> UpstreamSkill:
    return UpstreamSkill(folder, entry, UpdateState.UNREACHABLE, failure=failure)


def _or_unreachable(step: Callable[[UpstreamSkill], UpstreamSkill], skill: UpstreamSkill) -> UpstreamSkill:
    result = attempt(partial(step, skill))
    return _unreachable(skill.folder, skill.installed, result) if isinstance(result, SkilldError) else result


class _UpstreamCheck:
    """Checks the skills that come from one source and ref."""

    def __init__(
        self, fetcher: Fetcher, entries: Mapping[str, LockFileEntry], memory: UpstreamMemory
    ) -> None:
        self._fetcher = fetcher
        self._entries = entries
        self._memory = memory
        self._top = next(iter(entries.values())).origin._replace(path="", commit=None, installed_as="")
        self._seen = memory.seen.get(upstream_key(self._top), ())
        self._head = ""  # the newest commit, for a repository

    def run(self, with_new: bool) -> UpstreamReport:
        if self._top.kind == "git":
            self._head = self._fetcher.remote(self._top.source).commit_of(self._top.ref) or ""
            if not self._head:
                raise fetch_failure(self._top.source, self._top.ref or "HEAD", "it has no such branch or tag")
        skills = [
            UpstreamSkill(folder, entry, UpdateState.CURRENT) for folder, entry in self._entries.items()
        ]
        located = [_or_unreachable(self._locate, each) for each in skills]
        self._fetcher.prefetch(
            each.latest for each in located if each.latest and each.state is UpdateState.OUTDATED
        )
        skills = [_or_unreachable(self._compare, each) for each in located]
        if with_new and self._top.kind != "supermarket":
            with suppress(SkilldError):  # the skills have been reported as unreachable
                seen = [self._head] if self._head else self._fetcher.skill_paths(self._top)
                return UpstreamReport(skills, self._new_offers(skills), {upstream_key(self._top): seen})
        # An update of some skills moves their commits on, and must not use up the news of the others.
        return UpstreamReport(
            skills, seen={upstream_key(self._top): self._known_commits(skills)} if self._head else {}
        )

    def _known_commits(self, skills: Sequence[UpstreamSkill]) -> Sequence[str]:
        """Return the commit whose skills the user has seen, or else those that were installed from."""
        return self._seen or sorted({commit for each in skills if (commit := each.installed.origin.commit)})

    def _locate(self, skill: UpstreamSkill) -> UpstreamSkill:
        """Find the skill in its source. It counts as outdated unless git's ids show that it is not."""
        folder, entry = skill.folder, skill.installed
        installed = f"{upstream_key(entry.origin)} {entry.origin.path} {entry.hash} "
        key, removal = installed + self._head, self._memory.removed.get(folder, "")
        skill = skill._replace(verdict_key=key, is_reported=removal.startswith(installed))
        if self._head and (entry.origin.commit == self._head or self._memory.current.get(folder) == key):
            return skill
        if self._head and removal == key:
            return skill._replace(state=UpdateState.REMOVED)
        latest = self._in_place(entry.origin._replace(commit=None)) or self._moved(folder, entry)
        if latest is None:
            return skill._replace(state=UpdateState.REMOVED)
        latest = latest._replace(installed_as=entry.origin.installed_as)
        skill = self._verified(skill, latest) if entry.folder_ids else skill
        is_same = self._has_same_files(skill.installed.origin, latest)
        return skill._replace(state=UpdateState.CURRENT if is_same else UpdateState.OUTDATED, latest=latest)

    def _verified(self, skill: UpstreamSkill, latest: Origin) -> UpstreamSkill:
        """Return an adopted skill with the commit and the hash that it had before any edit, if found."""
        context = self._fetcher.context
        source = context.library.origins.sources.get(skill.folder)
        if not (base := find_base(self._fetcher, skill.installed, source and source.real, latest.path)):
            return skill
        if source:
            with suppress(OSError):  # then it counts as modified
                own = without_copying_changes(context, source.real, base.folder, OMITTED_BY_INSTALLERS)
                skill = skill._replace(as_edited="" if own == source.real else own)
        return skill._replace(installed=base.entry, is_newly_verified=True)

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
        skills = (offer for offer in self._fetcher.browse(self._top) if offer.is_skill)
        offers = [offer for offer in skills if offer.origin.path not in taken]
        candidates = [offer.origin for offer in offers if any(map(offer.is_called, names))]
        # A skill at the top is what the whole source is about, so either its name or its text is enough.
        was_at_top = not entry.origin.path
        if source is None or (was_at_top and len(candidates) == 1):  # without a source, there is no text
            return candidates[0] if len(candidates) == 1 else None
        if was_at_top and not candidates:
            candidates = [offer.origin for offer in offers]
        shares = {origin: self._similarity(source, origin) for origin in candidates}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best and shares[best] >= LEAST_SIMILARITY else None

    def _similarity(self, source: Source, origin: Origin) -> float:
        """Return the share of lines that an installed SKILL.md has in common with the one at this origin."""
        tree, path, _ = self._fetcher.open(origin)
        theirs = tree.read(f"{path}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES) or b""
        return similarity(read_file(source.file, MOST_SKILL_FILE_BYTES), theirs)

    def _has_same_files(self, old: Origin, new: Origin) -> bool:
        """Tell whether two commits have the same skill. This downloads none of its files."""
        list_files, open_folder = self._fetcher.list_files, self._fetcher.open
        with suppress(SkilldError):  # the old commit may be gone
            return bool(old.commit) and list_files(open_folder(old)) == list_files(open_folder(new))
        return False

    def _compare(self, skill: UpstreamSkill) -> UpstreamSkill:
        """Download a skill that may be outdated, and compare its hash."""
        if skill.state is not UpdateState.OUTDATED or skill.latest is None:
            return skill
        fetched = self._fetcher.take(skill.latest)
        # In a repository, other line ends are a new version. In a folder, they may be the work of a checkout.
        is_converted = skill.latest.kind == "folder" and self._fetcher.context.project
        if fetched.entry.hash == skill.installed.hash or (
            is_converted and skill.installed.describes(read_tree(fetched.folder).hashed())
        ):
            is_verified = skill.is_newly_verified or bool(skill.installed.folder_ids)
            return skill._replace(state=UpdateState.CURRENT, is_newly_verified=is_verified)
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
        commits = self._known_commits(skills)
        if self._head in commits or (earlier := self._earlier_paths(commits)) is None:
            return []
        if self._top.kind == SITE:
            return [
                each
                for each in self._fetcher.browse(self._top)
                if each.origin.path not in earlier and each.is_skill
            ]
        tree, top, origin = self._fetcher.open(self._top)
        installed = (entry.origin for entry in self._fetcher.context.installed().values())
        taken = {*earlier, *(skill.latest.path for skill in skills if skill.latest)}
        taken.update(each.path for each in installed if each.source == self._top.source)
        moved_names = {os.path.basename(path) for path in earlier if not is_skill_folder(tree, path)}
        removed = (each.installed.origin.path for each in skills if each.state is UpdateState.REMOVED)
        moved_names -= set(map(os.path.basename, removed))
        offers = {
            offer.origin.path: offer
            for offer in OfferFinder(tree, origin, top).offers()
            if offer.is_skill and offer.origin.path not in taken and offer.folder not in moved_names
        }
        return [offer for offer in describe(tree, list(offers.values())) if not offer.withheld]
