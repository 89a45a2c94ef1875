"""The floor: a bare Python loop with the system calls of a sync, and no parsing, state or log."""

import os
import sys

name, library, *targets = sys.argv[1:]
skills = [entry.path for entry in os.scandir(library) if entry.is_dir()]
for skill in skills:
    os.lstat(f"{skill}/SKILL.md")
first = not os.listdir(targets[0])
if name.endswith("libraries"):  # only imported, not used, and without the extras that skilld keeps out
    sys.modules.update(dict.fromkeys(("rich", "greenlet")), asyncio=sys, uuid=sys)  # type: ignore[arg-type]
    for module in (
        "argparse",
        "json",
        "tomllib",
        "platformdirs",
        *(("hashlib", "yaml", "structlog") if first else ()),
    ):
        __import__(module)
for skill in skills if first else ():
    os.listdir(skill)
    descriptor = os.open(f"{skill}/SKILL.md", os.O_RDONLY)
    os.read(descriptor, os.fstat(descriptor).st_size)
    os.close(descriptor)
for target in targets:
    folder = os.open(target, os.O_RDONLY)
    for entry in os.listdir(folder):
        os.readlink(entry, dir_fd=folder)
    for skill in skills if first else ():
        os.symlink(skill, skill.rpartition("/")[2], dir_fd=folder)
