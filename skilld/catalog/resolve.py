"""Decides which source wins each name."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skilld.catalog import Entry, Source, State
from skilld.config import Root
from skilld.paths import tilde
from skilld.policy import Policy
from skilld.problems import Problem, warning

_EFFECTIVE = State.EFFECTIVE  # looking up a member is slow before Python 3.12


class Catalog(NamedTuple):
    entries: tuple[Entry, ...]  # in root order, then by path

    @property
    def effective(self) -> list[Source]:
        return [source for source, state, _ in self.entries if state is _EFFECTIVE]

    def called(self, name: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.source.is_called(name)]

    def problems(self) -> list[Problem]:
        return [
            warning(
                "frontmatter" if source.linkable else "skill-in-root",
                source.path,
                f"{tilde(source.file)}: {'; '.join(source.warnings)}.",
                "See which agents skip it, and how to mend it:  skilld check lint"
                if source.linkable
                else "It is not linked. Move it into a folder of its own.",
            )
            for source in self.effective
            if source.warnings
        ]


def resolve(
    roots: Sequence[Root], sources: Iterable[Source], held: Iterable[Source], policy: Policy
) -> Catalog:
    """`held` are sources that cannot be read just now. They keep their names, and get no entry."""
    rank = {root.name: index for index, root in enumerate(roots)}
    present = {source.path: source for source in sources}
    contenders = [*present.values(), *(source for source in held if source.path not in present)]
    # One that cannot be linked must not take a name away from one that can.
    contenders.sort(key=lambda source: (not source.linkable, rank[source.root.name], source.path))
    by_name: dict[str, Source] = {}
    by_link: dict[str, Source] = {}
    entries = []
    disabled, disabled_sources = policy.disabled, policy.disabled_sources
    for source in contenders:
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
    return Catalog(tuple(entries))
