"""Finds out where each skill came from, and what the agents' own files say about it."""

import functools
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders, SwitchList, Totals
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
from skilld.slim.conversations import Conversations, SkillCall
from skilld.slim.instances import Instance
from skilld.slim.usage import Coverage, coverage_by_agent

_MIN_SKILLS_WITH_PREFIX = 3
_LONGEST_LABEL = 200
_MANIFESTS = {
    ".claude-plugin/plugin.json": "plugin manifest",
    "gemini-extension.json": "plugin manifest",
    ".claude-plugin/marketplace.json": "bundle manifest",
}


class Provenance(NamedTuple):
    """Where a skill came from, and how sure that is."""

    label: str  # such as a URL or a plugin's name
    confidence: str  # verified, strong, inferred or unknown
    evidence: str  # what it was learned from


def _without_secrets(address: object) -> str:
    """Return an address without its user, query and fragment, any of which can hold a token."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", str(address))[:_LONGEST_LABEL]


def _git_remote(checkout: str) -> str | None:
    return git_output(checkout, "config", "--get", "remote.origin.url")


class ProvenanceFinder:
    """Finds the provenance of the skills of one audit. Files that many of them share are read once."""

    def __init__(self, instances: Iterable[Instance], managed_root: str) -> None:
        self._records = InstallerRecords()
        self._git_remote = functools.cache(_git_remote)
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
        if checkout and (remote := self._git_remote(checkout)):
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


class Evidence(NamedTuple):
    coverage: Mapping[str, Coverage]  # by agent
    calls: Mapping[str, Sequence[SkillCall]]  # by the name that was called
    totals: Mapping[str, Totals]  # by agent, for those that keep any
    switches: Mapping[str, SwitchList]  # by agent

    def unrecorded_calls(self, names: Collection[str], recorded: Mapping[str, int]) -> int:
        """Return how many more calls of these names the totals have than `recorded`, which is by agent."""
        return sum(
            max(0, sum(totals.calls.get(name, 0) for name in names) - recorded.get(agent, 0))
            for agent, totals in self.totals.items()
        )

    def last_calls(self, names: Collection[str]) -> list[float]:
        """Return when each of these names was last called, by the agents' totals."""
        return [
            each.last_calls[name]
            for each in self.totals.values()
            for name in names
            if name in each.last_calls
        ]

    def coverage_with_totals(self) -> Iterator[Coverage]:
        """Yield each agent's coverage, from the start of its totals if they go back further."""
        for agent, coverage in self.coverage.items():
            since = self.totals[agent].since if agent in self.totals else None
            yield coverage._replace(first=min(filter(None, (since, coverage.first)), default=None))


def gather_evidence(
    agents: Mapping[str, Folders], conversations: Conversations, names: Collection[str]
) -> Evidence:
    """Return what the conversations and the agents' settings say about the skills with these names."""
    totals = {agent: registry()[agent].totals(folders) for agent, folders in agents.items()}
    return Evidence(
        coverage=coverage_by_agent(conversations),
        calls=conversations.calls_by_skill(names),
        totals={agent: each for agent, each in totals.items() if each},
        switches={agent: SwitchList(registry()[agent], folders) for agent, folders in agents.items()},
    )
