"""Mounts: other repositories, of which a checkout shows only the knowledge domains."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.catalog import is_plain
from skilld.system.paths import absolute, within
from skilld.workspace.checkout import Checkout
from skilld.workspace.jsonfile import JsonObject


class Mount(NamedTuple):
    name: str
    repo: str
    audience: str
    enabled: bool
    folder: str
    chosen: bool  # whether the user named the folder
    domains: tuple[str, ...] | None  # None unless it is enabled and checked out


def mounts_of(checkout: Checkout, settings: JsonObject) -> Iterator[Mount]:
    states = settings.optional("mounts", JsonObject) or JsonObject()
    seen = set()
    for record in checkout.json(f"{checkout.top}/mounts.json").check_spelling("mounts").objects("mounts"):
        name = record.check_spelling("name", "repo", "audience", "skip_domains").required("name", str)
        if not is_plain(name) or name in seen:
            raise record.fault("`name` must be a folder's name that no other mount has", "name")
        seen.add(name)
        audience = record.get("audience")
        audience = audience if isinstance(audience, str) else ", ".join(record.texts("audience"))
        state = states.optional(name, JsonObject) or JsonObject()
        enabled, path = bool(state.optional("enabled", bool)), state.text("path")
        folder = absolute(path, checkout.main) if path else f"{checkout.main}/src/{name}"
        skipped = record.texts("skip_domains")
        here = enabled and os.path.isdir(checkout.watch(folder)) and (path or is_own_place(folder))
        domains = tuple(each for each in _domains(checkout, folder) if each not in skipped) if here else None
        yield Mount(name, record.required("repo", str), audience, enabled, folder, bool(path), domains)


def is_own_place(folder: str) -> bool:
    """A tracked symlink on the way could lead anywhere."""
    return os.path.realpath(folder) == folder


def _domains(checkout: Checkout, folder: str) -> Iterator[str]:
    real = os.path.realpath(folder)
    for name in checkout.names(f"{folder}/knowledge"):
        readme = checkout.watch(f"{folder}/knowledge/{name}/README.md")
        # Other people write there, so not even a name may be a sentence.
        if is_plain(name) and os.path.isfile(readme) and within(os.path.realpath(readme), real):
            yield name
