"""Makes stored paths follow a home that was moved or copied."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from skilld.system.paths import home, within


class Home(NamedTuple):
    path: str  # as $HOME spells it
    real: str

    @classmethod
    def present(cls) -> "Home":
        return cls(home(), os.path.realpath(home()))


class Relocation(NamedTuple):
    """The way from an earlier home to the present one. Following it twice is the same as once."""

    old: Home
    new: Home
    fixed: tuple[str, ...] = ()  # folders that have not moved, although they lie in the old home

    @classmethod
    def since(cls, old: Home | None, fixed: Iterable[str] = ()) -> "Relocation | None":
        """Return None if the home is where it was, or if it is not known where it was."""
        new = Home.present()
        if old is None or old == new or "/" in old:
            return None
        nested = (each for each in new if any(within(each, top) and each != top for top in old))
        return cls(old, new, (*fixed, *nested))

    def follow(self, path: str, *, is_real: bool = False) -> str:
        """Return where a stored path is now. A real path stays real, if the new home is reached by a link."""
        if not path.startswith("/") or any(within(path, folder) for folder in self.fixed):
            return path
        pairs = [(self.old.path, self.new.path), (self.old.real, self.new.real)]
        for old, new in reversed(pairs) if is_real else pairs:
            if within(path, old):
                return new + path[len(old) :]
        return path

    def follow_all(self, content: Any, *, is_real: bool = False) -> Any:
        """Do the same for every key and value in a piece of JSON."""
        if isinstance(content, str):
            return self.follow(content, is_real=is_real)
        if isinstance(content, list):
            return [self.follow_all(item, is_real=is_real) for item in content]
        if isinstance(content, dict):
            pairs = (self.follow_all(list(pair), is_real=is_real) for pair in content.items())
            return dict(pairs)
        return content
