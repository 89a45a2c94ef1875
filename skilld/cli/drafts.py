"""Gets a skill's text from a file, standard input or the user's editor, and never loses what they typed."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skilld.catalog import SKILL_FILE
from skilld.cli import output
from skilld.cli.asking import can_ask
from skilld.problems import SkilldError
from skilld.requests import Add, Edit
from skilld.system.files import make_private_folder
from skilld.system.paths import Places, tilde


def add_file(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--file", metavar="F", help="take the whole SKILL.md from this file; - is standard input"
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
    path = new_draft(places, SKILL_FILE, piped or start)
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
