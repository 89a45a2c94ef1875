"""`slim review`: saves the decisions that the user makes with flags or on the page. No skill changes."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skilld.base.paths import absolute
from skilld.base.problems import SkilldError
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.links.surveying import take_survey
from skilld.slim.choices import Choice, project_path, projects_called, split_projects
from skilld.slim.decisions import SkillReview, reviewing
from skilld.slim.documents import SlimFolders
from skilld.slim.faults import ChoiceChecker, check_confirmed
from skilld.slim.stages import check_ready_to_plan
from skilld.slim.triggers import split_words


class SkillChoice(NamedTuple):
    """A decision for all copies of the skill with this name."""

    name: str
    decision: str
    values: str  # its projects or its trigger words, as the user typed them
    confirmed: bool  # the user agrees to the move even if the skill is critical


def save_choices(
    store: Store,
    profile: str,
    *,
    critical_names: Iterable[str],
    choices: Iterable[SkillChoice],
    plugin_states: Iterable[tuple[str, str]],
    complete: bool,
) -> SkillReview:
    """Save all of these changes and return the review. If one is refused, none is saved."""
    with reviewing(SlimFolders(load_inputs(store).places), profile) as review:
        # The marks come first, so that they protect against the choices that come with them.
        for name in critical_names:
            review.mark_critical(review.id_of(name), True)
        for choice in choices:
            _decide(review, review.id_of(choice.name), choice.decision, choice.values, choice.confirmed)
        for plugin_id, state in plugin_states:
            review.switch_plugin(plugin_id, state)
        if complete:
            complete_review(store, review)
    return review


@contextmanager
def editing(slim_folders: SlimFolders, profile: str, audit_id: str) -> Iterator[SkillReview]:
    """Yield the review to a page that shows this audit, and then save it. Raise if there is a newer audit."""
    with reviewing(slim_folders, profile) as review:
        if audit_id != review.inventory["auditId"]:
            raise SkilldError("new-audit", "audit", "There is a newer audit.", "Reload the page.")
        yield review


def _decide(review: SkillReview, skill_id: str, decision: str, values: str, confirmed: bool) -> None:
    """Record a finished choice, or raise if it cannot be carried out. `values` are as they were typed."""
    copies = review.copies(skill_id)
    checker = ChoiceChecker(review)
    projects = (_typed_project(text, checker.known_projects) for text in split_projects(values))
    choice = Choice.of(decision, list(dict.fromkeys(projects)), split_words(values))
    checker.check(copies[0]["name"], choice)
    confirmed_earlier = any(row["rareCriticalConfirmed"] and row["decision"] == decision for row in copies)
    review.choose(skill_id, choice, confirmed=confirmed or confirmed_earlier)
    check_confirmed(copies)


def _typed_project(text: str, known_projects: Collection[str]) -> str:
    """Return the project's path. In a terminal, a text that names no project may be a relative path."""
    is_relative_path = not projects_called(text, known_projects) and os.path.isdir(text)
    return project_path(absolute(text) if is_relative_path else text, known_projects)


def draft_choice(review: SkillReview, skill_id: str, choice: Choice, confirmed: bool) -> None:
    """Record a choice as far as the user has got with it, so that nothing typed is lost."""
    known_projects = review.known_projects()
    paths = dict.fromkeys(project_path(text, known_projects) for text in choice.projects)
    review.choose(skill_id, choice._replace(projects=tuple(paths)), confirmed=confirmed)


def complete_review(store: Store, review: SkillReview) -> None:
    """Mark the review as complete, or raise whatever `slim plan` would."""
    check_ready_to_plan(take_survey(load_inputs(store), store), review)
    review.complete = True
