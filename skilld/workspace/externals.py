"""Compares the external skills that are on disk with those that a checkout declares."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from skilld.base.codec import decode
from skilld.base.files import read_file
from skilld.base.statefile import READ_ERRORS
from skilld.config.machine import Connection
from skilld.skills import FETCHED_MARK
from skilld.workspace.agent_files import skills_folders
from skilld.workspace.checkout import Checkout
from skilld.workspace.skills import GitUpstream, Skill, Tier

RECEIPT = ".skilld-fetch.json"  # in a fetched skill: where it came from, and what it held


class Receipt(NamedTuple):
    source: str  # see `upstream_id`
    commit: str
    digest: str


class FetchedSkill(NamedTuple):
    """An external skill on disk. If the checkout's own connector fetched it, only its ref is known."""

    path: str
    ref: str
    source: str = ""  # see `upstream_id`
    digest: str = ""  # of its files when it was fetched

    def is_from(self, git_upstream: GitUpstream) -> bool:
        """Tell whether it was fetched from this source, as far as that is known."""
        return self.ref == git_upstream.ref and self.source in ("", upstream_id(git_upstream))


class ExternalChange(NamedTuple):
    """One thing that a relink must do for an external skill.

    With a git source, it fetches the skill to the destination, and replaces the copy if there is one.
    Without, it moves the copy to the destination, or removes the copy if there is no destination.
    """

    copy: FetchedSkill | None
    destination: str | None
    git_upstream: GitUpstream | None  # None when nothing needs to be fetched

    def __str__(self) -> str:
        if self.destination:
            return f"{'fetch' if self.git_upstream else 'move'} {os.path.basename(self.destination)}"
        assert self.copy
        return f"remove {os.path.basename(self.copy.path)}"


def upstream_id(git_upstream: GitUpstream) -> str:
    """Return an id for a repository and a path in it. It is a hash, because a URL may hold a password."""
    return hashlib.sha256(f"{git_upstream.repo}\0{git_upstream.path}".encode()).hexdigest()[:16]


def fetched_skill_at(path: str) -> FetchedSkill | None:
    """Return the fetched skill in this folder, or None if it is anything else."""
    if os.path.islink(path):
        return None
    try:
        ref = os.fsdecode(read_file(f"{path}/{FETCHED_MARK}", 4096)).strip()
    except OSError:
        return None
    with suppress(*READ_ERRORS):
        receipt = decode(Receipt, json.loads(read_file(f"{path}/{RECEIPT}", 4096)))
        return FetchedSkill(path, ref, receipt.source, receipt.digest)
    return FetchedSkill(path, ref)


def fetched_skills(checkout: Checkout, connection: Connection) -> list[FetchedSkill]:
    """Return the fetched skills in the agent's two skills folders."""
    found = []
    for folder in skills_folders(connection):
        if checkout.real(folder) != folder:
            continue
        for name in checkout.list_names(folder):
            # A fetched skill's folder is called NAME.OWNER.
            if "." in name and (copy := fetched_skill_at(f"{folder}/{name}")):
                found.append(copy)
    return found


def fetch_destination(skill: Skill, connection: Connection) -> str:
    """Return the folder where an external skill belongs, which depends on its tier."""
    loaded, optional = skills_folders(connection)
    return f"{loaded if skill.tier is Tier.ALWAYS else optional}/{skill.link}"


def external_changes(
    skills: Iterable[Skill], connection: Connection, present: Iterable[FetchedSkill]
) -> Iterator[ExternalChange]:
    """Yield the changes that make the fetched skills in `present` match the declared `skills`."""
    unclaimed = {copy.path: copy for copy in present}
    for skill in skills:
        if not skill.git_upstream:
            continue
        destination = fetch_destination(skill, connection)
        # If its tier has changed, its copy is in the other folder.
        paths = (destination, *(f"{folder}/{skill.link}" for folder in skills_folders(connection)))
        copy = next((unclaimed.pop(path) for path in paths if path in unclaimed), None)
        if not (copy and copy.is_from(skill.git_upstream)):
            yield ExternalChange(copy, destination, skill.git_upstream)
        elif copy.path != destination:
            yield ExternalChange(copy, destination, git_upstream=None)
    for copy in unclaimed.values():
        yield ExternalChange(copy, destination=None, git_upstream=None)
