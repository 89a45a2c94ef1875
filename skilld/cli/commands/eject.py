"""`skilld eject`."""

import argparse
import os
from contextlib import suppress

from skilld.actions import hook as hooks
from skilld.actions.library import apply_proposal, open_library
from skilld.actions.service.control import Service, refuse_other_daemon
from skilld.cli import output
from skilld.cli.asking import confirm
from skilld.cli.common import open_store
from skilld.cli.proposals import add_yes_and_json, print_proposal, stdout_unless_json
from skilld.library import undoing
from skilld.problems import SkilldError
from skilld.system.paths import tilde
from skilld.workspace import hooks as workspace_hooks

DESCRIPTION = """Leave skilld: remove the service and the hooks, and replace each link into skilld's own
folders with a real copy. Links into your own roots stay, and go on working."""
EXAMPLE = "skilld eject"


def configure(parser: argparse.ArgumentParser) -> None:
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store, service = open_store(arguments), None
    with suppress(SkilldError):  # no service manager, so no service
        service = Service(store)
    service = service if service and service.is_installed else None
    refuse_other_daemon(store, service.platform if service else None)
    checkouts = sorted(filter(os.path.isdir, hooks.hooked_checkouts(store).load()))
    wired = sorted(filter(os.path.isdir, {connection.top for connection in store.connected()}))
    with open_library(store) as (context, survey):
        proposal = undoing.eject(context, survey.listings, survey.contribution.instead)
        more = [f"Remove the service, {tilde(service.platform.file)}."] if service else []
        more += (f"Remove the commit hook from {tilde(top)}." for top in checkouts)
        more += (f"Remove the relink hooks from {tilde(top)}. Its wiring stays." for top in wired)
        with stdout_unless_json(arguments):
            print_proposal(
                arguments,
                proposal._replace(lines=(*more, *proposal.lines) or ("Nothing depends on skilld.",)),
            )
        if more or proposal.steps:
            confirm(arguments)
        # The copies first: if they fail, everything still works as before.
        entry = apply_proposal(store, proposal, then_pass=False).entry if proposal.steps else None
    if service:
        service.uninstall()
    for top in checkouts:
        hooks.uninstall(store, top)
    for top in wired:
        with store.lock():
            workspace_hooks.uninstall(top, [])
    places = context.places
    folders = list(dict.fromkeys((places.data, places.state, places.cache)))
    if arguments.json:
        output.json({"changed": bool(entry or more), "id": entry.id if entry else None, "folders": folders})
    else:
        output.line("You can now uninstall skilld, and delete ", ", ".join(map(tilde, folders)), ".")
        output.line("That also deletes the trash, kept drafts, and any edits to trigger shells.")
    return 0
