"""Finds the skills that are about the same thing, by the angle between their weightiest words."""

import heapq
import math
import sqlite3
from collections import Counter, defaultdict

from skilld.index import ranking
from skilld.index.words import importance

_LEAST_WEIGHT = 0.75  # of a word in the name or the description, or of one that the body keeps repeating
_MOST_WORDS = 40  # that are compared of each skill
_LEAST_LIKENESS = 0.45
_IMAGINED_SKILLS = 20  # are added to the library, as a few real ones cannot tell which words are rare
# A skill is compared only with a few skills for each of its first words, so the work grows linearly.
_LEADING_WORDS = 5
_SKILLS_FOR_A_WORD = 10


class Likeness:
    """Compares the indexed skills that have these ids."""

    def __init__(self, db: sqlite3.Connection, rowids: set[int]) -> None:
        every = ranking.weighty_words(db, _LEAST_WEIGHT)
        weights = {rowid: words for rowid, words in every.items() if rowid in rowids}
        counts = Counter(word for words in weights.values() for word in words)
        worth = {
            word: importance(word) * math.log((len(weights) + _IMAGINED_SKILLS) / (count + 1))
            for word, count in counts.items()
        }
        self._vectors: dict[int, dict[str, float]] = {}  # each has the length 1, and its largest word first
        holders = defaultdict(list)
        for rowid, words in weights.items():
            sizes = ((weight**2 * worth[word], word) for word, weight in words.items())
            largest = sorted(sizes, reverse=True)[:_MOST_WORDS]
            length = math.hypot(*(size for size, _ in largest))
            self._vectors[rowid] = {word: size / length for size, word in largest}
            for size, word in largest:
                holders[word].append((size / length, rowid))
        self._holders = {
            word: [rowid for _, rowid in heapq.nlargest(_SKILLS_FOR_A_WORD, sized)]
            for word, sized in holders.items()
        }

    def _between(self, one: int, other: int) -> float:
        ones, others = self._vectors[one], self._vectors[other]
        return math.fsum(ones[word] * others[word] for word in ones.keys() & others.keys())

    def similar_to(self, rowid: int) -> list[tuple[float, int]]:
        """Return the likeness and the id of the skills that are similar to this one, the closest first."""
        leading = list(self._vectors.get(rowid, ()))[:_LEADING_WORDS]
        others = {other for word in leading for other in self._holders[word]} - {rowid}
        compared = ((self._between(rowid, other), other) for other in others)
        return sorted((each for each in compared if each[0] >= _LEAST_LIKENESS), reverse=True)

    def groups(self) -> list[list[int]]:
        """Return groups in which each skill is similar to every other, the closest first."""
        pairs = [(size, one, other) for one in self._vectors for size, other in self.similar_to(one)]
        groups: list[list[int]] = []
        group_of: dict[int, list[int]] = {}
        for _, one, other in sorted(pairs, reverse=True):
            member, joining = (one, other) if one in group_of else (other, one)
            if joining in group_of:
                continue
            if member not in group_of:
                groups.append(group_of.setdefault(member, [member]))
            group = group_of[member]
            # Without this, chains of neighbours would join unrelated skills.
            if all(self._between(joining, each) >= _LEAST_LIKENESS for each in group[:_SKILLS_FOR_A_WORD]):
                group.append(joining)
                group_of[joining] = group
        return groups
