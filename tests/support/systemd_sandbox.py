"""A real `systemd --user`, with a journal, that can see and start nothing outside its own namespaces.

Run as a script, this file is the sandbox's first process.
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

SYSTEMD = Path("/lib/systemd")
RUNTIME = "/run/user/0"


def usable():
    return sys.platform == "linux" and os.geteuid() == 0 and (SYSTEMD / "systemd").exists()


def _own_cgroup():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    top = next(place for _, place, kind, *_ in mounts if kind == "cgroup2")
    inside = next(
        line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line[:3] == "0::"
    )
    return Path(top + inside)


@contextmanager
def user_manager(home):
    """Yields a function that runs a command beside the manager. It ends, with all it started, afterwards."""
    cgroup = _own_cgroup() / f"skilld-sandbox-{os.getpid()}"
    cgroup.mkdir()
    base = {"HOME": str(home), "PATH": "/usr/bin:/bin", "XDG_RUNTIME_DIR": RUNTIME}
    join = ["sh", "-c", f'echo $$ > {cgroup}/cgroup.procs && exec "$@"', "sh"]
    namespaces = ["--mount", "--pid", "--net", "--cgroup"]
    sandbox = subprocess.Popen(
        [*join, "unshare", *namespaces, "--fork", "--kill-child", "--mount-proc", sys.executable, __file__],
        env=base,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    try:
        assert sandbox.stdout.readline() == b"ready\n"
        first = Path(f"/proc/{sandbox.pid}/task/{sandbox.pid}/children").read_text().strip()

        def run(*command, env=None, code=0):
            entered = ["nsenter", "--target", first, *namespaces, *map(str, command)]
            result = subprocess.run(
                entered, env=base | (env or {}), capture_output=True, text=True, timeout=120
            )
            assert code is None or result.returncode == code, result.stdout + result.stderr
            return result

        yield run
    finally:
        sandbox.communicate()
        for folder, _, _ in os.walk(cgroup, topdown=False):
            os.rmdir(folder)


def _await(path):
    for _ in range(3000):
        if os.path.exists(path):
            return
        time.sleep(0.01)
    sys.exit(f"{path} did not appear")


def _first_process():
    for place in ("/run", "/var/log", "/etc/systemd/user", "/sys/fs/cgroup"):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "sandbox", place], check=True)
    subprocess.run(["mount", "-t", "cgroup2", "sandbox", "/sys/fs/cgroup"], check=True)
    os.makedirs("/run/systemd/system")  # how systemd tells that the machine was booted with it
    os.makedirs(RUNTIME, mode=0o700)
    if len(Path("/etc/machine-id").read_text().strip()) != 32:
        Path("/run/machine-id").write_text(os.urandom(16).hex() + "\n")
        subprocess.run(["mount", "--bind", "/run/machine-id", "/etc/machine-id"], check=True)
    Path("/run/systemd/journald.conf.d").mkdir()
    Path("/run/systemd/journald.conf.d/sandbox.conf").write_text("[Journal]\nReadKMsg=no\nAudit=\n")
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    subprocess.Popen([SYSTEMD / "systemd-journald"], **quiet)
    _await("/run/systemd/journal/stdout")
    subprocess.Popen([SYSTEMD / "systemd", "--user"], **quiet)
    _await(f"{RUNTIME}/systemd/private")
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _first_process()
