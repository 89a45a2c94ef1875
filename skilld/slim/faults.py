"""Finds the choices of a review that cannot be carried out. A review that has one cannot be completed."""

from collections.abc import Mapping, Sequence

from skilld.base.problems import SkilldError
from skilld.base.text import quote, some_of
from skilld.config.policy import SlimPlace
from skilld.slim.choices import NOT_GLOBAL, Choice, ChoiceError, check_chosen_project, present_choice
from skilld.slim.decisions import SkillReview
from skilld.slim.formats import DecisionRow

_LONGEST_TRIGGER = 40


class ChoiceChecker:
    """Checks the choices of one review. It looks at each project's folder only once."""

    def __init__(self, review: SkillReview) -> None:
        self.known_projects = review.known_projects()
        self._good_projects: set[str] = set()

    def check(self, name: str, choice: Choice) -> None:
        """Raise if the choice's trigger words or projects will not do."""
        if choice.decision == "trigger":
            if not 2 <= len(choice.triggers) <= 5:
                raise ChoiceError("bad-decision", name, "word-count")
            if any(len(word) > _LONGEST_TRIGGER for word in choice.triggers):
                raise ChoiceError("bad-decision", name, "long-word")
        if choice.decision == "project" and not choice.projects:
            raise ChoiceError("bad-project", name, "no-project")
        for project in choice.projects:
            if project not in self._good_projects:
                check_chosen_project(name, project, self.known_projects)
                self._good_projects.add(project)


def check_confirmed(copies: Sequence[DecisionRow]) -> None:
    """Raise if a critical skill would leave the global list, and the user has not confirmed that."""
    is_critical = any(row["rareCritical"] for row in copies)
    for row in copies:
        if is_critical and row["decision"] in NOT_GLOBAL and not row["rareCriticalConfirmed"]:
            remedy = f"To confirm it, give --set again, with:  --confirm {quote(row['name'])}"
            raise ChoiceError("critical", row["name"], "unconfirmed", remedy)


def find_faults(review: SkillReview, placements: Mapping[str, SlimPlace]) -> dict[str, ChoiceError]:
    """Return the first fault of each skill that has one, by its case-folded name.

    A skill that stays where it is needs no check of its projects, so an unplugged disk holds up no plan.
    """
    checker = ChoiceChecker(review)
    faults = {}
    for key, copies in review.rows_by_name.items():
        decided = [row for row in copies if row["decision"] != "undecided"]
        if not decided:
            continue
        skill, choice = review.skills[decided[0]["skillId"]], Choice.from_json(decided[0])
        try:
            if len({(row["decision"], *row["projects"]) for row in decided}) > 1:
                raise ChoiceError("bad-decision", skill["name"], "copies-differ")
            was_placed_so = choice == present_choice(skill, placements)
            if not was_placed_so or _critical_mark_changes(decided[0], placements.get(key)):
                checker.check(skill["name"], choice)
            check_confirmed(copies)
        except ChoiceError as fault:
            faults[key] = fault
    return faults


def _critical_mark_changes(row: DecisionRow, placement: SlimPlace | None) -> bool:
    return row["rareCritical"] != bool(placement and placement.critical)


def refuse_faults(review: SkillReview, placements: Mapping[str, SlimPlace]) -> None:
    """Raise if the review has a fault. The error explains the first, and names the skills of the others."""
    faults = [fault.problem for fault in find_faults(review, placements).values()]
    if not faults:
        return
    first, *others = faults
    message = first.message
    if others:
        message += f" The choices for {some_of([fault.subject for fault in others])} need a change too."
    raise SkilldError(first.code, first.subject, message, first.remedy)
