"""A real FUSE mount whose server takes each request and never answers, as sshfs does without a network."""

import ctypes
import os
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager

_INIT = 26


class HungMount:
    def __init__(self, server):
        self._server = server

    def _tell(self, word):
        print(word, file=self._server.stdin, flush=True)
        assert self._server.stdout.readline() == "done\n"

    def hang(self):
        self._tell("mount")

    def recover(self):
        """The folder under the mount shows again."""
        self._tell("unmount")


@contextmanager
def hung_mount(home, folder):
    """From here on the home's skilld commands run in a namespace in which the folder can be made to hang."""
    from tests.support.home import need, tool, user_namespace

    need(os.access("/dev/fuse", os.R_OK | os.W_OK), "/dev/fuse")
    command = [*user_namespace(), "--mount", sys.executable, __file__, str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "ready\n"
            enter = ["--target", str(server.pid), "--user", "--mount", "--preserve-credentials"]
            home.prefix = [tool("nsenter"), *enter]
            yield HungMount(server)
        finally:
            server.kill()


def _swallow_requests(device):
    while True:
        try:
            _, opcode, unique = struct.unpack_from("IIQ", os.read(device, 1 << 20))
        except OSError:
            return
        if opcode == _INIT:
            body = struct.pack("IIIIHHI", 7, 22, 0, 0, 0, 0, 4096)
            os.write(device, struct.pack("IiQ", 16 + len(body), 0, unique) + body)


def _serve(folder):
    libc = ctypes.CDLL(None, use_errno=True)
    print("ready", flush=True)
    for word in sys.stdin:
        if word == "mount\n":
            device = os.open("/dev/fuse", os.O_RDWR)
            options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
            assert libc.mount(b"hung", folder, b"fuse.hung", 0, options) == 0, ctypes.get_errno()
            threading.Thread(target=_swallow_requests, args=(device,), daemon=True).start()
        else:
            assert libc.umount2(folder, 2) == 0  # lazily, as somebody still waits in it
        print("done", flush=True)


if __name__ == "__main__":
    _serve(os.fsencode(sys.argv[1]))
