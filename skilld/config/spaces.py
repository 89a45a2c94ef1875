"""Warns of a name in a settings file that has stray spaces, and so matches nothing."""

import json

from skilld.problems import Problem, warning
from skilld.system.paths import tilde


def has_stray_space(word: str) -> bool:
    """Tell whether a word starts or ends with white space, or with a character that does not show."""
    return any(char.isspace() or not char.isprintable() for char in word[:1] + word[-1:])


def stray_space(path: str, text: str, word: str) -> Problem:
    """Return the warning for a word that stands in quotes in the JSON or TOML file with this text."""
    spellings = (json.dumps(word), f'"{word}"', f"'{word}'")
    offset = next((text.index(spelling) for spelling in spellings if spelling in text), 0)
    line = text.count("\n", 0, offset) + 1
    return warning(
        "stray-space",
        f"{path}:{line}",
        f"{tilde(path)}:{line}: {json.dumps(word)} matches nothing, "
        "as it starts or ends with a space or an invisible character.",
        f"Remove that from line {line}.",
    )
