"""What is known about each skill in each agent, from the links, lint and the last probe. It asks nobody."""

from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.settings import Switch
from skilld.catalog import Source
from skilld.checks.discovery.expectation import AgentSwitches, Expected
from skilld.checks.discovery.premises import expected_of, standing_failures
from skilld.checks.discovery.proofs import Proof, digest_of, proofs_file
from skilld.checks.discovery.targets import ProbeTarget
from skilld.checks.lint.traits import WORDS
from skilld.reconcile.layout import filter_of
from skilld.reconcile.survey import Survey
from skilld.system.paths import tilde
from skilld.system.statefolder import StateFolder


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


def matrix(survey: Survey, store: StateFolder, sources: Collection[Source]) -> dict[str, dict[str, Cell]]:
    """By a source's path, then by agent."""
    proofs = proofs_file(store).load()
    cells: dict[str, dict[str, Cell]] = {source.path: {} for source in sources}
    for agent, folders in survey.inputs.agents.items():
        target, switches = ProbeTarget(agent), AgentSwitches(agent, folders)
        routes = {expected.source.path: expected for expected in expected_of(survey, target)}
        if (proof := proofs.get(target.key)) and proof.missing:
            standing = standing_failures(survey, target, proof)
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
