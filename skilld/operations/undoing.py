"""Works out the inverse of a journalled operation, which `undo` proposes for the last one."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld import journal
from skilld.base.clock import ago
from skilld.base.paths import (
    LOCK_FILE,
    PROJECT_SKILLS,
    nearest_of,
    real_entry,
    tilde,
    within_any,
)
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command
from skilld.base.text import Batch, SkillLine, join_words, some_of
from skilld.config.policy import Policy, Verdict, parse_policy
from skilld.journal.keys import Document, KeyedChange, KeyedFile, changes_between, document_of, with_changes
from skilld.journal.steps import ANYTHING, Provenance, Step, refuse_foreign_folders
from skilld.links.copies.hashing import is_unedited
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.operations.drafts import screened
from skilld.operations.operation import LibraryContext, Operation, combine, lock_file_steps, text_part
from skilld.operations.project import PROJECT_LINKS
from skilld.operations.suggesting import hook_back
from skilld.skills import SKILL_FILE
from skilld.skills.lock_file import read_lock_file
from skilld.skills.renames import Moves, follow_each, seen
from skilld.skills.tree import read_tree


def undo(context: LibraryContext) -> Operation:
    """Propose to take back the last operation that is not undone yet."""
    entry, later = journal.next_to_undo(context.places.trash)
    if entry is None:
        remedy = Remedy("See what was done", Command("undo --list"))
        raise SkilldError("nothing-to-undo", "undo", "There is nothing to undo.", remedy)
    operation = inverse(context, entry)
    if later:
        final = join_words(f"`{command}`" for command in later)
        warning = f"This is not the last thing that was done. {final} came later, and cannot be undone."
        return operation._replace(warnings=(warning, *operation.warnings))
    return operation


def inverse(context: LibraryContext, entry: journal.JournalEntry) -> Operation:
    """Propose to bring back what an operation replaced, and each key that nobody has changed since."""
    trash, inputs = context.places.trash, context.library.inputs
    entry = journal.with_changes_of_release(trash, entry, context.lock_file)
    passes = [*journal.moves_since(trash, entry), context.library.moves]
    entry = _in_new_places(entry, passes) if entry.moves else _under_new_names(context, entry, passes)
    parts = [
        text_part(f"Undo `{entry.command}`, of {ago(entry.at)}."),
        *(_move_back(context, entry, number) for number in reversed(range(len(entry.moves)))),
        _keys_back(entry, KeyedFile.POLICY, document_of(inputs.policy), tilde(inputs.places.policy)),
        _keys_back(entry, KeyedFile.MACHINE, document_of(inputs.machine), "this machine's choices"),
    ]
    operation = combine("undo", parts)
    changes = (
        *operation.changes,
        *(each.inverse for each in entry.changes if each.file is KeyedFile.INSTALLED),
        *_kept_from_adoption(context, entry),
    )
    return screened(context, operation._replace(changes=changes, undoes=entry.id, losses=entry.losses))


def _in_new_places(entry: journal.JournalEntry, passes: Sequence[Moves]) -> journal.JournalEntry:
    """Return the entry as if it had put each skill where that surely has been moved to since."""
    routes = [
        {real_entry(old.path): real_entry(new.path) for old, new, verdict in moves if verdict is Verdict.SAME}
        for moves in passes
    ]

    def followed(move: journal.Move) -> journal.Move:
        place = move.place
        for route in routes:
            if old := nearest_of(place, route):
                place = route[old] + place.removeprefix(old)
        return move._replace(place=place) if move.has_new and os.path.lexists(place) else move

    return entry._replace(moves=tuple(map(followed, entry.moves)))


def _under_new_names(
    context: LibraryContext, entry: journal.JournalEntry, passes: Sequence[Moves]
) -> journal.JournalEntry:
    """Return a choice's entry as if the skills that were renamed since had had their new names."""
    present = list(map(seen, context.sources.all))
    denied = {(old, new) for old, new, verdict in context.policy.renamed if verdict is Verdict.DIFFERENT}
    passes = [
        tuple(each for each in moves if denied.isdisjoint(zip(each.old.keys, each.new.keys, strict=True)))
        for moves in passes
    ]
    if not any(passes):
        return entry

    def outcome_of(changes: Iterable[KeyedChange]) -> Document:
        document = with_changes(document_of(Policy()), (each._replace(old=None) for each in changes))
        earlier = parse_policy(json.dumps(document), f"{context.places.trash}/{entry.id}") or Policy()
        return document_of(
            follow_each(earlier, context.config, passes, present)._replace(renamed=earlier.renamed)
        )

    made = [each for each in entry.changes if each.file is KeyedFile.POLICY]
    others = (each for each in entry.changes if each.file is not KeyedFile.POLICY)
    before, after = outcome_of(each.inverse for each in made), outcome_of(made)
    return entry._replace(changes=(*changes_between(KeyedFile.POLICY, before, after), *others))


def _move_back(context: LibraryContext, entry: journal.JournalEntry, number: int) -> Operation:
    trash, place = context.places.trash, entry.moves[number].place
    if context.library.is_in_replaced_plugin(place, entry.at):
        return text_part(f"  {tilde(place)} is left alone, as its plugin was upgraded or removed since.")
    in_trash = f"{trash}/{entry.id}/{number}" if entry.moves[number].had_old else None
    _check_restorable(trash, entry, place, in_trash)
    exists, lines = os.path.lexists(place), []
    step = Step(place, expected=ANYTHING, new=in_trash, provenance=Provenance.RETURNING)
    if part := _lock_file_back(context, entry, step):
        return part
    if (
        os.path.isfile(place)
        and _changed_after(place, entry.at)
        and (part := hook_back(context, place, in_trash))
    ):
        return part
    # A link, or a copy that a pass has made, holds nothing of the user's.
    has_content = exists and not os.path.islink(place) and not is_unedited(place)
    since = ", with the changes made since," if has_content and _changed_after(place, entry.at) else ""
    if has_content:
        lines.append(f"  Move {tilde(place)}{since} to the trash.")
    if in_trash:
        lines.append(f"  Bring back {'the earlier one' if has_content else tilde(place)}.")
    if lines and not since and os.path.isfile(f"{in_trash or place}/{SKILL_FILE}"):
        folder, name = os.path.split(tilde(place))
        batch = (
            Batch("Bring back", f"to {folder}") if in_trash else Batch("Move", f"from {folder} to the trash")
        )
        if in_trash and has_content:
            batch = Batch("Bring back", f"to {folder}, and move the present ones to the trash")
        lines[0] = SkillLine(lines[0]).as_row(batch, name, covered=lines[1:])
    part = Operation(steps=(step,) if in_trash or exists else (), lines=tuple(lines))
    roots = [scan.real for scan in context.library.scans]
    if entry.moves[number].has_new and not exists and within_any(place, roots):
        warning = f"{tilde(place)} is no longer there. If you have moved or renamed it, it stays where it is."
        return part._replace(warnings=(warning,))
    return part


def _lock_file_back(context: LibraryContext, entry: journal.JournalEntry, whole: Step) -> Operation | None:
    """Return the part for a lock file, and None for any other place.

    `whole` brings back the old file. That will do unless somebody has changed it since, as by a git pull.
    """
    place = whole.place
    is_lock_file = journal.is_lock_file(place, context.lock_file) and os.path.isfile(place)
    if not (is_lock_file and any(each.file is KeyedFile.IN_LOCK_FILE for each in entry.changes)):
        return None
    with suppress(SkilldError):  # a file that is not valid has no entries to keep
        old, now = read_lock_file(whole.new)[0]["skills"] if whole.new else {}, read_lock_file(place)[0]
        part, steps = _keys_back(entry, KeyedFile.IN_LOCK_FILE, now, tilde(place)), [whole]
        if with_changes(now, part.changes)["skills"] != old:
            steps = lock_file_steps(place, part.changes, context.new_folder(LOCK_FILE))
        folders = some_of([each.key[-1] for each in part.changes], 8 if context.verbose else 3)
        line = f"  In {tilde(place)}, take back only what it changed: {folders}."
        return part._replace(steps=tuple(steps), changes=(), lines=(line,) if part.changes else ())
    return None


def _keys_back(entry: journal.JournalEntry, file: KeyedFile, now: Document, label: str) -> Operation:
    """Return the part that takes back the entry's changes to one file, which is called `label`."""
    possible = [(each.key, each.inverse.on(now)) for each in entry.changes if each.file is file]
    changes = tuple(change for _, change in possible if change and change.old != change.new)
    kept = [".".join(key) for key, change in possible if change is None]
    lines = [f"  In {label}, {each}." for each in _describe(changes)]
    if possible and not (changes or kept):
        lines = [f"  In {label}, it is taken back already."]
    warnings = (f"What was changed since in {label} stays: {some_of(kept, 8)}.",) if kept else ()
    return Operation(changes=changes, lines=tuple(lines), warnings=warnings)


def _describe(changes: Sequence[KeyedChange]) -> Iterator[str]:
    """Say what the changes do, each as the end of a sentence. Those to one field's names go together."""
    names: dict[tuple[str, bool], list[str]] = {}
    for change in changes:
        key = ".".join(change.key)
        if key == "renamed":  # the policy's own record of what has followed, which the other changes imply
            if len(changes) == 1:
                yield "take back what it said about a renamed skill"
        elif key == "suggesting":
            agents = _listed(change.new) if isinstance(change.new, list) else ""
            yield f"have suggestions on for {agents}" if agents else "switch suggestions off"
        elif change.is_of_members:
            if change.removed:
                yield f"take {_listed(change.removed)} out of {key}"
            if change.added:
                yield f"put {_listed(change.added)} back into {key}"
        elif len(change.key) > 1:
            names.setdefault((change.key[0], change.new is None), []).append(tilde(change.key[1]))
        elif change.new in (None, ""):
            yield f"give {key} its default again"
        else:
            values = change.new if isinstance(change.new, list) else [change.new]
            yield f"change {key} back to {_listed(values) or 'none'}"
    for (field, is_removed), some in names.items():
        listed = some_of(some, 8)
        yield f"take {listed} out of {field}" if is_removed else f"bring back the earlier {field} of {listed}"


def _listed(values: Iterable[object]) -> str:
    words = (each.values() if isinstance(each, dict) else [each] for each in values)
    return some_of([" ".join(str(word) for word in each if word) for each in words], 8)


def _kept_from_adoption(context: LibraryContext, entry: journal.JournalEntry) -> Iterator[KeyedChange]:
    """Yield the change by which automatic adoption does not take again what the operation has adopted."""
    if entry.adopts:
        places = {move.place for move in entry.moves if move.has_new}
        names = {source.name for source in context.sources.all if source.real in places}
        folded = {name.casefold() for name in (*names, *map(os.path.basename, places))}
        yield KeyedChange(KeyedFile.MACHINE, ("not_to_adopt",), None, sorted(folded))


def _check_restorable(trash: str, entry: journal.JournalEntry, place: str, in_trash: str | None) -> None:
    """Raise if this place cannot get back the content that it had before the command."""
    entry_folder = f"{tilde(trash)}/{entry.id}"
    if in_trash and not os.path.lexists(in_trash):
        message = f"The trash no longer has {tilde(in_trash)}, so `{entry.command}` cannot be undone."
        raise SkilldError("not-in-trash", in_trash, message, f"To pass over it, remove {entry_folder}.")
    if place.endswith(f"/{SKILL_FILE}") and not os.path.isdir(os.path.dirname(place)):
        message = f"{tilde(os.path.dirname(place))} is gone, so its edit cannot be undone."
        raise SkilldError("changed-meanwhile", place, message, f"Bring it back, or remove {entry_folder}.")
    project = re.fullmatch(rf"(.+)/(?:{re.escape(PROJECT_SKILLS)}|{re.escape(PROJECT_LINKS)})/[^/]+", place)
    if project and not os.path.isdir(project[1]):
        message = f"{tilde(project[1])} is gone or has moved, so `{entry.command}` cannot be undone."
        remedy = f"Move it back. To pass over that command, remove {entry_folder}."
        raise SkilldError("changed-meanwhile", place, message, remedy)
    refuse_foreign_folders(place)


def _changed_after(place: str, moment: float) -> bool:
    """Tell whether a file at this place was modified after the moment of a command.

    The command's own copies do not count, as they keep the older times of their originals.
    """
    return read_tree(place).hashed().modified > moment


class Journal(NamedTuple):
    trash: str
    entries: list[tuple[journal.JournalEntry, str]]  # newest first, each with its phase, `undone` or `final`
    unreadable: list[str]  # the folders of the entries that cannot be read


def read_journal(store: Store) -> Journal:
    trash = load_inputs(store).places.trash
    entries = list(journal.entries(trash))
    undone = journal.undone_ids(entries)

    def state(entry: journal.JournalEntry) -> str:
        return "undone" if entry.id in undone else "final" if entry.is_final else entry.phase

    return Journal(
        trash=trash,
        entries=[(entry, state(entry)) for entry in entries],
        unreadable=[f"{trash}/{name}" for name in journal.unreadable(trash)],
    )
