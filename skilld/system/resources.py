"""Files that ship with skilld."""

import functools
import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def shipped(name: str) -> str:
    """A file whose one source is at the top of the repository: the wheel's copy, or that source."""
    in_wheel = os.path.join(_PACKAGE, "shipped")
    folder = in_wheel if os.path.isdir(in_wheel) else os.path.dirname(_PACKAGE)
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.read()


@functools.cache
def template(name: str) -> str:
    with open(os.path.join(_PACKAGE, "templates", name), encoding="utf-8") as file:
        return file.read()
