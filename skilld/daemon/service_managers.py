"""Runs the daemon as a systemd user unit on Linux, or as a launchd agent on macOS."""

import os
import plistlib
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from skilld.agents.model import Environment
from skilld.base import processes
from skilld.base.paths import home, shipped
from skilld.base.problems import Remedy, Shell, SkilldError
from skilld.base.processes import Finished
from skilld.base.requests import Command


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
        """Stop the service, remove its file, and make the manager forget it."""

    def start(self, restart: bool) -> None: ...

    def stop(self) -> None: ...

    def pid(self) -> int | None:
        """Return the service's pid, or None if it is not running."""

    def caveats(self) -> list[str]:
        """Return the lines that tell the user about the service's limits, after an install."""


def run_command(*argv: str) -> Finished:
    return processes.try_run(argv, timeout=100)


def run_or_raise(*argv: str, remedy: Remedy) -> None:
    """Run a command, and raise an error with this remedy if it fails."""
    if (result := run_command(*argv)).code != 0:
        message = f"`{' '.join(argv)}` failed: {result.failure_text}."
        raise SkilldError("service-failed", argv[0], message, remedy)


def no_manager_error(cause: str) -> SkilldError:
    message = f"There is no service manager to use here: {cause}."
    remedy = Remedy("Run the daemon in the foreground, or under a supervisor of your own", Command("run"))
    return SkilldError("no-service-manager", "service", message, remedy)


_UNIT = "skilld.service"


class Systemd:
    """The `Platform` for systemd. Creating it raises an error if the user's manager does not answer."""

    name = "systemd"
    failure_remedy = Remedy("See why", Shell("journalctl --user -u skilld -n 20"))

    def __init__(self) -> None:
        reply = run_command("systemctl", "--user", "show", "--property=Version")
        if reply.code != 0:
            raise no_manager_error(f"`systemctl --user` does not answer ({reply.failure_text})")
        self.file = Environment(home(), os.environ).xdg_config(f"systemd/user/{_UNIT}")

    def render(self, launch: Launch) -> bytes:
        program, *arguments = launch.argv
        # systemd expands `$` in arguments, but neither in the program nor in Environment=.
        command = " ".join([_quoted(program), *(_quoted(word.replace("$", "$$")) for word in arguments)])
        lines = [f"ExecStart={command}"]
        lines += (f"Environment={_quoted(f'{name}={value}')}" for name, value in launch.environment.items())
        unit = re.sub(
            "^ExecStart=.*$", lambda _: "\n".join(lines), shipped(f"systemd/{_UNIT}"), flags=re.MULTILINE
        )
        return unit.encode()

    def _systemctl(self, *arguments: str) -> None:
        run_or_raise("systemctl", "--user", *arguments, remedy=self.failure_remedy)

    def register(self) -> None:
        self._systemctl("daemon-reload")
        # By path, as the manager's own XDG_CONFIG_HOME may not be this shell's.
        self._systemctl("enable", self.file)
        self.start(restart=True)

    def unregister(self) -> None:
        self._systemctl("daemon-reload")
        # Stopping also fails for a unit that is not loaded, which does not matter.
        if run_command("systemctl", "--user", "stop", _UNIT).code != 0 and self.pid():
            self.stop()  # this raises an error that says why
        run_command("systemctl", "--user", "disable", _UNIT)
        Path(self.file).unlink(missing_ok=True)
        self._systemctl("daemon-reload")
        run_command("systemctl", "--user", "reset-failed", _UNIT)

    def start(self, restart: bool) -> None:
        self._systemctl("restart" if restart else "start", _UNIT)

    def stop(self) -> None:
        self._systemctl("stop", _UNIT)

    def pid(self) -> int | None:
        text = run_command("systemctl", "--user", "show", "--property=MainPID", "--value", _UNIT).stdout
        return int(text) if text.strip().isdigit() and int(text) > 0 else None

    def caveats(self) -> list[str]:
        reply = run_command("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value")
        if reply.stdout.strip() == "yes":
            return []
        return ["The service will stop when you log out. To keep it running:  loginctl enable-linger"]


def _quoted(word: str) -> str:
    """Return the word in the quotes of a unit file, with all escaped that systemd would interpret."""
    escaped = os.fsencode(word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))
    text = escaped.decode(errors="backslashreplace")
    return '"' + re.sub("[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", text) + '"'


_LABEL = "dev.skilld.daemon"
_STILL_UNLOADING = 5  # the exit code of `bootstrap` just after a `bootout`


class Launchd:
    """The `Platform` for launchd. Creating it raises an error if the user has no launchd session."""

    name = "launchd"
    failure_remedy = Remedy(
        "See why in launchd.log, which is in skilld's log folder, or with", Command("log")
    )

    def __init__(self) -> None:
        self._domain = f"gui/{os.getuid()}"
        self._service = f"{self._domain}/{_LABEL}"
        if run_command("launchctl", "print", self._domain).code != 0:
            raise no_manager_error(
                "launchd has no session for you, as over SSH without a login at the console"
            )
        self.file = os.path.join(home(), "Library/LaunchAgents", f"{_LABEL}.plist")

    def render(self, launch: Launch) -> bytes:
        job = plistlib.loads(shipped(f"launchd/{_LABEL}.plist").encode())
        job["ProgramArguments"] = list(launch.argv)
        job["EnvironmentVariables"] = dict(launch.environment)
        job["StandardErrorPath"] = os.path.join(launch.log_folder, "launchd.log")
        return plistlib.dumps(job)

    def _loaded(self) -> bool:
        return run_command("launchctl", "print", self._service).code == 0

    def _bootstrap(self) -> None:
        """Load the job, and try again while launchd is still unloading the last one."""
        command = ("launchctl", "bootstrap", self._domain, self.file)
        for _ in range(20):
            code = run_command(*command).code
            if code == 0:
                return
            if code != _STILL_UNLOADING:
                break
            time.sleep(0.25)
        run_or_raise(*command, remedy=self.failure_remedy)

    def register(self) -> None:
        self.stop()
        run_command("launchctl", "enable", self._service)
        self._bootstrap()

    def unregister(self) -> None:
        self.stop()
        Path(self.file).unlink(missing_ok=True)

    def start(self, restart: bool) -> None:
        if self._loaded():
            flags = ["-k"] if restart else []
            run_or_raise("launchctl", "kickstart", *flags, self._service, remedy=self.failure_remedy)
        else:
            self._bootstrap()

    def stop(self) -> None:
        if self._loaded():
            run_or_raise("launchctl", "bootout", self._service, remedy=self.failure_remedy)

    def pid(self) -> int | None:
        text = run_command("launchctl", "print", self._service).stdout
        found = re.search(r"^\s*pid = (\d+)", text, re.MULTILINE)
        return int(found[1]) if found else None

    def caveats(self) -> list[str]:
        return ["It runs while you are logged in. macOS asks for consent to a root in Documents or iCloud."]
