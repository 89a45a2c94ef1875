"""Questions to the user. They go to standard error, so that standard output has only the result."""

import argparse
import sys

from skilld.problems import SkilldError
from skilld.text import printable


def add_yes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="agree without being asked")


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask(question: str) -> str:
    sys.stdout.flush()
    sys.stderr.write(printable(question) + " ")
    sys.stderr.flush()
    return sys.stdin.readline().strip()


def agrees(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def confirm(arguments: argparse.Namespace, question: str = "Go ahead?") -> None:
    """Ask whether to do what has just been shown, and raise unless the user agrees or gave --yes."""
    if arguments.yes:
        return
    if not can_ask():
        raise SkilldError(
            "not-confirmed",
            "command",
            "Nothing was changed, as there is no terminal to ask on.",
            "To agree, add --yes.",
        )
    if not agrees(question):
        raise SkilldError("declined", "command", "Nothing was changed.", "Answer y to go ahead.")
