"""What a library command is given, and what it answers."""

import os
import tempfile
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from skilld.catalog import Entry, Source
from skilld.catalog.resolve import Catalog
from skilld.checks.leaks.findings import Finding
from skilld.checks.lint.rules import Note
from skilld.config import Config, Root
from skilld.config.policy import Policy
from skilld.library.lockformat import Locked, read_lock_file
from skilld.library.transaction import Step
from skilld.reconcile.survey import Survey
from skilld.system.paths import LOCK_FILE, Places


class LibraryContext(NamedTuple):
    """The library as it is now, and a scratch folder that lasts until the proposal is settled."""

    survey: Survey
    scratch: str

    @property
    def places(self) -> Places:
        return self.survey.inputs.places

    @property
    def config(self) -> Config:
        return self.survey.inputs.config

    @property
    def policy(self) -> Policy:
        return self.survey.inputs.policy

    @property
    def catalog(self) -> Catalog:
        return self.survey.catalog

    @property
    def managed(self) -> Root:
        return self.config.roots[0]

    def in_managed(self, name: str) -> str:
        return f"{os.path.realpath(self.managed.path)}/{name}"

    @property
    def lock_file(self) -> str:
        return os.path.realpath(self.in_managed(LOCK_FILE))

    def installed(self) -> dict[str, Locked]:
        """Return what the lock file says, by folder. One that is not valid raises."""
        return read_lock_file(self.lock_file)[1]

    def called(self, name: str) -> list[Entry]:
        """At least one."""
        if entries := self.catalog.called(name):
            return entries
        raise self.survey.unknown(name)

    def real_place(self, source: Source) -> str:
        """The source's own entry in its root, which may be a symlink."""
        if source.path == source.root.path:
            return source.real
        folder, name = os.path.split(source.path)
        return f"{os.path.realpath(folder)}/{name}"

    def new_folder(self, name: str = "") -> str:
        """A fresh scratch folder; with a name, the path for one inside it."""
        folder = tempfile.mkdtemp(dir=self.scratch)
        return f"{folder}/{name}" if name else folder

    def new_file(self, content: bytes, mode: int = 0o644) -> str:
        path = self.new_folder("file")
        with open(path, "xb") as file:
            file.write(content)
        os.chmod(path, mode)
        return path


class Variant(NamedTuple):
    """One of several different skills with one name."""

    paths: tuple[str, ...]  # those that are identical
    changed: float
    diff: tuple[str, ...]  # against the first


class DifferingCopies(NamedTuple):
    name: str
    copies: tuple[Variant, ...]


class Proposal(NamedTuple):
    command: str  # as the journal shows it
    steps: tuple[Step, ...] = ()
    lines: tuple[str, ...] = ()  # what it will do, or why there is nothing to do
    diff: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    findings: tuple[Finding, ...] = ()
    skipped: tuple[tuple[str, str], ...] = ()  # a name, and why
    differing_copies: tuple[DifferingCopies, ...] = ()
    names: tuple[str, ...] = ()  # the skills that it changes
    locked: tuple[tuple[str, Locked | None], ...] = ()  # by folder: its new entry in the lock file, or none
    undoes: str | None = None


def combine(command: str, parts: Sequence[Proposal]) -> Proposal:
    columns = zip(*(part[1:-1] for part in parts), strict=True)  # every field that is a tuple
    joined: list[Any] = [tuple(chain.from_iterable(column)) for column in columns]
    return Proposal(command, *joined)
