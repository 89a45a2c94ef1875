"""The floor of `install --all`: a clone, and the library calls that skilld makes for each file.

It searches each text for the words that the scan for capabilities starts from, keeps each file as the
history does, and flushes it. It applies no rule, checks nothing, and copies nothing.
"""

import argparse
import hashlib
import json
import os
import sqlite3
import subprocess
import tomllib
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
import yaml


def flush(file: Path) -> None:
    with file.open("rb") as opened:
        os.fsync(opened.fileno())


parser = argparse.ArgumentParser()
parser.add_argument("url")
parser.add_argument("words", type=json.loads)
arguments = parser.parse_args()
tomllib.loads("agents = []")

subprocess.run(["git", "clone", "--quiet", "--depth=1", arguments.url, "floor"], check=True)
skills = [file.parent for file in Path("floor").rglob("SKILL.md")]
files = [file for skill in skills for file in skill.rglob("*") if file.is_file()]
with sqlite3.connect(f"{platformdirs.user_data_dir('floor', ensure_exists=True)}/history") as history:
    history.execute("CREATE TABLE files (hash PRIMARY KEY, data)")
    for file in files:
        data = file.read_bytes()
        if file.name == "SKILL.md":
            list(iter(yaml.CBaseLoader(data.split(b"---", 2)[1]).get_event, None))
        if b"\0" not in data:
            lowered = data.decode(errors="replace").lower()
            present = [word for word in arguments.words if word in lowered]
        digest = hashlib.sha256(data).hexdigest()
        if not history.execute("SELECT 1 FROM files WHERE hash = ?", (digest,)).fetchone():
            history.execute("INSERT INTO files VALUES (?, ?)", (digest, zlib.compress(data, 1)))
with ThreadPoolExecutor(16) as pool:
    list(pool.map(flush, files))
