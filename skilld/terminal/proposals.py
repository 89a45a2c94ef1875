"""Shows a library command's proposal, asks, carries it out and reports."""

import argparse
import sys
import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from functools import partial
from typing import NamedTuple

from skilld.base.lines import Style
from skilld.base.requests import Undo
from skilld.base.text import Batch, SkillLine, plural, some_of
from skilld.checks.leaks.findings import finding_groups
from skilld.checks.lint.rules import FIXED_PATH, note_groups
from skilld.links.store import Store
from skilld.operations.committing import commit, in_use_warnings
from skilld.operations.operation import Operation, preview_of
from skilld.terminal import output
from skilld.terminal.arguments import add_json, add_verbose, see_all
from skilld.terminal.asking import add_yes, confirm, refuse_unless_expected
from skilld.terminal.passes import exit_code, outcome_json, print_effects

_DIFF_STYLES = {"+": Style.GOOD, "-": Style.BAD, "@": Style.DIM}
_MOST_NAMES = 60
_WIDTH = 96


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
    output.lines(proposal.lines if arguments.verbose else shortened(proposal.lines, gaining))
    print_diff(proposal.diff)
    is_short = not arguments.verbose and _has_scanned_batch(proposal.lines)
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


class _Row(NamedTuple):
    first: SkillLine
    below: list[str]


def shortened(lines: Sequence[str], grave: Collection[str]) -> Iterator[str]:
    """Yield the lines with each batch of skills in the place of its first, and the grave skills on top."""
    blocks: list[list[str]] = []
    for line in lines:
        if blocks and _belongs_to(blocks[-1][0], line):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    batches: dict[Batch, list[_Row]] = {}
    for first, *below in blocks:
        if isinstance(first, SkillLine):
            row = _Row(first, [f"  {line}" for line in below if line not in first.covered])
            batches.setdefault(first.batch, []).append(row)
    for first, *below in blocks:
        if not isinstance(first, SkillLine) or len(rows := batches[first.batch]) == 1:
            yield from (first, *below)
        elif first is rows[0].first:
            heading = f"{first.batch.verb} {plural(len(rows), 'skill')} {first.batch.rest}:"
            table = _table(sorted(rows, key=lambda row: row.first.name not in grave), first.batch.is_scanned)
            yield from (" " * _indent(first) + line for line in (heading, *table))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _belongs_to(first: str, line: str) -> bool:
    return isinstance(first, SkillLine) and (line in first.covered or _indent(line) > _indent(first))


def _has_scanned_batch(lines: Sequence[str]) -> bool:
    """Tell whether `shortened` leaves out the files and hosts of some skills."""
    counts = Counter(line.batch for line in lines if isinstance(line, SkillLine))
    return any(batch.is_scanned and count > 1 for batch, count in counts.items())


def _table(rows: Sequence[_Row], has_all: bool) -> Iterator[str]:
    """Yield a line for each row. Without `has_all`, those that are only a name share their lines."""
    names = some_of([row.first.name for row in rows if not (has_all or row.below)], _MOST_NAMES)
    if not has_all and sum(not row.below for row in rows) > _MOST_NAMES:
        names += ". To see them all, add -v."
    yield from (f"  {line}" for line in textwrap.wrap(names, _WIDTH, break_on_hyphens=False))
    width = max(len(row.first.name) for row in rows)
    for first, below in rows:
        if has_all or below:
            yield f"  {first.name:{width}}  {first.remark}"
            yield from below
