"""Turns typed values into JSON values and back, by their annotations.

| Annotation | In JSON |
|---|---|
| `str`, `int`, `float`, `bool`, `StrEnum`, `Literal`, `Any` | The value itself. |
| `tuple`, `list`, `frozenset` | A list. That of a set is sorted. |
| `Mapping`, `dict` | An object. |
| A `NamedTuple` | An object with a key for each field. Other keys are ignored. |
| A `Request` | An object with a key for each field, and its `action`. |
| `X \\| None` | `X`, or null. |
| A union of `NamedTuple`s | The member's object, with the name of its class under "type". |
| `Annotated[X, ...]` | `X`, as changed by a `Rule`, a `Form`, a `Key` or a `Mark`. |

The work is done column by column: each function takes all the values that have one annotation. So an
annotation is looked at only once, however many skills a file lists.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, StrEnum
from functools import cache, partial
from itertools import chain, islice, repeat
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    TypeVar,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    overload,
)

from skilld.base.requests import Request

T = TypeVar("T")
Column = Sequence[Any]
_Convert = Callable[[Any, Column], Column]  # reads or writes the values that have this annotation

_TAG = "type"
_SEQUENCES = (tuple, list, frozenset, Sequence)
_JSON_TYPES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    bytes: "bytes",  # only in a row of a database
    list: "a list",
    dict: "an object",
}


class Rule:
    """What a value must satisfy when it is read, besides having its type. `wanted` completes "must be"."""

    def __init__(self, holds: Callable[[Any], object], wanted: str) -> None:
        self.holds, self.wanted = holds, wanted


class Form:
    """Says that a value is stored as another type, such as a time as text. `read` may raise ValueError."""

    def __init__(self, stored: Any, read: Callable[[Any], Any], write: Callable[[Any], Any]) -> None:
        self.stored, self.read, self.write = stored, read, write


class Key(str):
    """The key under which a field is stored, if that is not its name."""


class Mark(Enum):
    """How a `NamedTuple`, or one of its fields, differs from an object with a key for each field."""

    ROW = "The fields are a list, in their order."
    INLINE = "The keys of this field stand in its parent's object."
    SPARSE = "The key is left out while this field has its default."
    NOT_STORED = "The field is never written, and reads as its default."


def is_time(seconds: float) -> bool:
    """Tell whether this is a Unix time that can be shown as a date."""
    return 0 <= seconds < 2**37


Text = Annotated[str, Rule(lambda text: "\0" not in text, "text without a NUL")]
# Text that can go into a path or an environment variable on this machine.
Name = Annotated[str, Rule(lambda text: b"\0" not in os.fsencode(text), "text without a NUL")]
AbsolutePath = Annotated[Name, Rule(lambda text: text.startswith("/"), "an absolute path")]
Time = Annotated[float, Rule(is_time, "a time that can be shown")]


class DecodeError(ValueError):
    """A JSON value does not fit its annotation."""

    def __init__(self, fault: str, *keys: str) -> None:
        super().__init__(f'"{".".join(keys)}" {fault}' if keys else f"a value {fault}")
        self.fault = fault
        self.keys = keys  # the keys that lead to the value, from the outside in

    def under(self, key: str) -> "DecodeError":
        return DecodeError(self.fault, key, *self.keys)


@overload
def decode(kind: type[T], value: object, *, defaults: bool = True) -> T: ...
@overload
def decode(kind: object, value: object, *, defaults: bool = True) -> Any: ...
def decode(kind: Any, value: object, *, defaults: bool = True) -> Any:
    """Return the value of this type that the JSON value stands for, or raise DecodeError.

    Without `defaults`, a missing key is a fault even if its field has a default, unless that is `SPARSE`.
    """
    return _Reader(defaults).read(kind, [value])[0]


def encode(value: object, kind: Any = Any) -> Any:
    """Return the JSON value. `kind` is needed only for a union or an `Annotated` that is not in a field."""
    return _write(kind, [value])[0]


def decode_under(key: str, kind: object, content: Mapping[str, Any], default: object = None) -> Any:
    """Decode what an object has under one key, which a fault's message then names."""
    try:
        return decode(kind, content.get(key, default))
    except DecodeError as failure:
        raise failure.under(key) from None


class _Field(NamedTuple):
    name: str
    kind: Any
    marks: tuple[object, ...]

    @property
    def key(self) -> str:
        return next((str(mark) for mark in self.marks if isinstance(mark, Key)), self.name)


@cache
def _fields(record: type) -> list[_Field]:
    hints = get_type_hints(record, include_extras=True)
    return [_Field(name, kind, getattr(kind, "__metadata__", ())) for name, kind in hints.items()]


def _is_record(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")


def _form_in(marks: Iterable[object]) -> Form | None:
    return next((mark for mark in marks if isinstance(mark, Form)), None)


def _is_fixed_tuple(kind: Any) -> bool:
    return get_origin(kind) is tuple and ... not in get_args(kind)


def _rows(columns: Sequence[Column], count: int) -> Iterable[tuple[Any, ...]]:
    return zip(*columns, strict=True) if columns else repeat((), count)


def _in_groups(convert: _Convert, kind: Any, groups: Column) -> list[Column]:
    """Convert the items of all groups as one column, and return them in the same groups."""
    items = iter(convert(kind, list(chain.from_iterable(groups))))
    return [list(islice(items, len(group))) for group in groups]


def _mappings(convert: _Convert, kind: Any, values: Column) -> Column:
    key_kind, item_kind = get_args(kind)
    stored_keys = list(chain.from_iterable(values))
    stored_items = list(chain.from_iterable(value.values() for value in values))
    keys, items = convert(key_kind, stored_keys), convert(item_kind, stored_items)
    if keys is stored_keys and items is stored_items:  # they were only checked
        return list(map(dict, values))
    pairs = zip(keys, items, strict=True)
    return [dict(islice(pairs, len(value))) for value in values]


def _by_kind(convert: _Convert, kinds: Column, values: Column) -> Column:
    """Convert values that each have an annotation of their own, and return them in the same order."""
    groups: dict[Any, list[Any]] = {}
    for kind, value in zip(kinds, values, strict=True):
        groups.setdefault(kind, []).append(value)
    converted = {kind: iter(convert(kind, group)) for kind, group in groups.items()}
    return [next(converted[kind]) for kind in kinds]


def _members(union: Any) -> list[Any]:
    return [member for member in get_args(union) if member is not NoneType]


def _require(kind: type, values: Column, *also: type) -> Column:
    """Return the values if all have this JSON type."""
    if not {kind, *also}.issuperset(map(type, values)):
        raise DecodeError(f"must be {_JSON_TYPES[kind]}")
    return values


def _one_of(allowed: Sequence[Any], values: Column) -> Column:
    if not all(value in allowed for value in values):
        raise DecodeError(f"must be one of {', '.join(map(str, allowed))}")
    return values


def _each(function: Callable[[Any], Any], values: Column) -> Column:
    try:
        return list(map(function, values))
    except (ValueError, OverflowError) as failure:
        raise DecodeError(f"is not valid: {failure}") from failure


class _Reader:
    def __init__(self, defaults: bool) -> None:
        self._defaults = defaults

    def read(self, kind: Any, values: Column) -> Column:
        if not values or kind is Any or kind is NoneType:
            return values
        if kind is float:
            return _each(float, _require(float, values, int))
        if kind in (str, int, bool, bytes):
            return _require(kind, values)
        if _is_record(kind):
            return list(map(partial(tuple.__new__, kind), self._field_rows(kind, values)))
        if kind is Request:
            return list(map(self._request, _require(dict, values)))
        if isinstance(kind, type) and issubclass(kind, StrEnum):
            return list(map(kind, _one_of(list(kind), values)))
        return self._generic(kind, values)

    def _request(self, content: dict[str, Any]) -> Request:
        action = content.get("action")
        if not isinstance(action, str) or action not in Request.kinds:
            raise DecodeError("is no command of skilld's", "action")
        kind = Request.kinds[action]
        hints = get_type_hints(kind)
        fields = (_Field(name, hints[name], ()) for name in kind._fields)
        return kind(*(self._field(kind, field, [content])[0] for field in fields))

    def _generic(self, kind: Any, values: Column) -> Column:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            return self._annotated(arguments[0], arguments[1:], values)
        if origin is Literal:
            return _one_of(arguments, values)
        if origin in (Union, UnionType):
            return _by_kind(self.read, self._chosen_members(kind, values), values)
        if origin in (Mapping, dict):
            return self._mappings(kind, _require(dict, values))
        if _is_fixed_tuple(kind):
            return list(_rows(self._columns(arguments, values), len(values)))
        if origin in _SEQUENCES:
            groups = _in_groups(self.read, arguments[0], _require(list, values, tuple))
            return list(map(list if origin is Sequence else origin, groups))
        raise NotImplementedError(f"{kind} has no JSON form")

    def _annotated(self, kind: Any, marks: Sequence[object], values: Column) -> Column:
        if form := _form_in(marks):
            values = _each(form.read, self.read(form.stored, values))
        elif Mark.ROW in marks:
            values = self._records_in_rows(kind, values)
        else:
            values = self.read(kind, values)
        for rule in marks:
            if isinstance(rule, Rule) and not all(_each(rule.holds, values)):
                raise DecodeError(f"must be {rule.wanted}")
        return values

    def _mappings(self, kind: Any, values: Column) -> Column:
        try:
            return _mappings(self.read, kind, values)
        except DecodeError:
            # A column does not say whose value is at fault, so each is read again alone.
            for key, item in chain.from_iterable(value.items() for value in values):
                try:
                    _mappings(self.read, kind, [{key: item}])
                except DecodeError as failure:
                    raise failure.under(key) from None
            raise

    def _chosen_members(self, union: Any, values: Column) -> Column:
        members, is_optional = _members(union), NoneType in get_args(union)

        def tagged(value: Any) -> Any:
            names = [member.__name__ for member in members]
            if (name := _require(dict, [value])[0].get(_TAG)) not in names:
                raise DecodeError(f"must be one of {', '.join(names)}", _TAG)
            return members[names.index(name)]

        return [
            NoneType if value is None and is_optional else tagged(value) if members[1:] else members[0]
            for value in values
        ]

    def _columns(self, kinds: Sequence[Any], rows: Column) -> list[Column]:
        if set(map(len, _require(list, rows, tuple))) != {len(kinds)}:
            raise DecodeError(f"must be a list of {len(kinds)}")
        return list(map(self.read, kinds, zip(*rows, strict=True)))

    def _records_in_rows(self, record: Any, rows: Column) -> Column:
        columns = self._columns([field.kind for field in _fields(record)], rows)
        return list(map(partial(tuple.__new__, record), _rows(columns, len(rows))))

    def _field_rows(self, record: Any, objects: Column) -> Iterable[tuple[Any, ...]]:
        _require(dict, objects)
        return _rows([self._field(record, field, objects) for field in _fields(record)], len(objects))

    def _field(self, record: Any, field: _Field, objects: Column) -> Column:
        defaults = getattr(record, "_field_defaults", {})
        key, default = field.key, defaults.get(field.name)
        if Mark.NOT_STORED in field.marks:
            return [default] * len(objects)
        if Mark.INLINE in field.marks:
            return self.read(field.kind, objects)
        try:
            present = self.read(field.kind, [each[key] for each in objects if key in each])
        except DecodeError as failure:
            raise failure.under(key) from None
        if len(present) == len(objects):
            return present
        if field.name not in defaults or not (self._defaults or Mark.SPARSE in field.marks):
            raise DecodeError("is missing", key)
        remaining = iter(present)
        return [next(remaining) if key in each else default for each in objects]


def _write(kind: Any, values: Column) -> Column:
    if not values or kind in (str, int, float, bool, bytes, NoneType):
        return values
    if kind is Any:
        return _by_kind(_write, list(map(_annotation_of, values)), values)
    if isinstance(kind, type) and issubclass(kind, Request):
        return [{"action": each.action, **encode(each.values())} for each in values]
    if _is_record(kind):
        return _write_objects(kind, values)
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        return list(map(str, values))
    return _write_generic(kind, values)


def _annotation_of(value: object) -> Any:
    if isinstance(value, Mapping):
        return Mapping[str, Any]
    if isinstance(value, set | frozenset):
        return frozenset[Any]
    return list[Any] if type(value) in (tuple, list) else type(value)


def _write_generic(kind: Any, values: Column) -> Column:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        if form := _form_in(arguments[1:]):
            return _write(form.stored, list(map(form.write, values)))
        if Mark.ROW in arguments[1:]:
            return _write_rows([field.kind for field in _fields(arguments[0])], values)
        return _write(arguments[0], values)
    if origin is Literal:
        return values
    if origin in (Union, UnionType):
        first, *others = _members(kind)
        kinds = [type(value) if others or value is None else first for value in values]
        return _by_kind(_write_tagged if others else _write, kinds, values)
    if origin in (Mapping, dict):
        return _mappings(_write, kind, values)
    if _is_fixed_tuple(kind):
        return _write_rows(arguments, values)
    if origin in _SEQUENCES:
        groups = _in_groups(_write, arguments[0], values)
        return [sorted(group, key=str) for group in groups] if origin is frozenset else groups
    raise NotImplementedError(f"{kind} has no JSON form")


def _write_tagged(kind: Any, values: Column) -> Column:
    if kind is NoneType:
        return values
    return [{_TAG: kind.__name__, **each} for each in _write_objects(kind, values)]


def _write_rows(kinds: Sequence[Any], rows: Column) -> Column:
    return list(map(list, _rows(list(map(_write, kinds, zip(*rows, strict=True))), len(rows))))


def _write_objects(record: Any, records: Column) -> Column:
    objects: list[dict[str, Any]] = [{} for _ in records]
    for field, column in zip(_fields(record), zip(*records, strict=True), strict=True):
        (name, kind, marks), key = field, field.key
        if Mark.NOT_STORED in marks:
            continue
        is_inline, is_sparse = Mark.INLINE in marks, Mark.SPARSE in marks
        for target, value, written in zip(objects, column, _write(kind, column), strict=True):
            if is_inline:
                target.update(written)
            elif not (is_sparse and value == record._field_defaults[name]):
                target[key] = written
    return objects
