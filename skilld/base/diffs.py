"""Makes unified diffs of two files, or of two sets of files."""

import difflib
import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from skilld.base import trees
from skilld.base.text import MinorLine

MOST_DIFFED = 1 << 20  # bytes


class DiffSide(NamedTuple):
    """The old or the new files in a diff."""

    label: str
    identities: Mapping[str, str]  # as `SkillTree.identities` gives them
    read: Callable[[str], bytes]  # returns the content of the file with this name


def unified(old: bytes, new: bytes, old_label: str, new_label: str, fold_space: bool = False) -> list[str]:
    """Return the lines of a unified diff. It keeps carriage returns, and marks a missing last line end.

    With `fold_space`, one line stands for all changes of white space alone.
    """
    if old == new:
        return []
    if b"\0" in old + new or max(len(old), len(new)) > MOST_DIFFED:
        return [f"Binary or large files {old_label} and {new_label} differ"]
    old_lines, new_lines = _lines(old), _lines(new)
    compared = _with_white_space_of(old_lines, new_lines) if fold_space else old_lines
    result = [] if compared == old_lines else [f"{new_label}: changes of white space alone are not shown"]
    for line in difflib.unified_diff(compared, new_lines, old_label, new_label):
        result.append(line.removesuffix("\n"))
        if not line.endswith("\n"):
            result.append("\\ No newline at end of file")
    return result


def _with_white_space_of(old: list[str], new: list[str]) -> list[str]:
    """Return the old lines, with the new ones in the place of those that differ in white space alone."""
    old_words, new_words = ([" ".join(line.split()) for line in lines] for lines in (old, new))
    result = []
    for _, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(
        None, old_words, new_words
    ).get_opcodes():
        is_same = " ".join(old_words[old_from:old_to]).split() == " ".join(new_words[new_from:new_to]).split()
        result += new[new_from:new_to] if is_same else old[old_from:old_to]
    return result


def _lines(data: bytes) -> list[str]:
    """Split the data after each line feed, and at no other character."""
    *whole, rest = data.decode(errors="surrogateescape").split("\n")
    lines = [line + "\n" for line in whole]
    if rest:
        lines.append(rest)
    return lines


def compare_sides(old: DiffSide, new: DiffSide, fold_space: bool = False) -> list[str]:
    """Return the lines of a unified diff, with a line for each entry whose kind differs."""
    result = []
    for name in sorted({*old.identities, *new.identities}):
        if old.identities.get(name) == new.identities.get(name):
            continue
        old_kind, old_content = _kind_and_content(old, name)
        new_kind, new_content = _kind_and_content(new, name)
        labels = trees.join(old.label, name), trees.join(new.label, name)
        # In Python, indentation changes what a script does.
        lines = unified(old_content, new_content, *labels, fold_space and not name.endswith(".py"))
        remark = f"{name}: {old_kind} in {old.label}, {new_kind} in {new.label}"
        if {old_kind, new_kind} != {"nothing", "file"}:
            result += lines if old_kind == new_kind else [remark, *lines]
        elif len(lines) > 1:  # the diff shows that the file is new or gone
            result += [MinorLine(remark), *lines]
        else:  # it is empty or binary, so the remark says all
            result += [remark, *map(MinorLine, lines)]
    return result


def _kind_and_content(side: DiffSide, name: str) -> tuple[str, bytes]:
    """Return an entry's kind, and what to compare of it: a file's bytes, or a link's text."""
    if name not in side.identities:
        return "nothing", b""
    kind, _, link_text = side.identities[name].partition(" ")
    if kind == "link":
        return kind, os.fsencode(link_text)
    return kind, side.read(name)
