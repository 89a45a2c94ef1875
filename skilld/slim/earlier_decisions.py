"""Carries saved decisions over to a new audit, in which skills may have changed, moved or been adopted."""

from collections.abc import Sequence
from typing import NamedTuple

from skilld.slim.choices import Choice
from skilld.slim.formats import DecisionRow, EarlierChoice, SkillRow


class CarriedDecisions(NamedTuple):
    rows: dict[str, DecisionRow]  # one for each skill, by its id
    absent: list[DecisionRow]  # those of skills that are gone or disabled, and may come back


def carry_over(skills: Sequence[SkillRow], saved: Sequence[DecisionRow]) -> CarriedDecisions:
    """Give each skill what was saved for it.

    A skill's id follows from its path. So a saved row whose id is gone goes to the skills of its name.
    """
    ids = {skill["skillId"] for skill in skills}
    by_id = {row["skillId"]: [row] for row in saved}
    unclaimed_by_name: dict[str, list[DecisionRow]] = {}
    for row in saved:
        if row["skillId"] not in ids:
            unclaimed_by_name.setdefault(row["name"].casefold(), []).append(row)
    rows = {}
    for skill in skills:
        its_rows = [*by_id.get(skill["skillId"], ()), *unclaimed_by_name.get(skill["name"].casefold(), ())]
        rows[skill["skillId"]] = _merged_row(skill, its_rows)
    names = {skill["name"].casefold() for skill in skills}
    absent = [
        row
        for name, unclaimed in unclaimed_by_name.items()
        for row in unclaimed
        if name and name not in names and _holds_anything(row)
    ]
    return CarriedDecisions(rows, absent)


def _holds_anything(row: DecisionRow) -> bool:
    return bool(row["decision"] != "undecided" or row["notes"] or row["rareCritical"] or row["earlierChoice"])


def _merged_row(skill: SkillRow, saved: Sequence[DecisionRow]) -> DecisionRow:
    """Return the skill's row. Notes and critical marks always stay, and a decision only if it still holds."""
    row: DecisionRow = {
        "skillId": skill["skillId"],
        "name": skill["name"],
        "contentHash": skill["contentHash"],
        **Choice("undecided").to_json(),
        "lastProjects": next((each["lastProjects"] for each in saved if each["lastProjects"]), []),
        "lastTriggerTerms": next(
            (each["lastTriggerTerms"] for each in saved if each["lastTriggerTerms"]), []
        ),
        "rareCritical": any(each["rareCritical"] for each in saved) if saved else skill["rareCritical"],
        "rareCriticalConfirmed": False,
        "notes": "\n".join(dict.fromkeys(each["notes"] for each in saved if each["notes"])),
        "needsReview": any(each["needsReview"] for each in saved),
        "earlierChoice": next((each["earlierChoice"] for each in saved if each["earlierChoice"]), None),
        "restoredAt": skill["restoredAt"],
    }
    decided = [each for each in saved if each["decision"] != "undecided"]
    if not decided:
        return row
    unchanged = next((each for each in decided if each["contentHash"] == skill["contentHash"]), None)
    was_restored = skill["restoredAt"] not in (None, (unchanged or decided[0])["restoredAt"])
    if unchanged and not was_restored:
        return {
            **row,
            **Choice.from_json(unchanged).to_json(),
            "rareCriticalConfirmed": unchanged["rareCriticalConfirmed"],
            "needsReview": False,
            "earlierChoice": None,
        }
    earlier: EarlierChoice = {
        **Choice.from_json(unchanged or decided[0]).to_json(),
        "cause": "restored" if was_restored else "changed",
    }
    is_critical = row["rareCritical"] or skill["rareCritical"]
    return {**row, "rareCritical": is_critical, "needsReview": True, "earlierChoice": earlier}
