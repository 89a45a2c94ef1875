"""A program that loads skilld once, and runs each command that it is sent in a fork of itself.

Its standard input is a socket. A request is a pickle of the arguments, the environment and the working
folder, together with the command's three standard streams. It answers with the pid, then the exit code.
"""

import atexit
import gc
import importlib
import os
import pickle
import pkgutil
import socket
import struct
import sys
import threading
import time

NUMBER = struct.Struct("i")
LIBRARIES = ("ctypes", "difflib", "httpx", "json5", "rich.console", "rich.table", "structlog.processors")
# Only commands that are started as real processes use these, and they would make every fork slower.
NOT_LOADED = ("skilld.__main__", "skilld.daemon", "skilld.web")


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
    """Return only in a child, which has then taken over the request's streams and surroundings."""
    while True:
        size, streams, _, _ = socket.recv_fds(channel, NUMBER.size, 3)
        if not size:
            sys.exit()
        request = pickle.loads(channel.recv(*NUMBER.unpack(size), socket.MSG_WAITALL))
        pid = os.fork()
        if not pid:
            channel.close()
            return take_over(streams, *request)
        for stream in streams:
            os.close(stream)
        channel.sendall(NUMBER.pack(pid))
        channel.sendall(NUMBER.pack(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))


def take_over(streams, argv, env, cwd):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    time.tzset()
    sys.argv = argv
    sys.orig_argv = [sys.executable, *argv]


def run_and_exit(main):
    """End as Python does, but without taking every module apart, which costs more than most commands."""
    try:
        code = main()
    except SystemExit as ending:
        code = ending.code or 0
    if not isinstance(code, int):
        sys.exit(code)
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    load_skilld()
    gc.freeze()  # otherwise a collection in a child would copy all of this memory
    serve(socket.socket(fileno=os.dup(0)))
    run_and_exit(sys.modules["skilld.cli"].main)
