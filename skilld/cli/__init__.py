"""The command line. It finds the command that was asked for, and has those that span several features."""

import argparse
import atexit
import gc
import os
import signal
import sys
from contextlib import suppress

from skilld.base import debugging
from skilld.base.paths import locate, tilde
from skilld.base.problems import SkilldError, UnknownSkillError, reason, system_error
from skilld.base.requests import Request
from skilld.cli.parser import parse
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, open_store
from skilld.terminal.asking import NotAgreedError


def main() -> int:
    """Run the command that the arguments name, and return its exit code."""
    # A quick command makes thousands of tuples and no cycles, so the garbage collector would only waste time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    output.prepare()
    # These raise SystemExit, so that scratch folders and child processes are cleared away.
    signal.signal(signal.SIGTERM, _exit_on)
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # which it is under nohup
        signal.signal(signal.SIGHUP, _exit_on)
    try:
        try:
            return _dispatch()
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except OSError as failure:
        # Otherwise Python complains once more when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        output.line(f"skilld: its output cannot be written: {reason(failure)}.", stream=sys.stderr)
        return 1


def _exit_on(number: int, _: object) -> None:
    sys.exit(128 + number)


def _run(command: Subcommand, arguments: argparse.Namespace) -> int:
    """Run the command. If it has made a pass and no daemon runs, update the index before the next prompt."""
    store = open_store(arguments)
    if arguments.debug:
        from skilld.reports.bug_report import step_logger  # the leak rules are slow to import

        debugging.listener = step_logger(store)
    last_pass = store.last_pass_ns()
    with debugging.step("the whole command"):
        code = command.run(arguments)
    with suppress(SkilldError):  # the command has reported that, or `status` will
        if store.last_pass_ns() != last_pass and store.this_machine().suggesting:
            from skilld.cli.suggest import update_unless_daemon  # it imports sqlite3, which is slow

            update_unless_daemon(store)
    return code


def _dispatch() -> int:
    """Run the command, and turn a failure into a message without a traceback."""
    if "_ARGCOMPLETE" in os.environ:
        from skilld.cli.completion import complete  # it imports argcomplete, which is slow

        return complete()
    command, arguments = parse(sys.argv[1:])
    debugging.listener = None
    if arguments.config and locate(arguments.config) != locate():
        Request.config = tilde(locate(arguments.config).config)
    try:
        return _run(command, arguments)
    except SkilldError as caught:
        failure = caught
    except OSError as caught:
        failure = system_error(caught)
    if isinstance(failure, UnknownSkillError) and not getattr(arguments, "project", False):
        from skilld.operations.project import remedy_in_project  # the library's imports are slow

        remedy = remedy_in_project(failure.problem.subject) or failure.problem.remedy
        failure.problem = failure.problem._replace(remedy=remedy)
    output.problems([failure.problem], sys.stderr)
    if getattr(arguments, "json", False):
        plan = {"plan": failure.preview._asdict()} if isinstance(failure, NotAgreedError) else {}
        output.json({"problems": [failure.problem.to_json()], **plan})
    return failure.exit_code
