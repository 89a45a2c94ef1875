"""The floor: a bare Python loop with the system calls of a sync, and no parsing, state or log.

As `floor + libraries` it also does the least that a sync must do with each of its libraries. It checks
nothing, decides nothing and handles no fault.
"""

import os
import sys

name, library, *targets = sys.argv[1:]
skills = [entry.path for entry in os.scandir(library) if entry.is_dir()]
stamps = [os.lstat(f"{skill}/SKILL.md")[:] for skill in skills]
first = not os.listdir(targets[0])
texts = []
for skill in skills if first else ():
    os.listdir(skill)
    descriptor = os.open(f"{skill}/SKILL.md", os.O_RDONLY)
    texts.append(os.read(descriptor, os.fstat(descriptor).st_size))
    os.close(descriptor)
for target in targets:
    folder = os.open(target, os.O_RDONLY)
    for entry in os.listdir(folder):
        os.readlink(entry, dir_fd=folder)
    for skill in skills if first else ():
        os.symlink(skill, skill.rpartition("/")[2], dir_fd=folder)

if name.endswith("libraries"):
    import argparse
    import json
    import tomllib

    import platformdirs

    argparse.ArgumentParser().parse_args([])
    tomllib.loads("agents = []")
    state = platformdirs.user_state_dir("floor", ensure_exists=True)
    if not first:
        with open(f"{state}/state.json") as file:
            json.load(file)
        sys.exit()

    # Without the extras that skilld keeps out.
    sys.modules.update(dict.fromkeys(("rich", "greenlet")), asyncio=sys, uuid=sys)  # type: ignore[arg-type]
    import hashlib

    import yaml
    from structlog.processors import TimeStamper

    fronts = [text.split(b"---", 2)[1].decode() for text in texts]
    for front in fronts:
        if "[" in front:  # the third that is more than `key: words`; the parser's events are its quickest way
            list(iter(yaml.CBaseLoader(front).get_event, None))
    digests = [hashlib.sha256(text).hexdigest() for text in texts]
    links = {target: {skill.rpartition("/")[2]: skill for skill in skills} for target in targets}
    with open(f"{state}/state.json", "w") as file:
        file.write(json.dumps([list(zip(skills, stamps, digests, fronts, strict=True)), links]))
    common = TimeStamper(fmt="iso")(None, "", {"level": "info", "drift": False})
    events = [{**common, "event": "skill.added", "root": "skills", "path": skill} for skill in skills]
    events += (
        {**common, "event": "link.created", "skill": link, "target": target, "old": None, "new": skill}
        for target in targets
        for link, skill in links[target].items()
    )
    with open(f"{state}/events.jsonl", "w") as file:
        file.write("\n".join(map(json.dumps, events)))
