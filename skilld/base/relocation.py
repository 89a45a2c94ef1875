"""Makes stored paths follow a home that was moved or copied."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from skilld.base.codec import Name
from skilld.base.paths import home, real_path, within


class Home(NamedTuple):
    """The location of a home folder."""

    path: Name  # as it is written in $HOME
    real: Name  # with symlinks resolved

    @classmethod
    def present(cls) -> "Home":
        return cls(home(), real_path(home()))


class Relocation(NamedTuple):
    """Translates paths from an earlier home to the present one. A second translation changes nothing."""

    old: Home
    new: Home
    fixed: tuple[str, ...] = ()  # folders that have not moved, although they lie in the old home

    @classmethod
    def since(cls, old: Home | None, fixed: Iterable[str] = ()) -> "Relocation | None":
        """Return the move from `old` to the present home. Return None if there is no known move."""
        new = Home.present()
        if old is None or old == new or "/" in old:
            return None
        # If the new home is inside the old one, paths in the new home must not be translated again.
        nested = (
            path for path in new if any(within(path, old_path) and path != old_path for old_path in old)
        )
        return cls(old, new, (*fixed, *nested))

    def follow(self, path: str, *, is_real: bool = False) -> str:
        """Return where a stored path is now. With `is_real`, prefer the real path of the new home."""
        if not path.startswith("/") or any(within(path, folder) for folder in self.fixed):
            return path
        pairs = [(self.old.path, self.new.path), (self.old.real, self.new.real)]
        for old, new in reversed(pairs) if is_real else pairs:
            if within(path, old):
                return new + path[len(old) :]
        return path

    def follow_all(self, content: Any, *, is_real: bool = False) -> Any:
        """Return a copy of a JSON value in which `follow` is applied to every key and every string."""
        if isinstance(content, str):
            return self.follow(content, is_real=is_real)
        if isinstance(content, list):
            return [self.follow_all(item, is_real=is_real) for item in content]
        if isinstance(content, dict):
            return {
                self.follow_all(key, is_real=is_real): self.follow_all(value, is_real=is_real)
                for key, value in content.items()
            }
        return content
