"""Says where a skill came from, by the best evidence that there is. What it seems to be for is never that."""

import functools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from skilld.agents.settings import read_settings, table
from skilld.git.commands import try_git
from skilld.slim.instances import Instance
from skilld.system.files import read_file
from skilld.system.paths import LOCK_FILE, home, path_and_parents, tilde, within
from skilld.text import decode

_LEAST_KIN = 3
_MANIFESTS = {
    ".claude-plugin/plugin.json": "plugin manifest",
    "gemini-extension.json": "plugin manifest",
    ".claude-plugin/marketplace.json": "bundle manifest",
}


class Provenance(NamedTuple):
    label: str
    confidence: str
    evidence: str


def _public(address: object) -> str:
    """A URL can hold a token before its host, or in its query."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", str(address))[:200]


class ProvenanceFinder:
    def __init__(self, instances: Iterable[Instance], managed: str) -> None:
        self._settings = functools.cache(read_settings)
        self._remote = functools.cache(
            lambda top: try_git(top, "config", "--get", "remote.origin.url").stdout.strip()
        )
        self._managed = managed
        self._kin = Counter(
            name.partition("-")[0] for name in {each.name for each in instances} if "-" in name
        )

    def of(self, instance: Instance) -> Provenance:
        return next(self._evidence(instance), Provenance("unknown", "unknown", "none"))

    def _evidence(self, instance: Instance) -> Iterator[Provenance]:
        if instance.scope in ("plugin", "agent"):
            yield Provenance(instance.owner, "verified", "the agent's list")
        if instance.scope == "link":
            return
        real = os.path.realpath(instance.path)
        yield from (
            Provenance(_public(source), "verified", "install lock")
            for source in self._locked(instance, real)
            if source
        )
        above = [step for step in path_and_parents(real) if not within(os.path.realpath(home()), step)]
        for file, kind in _MANIFESTS.items():
            names = (self._settings(f"{step}/{file}").get("name") for step in above)
            yield from (Provenance(str(name)[:200], "strong", kind) for name in names if name)
        folder, name = os.path.split(instance.path)
        if name in table(self._settings(f"{folder}/.skillshare-manifest.json"), "managed"):
            yield Provenance("skillshare", "strong", "bundle manifest")
        top = next((step for step in above if os.path.exists(f"{step}/.git")), None)
        if top and self._remote(top):
            yield Provenance(_public(self._remote(top)), "strong", "git remote")
        if instance.scope == "project" and _rules_name(instance.owner, instance.name):
            yield Provenance(tilde(instance.owner), "inferred", "project rules")
        prefix, hyphen, _ = instance.name.partition("-")
        if hyphen and self._kin[prefix] >= _LEAST_KIN:
            yield Provenance(f"{prefix}-*", "inferred", "name prefix")

    def _locked(self, instance: Instance, real: str) -> Iterator[object]:
        name = os.path.basename(real)
        locks = [f"{self._managed}/{LOCK_FILE}"] if within(instance.path, self._managed) else []
        if instance.scope == "project":
            locks.append(f"{instance.owner}/skills-lock.json")
        if instance.scope == "found" or within(real, os.path.realpath(f"{home()}/.agents")):
            state = os.environ.get("XDG_STATE_HOME") or f"{home()}/.local/state"
            locks += (f"{home()}/.agents/.skill-lock.json", f"{state}/skills/.skill-lock.json")
        for row in (
            *(table(self._settings(lock), "skills").get(name) for lock in locks),
            read_settings(f"{real}/.openskills.json"),
        ):
            yield row.get("source") if isinstance(row, dict) else None


def _rules_name(project: str, name: str) -> bool:
    for file in ("AGENTS.md", "CLAUDE.md"):
        with suppress(OSError):
            if re.search(
                rf"(?<![\w-]){re.escape(name)}(?![\w-])", decode(read_file(f"{project}/{file}", 1 << 20))
            ):
                return True
    return False
