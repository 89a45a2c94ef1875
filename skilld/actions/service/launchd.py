"""The launchd agent."""

import os
import plistlib
import re
import time

from skilld.actions.service.platform import Launch, ask, order, unavailable
from skilld.system.paths import home
from skilld.system.resources import shipped

_LABEL = "dev.skilld.daemon"
_STILL_LEAVING = 5  # what `bootstrap` exits with just after a `bootout`


class Launchd:
    name = "launchd"
    logs = "See why:  skilld log, and launchd.log beside that log"

    def __init__(self) -> None:
        self._domain = f"gui/{os.getuid()}"
        self._service = f"{self._domain}/{_LABEL}"
        if ask("launchctl", "print", self._domain).code != 0:
            raise unavailable("launchd has no session for you, as over SSH without a login at the console")
        self.file = os.path.join(home(), "Library/LaunchAgents", f"{_LABEL}.plist")

    def render(self, launch: Launch) -> bytes:
        job = plistlib.loads(shipped(f"launchd/{_LABEL}.plist").encode())
        job["ProgramArguments"] = list(launch.argv)
        job["EnvironmentVariables"] = dict(launch.environment)
        job["StandardErrorPath"] = os.path.join(launch.log_folder, "launchd.log")
        return plistlib.dumps(job)

    def _loaded(self) -> bool:
        return ask("launchctl", "print", self._service).code == 0

    def _bootstrap(self) -> None:
        command = ("launchctl", "bootstrap", self._domain, self.file)
        for _ in range(20):
            code = ask(*command).code
            if code == 0:
                return
            if code != _STILL_LEAVING:
                break
            time.sleep(0.25)
        order(self.logs, *command)

    def register(self) -> None:
        self.stop()
        ask("launchctl", "enable", self._service)
        self._bootstrap()

    def unregister(self) -> None:
        self.stop()

    def forget(self) -> None:
        """launchd keeps nothing of a job that was booted out."""

    def start(self) -> None:
        if self._loaded():
            order(self.logs, "launchctl", "kickstart", self._service)
        else:
            self._bootstrap()

    def stop(self) -> None:
        if self._loaded():
            order(self.logs, "launchctl", "bootout", self._service)

    def restart(self) -> None:
        if self._loaded():
            order(self.logs, "launchctl", "kickstart", "-k", self._service)
        else:
            self._bootstrap()

    def pid(self) -> int | None:
        found = re.search(r"^\s*pid = (\d+)", ask("launchctl", "print", self._service).stdout, re.MULTILINE)
        return int(found[1]) if found else None

    def caveats(self) -> list[str]:
        return ["It runs while you are logged in. macOS asks for consent to a root in Documents or iCloud."]
