"""`skilld slim apply`: shows a plan, asks whether to apply it, and prints the receipt."""

import argparse
from collections.abc import Mapping

from skilld.actions.slim.apply import apply_plan, load_plan
from skilld.cli import output
from skilld.cli.asking import add_yes, confirm
from skilld.cli.common import open_store, survey_now
from skilld.cli.proposals import stdout_unless_json
from skilld.library.previews import PreviewStep, preview_of_steps
from skilld.slim.documents import RESTORE_COMMAND, SlimFolders, stage_command
from skilld.slim.formats import FinishedReceipt, StepTexts
from skilld.slim.language import say
from skilld.slim.receipts import FailureGroup, failure_groups, has_moved_a_skill, receipt_tokens
from skilld.system.paths import tilde

_NAMES_SHOWN = 10  # of the steps that failed for one reason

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
    preview = preview_of_steps([_preview_step(step) for step in plan["steps"] if step["changes"]])
    confirm(arguments, lambda: preview)
    store = open_store(arguments)
    receipt = apply_plan(store, arguments.id, lambda batches: output.progress(batches, "Applying"))
    if arguments.json:
        output.json({**receipt, "plan": preview._asdict()})
    else:
        _print_receipt(receipt, plan["profile"], lang)
        path = SlimFolders(survey.inputs.places).receipt_file(arguments.id)
        output.line(say(lang, "apply.receipt", path=tilde(path)))
    return 1 if receipt["rolledBack"] else 0


def _preview_step(step: Mapping[str, object]) -> PreviewStep:
    facts = {key: each for key, each in step.items() if key not in StepTexts.__annotations__}
    return {"action": "place" if "skillId" in step else "switch", **facts}


def _print_receipt(receipt: FinishedReceipt, profile: str, lang: str) -> None:
    counts = {
        "done": len(receipt["done"]),
        "rolled_back": len(receipt["rolledBack"]),
        "not_verified": len(receipt["notVerified"]),
    }
    output.line()
    output.line(say(lang, "apply.conclusion", **counts))
    if tokens := receipt_tokens(receipt, lang):
        output.line(tokens)
    if receipt["settingsChangedMeanwhile"]:
        output.line(say(lang, "apply.meanwhile"))
    for group in failure_groups(receipt, lang):
        _print_failure(group, lang)
    output.line()
    if receipt["rolledBack"]:
        output.line(say(lang, "receipt.try-again"), "  ", stage_command("plan", profile))
    if has_moved_a_skill(receipt):
        output.line(say(lang, "receipt.way-back"), f"  {RESTORE_COMMAND}")


def _print_failure(group: FailureGroup, lang: str) -> None:
    names = [step["name"] for step in group["steps"][:_NAMES_SHOWN]]
    if len(group["steps"]) > _NAMES_SHOWN:
        names.append(say(lang, "bulk.others", count=len(group["steps"]) - _NAMES_SHOWN))
    output.heading(say(lang, f"receipt.{group['outcome']}"), say(lang, "page.separator").join(names))
    output.line("  ", group["message"])
    output.line("  ", group["remedy"])
