"""What a service manager must offer, and how skilld calls one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from skilld.problems import SkilldError, reason
from skilld.system import processes
from skilld.system.processes import Finished


class Launch(NamedTuple):
    argv: Sequence[str]
    environment: Mapping[str, str]
    log_folder: str


class Platform(Protocol):
    name: str
    file: str  # the unit or the plist
    logs: str  # how to see why the service failed

    def render(self, launch: Launch) -> bytes: ...

    def register(self) -> None:
        """Make the manager read the file, and run the service from it, now and at each login."""

    def unregister(self) -> None: ...

    def forget(self) -> None:
        """Called once the file is gone."""

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def restart(self) -> None: ...

    def pid(self) -> int | None: ...

    def caveats(self) -> list[str]: ...


def ask(*argv: str) -> Finished:
    try:
        return processes.run(argv, timeout=100)
    except OSError as failure:
        return Finished(127, "", f"{argv[0]}: {reason(failure)}")


def order(remedy: str, *argv: str) -> None:
    """Like `ask`, where a failure ends the command."""
    if (result := ask(*argv)).code != 0:
        raise SkilldError(
            "service-failed", argv[0], f"`{' '.join(argv)}` failed: {result.failure_text}.", remedy
        )


def unavailable(cause: str) -> SkilldError:
    return SkilldError(
        "no-service-manager",
        "service",
        f"There is no service manager to use here: {cause}.",
        "Run the daemon in the foreground, or under a supervisor of your own:  skilld run",
    )
