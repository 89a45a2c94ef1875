"""Says where slimming keeps its JSON files, and reads and writes them.

A plan that was applied stays, as it holds the backup of the skills that it moved.
"""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar, cast

from skilld.agents.settings import names_in
from skilld.base import migrations, trees
from skilld.base.files import read_file, write_file
from skilld.base.paths import Places, tilde
from skilld.base.problems import InputError, Remedy, SkilldError
from skilld.base.requests import Command
from skilld.base.statefile import too_new
from skilld.slim.formats import Decisions, Inventory, Preferences, Receipt
from skilld.slim.language import LANGUAGES, locale_language

VERSION = 1
DEFAULT_PROFILE = "default"
RESTORE_COMMAND = Command("slim restore NAME --global")

Format = TypeVar("Format")


class SlimFolders:
    """The folders of the audits, the profiles and the plans. A profile is a separate set of decisions."""

    def __init__(self, places: Places) -> None:
        self.audits = f"{places.data}/slim/audits"
        self.plans = f"{places.data}/slim/plans"
        self.profiles = f"{places.data}/slim/profiles"

    def profile(self, name: str) -> str:
        return f"{self.profiles}/{_checked_name(name, 'profile')}"

    def preferences_file(self, profile: str) -> str:
        return f"{self.profile(profile)}/preferences.json"

    def plan(self, plan_id: str) -> str:
        return f"{self.plans}/{_checked_name(plan_id, 'plan')}"

    def plan_file(self, plan_id: str) -> str:
        return f"{self.plan(plan_id)}/operation-plan.json"

    def receipt_file(self, plan_id: str) -> str:
        return f"{self.plan(plan_id)}/verification_receipt.json"

    def backup(self, plan_id: str) -> str:
        return f"{self.plan(plan_id)}/backup"

    def inventory(self, audit_id: str) -> Inventory | None:
        path = f"{self.audits}/{audit_id}/inventory.json"
        return read_document(path, Inventory, "skills", "auditId", "inventoryRevision")

    def latest_inventory(self) -> Inventory:
        """Return the inventory of the latest audit, or raise if there is no audit.

        An audit writes its inventory last, so one that was interrupted is skipped.
        """
        for name in reversed(names_in(self.audits)):
            if inventory := self.inventory(name):
                return inventory
        raise SkilldError(
            "no-audit", "audit", "There is no audit yet.", Remedy("Make one", Command("slim audit"))
        )

    def receipts(self) -> list[Receipt]:
        """Return the receipt of every apply, oldest first."""
        receipts = []
        for name in names_in(self.plans):
            path = f"{self.plans}/{name}/verification_receipt.json"
            if receipt := read_document(
                path, Receipt, "at", "done", "rolledBack", "notVerified", "brokenLinks"
            ):
                receipts.append(receipt)
        return sorted(receipts, key=lambda receipt: receipt["at"])


def stage_command(stage: str, profile: str) -> str:
    """Return the command that runs a stage of slimming for this profile."""
    return str(
        Command(f"slim {stage}", options=(("--profile", "" if profile == DEFAULT_PROFILE else profile),))
    )


def _checked_name(name: str, kind: str) -> str:
    """Return the name, or raise if it is not safe as the name of a folder."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        message = f"{name} cannot be the name of a {kind}."
        raise InputError("bad-name", name, message, "Use letters, digits and hyphens.")
    return name


def damaged_error(path: str) -> SkilldError:
    remedy = "Restore an earlier version of it, or move it away."
    return SkilldError("damaged", path, f"{tilde(path)} is damaged.", remedy)


def read_document(path: str, format_type: type[Format], *required_keys: str) -> Format | None:
    """Return a file's content as `format_type`, or None if the file does not exist.

    Raise if it is not JSON, has a newer version or lacks a required key. Nothing else in it is checked.
    """
    try:
        content = json.loads(read_file(path))
        if content["schemaVersion"] > VERSION:
            raise too_new(path, content["schemaVersion"])
        content = migrations.upgraded(os.path.basename(path), content)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as failure:
        raise damaged_error(path) from failure
    if any(key not in content for key in required_keys):
        raise damaged_error(path)
    return cast(Format, content)


def write_document(path: str, content: Mapping[str, object]) -> None:
    write_file(path, json.dumps({"schemaVersion": VERSION, **content}, indent=1).encode() + b"\n")


def next_number(folder: str) -> int:
    """Return one more than the highest number that starts a name in the folder.

    Names are numbered so that their order does not depend on the clock.
    """
    matches = (re.match(r"\d+", name) for name in names_in(folder))
    return max((int(match[0]) for match in matches if match), default=0) + 1


def profile_language(slim_folders: SlimFolders, profile: str) -> str:
    """Return the language that was last chosen for the profile, or else that of the locale."""
    preferences = read_document(slim_folders.preferences_file(profile), Preferences, "lang")
    return preferences["lang"] if preferences and preferences["lang"] in LANGUAGES else locale_language()


def keep_language(slim_folders: SlimFolders, profile: str, lang: str) -> None:
    preferences: Preferences = {"lang": lang}
    write_document(slim_folders.preferences_file(profile), preferences)


KEPT = 5
_AUDIT_NAME = r"\d{4}-\d{4}-\d\d-\d\d"  # its number and its date


def prune_audits(slim_folders: SlimFolders) -> None:
    """Keep the newest audits, and each one that a profile's decisions were saved for."""
    with suppress(SkilldError, OSError):  # while a profile cannot be read, it may need any of them
        files = (f"{slim_folders.profiles}/{name}/decisions.json" for name in names_in(slim_folders.profiles))
        needed = [saved["auditId"] for file in files if (saved := read_document(file, Decisions, "auditId"))]
        audits = [name for name in names_in(slim_folders.audits) if re.fullmatch(_AUDIT_NAME, name)]
        for name in audits[:-KEPT]:
            if name not in needed:
                trees.erase(f"{slim_folders.audits}/{name}")


def prune_plans(slim_folders: SlimFolders) -> None:
    """Keep the newest of the plans that hold nothing but their own two files."""
    with suppress(OSError):
        folders = (f"{slim_folders.plans}/{name}" for name in names_in(slim_folders.plans))
        unused = [each for each in folders if names_in(each) == ["OPERATION_PLAN.md", "operation-plan.json"]]
        for folder in sorted(unused, key=os.path.getmtime)[:-KEPT]:
            trees.erase(folder)
