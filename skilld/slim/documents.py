"""Where slimming keeps its files, and how it reads and writes them."""

import json
import re
from collections.abc import Mapping
from typing import Any

from skilld.agents.settings import names_in
from skilld.problems import InputError, SkilldError
from skilld.system.files import read_file, write_file
from skilld.system.paths import Places, tilde
from skilld.system.statefile import too_new

VERSION = 1
_RECEIPT = ("at", "done", "notVerified", "brokenLinks")
Document = dict[str, Any]  # as it is in its file, whose format other tools share


class SlimFolders:
    def __init__(self, places: Places) -> None:
        self.audits, self.plans, self.profiles = (
            f"{places.data}/slim/{name}" for name in ("audits", "plans", "profiles")
        )

    def profile(self, name: str) -> str:
        return f"{self.profiles}/{_plain(name, 'profile')}"

    def plan(self, identifier: str) -> str:
        return f"{self.plans}/{_plain(identifier, 'plan')}"

    def inventory(self) -> Document:
        """The latest. An audit's inventory is the last of its files to be written."""
        for name in reversed(names_in(self.audits)):
            if inventory := read_document(
                f"{self.audits}/{name}/inventory.json", "skills", "auditId", "inventoryRevision"
            ):
                return inventory
        raise SkilldError("no-audit", "audit", "There is no audit yet.", "Make one:  skilld slim audit")

    def receipts(self) -> list[Document]:
        """Oldest first."""
        found = (
            read_document(f"{self.plans}/{name}/verification_receipt.json", *_RECEIPT)
            for name in names_in(self.plans)
        )
        return sorted(filter(None, found), key=lambda receipt: receipt["at"])


def _plain(name: str, kind: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise InputError(
            "bad-name", name, f"{name} cannot be a {kind}'s name.", "Use letters, digits and hyphens."
        )
    return name


def damaged(path: str) -> SkilldError:
    return SkilldError(
        "damaged", path, f"{tilde(path)} is damaged.", "Restore an earlier version of it, or move it away."
    )


def read_document(path: str, *keys: str) -> Document | None:
    try:
        content = json.loads(read_file(path))
        if content["schemaVersion"] > VERSION:
            raise too_new(path, content["schemaVersion"])
        return {**content, **{key: content[key] for key in keys}}
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, TypeError, LookupError, RecursionError) as failure:
        raise damaged(path) from failure


def write_document(path: str, content: Mapping[str, object]) -> None:
    write_file(path, json.dumps({"schemaVersion": VERSION, **content}, indent=1).encode() + b"\n")


def numbered(folder: str) -> int:
    """The next number for a name that starts with one, so that order does not hang on the clock."""
    numbers = (re.match(r"\d+", name) for name in names_in(folder))
    return max((int(number[0]) for number in numbers if number), default=0) + 1
