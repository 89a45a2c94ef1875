"""The rule for which symlinks in a skill are followed, by its copies and by the history.

A symlink that leaves the library, say for `~/.ssh`, is never followed.
"""

import os
from collections.abc import Collection

from skilld.catalog import SKILL_FILE
from skilld.catalog.scan import RootScan
from skilld.catalog.tree import is_left_out
from skilld.system.paths import home, path_and_parents, real_path, within


class LinkRule:
    """`targets` are the real folders that the agents read."""

    def __init__(self, scans: Collection[RootScan], targets: Collection[str]) -> None:
        self._roots = {scan.real for scan in scans}
        # An agent can write to its target, and nothing may flow from there into a skill.
        self.targets = set(targets).difference(*(scan.categories for scan in scans))

    def library_of(self, top: str, real_skill_file: str) -> set[str]:
        """Return the real folders into which the symlinks of the skill in `top` are followed."""
        # Stow, and others like it, can link a skill file by file.
        folder, name = os.path.split(real_skill_file)
        is_skill = name == SKILL_FILE and (folder == top or not within(real_path(home()), folder))
        return {*self._roots, top, *([folder] if is_skill else [])}

    def why_not_followed(self, real: str, library: Collection[str]) -> str | None:
        """Return why a symlink to this real path is not followed, as a clause, or None if it is."""
        for step in path_and_parents(real):
            if step in library and step not in self.targets:
                return None
            if step in self.targets or is_left_out(os.path.basename(step)):
                return "which is no part of a skill"
        return "which is in no root"
