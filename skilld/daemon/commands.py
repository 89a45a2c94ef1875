"""`skilld run` and `skilld service`."""

import argparse

from skilld.base.paths import tilde
from skilld.base.requests import Command
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store, subcommand


def _configure_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--service",
        action="store_true",
        help="for service managers: start even if the config is bad, and print only to systemd's journal",
    )
    # A running daemon uses this to test that newly installed code starts, before it restarts on that code.
    parser.add_argument("--self-test", action="store_true", help=argparse.SUPPRESS)


def _run_run(arguments: argparse.Namespace) -> int:
    # Shell completion imports every command's module, and must not wait for structlog and watchdog.
    from skilld.daemon.watchdog_internals import require_known_watchdog

    require_known_watchdog()  # first, as another version may lack what the daemon imports
    from skilld.daemon.loop import run_daemon
    from skilld.daemon.process import import_everything

    import_everything()
    if not arguments.self_test:
        run_daemon(open_store(arguments), arguments.service)
    return 0


RUN_COMMAND = Subcommand(
    description="""Run the daemon in the foreground, and print each event.
Ctrl-C or SIGTERM ends it, and SIGHUP makes it read the config and the roots again.""",
    example="skilld run",
    configure=_configure_run,
    run=_run_run,
)


_ACTIONS = {
    "install": "Write the service's file, start it, and wait until it is ready. It can be run again.",
    "uninstall": "Stop and remove the service. The links stay.",
    "start": "Start the service, and wait until it is ready.",
    "stop": "Stop the service until the next start or login.",
    "restart": "Restart the service, and wait until it is ready.",
}


def _configure_service(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, description in _ACTIONS.items():
        add_json(subcommand(actions, name, description, f"skilld service {name}"))


def _run_service(arguments: argparse.Namespace) -> int:
    from skilld.daemon.service import Service  # the daemon would keep its imports in memory

    service = Service(open_store(arguments))
    file, pid, backup = service.platform.file, None, None
    if arguments.action == "install":
        pid, backup = service.install()
        lines = [
            f"Installed {tilde(file)}.",
            f"The daemon is running, pid {pid}. See it:  {Command('status')}",
        ]
        lines += service.platform.caveats()
    elif arguments.action == "uninstall":
        was_there = service.is_installed
        backup = service.uninstall()
        lines = [f"Removed {tilde(file)}. The links stay." if was_there else "The service is not installed."]
    elif arguments.action == "stop":
        service.stop()
        lines = ["The service is stopped. The links stay."]
    else:
        pid = service.start(restart=arguments.action == "restart")
        lines = [f"The daemon is running, pid {pid}."]
    if backup:
        lines.append(f"The file had been edited since skilld wrote it. A copy is kept in {backup}.")
    if arguments.json:
        output.json({"manager": service.platform.name, "file": file, "pid": pid, "messages": lines})
    else:
        output.lines(lines)
    return 0


SERVICE_COMMAND = Subcommand(
    description="Run the daemon as a user service: a systemd user unit on Linux, a launchd agent on macOS.",
    example="skilld service install",
    configure=_configure_service,
    run=_run_service,
)
