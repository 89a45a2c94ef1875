"""Finds a checkout's scopes, and who the user is there."""

import os
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilld.base.paths import read_link
from skilld.workspace import jsonfile
from skilld.workspace.checkout import LOCAL, SCOPE_FILE, Checkout, is_inherited, read_text
from skilld.workspace.jsonfile import JsonObject

GLOBAL = "global"
SEED = "seed"  # if a checkout has this scope, it is in every chain
IDENTITY_FILE = ".exobrain.json"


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
    names = {SEED}
    for parts in (name.split("/") for name in connected if name != GLOBAL):
        names.update("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    scopes = (scope_at(checkout, name) for name in sorted(names, key=lambda name: (name.count("/"), name)))
    deeper = (scope for scope in scopes if checkout.contains(f"{scope.folder}/{SCOPE_FILE}"))
    return scope_at(checkout, GLOBAL), *deeper


def collection(checkout: Checkout, kind: str, usual: str) -> str:
    """Return the name of the folders that hold scopes of this kind: from `scopes.json`, else `usual`."""
    kinds = checkout.json(f"{checkout.top}/scopes.json").objects("scopes")
    return next((each.required("collection", str) for each in kinds if each.get("type") == kind), usual)


def is_in_collection(name: str, collection: str) -> bool:
    """Tell whether the scope's parent folder has this name, as `people` for `people/me`."""
    parent, slash, _ = name.rpartition("/")
    return bool(slash) and os.path.basename(parent) == collection


class Identity(NamedTuple):
    """Who the user is in a checkout."""

    scopes: tuple[str, ...] = ()  # the scopes that the user has connected; none for a guest
    persons: tuple[str, ...] = ()  # whose skills count as the user's own

    def __str__(self) -> str:
        return ", ".join(self.scopes) or "guest"


def read_settings_file(checkout: Checkout) -> JsonObject:
    """Return the content of `.exobrain.json`: the checkout's own, else the main checkout's, else nothing.

    Unlike the team's files it may be a symlink to anywhere, because it is the user's.
    """
    own_file = checkout.watch(f"{checkout.top}/{IDENTITY_FILE}")
    main_file = checkout.watch(f"{checkout.main}/{IDENTITY_FILE}")
    inherited = is_inherited(checkout.top, checkout.main, IDENTITY_FILE, read_link(own_file))
    candidates = [main_file] if inherited else [own_file, main_file]
    for path in candidates:
        if os.path.lexists(path):
            return jsonfile.parse(path, read_text(path))
    return jsonfile.parse(own_file, "{}")


def stored_identity(settings: JsonObject) -> Identity:
    """Return the identity that the content of `.exobrain.json` describes."""
    scopes = tuple(filter(None, (name.strip("/") for name in settings.texts("connected_scopes"))))
    if bad := [name for name in scopes if not is_scope_path(name)]:
        raise settings.fault(f"{bad[0]!r} is not a folder in the checkout", bad[0])
    person = settings.get("person")
    persons = (person,) if isinstance(person, str) else settings.texts("person")
    return Identity(scopes, tuple(filter(None, persons)))


def owners(checkout: Checkout, identity: Identity, chain: Sequence[Scope]) -> tuple[str, ...]:
    """Return the names under which the user owns skills: the stored persons, else those in the chain."""
    if identity.persons:
        return identity.persons
    people = collection(checkout, "person", "people")
    return tuple(os.path.basename(scope.name) for scope in chain if is_in_collection(scope.name, people))
