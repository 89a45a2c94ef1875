"""The floor of the idle daemon: the libraries that it loads, a watch, and a rescan's `stat` calls.

Its arguments are the seconds between two rescans, the library, and the folder of the copies if there is one.
It remembers no skill and makes no pass.
"""

import importlib
import os
import sys
import time
from pathlib import Path

from watchdog.events import FileSystemEventHandler
from watchdog.observers import Observer

for module in ("argparse", "hashlib", "json", "platformdirs", "structlog", "subprocess", "tomllib", "yaml"):
    importlib.import_module(module)


def paths_read(library: Path, copies: Path | None) -> set[str]:
    """Return each SKILL.md, and all that is in a copy or in its source."""
    paths = set(map(str, library.glob("*/SKILL.md")))
    for copy in copies.iterdir() if copies else ():
        for folder in (copy, library / copy.name):
            paths.update(map(str, (folder, *folder.rglob("*"))))
    return paths


period, library, *copies = sys.argv[1:]
paths = sorted(paths_read(Path(library), Path(copies[0]) if copies else None))
observer = Observer()
observer.schedule(FileSystemEventHandler(), library, recursive=True)
observer.start()
while True:
    time.sleep(float(period))
    for path in paths:
        os.stat(path)
