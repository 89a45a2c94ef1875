"""Masks what a report quotes from a skill, so that it repeats no secret and no private pattern's match."""

import functools
import os
import re
from collections.abc import Iterable, Iterator

from skilld.base.files import Stamp, stamp_of
from skilld.base.problems import InputError
from skilld.checks.leaks import secrets
from skilld.checks.leaks.patterns import Patterns

HIDDEN = "***"
_PATTERNS_INVALID = f"{HIDDEN} (hidden, as the patterns file is not valid)"
_BY_ITS_PLACE = re.compile(secrets.BY_ITS_PLACE)
# A mask may err on the safe side, so these take values that the leak check spares as too short or too plain.
_IN_A_COMMAND = re.compile(
    r"""(?x)
      :// (?: [^\s/:@$<{]{1,100} : (?P<password> [^\s/@$<{]{1,200} ) | (?P<user> [\w-]{16,200} ) ) @
    | (?: \s-u | --user ) [ =] ["']? [^\s:]{0,100} : (?P<option> [^\s"'$<{]{1,200} )
    | [?&] [\w-]{1,40} = (?P<query> (?= [\w.~%-]*\d ) [\w.~%-]{16,} )
    """
)


def mask(text: str, patterns: Patterns | None = None, more: Iterable[tuple[int, int]] = ()) -> str:
    """Return the text with `***` for each secret, each match of the patterns, and each span in `more`."""
    # All look at the text as it is, as masking one could break up a match of another.
    spans = [*_secrets_in(text), *(patterns.spans(text) if patterns else ()), *more]
    pieces: list[str] = []
    position = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start > position or not pieces:
            pieces += (text[position:start], HIDDEN)
        position = max(position, end)
    return "".join((*pieces, text[position:]))


def mask_with_file(text: str, patterns_file: str | None) -> str:
    """Mask with the patterns in this file. Some of the machines that share a config may lack it."""
    if not (patterns_file and os.path.lexists(patterns_file)):
        return mask(text)
    patterns = _patterns(patterns_file, stamp_of(patterns_file))
    return mask(text, patterns) if patterns else _PATTERNS_INVALID


@functools.lru_cache(maxsize=1)
def _patterns(file: str, _: Stamp | None) -> Patterns | None:
    try:
        return Patterns(file)
    except InputError:
        return None


def _secrets_in(text: str) -> Iterator[tuple[int, int]]:
    for detector in secrets.DETECTORS:
        for match in filter(detector.is_leak, detector.pattern.finditer(text)):
            groups = match.groupdict()
            if detector.rule is secrets.PRIVATE_KEY:
                yield match.end(), len(text)
            else:
                yield match.span(next((name for name in ("value", "quoted", "bare") if groups.get(name)), 0))
    for match in _BY_ITS_PLACE.finditer(text):
        is_scheme = match["value"].lower() == "bearer"
        if (match["header"] and not is_scheme) or re.fullmatch(r"(?=.*\d)[^/]{8,}", match["value"]):
            yield match.span("value")
    yield from (match.span(match.lastgroup or 0) for match in _IN_A_COMMAND.finditer(text))
