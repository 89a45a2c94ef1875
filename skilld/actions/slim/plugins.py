"""Switches a whole plugin, through its agent's own command."""

import os
import re
from collections.abc import Mapping

from skilld.actions.slim.audit import present_agents
from skilld.agents import registry
from skilld.checks.discovery.probe import find_program
from skilld.reconcile.survey import Inputs
from skilld.system import processes


def settings_snapshot(inputs: Inputs) -> Mapping[str, object]:
    """The agents' settings about skills, and nothing else of those files."""
    return {
        name: {
            "switches": {switch.skill: switch.state for switch in registry()[name].switches(folders)},
            "plugins": {
                plugin.id: plugin.enabled for plugin in registry()[name].plugins(folders) if plugin.installed
            },
        }
        for name, folders in present_agents(inputs).items()
    }


def switch_plugin(inputs: Inputs, identifier: str, state: str) -> str | None:
    """Returns why it was not done, if it was not."""
    name, _, plugin = identifier.partition(":")
    agent, verb = registry()[name], "enable" if state == "on" else "disable"
    program = find_program(agent)
    if program is None or plugin.startswith("-"):
        return f"{agent.title} cannot be asked to {verb} it"
    # The recorded overrides, so that it changes the settings that were audited.
    variables = {key: value for key, value in {**os.environ, **inputs.environment.variables}.items() if value}
    timeout = inputs.config.discovery.timeout
    help_text = processes.run([program, "plugin", "--help"], timeout=timeout, env=variables, cwd="/").stdout
    if not re.search(rf"^ +{verb}\b", help_text, re.MULTILINE):
        return f"{agent.title} has no `plugin {verb}` command, so switch it there yourself"
    result = processes.run([program, "plugin", verb, plugin], timeout=timeout, env=variables, cwd="/")
    now = next(
        (each.enabled for each in agent.plugins(present_agents(inputs)[name]) if each.id == plugin), None
    )
    # Not its output, which is no skilld file's business.
    return (
        None
        if now is (state == "on")
        else f"`{name} plugin {verb}` exited with {result.code}, and it is as it was"
    )
