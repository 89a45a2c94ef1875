"""The interface that systemd and launchd share, and the functions that run their commands."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from skilld.problems import Remedy, SkilldError, reason
from skilld.requests import Command
from skilld.system import processes
from skilld.system.processes import Finished


class Launch(NamedTuple):
    """How the service manager is to start the daemon."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    log_folder: str


class Platform(Protocol):
    """A service manager."""

    name: str
    file: str  # the path of the unit or the plist
    failure_remedy: Remedy  # how to see why the service failed

    def render(self, launch: Launch) -> bytes:
        """Return the content of the service's file."""

    def register(self) -> None:
        """Make the manager read the file, and run the service from it, now and at each login."""

    def unregister(self) -> None:
        """Stop the service, and keep it from starting at login."""

    def forget(self) -> None:
        """Make the manager drop what it remembers of the service, after the file has been removed."""

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def restart(self) -> None: ...

    def pid(self) -> int | None:
        """Return the service's pid, or None if it is not running."""

    def caveats(self) -> list[str]:
        """Return the lines that tell the user about the service's limits, after an install."""


def run_command(*argv: str) -> Finished:
    """Run a command and return its result. A program that cannot be started gives exit code 127."""
    try:
        return processes.run(argv, timeout=100)
    except OSError as failure:
        return Finished(127, "", f"{argv[0]}: {reason(failure)}")


def run_or_raise(*argv: str, remedy: Remedy) -> None:
    """Run a command, and raise an error with this remedy if it fails."""
    if (result := run_command(*argv)).code != 0:
        raise SkilldError(
            "service-failed", argv[0], f"`{' '.join(argv)}` failed: {result.failure_text}.", remedy
        )


def no_manager_error(cause: str) -> SkilldError:
    return SkilldError(
        "no-service-manager",
        "service",
        f"There is no service manager to use here: {cause}.",
        Remedy("Run the daemon in the foreground, or under a supervisor of your own", Command("run")),
    )
