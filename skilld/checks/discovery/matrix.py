"""Says whether each agent has each skill, from the links, lint and the last probe. It starts no agent."""

from collections.abc import Callable, Collection, Iterable
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.quirks import Trait
from skilld.agents.settings import Switch
from skilld.base.homes import StateFolder
from skilld.base.paths import tilde
from skilld.base.requests import Command
from skilld.base.text import join_words
from skilld.checks.discovery.expectation import AgentSwitches, Expected, expected_skills, with_plugin_skills
from skilld.checks.discovery.proofs import Proof, proofs_file, still_valid_failures
from skilld.checks.discovery.targets import ProbeTarget, digest_of
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY, Examined, examining_once
from skilld.index.offers import Reach
from skilld.links.placement import Disabled, OnDemand
from skilld.links.survey import Survey
from skilld.skills import Source
from skilld.suggest.reach import Reaches, route_text


class Visibility(StrEnum):
    """One word for whether an agent has a skill."""

    PROVEN = "proven"
    LINKED = "linked"  # but not proven
    REFUSED = "refused"
    FILTERED = "filtered"
    ON_DEMAND = "on-demand"
    PLUGIN = "plugin"  # it has the skill from a plugin of its own
    UNLINKED = "unlinked"
    DISABLED = "disabled"  # only the page asks about such a source


class Cell(NamedTuple):
    """What is known about one skill in one agent."""

    state: Visibility
    reason: str
    path: str | None = None  # by which the agent reaches the skill
    switch: Switch | None = None


def matrix(survey: Survey, store: StateFolder, sources: Collection[Source]) -> dict[str, dict[str, Cell]]:
    """Return the cells by a source's path, and then by agent."""
    proofs, examine = proofs_file(store).load(), examining_once()
    cells: dict[str, dict[str, Cell]] = {source.path: {} for source in sources}
    reach_of = cache(Reaches(survey).of)
    for agent in survey.inputs.agents:
        target = ProbeTarget(agent)
        switches, route = AgentSwitches(survey, target), route_text(survey, agent)
        skills = with_plugin_skills(survey, agent, expected_skills(survey, target))
        routes = {expected.source.path: expected for expected in reversed(skills)}
        if (proof := proofs.get(target.key)) and proof.missing:
            still_valid = still_valid_failures(survey, target, proof)
            proof = proof._replace(
                missing={path: miss for path, miss in proof.missing.items() if path in still_valid}
            )
        for source in sources:
            if expected := routes.get(source.path):
                switch = switches.switch_for(expected)
                state, reason = _visibility(expected, switch, proof, survey, examine)
                cells[source.path][agent] = Cell(state, reason, expected.path, switch)
            else:
                cells[source.path][agent] = _without_route(agent, source, survey, reach_of, route)
    return cells


def _without_route(
    agent: str, source: Source, survey: Survey, reach_of: Callable[[Source], Reach | None], route: str
) -> Cell:
    """Return the cell for a skill that is in none of the agent's folders, with the reason."""
    placement = survey.placements.of(source)
    if source.root.plugin and agent in survey.plugins.owners(source):
        return Cell(Visibility.FILTERED, "it has another copy of this name, from its plugin or its folders")
    if isinstance(placement.reason, Disabled):
        return Cell(Visibility.DISABLED, str(placement.reason))
    if isinstance(placement.reason_for(agent), OnDemand):
        return _on_demand(agent, reach_of(source), route)
    if reason := placement.reason_for(agent):
        shared = [] if placement.allows(agent) else _folders_with(source, agent, survey)
        leak = f", but this agent can still load it from {join_words(shared)}" if shared else ""
        return Cell(Visibility.FILTERED, f"{reason}{leak}")
    if any(not survey.routes.folders[real].admits(source.link) for real in survey.routes.agents[agent].reads):
        return Cell(Visibility.FILTERED, "a target's include or exclude leaves it out")
    return Cell(Visibility.UNLINKED, f"no link can be made for it; `{Command('status')}` says why")


def _on_demand(agent: str, reach: Reach | None, route: str) -> Cell:
    if reach is None or agent in reach.not_for:
        return Cell(Visibility.FILTERED, "it is on demand, and is manual or switched off in the agent")
    if route:
        return Cell(Visibility.ON_DEMAND, f"it is reached by {route}")
    return Cell(
        Visibility.UNLINKED, f"it is on demand, and nothing leads there; `{Command('status')}` says why"
    )


def _folders_with(source: Source, agent: str, survey: Survey) -> list[str]:
    """Return the folders from which the agent can load the source, whether or not it is meant to."""
    layout, folders = survey.layout, survey.routes.folders
    return [
        tilde(folders[real].path)
        for real in dict.fromkeys(survey.routes.agents[agent].reads)
        if source in layout.residents[real]
        or (source.link in layout.links[real] and folders[real].serves(agent))
    ]


def expected_refusal(agent: str, traits: Iterable[Trait]) -> str | None:
    """Return why the agent will refuse a skill with these traits, if it will."""
    refused = next((trait for trait in traits if trait in registry()[agent].quirks.refuses), None)
    return None if refused is None else f"lint expects so, as {CAUSE_AND_REMEDY[refused][0]}"


def _visibility(
    expected: Expected,
    switch: Switch | None,
    proof: Proof | None,
    survey: Survey,
    examine: Callable[[str], Examined],
) -> tuple[Visibility, str]:
    """Return the state of a skill that the agent should load, with the reason."""
    agent, path = expected.agent, expected.source.path
    digest = digest_of(survey, path)
    if switch and switch.state == "off":
        return Visibility.FILTERED, f"it is switched off under {switch.key} in {tilde(switch.file)}"
    if expected.is_edited_copy:
        return Visibility.UNLINKED, "it has an edited copy in the place of the library's skill"
    if expected.fault:
        return Visibility.UNLINKED, f"its link is not in place ({expected.fault})"
    if proof and proof.seen.get(path) == digest:
        return Visibility.PROVEN, "it has confirmed the skill"
    if proof and path in proof.missing:
        return Visibility.REFUSED, f"when it was last asked, {proof.missing[path].reason}"
    # For an agent that refuses nothing, the file need not be read.
    if registry()[agent].quirks.refuses and (refusal := expected_refusal(agent, expected.traits(examine))):
        return Visibility.REFUSED, refusal
    if expected.plugin:
        return Visibility.PLUGIN, f"it has it from its plugin {expected.plugin.name}"
    return Visibility.LINKED, "it has not confirmed the skill as it is now"
