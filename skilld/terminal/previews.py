"""Shortens the preview of a command on several skills to one row for each."""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from skilld.base.text import Batch, SkillLine, plural, some_of

_MOST_NAMES = 60
_WIDTH = 96


class _Row(NamedTuple):
    first: SkillLine
    below: list[str]


def shortened(lines: Sequence[str], grave: Collection[str]) -> Iterator[str]:
    """Yield the lines with each batch of skills in the place of its first, and the grave skills on top."""
    blocks: list[list[str]] = []
    for line in lines:
        if blocks and _belongs_to(blocks[-1][0], line):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    batches: dict[Batch, list[_Row]] = {}
    for first, *below in blocks:
        if isinstance(first, SkillLine):
            row = _Row(first, [f"  {line}" for line in below if line not in first.covered])
            batches.setdefault(first.batch, []).append(row)
    for first, *below in blocks:
        if not isinstance(first, SkillLine) or len(rows := batches[first.batch]) == 1:
            yield from (first, *below)
        elif first is rows[0].first:
            heading = f"{first.batch.verb} {plural(len(rows), 'skill')} {first.batch.rest}:"
            table = _table(sorted(rows, key=lambda row: row.first.name not in grave), first.batch.is_scanned)
            yield from (" " * _indent(first) + line for line in (heading, *table))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _belongs_to(first: str, line: str) -> bool:
    return isinstance(first, SkillLine) and (line in first.covered or _indent(line) > _indent(first))


def has_scanned_batch(lines: Sequence[str]) -> bool:
    """Tell whether `shortened` leaves out the files and hosts of some skills."""
    counts = Counter(line.batch for line in lines if isinstance(line, SkillLine))
    return any(batch.is_scanned and count > 1 for batch, count in counts.items())


def _table(rows: Sequence[_Row], has_all: bool) -> Iterator[str]:
    """Yield a line for each row. Without `has_all`, those that are only a name share their lines."""
    names = some_of([row.first.name for row in rows if not (has_all or row.below)], _MOST_NAMES)
    if not has_all and sum(not row.below for row in rows) > _MOST_NAMES:
        names += ". To see them all, add -v."
    yield from (f"  {line}" for line in textwrap.wrap(names, _WIDTH, break_on_hyphens=False))
    width = max(len(row.first.name) for row in rows)
    for first, below in rows:
        if has_all or below:
            yield f"  {first.name:{width}}  {first.remark}"
            yield from below
