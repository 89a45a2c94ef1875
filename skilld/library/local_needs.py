"""Keeps references working for skills that change their place on this machine, and names who loses one."""

import os
from functools import partial

from skilld.base.paths import real_path, tilde, within
from skilld.base.problems import SkilldError, attempt
from skilld.journal.steps import Step, replacing
from skilld.library.shared_files import (
    MOST_SHARED_FILES,
    NO_ROOM,
    PRIVATE,
    SharedFiles,
    lack_sentences,
    room_for,
)
from skilld.links.needs import SKILLDS_OWN, needed_by_sentences
from skilld.links.routes import Role
from skilld.operations.drafts import screened, will_exist
from skilld.operations.operation import LibraryContext, Operation, combine, failed_part
from skilld.skills import SKILL_FILE
from skilld.skills.private_files import is_private_beside
from skilld.skills.references import Reference, Weight
from skilld.skills.tree import digest_at, read_tree


def with_local_needs(
    context: LibraryContext, operation: Operation, olds: dict[str, str] | None = None
) -> Operation:
    """Take along what each skill that the operation brings needs from around its old place.

    `olds` has those old real folders by the new places, if the steps copy from somewhere else.
    """
    drafts = {step.place: step.new for step in operation.steps if step.new}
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
                part = attempt(partial(_carrying, context, operation, name, old_top, top))
                if isinstance(part, SkilldError):
                    part, cause = failed_part(os.path.basename(top), part), "that is skipped"
                else:
                    drafts[top] = old_top
                parts.append(part)
            if cause and reference.weight is not Weight.RELATED:
                lacks.append((cause, reference))
        parts.append(Operation("", warnings=lack_sentences(name, lacks)))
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
    return None if is_fetched else f"{tilde(real)} is in no root"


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
    named = Operation("", warnings=tuple(needed_by_sentences(needs)))
    return combine(operation.command, [operation, named, shared.operation()])
