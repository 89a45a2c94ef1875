"""Prints the sources in the roots and the found skills, for a person or as JSON."""

from collections.abc import Mapping, Sequence

from skilld.base.lines import Piece, Style
from skilld.base.paths import tilde
from skilld.base.requests import Adopt, ListSkills, Resolve
from skilld.links.placement import Where
from skilld.links.survey import Survey
from skilld.skills import Entry, Found, State
from skilld.skills.lock_file import LIBRARY, has_edits
from skilld.terminal import output, terms


def entry_json(entry: Entry) -> dict[str, object]:
    source = entry.source
    return {
        "name": source.name,
        "state": entry.state,
        "root": source.root.name,
        "path": source.path,
        "link": source.link,
        "description": source.description,
        "shadowed_by": entry.shadowed_by.path if entry.shadowed_by else None,
        "warnings": source.warnings,
    }


def placing_json(survey: Survey, entry: Entry, sets_by_skill: Mapping[str, list[str]]) -> dict[str, object]:
    """Return what decides where a source is linked: its sets, why it is off, and slimming's placement."""
    name = entry.source.name.casefold()
    placement = survey.inputs.policy.placements.get(name)
    return {
        "sets": sets_by_skill.get(name, []),
        "off": survey.placements.of(entry.source).off,
        "on_demand": survey.placements.of(entry.source).where is Where.ON_DEMAND,
        "disabled_for": survey.placements.of(entry.source).disabled_for,
        "placement": {"place": placement.place, "projects": placement.projects} if placement else None,
    }


def origin_json(survey: Survey, entry: Entry) -> dict[str, object]:
    """Return where a source was installed from, and whether it has been edited since."""
    installed = survey.origins.installed_for(entry.source)
    return {
        "origin": {**installed.origin.to_json(), "pinned": installed.pinned} if installed else None,
        "modified": has_edits(entry.source, installed) if installed else None,
    }


def origin_text(survey: Survey, entry: Entry, short: bool) -> str:
    """Say where a source was installed from and whether it is modified. Say nothing for any other source."""
    if (installed := survey.origins.installed_for(entry.source)) is None:
        return ""
    states = {"modified": has_edits(entry.source, installed), "pinned": installed.pinned}
    origin = installed.origin.short if short and installed.origin.kind != LIBRARY else str(installed.origin)
    return ", ".join([origin, *(word for word, applies in states.items() if applies)])


def found_json(found: Sequence[Found]) -> list[dict[str, str]]:
    return [each._asdict() for each in found]


def state_of(entry: Entry) -> Piece:
    """Return a source's state as a coloured word."""
    if entry.shadowed_by:
        return f"shadowed by {entry.shadowed_by.root.name}", Style.DIM
    return entry.state, Style.GOOD if entry.state is State.EFFECTIVE else Style.WARN


def print_found(survey: Survey, most: int | None = None) -> None:
    """Print the skills that others have put in the agents' folders, and how to adopt them."""
    if not survey.found:
        return
    copies, shown = set(survey.leftover_copies()), survey.found[:most]
    adoptable = set(survey.adoptable()) - copies
    output.heading("Found in the agents' folders", terms.FOUND)
    rows = [
        (
            each.name,
            tilde(each.path),
            "the library has that name" if each in copies or each not in adoptable else "",
        )
        for each in shown
    ]
    output.columns(rows, indent="  ")
    if more := len(survey.found) - len(shown):
        output.line(f"  ... and {more:,} more. See them all:  {ListSkills()}")
    if copies:
        output.line(f"  To settle the copies of library skills:  {Resolve(all=True)}")
    if adoptable:
        output.line(f"  To give them to every agent:  {Adopt(all=True)}")
