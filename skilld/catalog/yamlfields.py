"""Reads frontmatter with a YAML parser."""

import re
from collections.abc import Iterable

import yaml

from skilld.catalog.frontmatter import Field, Frontmatter, OverLimitError, Shape

MOST_NESTING = 32
_TOO_DEEP = f"its frontmatter is nested more than {MOST_NESTING} levels deep"
# In `fix issue #12` YAML sees a comment, and its author does not.
_HASH_IN_TEXT = re.compile(r"[ \t]+#[^\s#].*")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_yaml(block: str, first_line: int) -> Frontmatter:
    """One that is not YAML comes back loose, and without fields."""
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
    """Works on the parser's events, so `no` and `1.10` stay text and aliases cannot multiply."""
    nodes = list(_top_nodes(iter(_LOADER(block).get_event, None)))
    fields = {}
    for key, value in zip(nodes[::2], nodes[1::2], strict=False):
        if isinstance(key, yaml.ScalarEvent) and key.start_mark:
            repeated = key.value in fields
            fields[key.value] = _field(
                value, "" if key.value == "name" else block, first_line + key.start_mark.line
            )
            if repeated:
                fields[key.value] = fields[key.value]._replace(repeated=True)
    return fields


def _top_nodes(events: Iterable[yaml.Event]) -> Iterable[yaml.Event]:
    """The keys and values of the outer mapping, in turn. A collection is given by its first event."""
    depth = 0
    anchors: dict[str | None, yaml.Event] = {}
    for event in events:
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = event
            if depth == 0 and not isinstance(event, yaml.MappingStartEvent):
                raise ValueError("it is not a list of `key: value` lines")
            if depth == 1:
                yield anchors.get(event.anchor, event) if isinstance(event, yaml.AliasEvent) else event
            depth += isinstance(event, yaml.CollectionStartEvent)
            if depth > MOST_NESTING:
                raise OverLimitError(_TOO_DEEP)


def _field(value: yaml.Event, block: str, line: int) -> Field:
    if not isinstance(value, yaml.ScalarEvent):
        return Field(None, line)
    if not value.style and value.end_mark and (rest := _HASH_IN_TEXT.match(block, value.end_mark.index)):
        return Field(value.value + rest[0], line, cut=True)
    return Field("" if value.value == "~" and not value.style else value.value, line, bare=not value.style)
