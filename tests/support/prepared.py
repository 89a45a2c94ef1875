"""Runs a costly fixture once for each test file, and gives each test a copy of the home that it made.

Links and stored files hold absolute paths, so these tests take turns in one folder. In a copy, each file has
a new inode and a new ctime. A test of what skilld remembers about those needs an ordinary fixture.
"""

import copy
import functools
import inspect
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.support.home import Home, snapshot

_COPY = [shutil.which("cp"), "-a"]


def prepared(build):
    """Like `pytest.fixture`, for a function that only fills the home and sets attributes on it.

    A copy serves only a home that starts with the same content. So any earlier fixture that runs skilld or
    makes a commit, and so stores the time, should be prepared too.
    """
    names = list(inspect.signature(build).parameters)

    @functools.wraps(build)
    def fixture(prepared_homes, **fixtures):
        return prepared_homes.fill(fixtures["home"], build, [fixtures[name] for name in names])

    needed = dict.fromkeys([*names, "home", "prepared_homes"])
    fixture.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in needed]
    )
    return pytest.fixture(fixture)


class PreparedHomes:
    def __init__(self, folder):
        self._folder = folder
        self._top = folder / "top"
        self._made = {}

    @contextmanager
    def lend(self, afterwards):
        """Yield an empty home in the common folder. What the test leaves there is moved to `afterwards`."""
        self._top.mkdir(0o700)
        home = Home(self._top)
        yield home
        self._top.rename(afterwards)
        if home.processes:  # a child of theirs can outlive the test, and must not write into the next one
            self._top = self._top.with_name(f"{self._top.name}+")

    def fill(self, home, build, arguments):
        if home.top != self._top:
            return build(*arguments)
        key = (build, frozenset(snapshot(home.top).items()), frozenset(home.env.items()))
        if key not in self._made:
            value, kept = build(*arguments), self._folder / str(len(self._made))
            home.top.rename(kept)
            self._made[key] = kept, home, _copy_for(home, (vars(home), value), home)
        else:
            shutil.rmtree(home.top)
        kept, first_home, made = self._made[key]
        subprocess.run([*_COPY, kept, home.top], check=True)
        attributes, value = _copy_for(home, made, first_home)
        vars(home).update(attributes, written_at=time.monotonic())
        return value


def _copy_for(home, value, first_home):
    """A deep copy that refers to `home` wherever the value refers to `first_home`."""
    return copy.deepcopy(value, {id(first_home): home})
