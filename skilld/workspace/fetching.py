"""Fetches external skills, and puts them in place."""

import hashlib
import json
import os
from contextlib import suppress

from skilld.catalog import FETCHED_MARK, SKILL_FILE
from skilld.git.commands import is_tracked
from skilld.library import trees
from skilld.library.sources import repository
from skilld.library.sources.unpack import Unpacker
from skilld.library.transaction import Step
from skilld.problems import SkilldError
from skilld.system.files import make_below
from skilld.system.paths import tilde
from skilld.system.renames import move
from skilld.workspace.externals import RECEIPT, RECEIPT_VERSION, ExternalChange, FetchedSkill, source_id
from skilld.workspace.registry import GitSource

_PATIENCE = 300
_INCOMING = ".skilld-incoming"


def download(origin: GitSource, scratch: str) -> str:
    """Returns the skill's folder. Skills from one repository and ref share one fetch."""
    label = f"{repository.without_credentials(origin.repo)} at {origin.ref}"
    store = f"{scratch}/{hashlib.sha256(f'{origin.repo} {origin.ref}'.encode()).hexdigest()}"
    if not os.path.isfile(f"{store}/commit"):
        os.makedirs(store, exist_ok=True)
        _write(f"{store}/commit", repository.fetch(store, origin.repo, origin.ref, _PATIENCE))
    with open(f"{store}/commit") as file:
        commit = file.read().strip()
    out = Unpacker(f"{store}/skill-{len(os.listdir(store))}", label)
    if not repository.write_tree(store, commit, origin.path, out) or not os.path.isfile(
        f"{out.finish()}/{SKILL_FILE}"
    ):
        message = f"{label} has no {os.path.join(origin.path, SKILL_FILE)}."
        raise SkilldError("fetch-failed", label, message, "Fix `source` in skills.json.")
    for name in (FETCHED_MARK, RECEIPT):  # the repository's own could be a link
        trees.erase(f"{out.top}/{name}")
    receipt = {"source": source_id(origin), "commit": commit, "digest": _digest(out.top)}
    _write(f"{out.top}/{RECEIPT}", json.dumps({"version": RECEIPT_VERSION, **receipt}))
    _write(f"{out.top}/{FETCHED_MARK}", origin.ref)
    return out.top


def _write(path: str, line: str) -> None:
    with open(path, "x") as file:
        file.write(f"{line}\n")


def _digest(folder: str) -> str:
    return trees.digest(folder, without=(FETCHED_MARK, RECEIPT))


def refuse_loss(errand: ExternalChange) -> None:
    """Raises unless everything that the errand would replace or remove is as it was fetched."""
    copy, place = errand.copy, errand.place
    if place and os.path.lexists(place) and not (copy and copy.path == place):
        message = f"{tilde(place)} is somebody else's, so the external skill is not put there."
        raise SkilldError("conflict", place, message, "Move it away, and relink.")
    if copy and is_tracked(copy.path):
        raise SkilldError(
            "conflict", copy.path, f"git tracks {tilde(copy.path)}, so it stays.", "Untrack it."
        )
    if copy and (errand.origin or not place) and _is_edited(copy):
        message = f"{tilde(copy.path)} has been edited since it was fetched, so it stays as it is."
        raise SkilldError(
            "conflict", copy.path, message, "Keep your changes elsewhere, delete it, and relink."
        )


def _is_edited(copy: FetchedSkill) -> bool:
    return bool(copy.digest) and copy.digest != _digest(copy.path)


def settle(errand: ExternalChange, anchor: str, fetched: str | None) -> list[Step]:
    """Does what displaces nothing. What would is returned, for the trash. The caller holds the lock."""
    refuse_loss(errand)
    copy, place = errand.copy, errand.place
    if place:
        make_below(anchor, os.path.dirname(place))
    if copy and place and not fetched:
        move(copy.path, place)
        return []
    if copy:
        if place and place != copy.path:
            return [Step(copy.path, trees.digest(copy.path), None), Step(place, None, fetched)]
        return [Step(copy.path, trees.digest(copy.path), fetched)]
    assert place
    assert fetched
    incoming = f"{os.path.dirname(place)}/{_INCOMING}"
    trees.erase(incoming)
    try:
        os.mkdir(incoming)
        trees.copy(fetched, f"{incoming}/skill")
        move(f"{incoming}/skill", place)
    finally:
        with suppress(OSError):
            trees.erase(incoming)
    return []
