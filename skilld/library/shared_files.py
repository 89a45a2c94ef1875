"""Gives a place to the files that skills share outside their folders.

Those that were fetched are recorded, and those on this machine go along when a skill changes its place.
"""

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
from skilld.base.text import plural, some_of
from skilld.checks.capabilities.model import capability_lines
from skilld.checks.capabilities.reading import gains_between
from skilld.journal.steps import Provenance, Step, digest_if_there, replacing
from skilld.links.needs import (
    SHARED_RECORD,
    SKILLDS_OWN,
    Clash,
    SharedFile,
    SharedRecord,
    needed_by_sentences,
    shared_record_at,
)
from skilld.links.routes import Role
from skilld.operations.drafts import screened, will_exist
from skilld.operations.operation import LibraryContext, Operation, combine, or_skipped
from skilld.skills import SKILL_FILE
from skilld.skills.lock_file import Origin
from skilld.skills.private_files import is_private_beside
from skilld.skills.references import Reference, Weight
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
                if is_in_reach and digest_if_there(place) == each.hash:
                    self._drafts[place] = None

    def operation(self) -> Operation:
        """Return the part with a step for each entry that changes, and one for the record."""
        by_top: dict[str, dict[str, str | None]] = {}
        for place, draft in sorted(self._drafts.items()):
            by_top.setdefault(room_for(self._context, place) or place, {})[place] = draft
        parts = []
        for top, drafts in by_top.items():
            if (part := or_skipped(os.path.basename(top), partial(self._part, top, drafts))).failures:
                self._after = {place: each for place, each in self._after.items() if place not in drafts}
                self._after |= {place: each for place, each in self._before.items() if place in drafts}
            parts.append(part)
        rows = {os.path.relpath(path, self._root): each for path, each in sorted(self._after.items())}
        record = SharedRecord(rows, tuple(sorted(self._clashes.values())))
        if record != self._recorded:
            place, draft = f"{self._root}/{SHARED_RECORD}", self._context.new_folder(SHARED_RECORD)
            shared_record_at(draft).save(record)
            step = Step(
                place, digest_if_there(place), draft if any(record) else None, provenance=Provenance.OTHER
            )
            parts.append(Operation("", (step,)))
        warnings = (
            f"{tilde(each)} has your edits, so it does not get its source's." for each in sorted(self._edited)
        )
        return combine("", parts)._replace(warnings=tuple(warnings))

    def _part(self, top: str, drafts: Mapping[str, str | None]) -> Operation:
        context, (parent, name) = self._context, os.path.split(top)
        old, new, expected = context.new_folder(), context.new_folder(), digest_if_there(top)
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


def with_local_needs(
    context: LibraryContext, operation: Operation, olds: dict[str, str] | None = None
) -> Operation:
    """Take along what each skill that the operation brings needs from around its old place.

    `olds` has those old real folders by the new places, if the steps copy from somewhere else.
    """
    drafts = operation.drafts
    if olds is None:  # a skill that is only a link stays where it is
        olds = {place: old for place, old in drafts.items() if not os.path.islink(old)}
    parts, settled = [], set()
    for place, old in olds.items():
        name, lacks = os.path.basename(place), list[tuple[str, Reference]]()
        for reference in read_tree(old).references():
            was, target = reference.target(old), reference.target(place)
            if not (reference.is_relative and os.path.exists(was)) or within(target, place):
                continue
            settled.add((name, reference.path))
            top = room_for(context, target)
            old_top = was.removesuffix(target.removeprefix(top or ""))
            if will_exist(target, drafts):
                is_same = (
                    not top
                    or top in drafts
                    or _holds_skills(top)
                    or digest_at(real_path(was)) == digest_at(real_path(target))
                )
                cause = None if is_same else f"another file is at {tilde(target)}"
            elif not top:
                cause = NO_ROOM
            elif context.shared.around(place) and is_private_beside(old, old_top):
                cause = PRIVATE
            elif not (cause := _why_it_stays(context, old_top, top, top in drafts)):
                carry = partial(_carrying, context, operation, name, old_top, top)
                parts.append(or_skipped(os.path.basename(top), carry))
                if parts[-1].failures:
                    cause = "that is skipped"
                else:
                    drafts[top] = old_top
            if cause and reference.weight is not Weight.RELATED:
                lacks.append((cause, reference))
        parts.append(Operation(warnings=lack_sentences(name, lacks)))
    notes = tuple(note for note in operation.notes if (note.skill, note.target) not in settled)
    return combine(operation.command, [operation._replace(notes=notes), *parts])


def _holds_skills(path: str) -> bool:
    tree = read_tree(real_path(path))
    return any(
        os.path.basename(each) == SKILL_FILE or os.path.exists(f"{tree.path(each)}/{SKILL_FILE}")
        for each in tree.files
    )


def _why_it_stays(context: LibraryContext, old: str, new: str, is_taken: bool) -> str | None:
    """Return why this shared entry cannot come to its new place, as a clause."""
    if is_taken or os.path.lexists(new):
        return f"{tilde(new)} is something else"
    if _is_linked(context, new):
        return None
    if _holds_skills(old):
        return "that skill does not come along"
    if len(read_tree(real_path(old)).files) > MOST_SHARED_FILES:
        return f"{tilde(old)} has more than {MOST_SHARED_FILES} files"
    if within(new, real_path(context.destination.path)):
        return None
    # Any other folder above a root is the user's or skilld's own, and may hold much that no skill names.
    folder, name = os.path.split(real := real_path(old))
    is_fetched = folder == real_path(context.places.data) and name.casefold() not in SKILLDS_OWN
    return None if is_fetched else f"{tilde(real)} is not in your library"


def _is_linked(context: LibraryContext, new: str) -> bool:
    """Tell whether an entry stays where it is. Above a skills folder, other programs may well use it too."""
    return not (context.project or within(new, real_path(context.destination.path)))


def _carrying(context: LibraryContext, operation: Operation, name: str, old: str, new: str) -> Operation:
    """Return the part that brings one shared entry, so that there is only one of it if that is possible."""
    if _is_linked(context, new):
        os.symlink(old, link := context.new_folder("link"))
        return Operation(
            "", (Step(new, None, link),), (f"Link {tilde(new)} to {tilde(old)}, which {name} needs.",)
        )
    # The leak gate knows only the skills folder, so it sees a project's entry above that as if it lay inside.
    inside = Step(context.in_destination(os.path.basename(new)), None, real_path(old), relink=())
    part = screened(
        context, Operation("", (inside,), (f"Copy {tilde(old)} to {tilde(new)}, as {name} needs it.",))
    )
    part = part._replace(steps=(part.steps[0]._replace(place=new),))
    if not (operation.adopts and _is_only_for_adopted(context, operation, old) and not part.steps[0].without):
        return part
    line = f"  Move {tilde(old)} to the trash. A link takes its place."
    return combine("", [part, Operation("", (replacing(old, None),), (line,))])


def _is_only_for_adopted(context: LibraryContext, operation: Operation, entry: str) -> bool:
    """Tell whether this is a real folder where a pass will link it, and no skill that stays needs it."""
    folder = context.library.routes.folders.get(os.path.dirname(entry))
    if not (folder and folder.role is Role.TARGET and os.path.isdir(entry)) or os.path.islink(entry):
        return False
    staying = (real_path(each.path) for each in context.library.found if each.name not in operation.names)
    return not any(
        within(each.target(real), entry) for real in staying for each in read_tree(real).references()
    )


def with_needers_named(context: LibraryContext, operation: Operation) -> Operation:
    """Say who needs the skills that leave their places, and take away the shared files that nobody does."""
    places = {step.place for step in operation.steps if step.new is None}
    sources = (entry.source for name in operation.names for entry in context.sources.called(name))
    leaving = {each for each in sources if context.real_place(each) in places}
    needs = context.library.needs.checked().for_skills(leaving) if leaving else []
    shared = SharedFiles(context)
    shared.release([folder for folder, entry in operation.lock_file_entries if entry is None])
    named = Operation(warnings=tuple(needed_by_sentences(needs)))
    return combine(operation.command, [operation, named, shared.operation()])
