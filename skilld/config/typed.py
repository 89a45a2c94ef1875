"""Reads values of an expected type from a TOML table or a JSON object that a person wrote."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

from skilld.problems import SkilldError

T = TypeVar("T")


class TypedValues(ABC):
    """Looks values up by key, and raises if one is not of the expected type.

    The checks are here. A subclass supplies the values, and words the errors for its file format.
    """

    @abstractmethod
    def _value(self, key: str) -> Any:
        """Return the unchecked value, or None if the key is missing."""

    @abstractmethod
    def _is_usable_text(self, text: str) -> bool:
        """Tell whether this file format accepts the text as a value."""

    @abstractmethod
    def _wrong_type(self, key: str, kind: type, item_kind: type | None) -> SkilldError:
        """Return the error for a value that is not a `kind`. `item_kind` is what it should contain."""

    @abstractmethod
    def _wrong_item(self, key: str, item_kind: type) -> SkilldError:
        """Return the error for a list with an item that is not an `item_kind`."""

    @abstractmethod
    def _unusable_text(self, key: str) -> SkilldError:
        """Return the error for a text, alone or in a list, that `_is_usable_text` refuses."""

    def optional(self, key: str, kind: type[T], item_kind: type | None = None) -> T | None:
        """Return the value, or None if it is missing. `item_kind` only serves to word the error."""
        value = self._value(key)
        if value is None:
            return None
        # The type must match exactly, because `isinstance` takes `true` for a number.
        if type(value) is not kind:
            raise self._wrong_type(key, kind, item_kind)
        if isinstance(value, str) and not self._is_usable_text(value):
            raise self._unusable_text(key)
        return value

    def optional_list(self, key: str, item_kind: type[T]) -> tuple[T, ...] | None:
        """Return the items of a list, or None if it is missing."""
        items = self.optional(key, list, item_kind)
        if items is None:
            return None
        if any(type(item) is not item_kind for item in items):
            raise self._wrong_item(key, item_kind)
        if any(isinstance(item, str) and not self._is_usable_text(item) for item in items):
            raise self._unusable_text(key)
        return tuple(items)

    def flag(self, key: str, default: bool = False) -> bool:
        """Return a true-or-false value, or the default if it is missing."""
        value = self.optional(key, bool)
        return default if value is None else value

    def text(self, key: str) -> str | None:
        """Return a text, or None if it is missing."""
        return self.optional(key, str)

    def texts(self, key: str) -> tuple[str, ...]:
        """Return a list of texts. A missing list is empty."""
        return self.optional_list(key, str) or ()
