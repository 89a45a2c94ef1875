"""Files that ship with skilld and have their one source at the top of the repository."""

import os

_PACKAGE = os.path.dirname(os.path.abspath(__file__))


def shipped(name: str) -> str:
    """The text of such a file: the wheel's copy, or in a checkout the source itself."""
    in_wheel = os.path.join(_PACKAGE, "shipped")
    folder = in_wheel if os.path.isdir(in_wheel) else os.path.dirname(_PACKAGE)
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.read()
