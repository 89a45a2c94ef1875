"""Keeps what the user has typed on the library page and not saved yet, so that it outlasts the page."""

from collections.abc import Mapping

from skilld.engine.store import Store
from skilld.system.statefile import StateFile

Drafts = Mapping[str, Mapping[str, str]]  # the fields of each form, by a key that the page chooses


def _file(store: Store) -> StateFile[Drafts]:
    return StateFile(store.path("page-drafts.json"), Drafts, empty={}, key="drafts")


def read_drafts(store: Store) -> Drafts:
    return _file(store).load()


def keep_draft(store: Store, key: str, fields: Mapping[str, str], earlier: Drafts) -> None:
    """Store a draft as the newest. One that has no fields is removed.

    `earlier` is what the draft went on from. That is removed too, unless another tab has changed it since.
    """
    with store.lock():
        file = _file(store)
        others = {
            each: draft for each, draft in file.load().items() if each != key and draft != earlier.get(each)
        }
        file.save({**others, key: fields} if fields else others)
