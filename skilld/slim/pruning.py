"""Removes old audits, and old plans that were never applied.

A plan that was applied stays, as it holds the backup of the skills that it moved.
"""

import os
import re
from contextlib import suppress

from skilld.agents.settings import names_in
from skilld.problems import SkilldError
from skilld.slim.documents import SlimFolders, read_document
from skilld.slim.formats import Decisions
from skilld.system import trees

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
