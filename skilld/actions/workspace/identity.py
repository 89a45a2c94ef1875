"""Decides who is connecting: from the flags, from a menu of scopes, or from what is stored."""

import os
import socket
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from skilld.git.commands import git_output
from skilld.problems import InputError, Problem, warning
from skilld.workspace.checkout import Checkout
from skilld.workspace.identity import Identity, ScopeList, read_settings_file, stored_identity
from skilld.workspace.scopes import GLOBAL

# Shows every scope with some already ticked, and returns those that the user leaves ticked.
ScopeMenu = Callable[[Sequence[str], Collection[str]], Collection[str]]


class IdentityFlags(NamedTuple):
    """What the command line says about who the user is."""

    handle: str | None = None
    host: str | None = None
    scopes: tuple[str, ...] = ()
    guest: bool = False

    @property
    def any_given(self) -> bool:
        return self.guest or bool(self.scopes) or self.handle is not None or self.host is not None


class IdentityChoice(NamedTuple):
    identity: Identity | None  # None keeps the stored one, or guest if there is none
    warnings: tuple[Problem, ...] = ()


def choose_identity(
    top: str, flags: IdentityFlags, menu: ScopeMenu | None, *, ask_again: bool, is_sandbox: bool
) -> IdentityChoice:
    """Return who the user is. `menu` is None if there is no terminal to ask on.

    Flags come first. Without them the menu is shown if `ask_again` is set, or if no identity is stored
    and this is not a sandbox.
    """
    checkout = Checkout(top)
    settings = read_settings_file(checkout)
    if flags.any_given:
        return _from_flags(checkout, flags)
    if menu is None:
        if ask_again:
            raise InputError(
                "no-terminal", top, "--configure needs a terminal.", "Use --handle, --scope or --guest."
            )
        return IdentityChoice(None)
    is_stored = "connected_scopes" in settings
    if not ask_again and (is_stored or is_sandbox):
        return IdentityChoice(None)
    return IdentityChoice(_from_menu(checkout, stored_identity(settings) if is_stored else None, menu))


def _from_flags(checkout: Checkout, flags: IdentityFlags) -> IdentityChoice:
    scope_list = ScopeList(checkout)
    extra = [scope for scope in map(scope_list.require_scope, flags.scopes) if scope != GLOBAL]
    handle = flags.handle
    if handle is None and flags.host is not None:
        persons = stored_identity(read_settings_file(checkout)).persons
        if not persons:
            raise InputError("usage", "--host", "A host belongs to a person.", "Add --handle NAME.")
        handle = persons[0]
    if handle is None:
        return IdentityChoice(Identity(tuple(dict.fromkeys(extra))))
    person = scope_list.require_person(handle)
    host = scope_list.host(person, flags.host or _this_host())
    identity = Identity(tuple(dict.fromkeys([host or person, *extra])), (os.path.basename(person),))
    if flags.host and not host:
        message = f"{person} has no host {flags.host}, so only the person is connected."
        remedy = f"If you want one, create {person}/hosts/{flags.host}/AGENTS.md and connect again."
        return IdentityChoice(identity, (warning("scope-missing", flags.host, message, remedy),))
    return IdentityChoice(identity)


def _from_menu(checkout: Checkout, stored: Identity | None, menu: ScopeMenu) -> Identity | None:
    """Ask for the user's scopes. The menu starts from the stored ones, or else from a guess."""
    scope_list = ScopeList(checkout)
    if not scope_list.scopes:
        return None if stored is None else Identity()
    stored = stored or Identity()
    guessed = _guess_scopes(checkout.top, scope_list)
    ticked = menu(scope_list.scopes, stored.scopes or guessed)
    return _from_ticked(scope_list, ticked, likely_persons=[*stored.persons, *map(os.path.basename, guessed)])


def _from_ticked(scope_list: ScopeList, ticked: Collection[str], likely_persons: Collection[str]) -> Identity:
    """Return the identity that the ticked scopes mean.

    It has at most one person, a likely one if possible. Ticking a colleague's scope too lets the user
    read it, but does not make the colleague's skills the user's own.
    """
    scopes = tuple(scope for scope in scope_list.scopes if scope in ticked)
    persons = [
        os.path.basename(person)
        for person in filter(scope_list.is_person, scope_list.scopes)
        if any(scope == person or scope.startswith(f"{person}/") for scope in scopes)
    ]
    if not persons:
        return Identity(scopes)
    person = next((person for person in persons if person in likely_persons), persons[0])
    return Identity(scopes, (person,))


def _guess_scopes(top: str, scope_list: ScopeList) -> list[str]:
    """Return the person's scope that matches the git or login name, and that person's scope for this host."""
    email = git_output(top, "config", "user.email") or ""
    name = git_output(top, "config", "user.name") or ""
    handles = (email.partition("@")[0], os.environ.get("USER", ""), name, name.partition(" ")[0])
    for handle in filter(None, handles):
        person = scope_list.person(handle)
        if person and scope_list.is_person(person):
            host = scope_list.host(person, _this_host())
            return [person, host] if host else [person]
    return []


def _this_host() -> str:
    return socket.gethostname().partition(".")[0]
