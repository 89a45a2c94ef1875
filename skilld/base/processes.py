"""Runs other programs with a time limit, and makes sure that none of them is left running."""

import errno
import os
import signal
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TYPE_CHECKING, NamedTuple

from skilld.base import debugging
from skilld.base.noting import note_untraceable
from skilld.base.paths import nearest_of
from skilld.base.problems import reason
from skilld.base.text import one_line

if TYPE_CHECKING:
    import psutil

_MOST_OUTPUT = 256 << 20
_running: set[int] = set()  # process ids
_start_lock = threading.Lock()  # held by a thread that is starting a program
_ending = threading.Event()  # set by `end_all`


class Finished(NamedTuple):
    """The result of running a program."""

    code: int | None  # its exit code, or None if it timed out
    stdout: str
    stderr: str

    @property
    def failure_text(self) -> str:
        """The reason why the program failed, in one line."""
        if self.code is None:
            return "it did not finish in time"
        return one_line(self.stderr or self.stdout)[-400:].rstrip(".") or f"it exited with {self.code}"


def own_command(*arguments: str) -> list[str]:
    """Return the command line that runs skilld again. `-P` keeps the working folder out of its imports."""
    return [sys.executable, "-P", "-m", "skilld", *arguments]


def storable_command(*arguments: str) -> list[str]:
    """Return a command line that runs skilld and is safe to store, as in a git hook or a service.

    It names the script as it was called. If that is a symlink, an upgrade may remove its destination.
    """
    script = os.path.abspath(sys.argv[0])
    is_script = os.path.basename(script) == "skilld" and os.path.isfile(script) and os.access(script, os.X_OK)
    return [script, *arguments] if is_script else own_command(*arguments)


@contextmanager
def started(
    argv: Sequence[str],
    stdin: int | IO[bytes],
    stdout: int | IO[bytes],
    stderr: IO[bytes],
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a program in a process group of its own, and end that whole group afterwards."""
    note_untraceable()
    with debugging.step(debugging.program(argv)), ExitStack() as stack:
        is_main_thread = threading.current_thread() is threading.main_thread()
        with _signals_delayed() if is_main_thread else _unless_ending():
            process = subprocess.Popen(
                argv, stdin=stdin, stdout=stdout, stderr=stderr, env=env, cwd=cwd, start_new_session=True
            )
            _running.add(process.pid)
            stack.callback(_kill_and_wait, process)
        yield process


@contextmanager
def _signals_delayed() -> Iterator[None]:
    """Delay the handlers of SIGINT and SIGTERM until the end of the `with` block.

    They raise an exception. In the middle of a start, that would leave a program that is never ended.
    """
    received: list[int] = []
    numbers = [number for number in (signal.SIGINT, signal.SIGTERM) if callable(signal.getsignal(number))]
    old_handlers = {number: signal.signal(number, lambda got, _: received.append(got)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in old_handlers.items():
            signal.signal(number, handler)
        for delayed in received:
            signal.raise_signal(delayed)


@contextmanager
def _unless_ending() -> Iterator[None]:
    """Raise if `end_all` has been called. Otherwise make `end_all` wait for the end of the `with` block."""
    with _start_lock:
        if _ending.is_set():
            raise InterruptedError(errno.EINTR, "skilld is ending")
        yield


def _kill_and_wait(process: "subprocess.Popen[bytes]") -> None:
    _signal_group(process.pid, signal.SIGKILL)
    _running.discard(process.pid)
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        pipe.close()


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    env: Mapping[str, str] | None = None,
    cwd: str | None = None,
    stdin: bytes = b"",
) -> Finished:
    """Run a program until it exits or times out. Raise OSError if it cannot be started."""
    # These are files, because a grandchild that keeps a pipe open would keep its reader waiting.
    with (
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        tempfile.TemporaryFile() as input_file,
    ):
        os.pwrite(input_file.fileno(), stdin, 0)
        with started(argv, input_file, stdout, stderr, env, cwd) as process:
            # A waiting thread sleeps, where `wait(timeout)` would poll.
            waiter = threading.Thread(target=process.wait, daemon=True)
            waiter.start()
            waiter.join(timeout)
            code = process.returncode
        return Finished(code, written(stdout), written(stderr))


def try_run(
    argv: Sequence[str], *, timeout: float, env: Mapping[str, str] | None = None, cwd: str | None = None
) -> Finished:
    """Run a program as `run` does. If it cannot be started, the code is 127, as in a shell."""
    try:
        return run(argv, timeout=timeout, env=env, cwd=cwd)
    except OSError as failure:
        return Finished(127, "", reason(failure))


def written(file: IO[bytes]) -> str:
    """Return what a program has put in its output file so far."""
    size = min(os.fstat(file.fileno()).st_size, _MOST_OUTPUT)
    return os.pread(file.fileno(), size, 0).decode(errors="surrogateescape")


def end_all(grace: float = 0.0) -> None:
    """Kill every running program, and stop other threads from starting new ones.

    With `grace`, each program first gets SIGTERM and that many seconds to exit by itself.
    """
    with _start_lock:
        _ending.set()
    deadline = time.monotonic() + grace
    if grace:
        for pid in list(_running):
            _signal_group(pid, signal.SIGTERM)
    while _running and time.monotonic() < deadline:
        time.sleep(0.01)
    for pid in list(_running):
        _signal_group(pid, signal.SIGKILL)


def _signal_group(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def end_those_in_home(home: str) -> None:
    """Kill each process whose HOME is this scratch folder, such as a helper that left its process group."""
    import psutil  # slow to import, and needed only after an agent has run

    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get("HOME") == home:
            with suppress(psutil.Error):
                process.kill()


def places_in_use(places: Container[str]) -> Iterator[tuple[str, str]]:
    """Yield each place that another process works in or has open for writing, with that process's title."""
    import psutil  # slow to import

    for process in psutil.process_iter():
        if process.pid == os.getpid():
            continue
        with suppress(psutil.Error, OSError):
            for path in _paths_of(process):
                if place := nearest_of(path, places):
                    yield place, f"{process.name()} (process {process.pid})"


def _paths_of(process: "psutil.Process") -> Iterator[str]:
    yield process.cwd()
    if sys.platform == "linux":
        yield from _open_for_writing(process.pid)
    else:  # there the mode is not told, so a reader counts too
        yield from (file.path for file in process.open_files())


def _open_for_writing(pid: int) -> Iterator[str]:
    """Read only the links in /proc. psutil also looks at each file, and so waits for a mount that hangs."""
    with os.scandir(f"/proc/{pid}/fd") as links:
        for link in links:
            with suppress(OSError):  # it was closed meanwhile
                if link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                    path = os.readlink(link)
                    if os.path.isabs(path):  # and so no pipe or socket
                        yield path
