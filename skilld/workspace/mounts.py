"""Reads a checkout's mounts: other repositories, of which it shows only the knowledge domains."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from skilld.base.paths import absolute, real_path, within
from skilld.skills import is_plain
from skilld.workspace.checkout import Checkout
from skilld.workspace.jsonfile import JsonObject


class Mount(NamedTuple):
    """One entry of `mounts.json`, with its state on this machine."""

    name: str
    repo: str
    audience: str
    enabled: bool
    folder: str
    has_custom_path: bool  # whether the user named the folder
    domains: tuple[str, ...] | None  # None unless it is enabled and checked out


def mounts_of(checkout: Checkout, settings: JsonObject) -> Iterator[Mount]:
    """Yield the mounts that `mounts.json` declares. `settings` is the content of `.exobrain.json`."""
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
        enabled, path = state.flag("enabled"), state.text("path")
        folder = absolute(path, checkout.main) if path else f"{checkout.main}/src/{name}"
        skipped = record.texts("skip_domains")
        domains = None
        if enabled and os.path.isdir(checkout.watch(folder)) and (path or has_no_symlink(folder)):
            domains = tuple(domain for domain in _domains(checkout, folder) if domain not in skipped)
        yield Mount(
            name=name,
            repo=record.required("repo", str),
            audience=audience,
            enabled=enabled,
            folder=folder,
            has_custom_path=bool(path),
            domains=domains,
        )


def has_no_symlink(folder: str) -> bool:
    """Tell whether no symlink is on the way to the folder. One that git tracks could lead anywhere."""
    return real_path(folder) == folder


def _domains(checkout: Checkout, folder: str) -> Iterator[str]:
    """Yield the names of the knowledge domains in a mount's folder."""
    real = real_path(folder)
    for name in checkout.list_names(f"{folder}/knowledge"):
        readme = checkout.watch(f"{folder}/knowledge/{name}/README.md")
        # People outside the team write there, so a name that could carry an instruction is left out.
        if is_plain(name) and os.path.isfile(readme) and within(real_path(readme), real):
            yield name
