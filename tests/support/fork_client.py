"""Runs a command through a fork server, with the same result as `subprocess.run` gives."""

import atexit
import io
import os
import pickle
import selectors
import signal
import socket
import subprocess
import sys
import time
from collections import defaultdict, deque
from contextlib import ExitStack, contextmanager, suppress

from tests.support import fork_server
from tests.support.fork_server import NUMBER

LANGUAGE = "C.UTF-8"
# The interpreter, the loader or the C library reads these when a process starts, so a fork would miss them.
_READ_AT_START = ("PYTHON", "LC_", "LD_", "DYLD_")
_CLOCK_LOADERS = {"FAKETIME": "LD_PRELOAD", "DAYS_LATER": "PYTHONPATH"}
# Forks of one server all put a set of strings in the same order. Servers take turns, so that a command
# whose output depends on that order still differs from the command before it.
_FEWEST_SERVERS = 2
_idle = defaultdict(deque)  # by what they were started with: a prefix, and what fakes their clock


def can_serve(command, env):
    """Whether a fork behaves like a new process in this environment. On macOS forking is not safe."""
    names = env.keys() - _clock_loader(env).keys()
    is_ordinary = env.get("LANG") == LANGUAGE and not any(name.startswith(_READ_AT_START) for name in names)
    program = str(command[len(_prefix(command))])
    is_this_code = program == os.path.join(os.path.dirname(sys.executable), "skilld")  # not a release
    return is_ordinary and is_this_code and sys.platform == "linux"


def _prefix(command):
    """The words that take root's powers away. A server that starts with them passes that on to its forks."""
    return tuple(command[:2]) if os.path.basename(command[0]) == "setpriv" else ()


def _clock_loader(env):
    """The variable that loads a false clock. A server that has it can give each command another time."""
    return {loader: env[loader] for setting, loader in _CLOCK_LOADERS.items() if setting in env}


@contextmanager
def started(command, env, cwd, streams, timeout):
    """Start a command on three descriptors. Yields a function that waits for it and returns its exit code."""
    prefix, loader = _prefix(command), _clock_loader(env)
    idle = _idle[prefix, *loader.items()]
    fewest = 1 if prefix or loader else _FEWEST_SERVERS
    server = idle.popleft() if len(idle) >= fewest else _Server(prefix, loader)
    server.send(command[len(prefix) :], env, cwd, streams)
    pid = server.receive(timeout)
    try:
        yield lambda: server.receive(timeout)
    except BaseException:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        raise
    idle.append(server)  # one that was interrupted may be out of step, and is not used again


def run(command, env, cwd, stdin, timeout):
    with ExitStack() as stack:
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = (_pipe(stack) for _ in range(3))
        theirs = (their_in, their_out, their_err)
        with started(command, env, cwd, [end.fileno() for end in theirs], timeout) as wait:
            for end in theirs:
                end.close()
            output = _communicate(our_in, stdin.encode(), (our_out, our_err), timeout)
            code = wait()
    stdout, stderr = (io.TextIOWrapper(io.BytesIO(each), "utf-8").read() for each in output)
    return subprocess.CompletedProcess(command, code, stdout, stderr)


class _Server:
    def __init__(self, prefix, loader):
        clock = loader and {**loader, "FAKETIME": "+0d", "FAKETIME_NO_CACHE": "1"}
        self._channel, other_end = socket.socketpair()
        with other_end:
            self._process = subprocess.Popen(
                [*prefix, sys.executable, "-P", fork_server.__file__],
                stdin=other_end,
                stdout=subprocess.PIPE,  # so that Python sets up its streams for pipes, as commands get them
                stderr=subprocess.PIPE,
                env={"LANG": LANGUAGE, "HOME": os.devnull, **clock},
                cwd="/",
            )
        atexit.register(self._stop)

    def _stop(self):
        self._channel.close()
        with self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)  # faketime removes its shared memory only at an orderly end
            self._process.kill()

    def send(self, command, env, cwd, streams):
        env = {name: os.fspath(value) for name, value in env.items()}
        request = pickle.dumps((command, env, os.path.abspath(cwd)))
        socket.send_fds(self._channel, [NUMBER.pack(len(request))], streams)
        self._channel.sendall(request)

    def receive(self, timeout):
        self._channel.settimeout(timeout)
        with suppress(ConnectionError):
            if answer := self._channel.recv(NUMBER.size):
                return NUMBER.unpack(answer)[0]
        raise AssertionError(f"The fork server has ended:\n{self._process.stderr.read().decode()}")


def _pipe(stack):
    return [stack.enter_context(io.FileIO(end, mode)) for end, mode in zip(os.pipe(), "rw", strict=True)]


def _communicate(stdin, data, outputs, timeout):
    """Write the data, and return what comes from each output until it is closed."""
    deadline = time.monotonic() + timeout
    received = dict.fromkeys(outputs, b"")
    os.set_blocking(stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(stdin, selectors.EVENT_WRITE)
        for output in outputs:
            selector.register(output, selectors.EVENT_READ)
        while selector.get_map():
            assert time.monotonic() < deadline, "gave up waiting for the command"
            for (pipe, *_), _ in selector.select(deadline - time.monotonic()):
                if pipe is stdin:
                    goes_on = data = _write_some(pipe, data)
                else:
                    goes_on = pipe.read(1 << 16)
                    received[pipe] += goes_on
                if not goes_on:
                    selector.unregister(pipe)
                    pipe.close()
    return received.values()


def _write_some(pipe, data):
    """Return what is still to be written."""
    try:
        return data[pipe.write(data) or 0 :]
    except BrokenPipeError:
        return b""
