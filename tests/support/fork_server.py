"""A program that loads skilld once, and runs the commands that it is sent in a fork of itself.

A new fork costs more than most commands, as it must copy each page of memory that it touches. So one fork
runs command after command, and forgets skilld's caches in between. If a command leaves anything behind that
only the end of a process clears away, such as an open file, a thread or a child, the fork ends with it.

Its standard input is a socket. A request is a pickle of the arguments, the environment and the working
folder, together with the command's three standard streams. It answers with the pid, then the exit code.
"""

import atexit
import gc
import importlib
import io
import os
import pickle
import pkgutil
import socket
import struct
import sys
import tempfile
import threading
import time
from contextlib import suppress

NUMBER = struct.Struct("i")
LIBRARIES = (
    "ctypes",
    "difflib",
    "httpx",
    "json5",
    "psutil",
    "rich.console",
    "rich.table",
    "structlog.processors",
)
READ_ENVIRONMENT_ONCE = ("pydoc", "webbrowser")  # so a command that needs one imports it anew
# Only commands that are started as real processes use these, and they would make every fork slower.
NOT_LOADED = ("skilld.__main__", "skilld.daemon", "skilld.page", "skilld.slim.review_page", "skilld.web")
# These hold only what follows from skilld's own code, and nearly every command would fill them again.
KEPT_CACHES = ("skilld.agents.registry", "skilld.base.codec._converter", "skilld.base.codec._fields")


def load_skilld():
    _load("skilld")
    for library in LIBRARIES:
        importlib.import_module(library)
    # The first parse compiles argparse's patterns, which every child would otherwise do again.
    importlib.import_module("skilld.cli.parser").parse(["show", "name", "--json"])


def _load(name):
    """Import a module, and all the modules in it if it is a package."""
    module = importlib.import_module(name)
    for found in pkgutil.iter_modules(getattr(module, "__path__", ()), f"{name}."):
        if found.name not in NOT_LOADED:
            _load(found.name)


def serve(channel):
    """Keep one fork at work. Answer for a command that has ended its fork."""
    while pid := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        try:
            channel.sendall(NUMBER.pack(code))
        except ConnectionError:  # the tests are over
            return
    work(channel)


def work(channel):
    caches = skilld_caches()
    nowhere = os.open(os.devnull, os.O_RDWR)
    as_new = process_state()
    while True:
        size, streams, _, _ = socket.recv_fds(channel, NUMBER.size, 3)
        if not size:
            os._exit(0)
        request = pickle.loads(channel.recv(*NUMBER.unpack(size), socket.MSG_WAITALL))
        channel.sendall(NUMBER.pack(os.getpid()))
        take_over(streams, *request)
        code = run_command()
        if process_state() != as_new:
            end(code)
        for number in range(3):
            os.dup2(nowhere, number)
        os.chdir("/")
        channel.sendall(NUMBER.pack(code))
        for cache in caches:
            cache.cache_clear()
        for name in READ_ENVIRONMENT_ONCE:
            sys.modules.pop(name, None)


def skilld_caches():
    modules = [module for name, module in sys.modules.items() if name.startswith("skilld.")]
    caches = {value for module in modules for value in vars(module).values() if hasattr(value, "cache_clear")}
    return [cache for cache in caches if f"{cache.__module__}.{cache.__name__}" not in KEPT_CACHES]


def process_state():
    """What a command can leave behind in its process. Each variable of skilld's that lasts belongs here."""
    has_children = False
    with suppress(ChildProcessError):
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        has_children = True
    variables = (
        sys.modules["skilld.base.processes"]._ending.is_set(),
        sys.modules["skilld.base.requests"].Request.config,
    )
    return os.listdir("/proc/self/fd"), threading.active_count(), has_children, os.nice(0), variables


def take_over(streams, argv, env, cwd):
    for number, (stream, name) in enumerate(zip(streams, ("stdin", "stdout", "stderr"), strict=True)):
        os.dup2(stream, number)
        os.close(stream)
        first = getattr(sys, f"__{name}__")
        file = open(number, f"{first.mode}b", closefd=False)  # noqa: SIM115 - until the command ends
        by_line = first.line_buffering or file.isatty()
        setattr(sys, name, io.TextIOWrapper(file, first.encoding, first.errors, "\n", by_line))
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    time.tzset()
    tempfile.tempdir = None
    sys.argv = argv
    sys.orig_argv = [sys.executable, *argv]


def run_command():
    try:
        code = sys.modules["skilld.cli"].main()
    except SystemExit as ending:
        code = ending.code or 0
    if not isinstance(code, int):
        sys.exit(code)
    sys.stdout.flush()
    sys.stderr.flush()
    return code


def end(code):
    """End as Python does, but without taking every module apart, which costs more than most commands."""
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    atexit._run_exitfuncs()
    os._exit(code)


if __name__ == "__main__":
    load_skilld()
    gc.freeze()  # otherwise a collection in a fork would copy all of this memory
    serve(socket.socket(fileno=os.dup(0)))
