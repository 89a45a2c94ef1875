"""`skilld service`: installs, removes, starts and stops the daemon as a user service."""

import argparse

from skilld.actions.service.control import Service
from skilld.cli import output
from skilld.cli.common import open_store
from skilld.cli.parser import add_json, subcommand
from skilld.requests import Command
from skilld.system.paths import tilde

DESCRIPTION = "Run the daemon as a user service: a systemd user unit on Linux, a launchd agent on macOS."
EXAMPLE = "skilld service install"
_ACTIONS = {
    "install": "Write the service's file, start it, and wait until it is ready. It can be run again.",
    "uninstall": "Stop and remove the service. The links stay.",
    "start": "Start the service, and wait until it is ready.",
    "stop": "Stop the service until the next start or login.",
    "restart": "Restart the service, and wait until it is ready.",
}


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    for name, description in _ACTIONS.items():
        add_json(subcommand(actions, name, description, f"skilld service {name}"))


def run(arguments: argparse.Namespace) -> int:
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
        pid = service.start() if arguments.action == "start" else service.restart()
        lines = [f"The daemon is running, pid {pid}."]
    if backup:
        lines.append(f"The file had been edited since skilld wrote it. A copy is kept in {backup}.")
    if arguments.json:
        output.json({"manager": service.platform.name, "file": file, "pid": pid, "messages": lines})
    else:
        for line in lines:
            output.line(line)
    return 0
