"""Finds a checkout's scopes, which are its folders with an AGENTS.md, and the chain of a user's scopes."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from skilld.system.files import walk
from skilld.workspace.checkout import LOCAL, SCOPE_FILE, Checkout

GLOBAL = "global"
_SEED = "seed"  # if a checkout has this scope, it is in every chain
_NOT_SEARCHED = ("node_modules", "tmp", "src")


class Scope(NamedTuple):
    name: str  # its path in the checkout, or `global`
    folder: str


def is_scope_path(name: str) -> bool:
    """Tell whether a scope could have this path: relative and printable, with no hidden part or `..`."""
    return name.isprintable() and all(part and part[0] != "." for part in name.split("/"))


def link_suffix(name: str) -> str:
    """Return a scope's path or an owner in the form that ends a link's name, like `groups__web`."""
    return re.sub(r"[^a-z0-9._-]", "-", name.replace("/", "__").lower())


def scope_at(checkout: Checkout, name: str) -> Scope:
    """Return the scope with this name, whether it exists or not."""
    if name == GLOBAL:
        return Scope(name, checkout.top)
    is_local = name.partition("/")[0] == LOCAL
    # git ignores the local scope, so a worktree usually lacks it, and uses the main checkout's.
    if is_local and not os.path.lexists(checkout.watch(f"{checkout.top}/{LOCAL}")):
        return Scope(name, f"{checkout.main}/{name}")
    return Scope(name, f"{checkout.top}/{name}")


def chain_of(checkout: Checkout, connected: Iterable[str]) -> tuple[Scope, ...]:
    """Return `global`, `seed` and every scope on the way to the connected ones, from shallow to deep."""
    names = {_SEED}
    for parts in (name.split("/") for name in connected if name != GLOBAL):
        names.update("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    scopes = (scope_at(checkout, name) for name in sorted(names, key=lambda name: (name.count("/"), name)))
    deeper = (scope for scope in scopes if checkout.contains(f"{scope.folder}/{SCOPE_FILE}"))
    return scope_at(checkout, GLOBAL), *deeper


def every_scope(checkout: Checkout) -> list[str]:
    """Return the names of the scopes that a user can connect."""
    found = {LOCAL} if os.path.isfile(f"{scope_at(checkout, LOCAL).folder}/{SCOPE_FILE}") else set()
    for folder, folders, files in walk(checkout.top):
        folders[:] = (
            name
            for name in folders
            if is_scope_path(name)
            and name not in _NOT_SEARCHED
            and not os.path.exists(f"{folder}/{name}/.git")
        )
        if SCOPE_FILE in files and folder != checkout.top:
            found.add(checkout.relative_path(folder))
    return sorted(found - {_SEED})


def collection(checkout: Checkout, kind: str, usual: str) -> str:
    """Return the name of the folders that hold scopes of this kind: from `scopes.json`, else `usual`."""
    kinds = checkout.json(f"{checkout.top}/scopes.json").objects("scopes")
    return next((each.required("collection", str) for each in kinds if each.get("type") == kind), usual)


def is_in_collection(name: str, collection: str) -> bool:
    """Tell whether the scope's parent folder has this name, as `people` for `people/me`."""
    parent, slash, _ = name.rpartition("/")
    return bool(slash) and os.path.basename(parent) == collection
