"""Says which agents are probed, and which folders each of them reads."""

import argparse
import os
import zlib
from typing import NamedTuple

from skilld.agents import registry
from skilld.checks.results import result_key
from skilld.problems import InputError
from skilld.reconcile.routes import Folder
from skilld.reconcile.survey import Inputs, Survey
from skilld.text import did_you_mean, join_words

NAME = "discovery"


class ProbeTarget(NamedTuple):
    """An agent in its home, or an agent that is started in `cwd` for one of the `[[targets]]`."""

    agent: str
    target: str = ""
    cwd: str = ""

    @property
    def key(self) -> str:
        return result_key(NAME, self.agent, self.target)

    @property
    def subject(self) -> str:
        """The subject of its problems. That of a missing skill has the skill's name after it."""
        return self.key.removeprefix(f"{NAME}:")


def probe_targets(inputs: Inputs) -> list[ProbeTarget]:
    extras = {
        each.path: ProbeTarget(each.agent, each.path, each.cwd)
        for each in inputs.config.targets
        if each.agent and each.cwd
    }
    return [*map(ProbeTarget, inputs.agents), *extras.values()]


def add_agent(parser: argparse.ArgumentParser) -> None:
    """Add the flag `--agent`, which `chosen_agents` reads."""
    flag = parser.add_argument(
        "--agent", metavar="A", action="append", help="only this agent; may be repeated"
    )
    flag.completer = lambda **_: list(registry())  # type: ignore[attr-defined]


def chosen_agents(options: argparse.Namespace, inputs: Inputs) -> list[str] | None:
    """Return the agents that `--agent` names, or None for all. One that is not served raises."""
    agents: list[str] | None = options.agent
    served = {target.agent for target in probe_targets(inputs)}
    for agent in agents or ():
        if agent not in registry():
            remedy = did_you_mean(agent, registry(), f"The agents are {join_words(registry())}.")
            raise InputError("unknown-agent", agent, f"No agent is called {agent}.", remedy)
        if agent not in served:
            remedy = "Add it to `agents` in the config."
            raise InputError("unknown-agent", agent, f"skilld does not serve {agent} here.", remedy)
    return agents


def folders_read(survey: Survey, target: ProbeTarget) -> list[Folder]:
    if target.target:
        reals: tuple[str, ...] = (os.path.realpath(target.target),)
    else:
        agent = survey.routes.agents.get(target.agent)
        reals = agent.reads if agent else ()
    return [survey.routes.folders[real] for real in dict.fromkeys(reals) if real in survey.routes.folders]


def links_premise(survey: Survey, target: ProbeTarget) -> str:
    """Return a checksum of the skills that are in the agent's folders, as far as a pass knows them."""
    reals = [folder.real for folder in folders_read(survey, target)]
    words = [change.path for change in survey.plan.changes if change.folder.real in reals]
    for real in reals:
        paths = [
            source.path for source in (*survey.layout.links[real].values(), *survey.layout.residents[real])
        ]
        words += (*survey.plan.blocked[real], *paths)
        words += (survey.readings[path].digest for path in paths if path in survey.readings)
    checksum = zlib.crc32(os.fsencode("\0".join(words)))
    return f"{checksum:08x}"
