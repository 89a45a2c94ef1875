"""The menu in which the user ticks their scopes. It goes to standard error, like every question."""

import sys
from collections.abc import Collection, Sequence

from skilld.cli import output
from skilld.problems import SkilldError


def ask_for_scopes(scopes: Sequence[str], suggested: Collection[str]) -> set[str]:
    """Show the menu until the user accepts it, and return the scopes that are ticked then."""
    ticked = set(suggested)
    by_number = {str(number): scope for number, scope in enumerate(scopes, 1)}
    while answer := _ask_once(scopes, ticked):
        for word in answer.replace(",", " ").split():
            if word in by_number:
                ticked ^= {by_number[word]}
            else:
                output.line(f"{word} is not one of the numbers.", stream=sys.stderr)
    return ticked


def _ask_once(scopes: Sequence[str], ticked: set[str]) -> str:
    """Print the menu and return the line that the user types. Raise at the end of the input."""
    output.line("Which scopes are yours? With none you are a guest.", stream=sys.stderr)
    for number, scope in enumerate(scopes, 1):
        output.line(f"{number:>4}  [{'x' if scope in ticked else ' '}] {scope}", stream=sys.stderr)
    sys.stderr.write("Type numbers to tick or untick them, or Enter to go on: ")
    sys.stderr.flush()
    if not (line := sys.stdin.readline()):
        raise SkilldError("declined", "command", "Nothing was changed.", "Press Enter to accept the list.")
    return line.strip()
