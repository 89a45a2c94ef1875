"""`skilld set`."""

import argparse
import os

from skilld.actions import sets
from skilld.actions.operations import Committed
from skilld.agents import title
from skilld.cli import output
from skilld.cli.common import add_selectors, complete_from_survey, open_store, request_of, survey_any_config
from skilld.cli.parser import add_json, subcommand
from skilld.cli.passes import exit_code, outcome_json, print_effects
from skilld.git.folders import main_of
from skilld.library.project import project_top
from skilld.problems import InputError, Remedy
from skilld.reconcile.survey import Survey
from skilld.requests import AddToSet, Command, RemoveFromSet, UseSets
from skilld.system.paths import absolute, tilde
from skilld.text import join_words, plural, quote, some_of

DESCRIPTION = """Group skills into sets, and choose which sets are in use on this machine or in a project.
A skill in no set is always on. One that is in sets is on while any of them is."""
EXAMPLE = """skilld set add writing docx 'blog-*' from:anthropics/skills
skilld set use writing
skilld set use backend --project"""


def configure(parser: argparse.ArgumentParser) -> None:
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
    for action in (add, remove, listing, use):
        add_json(action)


def _add_set_name(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    action = parser.add_argument("set", metavar="SET", nargs=nargs, help="the set's name")
    complete_from_survey(action, lambda survey: survey.inputs.policy.sets)


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == "list":
        return _list(arguments)
    if arguments.action == "use":
        return _use(arguments)
    store = open_store(arguments)
    if arguments.action == "add":
        change = sets.add_to_set(store, request_of(AddToSet, arguments))
    else:
        change = sets.remove_from_set(store, request_of(RemoveFromSet, arguments))
    name = arguments.set.casefold()
    summary = next((each for each in sets.list_sets(change.outcome.survey) if each.name == name), None)
    if summary is None:
        return _report(arguments, change, f"The set {name} is removed.")
    headline = (
        f"The set {name} has {plural(len(summary.skills), 'skill')}: {some_of(summary.skills, 8) or 'none'}."
    )
    return _report(arguments, change, headline + ("" if summary.in_use else " It is not in use here."))


def _list(arguments: argparse.Namespace) -> int:
    summaries = sets.list_sets(survey_any_config(arguments))
    if arguments.json:
        output.json({"sets": [each._asdict() for each in summaries]})
    elif not summaries:
        output.line(f"There are no sets. Make one:  {Command('set add SET SKILL...')}")
    for each in () if arguments.json else summaries:
        places = [
            "in use" if each.in_use else "not in use",
            *(f"linked into {tilde(path)}" for path in each.projects),
        ]
        output.line(f"{each.name}: {', '.join(places)}")
        output.line(f"  selectors  {' '.join(map(quote, each.selectors))}")
        output.line(f"  {plural(len(each.skills), 'skill')}: {', '.join(each.skills) or 'none matches here'}")
    return 0


def _use(arguments: argparse.Namespace) -> int:
    if bool(arguments.set) + arguments.all + arguments.none != 1 or (
        arguments.folder and not arguments.project
    ):
        message = "set use takes sets, --all or --none, and -C only with --project."
        raise InputError("usage", "set use", message, Remedy("See the sets", Command("set list")))
    store, names = open_store(arguments), None if arguments.all else arguments.set
    if not arguments.project:
        change = sets.use_sets(store, names)
        in_use = "every set" if names is None else join_words(change.outcome.survey.inputs.machine.sets or ())
        return _report(arguments, change, f"In use on this machine: {in_use or 'no set'}.")
    folder = absolute(arguments.folder or ".")
    is_gone = arguments.none and not os.path.isdir(folder)
    project = folder if is_gone else main_of(project_top(folder))
    change = sets.use_sets_in_project(store, project, names)
    return _report(arguments, change, *_project_lines(change.outcome.survey, project))


def _project_lines(survey: Survey, project: str) -> list[str]:
    linked = [each for each in sets.list_sets(survey) if project in each.projects]
    if not linked:
        return [f"{tilde(project)} has no set."]
    count = plural(len({skill for each in linked for skill in each.skills}), "skill")
    lines = [f"{tilde(project)} and its worktrees get {join_words(each.name for each in linked)}: {count}."]
    if everywhere := [each.name for each in linked if each.in_use]:
        others = tuple(each.name for each in sets.list_sets(survey) if each.in_use and each not in linked)
        only_others = UseSets(others, none=not others)
        lines.append(f"Also in use everywhere: {join_words(everywhere)}. To end that:  {only_others}")
    return lines


def _report(arguments: argparse.Namespace, change: Committed, *lines: str) -> int:
    survey = change.outcome.survey
    loads = sets.agent_loads(survey)
    if arguments.json:
        summaries = [each._asdict() for each in sets.list_sets(survey)]
        content = {"changed": change.changed, "sets": summaries, "agents": [each._asdict() for each in loads]}
        output.json({**content, **outcome_json(change.outcome)})
        return exit_code(change.outcome)
    print_effects(change.outcome, change.problems_before, [])
    for line in lines:
        output.line(line)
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
