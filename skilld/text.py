"""Text as people save it, and text that is safe to show."""

import codecs
from collections.abc import Iterable

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_JOINERS = "\u200c\u200d"  # not printable to Python, but part of emoji and of several scripts


def wide_encoding(data: bytes) -> str | None:
    """The UTF-16 or UTF-32 codec that the data is in, if any."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    match [bool(byte) for byte in data[:4]]:
        case [True, False, True, False]:
            return "utf-16-le"
        case [False, True, False, True]:
            return "utf-16-be"
    return None


def decode(data: bytes) -> str:
    """Read a text file whatever its encoding, byte-order mark and line ends."""
    if encoding := wide_encoding(data):
        text = data.decode(encoding, "replace")
    else:
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode(errors="replace")
            # One stray byte in UTF-8 text is damage; no valid sequence at all is a Windows code page.
            if text.replace("\ufffd", "").isascii():
                text = data.decode("cp1252", "replace")
    text = text.lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def printable(text: str) -> str:
    """Spell out every character that a terminal would obey or hide, line ends included."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in _JOINERS else _escape(char) for char in text)


def _escape(char: str) -> str:
    if "\udc80" <= char <= "\udcff":  # a byte of a file name that is not UTF-8
        return f"\\x{ord(char) - 0xDC00:02x}"
    return " " if char in "\xa0\u3000" else char.encode("unicode_escape").decode()


def one_line(text: str) -> str:
    return " ".join(text.split())


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def join_words(items: Iterable[str], last: str = "and") -> str:
    """`a, b and c`."""
    *head, tail = list(items) or [""]
    return f"{', '.join(head)} {last} {tail}" if head else tail


def quote(word: str) -> str:
    """The word as it must be typed in a shell. A leading `~/` stays outside the quotes."""
    import shlex

    return "~/" + shlex.quote(word[2:]) if word.startswith("~/") else shlex.quote(word)


def command_line(command: str, *names: str, **options: str) -> str:
    """Write a skilld command so that it works as typed, also for a name that starts with a hyphen."""
    flags = [
        f"--{flag.rstrip('_')}{'=' if value.startswith('-') else ' '}{quote(value)}"
        for flag, value in options.items()
        if value
    ]
    if any(name.startswith("-") for name in names):
        return " ".join(["skilld", command, *flags, "--", *map(quote, names)])
    return " ".join(["skilld", command, *map(quote, names), *flags])


def nearest(word: str, choices: Iterable[str], most: int = 3, cutoff: float = 0.5) -> list[str]:
    """The closest choice, and any that are nearly as close."""
    import difflib

    by_fold = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(word.casefold(), by_fold, most, cutoff)
    scores = [difflib.SequenceMatcher(None, match, word.casefold()).ratio() for match in matches]
    return [by_fold[match] for match, score in zip(matches, scores, strict=True) if score > scores[0] - 0.15]


def did_you_mean(word: str, choices: Iterable[str], otherwise: str) -> str:
    """A remedy for a misspelt word."""
    matches = nearest(word, choices)
    return f"Did you mean {join_words(matches, 'or')}?" if matches else otherwise
