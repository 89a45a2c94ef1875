"""Decides who is connecting, from the flags or from a menu, and writes `.exobrain.json`."""

import json
import os
import socket
import sys
from collections.abc import Callable, Collection, Mapping, Sequence

from skilld.base.files import walk
from skilld.base.git.commands import git_output, is_tracked
from skilld.base.git.folders import main_of
from skilld.base.paths import tilde
from skilld.base.problems import InputError, Problem, SkilldError, warning
from skilld.base.requests import Connect
from skilld.base.text import did_you_mean
from skilld.links.contribution import Rewrite
from skilld.links.rewrite import content_of
from skilld.terminal import output
from skilld.workspace.checkout import LOCAL, SCOPE_FILE, Checkout, is_inherited
from skilld.workspace.connections import apply_rewrite, load_record
from skilld.workspace.hooks import keep_out_of_git
from skilld.workspace.scopes import (
    GLOBAL,
    IDENTITY_FILE,
    SEED,
    Identity,
    collection,
    is_in_collection,
    is_scope_path,
    link_suffix,
    read_settings_file,
    scope_at,
    stored_identity,
)

# Shows every scope with some already ticked, and returns those that the user leaves ticked.
ScopeMenu = Callable[[Sequence[str], Collection[str]], Collection[str]]
_NOT_SEARCHED = ("node_modules", "tmp", "src")


class _ScopeList:
    """The scopes that a user can connect, in which a person or a host can be looked up by name."""

    def __init__(self, checkout: Checkout) -> None:
        self.top = checkout.top
        self.names = _every_scope(checkout)
        self.people = collection(checkout, "person", "people")
        self.persons = [name for name in self.names if is_in_collection(name, self.people)]
        self._hosts = collection(checkout, "host", "hosts")

    def find(self, name: str, collection: str, below: str = "") -> str | None:
        """Return the scope under `below` whose folder has this name. One in the collection is preferred."""
        inside = (scope for scope in self.names if scope.startswith(below))
        matches = (scope for scope in inside if link_suffix(os.path.basename(scope)) == link_suffix(name))
        return min(matches, key=lambda scope: not is_in_collection(scope, collection), default=None)

    def host(self, person: str, name: str | None = None) -> str | None:
        """Return the person's scope for the host of that name, or else for this machine."""
        return self.find(name or socket.gethostname().partition(".")[0], self._hosts, f"{person}/")

    def require_person(self, handle: str) -> str:
        """Return the scope that is called like the handle. Raise if there is none."""
        if person := self.find(handle, self.people):
            return person
        otherwise = f"Create {self.people}/{link_suffix(handle)}/AGENTS.md first, or connect with --guest."
        remedy = did_you_mean(handle, map(os.path.basename, self.persons), otherwise)
        raise InputError("unknown-scope", handle, f"{tilde(self.top)} has no scope called {handle}.", remedy)

    def require_scope(self, path: str) -> str:
        """Return the name of the scope at a path that the user typed. Raise if it is not a scope."""
        name = os.path.normpath(path).removeprefix(f"{self.top}/").strip("/")
        is_folder_of_scope = is_scope_path(name) and os.path.isfile(f"{self.top}/{name}/{SCOPE_FILE}")
        if is_folder_of_scope or name in (GLOBAL, *self.names):
            return name
        remedy = did_you_mean(name, self.names, "A scope is a folder in the checkout with an AGENTS.md.")
        raise InputError("unknown-scope", path, f"{path} is not a scope of {tilde(self.top)}.", remedy)


def _every_scope(checkout: Checkout) -> list[str]:
    found = {LOCAL} if os.path.isfile(f"{scope_at(checkout, LOCAL).folder}/{SCOPE_FILE}") else set()
    for folder, folders, files in walk(checkout.top):
        searched = (name for name in folders if is_scope_path(name) and name not in _NOT_SEARCHED)
        folders[:] = (name for name in searched if not os.path.exists(f"{folder}/{name}/.git"))
        if SCOPE_FILE in files and folder != checkout.top:
            found.add(checkout.relative_path(folder))
    return sorted(found - {SEED})


def names_identity(request: Connect) -> bool:
    return request.guest or bool(request.scopes) or request.handle is not None or request.host is not None


def choose_identity(request: Connect, menu: ScopeMenu | None) -> tuple[Identity | None, list[Problem]]:
    """Return who the user is, or None to keep what is stored, and any warning.

    Flags come first. Without them the menu is shown for --configure, or if the checkout does not know the
    user and is no sandbox. `menu` is None if there is no terminal to ask on.
    """
    checkout = Checkout(request.folder)
    settings = read_settings_file(checkout)
    is_stored = "connected_scopes" in settings
    remembered = load_record(checkout.top).identity  # for when `git clean` has removed the file

    def known() -> Identity:
        return stored_identity(settings) if is_stored else remembered

    if names_identity(request):
        handle = request.handle
        if handle is None and request.host is not None:
            if not known().persons:
                raise InputError("usage", "--host", "A host belongs to a person.", "Add --handle NAME.")
            handle = known().persons[0]
        return _from_flags(_ScopeList(checkout), request, handle)
    if menu and (request.configure or not (is_stored or remembered.scopes or request.wire_sandbox)):
        scopes = _ScopeList(checkout)
        if scopes.names:
            return _from_menu(scopes, known(), menu), []
        return Identity() if is_stored else None, []
    if request.configure:
        remedy = "Use --handle, --scope or --guest."
        raise InputError("no-terminal", checkout.top, "--configure needs a terminal.", remedy)
    return remembered if remembered.scopes and not is_stored else None, []


def _from_flags(scopes: _ScopeList, request: Connect, handle: str | None) -> tuple[Identity, list[Problem]]:
    extra = [scope for scope in map(scopes.require_scope, request.scopes) if scope != GLOBAL]
    if handle is None:
        return Identity(tuple(dict.fromkeys(extra))), []
    person = scopes.require_person(handle)
    host = scopes.host(person, request.host)
    identity = Identity(tuple(dict.fromkeys([host or person, *extra])), (os.path.basename(person),))
    if host or not request.host:
        return identity, []
    message = f"{person} has no host {request.host}, so only the person is connected."
    remedy = f"If you want one, create {person}/hosts/{request.host}/AGENTS.md and connect again."
    return identity, [warning("scope-missing", request.host, message, remedy)]


def _from_menu(scopes: _ScopeList, known: Identity, menu: ScopeMenu) -> Identity:
    """Ask for the user's scopes. The menu starts from the known ones, or else from a guess.

    The identity has at most one person, a likely one if possible. Ticking a colleague's scope too lets the
    user read it, but does not make the colleague's skills the user's own.
    """
    guessed = _guess_scopes(scopes)
    ticked = sorted(menu(scopes.names, known.scopes or guessed))
    persons = [
        os.path.basename(person)
        for person in scopes.persons
        if any(f"{scope}/".startswith(f"{person}/") for scope in ticked)
    ]
    likely = [each for each in persons if each in (*known.persons, *map(os.path.basename, guessed))]
    return Identity(tuple(ticked), tuple(likely or persons)[:1])


def _guess_scopes(scopes: _ScopeList) -> list[str]:
    """Return the person's scope that matches the git or login name, and that person's scope for this host."""
    email = git_output(scopes.top, "config", "user.email") or ""
    name = git_output(scopes.top, "config", "user.name") or ""
    handles = (email.partition("@")[0], os.environ.get("USER", ""), name, name.partition(" ")[0])
    for handle in filter(None, handles):
        if (person := scopes.find(handle, scopes.people)) and person in scopes.persons:
            host = scopes.host(person)
            return [person, host] if host else [person]
    return []


def ask_for_scopes(scopes: Sequence[str], suggested: Collection[str]) -> set[str]:
    """Show the menu until the user accepts it, and return the scopes that are ticked then."""
    ticked = set(suggested).intersection(scopes)
    by_number = {str(number): scope for number, scope in enumerate(scopes, 1)}
    while True:
        output.line("Which scopes are yours? With none you are a guest.", stream=sys.stderr)
        for number, scope in by_number.items():
            output.line(f"{number:>4}  [{'x' if scope in ticked else ' '}] {scope}", stream=sys.stderr)
        sys.stderr.write("Type numbers to tick or untick them, or Enter to go on: ")
        sys.stderr.flush()
        if not (answer := sys.stdin.readline()):
            raise SkilldError(
                "declined", "command", "Nothing was changed.", "Press Enter to accept the list."
            )
        if not answer.strip():
            return ticked
        for word in answer.replace(",", " ").split():
            if word in by_number:
                ticked ^= {by_number[word]}
            else:
                output.line(f"{word} is not one of the numbers.", stream=sys.stderr)


def save_identity(top: str, identity: Identity) -> None:
    person = identity.persons[0] if len(identity.persons) == 1 else list(identity.persons) or None
    update_settings(top, {"connected_scopes": list(identity.scopes), "person": person})


def list_agents(top: str, added: Collection[str] = (), removed: Collection[str] = ()) -> None:
    """Keep the list of connected agents, which only exobrain's scripts read, if there is a file for it."""
    listed = set(read_settings_file(Checkout(top)).texts("agents"))
    agents = listed.union(added).difference(removed)
    path = f"{top}/{IDENTITY_FILE}"
    if agents != listed and isinstance(content_of(path), bytes) and not is_tracked(path):
        update_settings(top, {"agents": sorted(agents)})


def update_settings(top: str, changes: Mapping[str, object]) -> None:
    """Set these keys in `.exobrain.json`, or remove those that are None. Other tools' keys stay.

    In a worktree, a real file replaces the link to the main checkout's. Raise if the file is tracked or is
    the user's own symlink.
    """
    path = f"{top}/{IDENTITY_FILE}"
    old, settings = content_of(path), read_settings_file(Checkout(top))
    removed = {key for key, value in changes.items() if value is None}
    content = {key: value for key, value in {**settings, **changes}.items() if key not in removed}
    if content == settings:
        return
    is_users_link = isinstance(old, str) and not is_inherited(top, main_of(top), IDENTITY_FILE, old)
    if is_users_link or is_tracked(path):
        message = f"{tilde(path)} is a symlink or is tracked by git, so skilld does not change it."
        raise SkilldError("conflict", path, message, "Edit it yourself, or make it a real, untracked file.")
    apply_rewrite(Rewrite(path, old, json.dumps(content, indent=2).encode() + b"\n", top))
    keep_out_of_git(top, path)
