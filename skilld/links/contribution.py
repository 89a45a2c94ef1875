"""The values by which another feature, such as slimming or workspaces, adds links and files to a pass."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from skilld.base.paths import within_any
from skilld.base.problems import Problem
from skilld.skills import Source

T = TypeVar("T")
Content = bytes | str | None  # a file's bytes, a symlink's text, or nothing at all


class CheckoutFolder(NamedTuple):
    """A folder that gets a checkout's skills."""

    agent: str
    anchor: str  # a pass may create folders below this one, but never this one itself
    checkouts: tuple[str, ...]
    held: bool = False  # the checkout cannot be read just now, so its links stay as they are

    def recognises(self, name: str, text: str) -> bool:
        """Tell whether a link of this name and text is one that skilld makes for these checkouts.

        A link that git tracks is relative, and so is never one of them.
        """
        folder, _, skill = text.rstrip("/").rpartition("/")
        return (
            text.startswith("/")
            and within_any(text, self.checkouts)
            and folder.endswith(("/skills", "/skills-optional"))
            and (name == skill or name.startswith(f"{skill}."))
        )


class Rewrite(NamedTuple):
    """A change to one file or symlink that is not a skill's link."""

    path: str
    old: Content
    new: Content
    anchor: str  # folders may be created below this one, but never this one itself
    is_generated: bool = False  # it lies in skilld's own folder, where nobody else writes

    @property
    def action(self) -> str:
        if self.old is None:
            return "created"
        return "removed" if self.new is None else "updated"


class Contribution(NamedTuple):
    """All that one feature adds to a pass."""

    shells: Mapping[str, Source] = {}  # by a source's path: the trigger shell that is linked in its place
    links: Mapping[str, tuple[Source, ...]] = {}  # further wanted links, by a folder's real path
    checkout_folders: Mapping[
        str, CheckoutFolder
    ] = {}  # the folders that get a checkout's skills, by real path
    files: Mapping[str, str] = {}  # path -> text, to generate in skilld's own folder
    rewrites: tuple[Rewrite, ...] = ()
    leftovers: tuple[str, ...] = ()  # the temporary files of rewrites that were interrupted
    hidden: Mapping[str, tuple[str, ...]] = {}  # by folder: generated entries that git must not show
    held: frozenset[str] = frozenset()  # links to these paths stay, and so do generated files there
    absent: frozenset[str] = frozenset()  # real paths to leave alone, and never to create
    projects: frozenset[str] = frozenset()  # the real top of each project or checkout that it writes in
    watched: frozenset[str] = frozenset()  # single entries that it depends on, for the daemon to watch
    listed: frozenset[str] = frozenset()  # likewise, real folders in which any entry matters
    problems: tuple[Problem, ...] = ()
    being_fixed: frozenset[tuple[str, str]] = frozenset()  # the problems that a command is fixing now
    one_off: bool = False  # no later pass will know of it, so what it hides from git must stay hidden
    details: tuple[object, ...] = ()  # for the feature's own commands; a pass does not read them


def join(parts: Iterable[Contribution]) -> Contribution:
    """Combine several contributions into one."""
    whole = Contribution()
    for part in parts:
        whole = Contribution(
            shells={**whole.shells, **part.shells},
            links=_concatenated(whole.links, part.links),
            checkout_folders={**whole.checkout_folders, **part.checkout_folders},
            files={**whole.files, **part.files},
            rewrites=whole.rewrites + part.rewrites,
            leftovers=tuple(dict.fromkeys(whole.leftovers + part.leftovers)),
            hidden=_concatenated(whole.hidden, part.hidden),
            held=whole.held | part.held,
            absent=whole.absent | part.absent,
            projects=whole.projects | part.projects,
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
