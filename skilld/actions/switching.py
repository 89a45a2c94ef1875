"""`disable` and `enable`: change the policy, then run a pass."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from skilld.actions.operations import Committed, choice, choose
from skilld.actions.selecting import select
from skilld.agents import refuse_unknown_agent
from skilld.catalog import Entry, Source, State
from skilld.catalog.renames import answer_doubts
from skilld.catalog.resolve import effective_or_first
from skilld.config.policy import Policy, Verdict
from skilld.engine.store import Store
from skilld.library.operation import Operation, journal_command
from skilld.problems import Remedy, SkilldError
from skilld.reconcile.placement import Disabled
from skilld.reconcile.survey import Survey
from skilld.requests import Disable, Enable, exactly
from skilld.text import join_words


class Switched(NamedTuple):
    change: Committed
    skills: list[tuple[str, str | None]]  # each name, with its root if only the source there was switched

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.skills))


def switch(store: Store, request: Enable | Disable) -> Switched:
    """Switch each selected skill on or off. One that fails is left out, unless none is left.

    A name stands for all its sources and for every agent, unless the request has a root or agents.
    """
    is_on, agents = isinstance(request, Enable), request.agents
    switch_one: Callable[[Survey, Policy, str, str | None], Policy] = _enable_one if is_on else _disable_one
    if agents:
        switch_one = partial(_enable_for if is_on else _disable_for, _known(agents))
    done: list[tuple[str, str | None]] = []
    failures: list[SkilldError] = []

    def propose(survey: Survey) -> Operation:
        policy = survey.inputs.policy
        selection = select(survey, request.names, [source.name for source in survey.holds.sources])
        failures.extend(failure for _, failure in selection.failures)
        for skill in selection.skills:
            try:
                policy = switch_one(survey, policy, skill.name, request.root or skill.path)
                done.append((skill.name, None if agents else request.root or skill.root))
            except SkilldError as failure:
                failures.append(failure)
        if failures and not done:
            raise failures[0]
        names = list(dict.fromkeys(name for name, _ in done))
        command = " --agent ".join([request.action, *agents])
        return choice(journal_command(command, names), survey, policy, names)

    return Switched(choose(store, propose).with_failures(failures), done)


def _known(agents: Sequence[str]) -> frozenset[str]:
    """Raise for an unknown agent. One that is not served here may be on another machine with this policy."""
    for agent in agents:
        refuse_unknown_agent(agent)
    return frozenset(agents)


def _disable_one(survey: Survey, policy: Policy, name: str, root: str | None) -> Policy:
    entries = _entries(survey, name, root)
    policy = answer_doubts(policy, (entry.source for entry in entries), Verdict.SAME)
    if root is None:
        return policy._replace(disabled=policy.disabled | _names(entries))
    switched_on = [entry for entry in entries if entry.source.path not in policy.disabled_sources]
    entry = min(switched_on or entries, key=lambda entry: not entry.source.folder_matches_name)
    return policy._replace(disabled_sources=policy.disabled_sources | {entry.source.path})


def _enable_one(survey: Survey, policy: Policy, name: str, root: str | None) -> Policy:
    folded = name.casefold()
    if (
        root is None
        and folded in (*policy.disabled, *policy.disabled_for)
        and not survey.catalog.called(name)
    ):
        policy = _with_agents(policy, [folded], frozenset())  # its skill has gone
        return policy._replace(disabled=policy.disabled - {folded})
    entries = _entries(survey, name, root)
    policy = _with_enabled(survey, policy, name, entries)
    return policy if root else _with_agents(policy, _names(entries), frozenset())


def _disable_for(agents: frozenset[str], survey: Survey, policy: Policy, name: str, _: str | None) -> Policy:
    source = effective_or_first(_entries(survey, name, None))
    return _with_agents(
        policy, [source.name.casefold()], agents.union(policy.disabled_for.get(source.name.casefold(), ()))
    )


def _enable_for(agents: frozenset[str], survey: Survey, policy: Policy, name: str, _: str | None) -> Policy:
    source = effective_or_first(_entries(survey, name, None))
    if isinstance(survey.placements.of(source).reason, Disabled):
        others = tuple(each for each in survey.inputs.agents if each not in agents)
        names = exactly(source.name)
        rest = Remedy("Then keep it from the others", Disable(names, agents=others)) if others else ""
        remedy = Remedy("Switch it on", Enable(names), rest)
        raise SkilldError("disabled", name, f"{source.name} is disabled for every agent.", remedy)
    return _with_agents(
        policy,
        [source.name.casefold()],
        policy.disabled_for.get(source.name.casefold(), frozenset()) - agents,
    )


def _with_agents(policy: Policy, names: Iterable[str], agents: frozenset[str]) -> Policy:
    """Return the policy with these names disabled for exactly these agents."""
    disabled_for = {**policy.disabled_for, **dict.fromkeys(names, agents)}
    return policy._replace(disabled_for={name: each for name, each in disabled_for.items() if each})


def _with_enabled(survey: Survey, policy: Policy, name: str, entries: list[Entry]) -> Policy:
    policy = answer_doubts(policy, (entry.source for entry in entries), Verdict.DIFFERENT)
    names = {each.casefold() for entry in entries for each in (entry.source.name, entry.source.link)}
    # Switching on one source of a name that is off must leave its other sources off.
    others = _entries(survey, name, None) if policy.disabled & names else []
    return policy._replace(
        disabled=policy.disabled - names,
        disabled_sources=(policy.disabled_sources | _paths(others)) - _paths(entries),
    )


def _entries(survey: Survey, name: str, root: str | None) -> list[Entry]:
    """Return the sources of the name, held ones included. Raise if there is none.

    `root` narrows them down. It is a root's name, or the path of one source.
    """
    held: list[Source] = [source for source in survey.holds.sources if source.is_called(name)]
    entries = survey.catalog.called(name) + [Entry(source, State.EFFECTIVE) for source in held]
    if not entries:
        raise survey.unknown_skill_error(name)
    if root is None:
        return entries
    if at_path := [entry for entry in entries if entry.source.path == root]:
        return at_path
    survey.root_called(root)  # it raises for an unknown one
    if in_root := [entry for entry in entries if entry.source.root.name == root]:
        return in_root
    elsewhere = join_words(dict.fromkeys(entry.source.root.name for entry in entries))
    raise SkilldError(
        "unknown-skill", name, f"Root {root} has no skill called {name}.", f"It is in {elsewhere}."
    )


def _names(entries: list[Entry]) -> set[str]:
    return {entry.source.name.casefold() for entry in entries}


def _paths(entries: list[Entry]) -> set[str]:
    return {entry.source.path for entry in entries}
