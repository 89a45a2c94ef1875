"""Who is asked in discovery."""

from typing import NamedTuple

from skilld.engine.inputs import Inputs
from skilld.engine.verdicts import verdict_key


class Witness(NamedTuple):
    """An agent in its home, or started in `cwd` for one of the `[[targets]]`."""

    agent: str
    target: str = ""
    cwd: str = ""

    @property
    def key(self) -> str:
        return verdict_key("discovery", self.agent, self.target)


def witnesses(inputs: Inputs) -> list[Witness]:
    extras = {
        each.path: Witness(each.agent, each.path, each.cwd)
        for each in inputs.config.targets
        if each.agent and each.cwd
    }
    return [*map(Witness, inputs.agents), *extras.values()]
