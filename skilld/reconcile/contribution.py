"""What another feature adds to a pass."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from skilld.catalog import Source
from skilld.problems import Problem
from skilld.system.paths import within_any

T = TypeVar("T")
Content = bytes | str | None  # a file's bytes, a symlink's text, or nothing at all


class CheckoutFolder(NamedTuple):
    """A folder that gets a checkout's skills."""

    agent: str
    anchor: str  # the folder is made only below this one, which a pass never makes
    checkouts: tuple[str, ...]
    held: bool = False  # the checkout cannot be read just now, so its links stay as they are

    def recognises(self, name: str, text: str) -> bool:
        """A link that git tracks is relative, and so never one of these."""
        folder, _, skill = text.rstrip("/").rpartition("/")
        return (
            text.startswith("/")
            and within_any(text, self.checkouts)
            and folder.endswith(("/skills", "/skills-optional"))
            and (name == skill or name.startswith(f"{skill}."))
        )


class Rewrite(NamedTuple):
    """A change to one file outside skilld's own folders."""

    path: str
    old: Content
    new: Content
    anchor: str

    @property
    def action(self) -> str:
        return "created" if self.old is None else "removed" if self.new is None else "updated"


class Contribution(NamedTuple):
    # By a source's path: what the home targets get in its place. None withdraws it.
    instead: Mapping[str, Source | None] = {}
    links: Mapping[str, tuple[Source, ...]] = {}  # further wanted links, by a project folder's real path
    claims: Mapping[str, CheckoutFolder] = {}
    files: Mapping[str, str] = {}  # to generate in skilld's own folder
    rewrites: tuple[Rewrite, ...] = ()
    leftovers: tuple[str, ...] = ()  # of rewrites that were cut off
    hidden: Mapping[str, tuple[str, ...]] = {}  # by folder: generated entries that git must not show
    held: frozenset[str] = frozenset()  # links to these paths stay, and so do generated files there
    absent: frozenset[str] = frozenset()  # real paths to leave alone, and never to create
    watched: frozenset[str] = frozenset()  # single entries that it depends on
    listed: frozenset[str] = frozenset()  # real folders in which any entry matters
    problems: tuple[Problem, ...] = ()
    being_fixed: frozenset[tuple[str, str]] = frozenset()  # the problems that a command is fixing now
    one_off: bool = False  # no later pass will know of it, so what it hides from git must stay hidden
    details: tuple[object, ...] = ()  # for the feature's own commands; a pass does not read them


def join(parts: Iterable[Contribution]) -> Contribution:
    """Combine several contributions into one."""
    whole = Contribution()
    for part in parts:
        whole = Contribution(
            instead={**whole.instead, **part.instead},
            links=_concatenated(whole.links, part.links),
            claims={**whole.claims, **part.claims},
            files={**whole.files, **part.files},
            rewrites=whole.rewrites + part.rewrites,
            leftovers=tuple(dict.fromkeys(whole.leftovers + part.leftovers)),
            hidden=_concatenated(whole.hidden, part.hidden),
            held=whole.held | part.held,
            absent=whole.absent | part.absent,
            watched=whole.watched | part.watched,
            listed=whole.listed | part.listed,
            problems=whole.problems + part.problems,
            being_fixed=whole.being_fixed | part.being_fixed,
            one_off=whole.one_off or part.one_off,
            details=whole.details + part.details,
        )
    return whole


def _concatenated(
    one: Mapping[str, tuple[T, ...]], other: Mapping[str, tuple[T, ...]]
) -> dict[str, tuple[T, ...]]:
    return {key: one.get(key, ()) + other.get(key, ()) for key in (*one, *other)}
