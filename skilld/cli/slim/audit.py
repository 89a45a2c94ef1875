"""`skilld slim audit`: prints the audit's summary, or with --no-write its whole report."""

import argparse
from collections.abc import Sequence

from skilld.actions.slim.audit import Audit, run_audit
from skilld.actions.slim.language import stage_language
from skilld.checks.context.results import last_measurements
from skilld.cli import output
from skilld.cli.common import open_store, survey_now
from skilld.slim.documents import stage_command
from skilld.slim.language import say
from skilld.slim.model_lists import model_list_lines, model_lists_json
from skilld.slim.reports import (
    COSTLIEST_HEADERS,
    audit_conclusion,
    audit_costs,
    audit_totals,
    costliest_skills,
    has_anything_to_decide,
)
from skilld.system.paths import tilde

_COSTLIEST_SHOWN = 10

DESCRIPTION = "Report where each skill came from, how it is used and what it costs. No skill is changed."
EXAMPLE = "skilld slim audit --no-write"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-write", action="store_true", help="print the report, and save nothing")


def run(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments)
    lang = stage_language(
        survey.inputs.places, arguments.profile, arguments.lang, keep=not arguments.no_write
    )
    measurements = last_measurements(survey, open_store(arguments))
    model_lists = model_list_lines(measurements, lang)
    with output.meter("Reading the agents' records") as show:
        audit = run_audit(survey, model_lists, lang, show, write=not arguments.no_write)
    if arguments.json:
        documents = {"folder": audit.folder, "inventory": audit.inventory, "evidence": audit.evidence}
        output.json({**documents, "context": model_lists_json(measurements)})
    elif audit.folder:
        _print_summary(audit, model_lists, lang)
        output.line()
        output.line(say(lang, "audit.report", path=tilde(f"{audit.folder}/report.md")))
        if has_anything_to_decide(audit.inventory):
            output.line(say(lang, "audit.next", command=stage_command("review", arguments.profile)))
    else:
        for line in audit.report.splitlines():
            output.line(line)
    return 0


def _print_summary(audit: Audit, model_lists: Sequence[str], lang: str) -> None:
    for sentence in audit_conclusion(audit.inventory, lang):
        output.line(sentence)
    if costs := audit_costs(audit.inventory, audit.costs):
        output.heading(say(lang, "cost.title"))
        for line in costs:
            output.line("  ", line)
    output.heading(say(lang, "context.title"))
    for line in model_lists:
        output.line("  ", line)
    if costliest := costliest_skills(audit.inventory, audit.costs, _COSTLIEST_SHOWN):
        output.heading(say(lang, "audit.costliest"), say(lang, "audit.costliest-note"))
        output.table([say(lang, key).upper() for key in COSTLIEST_HEADERS], costliest)
    output.heading(say(lang, "audit.counts"))
    for line in audit_totals(audit.inventory, lang):
        output.line("  ", line)
