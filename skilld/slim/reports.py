"""Lays out a report, in Markdown for its file and in plain text for the terminal."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilld.base.text import one_line, printable
from skilld.slim.language import say
from skilld.terminal import output


class Section(NamedTuple):
    """A list or a table under a title. The title and the headers are keys of the wording."""

    title: str
    lines: Sequence[str] = ()
    headers: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


def markdown(title: str, paragraphs: Iterable[str], sections: Iterable[Section], lang: str) -> str:
    blocks = [f"# {title}", *map(_escape, paragraphs)]
    for section in sections:
        lines = [f"- {_escape(line)}" for line in section.lines]
        if section.rows:
            lines.append(_table_row(say(lang, key) for key in section.headers))
            lines.append("|" + "---|" * len(section.headers))
            lines += (_table_row(map(_escape, row)) for row in section.rows)
        blocks += (f"## {say(lang, section.title)}", "\n".join(lines) or say(lang, "nothing"))
    return "\n\n".join(blocks) + "\n"


def _escape(value: str) -> str:
    """Escape text that may come from a skill, so that Markdown shows it as plain text."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", printable(one_line(value)))


def _table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def print_list(title: str, lines: Sequence[str], lang: str) -> None:
    output.heading(say(lang, title))
    for line in lines or [say(lang, "nothing")]:
        output.line("  ", line)
