"""Everything that is known about one name."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from skilld.catalog import Entry, Found, State
from skilld.catalog.dismissals import concerns
from skilld.checks.discovery.matrix import Cell, matrix
from skilld.checks.discovery.targets import ProbeTarget
from skilld.checks.lint.library import lint
from skilld.checks.lint.rules import Note, misnamed_files
from skilld.checks.results import CheckResult
from skilld.engine.checking import last_results
from skilld.engine.status import link_states
from skilld.engine.store import Store
from skilld.events import Record
from skilld.events.read import LogReader, Query
from skilld.problems import Problem
from skilld.reconcile.layout import filter_of
from skilld.reconcile.routes import Folder
from skilld.reconcile.survey import Survey
from skilld.system.paths import tilde
from skilld.text import command_line

_RECENT_EVENTS = 8


class Explanation(NamedTuple):
    name: str
    headline: str
    sources: Sequence[tuple[Entry, str]]  # each with the reason for its state
    found: Sequence[Found]
    filter: str | None
    links: Sequence[tuple[Folder, str, str]]
    cells: Mapping[str, Cell]
    verdicts: Mapping[str, CheckResult]
    notes: Sequence[Note]
    problems: Sequence[Problem]
    events: Sequence[Record]


def explain(survey: Survey, store: Store, name: str, agents: Collection[str] | None) -> Explanation:
    fold = name.casefold()
    entries = survey.catalog.called(name) or [
        entry for entry in survey.catalog.entries if os.path.basename(entry.source.path).casefold() == fold
    ]
    found = survey.found_called(name)
    winner = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), None)
    name = winner.name if winner else entries[0].source.name if entries else name
    subjects = {fold, name.casefold(), *(entry.source.link.casefold() for entry in entries)}
    results = last_results(survey, store)
    probed = [each for each in results.problems if each.code == "not-loaded"]
    problems = [
        each
        for each in (*survey.problems, *probed)
        if any(concerns(each, subject, survey.catalog) for subject in subjects)
    ]
    # A folder of that name that is no skill is the likeliest reason to ask.
    others = (
        each for scan in survey.scans for each in scan.categories if os.path.basename(each).casefold() == fold
    )
    notes = [*misnamed_files(others), *lint(survey, [winner] if winner else [])]
    if not (entries or found or problems or notes):
        raise survey.unknown(name)
    cells = matrix(survey, store, [winner])[winner.path] if winner else {}
    only = filter_of(entries[0].source, survey.inputs.config.filters) if entries else None
    verdicts = {verdict.key: verdict for verdict in results.results}
    with LogReader(store.places.events) as log:
        events = log.history(Query(skill=name), _RECENT_EVENTS)
    return Explanation(
        name,
        f"{winner.label} is the source that agents get." if winner else _no_winner(entries, found),
        [(entry, _reason(entry, entries, survey)) for entry in entries],
        found,
        str(only) if only else None,
        [link for link in link_states(survey, name) if agents is None or link[0].readers & set(agents)],
        {agent: cell for agent, cell in cells.items() if agents is None or agent in agents},
        {agent: verdicts[ProbeTarget(agent).key] for agent in cells if ProbeTarget(agent).key in verdicts},
        [note for note in notes if agents is None or not note.agents or set(note.agents) & set(agents)],
        problems,
        events,
    )


def _no_winner(entries: Sequence[Entry], found: Sequence[Found]) -> str:
    if entries:
        return "no source of it is effective, so skilld links none."
    return "it is in no root, so skilld leaves it alone." if found else "its folder is not a usable skill."


def _reason(entry: Entry, rivals: Sequence[Entry], survey: Survey) -> str:
    source, winner = entry.source, entry.shadowed_by
    if entry.state is State.DISABLED:
        one = source.path in survey.inputs.policy.disabled_sources
        undo = command_line("enable", source.name, root=source.root.name if one else "")
        return f"the policy switches off {'this source' if one else 'the name'}. Undo:  {undo}"
    if winner is None:
        return "the first source that is not disabled" if len(rivals) > 1 else "the only source"
    if winner in survey.holds.sources:
        return f"{winner.label} cannot be read just now, and keeps the name"
    if winner.root != source.root:
        return f"root {winner.root.name} comes first"
    first = "has the skill's name" if winner.bears_its_name and not source.bears_its_name else "comes first"
    return f"the folder {tilde(winner.path)} {first}"
