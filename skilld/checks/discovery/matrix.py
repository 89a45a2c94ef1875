"""What is known about each skill in each agent, from the links, lint and the last probe. It asks nobody."""

from collections.abc import Collection, Iterator, Mapping
from enum import StrEnum
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.quirks import Trait
from skilld.agents.settings import Switch
from skilld.catalog import Source, State
from skilld.checks.discovery.expectation import AgentSwitches, Expected
from skilld.checks.discovery.premises import expected_of, standing_failures
from skilld.checks.discovery.proofs import Proof, digest_of, proofs_file
from skilld.checks.discovery.targets import ProbeTarget
from skilld.checks.lint.rules import Note, lint_skill, misnamed_files, over_budget
from skilld.checks.traits import WORDS
from skilld.engine.store import Store
from skilld.engine.survey import Survey
from skilld.reconcile.layout import filter_of
from skilld.system.paths import tilde
from skilld.text import did_you_mean


class Visibility(StrEnum):
    PROVEN = "proven"
    LINKED = "linked"  # but not proven
    REFUSED = "refused"
    FILTERED = "filtered"
    UNLINKED = "unlinked"


class Cell(NamedTuple):
    state: Visibility
    reason: str
    path: str | None = None  # its route
    switch: Switch | None = None


def matrix(survey: Survey, store: Store, sources: Collection[Source]) -> dict[str, dict[str, Cell]]:
    """By a source's path, then by agent."""
    proofs = proofs_file(store).load()
    cells: dict[str, dict[str, Cell]] = {source.path: {} for source in sources}
    for agent, folders in survey.inputs.agents.items():
        probe_target, switches = ProbeTarget(agent), AgentSwitches(agent, folders)
        routes = {expected.source.path: expected for expected in expected_of(survey, probe_target)}
        if (proof := proofs.get(probe_target.key)) and proof.missing:
            standing = standing_failures(survey, probe_target, proof)
            proof = proof._replace(
                missing={path: miss for path, miss in proof.missing.items() if path in standing}
            )
        for source in sources:
            if expected := routes.get(source.path):
                state, reason = _judge(agent, expected, switches, proof, survey)
                cells[source.path][agent] = Cell(state, reason, expected.path, switches.on(expected))
            else:
                cells[source.path][agent] = _without_route(agent, source, survey)
    return cells


def _without_route(agent: str, source: Source, survey: Survey) -> Cell:
    only = filter_of(source, survey.inputs.config.filters)
    if only and not only.allows(agent):
        return Cell(Visibility.FILTERED, f"the config says that it is {only}")
    if source.path in survey.contribution.instead:
        shell = survey.contribution.instead[source.path]
        return Cell(
            Visibility.FILTERED,
            f"the policy places it {'behind a trigger shell' if shell else 'in chosen projects'}",
        )
    if any(not survey.routes.folders[real].admits(source.link) for real in survey.routes.agents[agent].reads):
        return Cell(Visibility.FILTERED, "a target's include or exclude leaves it out")
    return Cell(Visibility.UNLINKED, "no link can be made for it; `skilld status` says why")


def _judge(
    agent: str, expected: Expected, switches: AgentSwitches, proof: Proof | None, survey: Survey
) -> tuple[Visibility, str]:
    path = expected.source.path
    digest = digest_of(survey, path)
    if switch := switches.off(expected):
        return Visibility.FILTERED, f"it is switched off under {switch.key} in {tilde(switch.file)}"
    if expected.fault:
        return Visibility.UNLINKED, f"its link is not in place ({expected.fault})"
    if proof and proof.seen.get(path) == digest:
        return Visibility.PROVEN, "the last probe saw it"
    if proof and path in proof.missing:
        return Visibility.REFUSED, f"at the last probe {proof.missing[path][1]}"
    refuses = registry()[agent].quirks.refuses
    if trait := next((trait for trait in expected.traits() if trait in refuses), None) if refuses else None:
        return Visibility.REFUSED, f"lint expects so, as {WORDS[trait][0]}"
    return Visibility.LINKED, "no probe has seen it as it is now"


def lint(survey: Survey, sources: Collection[Source] | None = None) -> list[Note]:
    """Lint the given sources, or the whole library, and mark the notes that are dismissed."""
    policy = survey.inputs.policy
    return [
        note._replace(dismissed=policy.dismisses(note.rule, note.skill)) for note in _notes(survey, sources)
    ]


def _notes(survey: Survey, sources: Collection[Source] | None) -> list[Note]:
    routes = {agent: expected_of(survey, ProbeTarget(agent)) for agent in survey.inputs.agents}
    of_route: dict[str, set[Trait]] = {}
    for agent, each in routes.items():
        for expected in each:
            minded = set(expected.route_traits).intersection(registry()[agent].quirks.refuses)
            of_route.setdefault(expected.source.path, set()).update(minded)
    chosen = survey.catalog.effective if sources is None else sources
    notes = [
        note
        for source in chosen
        for note in lint_skill(source.name, source.path, of_route.get(source.path, ()))
    ]
    budget = [note for agent, each in routes.items() for note in over_budget(agent, [e.source for e in each])]
    if sources is not None:
        return notes + [note for note in budget if any(note.path == source.file for source in sources)]
    return [
        *misnamed_files(each for scan in survey.scans for each in scan.categories),
        *notes,
        *budget,
        *_idle_filters(survey, routes),
    ]


def _idle_filters(survey: Survey, routes: Mapping[str, list[Expected]]) -> Iterator[Note]:
    """Notes and not problems, as one config may serve machines with other skills and agents."""
    names = [entry.source.name for entry in survey.catalog.entries]
    linked = {source.path for links in survey.layout.links.values() for source in links.values()}
    linked |= {expected.source.path for each in routes.values() for expected in each}
    for name, only in survey.inputs.config.filters.items():
        entries = survey.catalog.called(name)
        if not entries:
            message, remedy = f"[skills.{name}] names no skill.", did_you_mean(name, names, "Remove it.")
        elif any(each.state is State.EFFECTIVE and each.source.path not in linked for each in entries):
            message, remedy = f"{name} is {only}, so no agent here gets it.", "Add one of those to `agents`."
        else:
            continue
        yield Note(name, survey.inputs.places.config, 0, "idle-filter", message, remedy)
