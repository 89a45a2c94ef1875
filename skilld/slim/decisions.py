"""Keeps the review: the user's decisions about the latest audit. Saving them changes no skill."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, NamedTuple

from skilld.agents.settings import names_in
from skilld.base import locks, migrations
from skilld.base.clock import iso
from skilld.base.codec import Key, Mark, encode
from skilld.base.paths import absolute
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command
from skilld.base.text import did_you_mean, quote, some_of
from skilld.links.survey import Inputs, Survey
from skilld.skills.manual import is_manual
from skilld.slim.choices import (
    DECISIONS,
    NOT_GLOBAL,
    ON_DEMAND,
    Choice,
    ChoiceError,
    checked_project,
    is_full_path,
    placement_of,
    present_choice,
    projects_called,
)
from skilld.slim.documents import Json, SlimFolders, as_document, next_number, read_document, write_document
from skilld.slim.instances import all_instances, revision
from skilld.slim.inventory import SkillRow, latest_inventory, stored_inventory

KEPT_VERSIONS = 50
_LONGEST_NOTES = 2000
_LONGEST_TRIGGER = 40
# The keys that no plan depends on. They stay out of the digest, so a stored plan holds when one is added.
_PAGE_KEYS = ("absentSkills", "name", "lastProjects", "lastTriggerTerms", "earlierChoice", "restoredAt")


class EarlierChoice(NamedTuple):
    choice: Annotated[Choice, Mark.INLINE]
    cause: str  # why it no longer holds: the skill was `changed` or `restored`


class DecisionRow(NamedTuple):
    id: Annotated[str, Key("skillId")]
    name: str
    hash: Annotated[str | None, Key("contentHash")]
    choice: Annotated[Choice, Mark.INLINE]
    # What the user last gave. These stay while another place is chosen.
    last_projects: Annotated[tuple[str, ...], Key("lastProjects")]
    last_triggers: Annotated[tuple[str, ...], Key("lastTriggerTerms")]
    critical: Annotated[bool, Key("rareCritical")]
    confirmed: Annotated[bool, Key("rareCriticalConfirmed")]  # this critical skill may stop being global
    notes: str
    needs_review: Annotated[bool, Key("needsReview")]  # a decision was dropped, as it no longer holds
    earlier: Annotated[EarlierChoice | None, Key("earlierChoice")]  # that decision
    # The skill's last restore, as the audit that this row was made for knew it.
    restored_at: Annotated[str | None, Key("restoredAt")] = None


class Decisions(NamedTuple):
    """The content of decisions.json."""

    audit_id: Annotated[str, Key("auditId")]
    revision: Annotated[str, Key("inventoryRevision")] = ""
    status: Annotated[str, Key("reviewStatus")] = "draft"
    decisions: Sequence[DecisionRow] = ()
    absent: Annotated[Sequence[DecisionRow], Key("absentSkills")] = ()  # kept for skills that may come back
    plugins: dict[str, str] = {}  # `on` or `off`, by the plugin's id
    saved_at: Annotated[str, Key("savedAt"), Mark.SPARSE] = ""


def saved_decisions(folders: SlimFolders, profile_folder: str) -> Decisions | None:
    def upgraded(saved: Json) -> Json:
        return migrations.decisions(saved, DECISIONS, lambda audit: encode(stored_inventory(folders, audit)))

    return read_document(f"{profile_folder}/decisions.json", Decisions, upgraded)


class SkillReview:
    """The decisions of one profile. Each change makes it a draft again, and lasts only after `save`.

    A draft may hold a choice that is not ready, such as a single trigger word. `faults` finds those.
    """

    def __init__(self, inputs: Inputs, profile: str) -> None:
        folders = SlimFolders(inputs.places)
        self.inputs = inputs
        self.inventory = latest_inventory(folders)
        self.skills = {skill.instance.id: skill for skill in self.inventory.skills}
        self.folder = folders.profile(profile)
        self.path = f"{self.folder}/decisions.json"
        saved = saved_decisions(folders, self.folder) or Decisions(audit_id="")
        # `rows` has one for each skill that the user can place, by its id.
        self.rows, self.absent = _carry_over(self.inventory.placeable, saved.decisions)
        installed = self.inventory.installed_plugins
        self.plugins = {plugin: state for plugin, state in saved.plugins.items() if plugin in installed}
        # A new audit brings new evidence, so the user must complete the review again.
        self.complete = saved.audit_id == self.inventory.audit_id and saved.status == "complete"
        # A placement is by name, so all copies of a found skill share their choice and their critical mark.
        self._ids_by_name: dict[str, list[str]] = {}
        for row in self.rows.values():
            self._ids_by_name.setdefault(row.name.casefold(), []).append(row.id)
        self._good_projects: set[str] = set()  # so that each folder is looked at only once

    def choices(self) -> dict[str, Choice]:
        """Return the choice for each skill that the user can place, by its id."""
        return {row.id: row.choice for row in self.rows.values()}

    def one_row_per_name(self) -> Iterator[DecisionRow]:
        for ids in self._ids_by_name.values():
            rows = self.copies(ids[0])
            yield next((row for row in rows if row.choice.is_made), rows[0])

    def known_projects(self) -> set[str]:
        """Return the projects that can be picked by name: those of the audit, and those chosen so far."""
        chosen = {path for row in self.rows.values() for path in row.choice.projects if is_full_path(path)}
        return {*self.inventory.project_paths, *filter(os.path.isdir, map(absolute, chosen))}

    def id_of(self, name: str) -> str:
        """Return the id of a skill of this name, if possible of one that the user can place."""
        ids = self._ids_by_name.get(name.casefold())
        ids = ids or [key for key, skill in self.skills.items() if skill.name.casefold() == name.casefold()]
        if not ids:
            names = (skill.name for skill in self.skills.values())
            remedy = did_you_mean(name, names, Remedy("Audit again", Command("slim audit")))
            raise SkilldError("unknown-skill", name, f"{name} is not in the audit.", remedy)
        return ids[0]

    def copies(self, skill_id: str) -> list[DecisionRow]:
        """Return the rows of this skill and of the others of its name. Raise if the skill is read-only."""
        if skill_id not in self.skills:
            raise ChoiceError("read-only", skill_id, "not-audited")
        skill = self.skills[skill_id]
        if skill_id not in self.rows:
            raise ChoiceError("read-only", skill.name, "read-only", reason=skill.instance.reason)
        return [self.rows[each] for each in self._ids_by_name[skill.name.casefold()]]

    def triggers_for(self, skill_id: str) -> Sequence[str]:
        """Return the trigger words that the user last gave this skill, or else the suggested ones."""
        row = self.rows.get(skill_id)
        return (row.last_triggers if row else ()) or self.skills[skill_id].triggers

    def is_pending(self, row: DecisionRow) -> bool:
        """Tell whether the decision moves the skill, or changes its critical mark."""
        placement = placement_of(self.inputs.policy, row.name)
        present = (present_choice(self.inputs.policy, row.name), bool(placement and placement.critical))
        return row.choice.is_made and (row.choice, row.critical) != present

    # Changes

    def replace_rows(self, rows: Iterable[DecisionRow]) -> None:
        self.rows |= {row.id: row for row in rows}
        self.complete = False

    def choose(self, skill_id: str, choice: Choice, *, confirmed: bool = False) -> None:
        """Record a choice. With `confirmed`, the user agrees to it although the skill is critical."""
        rows = self.copies(skill_id)
        if choice.decision not in DECISIONS:
            name = rows[0].name
            remedy = "Choose global, on-demand, project:PATH or trigger:WORD,WORD."
            raise SkilldError("bad-decision", name, f"{name} cannot be set to {choice.decision}.", remedy)
        needs_confirmation = choice.decision in NOT_GLOBAL and any(row.critical for row in rows)
        self.replace_rows(
            row._replace(
                choice=choice,
                confirmed=needs_confirmation and confirmed,
                last_projects=choice.projects if choice.decision == "project" else row.last_projects,
                last_triggers=choice.triggers if choice.decision == "trigger" else row.last_triggers,
                needs_review=row.needs_review and not choice.is_made,
                earlier=None if choice.is_made else row.earlier,
            )
            for row in rows
        )

    def mark_critical(self, skill_id: str, critical: bool) -> None:
        rows = self.copies(skill_id)
        self.replace_rows(
            row._replace(critical=critical, confirmed=critical and row.confirmed) for row in rows
        )

    def set_notes(self, skill_id: str, notes: str) -> None:
        self.copies(skill_id)  # refuses a read-only skill
        self.replace_rows([self.rows[skill_id]._replace(notes=notes[:_LONGEST_NOTES])])

    def switch_plugin(self, plugin_id: str, state: str) -> None:
        """Record that a plugin should be `on` or `off`. An empty state removes that choice."""
        installed = self.inventory.installed_plugins
        if plugin_id not in installed or state not in ("on", "off", ""):
            remedy = did_you_mean(plugin_id, installed, "Write AGENT:PLUGIN=off, with an id from the audit.")
            raise SkilldError("bad-decision", plugin_id, f"{plugin_id} cannot be switched {state}.", remedy)
        self.plugins = {key: each for key, each in {**self.plugins, plugin_id: state}.items() if each}
        self.complete = False

    # Checks

    def check_choice(self, name: str, choice: Choice) -> None:
        """Raise if the choice's trigger words or projects will not do, or nothing could reach the skill."""
        if choice.decision == "trigger" and not 2 <= len(choice.triggers) <= 5:
            raise ChoiceError("bad-decision", name, "word-count")
        if any(len(word) > _LONGEST_TRIGGER for word in choice.triggers):
            raise ChoiceError("bad-decision", name, "long-word")
        if choice.decision == ON_DEMAND and is_manual(self.skills[self.id_of(name)].instance.path):
            raise ChoiceError("bad-decision", name, "manual")
        if choice.decision == "project" and not choice.projects:
            raise ChoiceError("bad-project", name, "no-project")
        for project in choice.projects:
            if not is_full_path(project):
                matches = projects_called(project, self.known_projects())
                cause = "several-projects" if len(matches) > 1 else "unknown-project"
                raise ChoiceError("bad-project", name, cause, project=project, paths=", ".join(matches))
            if project not in self._good_projects:
                checked_project(name, project)
                self._good_projects.add(project)

    def check(self, row: DecisionRow) -> None:
        """Raise if the choice for this skill and its copies cannot be carried out."""
        copies = self.copies(row.id)
        decided = [each for each in copies if each.choice.is_made]
        if len({(each.choice.decision, each.choice.projects) for each in decided}) > 1:
            raise ChoiceError("bad-decision", row.name, "copies-differ")
        if self.is_pending(
            row
        ):  # so an unplugged disk with the project of a skill that stays holds up no plan
            self.check_choice(row.name, row.choice)
        is_unconfirmed = any(each.choice.decision in NOT_GLOBAL and not each.confirmed for each in copies)
        if is_unconfirmed and any(each.critical for each in copies):
            remedy = f"To confirm it, give --set again, with:  --confirm {quote(row.name)}"
            raise ChoiceError("critical", row.name, "unconfirmed", remedy)

    def faults(self) -> Iterator[tuple[DecisionRow, ChoiceError]]:
        """Yield the first fault of each name that has one."""
        for row in self.one_row_per_name():
            try:
                self.check(row)
            except ChoiceError as fault:
                yield row, fault

    def check_ready_to_plan(self, survey: Survey) -> None:
        """Raise if a skill has changed or was restored since the audit, or if a choice has a fault."""
        inventory = self.inventory
        restores = (moment for each in survey.inputs.policy.placements.values() for moment in each.triggered)
        restored_since = any(iso(moment) > inventory.generated_at for moment in restores)
        if restored_since or revision(all_instances(survey, inventory.project_paths)) != inventory.revision:
            remedy = Remedy(
                "Audit again, which keeps your decisions on unchanged skills", Command("slim audit")
            )
            raise SkilldError("inventory-drift", "audit", "The skills have changed since the audit.", remedy)
        if faults := [fault.problem for _, fault in self.faults()]:
            first, others = faults[0], [fault.subject for fault in faults[1:]]
            more = f" The choices for {some_of(others)} need a change too." if others else ""
            raise SkilldError(first.code, first.subject, first.message + more, first.remedy)

    # The file

    def content(self) -> Decisions:
        return Decisions(
            audit_id=self.inventory.audit_id,
            revision=self.inventory.revision,
            status="complete" if self.complete else "draft",
            decisions=list(self.rows.values()),
            absent=self.absent,
            plugins=self.plugins,
        )

    def digest(self) -> str:
        """Return a hash that changes whenever a decision, a note or the review's status does."""
        content = as_document(self.content())
        for fields in (content, *content["decisions"]):
            for key in _PAGE_KEYS:
                fields.pop(key, None)
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()

    def save(self) -> None:
        """Write decisions.json and a numbered copy of it, and remove the oldest copies."""
        versions = f"{self.folder}/versions"
        content = self.content()._replace(saved_at=iso(time.time()))
        write_document(content, f"{versions}/{next_number(versions):06d}.json", self.path)
        for name in names_in(versions)[:-KEPT_VERSIONS]:
            os.unlink(f"{versions}/{name}")


def critical_names(inputs: Inputs) -> set[str]:
    """Return the case-folded names of the critical skills. A profile's mark counts even before an apply."""
    names = {name for name, placement in inputs.policy.placements.items() if placement.critical}
    for profile in names_in(SlimFolders(inputs.places).profiles):
        review = SkillReview(inputs, profile)
        names.update(row.name.casefold() for row in (*review.rows.values(), *review.absent) if row.critical)
    return names


@contextmanager
def reviewing(inputs: Inputs, profile: str) -> Iterator[SkillReview]:
    """Yield the review to be changed, and then save it, unless a change was refused.

    It holds a lock, because several pages and commands can change one review at the same time.
    """
    with locks.hold(f"{SlimFolders(inputs.places).profile(profile)}/lock", timeout=10):
        review = SkillReview(inputs, profile)
        yield review
        review.save()


def _carry_over(
    skills: Sequence[SkillRow], saved: Sequence[DecisionRow]
) -> tuple[dict[str, DecisionRow], list[DecisionRow]]:
    """Give each skill what was saved for it. Also return the rows of skills that are gone or disabled.

    A skill's id follows from its path. So a saved row whose id is gone goes to the skills of its name.
    """
    ids = {skill.instance.id for skill in skills}
    by_id = {row.id: [row] for row in saved}
    unclaimed = [row for row in saved if row.id not in ids and row.name]
    unclaimed_by_name: dict[str, list[DecisionRow]] = {}
    for row in unclaimed:
        unclaimed_by_name.setdefault(row.name.casefold(), []).append(row)
    rows = [
        _merged_row(
            skill, by_id.get(skill.instance.id, []) + unclaimed_by_name.get(skill.name.casefold(), [])
        )
        for skill in skills
    ]
    names = {skill.name.casefold() for skill in skills}
    absent = [
        row
        for row in unclaimed
        if row.name.casefold() not in names
        and (row.choice.is_made or row.notes or row.critical or row.earlier)
    ]
    return {row.id: row for row in rows}, absent


def _merged_row(skill: SkillRow, saved: Sequence[DecisionRow]) -> DecisionRow:
    """Return the skill's row. Notes and critical marks always stay, and a decision only if it still holds."""
    row = DecisionRow(
        id=skill.instance.id,
        name=skill.name,
        hash=skill.instance.hash,
        choice=Choice(),
        last_projects=next((each.last_projects for each in saved if each.last_projects), ()),
        last_triggers=next((each.last_triggers for each in saved if each.last_triggers), ()),
        critical=any(each.critical for each in saved) if saved else skill.critical,
        confirmed=False,
        notes="\n".join(dict.fromkeys(each.notes for each in saved if each.notes)),
        needs_review=any(each.needs_review for each in saved),
        earlier=next((each.earlier for each in saved if each.earlier), None),
        restored_at=skill.restored_at,
    )
    decided = [each for each in saved if each.choice.is_made]
    if not decided:
        return row
    last = next((each for each in decided if each.hash == row.hash), decided[0])
    was_restored = skill.restored_at not in (None, last.restored_at)
    choice = Choice.of(*last.choice)
    if last.hash == row.hash and not was_restored:
        return row._replace(choice=choice, confirmed=last.confirmed, needs_review=False, earlier=None)
    earlier = EarlierChoice(choice, "restored" if was_restored else "changed")
    return row._replace(critical=row.critical or skill.critical, needs_review=True, earlier=earlier)
