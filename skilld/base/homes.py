"""The state folder and its home, so that a moved or copied home leaves the other one alone."""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Annotated, Any, NamedTuple, TypeVar

from skilld.base import locks, migrations
from skilld.base.codec import Mark, Name
from skilld.base.files import read_file, write_file
from skilld.base.paths import Places, home, path_and_parents, real_path, tilde, within
from skilld.base.problems import SkilldError
from skilld.base.relocation import Home, Relocation
from skilld.base.statefile import READ_ERRORS, StateFile, unwritable

_FILE = "home.json"


class HomeRecord(NamedTuple):
    """The content of home.json."""

    home: Annotated[Home, Mark.ROW] | None = None
    earlier: tuple[Name, ...] = ()  # the real paths of the homes that this one was moved or copied from


class Homes:
    """Compares the home that the state was written in with the present one, and updates the state."""

    def __init__(self, places: Places) -> None:
        self._places = places
        self.file = StateFile(f"{places.state}/{_FILE}", HomeRecord, empty=HomeRecord(), durable=True)

    def relocation(self) -> Relocation | None:
        """Return how the home has moved since the state files were written, or None if it has not."""
        old = self.file.load().home or self._implied_home()
        return Relocation.since(old, (self._places.data, self._places.config))

    def _implied_home(self) -> Home | None:
        """Work out the earlier home when there is no home.json, from the recorded config and data paths."""
        with suppress(*READ_ERRORS):
            recorded = json.loads(read_file(f"{self._places.state}/binding.json"))
            return migrations.home_of_binding(recorded, self._places)
        return None

    def follow(self, name: str, content: dict[str, Any]) -> dict[str, Any]:
        """Return the content of the state file of this name, with its paths in the present home."""
        if (relocation := self.relocation()) is None:
            return content
        if name == "ledger.json":
            # Only the folders change. The links on disk still point where the ledger says that they do.
            tables = {
                key: {
                    relocation.follow(folder, is_real=True): links for folder, links in content[key].items()
                }
                for key in ("links", "intended")
            }
            return {**content, **tables}
        followed: dict[str, Any] = relocation.follow_all(
            content, is_real=name in ("workspaces.json", "hooks.json")
        )
        return followed

    def earlier(self) -> tuple[str, ...]:
        """Return the real paths of all homes that this one was moved or copied from."""
        real_paths = list(self.file.load().earlier)
        if relocation := self.relocation():
            real_paths.append(relocation.old.real)
        return tuple(real for real in dict.fromkeys(real_paths) if real != Home.present().real)

    def is_up_to_date(self) -> bool:
        """Tell whether the state files are already written for the present home."""
        return self.file.load().home == Home.present()

    def update_state(self) -> None:
        """Rewrite the state files for the present home, and then record it. The caller holds the lock."""
        earlier, relocation = self.earlier(), self.relocation()
        if relocation:
            # Record the old home first. Once binding.json is rewritten, it cannot be worked out again.
            self.file.save(HomeRecord(relocation.old, self.file.load().earlier))
            for name in os.listdir(self._places.state):
                if name.endswith(".json") and name != _FILE:
                    self._rewrite(name)
        self.file.save(HomeRecord(Home.present(), earlier))

    def _rewrite(self, name: str) -> None:
        """Change the paths in one state file to the present home."""
        path = f"{self._places.state}/{name}"
        try:
            content = json.loads(read_file(path))
            followed = self.follow(name, content) if content["version"] == 1 else content
        except READ_ERRORS:
            return  # a damaged file is rebuilt by the code that uses it
        try:
            if followed != content:
                write_file(path, json.dumps(followed).encode() + b"\n")
        except OSError as failure:
            raise unwritable(path, failure) from failure


class OtherHomes(NamedTuple):
    """The earlier homes in which nothing may be changed."""

    present: str = ""  # the real path of the present home
    reals: tuple[str, ...] = ()  # the real paths of the earlier homes

    def containing(self, real: str) -> str | None:
        """Return the other home that holds this real path, if one does."""
        if not self.reals:
            return None
        # One home can be inside another, so the nearest one decides.
        for folder in path_and_parents(real):
            if folder == self.present:
                return None
            if folder in self.reals:
                return folder
        return None

    def refusal(self, path: str, real: str) -> SkilldError | None:
        """Return the error for a path that leads into another home, if it does."""
        if (other := self.containing(real)) is None:
            return None
        return SkilldError(
            "other-home",
            path,
            f"{tilde(path)} leads into {other}, from which this home was moved or copied. "
            "skilld changes nothing there.",
            "Change the symlink in that path so that it points into this home. "
            "If you do mean that folder, give its real path in the config.",
        )

    def refuse_symlink_into(self, path: str) -> None:
        """Raise if a path that is written as part of this home really lies in another one."""
        if self.reals and within(path, home()) and (refusal := self.refusal(path, real_path(path))):
            raise refusal


LOCK_TIMEOUT = 10.0  # seconds to wait for the lock
T = TypeVar("T")


class StateFolder:
    """Gives access to the state files and to the lock."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self.homes = Homes(places)
        self.pass_lock = self.path("pass.lock")
        self._queue = self.path("next.lock")
        self._held = -1  # the lock's descriptor

    def path(self, name: str) -> str:
        return os.path.join(self.places.state, name)

    def state_file(
        self, name: str, kind: object, empty: T, key: str = "", durable: bool = False
    ) -> StateFile[T]:
        """Return the state file of this name. If the home has moved, the paths in it are translated."""
        adjust = partial(self.homes.follow, name)
        return StateFile(self.path(name), kind, empty=empty, key=key, durable=durable, adjust=adjust)

    @contextmanager
    def lock(self, timeout: float = LOCK_TIMEOUT) -> Iterator[None]:
        """Take the lock. A writer holds it from its first change to the end of its pass.

        It is never held while a command asks the user or waits for another program.
        """
        with locks.hold(self.pass_lock, timeout, self._queue) as self._held:
            yield

    def unlocked(self) -> AbstractContextManager[None]:
        """Let others have the lock for a while. The caller holds it, and waits longer to get it back."""
        return locks.given_up(self._held, self.pass_lock, 3 * LOCK_TIMEOUT, self._queue)
