"""`disable` and `enable`: switch skills off and on, for all agents or for some."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from skilld.agents import refuse_unknown_agent
from skilld.base.paths import tilde
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import PATH, PLUGIN, Disable, Enable, SwitchSuggestions, Undo, exactly
from skilld.base.text import join_words, plural, some_of
from skilld.checks.discovery.targets import add_agent_flag
from skilld.choices.plugins import (
    kept_lines,
    names_only_in,
    plugin_lines,
    plugins_named,
    with_history,
    with_plugin_switched,
)
from skilld.config.policy import Policy, Verdict
from skilld.links.placement import Disabled
from skilld.links.store import Store
from skilld.links.survey import Inputs, Survey
from skilld.operations.committing import Committed, choice, choose
from skilld.operations.operation import Operation, journal_command
from skilld.operations.selecting import select
from skilld.skills import Entry, Source, State
from skilld.skills.manual import is_manual
from skilld.skills.renames import answer_doubts
from skilld.skills.sources import effective_or_first
from skilld.terminal import output
from skilld.terminal.arguments import (
    Subcommand,
    add_json,
    add_selectors,
    add_verbose,
    open_store,
    request_of,
)
from skilld.terminal.passes import exit_code, outcome_json, print_effects
from skilld.terminal.skills import entry_json


class Switched(NamedTuple):
    change: Committed
    skills: list[tuple[str, str | None]]  # each name, with its root if only the source there was switched
    was_partly_off: bool  # then `enable` would end the earlier choice too
    plugins: list[str]  # those that were shared, or taken back

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.skills))


def switch(store: Store, request: Enable | Disable) -> Switched:
    """Switch each selected skill on or off. One that fails is left out, unless none is left.

    A name stands for all its sources and for every agent, unless the request has a root or agents.
    """
    agents = request.agents
    on_demand = isinstance(request, Enable) and request.on_demand
    for agent in agents:  # one that is not served here may be on another machine with this policy
        refuse_unknown_agent(agent)
    done: list[tuple[str, str | None]] = []
    failures: list[SkilldError] = []
    partly_off: list[str] = []
    plugins: list[str] = []

    def propose(survey: Survey) -> Operation:
        policy = survey.inputs.policy
        named = {each: [] if request.root else plugins_named(survey, each) for each in request.names}
        plugins.extend(dict.fromkeys(name for names in named.values() for name in names))
        for name in plugins:
            if not agents and (isinstance(request, Enable) or name in policy.shared_plugins):
                policy = _without_choices(survey.with_plugins(), policy, name, on_demand)
            policy = with_plugin_switched(survey, policy, request, name)
        others = [each for each, names in named.items() if not names]
        selection = select(survey, others, [source.name for source in survey.holds.sources])
        failures.extend(failure for _, failure in selection.failures)
        for skill in selection.skills:
            try:
                policy = _switched(survey, policy, request, skill.name, request.root or skill.path)
                done.append((skill.name, None if agents else request.root or skill.root))
            except SkilldError as failure:
                failures.append(failure)
        if failures and not (done or plugins):
            raise failures[0]
        names = list(dict.fromkeys(name for name, _ in done))
        partly_off.extend(name for name in names if _has_a_disable(survey, name))
        command = " --agent ".join([request.action + (" --on-demand" if on_demand else ""), *agents])
        return choice(
            journal_command(command, [*(PLUGIN + name for name in plugins), *names]), survey, policy, names
        )

    change = choose(store, propose)
    if plugins and change.changed:
        change = with_history(store, change)
    return Switched(change.with_failures(failures), done, bool(partly_off), plugins)


def _without_choices(survey: Survey, policy: Policy, plugin: str, on_demand: bool) -> Policy:
    """Enable each skill of a plugin. After it is taken back, no choice then waits for a later namesake."""
    for name in names_only_in(survey, plugin):
        policy = _switched(survey, policy, Enable((), on_demand=on_demand), name, None)
    return policy


def _has_a_disable(survey: Survey, name: str) -> bool:
    policy, sources = survey.inputs.policy, [entry.source for entry in survey.sources.called(name)]
    return _limits_any(policy, _names(sources)) or bool(_paths(sources) & policy.disabled_sources)


def _limits_any(policy: Policy, names: Iterable[str]) -> bool:
    """Tell whether one of these names is off, off for some agent, or on demand."""
    return any(
        name in policy.disabled or name in policy.disabled_for or name in policy.on_demand for name in names
    )


def _switched(
    survey: Survey, policy: Policy, request: Enable | Disable, name: str, root: str | None
) -> Policy:
    """Return the policy with the request carried out for one skill. `root` is as for `_entries`."""
    if request.agents:
        return _for_agents(survey, policy, request, effective_or_first(_entries(survey, name, None)))
    if isinstance(request, Disable):
        return _disabled(survey, policy, name, root)
    if request.on_demand:
        return _on_demand(survey, policy, name, root)
    names = _names(entry.source for entry in survey.sources.called(name)) or {name.casefold()}
    if root is None and not survey.sources.called(name) and _limits_any(policy, names):
        policy = policy._replace(disabled=policy.disabled - names)  # its skill has gone
    else:
        policy = _enabled(survey, policy, name, root)
    if not request.root:
        policy = policy._replace(on_demand=policy.on_demand - names)
    return policy if root else _with_agents(policy, names, frozenset())


def _disabled(survey: Survey, policy: Policy, name: str, root: str | None) -> Policy:
    sources = [entry.source for entry in _entries(survey, name, root)]
    policy = answer_doubts(policy, sources, Verdict.SAME, survey.sources.all)
    # A plugin's path differs with its release, and so between machines.
    if root is None or (sources[0].root.plugin and len(survey.sources.called(name)) == 1):
        return policy._replace(disabled=policy.disabled | _names(sources))
    switched_on = [source for source in sources if source.path not in policy.disabled_sources]
    source = min(switched_on or sources, key=lambda source: not source.folder_matches_name)
    return policy._replace(disabled_sources=policy.disabled_sources | {source.path})


def _enabled(survey: Survey, policy: Policy, name: str, root: str | None) -> Policy:
    sources = [entry.source for entry in _entries(survey, name, root)]
    policy = answer_doubts(policy, sources, Verdict.DIFFERENT, survey.sources.all)
    names = _names(sources) | {source.link.casefold() for source in sources}
    # Switching on one source of a name that is off must leave its other sources off.
    others = (entry.source for entry in _entries(survey, name, None) if policy.disabled & names)
    return policy._replace(
        disabled=policy.disabled - names,
        disabled_sources=(policy.disabled_sources | _paths(others)) - _paths(sources),
    )


def _on_demand(survey: Survey, policy: Policy, name: str, root: str | None) -> Policy:
    """Put a skill on demand, unless it is manual. It stays with the same source and the same agents."""
    if all(entry.state is State.DISABLED for entry in _entries(survey, name, root)):
        policy = _enabled(survey, policy, name, root)
    source = effective_or_first(_entries(survey, name, None))
    return (
        policy if is_manual(source.path) else policy._replace(on_demand=policy.on_demand | _names([source]))
    )


def _for_agents(survey: Survey, policy: Policy, request: Enable | Disable, source: Source) -> Policy:
    before = policy.disabled_for.get(source.name.casefold(), frozenset())
    if isinstance(request, Disable):
        return _with_agents(policy, _names([source]), before.union(request.agents))
    if isinstance(survey.placements.of(source).reason, Disabled):
        others = tuple(each for each in survey.inputs.agents if each not in request.agents)
        names = exactly(source.name)
        rest = Remedy("Then keep it from the others", Disable(names, agents=others)) if others else ""
        remedy = Remedy("Switch it on", Enable(names), rest)
        raise SkilldError("disabled", source.name, f"{source.name} is disabled for every agent.", remedy)
    return _with_agents(policy, _names([source]), before.difference(request.agents))


def _with_agents(policy: Policy, names: Iterable[str], agents: frozenset[str]) -> Policy:
    """Return the policy with these names disabled for exactly these agents."""
    disabled_for = dict(policy.disabled_for)
    for name in names:
        if agents:
            disabled_for[name] = agents
        else:
            disabled_for.pop(name, None)
    return policy._replace(disabled_for=disabled_for)


def _entries(survey: Survey, name: str, root: str | None) -> list[Entry]:
    """Return the sources of the name, held ones included. Raise if there is none.

    `root` narrows them down. It is a root's name, or the path of one source.
    """
    held: list[Source] = [source for source in survey.holds.sources if source.is_called(name)]
    entries = survey.sources.called(name) + [Entry(source, State.EFFECTIVE) for source in held]
    if not entries:
        raise survey.unknown_skill_error(name)
    if root is None:
        return entries
    if at_path := [entry for entry in entries if entry.source.path == root]:
        return at_path
    if in_root := [entry for entry in entries if entry.source.root.name == root]:
        return in_root
    survey.root_called(root)  # it raises for an unknown one
    elsewhere = join_words(dict.fromkeys(entry.source.root.name for entry in entries))
    raise SkilldError(
        "unknown-skill", name, f"Root {root} has no skill called {name}.", f"It is in {elsewhere}."
    )


def _names(sources: Iterable[Source]) -> set[str]:
    return {source.name.casefold() for source in sources}


def _paths(sources: Iterable[Source]) -> set[str]:
    return {source.path for source in sources}


def _configure(kind: type[Enable] | type[Disable], parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    narrowing = parser.add_mutually_exclusive_group()
    narrowing.add_argument("--root", metavar="R", help="only the source in this root")
    add_agent_flag(narrowing)
    if kind is Enable:
        narrowing.add_argument(
            "--on-demand", action="store_true", help="keep it out of the agents' lists, and findable"
        )
    add_verbose(parser)
    add_json(parser)


def run_switch(kind: type[Enable] | type[Disable], arguments: argparse.Namespace) -> int:
    request = request_of(kind, arguments)
    switched, word = switch(open_store(arguments), request), f"{request.action}d"
    change, names = switched.change, switched.names
    survey = change.outcome.survey
    if arguments.json:
        skills = [entry_json(entry) for name in names for entry in change.outcome.survey.sources.called(name)]
        of_plugins = (
            each
            for each in survey.with_plugins().sources.entries
            if each.source.root.plugin in switched.plugins
        )
        skills += ({**entry_json(each), "needs": survey.plugins.needs(each.source)} for each in of_plugins)
        output.json({"changed": change.changed, "skills": skills, **outcome_json(change.outcome)})
        return exit_code(change.outcome)
    agents = tuple(dict.fromkeys(request.agents))
    state = f"{word} for {join_words(agents)}" if agents else word
    output.lines(plugin_lines(survey, switched.plugins))
    if isinstance(request, Enable) and request.on_demand:
        output.lines(on_demand_lines(switched))
    elif len(switched.skills) == 1:
        _print_one(change, state, *switched.skills[0], is_on=isinstance(request, Enable))
    elif names:
        state = f"are {state}" if change.changed else f"were {state} already"
        output.line(f"{plural(len(names), 'skill')} {state}: {some_of(names, 12)}.")
    output.lines((_still_kept if isinstance(request, Enable) else kept_lines)(survey, names, agents))
    print_effects(change.outcome, change.problems_before, names, arguments.verbose)
    if change.changed and isinstance(request, Disable) and len(switched.skills) == 1:
        name, root = switched.skills[0]
        is_by_path = len(request.names) == 1 and request.names[0].startswith(PATH)
        back = Enable(request.names, agents=agents) if is_by_path else Enable(exactly(name), root, agents)
        output.line(f"To take it back:  {Undo() if switched.was_partly_off else back}")
    return exit_code(change.outcome)


def on_demand_lines(switched: Switched) -> Iterator[str]:
    survey = switched.change.outcome.survey
    manual = [
        name
        for name in switched.names
        if not _names(entry.source for entry in _entries(survey, name, None)) & survey.inputs.policy.on_demand
    ]
    if names := [name for name in switched.names if name not in manual]:
        yield f"On demand{'' if switched.change.changed else ' already'}: {some_of(names, 12)}."
    if names or switched.plugins:
        yield from on_demand_remarks(survey.inputs)
    if manual:
        yield f"Still listed, as only you may call them: {some_of(manual, 12)}."


def on_demand_remarks(inputs: Inputs) -> Iterator[str]:
    """Yield what a user must know before skills go on demand."""
    yield "An on-demand skill has no slash command, and agents ignore its frontmatter, such as allowed-tools."
    if not inputs.machine.suggesting:
        yield f"Agents must search for it. To have it suggested at each prompt:  {SwitchSuggestions()}"


def _still_kept(survey: Survey, names: Sequence[str], agents: Sequence[str]) -> Iterator[str]:
    """Say which of these skills the config keeps from an agent for which they were just enabled."""
    for entry in (entry for name in names for entry in survey.sources.called(name) if not entry.shadowed_by):
        placement = survey.placements.of(entry.source)
        for agent in (each for each in agents if not (placement.allows(each) or each in placement.owners)):
            yield f"{agent} still does not get {entry.source.name}: {placement.reason_for(agent)}."


def _print_one(change: Committed, word: str, name: str, root: str | None, is_on: bool) -> None:
    entries = change.outcome.survey.sources.called(name)
    label = f"{root}/{name}" if root else name
    winner = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), None)
    winner_label = winner.label if winner else ""
    if winner and winner_label == label and not is_on:
        # That root has several skills of this name, which only their paths tell apart.
        disabled = (entry.source for entry in entries if entry.state is State.DISABLED)
        label = join_words(tilde(source.path) for source in disabled if source.root == winner.root)
        winner_label = tilde(winner.path)
    output.line(
        f"{label} is {word}." if change.changed else f"{label} was {word} already.",
        f" The agents get {winner_label}." if winner and len(entries) > 1 else "",
    )


DISABLE_COMMAND = Subcommand(
    description="Switch a skill off: its links go, and its files stay. The choice is kept in policy.json.",
    example="""skilld disable deploy
skilld disable 'pdf-*' --agent codex   # the other agents keep them
skilld disable deploy --root host   # let the next root's copy take over""",
    configure=partial(_configure, Disable),
    run=partial(run_switch, Disable),
)


ENABLE_COMMAND = Subcommand(
    description="""Switch a skill on and list it: everywhere, or for one --root or --agent.
With --on-demand it costs no tokens until a request needs it, and has no slash command.""",
    example="""skilld enable deploy
skilld enable 'azure-*' --on-demand
skilld enable plugin:superpowers   # give its skills to the agents that lack them""",
    configure=partial(_configure, Enable),
    run=partial(run_switch, Enable),
)
