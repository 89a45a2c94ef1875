"""A stand-in for launchctl that really starts the job in the plist. Its state is in ~/launchd."""

import fcntl
import os
import plistlib
import signal
import subprocess
import sys
from pathlib import Path

STATE = Path.home() / "launchd"
PID, PLIST, LEAVING = STATE / "pid", STATE / "plist", STATE / "leaving"


def start():
    job = plistlib.loads(Path(PLIST.read_text()).read_bytes())
    with open(job["StandardErrorPath"], "ab") as log, (STATE / "running").open("w") as running:
        # launchd starts a job only after its last process has ended. That process holds this lock until then.
        fcntl.flock(running, fcntl.LOCK_EX)
        process = subprocess.Popen(
            job["ProgramArguments"],
            env=job["EnvironmentVariables"],
            stdout=log,
            stderr=log,
            start_new_session=True,
            pass_fds=[running.fileno()],
        )
    PID.write_text(str(process.pid))


def stop():
    os.kill(int(PID.read_text()), signal.SIGTERM)
    PID.unlink()


with (STATE / "calls").open("a") as calls:
    print(*sys.argv[1:], file=calls)
match sys.argv[1:]:
    case ["print", domain] if domain.count("/") == 1:
        sys.exit(113 if (STATE / "no-session").exists() else 0)
    case ["print", _]:
        print(f"\tpid = {PID.read_text()}") if PID.exists() else sys.exit(113)
    case ["bootstrap", _, _] if LEAVING.exists() or PID.exists():
        LEAVING.unlink(missing_ok=True)
        sys.exit(5)
    case ["bootstrap", _, plist]:
        PLIST.write_text(plist)
        start()
    case ["bootout", _]:
        stop()
        LEAVING.touch()
    case ["kickstart", "-k", _]:
        stop()
        start()
    case ["enable" | "kickstart", _]:
        pass
    case _:
        sys.exit(64)
