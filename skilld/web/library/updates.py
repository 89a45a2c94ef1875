"""Serves the Updates view: what each source has, and the proposal to take it with the edits merged."""

from collections.abc import Iterator, Sequence
from functools import partial

from skilld.actions.follow_lock import plan_following_lock
from skilld.actions.library import open_library
from skilld.actions.outdated import remember_upstream
from skilld.actions.update import EditPolicy, UpdatePlan, plan_update, select_installed
from skilld.engine.store import Store
from skilld.library import pinning
from skilld.library.drafts import with_lint_notes
from skilld.library.merging import Side, first_marker_line, merge_folders
from skilld.library.operation import LibraryContext, Operation, combine, journal_command, skipped_part
from skilld.library.updating import SkillUpdate, merge_skill
from skilld.library.upstream import UpstreamSkill
from skilld.problems import Remedy, SkilldError
from skilld.requests import Install
from skilld.system import diffs
from skilld.system.addresses import without_credentials
from skilld.system.files import read_file
from skilld.system.paths import tilde
from skilld.text import encoding_fault, printable, some_of
from skilld.web.library.details import capability_rows
from skilld.web.library.editing import typed_bytes
from skilld.web.library.markdown import visible
from skilld.web.library.skills import id_of
from skilld.web.library.sources import Afterwards, fetcher_for
from skilld.web.server import Fields


def updates(store: Store, _: Fields) -> dict[str, object]:
    """Ask the source of each installed skill what it has now. This changes nothing."""
    with open_library(store) as context:
        plan = plan_update(store, fetcher_for(context), [], EditPolicy())
        return {
            "skills": [_row(context, plan, skill) for skill in plan.report.skills],
            "new": [
                {"name": each.name, "source": tilde(without_credentials(each.origin.source))}
                for each in plan.report.new
            ],
        }


def _row(context: LibraryContext, plan: UpdatePlan, skill: UpstreamSkill) -> dict[str, object]:
    folder, source = skill.folder, context.survey.lock.sources.get(skill.folder)
    update = next((each for each in plan.updates if each.version.folder == folder), None)
    part = next((each for each in plan.rest if folder in dict(each.locked)), None)
    if update and not update.conflicts:
        part = update.part(verbose=False)
    gains = [gain for _, gain in part.gains] if part else update.gains() if update else []
    return {
        "folder": folder,
        "name": source.name if source else folder,
        "id": id_of(source.path) if source else None,
        "state": skill.state,
        "source": tilde(skill.installed.origin.short),
        "modified": skill.modified,
        "change": printable(part.lines[0]) if part else None,
        "gains": capability_rows(gains),
        "conflict": _conflict(context, update) if update and update.conflicts else None,
        "reason": next((why for each in plan.rest for name, why in each.skipped if name == folder), None),
    }


def _conflict(context: LibraryContext, update: SkillUpdate) -> dict[str, object]:
    """Describe an update's conflicts. A file's text has the markers, and is None unless it is UTF-8."""
    return {
        "files": {
            name: None if text is None or encoding_fault(text) else text.decode(errors="replace")
            for name, text in update.conflicts.items()
        },
        "diff": list(map(visible, _mine_to_theirs(context, update))),
        "stamp": _stamp(update),
    }


def _mine_to_theirs(context: LibraryContext, update: SkillUpdate) -> Iterator[str]:
    """Yield the diff from the merge that keeps the user's lines to the one that takes the new lines."""
    if update.merge is None:
        return
    mine, theirs = (
        merge_folders(context, update.merge, side, {}).folder for side in (Side.MINE, Side.THEIRS)
    )
    for name in sorted(name for name, text in update.conflicts.items() if text is not None):
        yield from diffs.unified(read_file(f"{mine}/{name}"), read_file(f"{theirs}/{name}"), name, name)


def _stamp(update: SkillUpdate) -> str:
    """Return a value that changes if either side of the merge does."""
    return f"{update.step.expected} {update.version.entry.hash}"


def propose_update(store: Store, context: LibraryContext, fields: Fields) -> tuple[Operation, Afterwards]:
    """Propose to update the skills in `names`. `winner` or the `resolved` texts settle a conflict."""
    plan = plan_update(store, fetcher_for(context), fields.texts("names"), _edit_policy(fields))
    if resolved := fields.texts_by_name("resolved"):
        merged = [_merged_by_hand(context, each, resolved, fields.text("stamp")) for each in plan.updates]
        plan = plan._replace(updates=merged)
    return _combined(context, plan, "update"), partial(remember_upstream, store, context, plan.report)


def propose_following_lock(store: Store, context: LibraryContext, fields: Fields) -> Operation:
    return _combined(
        context, plan_following_lock(store, fetcher_for(context), _edit_policy(fields)), "install"
    )


def propose_pinning(context: LibraryContext, names: Sequence[str], pinned: bool) -> Operation:
    return pinning.set_pinned(context, *select_installed(context, names), pinned)


def _edit_policy(fields: Fields) -> EditPolicy:
    return EditPolicy(winner=next((side for side in Side if side == fields.optional("winner")), None))


def _merged_by_hand(
    context: LibraryContext, update: SkillUpdate, texts: dict[str, str], stamp: str
) -> SkillUpdate:
    folder = update.version.folder
    if update.merge is None or stamp != _stamp(update):
        message = f"{folder} or its source has changed since you began to merge."
        raise SkilldError("changed-meanwhile", folder, message, "Check for updates again.")
    resolved = {
        name: typed_bytes(texts[name], like=marked)
        for name, marked in update.conflicts.items()
        if marked is not None and name in texts
    }
    for name, content in resolved.items():
        if line := first_marker_line(content, update.merge, name):
            message = f"{name} still has a conflict marker, at line {line}."
            raise SkilldError("merge-conflict", name, message, "Keep the lines that you want, and remove it.")
    return merge_skill(context, update.version, update.merge.base, None, resolved)


def _combined(context: LibraryContext, plan: UpdatePlan, command: str) -> Operation:
    parts = [
        _skipped(each, command)
        if each.conflicts
        else each.part(verbose=True)._replace(diff=tuple(each.diff()))
        for each in plan.updates
    ]
    proposal = combine("", [*parts, *plan.rest])
    command = journal_command(command, [folder for folder, _ in proposal.locked])
    return with_lint_notes(context, proposal._replace(command=command), plan.rest)


def _skipped(update: SkillUpdate, command: str) -> Operation:
    remedy = "Decide under Updates." if command == "update" else Remedy("Decide in a terminal", Install())
    reason = f"Your edits conflict with the new version in {some_of(sorted(update.conflicts))}. {remedy}"
    return skipped_part(update.version.folder, reason)
