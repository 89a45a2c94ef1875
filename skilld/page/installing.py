"""Serves the Install and Updates views: searches the catalogs, and says what each upstream has."""

from collections.abc import Iterator

from skilld.base import diffs
from skilld.base.addresses import without_credentials
from skilld.base.files import read_file
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError, problems_json
from skilld.base.text import encoding_fault, printable
from skilld.library.fetching.choosing import first_of_each_name, locate, offers_at
from skilld.library.merging import Side
from skilld.library.proposing import User, open_context
from skilld.library.searching import search
from skilld.library.update_plan import Updater
from skilld.library.updating import SkillUpdate
from skilld.library.upstream import UpstreamSkill
from skilld.links.store import Store
from skilld.operations.operation import LibraryContext, Operation
from skilld.page.details import capability_rows
from skilld.page.editing import typed_bytes
from skilld.page.markdown import visible
from skilld.page.problems import steps_json
from skilld.page.skills import id_of
from skilld.web.server import Fields


def search_catalogs(store: Store, fields: Fields) -> dict[str, object]:
    with open_context(store, User()) as context:
        fetcher = context.fetcher
        matches, problems = search(store, context.library, fetcher, [fields.text("words")], local_only=False)
        offered = [match for match in matches if not match.local]
        origins = {where: locate(fetcher, where).origin for where in {match.where for match in offered}}
    results = [{**match._asdict(), "origin": tilde(origins[match.where].short)} for match in offered]
    return {"results": results, "problems": problems_json(problems)}


def offers(store: Store, fields: Fields) -> dict[str, object]:
    """Return what a source has, in the form of a search's results."""
    source = fields.text("source")
    with open_context(store, User()) as context:
        library = context.library.library
        origin, offered = offers_at(context.fetcher, source)
    offered.sort(key=lambda each: bool(each.fault or each.withheld))
    results = [
        {
            "name": offer.name,
            "description": offer.description,
            "where": source,
            "origin": tilde(origin.short),
            "installed": bool(library.sources.called(offer.name) or library.found_called(offer.name)),
            "fault": offer.fault.problem.message if offer.fault else None,
            "withheld": offer.withheld or None,
        }
        for offer in first_of_each_name(offered)
    ]
    return {"results": results, "problems": []}


def updates(store: Store, _: Fields) -> dict[str, object]:
    """Ask the source of each installed skill what it has now. This changes nothing."""
    with open_context(store, User()) as context:
        plan = Updater(context.fetcher).plan([])
        return {
            "skills": [
                _row(context.library, skill, plan.parts.get(skill.folder)) for skill in plan.report.skills
            ],
            "new": [
                {"name": each.name, "source": tilde(without_credentials(each.origin.source))}
                for each in plan.report.new
            ],
        }


def _row(
    context: LibraryContext, skill: UpstreamSkill, part: SkillUpdate | Operation | None
) -> dict[str, object]:
    folder, source = skill.folder, context.library.origins.sources.get(skill.folder)
    conflict, gains = None, []
    if isinstance(part, SkillUpdate):
        conflict, gains = _conflict(part) if part.conflicts else None, part.gains()
        part = None if conflict else part.part()
    elif part:
        gains = [gain for _, gain in part.gains]
    return {
        "folder": folder,
        "name": source.name if source else folder,
        "id": id_of(source.path) if source else None,
        "state": skill.state,
        "source": tilde(skill.installed.origin.short),
        "modified": skill.modified,
        "change": printable(part.lines[0]) if part and part.lines else None,
        "gains": capability_rows(gains),
        "conflict": conflict,
        "reason": steps_json(part.skipped[0][1]) if part and part.skipped else None,
    }


def _conflict(update: SkillUpdate) -> dict[str, object]:
    """Describe an update's conflicts. A file's text has the markers, and is None unless it is UTF-8."""
    return {
        "files": {
            name: None if text is None or encoding_fault(text) else text.decode(errors="replace")
            for name, text in update.conflicts.items()
        },
        "diff": list(map(visible, _mine_to_theirs(update))),
        "stamp": _stamp(update),
    }


def _mine_to_theirs(update: SkillUpdate) -> Iterator[str]:
    """Yield the diff from the merge that keeps the user's lines to the one that takes the new lines."""
    mine, theirs = update.merge.result(Side.MINE).folder, update.merge.result(Side.THEIRS).folder
    for name in sorted(name for name, text in update.conflicts.items() if text is not None):
        yield from diffs.unified(read_file(f"{mine}/{name}"), read_file(f"{theirs}/{name}"), name, name)


def _stamp(update: SkillUpdate) -> str:
    """Return a value that changes if either side of the merge does."""
    return f"{update.step.expected} {update.version.entry.hash}"


def merged_by_hand(update: SkillUpdate, texts: dict[str, str], stamp: str) -> SkillUpdate:
    folder = update.version.folder
    if stamp != _stamp(update):
        message = f"{folder} or its source has changed since you began to merge."
        raise SkilldError("changed-meanwhile", folder, message, "Check for updates again.")
    resolved = {
        name: typed_bytes(texts[name], like=marked)
        for name, marked in update.conflicts.items()
        if marked is not None and name in texts
    }
    for name, content in resolved.items():
        update.merge.refuse_markers(name, content)
    return update.merged(None, resolved)
