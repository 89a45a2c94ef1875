"""What another feature adds to a pass."""

from collections.abc import Mapping
from typing import NamedTuple

from skilld.catalog import Source
from skilld.problems import Problem


class Contribution(NamedTuple):
    # By a source's path: what the home targets get in its place. None withdraws it.
    instead: Mapping[str, Source | None] = {}
    links: Mapping[str, tuple[Source, ...]] = {}  # further wanted links, by a project folder's real path
    files: Mapping[str, str] = {}  # to generate in skilld's own folder
    absent: frozenset[str] = frozenset()  # real paths to hold, and never to create
    problems: tuple[Problem, ...] = ()
