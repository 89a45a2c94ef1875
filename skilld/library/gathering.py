"""Gets what a command needs from the user: a skill's text, or a choice among what is on offer."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from skilld.base.files import make_private_folder
from skilld.base.paths import Places, tilde
from skilld.base.problems import SkilldError
from skilld.base.requests import Add, Edit
from skilld.base.text import one_line
from skilld.library.fetching.offers import Offer
from skilld.skills import SKILL_FILE
from skilld.terminal import output
from skilld.terminal.asking import ask, can_ask


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--file",
        metavar="F",
        help="take the text from this file, or the whole skill from this folder; - is standard input",
    )


@contextmanager
def drafted(request: Add | Edit, places: Places, start: bytes) -> Iterator[bytes]:
    """Yield the new text. If the command then fails or is declined, keep what was typed or piped in a file.

    The editor opens with `start`.
    """
    if request.file is not None and request.file != "-":
        with open(os.path.expanduser(request.file), "rb") as file:
            content = file.read()
        yield content
        return
    piped = b"" if can_ask() and request.file is None else sys.stdin.buffer.read()
    name = os.path.basename(os.path.normpath(getattr(request, "path", None) or SKILL_FILE))
    path = new_draft(places, name, piped or start)
    keep = False
    try:
        if not piped and request.file is None:
            run_editor(path)
        yield b"" if request.file == "-" and not piped else _read(path)
    except BaseException:
        keep = _read(path) not in (start, b"")
        raise
    finally:
        if keep:
            again = request._replace(file=tilde(path))
            output.line(f"Your draft is kept. Go on with:  {again}", stream=sys.stderr)
        else:
            discard_draft(path)


def new_draft(places: Places, name: str, content: bytes) -> str:
    """Write a file for the user to edit, and return its path."""
    # Not in a temporary folder, which a crash or a reboot would clear.
    make_private_folder(f"{places.data}/drafts")
    path = f"{tempfile.mkdtemp(dir=f'{places.data}/drafts')}/{name}"
    with open(path, "xb") as file:
        file.write(content)
    return path


def discard_draft(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
        os.rmdir(os.path.dirname(path))


def _read(path: str) -> bytes:
    with suppress(FileNotFoundError), open(path, "rb") as file:
        return file.read()
    return b""


def run_editor(path: str) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("vi" if can_ask() else "")
    remedy = "Set $EDITOR, or give the text with --file or on standard input."
    if not editor:
        raise SkilldError("no-text", "editor", "There is no text, and no terminal for an editor.", remedy)
    # Through a shell, as git does: $EDITOR may have arguments.
    code = subprocess.run(["/bin/sh", "-c", f'{editor} "$@"', "editor", path]).returncode
    if code != 0:
        raise SkilldError("editor-failed", editor, f"The editor, {editor}, exited with {code}.", remedy)


_MOST_SHOWN = 40


def offer_json(offer: Offer) -> dict[str, object]:
    return {
        "name": offer.name,
        "description": offer.description,
        "path": offer.origin.path,
        "plugin": offer.plugin or None,
        "offered": not (offer.withheld or offer.fault),
        "note": _note(offer) or None,
    }


def _note(offer: Offer) -> str:
    if offer.fault:
        return offer.fault.problem.message
    return "a plugin in another repository" if offer.unfetched else offer.withheld


def print_offers(offers: Sequence[Offer], numbers: Sequence[int] = ()) -> None:
    """Print a table of the offers, each with its number if those are given."""
    columns = {
        "#": [str(number) for number in numbers],
        "NAME": [offer.name for offer in offers],
        "PLUGIN": [offer.plugin for offer in offers],
    }
    columns = {header: cells for header, cells in columns.items() if any(cells)}
    columns["DESCRIPTION"] = [
        (f"[{_note(offer)}] " if _note(offer) else "") + one_line(offer.description) for offer in offers
    ]
    output.table(list(columns), list(zip(*columns.values(), strict=True)))


def pick(offers: Sequence[Offer]) -> list[Offer]:
    """Ask which of the offers to install. Raise if the user picks none."""
    answer = "/"
    while answer:
        if answer.startswith("/"):
            _show_matches(offers, answer[1:].casefold().split())
        elif picked := _picked(offers, answer):
            return picked
        answer = ask("Which? Give numbers such as 1 3-5, names, plugins or `all`; or /WORD to search. [none]")
    raise SkilldError("declined", "command", "Nothing was installed.", "Pick at least one skill.")


def _show_matches(offers: Sequence[Offer], words: Sequence[str]) -> None:
    matches = {
        number: offer
        for number, offer in enumerate(offers, 1)
        if all(word in f"{offer.name} {offer.plugin} {offer.description}".casefold() for word in words)
    }
    numbers = list(matches)[:_MOST_SHOWN]
    if numbers:
        print_offers([matches[number] for number in numbers], numbers)
    else:
        output.line("Nothing matches.")
    if hidden := len(matches) - len(numbers):
        output.line(f"... and {hidden:,} more. Search with /WORD, or see them all with --list.")


def _picked(offers: Sequence[Offer], answer: str) -> list[Offer]:
    """Return the offers that an answer means. If a word of it means none, say so and return nothing."""
    picked: list[Offer] = []
    for word in answer.replace(",", " ").split():
        if numbers := re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", word):
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            meant = list(offers[first - 1 : last]) if first >= 1 and last <= len(offers) else []
        else:
            meant = [offer for offer in offers if offer.is_called(word)]
            meant = meant or [offer for offer in offers if word.lower() == "all" or offer.plugin == word]
        if not meant:
            output.line(f"{word} is not in the list.")
            return []
        picked += meant
    return picked
