"""Prints what a pass did, for a person or as JSON."""

import sys
from collections.abc import Sequence

from skilld.base.problems import Problem, Remedy, any_error, in_order, problems_json, tally
from skilld.base.requests import Command
from skilld.base.text import join_words
from skilld.links.contribution import Rewrite
from skilld.links.describe import change_groups, changes_json, folder_lines, rewrites_json
from skilld.links.passes import Outcome
from skilld.links.plan import Action, Cause, Change
from skilld.skills.dismissals import concerns
from skilld.terminal import output
from skilld.terminal.output import SeeAll

_FEW_SKILLS = 10
_FEW_MOVED_LINKS = 3

SEE_STATUS = Remedy("See them all", Command("status -v"))
SEE_THE_LOG = Remedy("See them all", Command("log --since 5m"))


def exit_code(outcome: Outcome) -> int:
    return int(any_error(outcome.problems))


def outcome_json(outcome: Outcome) -> dict[str, object]:
    return {
        "created": outcome.tally(Action.CREATED),
        "updated": outcome.tally(Action.UPDATED),
        "removed": outcome.tally(Action.REMOVED),
        "skipped": outcome.skipped,
        "changes": changes_json(outcome.changes),
        "files": rewrites_json(outcome.rewrites),
        "problems": problems_json(_all_problems(outcome)),
    }


def _all_problems(outcome: Outcome) -> tuple[Problem, ...]:
    """Return the problems of the pass, and the warnings about this process's environment."""
    return in_order((*outcome.survey.with_dismissals(outcome.survey.inputs.warnings), *outcome.problems))


def print_changes(
    changes: Sequence[Change], rewrites: Sequence[Rewrite], see_all: SeeAll = SEE_THE_LOG
) -> None:
    """Print the changed links and files. `see_all` is as for `output.groups`."""
    output.groups(change_groups(changes, rewrites, only_few=bool(see_all)), see_all)


def print_changes_briefly(outcome: Outcome, see_all: SeeAll) -> None:
    """Count the wanted changes folder by folder, unless `see_all` is None. Print each of the others."""
    changes = list(outcome.changes)
    if see_all:
        counted = {Cause.WANTED, Cause.UNWANTED}
        if sum(each.cause is Cause.NEW_SOURCE for each in changes) > _FEW_MOVED_LINKS:
            counted.add(Cause.NEW_SOURCE)
        for line in folder_lines([each for each in changes if each.cause in counted]):
            output.line(*line)
        changes = [each for each in changes if each.cause not in counted]
    print_changes(changes, outcome.rewrites, see_all)


def print_outcome(outcome: Outcome, dry: bool, see_all: SeeAll) -> None:
    """Print a whole pass, with every problem that it met."""
    print_changes(outcome.changes, outcome.rewrites, see_all)
    output.problems(_all_problems(outcome), sys.stderr, see_all)
    _print_counts(outcome, dry)


def print_effects(
    outcome: Outcome, problems_before: Sequence[Problem], names: Sequence[str], verbose: bool
) -> None:
    """Print the pass after a command on these skills.

    It shows every error, as errors decide the exit code. Of the warnings it shows those that the command
    caused and, if its skills are few, those about them. The rest get one line together.
    """
    print_changes_briefly(outcome, None if verbose else SEE_THE_LOG)
    output.lines(outcome.survey.off_sentences(names))
    known = {(each.key, each.message) for each in (*problems_before, *outcome.survey.inputs.warnings)}
    shown, rest = [], []
    for problem in _all_problems(outcome):
        is_new = (problem.key, problem.message) not in known
        is_about_them = len(names) <= _FEW_SKILLS and any(
            concerns(problem, name, outcome.survey.sources) for name in names
        )
        if is_new or is_about_them or any_error([problem]):
            shown.append(problem)
        else:
            rest.append(problem)
    output.problems(shown, sys.stderr, None if verbose else SEE_STATUS)
    if counts := tally(rest):
        output.line(
            f"Still open from before: {join_words(counts)}. See:  {Command('status')}", stream=sys.stderr
        )
    if verbose:
        _print_counts(outcome, dry=False)


def _print_counts(outcome: Outcome, dry: bool) -> None:
    created, updated = outcome.tally(Action.CREATED), outcome.tally(Action.UPDATED)
    right = max(0, outcome.wanted - outcome.skipped - created - updated)
    counts = {"created": created, "updated": updated, "removed": outcome.tally(Action.REMOVED)}
    counts |= {"skipped": outcome.skipped, "already right": right}
    words = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    output.line("Would be: " if dry else "Links: ", words or "none")
