"""Turns text into what is indexed and searched for: the stems of its words."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, groupby, pairwise

# These say nothing about a subject, and are left out.
_EMPTY_WORDS = """
    a about above after again all already also always am an and another any anything are aren as at be because
    been before being below between both but by can cannot could d did didn do does doesn doing don done down
    during each either else even ever every few for from further get gets getting give going got had has have
    having he help her here him his how however i if in instead into is isn it its itself just keep know let
    like ll look m make makes making many may me might more most much must my need needs no nor not now of off
    ok okay on once one only onto or other our ours out over own per please rather re really s same see shall
    she should since so some something still such sure t take tell than thank thanks that the their them then
    there these they thing things think this those though through to too try trying under until up us use used
    uses using ve very via want wants was way we well were what when where whether which while who whose why
    will with within without won would yes yet you your
    帮我 请帮 一下 一个 这个 那个 我们 我的 什么 怎么 如何 可以 需要 使用
"""
# Any request to a coding agent may have these, so they count for less.
_EVERYDAY_WORDS = """
    add ahead allow argument bug call case change check class code comment continue default empty error
    example fail file fine fix function good great handle hello hi issue lgtm line list method missing morning
    move name new next number object old option output pass path print problem proceed remove rename return
    revert right run set show sorry sound start stop string support time type undo update value variable
    version wait work write wrong
"""
# Each ending comes with the letters that must remain. FTS5's own stemmer makes `excel` of `excellence`.
_ENDINGS = {"ation": 5, "ating": 5, "ated": 5, "ate": 5, "ing": 3, "ed": 3, "ion": 5, "ment": 5, "e": 3}
_LONGEST_WORD = 40
_SIGNS_TO_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))


def fold(text: str) -> str:
    """Return the text in lower case, and without accents."""
    if text.isascii():
        return text.lower()
    parted = unicodedata.normalize("NFKD", text).casefold()
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", parted))


def is_unspaced(text: str) -> bool:
    """Tell whether the text starts in Chinese, Japanese or Korean, where no space need end a word."""
    return text >= "\u2e80"


def stems(text: str) -> list[str]:
    """Return the stems of the words that mean something, in their order. Each has only letters and digits."""
    spelled = fold(text).replace("c++", "cpp").replace("c#", "csharp")
    # This takes half the time of a search for `\w+`, which counts when a library is indexed.
    spaced = re.sub(r"[^\0-\x7f\w]", " ", spelled).encode().translate(_SIGNS_TO_SPACES).decode()
    return list(chain.from_iterable(map(_stems_of_run, spaced.split())))


def importance(stem: str) -> float:
    """Return how much a word of a request counts, whatever the library holds."""
    if is_unspaced(stem):
        return 0.15 if _is_hiragana(stem[0]) else 0.7
    return 0.5 if stem in _EVERYDAY or stem.isdigit() else 1


def _is_hiragana(character: str) -> bool:
    """Japanese writes its grammar in this script."""
    return "\u3041" <= character <= "\u309f"


def _script(character: str) -> tuple[bool, bool]:
    return is_unspaced(character), _is_hiragana(character)


@lru_cache(maxsize=8192)
def _stems_of_run(run: str) -> tuple[str, ...]:
    return tuple(_stem(word[:_LONGEST_WORD]) for word in _split(run) if word not in _EMPTY)


def _split(run: str) -> Iterator[str]:
    """Yield the words in a run of letters. Without spaces, each two characters count as one."""
    if run.isascii():
        yield run
        return
    for (unspaced, hiragana), characters in groupby(run, _script):
        part = "".join(characters)
        if unspaced and len(part) > 1:
            yield from map("".join, pairwise(part))
        elif not hiragana:
            yield part


def _stem(word: str) -> str:
    if len(word) < 4 or not word.isalpha():
        return word
    if word[-2] not in "su":
        word = word.removesuffix("s")
    for ending, fewest in _ENDINGS.items():
        if word.endswith(ending) and len(word) - len(ending) >= fewest:
            word = word.removesuffix(ending)
    if len(word) > 3 and word[-1] == word[-2]:
        return word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word


_EMPTY = frozenset(_EMPTY_WORDS.split())
_EVERYDAY = frozenset(map(_stem, _EVERYDAY_WORDS.split()))
