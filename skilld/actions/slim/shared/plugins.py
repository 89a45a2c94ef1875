"""Reads the agents' settings for skills and plugins, and switches a plugin with its agent's own command."""

import os
import re

from skilld.actions.slim.shared.installed import present_agents
from skilld.agents import registry
from skilld.checks.discovery.probe import find_program
from skilld.reconcile.survey import Inputs
from skilld.slim.formats import AgentSkillSettings, FailureCause, Inventory
from skilld.slim.receipts import failure_cause
from skilld.system import processes


def skill_settings(inputs: Inputs) -> dict[str, AgentSkillSettings]:
    """Return each agent's switches for skills and plugins, and nothing else from its settings files."""
    settings: dict[str, AgentSkillSettings] = {}
    for name, folders in present_agents(inputs).items():
        agent = registry()[name]
        settings[name] = {
            "switches": {switch.skill: switch.state for switch in agent.switches(folders)},
            "plugins": {plugin.id: plugin.enabled for plugin in agent.plugins(folders) if plugin.installed},
        }
    return settings


def plugins_switched_since(inventory: Inventory, inputs: Inputs) -> dict[str, str]:
    """Return `on` or `off` for each plugin whose state is no longer the audit's, by its id."""
    audited = {plugin["id"]: plugin["enabled"] for plugin in inventory["plugins"] if plugin["installed"]}
    if not audited:
        return {}
    present = {
        f"{agent}:{plugin}": enabled
        for agent, settings in skill_settings(inputs).items()
        for plugin, enabled in settings["plugins"].items()
    }
    return {
        plugin_id: "on" if present[plugin_id] else "off"
        for plugin_id, enabled in audited.items()
        if present.get(plugin_id) not in (None, enabled)
    }


def switch_plugin(inputs: Inputs, plugin_id: str, state: str) -> FailureCause | None:
    """Switch the plugin AGENT:PLUGIN `on` or `off`. Return None if that worked, and otherwise the cause."""
    agent_name, _, plugin = plugin_id.partition(":")
    agent = registry()[agent_name]
    enable = state == "on"
    verb = "enable" if enable else "disable"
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
    plugins = agent.plugins(present_agents(inputs)[agent_name])
    is_enabled = next((each.enabled for each in plugins if each.id == plugin), None)
    if is_enabled is enable:
        return None
    # The cause is stored in the receipt, so it leaves out the agent's output, which could hold anything.
    return failure_cause("plugin-failed", command=f"{agent_name} plugin {verb}", code=str(result.code))
