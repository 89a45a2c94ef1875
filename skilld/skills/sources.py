"""Decides which source wins each name."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from skilld.base.git import conflicts
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, warning
from skilld.base.requests import Why, exactly
from skilld.base.text import ENCODING_REMEDY
from skilld.config import Root
from skilld.config.policy import Policy
from skilld.skills import Entry, Flaw, Source, State

_EFFECTIVE = State.EFFECTIVE  # looking up a member is slow before Python 3.12


class Sources:
    """Every source in the roots, each with its state."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = tuple(entries)  # in root order, then by path

    @cached_property
    def _by_name(self) -> dict[str, list[Entry]]:
        index: dict[str, list[Entry]] = {}
        for entry in self.entries:
            for name in {entry.source.name.casefold(), entry.source.link.casefold()}:
                index.setdefault(name, []).append(entry)
        return index

    @cached_property
    def all(self) -> list[Source]:
        return [entry.source for entry in self.entries]

    @property
    def effective(self) -> list[Source]:
        """The sources that won their names."""
        return [source for source, state, _ in self.entries if state is _EFFECTIVE]

    def called(self, name: str) -> list[Entry]:
        """Return the entries that have this name or link name, ignoring case."""
        return list(self._by_name.get(name.casefold(), ()))

    def problems(self) -> list[Problem]:
        """Return the warnings about effective sources, and about different skills of one name in one root."""
        problems = [_problem_from_warnings(source) for source in self.effective if source.warnings]
        if shadowed_in_own_root := [
            entry
            for entry in self.entries
            if entry.shadowed_by and entry.shadowed_by.root is entry.source.root and entry.source.linkable
        ]:
            from skilld.skills.duplicates import duplicate_names  # most passes save this import

            present = set(self.effective)  # a winner that is held cannot be read
            problems += duplicate_names(
                entry for entry in shadowed_in_own_root if entry.shadowed_by in present
            )
        return problems


def _problem_from_warnings(source: Source) -> Problem:
    """Return one problem that lists all the warnings of a source."""
    if source.flaw == Flaw.CONFLICT:
        code, remedy = "merge-conflict", Remedy(conflicts.REMEDY)
    elif not source.linkable:
        code, remedy = "skill-in-root", Remedy("It is not linked. Move it into a folder of its own.")
    elif source.flaw == Flaw.ENCODING:
        code, remedy = "frontmatter", Remedy(ENCODING_REMEDY)
    else:
        code = "frontmatter"
        remedy = Remedy("See which agents skip it, and why", Why(exactly(source.name)))
    return warning(code, source.path, f"{tilde(source.file)}: {'; '.join(source.warnings)}.", remedy)


def resolve(
    roots: Sequence[Root], sources: Iterable[Source], held: Iterable[Source], policy: Policy
) -> Sources:
    """Return the sources, of which the first enabled one of each name wins that name.

    Those of shared plugins come after all the roots.
    `held` are sources that cannot be read just now. They keep their names, but get no entry.
    """
    rank = {root.name: index for index, root in enumerate(roots)}
    present = {source.path: source for source in sources}
    candidates = [*present.values(), *(source for source in held if source.path not in present)]
    # A source that cannot be linked must not take a name away from one that can.
    candidates.sort(
        key=lambda source: (
            not source.linkable,
            rank.get(source.root.name, len(rank)),
            not source.folder_matches_name,
            source.path,
        )
    )
    by_name: dict[str, Source] = {}
    by_link: dict[str, Source] = {}
    entries = []
    disabled, disabled_sources = policy.disabled, policy.disabled_sources
    for source in candidates:
        name, link = source.name.casefold(), source.link.casefold()
        if name in disabled or link in disabled or source.path in disabled_sources:
            entry = Entry(source, State.DISABLED)
        elif winner := by_name.get(name) or by_link.get(link):
            entry = Entry(source, State.SHADOWED, winner)
        else:
            by_name[name] = by_link[link] = source
            entry = Entry(source, _EFFECTIVE)
        if source.path in present:
            entries.append(entry)
    entries.sort(
        key=lambda entry: (
            not entry.source.linkable,
            rank.get(entry.source.root.name, len(rank)),
            entry.source.path,
        )
    )
    return Sources(entries)


def effective_or_first(entries: Sequence[Entry]) -> Source:
    """Return the source that a name stands for, of the entries that have that name."""
    return next((entry for entry in entries if entry.state is State.EFFECTIVE), entries[0]).source
