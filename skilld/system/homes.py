"""Remembers which home the state belongs to, so that a moved or copied home leaves the other one alone."""

import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

from skilld.problems import SkilldError
from skilld.system.files import read_file, write_file
from skilld.system.paths import Places, home, path_and_parents, tilde, within
from skilld.system.relocation import Home, Relocation
from skilld.system.statefile import StateFile, expect_name, unwritable

_FILE = "home.json"
_DAMAGE = (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


class HomeRecord(NamedTuple):
    home: Home | None = None
    earlier: tuple[str, ...] = ()  # the real paths of the homes that this one was moved or copied from


class Homes:
    def __init__(self, places: Places) -> None:
        self._places = places
        self.file = StateFile(
            f"{places.state}/{_FILE}", 1, HomeRecord(), _decode, HomeRecord._asdict, durable=True
        )

    def relocation(self) -> Relocation | None:
        """Return the move that the stored files do not know of yet, if there was one."""
        old = self.file.load().home or self._implied_home()
        return Relocation.since(old, (self._places.data, self._places.config))

    def _implied_home(self) -> Home | None:
        """Work out the home of a state without a record, from where its config and data folder were."""
        with suppress(*_DAMAGE):
            recorded = json.loads(read_file(f"{self._places.state}/binding.json"))
            config, data = expect_name(recorded["config"]), expect_name(recorded["data"])
            tail = self._places.data.removeprefix(home())
            old = data.removesuffix(tail)
            if tail != self._places.data and old not in (data, home()) and old.startswith("/"):
                # Otherwise only XDG_DATA_HOME has changed.
                return (
                    Home(old, os.path.realpath(old))
                    if within(config, old) or not within(config, home())
                    else None
                )
        return None

    def follow(self, name: str, content: dict[str, Any]) -> dict[str, Any]:
        """Return the content of the state file of this name, with its paths in the present home."""
        if (relocation := self.relocation()) is None:
            return content
        if name == "ledger.json":  # the links on disk still have the texts that it recorded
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
        relocation = self.relocation()
        reals = (*self.file.load().earlier, *([relocation.old.real] if relocation else ()))
        return tuple(real for real in dict.fromkeys(reals) if real != Home.present().real)

    def is_settled(self) -> bool:
        return self.file.load().home == Home.present()

    def settle(self) -> None:
        """Rewrite the state files for the present home, and then record it. The caller holds the lock."""
        earlier, relocation = self.earlier(), self.relocation()
        if relocation:
            # Recorded first, as the binding will no longer imply it.
            self.file.save(HomeRecord(relocation.old, self.file.load().earlier))
            for name in os.listdir(self._places.state):
                if name.endswith(".json") and name != _FILE:
                    self._rewrite(name)
        self.file.save(HomeRecord(Home.present(), earlier))

    def _rewrite(self, name: str) -> None:
        path = f"{self._places.state}/{name}"
        try:
            content = json.loads(read_file(path))
            followed = self.follow(name, content) if content["version"] == 1 else content
        except _DAMAGE:
            return  # whoever reads it rebuilds it
        try:
            if followed != content:
                write_file(path, json.dumps(followed).encode() + b"\n")
        except OSError as failure:
            raise unwritable(path, failure) from failure


class OtherHomes(NamedTuple):
    """The earlier homes in which nothing may be changed."""

    present: str = ""
    reals: tuple[str, ...] = ()

    def around(self, real: str) -> str | None:
        """Return the other home that holds this real path, if one does."""
        steps = (step for step in path_and_parents(real) if step == self.present or step in self.reals)
        nearest = next(steps, None) if self.reals else None
        return nearest if nearest != self.present else None

    def refusal(self, path: str, real: str) -> SkilldError | None:
        """Return the error for a path that leads into another home, if it does."""
        if (other := self.around(real)) is None:
            return None
        return SkilldError(
            "other-home",
            path,
            f"{tilde(path)} leads into {other}, from which this home was moved or copied. "
            "skilld changes nothing there.",
            "Point the symlink on its way into this home. "
            "If you do mean that folder, give its real path in the config.",
        )


def _decode(content: dict[str, Any]) -> HomeRecord:
    return HomeRecord(Home(*map(expect_name, content["home"])), tuple(map(expect_name, content["earlier"])))
