"""`skilld eject`."""

import argparse

from skilld.actions.eject import eject, plan_eject
from skilld.cli import output
from skilld.cli.asking import confirm, refuse_unless_expected
from skilld.cli.common import open_store
from skilld.cli.proposals import add_yes_and_json, stdout_unless_json
from skilld.library.previews import preview_of
from skilld.system.paths import tilde

DESCRIPTION = """Leave skilld: remove the service, the hooks, the bundled skill and the blocks in git's
exclude files, and replace each link into skilld's own folders with a real copy.
Links into your own roots stay, and go on working."""
EXAMPLE = "skilld eject"


def configure(parser: argparse.ArgumentParser) -> None:
    add_yes_and_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    with plan_eject(store) as plan:
        with stdout_unless_json(arguments):
            for line in plan.lines or ["Nothing depends on skilld."]:
                output.line(line)
        preview = preview_of(plan.copies, [{"action": "other", "text": line} for line in plan.removal_lines])
        (confirm if plan.lines else refuse_unless_expected)(arguments, lambda: preview)
        entry_id = eject(store, plan)
    if arguments.json:
        content = {"changed": bool(plan.lines), "id": entry_id, "folders": plan.own_folders}
        output.json({**content, "plan": preview._asdict()})
    else:
        output.line("You can now uninstall skilld, and delete ", ", ".join(map(tilde, plan.own_folders)), ".")
        output.line("That also deletes the history, the trash, kept drafts, and any edits to trigger shells.")
    return 0
