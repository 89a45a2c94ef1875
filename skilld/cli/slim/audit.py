"""`skilld slim audit`: prints the audit's summary, or with --no-write its whole report."""

import argparse

from skilld.actions.slim.audit import run_audit
from skilld.cli import output
from skilld.cli.common import survey_now
from skilld.slim.language import language
from skilld.slim.reports import audit_conclusion, audit_totals
from skilld.system.paths import tilde

DESCRIPTION = "Report where each skill came from, how it is used and what it costs. No skill is changed."
EXAMPLE = "skilld slim audit --no-write"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-write", action="store_true", help="print the report, and save nothing")


def run(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    lang = language(arguments.lang)
    with output.meter("Reading the agents' records") as show:
        audit = run_audit(survey, lang, show, write=not arguments.no_write)
    if arguments.json:
        output.json({"folder": audit.folder, "inventory": audit.inventory, "evidence": audit.evidence})
    elif audit.folder:
        output.line(audit_conclusion(audit.inventory, lang))
        for line in audit_totals(audit.inventory, lang):
            output.line(line)
        output.line(tilde(f"{audit.folder}/report.md"))
        output.line("skilld slim review")
    else:
        for line in audit.report.splitlines():
            output.line(line)
    return 0
