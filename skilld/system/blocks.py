"""A marked block in somebody else's file. Everything outside the markers stays byte for byte."""

import re
from typing import NamedTuple

from skilld.problems import SkilldError
from skilld.system.paths import tilde
from skilld.text import wide_encoding

# What had to be added beside the block is noted in it, so that it can go again with the block.
_MADE_THE_FILE = "skilld made this file."
_ENDED_THE_LINE = "skilld ended the line above."


class Markers(NamedTuple):
    name: str
    opening: str  # of a comment
    closing: str = ""

    def line(self, text: str) -> bytes:
        return f"{self.opening} {text} {self.closing}".rstrip().encode() + b"\n"

    @property
    def pattern(self) -> re.Pattern[bytes]:
        opening, name, closing = (
            re.escape(part.encode()) for part in (self.opening, self.name, self.closing)
        )
        return re.compile(
            rb"(?m)(?:^|(?<=\A\xef\xbb\xbf))%s (BEGIN|END) %s ?%s[ \t\r]*(?:\n|\Z)" % (opening, name, closing)
        )


def with_block(path: str, content: bytes | None, markers: Markers, text: str | None) -> bytes | None:
    """The file with this text in its block, or for None without the block. None is no file."""
    found = _find(path, content or b"", markers)
    if not found and text is None:
        return content
    if found and content:
        before, after = content[: found[0].start()], content[found[1].end() :]
        begin, end, inside = found[0][0], found[1][0], content[found[0].end() : found[1].start()]
        notes = [note for note in (_MADE_THE_FILE, _ENDED_THE_LINE) if inside.startswith(markers.line(note))]
    else:
        before, after = content or b"", b""
        begin, end = markers.line(f"BEGIN {markers.name}"), markers.line(f"END {markers.name}")
        notes = [_MADE_THE_FILE] if content is None else [_ENDED_THE_LINE] * (before[-1:] not in b"\n")
        before += b"\n" * (_ENDED_THE_LINE in notes)
    if text is None:
        rest = before.removesuffix(b"\n") if _ENDED_THE_LINE in notes and not after else before + after
        return None if _MADE_THE_FILE in notes and not rest else rest
    # A marker in the text itself, as in a file that explains them, would end the block.
    body = markers.pattern.sub(rb" \g<0>", text.encode(errors="replace"))
    return before + begin + b"".join(map(markers.line, notes)) + body + end + after


def _find(path: str, content: bytes, markers: Markers) -> list[re.Match[bytes]]:
    if encoding := wide_encoding(content):
        message = f"{tilde(path)}:1: it is in {encoding.upper()}, so no block can be kept in it."
        raise SkilldError("bad-block", path, message, "Save it as UTF-8.")
    found = list(markers.pattern.finditer(content))
    for number, match in enumerate(found):
        if number > 1:
            fault = "there is a marker after the end of the block"
        elif match[1] != (b"BEGIN", b"END")[number]:
            fault = "the block begins twice" if number else "the block ends before it begins"
        elif len(found) == 1:
            fault = "the block begins and never ends"
        else:
            continue
        line = content.count(b"\n", 0, match.start()) + 1
        pair = (markers.line(f"{word} {markers.name}").decode().strip() for word in ("BEGIN", "END"))
        remedy = "Leave one `{}` line and after it one `{}` line, or neither.".format(*pair)
        raise SkilldError("bad-block", path, f"{tilde(path)}:{line}: {fault}.", remedy)
    return found
