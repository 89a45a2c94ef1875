"""Warns when one root has different skills of one name, of which the agents get only one."""

from collections.abc import Iterable, Iterator

from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, RemedyStep, warning
from skilld.base.requests import Disable, exactly
from skilld.base.text import join_words
from skilld.skills import Entry, Source
from skilld.skills.tree import read_tree


def duplicate_names(shadowed: Iterable[Entry]) -> Iterator[Problem]:
    """Yield one warning for each name. `shadowed` are the entries that lost to a source of their own root."""
    losers: dict[Source, list[Source]] = {}
    for source, _, winner in shadowed:
        if winner and _differ(winner.real, source.real):
            losers.setdefault(winner, []).append(source)
    for winner, others in losers.items():
        rest = join_words(tilde(source.path) for source in others)
        yield warning(
            "duplicate-name",
            winner.name,
            f"Root {winner.root.name} has different skills called {winner.name}. "
            f"The agents get {tilde(winner.path)}, and not {rest}.",
            Remedy(
                "Remove or rename all but one.",
                RemedyStep(
                    "To use the next one instead",
                    Disable(exactly(winner.name), winner.root.name),
                    button="Use the next one instead",
                ),
            ),
        )


def _differ(one: str, other: str) -> bool:
    """Tell whether two skills differ in their content. One that cannot be read counts as different."""
    try:
        return read_tree(one).identities() != read_tree(other).identities()
    except OSError:
        return True
