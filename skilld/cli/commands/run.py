"""`skilld run`: runs the daemon in the foreground."""

import argparse

from skilld.cli.common import open_store

DESCRIPTION = """Run the daemon in the foreground, and print each event.
Ctrl-C or SIGTERM ends it, and SIGHUP makes it read the config and the roots again."""
EXAMPLE = "skilld run"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--service",
        action="store_true",
        help="for service managers: start even if the config is bad, and print only to systemd's journal",
    )
    # A running daemon uses this to test that newly installed code starts, before it restarts on that code.
    parser.add_argument("--self-test", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    # Shell completion imports every command's module, and must not wait for structlog and watchdog.
    from skilld.daemon.watchdog_internals import require_known_watchdog

    require_known_watchdog()  # first, as another version may lack what the daemon imports
    from skilld.daemon.loop import run_daemon
    from skilld.daemon.upgrade import import_everything

    import_everything()
    if not arguments.self_test:
        run_daemon(open_store(arguments), arguments.service)
    return 0
