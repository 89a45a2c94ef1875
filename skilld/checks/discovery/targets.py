"""Who is asked in discovery."""

import os
from typing import NamedTuple

from skilld.checks.results import verdict_key
from skilld.engine.inputs import Inputs
from skilld.engine.survey import Survey
from skilld.reconcile.routes import Folder


class ProbeTarget(NamedTuple):
    """An agent in its home, or started in `cwd` for one of the `[[targets]]`."""

    agent: str
    target: str = ""
    cwd: str = ""

    @property
    def key(self) -> str:
        return verdict_key("discovery", self.agent, self.target)

    @property
    def subject(self) -> str:
        """The subject of its problems. That of a missing skill has the skill's name after it."""
        return self.key.removeprefix("discovery:")


def folders_read(survey: Survey, probe_target: ProbeTarget) -> list[Folder]:
    agent = survey.routes.agents.get(probe_target.agent)
    reals = (os.path.realpath(probe_target.target),) if probe_target.target else agent.reads if agent else ()
    return [survey.routes.folders[real] for real in dict.fromkeys(reals) if real in survey.routes.folders]


def links_premise(survey: Survey, probe_target: ProbeTarget) -> str:
    """Return a checksum of the skills that are in the agent's folders, as far as a pass knows them."""
    import zlib

    reals = [folder.real for folder in folders_read(survey, probe_target)]
    words = [change.path for change in survey.plan.changes if change.folder.real in reals]
    for real in reals:
        paths = [
            source.path for source in (*survey.layout.links[real].values(), *survey.layout.residents[real])
        ]
        words += (*survey.plan.blocked[real], *paths)
        words += (survey.readings[path].digest for path in paths if path in survey.readings)
    return f"{zlib.crc32(os.fsencode(chr(0).join(words))):08x}"


def probe_targets(inputs: Inputs) -> list[ProbeTarget]:
    extras = {
        each.path: ProbeTarget(each.agent, each.path, each.cwd)
        for each in inputs.config.targets
        if each.agent and each.cwd
    }
    return [*map(ProbeTarget, inputs.agents), *extras.values()]
