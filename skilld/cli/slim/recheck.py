"""`skilld slim recheck`."""

import argparse

from skilld.actions.slim.afterwards import recheck
from skilld.cli import output
from skilld.cli.common import open_store, survey_now
from skilld.engine.inputs import Accept
from skilld.engine.status import RECHECK
from skilld.problems import problems_json, undismissed
from skilld.text import plural

DESCRIPTION = "See whether what was applied still holds. It changes nothing, and exits 1 on a finding."
EXAMPLE = "skilld slim recheck"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments, Accept.LAST_GOOD)
    problems = survey.with_dismissals(recheck(survey))
    findings = undismissed(problems)
    if arguments.for_daemon:
        store = open_store(arguments)
        store.log.echo = lambda lines: print(*lines, sep="\n")
        with store.lock():
            store.problems.report(RECHECK, problems)
        return 0
    if arguments.json:
        output.json({"problems": problems_json(problems)})
    else:
        output.line(
            f"{plural(len(findings), 'finding')} since the last apply."
            if findings
            else "Nothing has drifted."
        )
        output.problems(problems)
    return int(bool(findings))
