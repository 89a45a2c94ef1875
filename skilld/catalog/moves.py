"""Tells which new skill folder is an old one that was moved or renamed."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple


class SkillMarks(NamedTuple):
    """What a skill is recognised by in another place. An empty value matches nothing."""

    digest: str  # SHA-256 of its SKILL.md
    name: str = ""
    description: str = ""


_MARKS_IN_ORDER: tuple[Callable[[SkillMarks], str], ...] = (
    lambda marks: marks.digest,
    lambda marks: marks.name.casefold(),
    lambda marks: marks.description,
)


def match_moves(
    gone: Mapping[str, SkillMarks], new: Mapping[str, SkillMarks], other_descriptions: Iterable[str]
) -> dict[str, str]:
    """Return the new path of each skill that has moved, by its old path.

    A skill has moved if one with the same SKILL.md, or else the same name, or else the same description
    has appeared. A description that a skill which stayed has too is no evidence.
    """
    if not (gone and new):
        return {}
    common = set(other_descriptions)
    new = {
        path: marks._replace(description="") if marks.description in common else marks
        for path, marks in new.items()
    }
    moves: dict[str, str] = {}
    for mark_of in _MARKS_IN_ORDER:
        taken = set(moves.values())
        candidates = defaultdict(list)
        for path, marks in new.items():
            if path not in taken and mark_of(marks):
                candidates[mark_of(marks)].append(path)
        for path, marks in gone.items():
            if path not in moves and candidates[mark_of(marks)]:
                moves[path] = candidates[mark_of(marks)].pop(0)
    return moves
