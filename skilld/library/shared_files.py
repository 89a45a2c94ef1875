"""Gives a place to the files that skills share outside their folders, and records those that were fetched."""

import os
from collections.abc import Collection, Iterable, Mapping
from functools import partial

from skilld.base import trees
from skilld.base.paths import (
    LOCK_FILE,
    PROJECT_SKILLS,
    path_and_parents,
    real_entry,
    real_path,
    tilde,
    within,
)
from skilld.base.problems import SkilldError, attempt
from skilld.base.text import plural, some_of
from skilld.checks.capabilities.model import capability_lines
from skilld.checks.capabilities.reading import gains_between
from skilld.journal.steps import Provenance, Step
from skilld.links.needs import SHARED_RECORD, SKILLDS_OWN, Clash, SharedFile, SharedRecord, shared_record_at
from skilld.operations.operation import LibraryContext, Operation, combine, failed_part
from skilld.skills import SKILL_FILE
from skilld.skills.lock_file import Origin
from skilld.skills.references import Reference
from skilld.skills.tree import digest_at, read_tree

MOST_SHARED_FILES = 500  # for one skill
NO_ROOM = "skilld may not write where that path leads"
PRIVATE = "that belongs to this machine"
_NEVER = frozenset((LOCK_FILE, SKILL_FILE.casefold(), "node_modules", "agents.md", "claude.md", "gemini.md"))
# What agents load by themselves from a project's `.agents`.
_AGENTS_OWN = frozenset(("agents", "commands", "hooks", "plugins", "rules", "workflows"))


def room_for(context: LibraryContext, path: str) -> str | None:
    """Return the entry that would hold this real path, or None if a skill may bring nothing there.

    That is an entry of the root. It may also be a folder or a document beside the root, if that lies in
    skilld's data folder or in a project's `.agents`. Anything else is the user's, or an agent's.
    """
    root = real_path(context.destination.path)
    folder = root if within(path, root) else os.path.dirname(root)
    if not path.startswith(f"{folder}/"):
        return None
    name = path.removeprefix(f"{folder}/").partition("/")[0]
    folded = name.casefold()
    if folder != root:
        is_project = context.project and root.endswith(f"/{PROJECT_SKILLS}")
        if not (is_project or folder == real_path(context.places.data)):
            return None
        is_taken = folded in (_AGENTS_OWN if is_project else SKILLDS_OWN) or folded == os.path.basename(root)
        if is_taken or "." in folded.removesuffix(".md"):
            return None
    return None if name.startswith(".") or folded in _NEVER else f"{folder}/{name}"


def lack_sentences(name: str, lacks: Iterable[tuple[str, Reference]]) -> tuple[str, ...]:
    """Say which references of a skill will lead nowhere. Each comes with the cause, as a clause."""
    by_cause: dict[str, list[str]] = {}
    for cause, reference in lacks:
        by_cause.setdefault(cause, []).append(f"{reference.written} ({reference.place})")
    return tuple(f"{name} will not find {some_of(each)}, as {cause}." for cause, each in by_cause.items())


class SharedFiles:
    """Collects one operation's changes to the fetched files. Each is given by its real path."""

    def __init__(self, context: LibraryContext) -> None:
        self._context = context
        self._root = real_path(context.managed.path)
        self._recorded = shared_record_at(f"{self._root}/{SHARED_RECORD}").load()
        self._before = {
            os.path.normpath(f"{self._root}/{name}"): each for name, each in self._recorded.files.items()
        }
        self._after = dict(self._before)
        self._clashes = {(each.skill, each.place): each for each in self._recorded.clashes}
        self._drafts: dict[str, str | None] = {}  # None removes the file
        self._provenance = Provenance.OTHER
        self._edited: set[str] = set()  # these stay, although their source has changed

    @property
    def users(self) -> set[str]:
        return {folder for each in self._before.values() for folder in each.skills}

    def has(self, top: str) -> bool:
        return any(within(each, top) for each in self._drafts)

    def add(self, place: str, draft: str, origin: Origin, folder: str) -> str | None:
        """Put a file in its place for the skill in this folder. Return why that cannot be, as a clause."""
        if not (top := room_for(self._context, place)):
            return NO_ROOM
        digest, known = digest_at(draft), self._after.get(place)
        present = self._drafts.get(place, place if os.path.lexists(place) else None)
        clash = Clash(folder, os.path.relpath(place, self._root), digest)
        self._clashes.pop((folder, clash.place), None)
        if known and (known.hash == digest or self._is_successor(place, known, origin)):
            is_edited = present and digest_at(present) != known.hash
            if is_edited and known.hash != digest:
                self._edited.add(place)
                return None
            if not present or known.hash != digest:
                self._drafts[place] = draft
        elif present:
            if digest_at(present) == digest:
                return None
            self._clashes[folder, clash.place] = clash
            return f"another file is at {tilde(place)}"
        elif not self._is_free(top, place):
            return f"{tilde(top)} is something else"
        else:
            self._drafts[place] = draft
        users = sorted({folder, *(known.skills if known else ())})
        self._after[place] = SharedFile(origin.path, digest, tuple(users))
        if not origin.is_remote:
            self._provenance = Provenance.OWN
        return None

    def link(self, place: str, skill: str, origin: Origin, folder: str) -> str | None:
        """Lead a path to a skill that has another category or folder here. Return why that cannot be."""
        is_read_by_agents = self._context.project or self._root in self._context.library.listings
        if within(place, self._root) and is_read_by_agents:  # they would load the skill twice
            return f"that skill's folder is called {skill} here"
        text = os.path.relpath(f"{self._root}/{skill}", os.path.dirname(place))
        os.symlink(text, draft := self._context.new_folder("link"))
        return self.add(place, draft, origin, folder)

    def _is_successor(self, place: str, known: SharedFile, origin: Origin) -> bool:
        """Tell whether this origin has a later version of the file, which no pinned skill holds back."""
        listed = self._context.library.origins.lock_file_entries
        users = [listed[each] for each in known.skills if each in listed]
        is_same_file = known.path == origin.path and all(
            each.origin.source == origin.source for each in users
        )
        return is_same_file and place not in self._drafts and not any(each.pinned for each in users)

    def _is_free(self, top: str, place: str) -> bool:
        """Tell whether the entry is new or has been fetched, and only folders lie on the way to the place."""
        is_ours = not os.path.lexists(top) or any(within(each, top) for each in self._before)
        above = [each for each in path_and_parents(os.path.dirname(place)) if within(each, top)]
        in_the_way = (each in self._drafts or os.path.islink(each) or os.path.isfile(each) for each in above)
        return is_ours and not any(in_the_way) and not self.has(place)

    def rename(self, old: str, new: str) -> None:
        """Record that a skill has another key in the lock file."""
        for place, each in self._after.items():
            users = (new if folder == old else folder for folder in each.skills)
            self._after[place] = each._replace(skills=tuple(sorted(users)))
        for key, clash in self._clashes.items():
            self._clashes[key] = clash._replace(skill=new) if clash.skill == old else clash

    def release(self, folders: Collection[str]) -> None:
        """Take away what only these skills needed, unless it was edited."""
        if not folders:
            return
        self._clashes = {key: each for key, each in self._clashes.items() if each.skill not in folders}
        library = self._context.library
        gone = {library.origins.sources.get(each) for each in folders}
        gone_folders = {each.real for each in gone if each}
        wanting_another = {
            (library.origins.sources.get(each.skill), os.path.normpath(f"{self._root}/{each.place}"))
            for each in self._clashes.values()
        }
        needed = {
            need.target
            for source, needs in library.needs.by_source.items()
            if source not in gone
            for need in needs
            if (source, need.target) not in wanting_another
        }
        for place, each in list(self._after.items()):
            users = tuple(folder for folder in each.skills if folder not in folders)
            self._after[place] = each._replace(skills=users)
            is_unused = users != each.skills and not (users or needed.intersection(path_and_parents(place)))
            if is_unused or (os.path.islink(place) and real_path(place) in gone_folders):
                del self._after[place]
                is_in_reach = room_for(self._context, place) and real_entry(place) == place
                if is_in_reach and _digest_or_none(place) == each.hash:
                    self._drafts[place] = None

    def operation(self) -> Operation:
        """Return the part with a step for each entry that changes, and one for the record."""
        by_top: dict[str, dict[str, str | None]] = {}
        for place, draft in sorted(self._drafts.items()):
            by_top.setdefault(room_for(self._context, place) or place, {})[place] = draft
        parts = []
        for top, drafts in by_top.items():
            if isinstance(part := attempt(partial(self._part, top, drafts)), SkilldError):
                part = failed_part(os.path.basename(top), part)
                self._after = {place: each for place, each in self._after.items() if place not in drafts}
                self._after |= {place: each for place, each in self._before.items() if place in drafts}
            parts.append(part)
        rows = {os.path.relpath(path, self._root): each for path, each in sorted(self._after.items())}
        record = SharedRecord(rows, tuple(sorted(self._clashes.values())))
        if record != self._recorded:
            place, draft = f"{self._root}/{SHARED_RECORD}", self._context.new_folder(SHARED_RECORD)
            shared_record_at(draft).save(record)
            step = Step(
                place, _digest_or_none(place), draft if any(record) else None, provenance=Provenance.OTHER
            )
            parts.append(Operation("", (step,)))
        warnings = (
            f"{tilde(each)} has your edits, so it does not get its source's." for each in sorted(self._edited)
        )
        return combine("", parts)._replace(warnings=tuple(warnings))

    def _part(self, top: str, drafts: Mapping[str, str | None]) -> Operation:
        context, (parent, name) = self._context, os.path.split(top)
        old, new, expected = context.new_folder(), context.new_folder(), _digest_or_none(top)
        for folder in (old, new) if expected else ():
            trees.copy(top, f"{folder}/{name}")
        for place, draft in drafts.items():
            trees.erase(path := new + place.removeprefix(parent))
            if draft:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                trees.copy(draft, path)
        has_files = read_tree(new).hashed().files
        step = Step(top, expected, f"{new}/{name}" if has_files else None, provenance=self._provenance)
        findings = (
            context.shared.admit(step._replace(place=f"{self._root}/{name}"), step.new) if step.new else []
        )
        lines = []
        if arriving := [place for place, draft in drafts.items() if draft]:
            users = sorted({folder for place in arriving for folder in self._after[place].skills})
            names = some_of([os.path.relpath(place, parent) for place in arriving])
            kind = "link" if all(os.path.islink(drafts[place] or "") for place in arriving) else "shared file"
            verb = "Update" if any(map(os.path.lexists, arriving)) else "Install"
            lines.append(
                f"{verb} {plural(len(arriving), kind)} in {tilde(parent)}, for {some_of(users)}: {names}."
            )
        if leaving := [os.path.relpath(place, parent) for place, draft in drafts.items() if not draft]:
            lines.append(f"Move {some_of(leaving)} to the trash, which no skill needs any more.")
        gained = gains_between(old, new, context.mask)
        lines += capability_lines(gained, context.verbose)
        gains = tuple((name, each) for each in gained)
        return Operation("", (step,), tuple(lines), findings=tuple(findings), gains=gains)


def _digest_or_none(path: str) -> str | None:
    return digest_at(path) if os.path.lexists(path) else None
