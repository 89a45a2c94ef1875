"""`skilld slim apply`: shows a plan, asks whether to apply it, and prints the receipt."""

import argparse

from skilld.actions.slim.apply import apply_plan, load_plan
from skilld.cli import output
from skilld.cli.asking import add_yes, confirm
from skilld.cli.common import open_store, survey_now
from skilld.cli.proposals import stdout_unless_json
from skilld.slim.documents import SlimFolders
from skilld.slim.formats import FinishedReceipt
from skilld.slim.language import say
from skilld.slim.reports import receipt_tokens
from skilld.system.paths import tilde

DESCRIPTION = """Apply a plan, after making a backup.
It works in small batches, and rolls a batch back if the agents do not load the right skills."""
EXAMPLE = "skilld slim apply 3f2a9c81de"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="the id that `slim plan` printed")
    add_yes(parser)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    plan = load_plan(survey, arguments.id)
    lang = arguments.lang or plan["lang"]
    with stdout_unless_json(arguments):
        output.columns([(step["name"], step["action"]) for step in plan["steps"] if step["changes"]])
        output.line(say(lang, "plan.backup", path=tilde(plan["backup"])))
    confirm(arguments)
    store = open_store(arguments)
    receipt = apply_plan(store, arguments.id, lambda batches: output.progress(batches, "Applying"))
    if arguments.json:
        output.json(receipt)
    else:
        _print_receipt(receipt, lang)
        output.line(tilde(SlimFolders(survey.inputs.places).receipt_file(arguments.id)))
    return 1 if receipt["rolledBack"] else 0


def _print_receipt(receipt: FinishedReceipt, lang: str) -> None:
    rolled_back, not_verified = receipt["rolledBack"], receipt["notVerified"]
    counts = {
        "done": len(receipt["done"]),
        "rolled_back": len(rolled_back),
        "not_verified": len(not_verified),
    }
    output.line(say(lang, "apply.conclusion", **counts))
    output.columns([(row["name"], row["reason"] or "") for row in rolled_back + not_verified], "  ")
    if tokens := receipt_tokens(receipt, lang):
        output.line(tokens)
    if receipt["settingsChangedMeanwhile"]:
        output.line(say(lang, "apply.meanwhile"))
