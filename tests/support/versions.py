"""Reads and ages the history of a test's home."""

import glob
import json
import shutil
import sqlite3
import time
import zlib
from contextlib import closing

from tests.support.home import need, wait_for


def versions(home, *name):
    """The versions of one skill or of all, newest first. A skill that has none gives an empty list."""
    return home.json("history", *name, code=None).get("versions", [])


def wait_for_versions(home, name, count):
    return wait_for(
        lambda: len(found := versions(home, name)) >= count and found, f"version {count} of {name}"
    )


def sql(home, statement, *values):
    with closing(sqlite3.connect(home.data / "history.db")) as database, database:
        return database.execute(statement, values).fetchall()


def stored_bytes(home):
    """The whole file, followed by each file that it holds."""
    files = (zlib.decompress(data) for (data,) in sql(home, "SELECT data FROM files"))
    return b"".join([(home.data / "history.db").read_bytes(), *files])


def let_time_pass(home, seconds):
    """As on a machine whose daemon has read the clock all the time."""
    sql(home, "UPDATE versions SET at = at - ?, ended = ended - ?", seconds, seconds)
    clock = {"version": 1, "now": time.time(), "uptime": 0, "gaps": []}
    home.write(home.state / "clock.json", json.dumps(clock))


def stay_up(home, days):
    """Make the machine's uptime seem to have grown by this much since skilld last read it."""
    clock = json.loads((home.state / "clock.json").read_text())
    home.write(home.state / "clock.json", json.dumps({**clock, "uptime": clock["uptime"] - days * 86400}))


def on_day(day):
    """The environment for a command whose clock is that many days ahead, as `faketime` sets it."""
    [library] = need(glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1"), "faketime")
    return {"LD_PRELOAD": library, "FAKETIME": f"{day:+}d"}


def empty_through(link):
    """Do what `rm -rf LINK/` does."""
    for entry in list(link.resolve().iterdir()):  # the daemon may remove the link meanwhile
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        else:
            entry.unlink()


def rich_skill(home, relative):
    """A skill with every kind of entry that the history keeps."""
    folder = home.skill(relative)
    home.write(folder / "scripts/run.sh", "#!/bin/sh\necho one\n").chmod(0o750)
    home.write(folder / "data/table.bin", bytes(range(256))).chmod(0o400)
    home.write(folder / ".hidden", "dot\r\n")
    home.write(folder / "caf\udce9.txt", "A name that is not UTF-8.")
    home.link(folder / "latest", "scripts/run.sh")
    home.link(folder / "outside", "/nowhere/at/all")
    (folder / "empty").mkdir(0o700)
    return folder
