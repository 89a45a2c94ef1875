"""Says which agents are probed, and which folders each of them reads."""

import argparse
import os
import zlib
from typing import NamedTuple

from skilld.agents import refuse_unknown_agent, registry
from skilld.base.paths import real_path
from skilld.base.problems import InputError
from skilld.config.check_results import result_key
from skilld.links.routes import Folder
from skilld.links.survey import Inputs, Survey
from skilld.skills import Found

NAME = "discovery"


class ProbeTarget(NamedTuple):
    """An agent in its home, or an agent that is started in `cwd` for one of the `[[targets]]`."""

    agent: str
    target: str = ""
    cwd: str = ""

    @property
    def key(self) -> str:
        """The key under which its result is stored."""
        return result_key(NAME, self.agent, self.target)

    @property
    def subject(self) -> str:
        """The subject of its problems. For a missing skill, `/` and the skill's name are added."""
        return self.key.removeprefix(f"{NAME}:")


def probe_targets(inputs: Inputs) -> list[ProbeTarget]:
    """Return each configured agent, and each of the `[[targets]]` that has an `agent` and a `cwd`."""
    extra_targets = {
        each.path: ProbeTarget(each.agent, each.path, each.cwd)
        for each in inputs.config.targets
        if each.agent and each.cwd
    }
    return [*map(ProbeTarget, inputs.agents), *extra_targets.values()]


def add_agent_flag(parser: "argparse._ActionsContainer") -> None:
    """Add the flag `--agent`, as the list `agents`."""
    words = "only for this agent; may be repeated"
    flag = parser.add_argument("--agent", dest="agents", metavar="A", action="append", default=[], help=words)
    flag.completer = lambda **_: list(registry())  # type: ignore[attr-defined]


def chosen_agents(options: argparse.Namespace, inputs: Inputs) -> list[str] | None:
    """Return the agents that `--agent` names, or None for all. Raise if one is unknown or not served."""
    agents: list[str] = options.agents
    served = {target.agent for target in probe_targets(inputs)}
    for agent in agents:
        refuse_unknown_agent(agent)
        if agent not in served:
            remedy = "Add it to `agents` in the config."
            raise InputError("unknown-agent", agent, f"skilld does not serve {agent} here.", remedy)
    return agents or None


def folders_read(survey: Survey, target: ProbeTarget) -> list[Folder]:
    """Return the skills folders that count for this probe."""
    reals: tuple[str, ...] = ()
    if target.target:
        reals = (real_path(target.target),)
    elif agent := survey.routes.agents.get(target.agent):
        reals = agent.reads
    return [survey.routes.folders[real] for real in dict.fromkeys(reals) if real in survey.routes.folders]


def found_for(survey: Survey, target: ProbeTarget) -> list[Found]:
    """Return the skills that somebody else has put in those folders."""
    paths = {folder.path for folder in folders_read(survey, target)}
    return [each for each in survey.found if os.path.dirname(each.path) in paths]


def digest_of(survey: Survey, path: str) -> str | None:
    """Return the short digest of a source's SKILL.md, or None if the survey did not read it."""
    reading = survey.readings.get(path)
    return reading.digest[:16] if reading else None


def links_premise(survey: Survey, target: ProbeTarget) -> str:
    """Return a checksum of the skills that are in the agent's folders, as far as a pass knows them."""
    reals = [folder.real for folder in folders_read(survey, target)]
    facts = [change.path for change in survey.plan.changes if change.folder.real in reals]
    for real in reals:
        paths = [
            source.path for source in (*survey.layout.links[real].values(), *survey.layout.residents[real])
        ]
        facts += (*survey.plan.blocked[real], *paths)
        facts += (survey.readings[path].digest for path in paths if path in survey.readings)
    checksum = zlib.crc32(os.fsencode("\0".join(facts)))
    return f"{checksum:08x}"
