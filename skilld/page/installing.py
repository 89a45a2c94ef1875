"""Serves the Install and Updates views: searches the catalogs, and says what each upstream has."""

from collections.abc import Iterator

from skilld.base import diffs
from skilld.base.addresses import without_credentials
from skilld.base.files import read_file
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError, problems_json
from skilld.base.text import encoding_fault, plural, printable
from skilld.checks.capabilities.reading import capabilities_of, files_in
from skilld.library.fetching.choosing import choose, first_of_each_name, locate, offers_at
from skilld.library.fetching.offers import Offer
from skilld.library.merging import Side
from skilld.library.proposing import User, open_context
from skilld.library.searching import search
from skilld.library.update_plan import Updater
from skilld.library.updating import SkillUpdate
from skilld.library.upstream import UpstreamReport, UpstreamSkill, remember, upstream_key
from skilld.links.store import Store
from skilld.operations.committing import open_library
from skilld.operations.operation import LibraryContext, Operation
from skilld.page.details import capability_rows, file_order, shown_file
from skilld.page.editing import typed_bytes
from skilld.page.markdown import visible
from skilld.page.problems import steps_json
from skilld.page.skills import id_of
from skilld.skills.lock_file import Origin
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
        origin, offered = offers_at(context.fetcher, source)
    offered.sort(key=lambda each: bool(each.fault or each.withheld))
    results = [_offer_row(each, source, origin) for each in first_of_each_name(offered)]
    return {"results": results, "problems": []}


def _offer_row(offer: Offer, where: str, origin: Origin) -> dict[str, object]:
    return {
        "name": offer.name,
        "description": offer.description,
        "where": where,
        "origin": tilde(origin.short),
        "fault": offer.fault.problem.message if offer.fault else None,
        "withheld": offer.withheld or None,
    }


def offer(store: Store, fields: Fields) -> dict[str, object]:
    """Return one file of the skill that `install` would take, with its other files and its capabilities."""
    name = fields.text("name")
    with open_context(store, User()) as context:
        location = locate(context.fetcher, fields.text("source"), fields.optional("ref"))
        choice = choose(context.fetcher, location, [name], everything=False, pick=list)
        if len(choice.skills) != 1:
            message = (
                f"{name} is a plugin with {plural(len(choice.skills), 'skill')}, and has no text of its own."
            )
            remedy = "Press Install to see its skills before you agree."
            raise choice.failures[0][1] if choice.failures else SkilldError("choose", name, message, remedy)
        files = files_in(context.fetcher.take(choice.skills[0].origin).folder)
        return {
            **shown_file(name, files, fields.text("file")),
            "files": [printable(each) for each in sorted(files, key=file_order)],
            "capabilities": capability_rows(capabilities_of(files, context.library.mask)),
        }


def updates(store: Store, _: Fields) -> dict[str, object]:
    """Ask the source of each installed skill what it has now. This changes nothing."""
    with open_context(store, User()) as context:
        plan = Updater(context.fetcher).plan([])
        report = plan.report
        return {
            "skills": [_row(context.library, skill, plan.parts.get(skill.folder)) for skill in report.skills],
            "new": [
                {
                    **_offer_row(each, tilde(without_credentials(each.origin.source)), each.origin),
                    "ref": each.origin.ref,
                    "upstream": upstream_key(each.origin),
                }
                for each in report.new
            ],
            "seen": {key: "\n".join(seen) for key, seen in report.seen.items()},
        }


def mark_as_seen(store: Store, fields: Fields) -> dict[str, object]:
    """Store that the user has looked at a source's new skills. `seen` is a part of what `updates` gave."""
    seen = {key: text.split("\n") for key, text in fields.texts_by_name("seen").items()}
    with open_library(store) as context:
        remember(context, UpstreamReport(seen=seen))
    return {}


def _row(
    context: LibraryContext, skill: UpstreamSkill, part: SkillUpdate | Operation | None
) -> dict[str, object]:
    folder, source = skill.folder, context.library.origins.sources.get(skill.folder)
    conflict, gains, part = None, [], part or skill.shared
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
        "text": printable(update.conflict_text()),
        "is_of_lines": update.conflicts_only_in_lines,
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
