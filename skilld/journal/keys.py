"""Keyed changes: what an operation changes in a JSON file, found by comparing two values of that file.

A key is a field of the file, or one name in a field that is an object. Nothing here knows what a field
means, so a new field of the policy or of the machine's state is journalled and undone like the others.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from skilld.base.codec import Name, Rule, encode
from skilld.config.machine import Machine
from skilld.config.policy import Policy, render_policy

Document = Mapping[str, Any]  # the JSON value of a whole file


class KeyedFile(StrEnum):
    IN_LOCK_FILE = "lock"
    POLICY = "policy"
    MACHINE = "machine"
    INSTALLED = "installed"
    LOSSES = "losses"

    @property
    def holds_choices(self) -> bool:
        return self in (KeyedFile.POLICY, KeyedFile.MACHINE)


class KeyedChange(NamedTuple):
    """One key's JSON value before and after. None stands for a key that is not there."""

    file: KeyedFile
    key: Annotated[tuple[Name, ...], Rule(lambda key: len(key) in (1, 2), "a field, or a name in a field")]
    old: Any
    new: Any

    @property
    def inverse(self) -> "KeyedChange":
        return self._replace(old=self.new, new=self.old)

    @property
    def is_of_members(self) -> bool:
        """Tell whether it adds to and takes from a list, which others may extend meanwhile."""
        has_members = self.file is KeyedFile.POLICY or self.key == ("not_to_adopt",)
        return has_members and _are(list, self.old, self.new)

    @property
    def added(self) -> list[Any]:
        return _without(self.new, self.old)

    @property
    def removed(self) -> list[Any]:
        return _without(self.old, self.new)

    def on(self, document: Document) -> "KeyedChange | None":
        """Return the change as it can be made now, or None if somebody else has changed its key."""
        now = value_at(document, self.key)
        if self.is_of_members and _are(list, now):
            wanted = [*_without(now, self.removed), *_without(self.added, now)]
            in_order = [*_without(self.new, _without(self.new, wanted)), *_without(wanted, self.new)]
            is_so_already = not (_without(wanted, now) or _without(now, wanted))
            return self._replace(old=now, new=now if is_so_already else in_order or None)
        is_record = self.file in (KeyedFile.INSTALLED, KeyedFile.LOSSES)  # those follow the skills' files
        return self._replace(old=now) if is_record or now in (self.old, self.new) else None


def document_of(choices: Policy | Machine) -> Document:
    document: Document = (
        json.loads(render_policy(choices)) if isinstance(choices, Policy) else encode(choices)
    )
    return document


def changes_between(file: KeyedFile, old: Document, new: Document) -> Iterator[KeyedChange]:
    for field in sorted({*old, *new}):
        before, after = old.get(field), new.get(field)
        keys: list[tuple[str, ...]] = [(field,)]
        if _are(dict, before, after):
            keys = [(field, name) for name in sorted({*(before or ()), *(after or ())})]
        for key in keys:
            if value_at(old, key) != value_at(new, key):
                yield KeyedChange(file, key, value_at(old, key), value_at(new, key))


def value_at(document: Document, key: tuple[str, ...]) -> Any:
    value: Any = document
    for part in key:
        value = value.get(part) if isinstance(value, Mapping) else None
    return value


def with_changes(document: Document, changes: Iterable[KeyedChange]) -> dict[str, Any]:
    """Return the document with the changes made, except to keys that somebody else has changed."""
    result = {field: dict(value) if isinstance(value, dict) else value for field, value in document.items()}
    for planned in changes:
        if (change := planned.on(result)) and change.old != change.new:
            *field, name = change.key
            parent = result.setdefault(field[0], {}) if field else result
            if change.new is None:
                del parent[name]
            else:
                parent[name] = change.new
    return result


def _are(kind: type, *values: object) -> bool:
    return all(value is None or isinstance(value, kind) for value in values)


def _without(items: list[Any] | None, others: list[Any] | None) -> list[Any]:
    unwanted = set(map(_identity, others or ()))
    return [each for each in items or () if _identity(each) not in unwanted]


def _identity(member: object) -> object:
    return json.dumps(member, sort_keys=True) if isinstance(member, dict | list) else member
