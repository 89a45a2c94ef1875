"""Says where slimming keeps its JSON files, and reads and writes them."""

import json
import os
import re
from collections.abc import Mapping
from typing import TypeVar, cast

from skilld.agents.settings import names_in
from skilld.problems import InputError, Remedy, SkilldError
from skilld.requests import Command
from skilld.slim.formats import Inventory, Receipt
from skilld.system import migrations
from skilld.system.files import read_file, write_file
from skilld.system.paths import Places, tilde
from skilld.system.statefile import too_new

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
