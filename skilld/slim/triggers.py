"""Reads the trigger words that a user types, and suggests words that tell a skill from the others."""

import functools
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from skilld.base.text import one_line

_SUGGESTED_WORDS = 3
_NAME_WEIGHT = 2  # a word of the name counts as much as this many words at the start of the description
_HALF_WEIGHT_AT = 12  # a description starts with its subject, so its later words count less
_SEPARATORS = re.compile("[,;\n\N{FULLWIDTH COMMA}\N{FULLWIDTH SEMICOLON}\N{IDEOGRAPHIC COMMA}]")
_HAN = "\u3400-\u9fff"
_WORD = re.compile(rf"[{_HAN}]+|[^\W_{_HAN}]+(?:\.js\b|[+#]+)?")
_CONTRACTION = re.compile(r"\b\w+n['\u2019]t\b|['\u2019]\w{1,2}\b")
_ENDING = re.compile(r"(?<=\w{3})(?:ies|ing|es|ed|ly|(?<!s)s|e|y)$")


def split_words(text: str) -> list[str]:
    """Return the different words of a list that has English or Chinese separators."""
    return list(dict.fromkeys(filter(None, map(one_line, _SEPARATORS.split(text)))))


class TriggerSuggester:
    """Ranks a skill's words by TF-IDF: those that it has early and often, and that few other skills have."""

    def __init__(self, names_and_descriptions: Iterable[tuple[str, str]]) -> None:
        texts = {f"{name} {description}" for name, description in names_and_descriptions}
        self._skill_count = len(texts)
        self._skills_per_stem = Counter(stem for text in texts for stem in set(map(_stem, _words(text))))

    def suggest(self, name: str, description: str) -> list[str]:
        """Return up to three words, best first. A skill that says almost nothing may get only its name."""
        weighted: list[tuple[str, float]] = [(word, _NAME_WEIGHT) for word in _words(name)]
        for position, word in enumerate(_words(description)):
            weighted.append((word, 1 / (1 + position / _HALF_WEIGHT_AT)))
        scores: dict[str, float] = {}
        spellings: dict[str, str] = {}
        for word, weight in weighted:
            stem = _stem(word)
            spellings.setdefault(stem, word)
            scores[stem] = scores.get(stem, 0) + weight * self._rarity(stem)
        best = sorted(scores, key=lambda stem: -scores[stem])[:_SUGGESTED_WORDS]
        words = [spellings[stem] for stem in best]
        return words if len(words) > 1 else list(dict.fromkeys([name[:40].lower(), *words]))

    def _rarity(self, stem: str) -> float:
        return math.log((self._skill_count + 1) / max(1, self._skills_per_stem[stem]))


def _words(text: str) -> Iterator[str]:
    """Yield the words that could be trigger words, in lower case."""
    for token in text.lower().split():
        yield from _words_in_token(token)


@functools.cache  # most tokens stand in many descriptions
def _words_in_token(token: str) -> tuple[str, ...]:
    words: list[str] = []
    for word in _WORD.findall(_CONTRACTION.sub("", token)):
        if _is_chinese(word):
            words += (piece for piece in _common_chinese().split(word) if 2 <= len(piece) <= 8)
        elif 2 <= len(word) <= 30 and not word.isdigit() and _stem(word) not in _common_stems():
            words.append(word)
    return tuple(words)


def _is_chinese(word: str) -> bool:
    return re.match(f"[{_HAN}]", word) is not None


@functools.cache
def _stem(word: str) -> str:
    """Return the word without a common English ending, so that `merge` and `merging` count as one."""
    return "use" if word in ("uses", "used", "using") else _ENDING.sub("", word)


def _common_words() -> list[str]:
    with open(os.path.join(os.path.dirname(__file__), "common-words.txt"), encoding="utf-8") as file:
        return [word for line in file if not line.startswith("#") for word in line.split()]


@functools.cache
def _common_stems() -> frozenset[str]:
    return frozenset(map(_stem, _common_words()))


@functools.cache
def _common_chinese() -> re.Pattern[str]:
    longest_first = sorted(filter(_is_chinese, _common_words()), key=len, reverse=True)
    return re.compile("|".join(longest_first))
