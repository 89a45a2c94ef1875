"""What several stages look up: the language, the review, and what the agents have installed and pay for."""

import os
import re
from collections.abc import Mapping, Sequence

from skilld import agents
from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.base import processes
from skilld.base.clock import iso
from skilld.base.paths import Places, home, real_path, within
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command
from skilld.checks.discovery.probe import ProbeError, ask, find_program
from skilld.checks.discovery.proofs import expected_skills
from skilld.checks.discovery.targets import ProbeTarget
from skilld.config.policy import Policy, SlimPlace
from skilld.links.survey import Inputs, Survey
from skilld.skills import Source, State
from skilld.slim import instances
from skilld.slim.conversations import Conversations
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import SlimFolders, keep_language, profile_language, stage_command
from skilld.slim.faults import refuse_faults
from skilld.slim.formats import AgentSkillSettings, FailureCause, Figure, Inventory, Measurement, labelled
from skilld.slim.instances import Instance, revision
from skilld.slim.reports import failure_cause


def stage_language(places: Places, profile: str, chosen: str | None, *, keep: bool = True) -> str:
    """Return the `chosen` language, or else the profile's. With `keep`, a chosen one is remembered."""
    slim_folders = SlimFolders(places)
    if chosen and keep:
        keep_language(slim_folders, profile, chosen)
    return chosen or profile_language(slim_folders, profile)


def current_review(survey: Survey, profile: str) -> SkillReview:
    """Return the profile's review. Raise if it is a draft, or if no plan can be made from it."""
    review = SkillReview(SlimFolders(survey.inputs.places), profile)
    if not review.complete:
        remedy = f"Complete it:  {stage_command('review', profile)}"
        raise SkilldError("draft-review", profile, "The review is still a draft.", remedy)
    check_ready_to_plan(survey, review)
    return review


def check_ready_to_plan(survey: Survey, review: SkillReview) -> None:
    """Raise if a skill has changed or was restored since the audit, or if a choice has a fault."""
    inventory = review.inventory
    projects = [project["location"] for project in inventory["projects"]]
    restored_since = any(
        iso(restored_at) > inventory["generatedAt"]
        for placement in survey.inputs.policy.placements.values()
        for restored_at in placement.triggered
    )
    if restored_since or revision(all_instances(survey, projects)) != inventory["inventoryRevision"]:
        remedy = Remedy("Audit again, which keeps your decisions on unchanged skills", Command("slim audit"))
        raise SkilldError("inventory-drift", "audit", "The skills have changed since the audit.", remedy)
    refuse_faults(review, survey.inputs.policy.placements)


def present_agents(inputs: Inputs) -> dict[str, Folders]:
    """Return the folders of each agent that is served or installed."""
    return agents.configured({*inputs.agents, *agents.installed(inputs.environment)}, inputs.environment)


def known_projects(inputs: Inputs, conversations: Conversations) -> list[str]:
    """Return the existing folders that had a conversation or have a placed skill, apart from the home."""
    paths = {session.project for session in conversations.sessions if session.project}
    for placement in inputs.policy.placements.values():
        paths.update(placement.projects)
    return sorted(
        path for path in paths if "\0" not in path and os.path.isdir(path) and not within(home(), path)
    )


def all_instances(survey: Survey, projects: Sequence[str]) -> list[Instance]:
    """Return every skill in the roots, the agents' folders and these projects, and every broken link."""
    present = present_agents(survey.inputs)
    listings = survey.listings.values()
    outside_projects = [
        *instances.in_roots(survey.sources, _agents_by_source(survey)),
        *instances.in_agent_folders(survey.found, listings),
        *instances.of_agents(present),
    ]
    return [
        *outside_projects,
        *instances.in_projects(projects, present, counted=outside_projects),
        *instances.broken_links(listings),
    ]


def _agents_by_source(survey: Survey) -> dict[str, list[str]]:
    """Return the agents that get each source or its trigger shell, by the source's path."""
    source_of_shell = {shell.path: path for path, shell in survey.contribution.shells.items()}
    result: dict[str, list[str]] = {}
    for agent in survey.inputs.agents:
        for expected in expected_skills(survey, ProbeTarget(agent)):
            if not expected.fault:
                path = source_of_shell.get(expected.source.path, expected.source.path)
                result.setdefault(path, []).append(agent)
    return result


def source_and_placement(survey: Survey, name: str) -> tuple[Source, SlimPlace | None]:
    """Return a skill's effective source, or else its first one, and its placement. Raise if it is unknown."""
    entries = survey.sources.called(name)
    if not entries:
        raise survey.unknown_skill_error(name)
    source = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), entries[0].source)
    return source, survey.inputs.policy.placements.get(source.name.casefold())


def with_placements(policy: Policy, changes: Mapping[str, SlimPlace | None]) -> Policy:
    """Return the policy with these placements, by skill name. None removes a skill's placement."""
    merged = {**policy.placements, **{name.casefold(): each for name, each in changes.items()}}
    return policy._replace(placements={name: each for name, each in merged.items() if each})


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


def claude_tokens(inputs: Inputs) -> dict[str, int] | None:
    """Start Claude, and return the tokens of each skill's entry, by the skill's real folder.

    Return None if Claude is not served, is not installed or gives no answer.
    """
    claude = registry()["claude"]
    program = find_program(claude)
    if "claude" not in inputs.agents or not program:
        return None
    timeout = inputs.config.discovery.timeout
    try:
        answer = ask(claude, program, inputs.environment, inputs.places.cache, timeout)
    except ProbeError:
        return None
    return {
        real_path(os.path.dirname(skill.path)): skill.tokens
        for skill in answer.skills
        if skill.path and isinstance(skill.tokens, int)
    }


def total_tokens(tokens: Mapping[str, int] | None) -> Figure:
    """Add up a result of `claude_tokens`."""
    return labelled(None if tokens is None else sum(tokens.values()), Measurement.EXACT)
