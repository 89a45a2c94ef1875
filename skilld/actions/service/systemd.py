"""Runs the daemon as a systemd user unit, on Linux."""

import os
import pwd
import re
from contextlib import suppress

from skilld.actions.service.platform import Launch, no_manager_error, run_command, run_or_raise
from skilld.agents.model import Environment
from skilld.problems import Remedy, Shell
from skilld.system.paths import home
from skilld.system.resources import shipped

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
        self.restart()

    def unregister(self) -> None:
        self._systemctl("daemon-reload")
        # Stopping also fails for a unit that is not loaded, which does not matter.
        if run_command("systemctl", "--user", "stop", _UNIT).code != 0 and self.pid():
            self.stop()  # this raises an error that says why
        run_command("systemctl", "--user", "disable", _UNIT)

    def forget(self) -> None:
        self._systemctl("daemon-reload")
        run_command("systemctl", "--user", "reset-failed", _UNIT)

    def start(self) -> None:
        self._systemctl("start", _UNIT)

    def stop(self) -> None:
        self._systemctl("stop", _UNIT)

    def restart(self) -> None:
        self._systemctl("restart", _UNIT)

    def pid(self) -> int | None:
        text = run_command(
            "systemctl", "--user", "show", "--property=MainPID", "--value", _UNIT
        ).stdout.strip()
        return int(text) if text.isdigit() and int(text) > 0 else None

    def caveats(self) -> list[str]:
        user = str(os.getuid())
        with suppress(KeyError):
            user = pwd.getpwuid(os.getuid()).pw_name
        lingers = (
            run_command("loginctl", "show-user", user, "--property=Linger", "--value").stdout.strip() == "yes"
        )
        if lingers or os.path.exists(f"/var/lib/systemd/linger/{user}"):
            return []
        return [
            "The service will stop when you log out. To keep it running:",
            f"  loginctl enable-linger {user}",
        ]


def _quoted(word: str) -> str:
    """Return the word in the quotes of a unit file, with all escaped that systemd would interpret."""
    escaped = os.fsencode(word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))
    text = escaped.decode(errors="backslashreplace")
    return '"' + re.sub("[\x00-\x1f\x7f]", lambda match: f"\\x{ord(match[0]):02x}", text) + '"'
