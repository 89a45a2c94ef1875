"""Reads frontmatter with a YAML parser."""

import re
from collections.abc import Iterable

import yaml

from skilld.skills import Field, Frontmatter, OverLimitError, Shape

MOST_NESTING = 32
_TOO_DEEP = f"its frontmatter is nested more than {MOST_NESTING} levels deep"
# YAML takes the end of `fix bug #12` for a comment, but the author meant it as text.
_HASH_IN_TEXT = re.compile(r"[ \t]+#[^\s#].*")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_yaml(block: str, first_line: int) -> Frontmatter:
    """Parse the text between the `---` lines. If it is not valid YAML, the result is LOOSE and empty."""
    try:
        return Frontmatter(Shape.VALID, _fields(block, first_line))
    except (yaml.YAMLError, ValueError, OverflowError) as failure:
        mark = getattr(failure, "problem_mark", None)
        fault = getattr(failure, "problem", None) or getattr(failure, "reason", None) or str(failure)
        if "nesting" in fault:  # newer builds of libyaml stop by themselves, before any event
            raise OverLimitError(_TOO_DEEP) from failure
        line = first_line + min(mark.line if mark else 0, max(0, block.count("\n") - 1))
        return Frontmatter(Shape.LOOSE, {}, fault, line)


def _fields(block: str, first_line: int) -> dict[str, Field]:
    """Return the fields at the top level.

    This uses the parser's events and builds no values, so `no` and `1.10` stay text, and nested aliases
    cannot use up the memory.
    """
    nodes = _top_nodes(iter(_LOADER(block).get_event, None))
    fields: dict[str, Field] = {}
    for (key, _), (value, inner) in zip(nodes[::2], nodes[1::2], strict=False):
        if isinstance(key, yaml.ScalarEvent) and key.start_mark:
            line = first_line + key.start_mark.line
            field = _field(value, block, line, keep_hash=key.value != "name")
            fields[key.value] = field._replace(repeated=key.value in fields, inner=tuple(inner))
    return fields


def _top_nodes(events: Iterable[yaml.Event]) -> list[tuple[yaml.Event, list[str | None]]]:
    """Return each key of the outer mapping and then its value.

    A collection is given by its first event, and by the text of each node directly in it.
    """
    depth = 0
    nodes: list[tuple[yaml.Event, list[str | None]]] = []
    anchors: dict[str | None, yaml.Event] = {}
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = event
            if depth == 0 and not isinstance(event, yaml.MappingStartEvent):
                raise ValueError("it is not a list of `key: value` lines")
            node = anchors.get(event.anchor, event) if isinstance(event, yaml.AliasEvent) else event
            if depth == 1:
                nodes.append((node, []))
            elif depth == 2:
                nodes[-1][1].append(node.value if isinstance(node, yaml.ScalarEvent) else None)
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            if depth > MOST_NESTING:
                raise OverLimitError(_TOO_DEEP)
    return nodes


def _field(value: yaml.Event, block: str, line: int, *, keep_hash: bool) -> Field:
    """Return the field for one value. With `keep_hash`, an ending such as `#12` is part of its text."""
    if not isinstance(value, yaml.ScalarEvent):
        return Field(None, line)
    if value.style:  # it is quoted, or a block of lines
        return Field(value.value, line)
    if keep_hash and value.end_mark and (rest := _HASH_IN_TEXT.match(block, value.end_mark.index)):
        return Field(value.value + rest[0], line, cut=True)
    return Field("" if value.value == "~" else value.value, line, bare=True)
