"""External skills as they lie on disk: which are fetched, and what a relink would change."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from skilld.catalog import FETCHED_MARK
from skilld.config.connections import Connection
from skilld.system.files import read_file
from skilld.workspace.agent_files import optional_of, skills_of
from skilld.workspace.checkout import Checkout
from skilld.workspace.registry import GitSource, Skill, Tier

RECEIPT = ".skilld-fetch.json"
RECEIPT_VERSION = 1


class FetchedSkill(NamedTuple):
    """A fetched skill. One that the checkout's own connector fetched has a ref and no receipt."""

    path: str
    ref: str
    source: str = ""
    digest: str = ""

    def is_of(self, origin: GitSource) -> bool:
        return self.ref == origin.ref and self.source in ("", source_id(origin))


class ExternalChange(NamedTuple):
    """With a copy and a place, a move or an update; with only a copy, a removal."""

    copy: FetchedSkill | None
    place: str | None
    origin: GitSource | None  # None when nothing needs to be fetched

    def __str__(self) -> str:
        verb = "fetch" if self.origin else "move" if self.place else "remove"
        return f"{verb} {os.path.basename(self.place or (self.copy.path if self.copy else ''))}"


def source_id(origin: GitSource) -> str:
    """A hash, as a URL may hold a password."""
    import hashlib

    return hashlib.sha256(f"{origin.repo}\0{origin.path}".encode()).hexdigest()[:16]


def copy_at(path: str) -> FetchedSkill | None:
    if os.path.islink(path):
        return None
    try:
        ref = os.fsdecode(read_file(f"{path}/{FETCHED_MARK}", 4096)).strip()
    except OSError:
        return None
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        receipt = json.loads(read_file(f"{path}/{RECEIPT}", 4096))
        return FetchedSkill(path, ref, str(receipt["source"]), str(receipt["digest"]))
    return FetchedSkill(path, ref)


def copies(checkout: Checkout, connection: Connection) -> list[FetchedSkill]:
    folders = (
        each for each in (skills_of(connection), optional_of(connection)) if checkout.real(each) == each
    )
    # The name of a fetched one ends in its owner.
    paths = (f"{folder}/{name}" for folder in folders for name in checkout.names(folder) if "." in name)
    return list(filter(None, map(copy_at, paths)))


def place_of(skill: Skill, connection: Connection) -> str:
    return f"{skills_of(connection) if skill.tier is Tier.ALWAYS else optional_of(connection)}/{skill.link}"


def errands(
    skills: Iterable[Skill], connection: Connection, present: Iterable[FetchedSkill]
) -> Iterator[ExternalChange]:
    spare = {copy.path: copy for copy in present}
    for skill in skills:
        if skill.origin:
            place = place_of(skill, connection)
            paths = (place, *(f"{each(connection)}/{skill.link}" for each in (skills_of, optional_of)))
            copy = next((spare.pop(path) for path in paths if path in spare), None)
            if not (copy and copy.is_of(skill.origin)):
                yield ExternalChange(copy, place, skill.origin)
            elif copy.path != place:
                yield ExternalChange(copy, place, None)
    yield from (ExternalChange(copy, None, None) for copy in spare.values())
