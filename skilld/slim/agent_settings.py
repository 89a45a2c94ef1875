"""Asks the agents for their settings and their count of tokens, and has them switch a plugin."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from skilld import agents
from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.agents.plugins import Plugin
from skilld.base import processes
from skilld.base.paths import real_path
from skilld.checks.discovery.probe import ProbeError, ask, find_program, program_of, stated_version
from skilld.links.survey import Inputs
from skilld.slim.documents import Figure, Measurement, labelled
from skilld.slim.language import FailureCause, failure_cause


def present_agents(inputs: Inputs) -> dict[str, Folders]:
    """Return the folders of each agent that is served or installed."""
    return agents.configured({*inputs.agents, *agents.installed(inputs.environment)}, inputs.environment)


def plugins_by_id(inputs: Inputs) -> Iterator[tuple[str, Plugin]]:
    """Yield each plugin that an agent has installed or cached, with its id, which is AGENT:PLUGIN."""
    for name, folders in present_agents(inputs).items():
        for plugin in registry()[name].plugins(folders):
            yield f"{name}:{plugin.id}", plugin


def plugin_states(inputs: Inputs) -> dict[str, str]:
    """Return `on` or `off` for each installed plugin whose agent keeps a record of that, by its id."""
    return {
        plugin_id: "on" if plugin.enabled else "off"
        for plugin_id, plugin in plugins_by_id(inputs)
        if plugin.installed and plugin.enabled is not None
    }


class SkillSettings(NamedTuple):
    switches: dict[str, str]  # the state of each skill that the agent's settings name
    plugins: dict[str, bool | None]  # whether each installed plugin is enabled


def skill_settings(inputs: Inputs) -> dict[str, SkillSettings]:
    """Return each agent's switches for skills and plugins, and nothing else from its settings files."""
    return {
        name: SkillSettings(
            switches={switch.skill: switch.state for switch in registry()[name].switches(folders)},
            plugins={each.id: each.enabled for each in registry()[name].plugins(folders) if each.installed},
        )
        for name, folders in present_agents(inputs).items()
    }


def switch_plugin(inputs: Inputs, plugin_id: str, state: str) -> FailureCause | None:
    """Switch the plugin `on` or `off`. Return None if that worked, and otherwise the cause."""
    agent_name, _, plugin = plugin_id.partition(":")
    agent = registry()[agent_name]
    verb = "enable" if state == "on" else "disable"
    program = find_program(agent)
    if program is None or plugin.startswith("-"):  # the agent would take such a name for a flag
        return failure_cause("plugin-no-program", agent=agent.title)
    # The recorded variables say where the agent's folders are, so it changes the settings that were audited.
    variables = {key: value for key, value in {**os.environ, **inputs.environment.variables}.items() if value}
    timeout = inputs.config.discovery.timeout
    help_text = processes.run([program, "plugin", "--help"], timeout=timeout, env=variables, cwd="/").stdout
    if not re.search(rf"^ +{verb}\b", help_text, re.MULTILINE):
        return failure_cause("plugin-no-command", agent=agent.title, command=f"plugin {verb}")
    result = processes.run([program, "plugin", verb, plugin], timeout=timeout, env=variables, cwd="/")
    if plugin_states(inputs).get(plugin_id) == state:
        return None
    # The cause is stored in the receipt, so it leaves out the agent's output, which could hold anything.
    return failure_cause("plugin-failed", command=f"{agent_name} plugin {verb}", code=str(result.code))


def agent_version(inputs: Inputs, name: str) -> str | None:
    try:
        return stated_version(program_of(registry()[name], inputs))
    except ProbeError:
        return None


def claude_tokens(inputs: Inputs) -> dict[str, int] | None:
    """Start Claude, and return the tokens of each skill's entry, by the skill's real folder.

    Return None if Claude is not served, is not installed or gives no answer.
    """
    if "claude" not in inputs.agents:
        return None
    try:
        answer = ask(program_of(registry()["claude"], inputs))
    except ProbeError:
        return None
    return {
        real_path(os.path.dirname(skill.path)): skill.tokens
        for skill in answer.skills
        if skill.path and isinstance(skill.tokens, int)
    }


def total_tokens(tokens: dict[str, int] | None) -> Figure:
    """Add up a result of `claude_tokens`."""
    return labelled(None if tokens is None else sum(tokens.values()), Measurement.EXACT)
