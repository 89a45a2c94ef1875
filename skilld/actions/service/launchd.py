"""Runs the daemon as a launchd agent, on macOS."""

import os
import plistlib
import re
import time

from skilld.actions.service.platform import Launch, no_manager_error, run_command, run_or_raise
from skilld.problems import Remedy
from skilld.requests import Command
from skilld.system.paths import home
from skilld.system.resources import shipped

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

    def forget(self) -> None:
        """Do nothing, because launchd keeps nothing of a job that was booted out."""

    def start(self) -> None:
        if self._loaded():
            run_or_raise("launchctl", "kickstart", self._service, remedy=self.failure_remedy)
        else:
            self._bootstrap()

    def stop(self) -> None:
        if self._loaded():
            run_or_raise("launchctl", "bootout", self._service, remedy=self.failure_remedy)

    def restart(self) -> None:
        if self._loaded():
            run_or_raise("launchctl", "kickstart", "-k", self._service, remedy=self.failure_remedy)
        else:
            self._bootstrap()

    def pid(self) -> int | None:
        found = re.search(
            r"^\s*pid = (\d+)", run_command("launchctl", "print", self._service).stdout, re.MULTILINE
        )
        return int(found[1]) if found else None

    def caveats(self) -> list[str]:
        return ["It runs while you are logged in. macOS asks for consent to a root in Documents or iCloud."]
