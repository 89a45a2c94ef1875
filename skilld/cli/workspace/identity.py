"""Finds out who is connecting: from the flags, or by a menu."""

import argparse
import os
import socket
import sys

from skilld.cli import output
from skilld.cli.asking import can_ask
from skilld.problems import InputError, SkilldError, warning
from skilld.workspace.checkout import Checkout
from skilld.workspace.identity import Identity, ScopeList, identity_in, settings_of
from skilld.workspace.scopes import GLOBAL
from skilld.workspace.trunk import ask as ask_git


def has_flags(arguments: argparse.Namespace) -> bool:
    return bool(arguments.guest or arguments.scope) or (arguments.handle, arguments.host) != (None, None)


def choose(arguments: argparse.Namespace, top: str) -> Identity | None:
    """None leaves it to the stored one, or to guest."""
    checkout = Checkout(top)
    settings = settings_of(checkout)
    if has_flags(arguments):
        return _from_flags(arguments, checkout)
    if arguments.configure and not can_ask():
        raise InputError(
            "no-terminal", top, "--configure needs a terminal.", "Use --handle, --scope or --guest."
        )
    if arguments.configure or not ("connected_scopes" in settings or arguments.wire_sandbox or not can_ask()):
        return _from_menu(checkout, identity_in(settings) if "connected_scopes" in settings else None)
    return None


def _this_host() -> str:
    return socket.gethostname().partition(".")[0]


def _from_flags(arguments: argparse.Namespace, checkout: Checkout) -> Identity:
    directory = ScopeList(checkout)
    extra = [scope for scope in map(directory.known_scope, arguments.scope or ()) if scope != GLOBAL]
    handle = arguments.handle
    if handle is None and arguments.host is not None:
        handle = next(iter(identity_in(settings_of(checkout)).persons), None)
        if handle is None:
            raise InputError("usage", "--host", "A host belongs to a person.", "Add --handle NAME.")
    if handle is None:
        return Identity(tuple(dict.fromkeys(extra)))
    person = directory.known_person(handle)
    host = directory.host(person, arguments.host or _this_host())
    if arguments.host and not host:
        message = f"{person} has no host {arguments.host}, so only the person is connected."
        remedy = f"If you want one, create {person}/hosts/{arguments.host}/AGENTS.md and connect again."
        output.problems([warning("scope-missing", arguments.host, message, remedy)], sys.stderr)
    return Identity(tuple(dict.fromkeys([host or person, *extra])), (os.path.basename(person),))


def _from_menu(checkout: Checkout, before: Identity | None) -> Identity | None:
    directory = ScopeList(checkout)
    if not directory.scopes:
        return Identity() if before else None
    ticked = set(before.scopes if before and before.scopes else _guess(checkout, directory))
    while answer := _show(directory.scopes, ticked):
        for word in answer.replace(",", " ").split():
            numbers = {str(number): scope for number, scope in enumerate(directory.scopes, 1)}
            if word in numbers:
                ticked ^= {numbers[word]}
            else:
                output.line(f"{word} is not one of the numbers.", stream=sys.stderr)
    scopes = tuple(scope for scope in directory.scopes if scope in ticked)
    around = (s for s in directory.scopes if any(f"{each}/".startswith(f"{s}/") for each in scopes))
    persons = [os.path.basename(scope) for scope in around if directory.is_person(scope)]
    # Reading a colleague's scope does not make their skills one's own.
    known = [*(before.persons if before else ()), *map(os.path.basename, _guess(checkout, directory))]
    return Identity(scopes, tuple(sorted(persons, key=lambda person: person not in known)[:1]))


def _guess(checkout: Checkout, directory: ScopeList) -> list[str]:
    email, name = (ask_git(checkout.top, "config", key) or "" for key in ("user.email", "user.name"))
    handles = (email.partition("@")[0], os.environ.get("USER", ""), name, name.partition(" ")[0])
    person = next(
        (s for s in map(directory.person, filter(None, handles)) if s and directory.is_person(s)), None
    )
    return list(filter(None, (person, person and directory.host(person, _this_host()))))


def _show(scopes: list[str], ticked: set[str]) -> str:
    output.line("Which scopes are yours? With none you are a guest.", stream=sys.stderr)
    for number, scope in enumerate(scopes, 1):
        output.line(f"{number:>4}  [{'x' if scope in ticked else ' '}] {scope}", stream=sys.stderr)
    sys.stderr.write("Type numbers to tick or untick them, or Enter to go on: ")
    sys.stderr.flush()
    if not (line := sys.stdin.readline()):
        raise SkilldError("declined", "command", "Nothing was changed.", "Press Enter to accept the list.")
    return line.strip()
