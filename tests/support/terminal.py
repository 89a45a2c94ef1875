"""Runs a command on a real pseudo-terminal."""

import fcntl
import os
import pty
import struct
import termios


def on_terminal(home, *arguments, typed="", env=None, first=None):
    """Returns the exit code and all that reached the screen. `first` is called once it asks its question."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 120, 0, 0))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    process = home.start(*arguments, env={"TERM": "xterm", **(env or {})}, **streams)
    os.close(terminal)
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
    return process.wait(), shown.decode()
