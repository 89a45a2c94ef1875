"""Running other programs, so that none can hang skilld or outlive its time."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

from skilld.text import one_line

_MOST_OUTPUT = 256 << 20
_running: set[int] = set()
_gate = threading.Lock()  # held by a thread that is starting a program
_ending = threading.Event()


class Finished(NamedTuple):
    code: int | None  # None when its time ran out
    stdout: str
    stderr: str

    @property
    def failure_text(self) -> str:
        """Why it failed, in one line."""
        if self.code is None:
            return "it did not finish in time"
        return one_line(self.stderr or self.stdout)[-400:].rstrip(".") or f"it exited with {self.code}"


def own_command(*arguments: str) -> list[str]:
    """The command line for another skilld. `-P` keeps the working folder out of its imports."""
    return [sys.executable, "-P", "-m", "skilld", *arguments]


def lasting_command(*arguments: str) -> list[str]:
    """The same, to be stored: the script as it was called, as what that links to may go with an upgrade."""
    script = os.path.abspath(sys.argv[0])
    is_script = os.path.basename(script) == "skilld" and os.path.isfile(script) and os.access(script, os.X_OK)
    return [script, *arguments] if is_script else own_command(*arguments)


@contextmanager
def started(
    argv: Sequence[str],
    stdin: int | IO[bytes],
    stdout: IO[bytes],
    stderr: IO[bytes],
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a program in a process group of its own, and end that whole group afterwards."""
    with ExitStack() as stack:
        with _signals_held() if threading.current_thread() is threading.main_thread() else _unless_ending():
            process = subprocess.Popen(
                argv, stdin=stdin, stdout=stdout, stderr=stderr, env=env, cwd=cwd, start_new_session=True
            )
            _running.add(process.pid)
            stack.callback(_end, process)
        yield process


@contextmanager
def _signals_held() -> Iterator[None]:
    """An exception in the middle of a start would leave a program that nobody knows of."""
    held: list[int] = []
    numbers = [each for each in (signal.SIGINT, signal.SIGTERM) if callable(signal.getsignal(each))]
    handlers = {each: signal.signal(each, lambda number, _: held.append(number)) for each in numbers}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in held:
            signal.raise_signal(number)


@contextmanager
def _unless_ending() -> Iterator[None]:
    with _gate:
        if _ending.is_set():
            raise InterruptedError(errno.EINTR, "skilld is ending")
        yield


def _end(process: "subprocess.Popen[bytes]") -> None:
    _signal_group(process.pid, signal.SIGKILL)
    _running.discard(process.pid)
    process.wait()
    if process.stdin:
        process.stdin.close()


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    stdin: bytes = b"",
) -> Finished:
    """Run a program to its end. One that cannot be started is an OSError."""
    # Files, not pipes: a grandchild that keeps a pipe open would keep its reader waiting.
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        tempfile.TemporaryFile() as given,
    ):
        os.pwrite(given.fileno(), stdin, 0)
        with started(argv, given, stdout, stderr, env, cwd) as process:
            # A waiting thread sleeps, where `wait(timeout)` would poll.
            waiter = threading.Thread(target=process.wait, daemon=True)
            waiter.start()
            waiter.join(timeout)
            code = process.returncode
        return Finished(code, written(stdout), written(stderr))


def written(file: IO[bytes]) -> str:
    """What a program has put in its output file so far."""
    size = min(os.fstat(file.fileno()).st_size, _MOST_OUTPUT)
    return os.pread(file.fileno(), size, 0).decode(errors="surrogateescape")


def end_all(grace: float = 0.0) -> None:
    """End every program, and let no other thread start one again. With `grace` each may first tidy up."""
    with _gate:
        _ending.set()
    deadline = time.monotonic() + grace
    for pid in list(_running) if grace else ():
        _signal_group(pid, signal.SIGTERM)
    while _running and time.monotonic() < deadline:
        time.sleep(0.01)
    for pid in list(_running):
        _signal_group(pid, signal.SIGKILL)


def _signal_group(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)
