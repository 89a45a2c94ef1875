"""`skilld slim audit`."""

import argparse

from skilld.actions.slim.audit import run_audit, write_audit
from skilld.cli import output
from skilld.cli.common import (
    survey_now,
)
from skilld.slim.documents import SlimFolders
from skilld.slim.language import language
from skilld.slim.reports import audit_summary
from skilld.system.paths import tilde

DESCRIPTION = (
    "Count the skills, and gather the evidence on their origin, use and cost. It changes none of them."
)
EXAMPLE = "skilld slim audit --no-write"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-write", action="store_true", help="only print the report")


def run(arguments: argparse.Namespace) -> int:
    survey, lang = survey_now(arguments), language(arguments.lang)
    with output.meter("Reading the agents' records") as show:
        audit = run_audit(survey, lang, not arguments.no_write, show)
    folder = None if arguments.no_write else write_audit(SlimFolders(survey.inputs.places), audit)
    if arguments.json:
        output.json({"folder": folder, "inventory": audit.inventory, "evidence": audit.evidence})
        return 0
    for line in audit_summary(audit.inventory, lang) if folder else audit.report.splitlines():
        output.line(line)
    if folder:
        output.line(tilde(f"{folder}/report.md"))
        output.line("skilld slim review")
    return 0
