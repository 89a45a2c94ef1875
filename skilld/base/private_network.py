"""Makes a network that has only loopback, so that a program in it can reach nothing but one server of ours.

A child process holds a Linux network namespace. It listens there, and hands its socket to this process.
"""

import fcntl
import shutil
import socket
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from skilld.base import processes

_LOOPBACK = ("127.0.0.1", 0)
_SET_INTERFACE_FLAGS = 0x8914  # SIOCSIFFLAGS
_UP = 1


class Network(NamedTuple):
    """A socket that listens on loopback, and the way to run a program that can reach it."""

    listener: socket.socket
    prefix: tuple[str, ...] = ()  # goes before the program's command line

    @property
    def is_private(self) -> bool:
        return bool(self.prefix)


@contextmanager
def loopback_network() -> Iterator[Network]:
    """Yield a private network if this system allows one, and otherwise the machine's own."""
    with _private_network() as network:
        if network:
            yield network
            return
    with socket.create_server(_LOOPBACK) as listener:
        yield Network(listener)


@contextmanager
def _private_network() -> Iterator[Network | None]:
    unshare, nsenter = shutil.which("unshare"), shutil.which("nsenter")
    if not (unshare and nsenter):
        yield None
        return
    argv = [unshare, "--user", "--map-root-user", "--net", sys.executable, "-P", "-m", __name__]
    ours, theirs = socket.socketpair()
    with (
        ours,
        theirs,
        tempfile.TemporaryFile() as output,
        processes.started(argv, theirs.fileno(), output, output) as holder,
    ):
        theirs.close()  # so that a holder that fails ends the wait
        _, descriptors, _, _ = socket.recv_fds(ours, 1, 1)
        if not descriptors:
            yield None
            return
        prefix = (nsenter, f"--target={holder.pid}", "--user", "--net", "--preserve-credentials", "--")
        with socket.socket(fileno=descriptors[0]) as listener:
            yield Network(listener, prefix)


def _hold_namespace() -> None:
    """Inside the namespace: switch loopback on, send a listening socket, and wait for the parent to end."""
    with socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    with socket.socket(fileno=sys.stdin.fileno()) as parent, socket.create_server(_LOOPBACK) as listener:
        socket.send_fds(parent, [b"."], [listener.fileno()])
        parent.recv(1)


if __name__ == "__main__":
    _hold_namespace()
