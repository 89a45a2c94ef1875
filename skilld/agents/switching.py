"""Finds which of an agent's own switches decides about a skill."""

import os
from collections.abc import Collection

from skilld.agents.model import Agent, Folders
from skilld.agents.settings import Switch
from skilld.system.paths import real_path


class SwitchList:
    """One agent's switches, in which a later one overrides an earlier one."""

    def __init__(self, agent: Agent, folders: Folders) -> None:
        self._agent = agent
        self._folders = folders
        self.switches = list(agent.switches(folders))
        self._reals = {switch: _real_folder(switch) for switch in self.switches}

    def deciding(self, names: Collection[str], real: str) -> Switch | None:
        """Return the switch that decides about the skill with these names and this real folder, if any."""
        for switch in reversed(self.switches):
            is_named = any(self._agent.switch_applies(switch, name, self._folders) for name in names)
            if is_named or self._reals[switch] == real:
                return switch
        return None


def _real_folder(switch: Switch) -> str | None:
    """Return the skill's real folder, if the switch gives a path."""
    if not switch.skill.startswith(("/", "~/")):
        return None
    try:
        return real_path(os.path.expanduser(switch.skill.removesuffix("/SKILL.md")))
    except ValueError:  # it has a character that no path can have
        return None
