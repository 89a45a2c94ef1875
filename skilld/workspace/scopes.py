"""Finds a checkout's scopes, and who the user is there."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from skilld.base.files import walk
from skilld.base.paths import read_link, tilde
from skilld.base.problems import InputError
from skilld.base.text import did_you_mean
from skilld.workspace import jsonfile
from skilld.workspace.checkout import LOCAL, SCOPE_FILE, Checkout, is_inherited, read_text
from skilld.workspace.jsonfile import JsonObject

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


IDENTITY_FILE = ".exobrain.json"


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


def updated_settings(
    settings: Mapping[str, Any], identity: Identity | None, **more: object
) -> dict[str, Any]:
    """Return the new content of `.exobrain.json`, with `more` and the identity, if given, set in it.

    Keys that other tools wrote are kept.
    """
    content = {**settings, **more}
    if identity is not None:
        content["connected_scopes"] = list(identity.scopes)
        content["person"] = identity.persons[0] if len(identity.persons) == 1 else list(identity.persons)
        if not identity.persons:
            del content["person"]
    return content


def encode_settings(content: Mapping[str, Any]) -> bytes:
    return json.dumps(content, indent=2).encode() + b"\n"


class ScopeList:
    """The scopes of a checkout, in which a person or a host can be looked up by name."""

    def __init__(self, checkout: Checkout) -> None:
        self._top = checkout.top
        self.scopes = every_scope(checkout)
        self._people = collection(checkout, "person", "people")
        self._hosts = collection(checkout, "host", "hosts")

    def _find(self, name: str, collection: str, below: str = "") -> str | None:
        """Return the scope under `below` whose folder has this name. One in the collection is preferred."""
        wanted = link_suffix(name)
        matches = [
            scope
            for scope in self.scopes
            if scope.startswith(below) and link_suffix(os.path.basename(scope)) == wanted
        ]
        return min(matches, key=lambda scope: not is_in_collection(scope, collection), default=None)

    def is_person(self, scope: str) -> bool:
        return is_in_collection(scope, self._people)

    def person(self, handle: str) -> str | None:
        """Return the scope that is called like the handle, if there is one."""
        return self._find(handle, self._people)

    def host(self, person: str, name: str) -> str | None:
        """Return the scope of that name below the person's scope, if there is one."""
        return self._find(name, self._hosts, f"{person}/")

    def require_person(self, handle: str) -> str:
        """Return the scope that is called like the handle. Raise if there is none."""
        if person := self.person(handle):
            return person
        otherwise = f"Create {self._people}/{link_suffix(handle)}/AGENTS.md first, or connect with --guest."
        remedy = did_you_mean(handle, map(os.path.basename, filter(self.is_person, self.scopes)), otherwise)
        raise InputError("unknown-scope", handle, f"{tilde(self._top)} has no scope called {handle}.", remedy)

    def require_scope(self, path: str) -> str:
        """Return the name of the scope at a path that the user typed. Raise if it is not a scope."""
        name = os.path.normpath(path).removeprefix(f"{self._top}/").strip("/")
        if name == GLOBAL or (is_scope_path(name) and os.path.isfile(f"{self._top}/{name}/AGENTS.md")):
            return name
        if name in self.scopes:
            return name
        remedy = did_you_mean(name, self.scopes, "A scope is a folder in the checkout with an AGENTS.md.")
        raise InputError("unknown-scope", path, f"{path} is not a scope of {tilde(self._top)}.", remedy)
