"""Makes many choices at once, and takes the last such change back."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.base.codec import DecodeError, decode
from skilld.slim.choices import Choice, ChoiceError, project_path
from skilld.slim.costs import CostModel
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import damaged_error, read_document, write_document
from skilld.slim.faults import ChoiceChecker
from skilld.slim.formats import BulkChange, BulkRow, DecisionRow
from skilld.slim.suggestions import suggestion_for

ChoiceForRow = Callable[[DecisionRow], Choice | None]  # None leaves the row alone


class BulkResult(NamedTuple):
    chosen: int  # how many skills were set
    skipped: Sequence[ChoiceError]  # why each of the others could not be set


def choose_for_many(
    review: SkillReview, skill_ids: Iterable[str], decision: str, projects: Sequence[str], keep_decided: bool
) -> BulkResult:
    """Give the skills one decision. Each keeps the user's trigger words, or gets the suggested ones."""
    known_projects = review.known_projects()
    paths = list(dict.fromkeys(project_path(project, known_projects) for project in projects))

    def choice_for(row: DecisionRow) -> Choice:
        triggers = row["lastTriggerTerms"] or review.skills[row["skillId"]]["triggerTerms"]
        return Choice.of(decision, paths, triggers)

    return _choose_each(review, skill_ids, choice_for, keep_decided)


def _suggested_choice(review: SkillReview, row: DecisionRow, costs: CostModel) -> Choice | None:
    """Return the row's suggestion, with the user's own trigger words if there are any."""
    skill = review.skills[row["skillId"]].copy()
    skill["triggerTerms"] = row["lastTriggerTerms"] or skill["triggerTerms"]
    choice = suggestion_for(skill, costs).choice
    return None if choice.decision == "undecided" else choice


def open_suggestions(review: SkillReview, costs: CostModel) -> dict[str, Choice]:
    """Return the choices that `accept_suggestions` would try to make, by skill id."""
    return {
        row["skillId"]: choice
        for copies in review.rows_by_name.values()
        if all(row["decision"] == "undecided" and not row["rareCritical"] for row in copies)
        for row in copies
        if (choice := _suggested_choice(review, row, costs))
    }


def accept_suggestions(review: SkillReview, costs: CostModel) -> BulkResult:
    """Give each undecided skill the place that is suggested for it, if there is one."""
    return _choose_each(
        review, list(review.decisions), lambda row: _suggested_choice(review, row, costs), keep_decided=True
    )


def _choose_each(
    review: SkillReview, skill_ids: Iterable[str], choice_for: ChoiceForRow, keep_decided: bool
) -> BulkResult:
    """Set each skill that can be set, and record the change for `undo_bulk_change`."""
    checker = ChoiceChecker(review)
    changed: dict[str, BulkRow] = {}
    skipped: dict[str, ChoiceError] = {}  # by name, as copies are skipped together
    for skill_id in skill_ids:
        try:
            copies = review.copies(skill_id)
            is_kept = keep_decided and any(row["decision"] != "undecided" for row in copies)
            if skill_id in changed or is_kept or not (choice := choice_for(review.decisions[skill_id])):
                continue
            if any(row["rareCritical"] for row in copies):
                raise ChoiceError("critical", copies[0]["name"], "critical-in-bulk")
            checker.check(copies[0]["name"], choice)
        except ChoiceError as refusal:
            skipped[refusal.problem.subject] = refusal
            continue
        changed |= {row["skillId"]: {"before": row.copy(), "after": choice.to_json()} for row in copies}
        review.choose(skill_id, choice)
    if changed:
        change: BulkChange = {"auditId": review.inventory["auditId"], "rows": list(changed.values())}
        write_document(_change_file(review.folder), change)
    return BulkResult(len(changed), list(skipped.values()))


def _change_file(profile_folder: str) -> str:
    return f"{profile_folder}/last-bulk-change.json"


def forget_bulk_change(profile_folder: str) -> None:
    """Make the profile's last bulk change final."""
    with suppress(FileNotFoundError):
        os.unlink(_change_file(profile_folder))


def rows_to_undo(review: SkillReview) -> list[DecisionRow]:
    """Return the rows as they were before the last bulk change, but none that was chosen anew since."""
    path = _change_file(review.folder)
    change = read_document(path, BulkChange, "auditId", "rows")
    if change is None or change["auditId"] != review.inventory["auditId"]:
        return []
    choices = review.choices()
    try:
        rows = decode(BulkChange, change)["rows"]
    except DecodeError as failure:
        raise damaged_error(path) from failure
    return [
        row["before"]
        for row in rows
        if choices.get(row["before"]["skillId"]) == Choice.from_json(row["after"])
    ]


def undo_bulk_change(review: SkillReview) -> int:
    """Take back the last bulk change, and return the number of rows. Later notes and marks stay."""
    earlier_rows = rows_to_undo(review)
    for earlier in earlier_rows:
        row = review.decisions[earlier["skillId"]]
        row.update({**earlier, "notes": row["notes"], "rareCritical": row["rareCritical"]})
    if earlier_rows:
        review.complete = False
        forget_bulk_change(review.folder)
    return len(earlier_rows)
