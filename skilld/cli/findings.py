"""Prints what `init` has found on this machine."""

import os
from collections.abc import Sequence

from skilld.agents import title
from skilld.base.paths import tilde
from skilld.base.requests import Command, Enable
from skilld.base.text import join_words, plural, some_of
from skilld.cli.config_draft import ROOTS, Section
from skilld.links.passes import Outcome
from skilld.reports.agents import print_unserved, unserved_folders
from skilld.status import root_statuses
from skilld.terminal import output, terms
from skilld.terminal.passes import print_changes_briefly, print_outcome
from skilld.terminal.skills import print_found, print_plugins


def print_main_findings(installed: Sequence[str], sections: Sequence[Section], outcome: Outcome) -> None:
    survey = outcome.survey
    _print_agents(installed, outcome)
    folders = [
        tilde(root.path) + (f" ({plural(counts.total(), 'skill')})" if counts else "")
        for root, _, counts in root_statuses(survey)
    ]
    output.line("Your library: ", join_words(folders))
    if survey.found:
        count = len({each.name.casefold() for each in survey.found})
        parents = dict.fromkeys(tilde(os.path.dirname(each.path)) for each in survey.found)
        output.line(f"Found {plural(count, 'skill')} in {some_of(list(parents))}.")
    if linked := [each.path for each in sections if each.header == ROOTS and not each.active]:
        folder_list = some_of(list(map(tilde, linked)))
        output.line(f"Your own links lead into {folder_list}. A comment in the config says how to add that.")
    if plugins := [each for each in survey.plugins.installed if each.sources and each.is_on]:
        names, count = some_of([each.name for each in plugins]), sum(len(each.sources) for each in plugins)
        sentence = f"Found {plural(count, 'skill')} in the plugin{'s' * (len(plugins) > 1)} {names}."
        if len(survey.inputs.agents) > 1 and not survey.inputs.policy.shared_plugins:
            sentence += f" To give a plugin to every agent:  {Enable((plugins[0].root.name,))}"
        output.line(sentence)
    print_unserved(unserved_folders(survey), see_all=f"See them all:  {Command('agents -v')}")
    problems = (*survey.inputs.warnings, *outcome.problems)
    if outcome.changes or problems:
        output.heading("What skilld will change in the agents' folders")
        see_all = f"See them all:  {Command('sync -n -v')}"
        print_changes_briefly(outcome, see_all)
        output.problems(problems, see_all=see_all)
        output.line()


def print_findings(installed: Sequence[str], sections: Sequence[Section], outcome: Outcome) -> None:
    survey = outcome.survey
    _print_agents(installed, outcome)
    print_unserved(unserved_folders(survey), see_all=None)
    output.heading("Roots", terms.ROOTS)
    roots = [
        (root.name, tilde(root.path), plural(counts.total(), "skill"), "shared" if root.shared else "")
        for root, _, counts in root_statuses(survey)
    ]
    output.columns(roots, indent="  ")
    if suggestions := [each for each in sections if each.header == ROOTS and not each.active]:
        output.heading("Possible roots, left as comments in the config")
        output.columns([(str(section.values["path"]), section.why) for section in suggestions], indent="  ")
    print_plugins(survey)
    print_found(survey)
    if outcome.wanted or outcome.changes or outcome.problems or survey.inputs.warnings:
        output.heading("The first sync")
        print_outcome(outcome, dry=True, see_all=None)
    output.line()


def _print_agents(installed: Sequence[str], outcome: Outcome) -> None:
    output.line("Installed agents: ", join_words(map(title, installed)) or "none")
    if assumed := [name for name in outcome.survey.inputs.agents if name not in installed]:
        output.line("Will get the skills too, once installed: ", join_words(map(title, assumed)))
