"""`slim review`: saves the decisions that the user makes with flags or on the page. No skill changes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilld.problems import SkilldError
from skilld.slim.decisions import SkillReview, reviewing
from skilld.slim.documents import SlimFolders


class SkillChoice(NamedTuple):
    """A decision for all copies of the skill with this name."""

    name: str
    decision: str
    values: Sequence[str]  # its projects or its trigger words
    confirmed: bool  # the user agrees to the move even if the skill is critical


class PageEdit(NamedTuple):
    """One change that was made on the review page."""

    audit_id: str  # of the audit that the page shows
    kind: str  # decide, many, critical, notes, plugin or complete
    id: str  # of the skill or the plugin; for `many`, the ids of skills with spaces between them
    text: str  # the notes, the plugin's state, or projects or trigger words with commas between them
    decision: str  # for `decide` and `many`
    confirmed: bool  # for `decide`
    critical: bool  # for `critical`


def save_choices(
    slim_folders: SlimFolders,
    profile: str,
    *,
    critical_names: Iterable[str],
    choices: Iterable[SkillChoice],
    plugin_states: Iterable[tuple[str, str]],
    complete: bool,
) -> SkillReview:
    """Save all of these changes and return the review. If one is refused, none is saved."""
    with reviewing(slim_folders, profile) as review:
        # The marks come first, so that they protect against the choices that come with them.
        for name in critical_names:
            for skill_id in review.ids_of(name):
                review.mark_critical(skill_id, True)
        for choice in choices:
            for skill_id in review.ids_of(choice.name):
                review.decide(skill_id, choice.decision, choice.values, choice.confirmed)
        for plugin_id, state in plugin_states:
            review.switch_plugin(plugin_id, state)
        if complete:
            review.complete = True
    return review


def save_page_edit(slim_folders: SlimFolders, profile: str, edit: PageEdit) -> tuple[SkillReview, int]:
    """Save one change, and return the review and how many rows were set. Raise if there is a newer audit."""
    values = edit.text.replace("\N{FULLWIDTH COMMA}", ",").split(",")
    count = 1
    with reviewing(slim_folders, profile) as review:
        if edit.audit_id != review.inventory["auditId"]:
            raise SkilldError("new-audit", "audit", "There is a newer audit.", "Reload the page.")
        if edit.kind == "decide":
            review.decide(edit.id, edit.decision, values, edit.confirmed)
        elif edit.kind == "many":
            count = review.decide_many(edit.id.split(), edit.decision, values)
        elif edit.kind == "critical":
            review.mark_critical(edit.id, edit.critical)
        elif edit.kind == "notes":
            review.set_notes(edit.id, edit.text)
        elif edit.kind == "plugin":
            review.switch_plugin(edit.id, edit.text)
        elif edit.kind == "complete":
            review.complete = True
    return review, count
