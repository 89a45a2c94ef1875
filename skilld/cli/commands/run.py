"""`skilld run`."""

import argparse

from skilld.cli.common import open_store

DESCRIPTION = """Run the daemon in the foreground, and print each event.
Ctrl-C or SIGTERM ends it, and SIGHUP makes it read the config and the roots again."""
EXAMPLE = "skilld run"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--service",
        action="store_true",
        help="for service managers: start in spite of a bad config, and print events only to a journal",
    )
    # A running daemon calls this on newly installed code, before it trusts that code with a restart.
    parser.add_argument("--self-test", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    from skilld.daemon.loop import run_daemon
    from skilld.daemon.upgrade import import_everything

    import_everything()
    if not arguments.self_test:
        run_daemon(open_store(arguments), arguments.service)
    return 0
