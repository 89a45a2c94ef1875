"""Shows the planned updates, lets the user resolve conflicts and choose among them, and applies those."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from skilld.actions.update import EditPolicy, UpdatePlan, hold_back_if_gaining
from skilld.capabilities.wording import gain_lines, kinds_text
from skilld.cli import output
from skilld.cli.asking import agrees, ask, can_ask
from skilld.cli.drafts import discard_draft, new_draft, run_editor
from skilld.cli.proposals import (
    apply_and_report,
    confirm_operation,
    print_diff,
    print_proposal,
    stdout_unless_json,
)
from skilld.engine.store import Store
from skilld.library.drafts import with_lint_notes
from skilld.library.in_use import hold_back_if_in_use
from skilld.library.merging import Side, first_marker_line
from skilld.library.name_clashes import with_name_clashes
from skilld.library.operation import LibraryContext, Operation, combine, journal_command, skipped_part
from skilld.library.project_links import for_project
from skilld.library.sources.offers import Offer
from skilld.library.updating import SkillUpdate, merge_skill
from skilld.lines import Style
from skilld.problems import Remedy, SkilldError
from skilld.requests import Install, Update, exactly
from skilld.system.files import read_file
from skilld.system.paths import tilde
from skilld.text import join_words, some_of


def add_conflict_flags(group: "argparse._MutuallyExclusiveGroup") -> None:
    group.add_argument(
        "--mine", dest="winner", action="store_const", const=Side.MINE, help="in a conflict, keep your lines"
    )
    group.add_argument(
        "--theirs",
        dest="winner",
        action="store_const",
        const=Side.THEIRS,
        help="in a conflict, take the new lines",
    )


def edit_policy(arguments: argparse.Namespace) -> EditPolicy:
    return EditPolicy(winner=arguments.winner, overwrite=getattr(arguments, "force", False))


def print_new(offers: Sequence[Offer]) -> None:
    """Print one line for each source that has gained skills."""
    by_source: dict[str, list[str]] = {}
    for offer in offers:
        by_source.setdefault(offer.origin.short, []).append(offer.name)
    for source, names in by_source.items():
        output.line(f"New in {source}: {some_of(list(dict.fromkeys(names)), 8)}.")


def review_and_apply(
    arguments: argparse.Namespace, store: Store, context: LibraryContext, plan: UpdatePlan, command: str
) -> int:
    """Take the user through a plan, and return the exit code. `command` is `update` or `install`."""
    review = _Review(arguments, context, command)
    try:
        with stdout_unless_json(arguments):
            proposal = review.run(plan)
        code = apply_and_report(arguments, store, proposal)
        for name in proposal.names:
            for path in review.drafts.pop(name, ()):
                discard_draft(path)
        return code
    finally:
        for path in (path for paths in review.drafts.values() for path in paths):
            output.line(f"Your draft is kept:  {tilde(path)}", stream=sys.stderr)


class _Choice(NamedTuple):
    """A change that the user may take or leave."""

    update: SkillUpdate | None  # None if the part is no new version of an installed skill
    part: Operation


def _rank(part: Operation) -> tuple[bool, bool]:
    """Sort the parts that gain something grave first, and those that gain nothing last."""
    return not any(gain.grave for _, gain in part.gains), not part.gains


class _Review:
    def __init__(self, arguments: argparse.Namespace, context: LibraryContext, command: str) -> None:
        self._arguments = arguments
        self._context = context
        self._command = command
        self._only_safe = getattr(arguments, "safe", False)
        self._is_interactive = (
            can_ask() and not (arguments.yes or self._only_safe) and arguments.expect is None
        )
        self.drafts: dict[str, list[str]] = {}  # the files that the user has edited, by the skill's name

    def run(self, plan: UpdatePlan) -> Operation:
        """Return the proposal that the user has agreed to. Raise if they decline."""
        updates = [
            self._resolve(each) if each.conflicts and self._is_interactive else each for each in plan.updates
        ]
        ready = [_Choice(each, each.part(self._context.verbose)) for each in updates if not each.conflicts]
        ready.sort(key=lambda each: _rank(each.part))
        rest = list(plan.rest)
        if self._only_safe:
            parts = hold_back_if_in_use([hold_back_if_gaining(each.part) for each in ready])
            ready = [each._replace(part=part) for each, part in zip(ready, parts, strict=True)]
            rest = [hold_back_if_gaining(part) for part in rest]
        rest += (self._conflict_part(update) for update in updates if update.conflicts)
        proposal = self._combined([each.part for each in ready], rest)
        shows_diff = getattr(self._arguments, "diff", False)
        if shows_diff or self._arguments.json:
            diffs = (update.conflict_diff() if update.conflicts else update.diff() for update in updates)
            proposal = proposal._replace(diff=tuple(line for diff in diffs for line in diff))
        shown = proposal if shows_diff else proposal._replace(diff=())
        print_proposal(self._arguments, with_name_clashes(self._context, shown))
        print_new(plan.report.new)
        if ready and self._is_interactive and proposal.changes_something:
            return self._choose(ready, rest)
        confirm_operation(self._arguments, proposal, needs_yes=not self._only_safe)
        return proposal

    def _choose(self, ready: Sequence[_Choice], rest: Sequence[Operation]) -> Operation:
        """Ask about each update that gains something, and then about all the other changes together."""
        gaining = [each for each in ready if each.part.gains]
        others = [each for each in ready if not each.part.gains]
        others += (_Choice(None, part) for part in rest if part.changes_something)
        taken = [each for each in gaining if self._is_gain_wanted(each)]
        if others:
            names = some_of([name for each in others for name in each.part.names], 8)
            question = f"Take the rest ({names})?" if gaining else "Take all of this?"
            answer = ask(f"{question} Or answer o to go one by one, and see each diff. [y/N]").lower()
            if answer in ("y", "yes", "a", "all"):
                taken += others
            elif answer.startswith("o"):
                taken += filter(self._is_wanted, others)
        if not taken:
            raise SkilldError("declined", "command", "Nothing was changed.", "Answer y to go ahead.")
        return self._combined(
            [each.part for each in taken if each.update],
            [
                *(each.part for each in taken if not each.update),
                *(p for p in rest if not p.changes_something),
            ],
        )

    def _combined(self, updated: Sequence[Operation], rest: Sequence[Operation]) -> Operation:
        proposal = combine("", [*updated, *rest])
        command = journal_command(self._command, [folder for folder, _ in proposal.locked])
        linted = [*updated, *rest] if self._arguments.verbose else rest
        proposal = with_lint_notes(self._context, proposal._replace(command=command), linted)
        return for_project(self._context, proposal, repair=self._command == "install")

    def _is_gain_wanted(self, choice: _Choice) -> bool:
        kinds = kinds_text([gain for _, gain in choice.part.gains])
        answer = ask(f"{choice.part.names[0]} gains {kinds}. Take it? Or answer d to see the diff. [y/N]")
        return self._is_wanted(choice) if answer.lower().startswith("d") else answer.lower() in ("y", "yes")

    def _is_wanted(self, choice: _Choice) -> bool:
        if choice.update:
            with output.paged():
                print_diff(choice.update.diff())
        for line in choice.part.lines:
            output.line(line)
        return agrees(f"Take {choice.part.names[0]}?")

    def _conflict_part(self, update: SkillUpdate) -> Operation:
        folder = update.version.folder
        again = Update(exactly(folder)) if self._command == "update" else Install()
        gains = update.gains()
        lines = (f"The new version of {folder}:", *gain_lines(gains, self._context.verbose)) if gains else ()
        why = Remedy(
            f"{_conflict_text(update)} It stays as it is.",
            "Keep your lines",
            again._replace(winner=Side.MINE),
            "Take the new ones",
            again._replace(winner=Side.THEIRS),
            f"For an editor, run it on a terminal without {'--safe' if self._only_safe else '--yes'}.",
        )
        skipped = skipped_part(folder, str(why))
        return skipped._replace(
            lines=lines, gains=tuple((update.version.source.name, each) for each in gains)
        )

    def _resolve(self, update: SkillUpdate) -> SkillUpdate:
        """Ask how to resolve a skill's conflicts, and return the update with them resolved, or as it is."""
        assert update.merge is not None
        for place, lines in update.conflict_excerpts():
            output.heading(place)
            for line in lines:
                output.verbatim(
                    line, Style.WARN if line.startswith(("<<<<<<<", "=======", ">>>>>>>")) else None
                )
        output.line(("conflict", Style.WARN), f" {update.version.folder}: {_conflict_text(update)}")
        can_edit = all(text is not None for text in update.conflicts.values())
        choices = ["theirs", "mine", *(["editor"] if can_edit else []), "skip"]
        files: dict[str, str] = {}
        while answer := ask(
            f"Take [t]heirs, keep [m]ine, {'open an [e]ditor, ' if can_edit else ''}or skip it? [skip]"
        ):
            choice = next((each for each in choices if each.startswith(answer.lower())), None)
            if choice == "skip":
                break
            if choice in (Side.MINE, Side.THEIRS):
                return merge_skill(
                    self._context, update.version, update.merge.base, Side(choice), resolved={}
                )
            if choice is None:
                output.line(f"Answer {join_words([each[0] for each in choices], 'or')}.", stream=sys.stderr)
            elif resolved := self._edit(update, files):
                return merge_skill(self._context, update.version, update.merge.base, None, resolved)
        return update

    def _edit(self, update: SkillUpdate, files: dict[str, str]) -> dict[str, bytes] | None:
        """Open each file that has a conflict in the editor, and return their texts if no marker is left.

        `files` has the draft of each from an earlier try, and gets the new ones.
        """
        assert update.merge is not None
        resolved = {}
        for name, text in update.conflicts.items():
            if name not in files:
                files[name] = new_draft(self._context.places, os.path.basename(name), text or b"")
                self.drafts.setdefault(update.version.source.name, []).append(files[name])
            try:
                run_editor(files[name])
            except SkilldError as failure:
                output.line(failure.problem.message)
                return None
            resolved[name] = read_file(files[name])
            if line := first_marker_line(resolved[name], update.merge, name):
                output.line(f"{name} still has a conflict marker, at line {line}.")
                return None
        return resolved


def _conflict_text(update: SkillUpdate) -> str:
    names = some_of(sorted(update.conflicts))
    if update.merge and update.merge.base is None:
        return f"The new version differs from yours in {names}, and what was installed is no longer known."
    return f"Your edits conflict with the new version in {names}."
