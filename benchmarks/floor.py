"""The floor: a bare Python loop with the system calls of a sync, and no parsing, state or log.

As `floor + libraries` it also hashes, parses, records and logs, with the libraries that skilld uses. It
checks nothing, decides nothing and handles no fault.
"""

import os
import sys

name, library, *targets = sys.argv[1:]
first, bare = not os.listdir(targets[0]), name == "floor"
if not bare:
    import argparse
    import json
    import tomllib

    import platformdirs

    argparse.ArgumentParser().parse_args([])
    tomllib.loads("agents = []")
    state = platformdirs.user_state_dir("floor", ensure_exists=True)
if first and not bare:
    import hashlib
    import time

    import yaml


skills = {entry.name: entry.path for entry in os.scandir(library) if entry.is_dir()}
readings = {}
for skill in skills.values():
    status = os.lstat(f"{skill}/SKILL.md")
    if not first:
        continue
    os.listdir(skill)
    descriptor = os.open(f"{skill}/SKILL.md", os.O_RDONLY)
    text = os.read(descriptor, os.fstat(descriptor).st_size)
    os.close(descriptor)
    if not bare:
        front = text.split(b"---", 2)[1].decode()
        if "[" in front:  # the third that is more than `key: words`; the parser's events are its quickest way
            list(iter(yaml.CBaseLoader(front).get_event, None))
        stamp = status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
        readings[skill] = (*stamp, hashlib.sha256(text).hexdigest(), front.split("\n")[2])

for target in targets:
    folder = os.open(target, os.O_RDONLY)
    for entry in os.listdir(folder):
        os.readlink(entry, dir_fd=folder)
    for link, skill in skills.items() if first else ():
        os.symlink(skill, link, dir_fd=folder)

if first and not bare:
    with open(f"{state}/state.json", "w") as file:
        file.write(json.dumps([readings, dict.fromkeys(targets, skills)], separators=(",", ":")))
    common = {
        "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "level": "info",
        "drift": False,
    }
    events = [{**common, "event": "skill.added", "skill": link, "root": "skills"} for link in skills]
    events += (
        {**common, "event": "link.created", "skill": link, "target": target, "old": None, "new": skill}
        for target in targets
        for link, skill in skills.items()
    )
    with open(f"{state}/events.jsonl", "w") as file:
        file.write("\n".join(map(json.dumps, events)))
elif not bare:
    with open(f"{state}/state.json") as file:
        json.load(file)
