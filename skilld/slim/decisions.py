"""Keeps the review: the user's decisions about the latest audit. Saving them changes no skill."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from skilld.agents.settings import names_in
from skilld.base import locks, migrations
from skilld.base.clock import iso
from skilld.base.codec import decode
from skilld.base.paths import absolute
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command
from skilld.base.text import did_you_mean
from skilld.slim.choices import NOT_GLOBAL, Choice, ChoiceError, is_full_path
from skilld.slim.documents import (
    VERSION,
    SlimFolders,
    damaged_error,
    next_number,
    read_document,
    write_document,
)
from skilld.slim.formats import DECISIONS, DecisionRow, Decisions, EarlierChoice, SkillRow

KEPT_VERSIONS = 50
LONGEST_NOTES = 2000


class SkillReview:
    """The decisions of one profile. Each change makes it a draft again, and lasts only after `save`.

    A draft may hold a choice that is not ready, such as a single trigger word. `faults.py` finds those.
    """

    def __init__(self, slim_folders: SlimFolders, profile: str) -> None:
        self.inventory = slim_folders.latest_inventory()
        self.skills = {skill["skillId"]: skill for skill in self.inventory["skills"]}
        self.folder = slim_folders.profile(profile)
        self.path = f"{self.folder}/decisions.json"
        saved = read_document(self.path, Decisions, "decisions", "auditId", "reviewStatus")
        placeable = [skill for skill in self.skills.values() if skill["managementPolicy"] == "reviewable"]
        try:
            rows = migrations.decision_rows(dict(saved), DECISIONS, slim_folders.inventory) if saved else []
            # `decisions` has a row for each skill that the user can place, by its id.
            self.decisions, self.absent = carry_over(placeable, decode(list[DecisionRow], rows))
            saved_plugins = saved.get("plugins", {}) if saved else {}
            installed = self._installed_plugins()
            self.plugins = {plugin: state for plugin, state in saved_plugins.items() if plugin in installed}
        except (ValueError, TypeError, LookupError, AttributeError) as failure:
            raise damaged_error(self.path) from failure
        # A placement is by name, so all copies of a found skill share their choice and their critical mark.
        self.rows_by_name: dict[str, list[DecisionRow]] = {}
        for row in self.decisions.values():
            self.rows_by_name.setdefault(row["name"].casefold(), []).append(row)
        # A new audit brings new evidence, so the user must complete the review again.
        self.complete = (
            saved is not None
            and saved["auditId"] == self.inventory["auditId"]
            and saved["reviewStatus"] == "complete"
        )

    def _installed_plugins(self) -> list[str]:
        return [plugin["id"] for plugin in self.inventory["plugins"] if plugin["installed"]]

    def choices(self) -> dict[str, Choice]:
        """Return the choice for each skill that the user can place, by its id."""
        return {skill_id: Choice.from_json(row) for skill_id, row in self.decisions.items()}

    def known_projects(self) -> set[str]:
        """Return the projects that can be picked by name: those of the audit, and those chosen so far."""
        chosen = {path for row in self.decisions.values() for path in row["projects"] if is_full_path(path)}
        existing = filter(os.path.isdir, map(absolute, chosen))
        return {*(project["location"] for project in self.inventory["projects"]), *existing}

    def id_of(self, name: str) -> str:
        """Return the id of a skill of this name, if possible of one that the user can place."""
        ids = [key for key, skill in self.skills.items() if skill["name"].casefold() == name.casefold()]
        if not ids:
            names = (skill["name"] for skill in self.skills.values())
            remedy = did_you_mean(name, names, Remedy("Audit again", Command("slim audit")))
            raise SkilldError("unknown-skill", name, f"{name} is not in the audit.", remedy)
        return next((skill_id for skill_id in ids if skill_id in self.decisions), ids[0])

    def copies(self, skill_id: str) -> list[DecisionRow]:
        """Return the rows of this skill and of the others of its name. Raise if the skill is read-only."""
        if skill_id not in self.skills:
            raise ChoiceError("read-only", skill_id, "not-audited")
        skill = self.skills[skill_id]
        if skill_id not in self.decisions:
            raise ChoiceError("read-only", skill["name"], "read-only", reason=skill["managementReason"])
        return self.rows_by_name[skill["name"].casefold()]

    def choose(self, skill_id: str, choice: Choice, *, confirmed: bool = False) -> None:
        """Record a choice. With `confirmed`, the user agrees to it although the skill is critical."""
        rows = self.copies(skill_id)
        if choice.decision not in DECISIONS:
            name = rows[0]["name"]
            remedy = "Choose global, project:PATH or trigger:WORD,WORD."
            raise SkilldError("bad-decision", name, f"{name} cannot be set to {choice.decision}.", remedy)
        needs_confirmation = choice.decision in NOT_GLOBAL and any(row["rareCritical"] for row in rows)
        self.complete = False
        for row in rows:
            row["decision"] = choice.decision
            row["projects"] = list(choice.projects)
            row["triggerTerms"] = list(choice.triggers)
            row["rareCriticalConfirmed"] = needs_confirmation and confirmed
            if choice.decision == "project":
                row["lastProjects"] = list(choice.projects)
            if choice.decision == "trigger":
                row["lastTriggerTerms"] = list(choice.triggers)
            if choice.decision != "undecided":
                row["needsReview"] = False
                row["earlierChoice"] = None

    def mark_critical(self, skill_id: str, critical: bool) -> None:
        for row in self.copies(skill_id):
            row["rareCritical"] = critical
            row["rareCriticalConfirmed"] = critical and row["rareCriticalConfirmed"]
        self.complete = False

    def set_notes(self, skill_id: str, notes: str) -> None:
        self.copies(skill_id)  # refuses a read-only skill
        self.decisions[skill_id]["notes"] = notes[:LONGEST_NOTES]
        self.complete = False

    def switch_plugin(self, plugin_id: str, state: str) -> None:
        """Record that a plugin should be `on` or `off`. An empty state removes that choice."""
        installed = self._installed_plugins()
        if plugin_id not in installed or state not in ("on", "off", ""):
            remedy = did_you_mean(plugin_id, installed, "Write AGENT:PLUGIN=off, with an id from the audit.")
            raise SkilldError("bad-decision", plugin_id, f"{plugin_id} cannot be switched {state}.", remedy)
        self.complete = False
        if state:
            self.plugins[plugin_id] = state
        else:
            self.plugins.pop(plugin_id, None)

    def to_json(self) -> Decisions:
        return {
            "schemaVersion": VERSION,
            "auditId": self.inventory["auditId"],
            "inventoryRevision": self.inventory["inventoryRevision"],
            "reviewStatus": "complete" if self.complete else "draft",
            "decisions": list(self.decisions.values()),
            "absentSkills": self.absent,
            "plugins": self.plugins,
        }

    def save(self) -> None:
        """Write decisions.json and a numbered copy of it, and remove the oldest copies."""
        content = self.to_json()
        content["savedAt"] = iso(time.time())
        versions = f"{self.folder}/versions"
        write_document(f"{versions}/{next_number(versions):06d}.json", content)
        write_document(self.path, content)
        for name in names_in(versions)[:-KEPT_VERSIONS]:
            os.unlink(f"{versions}/{name}")


@contextmanager
def reviewing(slim_folders: SlimFolders, profile: str) -> Iterator[SkillReview]:
    """Yield the review to be changed, and then save it, unless a change was refused.

    It holds a lock, because several pages and commands can change one review at the same time.
    """
    if not os.path.isdir(slim_folders.profile(profile)):
        slim_folders.latest_inventory()  # without an audit, refuse before the lock creates the folder
    with locks.hold(f"{slim_folders.profile(profile)}/lock", timeout=10):
        review = SkillReview(slim_folders, profile)
        yield review
        review.save()


def is_marked_critical(slim_folders: SlimFolders, name: str) -> bool:
    """Tell whether any profile marks the skill as critical. Such a mark counts even before an apply."""
    reviews = [SkillReview(slim_folders, profile) for profile in names_in(slim_folders.profiles)]
    return any(
        row["rareCritical"] and row["name"].casefold() == name.casefold()
        for review in reviews
        for row in (*review.decisions.values(), *review.absent)
    )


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
