"""Shortens the preview of a command on several skills to one row for each."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from skilld.base.text import Batch, SkillLine, plural, some_of

_MOST_NAMES = 60
_WIDTH = 100


class _Row(NamedTuple):
    first: SkillLine
    below: list[str]


def shortened(lines: Sequence[str], grave: Collection[str]) -> Iterator[str]:
    """Yield each batch of skills, with those first that can do something grave, and then the other lines."""
    blocks: list[list[str]] = []
    for line in lines:
        if blocks and line.startswith(" "):
            blocks[-1].append(line)
        else:
            blocks.append([line])
    batches: dict[Batch, list[_Row]] = {}
    for first, *below in blocks:
        if isinstance(first, SkillLine):
            row = _Row(first, [f"  {line}" for line in below if line not in first.covered])
            batches.setdefault(first.batch, []).append(row)
    batches = {batch: rows for batch, rows in batches.items() if len(rows) > 1}
    for batch, rows in batches.items():
        yield f"{batch.verb} {plural(len(rows), 'skill')} {batch.rest}:"
        yield from _table(sorted(rows, key=lambda row: row.first.name not in grave), batch.is_scanned)
    for block in blocks:
        if not (isinstance(block[0], SkillLine) and block[0].batch in batches):
            yield from block
    if any(batch.is_scanned for batch in batches):
        yield f"{'' if grave else 'Nothing grave was found. '}For every file and host, add -v."


def _table(rows: Sequence[_Row], has_all: bool) -> Iterator[str]:
    """Yield a line for each row. Without `has_all`, those that are only a name share their lines."""
    names = some_of([row.first.name for row in rows if not (has_all or row.below)], _MOST_NAMES)
    yield from (f"  {line}" for line in textwrap.wrap(names, _WIDTH, break_on_hyphens=False))
    width = max(len(row.first.name) for row in rows)
    for first, below in rows:
        if has_all or below:
            yield f"  {first.name:{width}}  {first.remark}"
            yield from below
