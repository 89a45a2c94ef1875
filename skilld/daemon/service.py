"""The steps of `skilld service`, which are the same on every platform."""

import hashlib
import os
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from skilld import agents
from skilld.base.files import create_file, make_private_folder, read_if_there, write_file
from skilld.base.paths import home, tilde
from skilld.base.problems import Remedy, Shell, SkilldError
from skilld.base.processes import storable_command
from skilld.base.requests import ControlService
from skilld.base.statefile import StateFile
from skilld.daemon.service_managers import Launch, Launchd, Platform, Systemd
from skilld.links.inputs import Accept
from skilld.links.liveness import liveness
from skilld.links.passes import locked_inputs
from skilld.links.store import Store
from skilld.links.survey import Inputs

_READY_TIMEOUT = 30.0
_XDG_VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME")


class Installed(NamedTuple):
    pid: int
    backup: str | None  # where a file that skilld had not written was kept


class Service:
    """The daemon as a user service of this machine's service manager."""

    def __init__(self, store: Store, platform: Platform | None = None) -> None:
        self._store = store
        self.platform = platform or (Launchd() if sys.platform == "darwin" else Systemd())
        # The hash of the service's file as skilld last wrote it.
        self._written = StateFile(store.path("service.json"), str, empty="", key="digest")

    @property
    def is_installed(self) -> bool:
        return os.path.lexists(self.platform.file)

    def install(self) -> Installed:
        """Write the service's file for this environment, start the service, and wait until it is ready."""
        refuse_other_daemon(self._store, self.platform)
        with locked_inputs(self._store, Accept.ENVIRONMENT) as inputs:
            self._store.recorded.save(inputs.recorded)
            content = self.platform.render(_launch(inputs))
            backup = self._back_up_if_edited(unless=content)
            make_private_folder(inputs.places.log)
            write_file(self.platform.file, content, mode=0o644)
            self._written.save(hashlib.sha256(content).hexdigest())
        self.platform.register()
        return Installed(self._wait_until_ready(), backup)

    def uninstall(self) -> str | None:
        """Stop the service and remove its file. If the file was edited, return the path of a copy."""
        backup = self._back_up_if_edited()
        self.platform.unregister()
        return backup

    def start(self, restart: bool = False) -> int:
        """Start the service, and return the daemon's pid once it is ready."""
        self._require_installed()
        refuse_other_daemon(self._store, self.platform)
        self.platform.start(restart)
        return self._wait_until_ready()

    def stop(self) -> None:
        self._require_installed()
        self.platform.stop()

    def _require_installed(self) -> None:
        if not self.is_installed:
            remedy = Remedy("Install it", ControlService("install"))
            raise SkilldError("not-installed", "service", "The service is not installed.", remedy)

    def _wait_until_ready(self) -> int:
        """Wait until the daemon has stored its pid, which it does after its first pass, and return that."""
        deadline = time.monotonic() + _READY_TIMEOUT
        while time.monotonic() < deadline:
            pid = self.platform.pid()
            if pid and self._store.daemon.load().pid == pid:
                return pid
            time.sleep(0.05)
        message = f"The service was not ready within {_READY_TIMEOUT:.0f} s."
        raise SkilldError("service-failed", "service", message, self.platform.failure_remedy)

    def _back_up_if_edited(self, unless: bytes = b"") -> str | None:
        """Copy the file if somebody edited it, unless it holds just this content. Return the copy's path."""
        if (content := read_if_there(self.platform.file)) is None:
            return None
        digest = hashlib.sha256(content).hexdigest()
        if content == unless or digest == self._written.load():
            return None
        backup = f"{self.platform.file}.{digest[:8]}.bak"
        with suppress(FileExistsError):
            create_file(backup, content)
        return tilde(backup)


def refuse_other_daemon(store: Store, platform: Platform | None) -> None:
    """Raise an error if a daemon is running that is not the service. Without a platform, that is any."""
    daemon = liveness(store)
    if daemon.running and not (platform and platform.pid() == daemon.record.pid):
        message = f"A daemon that is not the service is running, with pid {daemon.record.pid}."
        remedy = Remedy("End it first", Shell(f"kill {daemon.record.pid}"))
        raise SkilldError("already-running", "daemon", message, remedy)


def _launch(inputs: Inputs) -> Launch:
    """Return the service's command, with the variables of this shell that the daemon depends on."""
    command = storable_command()
    # systemd refuses a program whose path has quotes or backslashes, but takes it as an argument.
    if set(command[0]) & set("'\"\\"):
        command.insert(0, "/usr/bin/env")
    names = ("PATH", *_XDG_VARIABLES, *agents.overrides())
    environment = {"HOME": home(), **{name: os.environ[name] for name in names if os.environ.get(name)}}
    return Launch(
        [*command, "run", "--service", "--config", inputs.places.config], environment, inputs.places.log
    )
