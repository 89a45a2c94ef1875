"""The review: the user's decisions about one inventory. Saving them changes no skill."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from skilld.agents import registry
from skilld.agents.settings import names_in
from skilld.clock import iso
from skilld.problems import SkilldError
from skilld.slim.documents import Document, SlimFolders, damaged, numbered, read_document, write_document
from skilld.slim.placing import folders_in
from skilld.system import locks
from skilld.system.paths import absolute, home, tilde, within
from skilld.system.statefile import expect
from skilld.text import did_you_mean, one_line

DECISIONS = ("undecided", "global", "project", "trigger")
KEPT_VERSIONS = 50


def _refusal(code: str, name: str, fault: str, remedy: str) -> SkilldError:
    return SkilldError(code, name, f"{name} {fault}.", remedy)


class Review:
    def __init__(self, slim_folders: SlimFolders, profile: str) -> None:
        self.inventory = slim_folders.inventory()
        self.skills: dict[str, Document] = {row["skillId"]: row for row in self.inventory["skills"]}
        self._folder = slim_folders.profile(profile)
        self.path = f"{self._folder}/decisions.json"
        saved = read_document(self.path, "decisions", "auditId", "reviewStatus") or {}
        try:
            earlier = {row["skillId"]: row for row in saved.get("decisions", ())}
            self.decisions = {
                key: self._carried(skill, earlier.get(key), saved.get("savedAt", ""))
                for key, skill in self.skills.items()
                if skill["managementPolicy"] == "reviewable"
            }
            installed = {plugin["id"] for plugin in self.inventory["plugins"] if plugin["installed"]}
            self.plugins: dict[str, str] = {
                k: v for k, v in saved.get("plugins", {}).items() if k in installed
            }
        except (TypeError, LookupError, AttributeError) as failure:
            raise damaged(self.path) from failure
        # A new audit is new evidence, so it must be looked at again.
        self.complete = (
            saved.get("auditId") == self.inventory["auditId"] and saved["reviewStatus"] == "complete"
        )

    def _carried(self, skill: Document, earlier: Document | None, saved_at: str) -> Document:
        fresh = {
            "skillId": skill["skillId"],
            "contentHash": skill["contentHash"],
            "decision": "undecided",
            "projects": [],
            "triggerTerms": [],
            "rareCritical": skill["rareCritical"] or bool(earlier and earlier["rareCritical"]),
            "rareCriticalConfirmed": False,
            "notes": "",
            "needsReview": bool(earlier and (earlier["decision"] != "undecided" or earlier["needsReview"])),
        }
        overtaken = (skill["restoredAt"] or "") > saved_at  # a restore is a newer decision
        if (
            earlier
            and earlier["contentHash"] == skill["contentHash"]
            and earlier["decision"] in DECISIONS
            and not overtaken
        ):
            return {key: expect(earlier[key], type(value)) for key, value in fresh.items()}
        return fresh

    def called(self, name: str) -> list[str]:
        """The ids of the skills of this name that can be decided."""
        rows = [row for row in self.skills.values() if row["name"].casefold() == name.casefold()]
        if not rows:
            remedy = did_you_mean(
                name, (row["name"] for row in self.skills.values()), "Audit again:  skilld slim audit"
            )
            raise _refusal("unknown-skill", name, "is not in the audit", remedy)
        return [row["skillId"] for row in rows if row["skillId"] in self.decisions] or [rows[0]["skillId"]]

    def _open(self, key: str) -> tuple[Document, str]:
        skill = self.skills.get(key, {"name": key, "managementReason": "it is not in this audit"})
        if key not in self.decisions:
            raise _refusal(
                "read-only", skill["name"], f"is read-only: {skill['managementReason']}", "Leave it as it is."
            )
        self.complete = False
        return self.decisions[key], skill["name"]

    def decide(self, key: str, decision: str, values: Sequence[str] = (), confirmed: bool = False) -> None:
        """`values` are its projects or its trigger words."""
        row, name = self._open(key)
        values = list(dict.fromkeys(filter(None, map(one_line, values))))
        if decision not in DECISIONS:
            raise _refusal(
                "bad-decision",
                name,
                f"cannot be {decision}",
                "Choose global, project:PATH or trigger:WORD,WORD.",
            )
        if decision == "trigger" and not (2 <= len(values) <= 5 and max(map(len, values)) <= 40):
            raise _refusal(
                "bad-decision", name, "needs 2 to 5 trigger words", "Give each up to 40 characters."
            )
        if decision == "project":
            values = [tilde(project_path(name, value)) for value in values or [""]]
        moved = decision in ("project", "trigger")
        if (
            row["rareCritical"]
            and moved
            and not (confirmed or (row["rareCriticalConfirmed"] and row["decision"] == decision))
        ):
            raise _refusal(
                "critical", name, "is marked critical", "Confirm it a second time:  --confirm NAME"
            )
        row.update(
            decision=decision,
            projects=values if decision == "project" else [],
            triggerTerms=values if decision == "trigger" else [],
            rareCriticalConfirmed=row["rareCritical"] and moved,
            needsReview=False,
        )

    def decide_many(self, keys: Sequence[str], decision: str, projects: Sequence[str]) -> int:
        """Each gets its own suggested trigger words. Returns how many were set."""
        open_keys = [key for key in keys if key in self.decisions and not self.decisions[key]["rareCritical"]]
        for key in open_keys:
            terms = self.decisions[key]["triggerTerms"] or self.skills[key]["triggerTerms"]
            self.decide(key, decision, terms if decision == "trigger" else projects)
        return len(open_keys)

    def mark_critical(self, key: str, critical: bool) -> None:
        row, _ = self._open(key)
        row.update(rareCritical=critical, rareCriticalConfirmed=critical and row["rareCriticalConfirmed"])

    def annotate(self, key: str, notes: str) -> None:
        self._open(key)[0]["notes"] = notes[:2000]

    def switch_plugin(self, identifier: str, state: str) -> None:
        """The empty state takes a choice back."""
        installed = [plugin["id"] for plugin in self.inventory["plugins"] if plugin["installed"]]
        if identifier not in installed or state not in ("on", "off", ""):
            remedy = did_you_mean(identifier, installed, "Write AGENT:PLUGIN=off, with an id from the audit.")
            raise _refusal("bad-decision", identifier, f"cannot be switched {state}", remedy)
        self.complete = False
        self.plugins = {key: value for key, value in {**self.plugins, identifier: state}.items() if value}

    def document(self) -> Mapping[str, object]:
        return {
            "schemaVersion": 1,
            "auditId": self.inventory["auditId"],
            "inventoryRevision": self.inventory["inventoryRevision"],
            "reviewStatus": "complete" if self.complete else "draft",
            "decisions": list(self.decisions.values()),
            "plugins": self.plugins,
        }

    def save(self) -> None:
        versions, content = f"{self._folder}/versions", {**self.document(), "savedAt": iso(time.time())}
        write_document(f"{versions}/{numbered(versions):06d}.json", content)
        write_document(self.path, content)
        for name in names_in(versions)[:-KEPT_VERSIONS]:
            os.unlink(f"{versions}/{name}")


@contextmanager
def reviewing(slim_folders: SlimFolders, profile: str) -> Iterator[Review]:
    """Saves at the end, unless something was refused. Two pages and a command can all be at it."""
    slim_folders.inventory()
    with locks.hold(f"{slim_folders.profile(profile)}/lock", patience=10):
        review = Review(slim_folders, profile)
        yield review
        review.save()


def marked_critical(slim_folders: SlimFolders, name: str) -> bool:
    """In any profile. Such a mark protects at once, without an apply."""
    reviews = [Review(slim_folders, profile) for profile in names_in(slim_folders.profiles)]
    rows = ((review.skills[key], row) for review in reviews for key, row in review.decisions.items())
    return any(row["rareCritical"] and skill["name"].casefold() == name.casefold() for skill, row in rows)


def project_path(name: str, text: str, otherwise: str = "Name a project, or make it global.") -> str:
    """`otherwise` is the remedy for the home, whose own .claude/skills is the global folder."""
    path = absolute(text) if text and "\0" not in text else ""
    if not os.path.isdir(path):
        fault = f"needs a project folder, and {text or 'nothing'} is none"
        raise _refusal("bad-project", name, fault, "Name one that exists.")
    if within(os.path.realpath(home()), os.path.realpath(path)):
        fault = f"cannot go to {tilde(path)}, as the home and the folders above it are no project"
        raise _refusal("bad-project", name, fault, otherwise)
    if not all(within(folder, os.path.realpath(path)) for folder in folders_in(path, registry())):
        raise _refusal(
            "bad-project",
            name,
            f"cannot go to {text}, whose skills folder leads out of it",
            "Make that a real folder.",
        )
    return path
