"""Questions to the user. They go to standard error, so that standard output has only the result."""

import argparse
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from skilld.base.addresses import without_credentials
from skilld.base.problems import Remedy, Shell, SkilldError
from skilld.base.text import printable, quote

if TYPE_CHECKING:
    from skilld.operations.operation import Preview


class NotAgreedError(SkilldError):
    """Nobody has agreed to this plan, which the command's JSON then has beside the problem."""

    def __init__(self, code: str, message: str, remedy: Remedy, preview: "Preview") -> None:
        super().__init__(code, "command", message, remedy)
        self.preview = preview


def add_yes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="agree without being asked")
    parser.add_argument("--expect", metavar="ID", help="refuse unless the plan has this id, from a preview")


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask(question: str) -> str:
    sys.stdout.flush()
    sys.stderr.write(printable(question) + " ")
    sys.stderr.flush()
    return sys.stdin.readline().strip()


def agrees(question: str) -> bool:
    return ask(f"{question} [y/N]").lower() in ("y", "yes")


def refuse_unless_expected(arguments: argparse.Namespace, preview: "Callable[[], Preview]") -> None:
    """Raise if --expect names another plan than this one."""
    if arguments.expect is not None and (now := preview()).id != arguments.expect:
        message = f"The plan is not {arguments.expect}, which was agreed to, so nothing was changed."
        remedy = Remedy("Something has changed since that preview. Run it without --yes, and look again.")
        raise NotAgreedError("plan-changed", message, remedy, now)


def confirm(
    arguments: argparse.Namespace, preview: "Callable[[], Preview]", question: str = "Go ahead?"
) -> None:
    """Ask whether to do what has just been shown, and raise unless the user agrees or gave --yes for it.

    `preview` is called only if its id or its JSON is needed, as it reads files.
    """
    refuse_unless_expected(arguments, preview)
    if arguments.yes:
        return
    if not can_ask():
        message, shown = "Nothing was changed, as there is no terminal to ask on.", preview()
        remedy = _how_to_agree(shown.id, has_expect=arguments.expect is not None)
        raise NotAgreedError("not-confirmed", message, remedy, shown)
    if not agrees(question):
        raise SkilldError("declined", "command", "Nothing was changed.", "Answer y to go ahead.")


def _how_to_agree(plan_id: str, has_expect: bool) -> Remedy:
    words = sys.argv[1:]
    flags = ["--yes"] if has_expect else ["--yes", "--expect", plan_id]
    if any(without_credentials(word) != word for word in words):  # which must not be printed
        return Remedy(f"To agree to this plan, run the command again with {' '.join(flags)}.")
    end = words.index("--") if "--" in words else len(words)
    line = " ".join(map(quote, ["skilld", *words[:end], *flags, *words[end:]]))
    return Remedy("To agree to this plan", Shell(line))
