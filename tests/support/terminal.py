"""Runs a command on a real pseudo-terminal."""

import fcntl
import os
import pty
import struct
import termios
from contextlib import nullcontext

from tests.support import fork_client
from tests.support.home import REAL_PROCESSES


def on_terminal(home, *arguments, typed="", env=None, first=None):
    """Returns the exit code and all that reached the screen. `first` is called once it asks its question."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 120, 0, 0))
    with _started(home, arguments, {**home.env, "TERM": "xterm", **(env or {})}, terminal) as wait:
        os.close(terminal)
        shown = _converse(screen, typed, first)
        return wait(), shown


def _started(home, arguments, env, terminal):
    command = home.command(*arguments)
    if not REAL_PROCESSES and fork_client.can_serve(command, env):
        return fork_client.started(command, env, home.path, [terminal] * 3, timeout=300)
    return nullcontext(home.start(*arguments, env=env, stdin=terminal, stdout=terminal, stderr=terminal).wait)


def _converse(screen, typed, first):
    shown = b""
    while first and b"[y/N]" not in shown:
        shown += os.read(screen, 65536)
    if first:
        first()
    os.write(screen, typed.encode())
    try:
        while chunk := os.read(screen, 65536):
            shown += chunk
    except OSError:  # how Linux says that the other end has closed
        pass
    os.close(screen)
    assert b"Traceback" not in shown, shown.decode()
    return shown.decode()
