"""Prints the sources in the roots and the found skills, for a person or as JSON."""

from collections.abc import Mapping, Sequence

from skilld.agents import title
from skilld.base.lines import Piece, Style
from skilld.base.paths import tilde
from skilld.base.requests import Adopt, Enable, Resolve
from skilld.base.text import plural
from skilld.links.placement import Where
from skilld.links.survey import Survey
from skilld.skills import Entry, Found, State
from skilld.skills.lock_file import has_edits
from skilld.skills.plugins import InstalledPlugin
from skilld.terminal import output


def entry_json(entry: Entry) -> dict[str, object]:
    source = entry.source
    return {
        "name": source.name,
        "state": entry.state,
        "root": source.root.name,
        "path": source.path,
        "link": source.link,
        "description": source.description,
        "shadowed_by": entry.shadowed_by.path if entry.shadowed_by else None,
        "warnings": source.warnings,
    }


def placing_json(survey: Survey, entry: Entry, sets_by_skill: Mapping[str, list[str]]) -> dict[str, object]:
    """Return what decides where a source is linked: its sets, why it is off, and slimming's placement."""
    name = entry.source.name.casefold()
    placement = survey.inputs.policy.placements.get(name)
    return {
        "sets": sets_by_skill.get(name, []),
        "off": survey.placements.of(entry.source).off,
        "on_demand": survey.placements.of(entry.source).where is Where.ON_DEMAND,
        "disabled_for": survey.placements.of(entry.source).disabled_for,
        "placement": {"place": placement.place, "projects": placement.projects} if placement else None,
    }


def plugin_json(survey: Survey, plugin: InstalledPlugin) -> dict[str, object]:
    return {
        "name": plugin.name,
        "id": plugin.plugin.id,
        "agent": plugin.agent,
        "version": plugin.version,
        "path": plugin.root.path,
        "enabled": plugin.plugin.enabled,
        "shared": plugin.name in survey.inputs.policy.shared_plugins,
        "skills": len(plugin.sources),
        "commands": len(plugin.commands),
    }


def origin_json(survey: Survey, entry: Entry) -> dict[str, object]:
    """Return where a source was installed from, and whether it has been edited since."""
    installed = survey.origins.installed_for(entry.source)
    plugin = survey.plugins.of(entry.source)
    return {
        "plugin": plugin_json(survey, plugin) if plugin else None,
        "origin": {**installed.origin.to_json(), "pinned": installed.pinned} if installed else None,
        "modified": has_edits(entry.source, installed) if installed else None,
    }


def origin_text(survey: Survey, entry: Entry, short: bool) -> str:
    """Say where a source was installed from and whether it is modified. Say nothing for any other source."""
    if plugin := survey.plugins.of(entry.source):
        return f"{plugin.agent} plugin" if short else plugin.title
    if (installed := survey.origins.installed_for(entry.source)) is None:
        return ""
    states = {"modified": has_edits(entry.source, installed), "pinned": installed.pinned}
    origin = installed.origin.short if short else str(installed.origin)
    return ", ".join([origin, *(word for word, applies in states.items() if applies)])


def found_json(found: Sequence[Found]) -> list[dict[str, str]]:
    return [each._asdict() for each in found]


def state_of(entry: Entry) -> Piece:
    """Return a source's state as a coloured word."""
    if entry.shadowed_by:
        return f"shadowed by {entry.shadowed_by.root.name}", Style.DIM
    if entry.state is State.PLUGIN:
        return entry.state
    return entry.state, Style.GOOD if entry.state is State.EFFECTIVE else Style.WARN


def print_plugins(survey: Survey) -> None:
    """Print the plugins that have skills, the shared ones first, and those that this machine lacks."""
    shared = survey.inputs.policy.shared_plugins
    plugins = [each for each in survey.plugins.installed if each.sources]
    rows = [
        (name, "", "", "shared, but not installed here")
        for name in sorted(shared)
        if not survey.plugins.called(name)
    ]
    for each in sorted(plugins, key=lambda each: each.name not in shared):
        counts = plural(len(each.sources), "skill") + (
            f", {plural(len(each.commands), 'command')}" if each.commands else ""
        )
        state = "shared" if each.is_on and each.name in shared else "" if each.is_on else each.where_text
        rows.append((each.name, title(each.agent), counts, state))
    output.section("Plugins", rows)
    if plugins and not shared and len(survey.inputs.agents) > 1:
        output.line(f"  To give one's skills to the other agents:  {Enable((plugins[0].root.name,))}")


def print_found(survey: Survey) -> None:
    """Print the skills that others have put in the agents' folders, and how to adopt them."""
    if not survey.found:
        return
    copies = set(survey.leftover_copies())
    adoptable = set(survey.adoptable()) - copies
    rows = [
        (
            each.name,
            tilde(each.path),
            "the library has that name" if each in copies or each not in adoptable else "",
        )
        for each in survey.found
    ]
    output.section("In the agents' folders, and not in your library", rows)
    if copies:
        output.line(f"  To settle the copies of library skills:  {Resolve(all=True)}")
    if adoptable:
        output.line(f"  To give them to every agent:  {Adopt(all=True)}")
