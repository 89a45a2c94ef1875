"""Finds out where each skill came from."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, NamedTuple

from skilld.base.codec import Key
from skilld.base.files import read_file
from skilld.base.git.commands import git_output
from skilld.base.paths import (
    LOCK_FILE,
    checkout_apart_from_home,
    home,
    path_and_parents,
    real_path,
    tilde,
    within,
)
from skilld.base.text import decode
from skilld.skills.installers import InstallerRecords, home_lock_files, project_lock_file
from skilld.slim.instances import Instance

_MIN_SKILLS_WITH_PREFIX = 3
_LONGEST_LABEL = 200
_MANIFESTS = {
    ".claude-plugin/plugin.json": "plugin manifest",
    "gemini-extension.json": "plugin manifest",
    ".claude-plugin/marketplace.json": "bundle manifest",
}


class Provenance(NamedTuple):
    """Where a skill came from, and how sure that is."""

    label: Annotated[str, Key("sourceLabel")]  # such as a URL or a plugin's name
    confidence: Annotated[str, Key("sourceConfidence")]  # verified, strong, inferred or unknown
    evidence: Annotated[str, Key("sourceEvidence")]  # what it was learned from


def _without_secrets(address: object) -> str:
    """Return an address without its user, query and fragment, any of which can hold a token."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", str(address))[:_LONGEST_LABEL]


class ProvenanceFinder:
    """Finds the provenance of the skills of one audit. Files that many of them share are read once."""

    def __init__(self, instances: Iterable[Instance], managed_root: str) -> None:
        self._records = InstallerRecords()
        self._git_output = functools.cache(git_output)
        self._managed_root = managed_root
        names = {each.name for each in instances}
        self._skills_per_prefix = Counter(name.partition("-")[0] for name in names if "-" in name)

    def find(self, instance: Instance) -> Provenance:
        """Return the provenance that has the best evidence."""
        return next(self._candidates(instance), Provenance("unknown", "unknown", "none"))

    def _candidates(self, instance: Instance) -> Iterator[Provenance]:
        """Yield each provenance that there is evidence for, best first."""
        if instance.scope == "link":
            return
        if instance.scope in ("plugin", "agent"):
            yield Provenance(instance.owner, "verified", "the agent's list")
        real = real_path(instance.path)
        yield from self._from_lock_files(instance, real)
        real_home = real_path(home())
        # The home and the folders above it hold all sorts of skills, so they say nothing about this one.
        folders = [folder for folder in path_and_parents(real) if not within(real_home, folder)]
        yield from self._from_manifests(instance, folders)
        checkout = checkout_apart_from_home(real)
        if checkout and (remote := self._git_output(checkout, "config", "--get", "remote.origin.url")):
            yield Provenance(_without_secrets(remote), "strong", "git remote")
        if instance.scope == "project" and _project_rules_mention(instance.owner, instance.name):
            yield Provenance(tilde(instance.owner), "inferred", "project rules")
        prefix, hyphen, _ = instance.name.partition("-")
        if hyphen and self._skills_per_prefix[prefix] >= _MIN_SKILLS_WITH_PREFIX:
            yield Provenance(f"{prefix}-*", "inferred", "name prefix")

    def _from_lock_files(self, instance: Instance, real: str) -> Iterator[Provenance]:
        """Yield what skilld and other installers recorded when they installed the skill."""
        lock_files = []
        if within(instance.path, self._managed_root):
            lock_files.append(f"{self._managed_root}/{LOCK_FILE}")
        if instance.scope == "project":
            lock_files.append(project_lock_file(instance.owner))
        if instance.scope == "found" or within(real, real_path(f"{home()}/.agents")):
            lock_files += home_lock_files()
        for row in self._records.about(real, [os.path.basename(real)], lock_files):
            if row.get("source"):
                yield Provenance(_without_secrets(row["source"]), "verified", "install lock")

    def _from_manifests(self, instance: Instance, folders: list[str]) -> Iterator[Provenance]:
        """Yield each plugin or bundle that has a manifest in one of these folders, or beside the skill."""
        for file, kind in _MANIFESTS.items():
            for folder in folders:
                if name := self._records.read(f"{folder}/{file}").get("name"):
                    yield Provenance(str(name)[:_LONGEST_LABEL], "strong", kind)
        if self._records.is_skillshares(instance.path):
            yield Provenance("skillshare", "strong", "bundle manifest")


def _project_rules_mention(project: str, name: str) -> bool:
    """Tell whether the project's instructions for agents have the name as a whole word."""
    whole_word = rf"(?<![\w-]){re.escape(name)}(?![\w-])"
    for file in ("AGENTS.md", "CLAUDE.md"):
        with suppress(OSError):
            if re.search(whole_word, decode(read_file(f"{project}/{file}", 1 << 20))):
                return True
    return False
