"""Typed values become JSON and come back, by their annotations."""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

import pytest

from skilld.base.codec import AbsolutePath, DecodeError, Form, Key, Mark, Name, Time, decode, encode


class Colour(StrEnum):
    RED = "red"
    BLUE = "blue"


class Point(NamedTuple):
    x: int
    y: int = 0


class Tree(NamedTuple):
    name: str
    children: tuple["Tree", ...] = ()


class Marked(NamedTuple):
    at: Annotated[Point, Mark.INLINE]
    note: Annotated[str, Mark.SPARSE] = ""
    seen: Annotated[bool, Mark.NOT_STORED] = False


class Note(NamedTuple):
    at: Point


class Renamed(NamedTuple):
    last_used: Annotated[int, Key("lastUsedAt")] = 0


Hex = Annotated[int, Form(str, lambda text: int(text, 16), "{:x}".format)]
PointRow = Annotated[Point, Mark.ROW]


@pytest.mark.parametrize(
    ("kind", "value", "stored"),
    [
        (str, "a\udcff", "a\udcff"),
        (bool, True, True),
        (Renamed, Renamed(last_used=3), {"lastUsedAt": 3}),
        (Time, 1.5, 1.5),
        (Colour, Colour.RED, "red"),
        (Literal["a", "b"], "b", "b"),
        (Any, {"a": [1, None]}, {"a": [1, None]}),
        (tuple[int, ...], (2, 1), [2, 1]),
        (tuple[str, Colour], ("a", Colour.BLUE), ["a", "blue"]),
        (list[list[int]], [[1], [], [2, 3]], [[1], [], [2, 3]]),
        (frozenset[str], frozenset("cab"), ["a", "b", "c"]),
        (Mapping[Colour, Point], {Colour.RED: Point(1, 2)}, {"red": {"x": 1, "y": 2}}),
        (list[dict[str, int]], [{"a": 1}, {}, {"b": 2}], [{"a": 1}, {}, {"b": 2}]),
        (list[Hex | None], [None, 255, None, 1], [None, "ff", None, "1"]),
        (list[PointRow], [Point(1, 2), Point(3, 4)], [[1, 2], [3, 4]]),
        (Note, Note(Point(1)), {"at": {"x": 1, "y": 0}}),
        (Tree, Tree("a", (Tree("b"),)), {"name": "a", "children": [{"name": "b", "children": []}]}),
        (
            list[Marked],
            [Marked(Point(1)), Marked(Point(2), "hi")],
            [{"x": 1, "y": 0}, {"x": 2, "y": 0, "note": "hi"}],
        ),
    ],
)
def test_a_value_has_one_json_form_and_comes_back_with_its_types(kind, value, stored):
    assert json.dumps(encode(value, kind)) == json.dumps(stored)
    decoded = decode(kind, stored, defaults=False)
    assert decoded == value
    assert isinstance(value, frozenset) or repr(decoded) == repr(value)


@pytest.mark.parametrize(
    ("kind", "stored", "message"),
    [
        (str, 1, "a value must be text"),
        (int, True, "a value must be a whole number"),
        (bool, 0, "a value must be true or false"),
        (float, "1", "a value must be a number"),
        (float, 10**400, "a value is not valid"),
        (Time, -1, "a value must be a time that can be shown"),
        (Time, float("nan"), "a value must be a time that can be shown"),
        (Name, "a\0", "a value must be text without a NUL"),
        (Name, "\ud800", "a value is not valid"),
        (AbsolutePath, "a", "a value must be an absolute path"),
        (AbsolutePath, "/\0", "a value must be text without a NUL"),
        (Mapping[Name, int], {"\0": 1}, '"\0" must be text without a NUL'),
        (Mapping[str, Point], {"a": {"x": 1}, "b": {"x": ""}}, '"b.x" must be a whole number'),
        (Colour, ["red"], "a value must be one of red, blue"),
        (Literal["a"], "b", "a value must be one of a"),
        (Hex, "x", "a value is not valid"),
        (tuple[str, ...], "ab", "a value must be a list"),
        (tuple[int, int], [1], "a value must be a list of 2"),
        (list[PointRow], [[1, 2], [1, 2, 3]], "a value must be a list of 2"),
        (Mapping[str, int], [], "a value must be an object"),
        (Point, [1, 2], "a value must be an object"),
        (Point, {"y": 1}, '"x" is missing'),
        (Note, {}, '"at" is missing'),
        (Tree, {"name": "a", "children": [{"name": None}]}, '"children.name" must be text'),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_the_reason(kind, stored, message):
    with pytest.raises(DecodeError) as refusal:
        decode(kind, stored)
    assert str(refusal.value).startswith(message)


def test_a_missing_key_takes_its_default_only_where_defaults_are_allowed():
    assert decode(list[Point], [{"x": 1}, {"x": 2, "y": 3, "z": 4}]) == [Point(1, 0), Point(2, 3)]
    with pytest.raises(DecodeError, match='"y" is missing'):
        decode(Point, {"x": 1}, defaults=False)


def test_a_field_that_is_not_stored_is_neither_written_nor_read():
    assert encode(Marked(Point(1), seen=True)) == {"x": 1, "y": 0}
    assert not decode(Marked, {"x": 1, "seen": True}).seen


def test_without_an_annotation_each_value_is_written_by_its_own_type():
    value = {"a": (Point(1), Colour.RED, None), "b": frozenset("ba")}
    assert encode(value) == {"a": [{"x": 1, "y": 0}, "red", None], "b": ["a", "b"]}
