"""Who is asked in discovery."""

import os
from typing import NamedTuple

from skilld.engine.inputs import Inputs
from skilld.engine.survey import Survey
from skilld.engine.verdicts import verdict_key
from skilld.reconcile.routes import Folder


class Witness(NamedTuple):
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


def folders_read(survey: Survey, witness: Witness) -> list[Folder]:
    agent = survey.routes.agents.get(witness.agent)
    reals = (os.path.realpath(witness.target),) if witness.target else agent.reads if agent else ()
    return [survey.routes.folders[real] for real in dict.fromkeys(reals) if real in survey.routes.folders]


def links_premise(survey: Survey, witness: Witness) -> str:
    """Return a checksum of the skills that are in the agent's folders, as far as a pass knows them."""
    import zlib

    reals = [folder.real for folder in folders_read(survey, witness)]
    words = [change.path for change in survey.plan.changes if change.folder.real in reals]
    for real in reals:
        paths = [
            source.path for source in (*survey.layout.links[real].values(), *survey.layout.residents[real])
        ]
        words += (*survey.plan.blocked[real], *paths)
        words += (survey.readings[path].digest for path in paths if path in survey.readings)
    return f"{zlib.crc32(os.fsencode(chr(0).join(words))):08x}"


def witnesses(inputs: Inputs) -> list[Witness]:
    extras = {
        each.path: Witness(each.agent, each.path, each.cwd)
        for each in inputs.config.targets
        if each.agent and each.cwd
    }
    return [*map(Witness, inputs.agents), *extras.values()]
