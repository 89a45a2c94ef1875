"""A home whose folder `box` gets copies, and ways to look at them."""

import os
from pathlib import Path

from tests.support.home import snapshot

MARKER = ".skilld-copy.json"
BOX = '[[targets]]\npath = "~/box"\nmode = "copy"\n'


def with_box(home, *roots, more=""):
    home.configure(*roots or ["host"], agents=[], more=BOX + more)
    return home / "box"


def files(folder):
    """Each file's bytes and each link's text, without the marker."""
    entries = snapshot(folder).items()
    return {name: content for name, (_, content) in entries if content is not None and name != MARKER}


def is_copy_of(copy, source):
    """A symlink to a file is copied as that file, and one that leads nowhere is made absolute."""

    def as_copied(name, content):
        if isinstance(content, bytes):
            return content
        path = Path(source, name)
        return path.read_bytes() if path.is_file() else os.path.realpath(path)

    wanted = {name: as_copied(name, content) for name, content in files(source).items()}
    return not copy.is_symlink() and os.path.isfile(copy / MARKER) and files(copy) == wanted


def causes(report):
    return [f"{change['action']} {change['mode']} {change['cause']}" for change in report["changes"]]
