"""Prints for the commands, with control characters spelt out, so that a skill's text stays text."""

import io
import json as jsonlib
import os
import select
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import accumulate, chain
from typing import TYPE_CHECKING, TextIO, TypeVar

from skilld.base.lines import Group, Piece, Style, problem_groups
from skilld.base.problems import Problem, Remedy
from skilld.base.text import printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_LONG_CELL = 32
_LEAST_DESCRIPTION = 28

T = TypeVar("T")
SeeAll = str | Remedy | None  # says how to get the whole of a list; None prints it whole


class _Outlet(io.FileIO):
    """Drops what is written once its reader has gone, so that `| head` cannot cut a command short."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream.fileno(), "w", closefd=False)
        self._owner = stream  # which would close the descriptor if it were collected

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except ConnectionError:
            return memoryview(data).nbytes


def prepare() -> None:
    """Replace the standard streams with ones that take any text, and that survive a closed pipe."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:  # the caller closed it
            setattr(sys, name, io.StringIO())
        elif isinstance(stream, io.TextIOWrapper):
            outlet = io.BufferedWriter(_Outlet(stream))
            by_line = stream.line_buffering or stream.write_through
            text = io.TextIOWrapper(outlet, stream.encoding, "backslashreplace", line_buffering=by_line)
            setattr(sys, name, text)


def _coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def line(*pieces: Piece, stream: TextIO | None = None) -> None:
    """Print the pieces as exactly one line, even if they hold line ends."""
    stream = stream or sys.stdout
    colour = any(isinstance(piece, tuple) for piece in pieces) and _coloured(stream)
    text = ""
    for piece in pieces:
        if isinstance(piece, str):
            text += printable(piece)
        else:
            text += f"\x1b[{piece[1]}m{printable(piece[0])}\x1b[0m" if colour else printable(piece[0])
    stream.write(text.rstrip(" ") + "\n")


def lines(texts: Iterable[str], stream: TextIO | None = None) -> None:
    for text in texts:
        line(text, stream=stream)


def heading(title: str, explanation: str = "") -> None:
    line()
    if explanation:
        line((title, Style.BOLD), (f" ({explanation})", Style.DIM))
    else:
        line((title, Style.BOLD))


def json(content: Mapping[str, object]) -> None:
    sys.stdout.write(jsonlib.dumps({"schema": 1, **content}) + "\n")


def groups(every: Iterable[Group], see_all: SeeAll, stream: TextIO | None = None) -> None:
    """Print the groups. With `see_all`, which says how to get the whole list, print only a few of each."""
    sys.stdout.flush()  # so that the two streams stay in order
    for group in every:
        shown = group.items[: group.few] if see_all else group.items
        for item in shown:
            for pieces in item.lines:
                line(*pieces, stream=stream)
        if hidden := sum(item.cases for item in group.items[len(shown) :]):
            kind = f" of {group.kind}" if group.kind else ""
            line(f"{group.indent}... and {hidden:,} more{kind}. {see_all}", stream=stream)


def problems(every: Iterable[Problem], stream: TextIO | None = None, see_all: SeeAll = None) -> None:
    """Print the problems that are not dismissed. `see_all` is as for `groups`."""
    groups(problem_groups(every), see_all, stream)


def _text(piece: Piece) -> str:
    return printable(piece if isinstance(piece, str) else piece[0])


def columns(rows: Sequence[Sequence[Piece]], indent: str = "") -> None:
    """Print rows with their cells lined up."""
    widths = [min(72, max(len(_text(cell)) for cell in column)) for column in zip(*rows, strict=True)]
    for row in rows:
        padded = (
            (cell, " " * max(0, width - len(_text(cell))) + "  ")
            for cell, width in zip(row, widths, strict=True)
        )
        line(indent, *(piece for pair in padded for piece in pair))


def section(title: str, rows: Sequence[Sequence[Piece]], explanation: str = "") -> None:
    """Print the rows under a heading, or nothing if there are none."""
    if rows:
        heading(title, explanation)
        columns(rows, indent="  ")


def table(headers: Sequence[str], *groups: Sequence[Sequence[Piece]]) -> None:
    """Print rows under their headers. On a terminal, there is a gap between the groups of rows.

    There the last column is cut to fit. Where the others leave too little room, it gets a line of its own.
    """
    if not sys.stdout.isatty():
        columns([headers, *chain(*groups)])
        return
    from rich.cells import cell_len, set_cell_size

    def width_of(column: Sequence[Piece]) -> int:
        """A few cells that are very long push only their own rows."""
        lengths = sorted(cell_len(_text(cell)) for cell in column)
        longest = max(_LONG_CELL, lengths[len(lengths) * 9 // 10])
        return max(length for length in lengths if length <= longest)

    screen = shutil.get_terminal_size().columns
    widths = [width_of(column) for column in zip(headers, *chain(*groups), strict=True)][:-1]
    least = min(_LEAST_DESCRIPTION, max(cell_len(_text(row[-1])) for row in chain([headers], *groups)))
    is_tight = screen - sum(widths) - 2 * len(widths) < least
    header: list[Piece] = [(each, Style.BOLD) for each in (*headers[:-1], "" if is_tight else headers[-1])]
    for number, group in enumerate(groups):
        if number:
            line()
        for *cells, last in group if number else (header, *group):
            pieces: list[Piece] = []
            used = 0
            for cell, end in zip(cells, accumulate(width + 2 for width in widths), strict=True):
                used += cell_len(_text(cell))
                pieces += (cell, " " * (gap := max(end - used, 2 if _text(cell) else 0)))
                used += gap
            room = screen - used
            if room < least and _text(last):
                line(*pieces[:-1])
                pieces, room, last = ["    "], screen - 4, (_text(last), Style.DIM)
            if cell_len(text := _text(last)) > room > 0:
                cut = f"{set_cell_size(text[:room], room - 1)}…"
                last = cut if isinstance(last, str) else (cut, last[1])
            line(*pieces, last)


class _TextForTerminal(io.StringIO):
    """Collects text that will be shown on a terminal, so that it gets its colours."""

    def isatty(self) -> bool:
        return True


@contextmanager
def paged() -> Iterator[None]:
    """Show what is printed meanwhile through the user's pager, if there is a terminal."""
    if not sys.stdout.isatty():
        yield
        return
    import pydoc

    with redirect_stdout(_TextForTerminal()) as text:
        yield
    os.environ.setdefault("LESS", "FRX")  # as git does: show colours, and do not page a short text
    pydoc.pager(text.getvalue())


def reader_has_gone() -> bool:
    """Flush, and tell whether the pipe is closed. A command that prints without end must ask this."""

    sys.stdout.flush()
    reader = select.poll()
    reader.register(sys.stdout, 0)
    return any(event & (select.POLLERR | select.POLLHUP) for _, event in reader.poll(0))


@contextmanager
def waiting(what: str) -> Iterator[None]:
    """Show a spinner meanwhile, if there is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(what):
        yield


def progress(items: Sequence[T], what: str = "Scanning") -> Iterable[T]:
    """Go through the items, and show a progress bar if there is a terminal."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, what, console=Console(stderr=True), transient=True)


@contextmanager
def meter(what: str) -> Iterator[Callable[[int, int | None], None]]:
    """Show a bar for a transfer, on a terminal. Yield a function for the bytes done and the total."""
    if not sys.stderr.isatty():
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(printable(what)), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def verbatim(text: str, style: Style | None = None) -> None:
    """Print a line of a diff, with its tabs and trailing spaces."""
    text = "\t".join(map(printable, text.split("\t")))
    sys.stdout.write(f"\x1b[{style}m{text}\x1b[0m\n" if style and _coloured(sys.stdout) else f"{text}\n")
