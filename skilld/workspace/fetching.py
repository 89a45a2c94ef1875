"""Fetches external skills, and puts them in place."""

import functools
import json
import os
import tempfile
from contextlib import suppress

from skilld.base import trees
from skilld.base.addresses import without_credentials
from skilld.base.codec import encode
from skilld.base.files import make_below, move
from skilld.base.flushing import flush
from skilld.base.git.commands import is_tracked
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.journal.steps import Provenance, Step
from skilld.library.fetching.extracting import list_skill, write_skill
from skilld.library.fetching.git_tree import Remote
from skilld.library.fetching.tree import NodeKind, join
from skilld.library.fetching.unpack import Unpacker
from skilld.skills import FETCHED_MARK, SKILL_FILE
from skilld.skills.tree import digest_at
from skilld.workspace.externals import (
    RECEIPT,
    RECEIPT_VERSION,
    ExternalChange,
    FetchedSkill,
    Receipt,
    upstream_id,
)
from skilld.workspace.skills import GitUpstream

_TIMEOUT = 300
_INCOMING = ".skilld-incoming"


def download(git_upstream: GitUpstream, scratch: str) -> str:
    """Fetch a skill into the scratch folder, add its receipt, and return the skill's folder."""
    label = f"{without_credentials(git_upstream.repo)} at {git_upstream.ref}"
    tree = _remote(git_upstream.repo, scratch).tree(git_upstream.ref)
    skill_file = tree.find(join(git_upstream.path, SKILL_FILE))
    if skill_file is None or skill_file.kind is not NodeKind.FILE:
        message = f"{label} has no {os.path.join(git_upstream.path, SKILL_FILE)}."
        raise SkilldError("fetch-failed", label, message, "Fix `source` in skills.json.")
    out = Unpacker(f"{tempfile.mkdtemp(dir=scratch)}/skill", label)
    write_skill(tree, list_skill(tree, tree.resolve(git_upstream.path).path, label), out)
    for name in (FETCHED_MARK, RECEIPT):  # the repository could have a symlink with this name
        trees.erase(f"{out.top}/{name}")
    receipt = encode(Receipt(upstream_id(git_upstream), tree.commit, _digest(out.top)))
    _write(f"{out.top}/{RECEIPT}", json.dumps({"version": RECEIPT_VERSION, **receipt}))
    _write(f"{out.top}/{FETCHED_MARK}", git_upstream.ref)
    return out.top


@functools.lru_cache(maxsize=32)
def _remote(url: str, scratch: str) -> Remote:
    """Return the one remote that the skills of a repository share, as long as this scratch folder is used."""
    return Remote(tempfile.mkdtemp(dir=scratch), url, _TIMEOUT)


def _write(path: str, line: str) -> None:
    with open(path, "x") as file:
        file.write(f"{line}\n")


def _digest(folder: str) -> str:
    return digest_at(folder, without=(FETCHED_MARK, RECEIPT))


def refuse_loss(change: ExternalChange) -> None:
    """Raise if the change would replace or remove something that is edited, tracked or not skilld's."""
    copy, destination = change.copy, change.destination
    if destination and os.path.lexists(destination) and not (copy and copy.path == destination):
        message = f"{tilde(destination)} is somebody else's, so the external skill is not put there."
        raise SkilldError("conflict", destination, message, "Move it away, and relink.")
    if copy and is_tracked(copy.path):
        raise SkilldError(
            "conflict", copy.path, f"git tracks {tilde(copy.path)}, so it stays.", "Untrack it."
        )
    if copy and (change.git_upstream or not destination) and _is_edited(copy):
        message = f"{tilde(copy.path)} has been edited since it was fetched, so it stays as it is."
        raise SkilldError(
            "conflict", copy.path, message, "Keep your changes elsewhere, delete it, and relink."
        )


def _is_edited(copy: FetchedSkill) -> bool:
    return bool(copy.digest) and copy.digest != _digest(copy.path)


def start_change(change: ExternalChange, anchor: str, fetched: str | None) -> list[Step]:
    """Make the change if it replaces nothing. Otherwise return the steps that make it through the trash.

    `fetched` is the folder that `download` returned, if there was a fetch. The caller holds the lock.
    """
    refuse_loss(change)
    copy, destination = change.copy, change.destination
    if destination:
        make_below(anchor, os.path.dirname(destination))
    if copy and destination and not fetched:
        move(copy.path, destination)
        return []
    if copy:
        if destination and destination != copy.path:
            return [
                Step(copy.path, digest_at(copy.path), None),
                Step(destination, None, fetched, provenance=Provenance.OTHER),
            ]
        return [Step(copy.path, digest_at(copy.path), fetched, provenance=Provenance.OTHER)]
    assert destination
    assert fetched
    _copy_into_place(fetched, destination)
    return []


def _copy_into_place(fetched: str, destination: str) -> None:
    """Copy the skill to a hidden folder and then rename it, so that an agent never sees half of it."""
    incoming = f"{os.path.dirname(destination)}/{_INCOMING}"
    trees.erase(incoming)
    try:
        os.mkdir(incoming)
        trees.copy(fetched, f"{incoming}/skill")
        flush([incoming])
        move(f"{incoming}/skill", destination)
    finally:
        with suppress(OSError):
            trees.erase(incoming)
