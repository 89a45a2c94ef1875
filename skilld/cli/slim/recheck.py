"""`skilld slim recheck`: prints what has drifted since the last apply."""

import argparse

from skilld.actions.slim.recheck import recheck, recheck_and_record
from skilld.cli import output
from skilld.cli.common import open_store, survey_now
from skilld.engine.inputs import Accept
from skilld.problems import problems_json, undismissed
from skilld.text import plural

DESCRIPTION = "Check that what was applied is still in place. It changes nothing, and exits 1 on a finding."
EXAMPLE = "skilld slim recheck"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--for-daemon", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_now(arguments, Accept.LAST_GOOD)
    if arguments.for_daemon:
        store = open_store(arguments)
        # The daemon reads the new log lines from this output.
        store.log.echo = lambda lines: print(*lines, sep="\n")
        recheck_and_record(store, survey)
        return 0
    problems = recheck(survey)
    findings = undismissed(problems)
    if arguments.json:
        output.json({"problems": problems_json(problems)})
    else:
        if findings:
            output.line(f"{plural(len(findings), 'finding')} since the last apply.")
        else:
            output.line("Nothing has drifted.")
        output.problems(problems)
    return 1 if findings else 0
