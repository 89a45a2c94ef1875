"""Turns the bytes of a file into text, and formats text for messages."""

import io
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

# This is how `json.loads` tells the Unicode encodings apart. It needs no byte-order mark and never takes
# valid UTF-8 for something else. The libraries that guess encodings can, and would slow down every command.
from json import detect_encoding
from typing import IO, NamedTuple, Self, TypeVar

T = TypeVar("T")
Mask = Callable[[str], str]  # hides the secrets in an excerpt from a skill

BYTES_PER_TOKEN = 3  # this is how Claude counts its list of skills
ENCODING_REMEDY = "Save it as UTF-8."
_JOINERS = "\u200c\u200d"  # not printable to Python, but part of emoji and of several scripts
_SPECIAL_SPACES = "\xa0\u3000"
_LONGEST_PATTERN = 4096


class MinorLine(str):
    """A line of a preview or a diff that adds little to those around it, so that the page can put it away."""


class Batch(NamedTuple):
    """The words around the number of skills, in the heading of a short preview."""

    verb: str
    rest: str
    is_scanned: bool = False  # the skills were read for what they can do, so that each needs its own line


class SkillLine(str):
    """The first line about one skill in a preview. Among several of one batch, a row takes its place."""

    batch: Batch
    name: str
    remark: str
    covered: Collection[str]  # the lines below it that the row sums up

    def as_row(self, batch: Batch, name: str, remark: str = "", covered: Collection[str] = ()) -> Self:
        self.batch, self.name, self.remark, self.covered = batch, name, remark, covered
        return self


def decode(data: bytes) -> str:
    """Return the text of a file in UTF-8, UTF-16 or UTF-32, with Unix line ends and no byte-order mark.

    Bytes that cannot be read become U+FFFD. `encoding_fault` tells whether that happens.
    """
    text = data.decode(detect_encoding(data), "replace").lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text  # that search is quicker


def decode_in_pieces(file: IO[bytes], size: int) -> Iterator[str]:
    """Yield the text of a file as `decode` reads it, in pieces of whole lines, unless one is too long."""
    encoding = detect_encoding(file.read(4))
    file.seek(0)
    reader = io.TextIOWrapper(file, encoding, "replace")
    while piece := reader.read(size):
        yield piece + reader.readline(size)


def encoding_fault(data: bytes) -> str | None:
    """Return why `decode` cannot read the data correctly, for use in a message, or None if it can."""
    try:
        data.decode(detect_encoding(data))
    except UnicodeDecodeError as failure:
        line = failure.object.count(b"\n", 0, failure.start) + 1
        return f"it is not UTF-8 (line {line})"
    return None


def wide_encoding(data: bytes) -> str | None:
    """Return the encoding if the data is UTF-16 or UTF-32, and so must not be edited as UTF-8."""
    encoding = detect_encoding(data)
    return None if encoding.startswith("utf-8") else encoding


def printable(text: str) -> str:
    """Return the text with an escape for each character that a terminal would obey or hide, or a line end."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in _JOINERS else _escape(char) for char in text)


def _escape(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # a byte of a file name that is not UTF-8
        return f"\\x{ord(char) - 0xDC00:02x}"
    return " " if char in _SPECIAL_SPACES else char.encode("unicode_escape").decode()


def one_line(text: str) -> str:
    """Return the text with each run of white space, line ends included, replaced by one space."""
    return " ".join(text.split())


def estimate_tokens(text: str) -> int:
    """Return about how many tokens the text costs."""
    return round(len(text.encode(errors="replace")) / BYTES_PER_TOKEN)


def plural(count: int, noun: str) -> str:
    """Return the count with its noun, such as `1 skill` or `1,200 skills`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def join_words(items: Iterable[str], last: str = "and") -> str:
    """Join the items as in a sentence, such as `a, b and c`."""
    *head, tail = list(items) or [""]
    return f"{', '.join(head)} {last} {tail}" if head else tail


def some_of(items: Sequence[str], most: int = 3) -> str:
    """Join the first few items as `join_words` does, and count the rest, as in `a, b, c and 9 more`."""
    more = [f"{len(items) - most:,} more"] if len(items) > most else []
    return join_words([*items[:most], *more])


def quote(word: str) -> str:
    """Return the word as it must be typed in a shell. A leading `~/` stays outside the quotes."""

    return "~/" + shlex.quote(word[2:]) if word.startswith("~/") else shlex.quote(word)


def nearest(word: str, choices: Iterable[str], most: int = 3, cutoff: float = 0.5) -> list[str]:
    """Return the choice that is most like the word, and any that are nearly as similar. Case is ignored."""
    import difflib  # slow to import, and needed only after a typing mistake

    by_fold = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), by_fold, most, cutoff)
    scores = [difflib.SequenceMatcher(None, match, word.casefold()).ratio() for match in matches]
    return [by_fold[match] for match, score in zip(matches, scores, strict=True) if score > scores[0] - 0.15]


def did_you_mean(word: str, choices: Iterable[str], otherwise: T) -> str | T:
    """Return a remedy that suggests the choices nearest to a misspelled word, or `otherwise` if none is."""
    matches = nearest(word, choices)
    return f"Did you mean {join_words(matches, 'or')}?" if matches else otherwise


def matches_shell_pattern(text: str, pattern: str) -> bool:
    """Match with `*`, `?` and `[...]`, heeding case. A pattern that is longer than any path matches nothing.

    The time to compile a pattern can grow with the square of its length.
    """
    return len(pattern) <= _LONGEST_PATTERN and fnmatchcase(text, pattern)
