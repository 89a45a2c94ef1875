"""`skilld workspace mounts`: shows, switches and syncs a checkout's mounts."""

import argparse

from skilld.actions.workspace.checkouts import find_top, require_team_checkout
from skilld.actions.workspace.mounts import declared_mounts, set_enabled, sync
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.workspace import add_checkout_argument, print_problems
from skilld.problems import InputError, Problem, Remedy, problems_json
from skilld.requests import Command
from skilld.system.addresses import without_credentials
from skilld.system.paths import absolute, tilde
from skilld.text import plural
from skilld.workspace.mounts import Mount

DESCRIPTION = """Show the checkout's mounts: other repositories whose knowledge its index lists.
`sync` clones or fast-forwards the enabled ones. It skips one that has changes or is on another branch."""
EXAMPLE = """skilld workspace mounts enable handbook
skilld workspace mounts sync"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "verb", nargs="?", choices=("sync", "enable", "disable"), help="default: only show them"
    )
    parser.add_argument("name", metavar="NAME", nargs="?", help="one mount")
    parser.add_argument("--path", metavar="DIR", help="with enable: a checkout of it that you already have")
    add_checkout_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    store, verb, name = open_store(arguments), arguments.verb, arguments.name
    if (verb in ("enable", "disable") and not name) or (arguments.path and verb != "enable"):
        message = "`enable` and `disable` take a mount's name, and only `enable` takes --path."
        raise InputError("usage", "mounts", message, Remedy("See", Command("workspace mounts --help")))
    top = require_team_checkout(find_top(store, arguments.checkout))
    results: dict[str, str] = {}
    problems: list[Problem] = []
    if verb in ("enable", "disable"):
        set_enabled(store, top, name, verb == "enable", arguments.path and absolute(arguments.path))
    if verb:
        with output.waiting("Syncing"):
            results, problems = sync(store, top, name)
    mounts = declared_mounts(top, name)
    if arguments.json:
        rows = [_as_json(mount, results.get(mount.name)) for mount in mounts]
        output.json({"checkout": top, "mounts": rows, "problems": problems_json(problems)})
    else:
        output.columns([(mount.name, _state(mount), results.get(mount.name, "")) for mount in mounts])
        if not mounts:
            output.line(f"{tilde(top)} declares no mount.")
        print_problems(problems)
    return int(bool(problems))


def _as_json(mount: Mount, result: str | None) -> dict[str, object]:
    return {
        "name": mount.name,
        "repo": without_credentials(mount.repo),
        "audience": mount.audience,
        "enabled": mount.enabled,
        "path": mount.folder,
        "domains": mount.domains,
        "result": result,
    }


def _state(mount: Mount) -> str:
    if not mount.enabled:
        return f"off. Switch it on:  {Command('workspace mounts enable', (mount.name,))}"
    if mount.domains is None:
        return f"not checked out. Fetch it:  {Command('workspace mounts sync')}"
    return f"{plural(len(mount.domains), 'domain')} in {tilde(mount.folder)}"
