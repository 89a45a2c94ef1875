"""A real FUSE mount that keeps the case of names and ignores it in look-ups, as macOS does by default.

It lies over the home and passes everything through, so a test reads and writes the same files underneath.
"""

import ctypes
import errno
import os
import resource
import stat
import struct
import subprocess
import sys
import unicodedata
from contextlib import contextmanager, suppress

_ROOT = 1
_HEADER = struct.Struct("IIQQIIII")
_UNANSWERED = (2, 36, 42)  # FORGET, INTERRUPT and BATCH_FORGET


@contextmanager
def caseless_home(home):
    """From here on the home's skilld commands run in a namespace in which the home ignores case."""
    from tests.support.home import need, tool, user_namespace

    need(os.access("/dev/fuse", os.R_OK | os.W_OK), "/dev/fuse")
    command = [*user_namespace(), "--mount", sys.executable, __file__, str(home.path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "ready\n"
            enter = ["--target", str(server.pid), "--user", "--mount", "--preserve-credentials"]
            home.prefix = [tool("nsenter"), *enter]
            yield
        finally:
            for process in home.processes:  # a daemon must not see its home vanish
                process.kill()
                process.wait()
            server.kill()


def _folded(name):
    return unicodedata.normalize("NFD", name).casefold()


def _names(data):
    return [os.fsdecode(name) for name in data.split(b"\0")[:-1]]


def _attributes(status):
    times = [divmod(each, 10**9) for each in (status.st_atime_ns, status.st_mtime_ns, status.st_ctime_ns)]
    seconds, fractions = zip(*times, strict=True)
    sizes = (status.st_ino, status.st_size, status.st_blocks)
    return struct.pack(
        "6Q10I", *sizes, *seconds, *fractions, status.st_mode, status.st_nlink, 0, 0, 0, 4096, 0
    )


class _Server:
    """Answers the kernel's requests. Nothing is cached, so a change underneath shows at once."""

    def __init__(self, top):
        self._descriptors = {_ROOT: os.open(top, os.O_PATH)}  # by node, which is otherwise the inode number
        self._listings = {}
        self.operations = {
            1: lambda node, data: self._entry(self._child(node, *_names(data))),
            3: self._getattr,
            4: self._setattr,
            5: lambda node, _: os.readlink(b"", dir_fd=self._descriptors[node]),
            6: self._symlink,
            8: self._mknod,
            9: self._mkdir,
            10: lambda node, data: os.unlink(self._child(node, *_names(data))),
            11: lambda node, data: os.rmdir(self._child(node, *_names(data))),
            12: self._rename,
            13: self._link,
            14: self._open,
            15: self._read,
            16: self._write,
            18: lambda _, data: os.close(struct.unpack_from("Q", data)[0]),
            26: lambda *_: struct.pack("IIIIHHI", 7, 22, 0, 1 << 5, 0, 0, 1 << 17),  # INIT, with big writes
            27: self._opendir,
            28: self._readdir,
            29: lambda *_: None,
        }

    def _path(self, node):
        return f"/proc/self/fd/{self._descriptors[node]}"

    def _child(self, node, name):
        """This is the one place that ignores case."""
        listed = (each for each in os.listdir(self._path(node)) if _folded(each) == _folded(name))
        return f"{self._path(node)}/{next(listed, name)}"

    def _entry(self, path):
        status = os.lstat(path)
        if status.st_ino not in self._descriptors:
            self._descriptors[status.st_ino] = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        return struct.pack("4Q2I", status.st_ino, 0, 0, 0, 0, 0) + _attributes(status)

    def _getattr(self, node, _):
        return bytes(16) + _attributes(os.fstat(self._descriptors[node]))

    def _setattr(self, node, data):
        valid, _, _, size, _, _, seconds, _, _, fraction, _, mode = struct.unpack_from("2I6Q4I", data)
        if valid & 1:
            os.chmod(self._path(node), stat.S_IMODE(mode))
        if valid & 8:
            os.truncate(self._path(node), size)
        if valid & 32:
            os.utime(self._path(node), ns=(seconds * 10**9 + fraction,) * 2)
        return self._getattr(node, data)

    def _symlink(self, node, data):
        name, text = _names(data)
        os.symlink(text, path := self._child(node, name))
        return self._entry(path)

    def _mknod(self, node, data):
        os.mknod(path := self._child(node, *_names(data[16:])), struct.unpack_from("I", data)[0])
        return self._entry(path)

    def _mkdir(self, node, data):
        os.mkdir(path := self._child(node, *_names(data[8:])), struct.unpack_from("I", data)[0])
        return self._entry(path)

    def _rename(self, node, data):
        old, new = _names(data[8:])
        os.rename(self._child(node, old), self._child(struct.unpack_from("Q", data)[0], new))

    def _link(self, node, data):
        name = os.path.basename(path := self._child(node, *_names(data[8:])))
        os.link(self._path(struct.unpack_from("Q", data)[0]), name, dst_dir_fd=self._descriptors[node])
        return self._entry(path)

    def _open(self, node, data):
        flags = struct.unpack_from("I", data)[0] & (os.O_ACCMODE | os.O_APPEND)
        return struct.pack("QQ", os.open(self._path(node), flags), 0)

    def _read(self, _, data):
        handle, offset, size = struct.unpack_from("QQI", data)
        return os.pread(handle, size, offset)

    def _write(self, _, data):
        handle, offset = struct.unpack_from("QQ", data)
        return struct.pack("II", os.pwrite(handle, data[40:], offset), 0)

    def _opendir(self, node, _):
        handle = len(self._listings)
        self._listings[handle] = os.listdir(os.fsencode(self._path(node)))
        return struct.pack("QQ", handle, 0)

    def _readdir(self, _, data):
        handle, offset, size = struct.unpack_from("QQI", data)
        reply = b""
        for number, name in enumerate(self._listings[handle][offset:], offset + 1):
            entry = struct.pack("QQII", 1, number, len(name), 0) + name + bytes(-len(name) % 8)
            if len(reply + entry) > size:
                break
            reply += entry
        return reply


def _serve(top):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    server, device = _Server(top), os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
    libc = ctypes.CDLL(None, use_errno=True)
    assert libc.mount(b"caseless", top, b"fuse.caseless", 0, options) == 0, ctypes.get_errno()
    print("ready", flush=True)
    while request := os.read(device, 1 << 20):
        _, opcode, unique, node, *_ = _HEADER.unpack_from(request)
        if opcode in _UNANSWERED:
            continue
        reply, error = b"", errno.ENOSYS  # the kernel does without the other operations
        if operation := server.operations.get(opcode):
            try:
                reply, error = operation(node, request[_HEADER.size :]) or b"", 0
            except OSError as failure:
                error = failure.errno
        with suppress(FileNotFoundError):  # the caller has been killed
            os.write(device, struct.pack("IiQ", 16 + len(reply), -error, unique) + reply)


if __name__ == "__main__":
    _serve(os.fsencode(sys.argv[1]))
