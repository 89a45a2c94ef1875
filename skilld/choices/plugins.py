"""What `enable` and `disable` do for `plugin:NAME`: share a plugin with the other agents, or take it back."""

from collections.abc import Collection, Iterable, Iterator

from skilld.agents import title
from skilld.base.requests import PLUGIN, Disable, Enable
from skilld.base.text import did_you_mean, join_words, plural, some_of
from skilld.config.policy import Policy
from skilld.links.placement import Where
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.committing import Committed
from skilld.skills import is_plain
from skilld.skills.selectors import matches_pattern


def plugins_named(survey: Survey, selector: str) -> list[str]:
    """Return the plugins that a selector means. A plain name need not be installed on this machine."""
    if not selector.startswith(PLUGIN) or survey.sources.called(selector):
        return []
    typed = selector.removeprefix(PLUGIN).partition("@")[0].casefold()
    known = {*survey.inputs.policy.shared_plugins, *(each.name for each in survey.plugins.installed)}
    return [typed] if is_plain(typed) else sorted(name for name in known if matches_pattern(name, typed))


def with_plugin_switched(survey: Survey, policy: Policy, request: Enable | Disable, name: str) -> Policy:
    """Return the policy with the request carried out for one plugin, and for no skill of the library."""
    key, agents = PLUGIN + name, frozenset(request.agents)
    kept_from = policy.disabled_for.get(key, frozenset())
    if isinstance(request, Disable):
        is_shared = bool(agents) and name in policy.shared_plugins
        kept_from = kept_from | agents if is_shared else frozenset()
    elif agents:
        is_shared = True
        kept_from = (kept_from if name in policy.shared_plugins else frozenset(survey.inputs.agents)) - agents
    else:
        is_shared, kept_from = True, frozenset()
    return policy._replace(
        shared_plugins=policy.shared_plugins | {name} if is_shared else policy.shared_plugins - {name},
        disabled_for={name: each for name, each in {**policy.disabled_for, key: kept_from}.items() if each},
    )


def names_only_in(survey: Survey, plugin: str) -> set[str]:
    """Return the names of a plugin's skills, without those that the library has too."""
    names = {source.name for each in survey.plugins.called(plugin) for source in each.sources}
    return {name for name in names if all(each.source.root.plugin for each in survey.sources.called(name))}


def with_history(store: Store, change: Committed) -> Committed:
    """Record the shared skills at once, so that the first write through a link can be repaired."""
    from skilld.history.recording import record_history  # other switches save importing SQLite

    problems = (*change.outcome.problems, *record_history(store, change.outcome.survey))
    return change._replace(outcome=change.outcome._replace(problems=problems))


def plugin_lines(survey: Survey, names: Iterable[str]) -> Iterator[str]:
    """Say who gets these plugins' skills now, and what the other agents will lack."""
    for name in names:
        plugins = survey.plugins.called(name)
        if name not in survey.inputs.policy.shared_plugins:
            owners = join_words(title(each.agent) for each in plugins if each.is_on)
            yield f"Plugin {name} is not shared." + (f" It stays on in {owners}." if owners else "")
        elif not plugins:
            hint = did_you_mean(name, {each.name for each in survey.plugins.installed}, "")
            yield f"Plugin {name} is not installed here, and will be shared once it is. {hint}".rstrip()
        elif not any(each.is_on for each in plugins):
            yield f"Plugin {name} is {plugins[0].where_text}, and will be shared once it is on for the user."
        else:
            yield from _shared_lines(survey, name)


def kept_lines(survey: Survey, names: Iterable[str], agents: Collection[str]) -> Iterator[str]:
    """Say which of these agents, or of all, keep a disabled skill through a plugin of their own."""
    shared = {name for name in names for each in survey.sources.called(name) if each.source.root.plugin}
    for plugin in survey.plugins.installed:
        kept = [source.name for source in plugin.sources if source.name in shared]
        if kept and plugin.is_on and plugin.agent in (agents or [plugin.agent]):
            yield f"{title(plugin.agent)} keeps {some_of(kept, 12)}, from its plugin {plugin.name}."


def _shared_lines(survey: Survey, name: str) -> Iterator[str]:
    entries = [entry for entry in survey.sources.entries if entry.source.root.plugin == name]
    sources = [
        each.source for each in entries if survey.placements.of(each.source).where is not Where.NOWHERE
    ]
    served = {
        agent
        for placement in set(map(survey.placements.of, sources))
        for folder in survey.routes.destinations(placement)
        for agent in filter(placement.allows, folder.readers)
    }
    agents = [title(agent) for agent in survey.inputs.agents if agent in served]
    if agents:
        yield f"Plugin {name} is shared: {plural(len(sources), 'skill')} for {join_words(agents)}."
    else:
        yield f"Plugin {name} is shared, but no other agent here gets a skill from it."
    if on_demand := [source.name for source in survey.placements.on_demand(sources)]:
        yield f"On demand: {some_of(on_demand, 12)}."
    if shadowed := [entry.source.name for entry in entries if entry.shadowed_by]:
        yield f"Another skill keeps the name: {some_of(shadowed, 12)}."
    by_need: dict[str, list[str]] = {}
    for source in sources:
        for need in survey.plugins.needs(source):
            by_need.setdefault(need, []).append(source.name)
    for need, skills in sorted(by_need.items()):
        verb = "needs" if len(skills) == 1 else "need"
        yield f"{some_of(skills, 12)} {verb} {need}, which the other agents lack."
