"""`skilld log`."""

import argparse
import json
import sys

from skilld.base.lines import Style
from skilld.base.paths import locate
from skilld.config.event_reading import LogReader, Query, dated
from skilld.config.events import Record
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, moment

_DEFAULT_LINES = 50


def _configure_log(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-f", "--follow", action="store_true", help="go on printing new events")
    parser.add_argument(
        "-n",
        "--lines",
        metavar="N",
        type=_count,
        help=f"only the last N (default: {_DEFAULT_LINES}; all with --since, or --json without -f)",
    )
    parser.add_argument("--since", metavar="D", type=moment, help="a duration such as 2h, or a date")
    parser.add_argument("--drift", action="store_true", help="only changes by others to what skilld set up")
    parser.add_argument("--skill", metavar="NAME", help="only events about this skill")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit()):
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 up")
    return int(text)


def _run_log(arguments: argparse.Namespace) -> int:
    query = Query(arguments.since, arguments.drift, arguments.skill)
    everything = arguments.since is not None or (arguments.json and not arguments.follow)
    most = arguments.lines if arguments.lines is not None or everything else _DEFAULT_LINES
    with LogReader(locate(arguments.config).events) as log:
        history = log.history(query, None if most is None else most + 1)
        if most is not None and len(history) > most:
            del history[0]
            if arguments.lines is None and not arguments.json:
                output.line(f"These are the last {most} events. For more, add -n N.", stream=sys.stderr)
        for record in history:
            _print(record, arguments.json)
        if not (history or arguments.follow or arguments.json):
            output.line("No events." if query == Query() else "No such events.", stream=sys.stderr)
        for new_record in log.follow(query) if arguments.follow else ():
            if new_record:
                _print(new_record, arguments.json)
            elif output.reader_has_gone():
                break
    return 0


def _print(record: Record, as_json: bool) -> None:
    if as_json:
        sys.stdout.write(json.dumps(record) + "\n")
    elif style := {"error": Style.BAD, "warning": Style.WARN}.get(str(record.get("level"))):
        output.line((dated(record), style))
    else:
        output.line(dated(record))


LOG_COMMAND = Subcommand(
    description="Show what skilld did and noticed, oldest first.",
    example="""skilld log -f
skilld log --drift --since 2d""",
    configure=_configure_log,
    run=_run_log,
)
