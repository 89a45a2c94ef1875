"""Arguments and reports that several commands share."""

import argparse
import sys
from collections.abc import Sequence

from skilld.catalog import Entry, Found, State
from skilld.catalog.dismissals import concerns
from skilld.cli import output
from skilld.cli.parser import complete_with
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.passes import Outcome
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.lines import Piece, Style
from skilld.problems import Problem, SkilldError, any_error, in_order, problems_json, tally
from skilld.reconcile.contribution import Rewrite
from skilld.reconcile.describe import change_groups, changes_json, rewrites_json
from skilld.reconcile.plan import Action, Change
from skilld.reconcile.survey import Survey
from skilld.system.paths import locate, tilde
from skilld.text import join_words

_SEE_THE_LOG = "See them all:  skilld log --since 5m"
SEE_STATUS = "See them all:  skilld status -v"


def open_store(arguments: argparse.Namespace) -> Store:
    return Store(locate(arguments.config))


def survey_now(arguments: argparse.Namespace, accept: Accept = Accept.NOTHING) -> Survey:
    store = open_store(arguments)
    return take_survey(load_inputs(store, accept), store)


def survey_any_config(arguments: argparse.Namespace) -> Survey:
    """For commands that only read the catalog."""
    return survey_now(arguments, Accept.OTHER_CONFIG)


def add_skill_name(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    def names(parsed_args: argparse.Namespace, **_: object) -> list[str]:
        try:
            return sorted({entry.source.link for entry in survey_any_config(parsed_args).catalog.entries})
        except SkilldError:
            return []

    complete_with(parser.add_argument("name", metavar="NAME", nargs=nargs, help="the skill"), names)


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


def print_found(survey: Survey, most: int | None = None) -> None:
    if not survey.found:
        return
    adoptable, shown = set(survey.adoptable()), survey.found[:most]
    output.heading("Found in the agents' folders" + " (take them in:  skilld adopt --all)" * bool(adoptable))
    rows = [
        (each.name, tilde(each.path), "" if each in adoptable else "the managed root has that name")
        for each in shown
    ]
    output.columns(rows, indent="  ")
    if more := len(survey.found) - len(shown):
        output.line(f"  ... and {more:,} more. See them all:  skilld list")


def found_json(found: Sequence[Found]) -> list[dict[str, str]]:
    return [each._asdict() for each in found]


def state_of(entry: Entry) -> Piece:
    if entry.shadowed_by:
        return f"shadowed by {entry.shadowed_by.root.name}", Style.DIM
    return entry.state, Style.GOOD if entry.state is State.EFFECTIVE else Style.WARN


def problems_of(outcome: Outcome) -> tuple[Problem, ...]:
    return in_order((*outcome.survey.with_dismissals(outcome.survey.inputs.warnings), *outcome.problems))


def outcome_json(outcome: Outcome) -> dict[str, object]:
    return {
        **{action.value: outcome.tally(action) for action in reversed(Action)},
        "skipped": outcome.skipped,
        "changes": changes_json(outcome.changes),
        "files": rewrites_json(outcome.rewrites),
        "problems": problems_json(problems_of(outcome)),
    }


def print_changes(
    changes: Sequence[Change], rewrites: Sequence[Rewrite], see_all: str | None = _SEE_THE_LOG
) -> None:
    """Print the changed links and files. `see_all` is as for `output.groups`."""
    output.groups(change_groups(changes, rewrites), see_all)


def print_outcome(outcome: Outcome, dry: bool, see_all: str | None) -> None:
    """Print a whole pass, with every problem that it met."""
    print_changes(outcome.changes, outcome.rewrites, see_all)
    output.problems(problems_of(outcome), sys.stderr, see_all)
    _print_counts(outcome, dry)


def print_effects(
    outcome: Outcome, problems_before: Sequence[Problem], names: Sequence[str]
) -> list[Problem]:
    """Print the pass after a command on these skills, and return the problems that were shown.

    Those are the problems that it caused, and those of its skills. The rest get one line together.
    """
    print_changes(outcome.changes, outcome.rewrites)
    known = {(each.key, each.message) for each in (*problems_before, *outcome.survey.inputs.warnings)}
    own, rest = [], []
    for problem in problems_of(outcome):
        is_new = (problem.key, problem.message) not in known
        if is_new or any(concerns(problem, name, outcome.survey.catalog) for name in names):
            own.append(problem)
        else:
            rest.append(problem)
    output.problems(own, sys.stderr, SEE_STATUS)
    if counts := tally(rest):
        output.line(f"Still open from before: {join_words(counts)}. See:  skilld status", stream=sys.stderr)
    _print_counts(outcome, dry=False)
    return own


def _print_counts(outcome: Outcome, dry: bool) -> None:
    created, updated, removed = (outcome.tally(action) for action in reversed(Action))
    right = outcome.wanted - outcome.skipped - created - updated
    output.line(
        "Would be: " if dry else "Links: ",
        f"{created:,} created, {updated:,} updated, {removed:,} removed, {outcome.skipped:,} skipped, ",
        f"{max(0, right):,} already right",
    )


def exit_code(outcome: Outcome) -> int:
    return int(any_error(outcome.problems))
