"""Notes what a piece of work reads, so that its result can be stored with all that it rests on.

`read_file`, `stamp_of` and the functions that resolve paths note their own reads. Other code that a survey or
`status` runs, and that looks at the disk or the environment, must say so here.
"""

from collections.abc import Iterator
from contextlib import contextmanager


class Reads:
    def __init__(self) -> None:
        self.contents: set[str] = set()  # files whose bytes matter, and folders whose names do
        self.entries: set[str] = set()  # it matters only whether these exist, and where they lead
        self.absent: set[str] = set()  # those entries that are known to have been missing
        self.variables: set[str] = set()
        self.is_complete = True


_open: list[Reads] = []


@contextmanager
def noting_reads() -> Iterator[Reads]:
    _open.append(Reads())
    try:
        yield _open[-1]
    finally:
        _open.pop()


def note_content(path: str) -> None:
    if _open:
        _open[-1].contents.add(path)


def note_entry(path: str, is_absent: bool = False) -> None:
    if _open:
        _open[-1].entries.add(path)
        if is_absent:
            _open[-1].absent.add(path)


def note_variables(*names: str) -> None:
    if _open:
        _open[-1].variables.update(names)


def note_untraceable() -> None:
    """Note a read whose result can change while no file does, such as the answer of another program."""
    if _open:
        _open[-1].is_complete = False
