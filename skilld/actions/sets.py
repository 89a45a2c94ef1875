"""`set`: keeps sets of skills in the policy, and chooses which are in use on this machine."""

from collections.abc import Sequence
from typing import NamedTuple

from skilld.actions.operations import Committed, choice, choose
from skilld.actions.selecting import no_match_error
from skilld.catalog import is_plain
from skilld.checks.discovery.premises import expected_skills
from skilld.checks.discovery.targets import ProbeTarget
from skilld.config.policy import Policy
from skilld.engine.store import Store
from skilld.library.operation import Operation, journal_command
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.requests import FROM, PATH, AddToSet, Command, RemoveFromSet
from skilld.system.addresses import without_credentials
from skilld.system.paths import absolute, real_path, tilde
from skilld.text import did_you_mean, estimate_tokens, join_words, quote


class SetSummary(NamedTuple):
    """One set. The fields are the keys of its JSON."""

    name: str
    selectors: Sequence[str]
    skills: Sequence[str]
    in_use: bool
    projects: Sequence[str]


class AgentLoad(NamedTuple):
    """What one agent gets outside any project. The fields are the keys of its JSON."""

    agent: str
    skills: int
    tokens: int  # an estimate for the names and descriptions, which are in every conversation


def list_sets(survey: Survey) -> list[SetSummary]:
    machine = survey.inputs.machine
    return [
        SetSummary(
            name=name,
            selectors=selectors,
            skills=sorted({match.source.name for match in survey.selectable.members(name)}),
            in_use=machine.uses_set(name),
            projects=[path for path, sets in machine.project_sets.items() if name in sets],
        )
        for name, selectors in sorted(survey.inputs.policy.sets.items())
    ]


def agent_loads(survey: Survey) -> list[AgentLoad]:
    loads = []
    for agent in survey.inputs.agents:
        sources = {each.source for each in expected_skills(survey, ProbeTarget(agent))}
        tokens = sum(estimate_tokens(f"- {source.name}: {source.description}") for source in sources)
        loads.append(AgentLoad(agent, len(sources), tokens))
    return loads


def add_to_set(store: Store, request: AddToSet) -> Committed:
    """Add the selectors to a set, and create it if need be. One that matches nothing is left out."""
    name = request.set
    if not is_plain(name):
        remedy = "Use letters, digits, dots and hyphens, as in backend."
        raise SkilldError("bad-name", name, f"{name} cannot be a set's name.", remedy)
    failures = []

    def propose(survey: Survey) -> Operation:
        policy = survey.inputs.policy
        added = []
        for selector in map(_portable, request.names):
            if survey.selectable.matching(selector):
                added.append(selector)
            else:
                failures.append(no_match_error(survey, selector))
        if not added:
            raise failures[0]
        key = name.casefold()
        sets = {**policy.sets, key: tuple(dict.fromkeys((*policy.sets.get(key, ()), *added)))}
        return choice(journal_command(f"set add {key}", added), survey, policy._replace(sets=sets))

    return choose(store, propose).with_failures(failures)


def _portable(selector: str) -> str:
    """Return the selector for the policy: with a relative folder written out, and with no credential."""
    if selector.startswith(PATH):
        return PATH + tilde(absolute(selector.removeprefix(PATH)))
    place = selector.removeprefix(FROM)
    if selector.startswith(FROM) and place.startswith((".", "/")):
        return FROM + tilde(absolute(place))
    return without_credentials(selector)


def remove_from_set(store: Store, request: RemoveFromSet) -> Committed:
    """Take these selectors out of a set. With none, or with none left, the set goes."""
    name, selectors = request.set, request.names
    failures = []

    def propose(survey: Survey) -> Operation:
        policy = survey.inputs.policy
        [key] = _known_sets(policy, [name])
        stored = {each.casefold() for each in policy.sets[key]}
        going = {_portable(each).casefold() for each in selectors} if selectors else stored
        for selector in sorted(going - stored):
            listed = join_words(map(quote, policy.sets[key]))
            remedy = f"Its selectors are {listed}. Only a whole selector can be taken out."
            failures.append(
                SkilldError("no-match", selector, f"The set {key} does not list {selector}.", remedy)
            )
        if selectors and going.isdisjoint(stored):
            raise failures[0]
        staying = tuple(each for each in policy.sets[key] if each.casefold() not in going)
        sets = {each: kept for each, kept in policy.sets.items() if each != key}
        command = journal_command(f"set remove {key}", sorted(going & stored) if selectors else [])
        return choice(command, survey, policy._replace(sets={**sets, key: staying} if staying else sets))

    return choose(store, propose).with_failures(failures)


def use_sets(store: Store, names: Sequence[str] | None) -> Committed:
    """Switch on exactly these sets on this machine. With None, that is all, also those that come later."""

    def propose(survey: Survey) -> Operation:
        sets = None if names is None else _known_sets(survey.inputs.policy, names)
        return choice(_use_command(sets), survey, survey.inputs.machine._replace(sets=sets))

    return choose(store, propose)


def use_sets_in_project(store: Store, project: str, names: Sequence[str] | None) -> Committed:
    """Link exactly these sets into a project and its worktrees. With None, that is all that exist now."""

    def propose(survey: Survey) -> Operation:
        policy, machine, real = survey.inputs.policy, survey.inputs.machine, real_path(project)
        sets = _known_sets(policy, list(policy.sets) if names is None else names)
        others = {path: each for path, each in machine.project_sets.items() if real_path(path) != real}
        machine = machine._replace(project_sets={**others, project: sets} if sets else others)
        return choice(f"{_use_command(sets)} --project -C {tilde(project)}", survey, machine)

    return choose(store, propose)


def _use_command(sets: Sequence[str] | None) -> str:
    return journal_command("set use", ["--all"] if sets is None else sets or ["--none"])


def _known_sets(policy: Policy, names: Sequence[str]) -> tuple[str, ...]:
    """Return the sets' own names. Raise for an unknown one, as a typing error would switch a set off."""
    for name in names:
        if name.casefold() not in policy.sets:
            otherwise = (
                f"The sets are {join_words(sorted(policy.sets))}."
                if policy.sets
                else f"Make one:  {Command('set add SET SKILL')}"
            )
            raise SkilldError(
                "unknown-set", name, f"No set is called {name}.", did_you_mean(name, policy.sets, otherwise)
            )
    return tuple(sorted({name.casefold() for name in names}))
