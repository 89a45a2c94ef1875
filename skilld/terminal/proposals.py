"""Shows a library command's proposal, asks, carries it out and reports."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from functools import partial

from skilld.base.lines import Style
from skilld.base.requests import Undo
from skilld.base.text import some_of
from skilld.checks.leaks.findings import finding_groups
from skilld.checks.lint.rules import FIXED_PATH, note_groups
from skilld.links.store import Store
from skilld.operations.committing import commit, in_use_warnings
from skilld.operations.operation import Operation, preview_of
from skilld.terminal import output
from skilld.terminal.arguments import add_json, add_verbose, see_all
from skilld.terminal.asking import add_yes, confirm, refuse_unless_expected
from skilld.terminal.passes import exit_code, outcome_json, print_effects
from skilld.terminal.previews import has_scanned_batch, shortened

_DIFF_STYLES = {"+": Style.GOOD, "-": Style.BAD, "@": Style.DIM}


def add_yes_and_json(parser: argparse.ArgumentParser) -> None:
    add_yes(parser)
    add_verbose(parser)
    add_json(parser)


def stdout_unless_json(arguments: argparse.Namespace) -> AbstractContextManager[object]:
    """With --json, send the text for people to standard error, so that only JSON is on standard output."""
    return redirect_stdout(sys.stderr) if arguments.json else nullcontext()


def print_diff(lines: Iterable[str]) -> None:
    for line in lines:
        output.verbatim(line, _DIFF_STYLES.get(line[:1]))


def print_proposal(arguments: argparse.Namespace, proposal: Operation) -> None:
    gaining = dict.fromkeys(name for name, gain in proposal.gains if gain.grave)
    for line in proposal.lines if arguments.verbose else shortened(proposal.lines, gaining):
        output.line(line)
    print_diff(proposal.diff)
    is_short = not arguments.verbose and has_scanned_batch(proposal.lines)
    minor = [each for each in proposal.notes if is_short and each.rule == FIXED_PATH and not each.dismissed]
    if minor:
        skills = some_of(list(dict.fromkeys(each.skill for each in minor)))
        output.line(f"A path in the text of {skills} assumes another folder, and may not work here.")
    notes = (each for each in proposal.notes if each not in minor)
    output.groups([*note_groups(notes), *finding_groups(proposal.findings)], see_all(arguments))
    for sentence in proposal.clashes:
        output.line(("name clash:", Style.WARN), f" {sentence}")
    for sentence in in_use_warnings(proposal):
        output.line(("in use:", Style.WARN), f" {sentence}")
    for sentence in proposal.warnings:
        output.line(("note:", Style.WARN), f" {sentence}")
    for name, why in proposal.skipped:
        output.line(("skipped", Style.WARN), f" {name}: {why}")
    if is_short:
        is_harmless = not (gaining or proposal.findings)
        output.line("Nothing grave was found. " * is_harmless, "For every file and host, add -v.")
    # Among many skills, or before a long diff, these would be far from the question.
    grave = [name for name in gaining if name in proposal.names]
    if grave and (len(proposal.names) > 1 or proposal.diff):
        output.line(
            ("Take care:", Style.WARN), f" {some_of(grave, 20)} can do something grave, as listed above."
        )


def confirm_and_apply(arguments: argparse.Namespace, store: Store, proposal: Operation) -> int:
    """Show the proposal, ask, apply it and report. Returns the exit code."""
    with stdout_unless_json(arguments):
        print_proposal(arguments, proposal)
    confirm_operation(arguments, proposal)
    return apply_and_report(arguments, store, proposal)


def confirm_operation(arguments: argparse.Namespace, proposal: Operation, needs_yes: bool = True) -> None:
    """Raise unless the user agrees to it. Even one that changes nothing must be what --expect names."""
    check = confirm if needs_yes and proposal.changes_something else refuse_unless_expected
    check(arguments, partial(preview_of, proposal))


def apply_and_report(arguments: argparse.Namespace, store: Store, proposal: Operation) -> int:
    """Apply a proposal that the user has agreed to. Return the exit code: 1 if a skill was skipped."""
    preview = preview_of(proposal) if arguments.json else None  # while what it replaces is still there
    done = commit(store, proposal, despite_use=True) if proposal.changes_something else None
    entry, outcome = (done.entry, done.outcome) if done else (None, None)
    if preview:
        output.json(
            {
                "changed": entry is not None,
                "id": entry.id if entry else None,
                "skills": proposal.names,
                "skipped": [{"name": name, "reason": str(why)} for name, why in proposal.skipped],
                "gains": preview.gains,
                "plan": preview._asdict(),
                "sync": outcome_json(outcome) if outcome else None,
            }
        )
    elif done and outcome:
        print_effects(outcome, done.problems_before, proposal.names, arguments.verbose)
        if entry is None:
            output.line("Another command has just done the same, so nothing was changed.")
        else:
            skipped = f", but {len(proposal.skipped):,} skipped, as listed above" if proposal.skipped else ""
            output.line(
                "The library is changed, but the errors above remain."
                if exit_code(outcome)
                else f"Done{skipped}.",
                "" if proposal.undoes else f" To take it back:  {Undo()}",
            )
    return int(bool(proposal.skipped or (outcome and exit_code(outcome))))
