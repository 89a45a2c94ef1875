"""Tells what each skill needs outside its folder, what needs it, and which of those needs are not met.

An agent reaches a skill through a link. A shell takes `../x` from the real folder, and a tool that shortens
the path first takes it from the link's folder. So a need beside a skill is met if it is in both places.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Annotated, NamedTuple

from skilld.base.codec import Mark
from skilld.base.files import COARSEST_TICK_NS
from skilld.base.hanging import RemoteMounts
from skilld.base.noting import note_content, note_entry
from skilld.base.paths import nearest_of, real_path, tilde, within
from skilld.base.problems import Problem, Remedy, SkilldError, warning
from skilld.base.requests import Enable, Install, Why, exactly
from skilld.base.statefile import StateFile
from skilld.base.text import some_of
from skilld.links.layout import Layout
from skilld.links.ledger import Ledger
from skilld.links.observe import Listing
from skilld.links.placement import Disabled, OnDemand, Placements, Where
from skilld.links.routes import Folder
from skilld.skills import SKILL_FILE, Source
from skilld.skills.lock_file import Origins
from skilld.skills.readings import Reader
from skilld.skills.references import Reference, Weight
from skilld.skills.scan import RootScan
from skilld.skills.sources import Sources, effective_or_first

NEED_UNMET = "need-unmet"
SKILLDS_OWN = frozenset(("trash", "generated", "drafts", "slim"))  # in its data folder, beside shared folders
SHARED_RECORD = ".skilld-shared.json"  # in the managed root, or in a project's skills folder
_RULES_VERSION = 3  # increase this whenever the same files would give other references


class KnownReferences(NamedTuple):
    """What the sources referred to in the last pass, so that the next need not open their files."""

    rules: int = 0
    checked_ns: int = 0  # when every file of every source was last looked at
    skills: Mapping[str, tuple[Annotated[Reference, Mark.ROW], ...]] = {}  # those that have any, by path


class SharedFile(NamedTuple):
    """One file that was fetched for some skills."""

    path: str  # in its source
    hash: str  # as it was fetched
    skills: tuple[str, ...]  # the keys in the lock file of those that need it


class Clash(NamedTuple):
    """A file that a skill needs, and that could not come, as another had its place."""

    skill: str  # its key in the lock file
    place: str
    hash: str


class SharedRecord(NamedTuple):
    """What was fetched for the skills of one root. Each place is a path from that root."""

    files: Mapping[str, SharedFile] = {}
    clashes: tuple[Clash, ...] = ()


def shared_record_at(path: str) -> StateFile[SharedRecord]:
    return StateFile(path, SharedRecord, empty=SharedRecord())


class Need(NamedTuple):
    """A reference, and what it leads to in the library."""

    source: Source
    reference: Reference
    target: str  # where it leads from the source's real folder
    is_there: bool
    skill: Source | None  # the skill that is meant, wherever that lies

    @property
    def name(self) -> str:
        return self.skill.name if self.skill else self.reference.path

    def to_json(self) -> dict[str, object]:
        return {
            "skill": self.source.name,
            "needs": self.skill and self.skill.name,
            "path": self.reference.path,
            "file": self.reference.file,
            "line": self.reference.line,
            "there": self.is_there,
        }


class Needs:
    """The needs of the sources at one moment."""

    def __init__(self, known: KnownReferences, sources: Sources, mounts: RemoteMounts) -> None:
        self.known = known
        self._sources = sources
        self._mounts = mounts
        self._is_there: dict[str, bool] = {}

    def after_pass(self, reader: Reader, last_pass_ns: int, began_ns: int, thorough: bool) -> "Needs":
        """Read those sources again whose SKILL.md has changed, or a file that has a reference.

        With `thorough`, it looks at every file of the others too, which takes too long for each pass.
        """
        is_known = self.known.rules == _RULES_VERSION
        since = dict.fromkeys(self._sources.all, self.known.checked_ns) if thorough else {}
        for source in self._sources.all:
            last, references = reader.last.get(source.path), self.known.skills.get(source.path)
            is_same = is_known and last and last.ctime == reader.readings[source.path].ctime
            if not is_same or (references and _has_changed(source, references, last_pass_ns)):
                since[source] = 0
        checked_ns = began_ns if thorough or not is_known else self.known.checked_ns
        return self._read_again(since, checked_ns, reader.self_contained)

    def checked(self) -> "Needs":
        """Return the needs after a look at every file of every source."""
        return self._read_again(dict.fromkeys(self._sources.all, self.known.checked_ns), 0)

    def _read_again(
        self, since: Mapping[Source, int], checked_ns: int, have_none: Collection[str] = ()
    ) -> "Needs":
        """Read each of these sources, if one of its files has changed since its time."""
        present = {source.path for source in self._sources.all}
        skills = {path: each for path, each in self.known.skills.items() if path in present}
        for source, since_ns in since.items():
            references = () if source.path in have_none else self._read(source, since_ns)
            if references is not None:
                skills[source.path] = references
        known = KnownReferences(
            _RULES_VERSION, checked_ns, {path: each for path, each in skills.items() if each}
        )
        return Needs(known, self._sources, self._mounts)

    def _read(self, source: Source, since_ns: int) -> tuple[Reference, ...] | None:
        """Return the source's references, or None if none of its files has changed since that time."""
        from skilld.skills.tree import read_tree  # most passes save importing hashlib

        with suppress(OSError):
            tree = read_tree(source.real, mounts=self._mounts) if source.linkable else None
            if tree and tree.changed_ns >= since_ns - COARSEST_TICK_NS:
                return tree.references()
        return None

    @cached_property
    def by_source(self) -> dict[Source, list[Need]]:
        """The needs of each source that has any."""
        sources = (each for each in self._sources.all if each.path in self.known.skills)
        return {source: needs for source in sources if (needs := list(self._needs_of(source)))}

    def of(self, source: Source) -> list[Need]:
        return self.by_source.get(source, [])

    def relations(self, source: Source) -> "Relations":
        return Relations(self.of(source), self.for_skills([source]))

    def for_skills(self, skills: Collection[Source]) -> list[Need]:
        """Return what the other effective sources need of these: one need for each pair."""
        others = set(self._sources.effective).difference(skills)
        needs = (need for source, each in self.by_source.items() if source in others for need in each)
        return list({(need.source, need.skill): need for need in needs if need.skill in skills}.values())

    def skills_behind(self, sources: Iterable[Source]) -> list[Need]:
        """Return one need for each further skill that these need, directly or through another."""
        reached, needs = list(sources), []
        for source in reached:
            for need in self.of(source):
                if need.skill and need.skill not in reached:
                    reached.append(need.skill)
                    needs.append(need)
        return needs

    @cached_property
    def _by_real(self) -> dict[str, Source]:
        return {source.real: source for source in self._sources.all if source.linkable}

    def skill_at(self, path: str) -> Source | None:
        """Return the source in which a path lies, also if it leads there through a link."""
        real = nearest_of(path, self._by_real) or nearest_of(self._mounts.real(path), self._by_real)
        return self._by_real.get(real or "")

    def _needs_of(self, source: Source) -> Iterator[Need]:
        for reference in self.known.skills[source.path]:
            target = reference.target(source.real)
            if reference.weight is Weight.RELATED or within(target, source.real):
                continue
            is_there = reference.is_relative and self._exists(target)
            skill = self.skill_at(target) if is_there else None
            if not skill and (entries := self._sources.called(reference.sibling)):
                called = effective_or_first(entries)
                skill = called if self._exists(f"{called.real}/{reference.rest}") else None
            if skill != source and (skill or is_there or reference.weight is Weight.NEEDED):
                yield Need(source, reference, target, is_there or not reference.is_relative, skill)

    def _exists(self, path: str) -> bool:
        """A path into a mount that hangs is not known to be missing."""
        if path not in self._is_there:
            note_entry(path)
            self._is_there[path] = bool(self._mounts.hung_on_way_to(path)) or os.path.exists(path)
        return self._is_there[path]

    def shared_folders(self, source: Source, scans: Iterable[RootScan]) -> Iterator[Source]:
        """Yield each folder beside the source that it needs, and that is in a root and holds no skill.

        It is linked, copied and exported as a source is, though it is none, and so is not `linkable`.
        """
        names = {need.reference.sibling for need in self.of(source) if need.is_there and not need.skill}
        for name in sorted(names - {""}):
            real = real_path(path := f"{os.path.dirname(source.real)}/{name}")
            is_scanned = any(real in scan.categories for scan in scans)
            if is_scanned and not any(within(each, real) for each in self._by_real):
                yield Source(name, name, source.root, path, real, (), linkable=False)


def _has_changed(source: Source, references: Iterable[Reference], since_ns: int) -> bool:
    files = {each.file for each in references} - {SKILL_FILE}
    for each in files:
        note_content(f"{source.real}/{each}")
    try:
        return any(
            os.lstat(f"{source.real}/{each}").st_ctime_ns >= since_ns - COARSEST_TICK_NS for each in files
        )
    except OSError:
        return True


def needed_by_sentences(needs: Sequence[Need]) -> list[str]:
    """Say who needs each skill, for these needs."""
    users: dict[str, list[str]] = {}
    for need in needs:
        users.setdefault(need.name, []).append(f"{need.source.name} ({need.reference.place})")
    return [f"{name} is needed by {some_of(each, 8)}." for name, each in users.items()]


class Relations(NamedTuple):
    """What one skill needs, and what needs it."""

    references: Sequence[Need] = ()
    needed_by: Sequence[Need] = ()

    def to_json(self) -> dict[str, object]:
        return {key: [need.to_json() for need in needs] for key, needs in self._asdict().items()}

    def rows(self) -> list[tuple[str, str, str]]:
        """Return a row for each skill or path, with the first place that refers to it."""
        rows: dict[tuple[str, str], str] = {}
        for need in self.references:
            missing = "" if need.is_there or need.skill else ", not there"
            rows.setdefault(("needs", need.name), need.reference.place + missing)
        for need in self.needed_by:
            rows.setdefault(("needed by", need.source.name), need.reference.place)
        return [(*key, place) for key, place in rows.items()]


def with_shared_folders(
    layout: Layout, needs: Needs, scans: Sequence[RootScan], listings: Mapping[str, Listing], ledger: Ledger
) -> Layout:
    """Put each shared folder beside the links of the skills that need it, unless its name is taken there."""
    links = {real: dict(each) for real, each in layout.links.items()}
    for source in needs.by_source:
        for shared in needs.shared_folders(source, scans):
            for real, listing in listings.items():
                name, text = shared.link, listing.links.get(shared.link, shared.path)
                is_free = name in listing.markers or name not in (
                    *listing.non_links,
                    *listing.folder.reserved,
                )
                is_ours = text == shared.path or ledger.owns(real, name, text)
                if links[real].get(source.link) == source and is_free and is_ours:
                    links[real].setdefault(name, shared)
    return layout._replace(links=links)


class UnmetNeeds(NamedTuple):
    """Finds the needs that are not met."""

    needs: Needs
    placements: Placements
    layout: Layout
    listings: Mapping[str, Listing]
    foreign: Mapping[str, Sequence[str]]
    origins: Origins
    managed_root: str  # its real path

    def problems(self) -> Iterator[Problem]:
        """Yield one warning for each skill that loads, and that lacks something."""
        wrong_files = dict(self._wrong_files()) if self.needs.by_source and self.origins.sources else {}
        for source, needs in self.needs.by_source.items():
            if self.placements.of(source).where is Where.NOWHERE:
                continue
            to_get = self._how_to_get(source)
            if faults := [(need, fault) for need in needs if (fault := self._fault(need, to_get))]:
                need, (cause, remedy) = faults[0]
                message = f"{source.name} needs {need.name} ({need.reference.place}), {cause}."
                if others := sorted({each.name for each, _ in faults} - {need.name}):
                    message += f" It also lacks {some_of(others)}."
                yield warning(NEED_UNMET, source.path, message, remedy)
            elif place := wrong_files.get(source):
                message = f"{source.name} needs its source's {tilde(place)}, but another file has that path."
                yield warning(NEED_UNMET, source.path, message, "Install it into a project instead.")

    def _wrong_files(self) -> Iterator[tuple[Source, str]]:
        """Yield each skill that finds another file than its source's, with that file's path."""
        for clash in shared_record_at(f"{self.managed_root}/{SHARED_RECORD}").load_or_empty().clashes:
            from skilld.skills.tree import digest_at  # most passes save importing hashlib

            source = self.origins.sources.get(clash.skill)
            place = os.path.normpath(f"{self.managed_root}/{clash.place}")
            is_needed = source and any(within(place, need.target) for need in self.needs.of(source))
            with suppress(OSError, SkilldError):
                if source and is_needed and digest_at(place) != clash.hash:
                    yield source, place

    def _fault(self, need: Need, to_get: Remedy) -> tuple[str, Remedy] | None:
        skill, reference = need.skill, need.reference
        if skill and isinstance(self.placements.of(skill).reason, Disabled) and not self._has_stand_in(skill):
            return "which is disabled", Remedy("Switch it on", Enable(exactly(skill.name)))
        if skill and not need.is_there:
            cause = f"which lies at {tilde(skill.path)}, so that a shell does not find {reference.path}"
            return cause, Remedy("Put the two side by side, in one folder of one root.")
        if not need.is_there:
            return "which is not there", to_get
        is_in_shell = skill and self.placements.of(skill).where is Where.SHELL
        if skill and is_in_shell and reference.rest not in ("", SKILL_FILE) and self._is_listed(need.source):
            return "whose trigger shell lacks that file", Remedy("See why", Why(exactly(skill.name)))
        for real, links in self.layout.links.items():
            listing, name = self.listings[real], reference.sibling
            is_linked = links.get(need.source.link) == need.source
            if not is_linked or name in links or self._lives_in(real, name):
                continue
            folder = tilde(listing.folder.path)
            if skill and name == skill.link:
                if self._is_loaded_from_elsewhere(listing.folder, name):
                    continue
                names, reason = exactly(skill.name), self.placements.of(skill).reason
                if isinstance(reason, OnDemand):
                    return f"which is on demand, and so not in {folder}", Remedy("List it", Enable(names))
                return f"but {folder} has no {name}", Remedy("See why", Why(names))
            if listing.folder.copies:
                return f"which its copy in {folder} lacks", Remedy("Move that into the skill, or use links.")
        return None

    def _is_loaded_from_elsewhere(self, folder: Folder, name: str) -> bool:
        """Tell whether each reader of a folder of links gets this skill from another of its folders."""
        having = [self.listings[real].folder for real, links in self.layout.links.items() if name in links]
        served = {reader for each in having for reader in each.readers if each.serves(reader)}
        return bool(folder.readers) and folder.readers <= served and not folder.copies

    def _is_listed(self, source: Source) -> bool:
        return self.placements.of(source).where is Where.HOME

    def _lives_in(self, real: str, name: str) -> bool:
        """Tell whether a folder has this entry without skilld's doing."""
        is_resident = any(os.path.basename(each.path) == name for each in self.layout.residents[real])
        is_file = self.listings[real].non_links.get(name) is False
        return is_resident or is_file or name in self.foreign.get(real, ())

    def _has_stand_in(self, skill: Source) -> bool:
        return any(skill.link in links for links in self.layout.links.values())

    def _how_to_get(self, source: Source) -> Remedy:
        if entry := self.origins.installed_for(source):
            origin = entry.origin
            again = Install(origin.short, (source.name,), ref=origin.ref)
            return Remedy("If its source has that, get it", again)
        return Remedy("Add it, or correct the path.")
