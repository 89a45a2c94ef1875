"""Tells, for `--debug`, which steps and programs a command runs, and how long each takes."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

listener: Callable[[str], None] | None = None  # gets each line, and must take the secrets out of it


@contextmanager
def step(what: str) -> Iterator[None]:
    """Report the start of a step, so that one which hangs shows, and then its time. It can be a decorator."""
    if listener is None:
        yield
        return
    listener(f"{'start':>10}  {what}")
    began = time.monotonic()
    try:
        yield
    finally:
        listener(f"{1000 * (time.monotonic() - began):>7,.0f} ms  {what}")


def program(argv: Sequence[str]) -> str:
    """Describe the run of a program. An argument that is text or JSON is left out: it may be a prompt."""
    words = (word if word.startswith("/") or not re.search(r"[\s{]", word) else "..." for word in argv)
    return f"run {' '.join(words)}"
