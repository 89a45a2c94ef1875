"""`hook install` and `hook uninstall`: the pre-commit hook that checks for leaks."""

import argparse
import os
import shlex
from typing import NamedTuple

from skilld.base.git.commands import is_tracked, top_of, worktrees
from skilld.base.git.folders import other_home_refusal
from skilld.base.git.hooks import has_set_aside, hook_file, install_hook, uninstall_hook
from skilld.base.own_folders import default_config
from skilld.base.paths import absolute, tilde, within
from skilld.base.problems import Remedy, SkilldError
from skilld.base.processes import storable_command
from skilld.base.requests import Command
from skilld.base.statefile import StateFile
from skilld.links.inputs import Accept, load_inputs
from skilld.links.store import Store
from skilld.links.survey import Inputs
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store, subcommand

_HOOK = "pre-commit"


class HookChange(NamedTuple):
    checkout: str
    file: str
    changed: bool
    tracked: bool  # whether git tracks the hook's file


def hooked_checkouts(store: Store) -> StateFile[frozenset[str]]:
    """Return the file that lists the checkouts with the hook, so that `eject` can remove it from each."""
    return store.state_file("hooks.json", frozenset[str], frozenset(), key="checkouts")


def _caveat(hooked: HookChange) -> str | None:
    """Return what the user must know if a relative `core.hooksPath` puts the hook in the work tree."""
    if hooked.tracked and has_set_aside(hooked.file):
        return "git tracks that hook. Commit it only together with the two new .before-skilld entries."
    if hooked.tracked:
        return "git tracks that hook. Commit the new lines: worktrees need them, other clones ignore them."
    if within(hooked.file, hooked.checkout) and not within(hooked.file, f"{hooked.checkout}/.git"):
        return "Each worktree has hooks of its own here. Run this again after you add one."
    return None


def checkouts_for(inputs: Inputs, path: str | None) -> list[str]:
    """Return the checkout around the path. With no path: the current one, or else the shared roots' own."""
    if top := top_of(path or "."):
        return [top]
    if path:
        message = f"{tilde(path)} is not in a git checkout."
    else:
        tops = [top_of(folder) for folder in inputs.config.shared if os.path.isdir(folder)]
        if any(tops):
            return list(dict.fromkeys(filter(None, tops)))
        message = "Neither this folder nor any shared root is in a git checkout."
    raise SkilldError(
        "not-a-checkout", path or ".", message, Remedy("Name one", Command("hook install PATH"))
    )


def install(inputs: Inputs, store: Store, top: str, strict: bool) -> HookChange:
    """Add the hook to a checkout and its worktrees."""
    command = storable_command("check", "leaks", "--staged")
    if strict:
        command.append("--strict")
    if inputs.places.config != default_config():
        command += ("--config", inputs.places.config)
    registry, trees = hooked_checkouts(store), _trees(inputs, top)
    with store.lock():
        registry.save(registry.load() | {top})
        # A relative `core.hooksPath` gives each worktree hooks of its own.
        file, *_ = [install_hook(tree, _HOOK, shlex.join(command)) for tree in trees]
    return HookChange(top, file, changed=True, tracked=is_tracked(file))


def uninstall(inputs: Inputs, store: Store, top: str) -> HookChange:
    """Remove the hook from a checkout and its worktrees. A file that another checkout uses too stays."""
    registry, trees = hooked_checkouts(store), _trees(inputs, top)
    with store.lock():
        others = registry.load() - set(trees)
        in_use = {hook_file(other, _HOOK) for other in others if top_of(other)}
        changed = [uninstall_hook(tree, _HOOK, hook_file(tree, _HOOK) in in_use) for tree in trees]
        registry.save(others)
    file = hook_file(top, _HOOK)
    return HookChange(top, file, changed=any(changed), tracked=is_tracked(file))


def _trees(inputs: Inputs, top: str) -> list[str]:
    """Return the checkout, and then its worktrees that still exist. Raise if it belongs to another home."""
    if refusal := other_home_refusal(top, inputs.other_homes):
        raise refusal
    existing = [tree for tree in worktrees(top) if os.path.lexists(f"{tree}/.git")]
    own = [tree for tree in existing if not other_home_refusal(tree, inputs.other_homes)]
    return list(dict.fromkeys([top, *own]))


_ACTIONS = {
    "install": "Add the hook. It blocks a commit if the leak check finds an error in what is staged.",
    "uninstall": "Remove the hook, and restore what was there.",
}


def _configure_hook(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, description in _ACTIONS.items():
        action = subcommand(actions, name, description, f"skilld hook {name} ~/src/team")
        action.add_argument(
            "path",
            metavar="PATH",
            nargs="?",
            help="a checkout (default: the current one, or else those that hold the shared roots)",
        )
        if name == "install":
            action.add_argument("--strict", action="store_true", help="block warnings too")
        add_json(action)


def _run_hook(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    inputs = load_inputs(store, Accept.OTHER_CONFIG)
    installing = arguments.action == "install"
    results = [
        install(inputs, store, top, arguments.strict) if installing else uninstall(inputs, store, top)
        for top in checkouts_for(inputs, arguments.path and absolute(arguments.path))
    ]
    if arguments.json:
        output.json({"hooks": [result._asdict() for result in results]})
        return 0
    for result in results:
        file, checkout = tilde(result.file), tilde(result.checkout)
        if installing:
            blocked = "errors and warnings" if arguments.strict else "errors"
            output.line(f"{file} now blocks commits in {checkout} with leak {blocked}.")
            if caveat := _caveat(result):
                output.line(caveat)
        elif result.changed:
            output.line(f"Took skilld out of {file}.")
        else:
            output.line(f"{checkout} has no such hook.")
    return 0


HOOK_COMMAND = Subcommand(
    description="Check each commit for leaks, with a git pre-commit hook. An existing hook keeps working.",
    example="skilld hook install --strict",
    configure=_configure_hook,
    run=_run_hook,
)
