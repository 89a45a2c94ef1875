"""Adds an item to a list in somebody else's JSON file, or removes it, and keeps every other character.

The text must be valid JSON, apart from comments and trailing commas, and hold an object.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TOKEN = re.compile(r'//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*+"|[\[\]{}:,]|[^\s\ufeff\[\]{}:,"/]+)', re.DOTALL)


class _Member(NamedTuple):
    """A value in the text, with its key in an object or its position in a list."""

    key: str | int
    start: int
    value_start: int
    end: int
    members: list["_Member"]
    commas: list[int]  # where the one after each member is


def with_item(text: str, keys: Sequence[str], item: object) -> str:
    """Return the text with the item at the end of the list that the keys lead to. Missing ones are added."""
    path = _path(text, keys)
    parent, missing = path[-1], keys[len(path) - 1 :]
    if text[parent.value_start] != ("{" if missing else "["):
        raise ValueError(f"`{'.'.join(keys[: len(path) - 1])}` is not {'an object' if missing else 'a list'}")
    value: object = [item] if missing else item
    for key in reversed(missing[1:]):
        value = {key: value}
    indented = re.search(r"\n([ \t]+)\S", text)
    step, line_end = indented[1] if indented else "  ", "\r\n" if "\r\n" in text else "\n"
    new = (f"{json.dumps(missing[0])}: " if missing else "") + json.dumps(value, indent=step)
    new = f"\n{new}".replace("\n", line_end + step * len(path))
    if parent.members:
        return f"{text[: parent.members[-1].end]},{new}{text[parent.members[-1].end :]}"
    before = text[: parent.end - 1].rstrip()
    return before + new + line_end + step * (len(path) - 1) + text[parent.end - 1 :]


def without_item(text: str, keys: Sequence[str | int]) -> str:
    """Return the text without the item that the keys lead to, and without what held nothing else."""
    path = _path(text, keys)
    while len(path) > 2 and len(path[-2].members) == 1 and not _has_comment(text, path[-2]):
        path.pop()
    parent, member = path[-2:]
    number = max(0, parent.members.index(member) - 1)  # the comma before it goes, or the first one
    cuts = [(comma, comma + 1) for comma in parent.commas[number : number + 1]]
    before = text[: member.start].rstrip()
    # A comment in the line before must keep its line end.
    cuts.append((member.start if "//" in before.rpartition("\n")[2] else len(before), member.end))
    for start, end in sorted(cuts, reverse=True):
        text = text[:start] + text[end:]
    return text


def _has_comment(text: str, member: _Member) -> bool:
    return any(not token[1] for token in _TOKEN.finditer(text, member.start, member.end))


def _path(text: str, keys: Sequence[str | int]) -> list[_Member]:
    """Return the top value, and the value of each key for as long as they exist. Of two, the last counts."""
    tokens = (token for token in _TOKEN.finditer(text) if token[1])
    path = [_member(next(tokens), tokens, position=0)]
    for key in keys:
        if not (found := [member for member in path[-1].members if member.key == key]):
            break
        path.append(found[-1])
    return path


def _member(first: re.Match[str], tokens: Iterator[re.Match[str]], position: int | None) -> _Member:
    """Read one member. Without a position it stands in an object, and so starts with its key."""
    value = first
    if position is None:
        _colon, value = next(tokens), next(tokens)
    last, commas = value, []
    members: list[_Member] = []
    while value[0] in "{[" and (last := next(tokens))[0] not in "}]":
        if last[0] == ",":
            commas.append(last.start())
        else:
            members.append(_member(last, tokens, None if value[0] == "{" else len(members)))
    key = json.loads(first[0]) if position is None else position
    return _Member(key, first.start(), value.start(), last.end(), members, commas)
