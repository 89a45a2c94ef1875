"""Keeps a library from importing what skilld has no use for."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


@contextmanager
def without(*modules: str) -> Iterator[None]:
    """Within this, the modules seem not to be installed, unless they are loaded already."""
    hidden = [name for name in modules if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


@contextmanager
def deferring(*modules: str) -> Iterator[None]:
    """Within this, `import NAME` costs nothing. The real import happens if the module is ever used."""
    waiting = [name for name in modules if name not in sys.modules]
    sys.modules.update((name, _Deferred(name)) for name in waiting)
    try:
        yield
    finally:
        for name in waiting:
            if isinstance(sys.modules.get(name), _Deferred):
                del sys.modules[name]


class _Deferred(ModuleType):
    # importlib's LazyLoader will not do: before Python 3.12 an `import` statement already sets it off.
    def __getattr__(self, attribute: str) -> object:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), attribute)
