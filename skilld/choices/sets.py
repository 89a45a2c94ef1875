"""`set`: keeps sets of skills in the policy, and chooses which are in use on this machine."""

import argparse
import os
from collections.abc import Sequence
from typing import NamedTuple

from skilld.agents import title
from skilld.base.addresses import without_credentials
from skilld.base.git.folders import main_of
from skilld.base.paths import absolute, real_path, tilde
from skilld.base.problems import InputError, Remedy, SkilldError
from skilld.base.requests import FROM, PATH, AddToSet, Command, RemoveFromSet, UseSets
from skilld.base.text import did_you_mean, join_words, plural, quote, some_of
from skilld.checks.discovery.expectation import expected_skills, with_plugin_skills
from skilld.checks.discovery.targets import ProbeTarget
from skilld.checks.discovery.traits import examining_once
from skilld.checks.lint.lists import predicted_lists
from skilld.config.policy import Policy
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.operations.committing import Committed, choice, choose
from skilld.operations.operation import Operation, journal_command
from skilld.operations.project import project_top
from skilld.operations.selecting import no_match_error
from skilld.skills import is_plain
from skilld.terminal import output
from skilld.terminal.arguments import (
    Subcommand,
    add_json,
    add_selectors,
    add_verbose,
    complete_from_survey,
    open_store,
    request_of,
    subcommand,
    survey_any_config,
)
from skilld.terminal.passes import exit_code, outcome_json, print_effects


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
    tokens: int  # an estimate for its list of skills, which is in every conversation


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
    for agent, listed in predicted_lists(survey, examining_once()).items():
        skills = with_plugin_skills(survey, agent, expected_skills(survey, ProbeTarget(agent)))
        count = len({each.source for each in skills})
        loads.append(AgentLoad(agent, count, listed.sent_tokens(listed.entries.values())))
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


def use_sets(store: Store, request: UseSets) -> Committed:
    """Switch on exactly these sets on this machine, or link exactly these into a project and its worktrees.

    For a machine, `all` includes the sets that come later. For a project it means those that exist now.
    """
    project = _project_of(request)

    def propose(survey: Survey) -> Operation:
        policy, machine = survey.inputs.policy, survey.inputs.machine
        sets = _known_sets(policy, list(policy.sets) if request.all else request.sets)
        command = journal_command("set use", ["--all"] if request.all else sets or ["--none"])
        if project is None:
            return choice(command, survey, machine._replace(sets=None if request.all else sets))
        others = {
            path: each for path, each in machine.project_sets.items() if real_path(path) != real_path(project)
        }
        machine = machine._replace(project_sets={**others, project: sets} if sets else others)
        return choice(f"{command} --project -C {tilde(project)}", survey, machine)

    return choose(store, propose)


def _project_of(request: UseSets) -> str | None:
    """Return the project that the request is about. Its sets can be taken away even if it is gone."""
    if not request.project:
        return None
    folder = absolute(request.folder or ".")
    return folder if request.none and not os.path.isdir(folder) else main_of(project_top(folder))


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


def _configure_set(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    description = (
        "Add skills to a set, and create the set if need be.\nA later skill that matches joins by itself."
    )
    add = subcommand(actions, "add", description, "skilld set add backend 'api-*' root:team")
    _add_set_name(add)
    add_selectors(add, nargs="+")
    description = "Take selectors out of a set, or with none remove the set. No skill is deleted."
    remove = subcommand(actions, "remove", description, "skilld set remove backend 'api-*'")
    _add_set_name(remove)
    add_selectors(remove, nargs="*")
    listing = subcommand(actions, "list", "List the sets, with their skills.", "skilld set list")
    description = "Switch on exactly these sets, on this machine only."
    use = subcommand(actions, "use", description, "skilld set use writing review\nskilld set use --all")
    _add_set_name(use, nargs="*")
    use.add_argument("--all", action="store_true", help="every set, which is how a machine starts")
    use.add_argument("--none", action="store_true", help="no set")
    use.add_argument("--project", action="store_true", help="link them into this project, hidden from git")
    use.add_argument("-C", dest="folder", metavar="DIR", help="with --project: the project in this folder")
    for action in (add, remove, use):
        add_verbose(action)
    for action in (add, remove, listing, use):
        add_json(action)


def _add_set_name(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    action = parser.add_argument("set", metavar="SET", nargs=nargs, help="the set's name")
    complete_from_survey(action, "sets")


def _run_set(arguments: argparse.Namespace) -> int:
    if arguments.action == "list":
        return _list(arguments)
    if arguments.action == "use":
        return _use(arguments)
    store = open_store(arguments)
    if arguments.action == "add":
        change = add_to_set(store, request_of(AddToSet, arguments))
    else:
        change = remove_from_set(store, request_of(RemoveFromSet, arguments))
    name = arguments.set.casefold()
    summary = next((each for each in list_sets(change.outcome.survey) if each.name == name), None)
    if summary is None:
        return _report(arguments, change, f"The set {name} is removed.")
    headline = (
        f"The set {name} has {plural(len(summary.skills), 'skill')}: {some_of(summary.skills, 8) or 'none'}."
    )
    return _report(arguments, change, headline + ("" if summary.in_use else " It is not in use here."))


def _list(arguments: argparse.Namespace) -> int:
    summaries = list_sets(survey_any_config(arguments))
    if arguments.json:
        output.json({"sets": [each._asdict() for each in summaries]})
        return 0
    if not summaries:
        output.line(f"There are no sets. Make one:  {Command('set add SET SKILL...')}")
    for each in summaries:
        places = [
            "in use" if each.in_use else "not in use",
            *(f"linked into {tilde(path)}" for path in each.projects),
        ]
        output.line(f"{each.name}: {', '.join(places)}")
        output.line(f"  selectors  {' '.join(map(quote, each.selectors))}")
        output.line(f"  {plural(len(each.skills), 'skill')}: {', '.join(each.skills) or 'none matches here'}")
    return 0


def _use(arguments: argparse.Namespace) -> int:
    request = request_of(UseSets, arguments, sets=arguments.set)
    if bool(request.sets) + request.all + request.none != 1 or (request.folder and not request.project):
        message = "set use takes sets, --all or --none, and -C only with --project."
        raise InputError("usage", "set use", message, Remedy("See the sets", Command("set list")))
    change = use_sets(open_store(arguments), request)
    survey = change.outcome.survey
    if project := _project_of(request):
        return _report(arguments, change, *_project_lines(survey, project))
    in_use = "every set" if request.all else join_words(survey.inputs.machine.sets or ())
    return _report(arguments, change, f"In use on this machine: {in_use or 'no set'}.")


def _project_lines(survey: Survey, project: str) -> list[str]:
    linked = [each for each in list_sets(survey) if project in each.projects]
    if not linked:
        return [f"{tilde(project)} has no set."]
    count = plural(len({skill for each in linked for skill in each.skills}), "skill")
    lines = [f"{tilde(project)} and its worktrees get {join_words(each.name for each in linked)}: {count}."]
    if everywhere := [each.name for each in linked if each.in_use]:
        others = tuple(each.name for each in list_sets(survey) if each.in_use and each not in linked)
        only_others = UseSets(others, none=not others)
        lines.append(f"Also in use everywhere: {join_words(everywhere)}. To end that:  {only_others}")
    return lines


def _report(arguments: argparse.Namespace, change: Committed, *lines: str) -> int:
    survey = change.outcome.survey
    loads = agent_loads(survey)
    if arguments.json:
        summaries = [each._asdict() for each in list_sets(survey)]
        content = {"changed": change.changed, "sets": summaries, "agents": [each._asdict() for each in loads]}
        output.json({**content, **outcome_json(change.outcome)})
        return exit_code(change.outcome)
    print_effects(change.outcome, change.problems_before, [], arguments.verbose)
    output.lines(lines)
    if arguments.action == "use":
        output.line(
            "Outside any project, each agent now gets:" if arguments.project else "Each agent now gets:"
        )
        rows = [
            (
                title(each.agent),
                plural(each.skills, "skill"),
                f"about {each.tokens:,} tokens in each conversation",
            )
            for each in loads
        ]
        output.columns(rows, indent="  ")
    return exit_code(change.outcome)


SET_COMMAND = Subcommand(
    description="""Group skills into sets, and choose which sets are in use on this machine or in a project.
A skill in no set is always on. One that is in sets is on while any of them is.""",
    example="""skilld set add writing docx 'blog-*' from:anthropics/skills
skilld set use writing
skilld set use backend --project""",
    configure=_configure_set,
    run=_run_set,
)
