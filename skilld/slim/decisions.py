"""Keeps the review: the user's decisions about the latest audit. Saving them changes no skill."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skilld.agents.settings import names_in
from skilld.clock import iso
from skilld.problems import SkilldError
from skilld.slim.documents import (
    VERSION,
    SlimFolders,
    damaged_error,
    next_number,
    read_document,
    write_document,
)
from skilld.slim.formats import DECISIONS, DecisionRow, Decisions, SkillRow
from skilld.slim.projects import checked_project
from skilld.system import locks
from skilld.system.paths import tilde
from skilld.system.statefile import expect
from skilld.text import did_you_mean, one_line

KEPT_VERSIONS = 50
NOT_GLOBAL = ("project", "trigger")  # the decisions that take a skill out of the global list
_LONGEST_NOTES = 2000


class SkillReview:
    """The decisions of one profile. Each change makes it a draft again, and lasts only after `save`."""

    def __init__(self, slim_folders: SlimFolders, profile: str) -> None:
        self.inventory = slim_folders.latest_inventory()
        self.skills = {skill["skillId"]: skill for skill in self.inventory["skills"]}
        self._folder = slim_folders.profile(profile)
        self.path = f"{self._folder}/decisions.json"
        saved = read_document(self.path, Decisions, "decisions", "auditId", "reviewStatus")
        try:
            self.decisions = self._starting_decisions(saved)  # by skill id, for those that the user can place
            saved_plugins = saved.get("plugins", {}) if saved else {}
            installed = self._installed_plugins()
            self.plugins = {plugin: state for plugin, state in saved_plugins.items() if plugin in installed}
        except (TypeError, LookupError, AttributeError) as failure:
            raise damaged_error(self.path) from failure
        # A new audit brings new evidence, so the user must complete the review again.
        self.complete = (
            saved is not None
            and saved["auditId"] == self.inventory["auditId"]
            and saved["reviewStatus"] == "complete"
        )

    def _starting_decisions(self, saved: Decisions | None) -> dict[str, DecisionRow]:
        saved_rows = {row["skillId"]: row for row in saved["decisions"]} if saved else {}
        saved_at = saved.get("savedAt", "") if saved else ""
        return {
            skill_id: _starting_decision(skill, saved_rows.get(skill_id), saved_at)
            for skill_id, skill in self.skills.items()
            if skill["managementPolicy"] == "reviewable"
        }

    def _installed_plugins(self) -> list[str]:
        return [plugin["id"] for plugin in self.inventory["plugins"] if plugin["installed"]]

    def ids_of(self, name: str) -> list[str]:
        """Return the ids of the skills of this name that the user can place. Raise for an unknown name.

        If all of them are read-only, return one of those, so that changing it is refused with the reason.
        """
        ids = [key for key, skill in self.skills.items() if skill["name"].casefold() == name.casefold()]
        if not ids:
            names = (skill["name"] for skill in self.skills.values())
            remedy = did_you_mean(name, names, "Audit again:  skilld slim audit")
            raise SkilldError("unknown-skill", name, f"{name} is not in the audit.", remedy)
        return [skill_id for skill_id in ids if skill_id in self.decisions] or [ids[0]]

    def _row_to_change(self, skill_id: str) -> DecisionRow:
        """Return a skill's decision and make the review a draft, or raise if the skill is read-only."""
        if skill_id not in self.decisions:
            skill = self.skills.get(skill_id)
            name = skill["name"] if skill else skill_id
            reason = skill["managementReason"] if skill else "it is not in this audit"
            raise SkilldError("read-only", name, f"{name} is read-only: {reason}.", "Leave it as it is.")
        self.complete = False
        return self.decisions[skill_id]

    def decide(
        self, skill_id: str, decision: str, values: Sequence[str] = (), confirmed: bool = False
    ) -> None:
        """Set a skill's decision. `values` are its projects or its trigger words.

        A critical skill leaves the global list only if the user has `confirmed` that.
        """
        row = self._row_to_change(skill_id)
        name = self.skills[skill_id]["name"]
        if decision not in DECISIONS:
            remedy = "Choose global, project:PATH or trigger:WORD,WORD."
            raise SkilldError("bad-decision", name, f"{name} cannot be set to {decision}.", remedy)
        values = list(dict.fromkeys(filter(None, map(one_line, values))))
        triggers = _checked_triggers(name, values) if decision == "trigger" else []
        projects = _checked_projects(name, values) if decision == "project" else []
        needs_confirmation = row["rareCritical"] and decision in NOT_GLOBAL
        confirmed_earlier = row["rareCriticalConfirmed"] and row["decision"] == decision
        if needs_confirmation and not (confirmed or confirmed_earlier):
            remedy = "Confirm that it may leave the global list:  --confirm NAME"
            raise SkilldError("critical", name, f"{name} is marked critical.", remedy)
        row["decision"] = decision
        row["projects"] = projects
        row["triggerTerms"] = triggers
        row["rareCriticalConfirmed"] = needs_confirmation
        row["needsReview"] = False

    def decide_many(self, skill_ids: Sequence[str], decision: str, projects: Sequence[str]) -> int:
        """Set one decision for many skills, and return how many were set.

        Read-only and critical skills are left out. Each skill keeps its own or its suggested trigger words.
        """
        count = 0
        for skill_id in skill_ids:
            row = self.decisions.get(skill_id)
            if row and not row["rareCritical"]:
                triggers = row["triggerTerms"] or self.skills[skill_id]["triggerTerms"]
                self.decide(skill_id, decision, triggers if decision == "trigger" else projects)
                count += 1
        return count

    def mark_critical(self, skill_id: str, critical: bool) -> None:
        row = self._row_to_change(skill_id)
        row["rareCritical"] = critical
        if not critical:
            row["rareCriticalConfirmed"] = False

    def set_notes(self, skill_id: str, notes: str) -> None:
        self._row_to_change(skill_id)["notes"] = notes[:_LONGEST_NOTES]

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
            "plugins": self.plugins,
        }

    def save(self) -> None:
        """Write decisions.json and a numbered copy of it, and remove the oldest copies."""
        content = self.to_json()
        content["savedAt"] = iso(time.time())
        versions = f"{self._folder}/versions"
        write_document(f"{versions}/{next_number(versions):06d}.json", content)
        write_document(self.path, content)
        for name in names_in(versions)[:-KEPT_VERSIONS]:
            os.unlink(f"{versions}/{name}")


def _starting_decision(skill: SkillRow, saved: DecisionRow | None, saved_at: str) -> DecisionRow:
    """Return the saved decision, or `undecided` if the skill has changed or was restored since then."""
    restored_since = (skill["restoredAt"] or "") > saved_at
    if (
        saved
        and saved["contentHash"] == skill["contentHash"]
        and saved["decision"] in DECISIONS
        and not restored_since
    ):
        return {
            "skillId": skill["skillId"],
            "contentHash": skill["contentHash"],
            "decision": saved["decision"],
            "projects": expect(saved["projects"], list),
            "triggerTerms": expect(saved["triggerTerms"], list),
            "rareCritical": expect(saved["rareCritical"], bool),
            "rareCriticalConfirmed": expect(saved["rareCriticalConfirmed"], bool),
            "notes": expect(saved["notes"], str),
            "needsReview": expect(saved["needsReview"], bool),
        }
    return {
        "skillId": skill["skillId"],
        "contentHash": skill["contentHash"],
        "decision": "undecided",
        "projects": [],
        "triggerTerms": [],
        "rareCritical": skill["rareCritical"] or bool(saved and saved["rareCritical"]),
        "rareCriticalConfirmed": False,
        "notes": "",
        "needsReview": bool(saved and (saved["decision"] != "undecided" or saved["needsReview"])),
    }


def _checked_triggers(name: str, words: list[str]) -> list[str]:
    if not 2 <= len(words) <= 5 or any(len(word) > 40 for word in words):
        remedy = "Separate them with commas. Each may have up to 40 characters."
        raise SkilldError("bad-decision", name, f"{name} needs 2 to 5 trigger words.", remedy)
    return words


def _checked_projects(name: str, paths: list[str]) -> list[str]:
    # An empty list is checked as one empty path, which is refused.
    return [tilde(checked_project(name, path)) for path in paths or [""]]


@contextmanager
def reviewing(slim_folders: SlimFolders, profile: str) -> Iterator[SkillReview]:
    """Yield the review to be changed, and then save it, unless a change was refused.

    It holds a lock, because several pages and commands can change one review at the same time.
    """
    slim_folders.latest_inventory()  # without an audit, refuse before the lock creates the profile's folder
    with locks.hold(f"{slim_folders.profile(profile)}/lock", timeout=10):
        review = SkillReview(slim_folders, profile)
        yield review
        review.save()


def is_marked_critical(slim_folders: SlimFolders, name: str) -> bool:
    """Tell whether any profile marks the skill as critical. Such a mark counts even before an apply."""
    reviews = [SkillReview(slim_folders, profile) for profile in names_in(slim_folders.profiles)]
    return any(
        row["rareCritical"] and review.skills[skill_id]["name"].casefold() == name.casefold()
        for review in reviews
        for skill_id, row in review.decisions.items()
    )
