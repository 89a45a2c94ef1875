"""Keeps what the user has typed on the library page and not saved yet, so that it outlasts the page."""

from collections.abc import Mapping
from typing import Any

from skilld.engine.store import Store
from skilld.system.statefile import StateFile, expect

Drafts = Mapping[str, Mapping[str, str]]  # the fields of each form, by a key that the page chooses


def _file(store: Store) -> StateFile[Drafts]:
    return StateFile(store.path("page-drafts.json"), version=1, empty={}, decode=_decode, encode=_encode)


def read_drafts(store: Store) -> Drafts:
    return _file(store).load()


def keep_draft(store: Store, key: str, fields: Mapping[str, str]) -> None:
    """Store a draft. One that has no fields is removed."""
    with store.lock():
        file = _file(store)
        file.save({each: draft for each, draft in {**file.load(), key: fields}.items() if draft})


def _decode(content: dict[str, Any]) -> Drafts:
    return {
        key: {name: expect(text, str) for name, text in expect(fields, dict).items()}
        for key, fields in expect(content["drafts"], dict).items()
    }


def _encode(drafts: Drafts) -> dict[str, Any]:
    return {"drafts": drafts}
