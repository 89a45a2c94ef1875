"""Makes many choices at once, and takes the last such change back."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Annotated, NamedTuple

from skilld.base.codec import Key
from skilld.slim.choices import Choice, ChoiceError, project_path
from skilld.slim.costs import CostModel
from skilld.slim.decisions import DecisionRow, SkillReview
from skilld.slim.documents import read_document, write_document

_FILE = "last-bulk-change.json"


class _ChangedRow(NamedTuple):
    before: DecisionRow
    after: Choice


class _BulkChange(NamedTuple):
    audit_id: Annotated[str, Key("auditId")]
    rows: list[_ChangedRow]


class BulkResult(NamedTuple):
    chosen: int = 1  # how many skills were set
    skipped: Sequence[ChoiceError] = ()  # why each of the others could not be set


def choose_for_many(
    review: SkillReview, skill_ids: Iterable[str], decision: str, projects: Sequence[str], keep_decided: bool
) -> BulkResult:
    """Give the skills one decision. Each keeps the user's trigger words, or gets the suggested ones."""
    known_projects = review.known_projects()
    paths = [project_path(project, known_projects) for project in projects]

    def choice_for(row: DecisionRow) -> Choice:
        return Choice.of(decision, paths, review.triggers_for(row.id))

    return _choose_each(review, skill_ids, choice_for, keep_decided)


def open_suggestions(review: SkillReview, costs: CostModel) -> dict[str, Choice]:
    """Return the suggestion for each undecided skill that has one, by its id, with the user's own words."""
    undecided = (
        row for row in review.rows.values() if not any(each.choice.is_made for each in review.copies(row.id))
    )
    choices = {row.id: costs.advice(review.skills[row.id], row.last_triggers)[0] for row in undecided}
    return {skill_id: choice for skill_id, choice in choices.items() if choice.is_made}


def accept_suggestions(review: SkillReview, costs: CostModel) -> BulkResult:
    choices = open_suggestions(review, costs)
    return _choose_each(review, choices, lambda row: choices[row.id], keep_decided=True)


def _choose_each(
    review: SkillReview, ids: Iterable[str], choice_for: Callable[[DecisionRow], Choice], keep_decided: bool
) -> BulkResult:
    """Set each skill that can be set, and record the change for `undo_bulk_change`."""
    changed: dict[str, _ChangedRow] = {}
    skipped: dict[str, ChoiceError] = {}  # by name, as copies are skipped together
    for skill_id in ids:
        try:
            copies = review.copies(skill_id)
            if skill_id in changed or (keep_decided and any(row.choice.is_made for row in copies)):
                continue
            if any(row.critical for row in copies):
                raise ChoiceError("critical", copies[0].name, "critical-in-bulk")
            choice = choice_for(review.rows[skill_id])
            review.check_choice(copies[0].name, choice)
        except ChoiceError as refusal:
            skipped[refusal.problem.subject] = refusal
            continue
        changed |= {row.id: _ChangedRow(row, choice) for row in copies}
        review.choose(skill_id, choice)
    if changed:
        write_document(
            _BulkChange(review.inventory.audit_id, list(changed.values())), f"{review.folder}/{_FILE}"
        )
    return BulkResult(len(changed), list(skipped.values()))


def forget_bulk_change(profile_folder: str) -> None:
    """Make the profile's last bulk change final."""
    with suppress(FileNotFoundError):
        os.unlink(f"{profile_folder}/{_FILE}")


def rows_to_undo(review: SkillReview) -> list[DecisionRow]:
    """Return the rows as they were before the last bulk change, with their present notes and marks.

    A skill whose place was chosen anew since is left out.
    """
    change = read_document(f"{review.folder}/{_FILE}", _BulkChange)
    if change is None or change.audit_id != review.inventory.audit_id:
        return []
    return [
        before._replace(notes=row.notes, critical=row.critical)
        for before, after in change.rows
        if (row := review.rows.get(before.id)) and row.choice == after
    ]


def undo_bulk_change(review: SkillReview) -> BulkResult:
    if rows := rows_to_undo(review):
        review.replace_rows(rows)
        forget_bulk_change(review.folder)
    return BulkResult(len(rows))
