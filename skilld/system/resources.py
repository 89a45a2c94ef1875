"""Reads the files that ship with skilld."""

import functools
import os

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def shipped(name: str) -> str:
    """Return the text of a file from the top of the repository, such as the example config.

    An installed skilld reads the copy in its `shipped` folder, and a clone reads the original.
    """
    in_wheel = os.path.join(_PACKAGE, "shipped")
    folder = in_wheel if os.path.isdir(in_wheel) else os.path.dirname(_PACKAGE)
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.read()


@functools.cache
def template(name: str) -> str:
    """Return the text of a file in the `templates` folder."""
    with open(os.path.join(_PACKAGE, "templates", name), encoding="utf-8") as file:
        return file.read()
