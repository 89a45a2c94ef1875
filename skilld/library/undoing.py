"""`undo` and the library's part of `eject`."""

import os

from skilld.catalog import SKILL_FILE
from skilld.clock import ago
from skilld.library import journal, trees
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.transaction import ANYTHING, Step, refuse_foreign_folders
from skilld.problems import SkilldError
from skilld.system.paths import home, tilde, within
from skilld.text import plural


def undo(context: LibraryContext) -> Proposal:
    trash = context.places.trash
    entry = journal.next_to_undo(trash)
    if entry is None:
        raise SkilldError(
            "nothing-to-undo", "undo", "There is no library command to undo.", "See them:  skilld undo --list"
        )
    steps, lines = [], [f"Undo `{entry.command}`, of {ago(entry.at)}."]
    for number, move in reversed(list(enumerate(entry.moves))):
        kept = f"{trash}/{entry.id}/{number}" if move.had_old else None
        if kept and not os.path.lexists(kept):
            message = f"The trash no longer has {tilde(kept)}, so `{entry.command}` cannot be undone."
            raise SkilldError(
                "not-in-trash", kept, message, f"To pass over it, remove {tilde(trash)}/{entry.id}."
            )
        there = os.path.lexists(move.place)
        if move.place.endswith(f"/{SKILL_FILE}") and not os.path.isdir(os.path.dirname(move.place)):
            message = f"{tilde(os.path.dirname(move.place))} is gone, so its edit cannot be undone."
            raise SkilldError(
                "changed-meanwhile",
                move.place,
                message,
                f"Bring it back, or remove {tilde(trash)}/{entry.id}.",
            )
        refuse_foreign_folders(move.place)
        if kept or there:
            steps.append(Step(move.place, ANYTHING, kept))
        if displaced := there and not os.path.islink(move.place):
            since = ", with the changes made since," if _changed_after(move.place, entry.at) else ""
            lines.append(f"  Move {tilde(move.place)}{since} to the trash.")
        if kept:
            lines.append(f"  Bring back {'the earlier one' if displaced else tilde(move.place)}.")
    return Proposal("undo", tuple(steps), tuple(lines), undoes=entry.id)


def _changed_after(place: str, moment: float) -> bool:
    """A command's own copies keep the times of their originals, which are older than the command."""
    return any(status.st_mtime > moment for _, status in trees.entries(place))


def eject(context: LibraryContext) -> Proposal:
    """Propose a real copy for each link into skilld's data folder. A trigger shell's gets the full skill."""
    listings, instead = context.survey.listings, context.survey.contribution.instead
    shelled = {shell.real: os.path.realpath(path) for path, shell in instead.items() if shell}
    data = os.path.realpath(context.places.data)
    steps: list[Step] = []
    copied: set[str] = set()
    lines = []
    for real, listing in listings.items():
        inward = {
            name: os.path.realpath(f"{real}/{name}")
            for name in sorted(listing.links)
            if any(within(listing.destination(name), top) for top in (data, context.places.data))
        }
        inward = {name: shelled.get(content, content) for name, content in inward.items()}
        inward = {name: content for name, content in inward.items() if os.path.isdir(content)}
        steps += (
            Step(f"{real}/{name}", trees.digest(f"{real}/{name}"), content, (data,))
            for name, content in inward.items()
        )
        copied.update(inward.values())
        if inward:
            lines.append(
                f"Replace {plural(len(inward), 'link')} in {tilde(listing.folder.path)} with real copies."
            )
    rest = _unlinked(context, copied) if within(os.path.realpath(context.managed.path), data) else []
    if rest:
        spare = next(
            p
            for n in range(1, 1000)
            if not os.path.lexists(p := f"{home()}/skilld-ejected{f'-{n}' * (n > 1)}")
        )
        steps += (
            Step(f"{spare}/{os.path.relpath(path, context.in_managed(''))}", None, path, (data,))
            for path in rest
        )
        lines.append(f"Copy what the managed root has besides, such as disabled skills, to {tilde(spare)}.")
    return Proposal("eject", tuple(steps), tuple(lines))


def _unlinked(context: LibraryContext, copied: set[str], folder: str = "") -> list[str]:
    """Everything in the managed root that no copy will hold."""
    folder = folder or context.in_managed("").rstrip("/")
    rest = []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) and folder not in copied else ():
        path = f"{folder}/{name}"
        if any(within(each, path) for each in copied) and not os.path.islink(path):
            rest += _unlinked(context, copied, path)
        elif os.path.realpath(path) not in copied:
            rest.append(path)
    return rest
