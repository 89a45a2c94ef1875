"""Turns typed values into JSON values and back, by their annotations.

| Annotation | In JSON |
|---|---|
| `str`, `int`, `float`, `bool`, `StrEnum`, `Literal`, `Any` | The value itself. |
| `tuple`, `list`, `frozenset` | A list. That of a set is sorted. |
| `Mapping`, `dict` | An object. |
| A `NamedTuple` | An object with a key for each field. Other keys are ignored. |
| A `Request` | An object with a key for each field, and its `action`. |
| `X \\| None` | `X`, or null. |
| `Annotated[X, ...]` | `X`, as changed by a `Rule`, a `Form`, a `Key` or a `Mark`. |
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum, StrEnum
from functools import cache, partial
from operator import call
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
    return _converter(kind, defaults).read(value)


def encode(value: object, kind: Any = Any) -> Any:
    """Return the JSON value. `kind` is needed only for an `Annotated` that is not in a field."""
    return _converter(kind, True).write(value)


def decode_under(key: str, kind: object, content: Mapping[str, Any], default: object = None) -> Any:
    """Decode what an object has under one key, which a fault's message then names."""
    try:
        return decode(kind, content.get(key, default))
    except DecodeError as failure:
        raise failure.under(key) from None


class _Converter(NamedTuple):
    """Reads and writes the values of one annotation, so that it is looked at only once."""

    read: Callable[[Any], Any]
    write: Callable[[Any], Any]
    plain: type | None = None  # set if a value of this type is stored as it is


@cache
def _converter(kind: Any, defaults: bool) -> _Converter:
    if kind is Any:
        return _Converter(_unchanged, _write_by_type)
    if kind in (str, int, bool, bytes):
        return _Converter(partial(_require, kind), _unchanged, kind)
    if kind is float:
        return _Converter(_read_number, _unchanged)
    if kind is Request:
        return _Converter(_read_request, _write_by_type)
    if isinstance(kind, type) and hasattr(kind, "_fields"):
        return _Converter(partial(_read_object, kind, defaults), partial(_write_object, kind))
    if isinstance(kind, type) and issubclass(kind, StrEnum):
        return _Converter(partial(_one_of, list(kind)), str)
    return _generic(kind, defaults)


def _generic(kind: Any, defaults: bool) -> _Converter:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return _Converter(partial(_one_of, arguments), _unchanged)
    if origin is Annotated:
        return _annotated(arguments[0], arguments[1:], defaults)
    if origin in (Union, UnionType):
        [member] = set(arguments) - {NoneType}
        return _optional(_converter(member, defaults))
    if origin in (Mapping, dict):
        return _mapping(*(_converter(each, defaults) for each in arguments))
    if origin is tuple and ... not in arguments:
        return _row(tuple, [_converter(each, defaults) for each in arguments])
    if origin in (tuple, list, frozenset, Sequence):
        return _collection(list if origin is Sequence else origin, _converter(arguments[0], defaults))
    raise NotImplementedError(f"{kind} has no JSON form")


def _unchanged(value: T) -> T:
    return value


def _require(kind: type, value: Any) -> Any:
    """Return the value if it has this JSON type. A database's row counts as a list."""
    if type(value) is kind or (kind is list and type(value) is tuple):
        return value
    raise DecodeError(f"must be {_JSON_TYPES[kind]}")


def _checked(function: Callable[[Any], T], value: Any) -> T:
    try:
        return function(value)
    except (ValueError, OverflowError) as failure:
        raise DecodeError(f"is not valid: {failure}") from failure


def _read_number(value: Any) -> float:
    return _checked(float, value if type(value) is int else _require(float, value))


def _one_of(allowed: Sequence[T], value: Any) -> T:
    if value not in allowed:
        raise DecodeError(f"must be one of {', '.join(map(str, allowed))}")
    return allowed[allowed.index(value)]


def _read_request(content: Any) -> Request:
    action = _require(dict, content).get("action")
    if not isinstance(action, str) or action not in Request.kinds:
        raise DecodeError("is no command of skilld's", "action")
    request: Request = _read_object(Request.kinds[action], True, content)
    return request


def _write_by_type(value: Any) -> Any:
    """Write a value that has no annotation."""
    if isinstance(value, Request):
        return {"action": value.action, **_write_by_type(value.values())}
    if isinstance(value, Mapping):
        return {key: _write_by_type(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return encode(value, frozenset[Any])
    if type(value) in (tuple, list):
        return list(map(_write_by_type, value))
    return None if value is None else encode(value, type(value))


def _annotated(kind: Any, marks: Sequence[object], defaults: bool) -> _Converter:
    form = next((mark for mark in marks if isinstance(mark, Form)), None)
    rules = [mark for mark in marks if isinstance(mark, Rule)]
    if Mark.ROW in marks:
        read_stored, write_stored, _ = _row(kind._make, [each.converter for each in _fields(kind, defaults)])
    else:
        read_stored, write_stored, _ = _converter(form.stored if form else kind, defaults)

    def read(stored: Any) -> Any:
        value = _checked(form.read, read_stored(stored)) if form else read_stored(stored)
        for rule in rules:
            if not _checked(rule.holds, value):
                raise DecodeError(f"must be {rule.wanted}")
        return value

    return _Converter(read, lambda value: write_stored(form.write(value) if form else value))


def _optional(member: _Converter) -> _Converter:
    return _Converter(
        read=lambda stored: None if stored is None else member.read(stored),
        write=lambda value: None if value is None else member.write(value),
    )


def _mapping(keys: _Converter, items: _Converter) -> _Converter:
    def read(stored: Any) -> dict[Any, Any]:
        mapping = {}
        for key, item in _require(dict, stored).items():
            try:
                mapping[keys.read(key)] = items.read(item)
            except DecodeError as failure:
                raise failure.under(key) from None
        return mapping

    return _Converter(read, lambda value: {keys.write(key): items.write(item) for key, item in value.items()})


def _collection(make: Callable[[Iterable[Any]], Any], items: _Converter) -> _Converter:
    def write(value: Any) -> list[Any]:
        written = map(items.write, value)
        return sorted(written, key=str) if make is frozenset else list(written)

    return _Converter(lambda stored: make(map(items.read, _require(list, stored))), write)


def _row(make: Callable[[Iterable[Any]], Any], items: Sequence[_Converter]) -> _Converter:
    reads, writes, plain = zip(*items, strict=True)

    def read(stored: Any) -> Any:
        if type(stored) is list and tuple(map(type, stored)) == plain:  # a pass reads thousands of such rows
            return make(stored)
        if len(_require(list, stored)) != len(items):
            raise DecodeError(f"must be a list of {len(items)}")
        return make(map(call, reads, stored))

    return _Converter(read, list if all(plain) else lambda value: list(map(call, writes, value)))


class _Field(NamedTuple):
    name: str
    key: str | None  # None if its keys stand in its parent's object
    converter: _Converter
    is_required: bool
    is_sparse: bool


@cache
def _fields(record: Any, defaults: bool) -> list[_Field]:
    """Return the stored fields of a `NamedTuple` or a request."""
    fields = []
    for name, kind in get_type_hints(record, include_extras=True).items():
        marks = getattr(kind, "__metadata__", ())
        if name in record._fields and Mark.NOT_STORED not in marks:
            key = next((str(mark) for mark in marks if isinstance(mark, Key)), name)
            has_default = defaults and name in record._field_defaults
            fields.append(
                _Field(
                    name=name,
                    key=None if Mark.INLINE in marks else key,
                    converter=_converter(kind, defaults),
                    is_required=not (has_default or Mark.SPARSE in marks),
                    is_sparse=Mark.SPARSE in marks,
                )
            )
    return fields


def _read_object(record: Any, defaults: bool, stored: Any) -> Any:
    _require(dict, stored)
    values = {}
    for name, key, converter, is_required, _ in _fields(record, defaults):
        if key is None:
            values[name] = converter.read(stored)
        elif key in stored:
            try:
                values[name] = converter.read(stored[key])
            except DecodeError as failure:
                raise failure.under(key) from None
        elif is_required:
            raise DecodeError("is missing", key)
    return record(**values)


def _write_object(record: Any, instance: Any) -> dict[str, Any]:
    content = {}
    for name, key, converter, _, is_sparse in _fields(record, True):
        value = getattr(instance, name)
        if key is None:
            content.update(converter.write(value))
        elif not (is_sparse and value == record._field_defaults[name]):
            content[key] = converter.write(value)
    return content
