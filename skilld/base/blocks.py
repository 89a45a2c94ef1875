"""Finds, replaces and removes a marked block in a file that belongs to somebody else.

A block is a BEGIN comment line, a body, and an END comment line. Every byte outside it stays as it is.
"""

import re
from itertools import pairwise, zip_longest
from typing import NamedTuple

from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.text import ENCODING_REMEDY, wide_encoding

# These notes in a block record what was added outside it, so that it can be removed with the block.
_CREATED_FILE_NOTE = "skilld made this file."
_ADDED_LINE_END_NOTE = "skilld ended the line above."


class Markers(NamedTuple):
    """The two comment lines around a block, such as `# BEGIN name` and `# END name`."""

    name: str
    comment_start: str
    comment_end: str = ""

    def comment(self, text: str) -> bytes:
        """Return the text as a comment line."""
        return f"{self.comment_start} {text} {self.comment_end}".rstrip().encode() + b"\n"

    @property
    def begin_line(self) -> bytes:
        return self.comment(f"BEGIN {self.name}")

    @property
    def end_line(self) -> bytes:
        return self.comment(f"END {self.name}")

    def wrap(self, body: bytes) -> bytes:
        """Return a whole block with this body."""
        return self.begin_line + body + self.end_line

    @property
    def pattern(self) -> re.Pattern[bytes]:
        """The pattern of either marker line. Its group `word` is BEGIN or END."""
        start, name, end = (
            re.escape(part.encode()) for part in (self.comment_start, self.name, self.comment_end)
        )
        line_start = rb"(?:^|(?<=\A\xef\xbb\xbf))"  # the first line may follow a byte-order mark
        return re.compile(
            rb"(?m)%s%s (?P<word>BEGIN|END) %s ?%s[ \t\r]*(?:\n|\Z)" % (line_start, start, name, end)
        )


class Block(NamedTuple):
    """One block in the content of a file, as the matches of its two marker lines."""

    begin: re.Match[bytes]
    end: re.Match[bytes]

    @property
    def body(self) -> bytes:
        return self.begin.string[self.begin.end() : self.end.start()]

    @property
    def whole(self) -> bytes:
        """The body together with both marker lines."""
        return self.begin[0] + self.body + self.end[0]


def find_blocks(content: bytes, marker_line: re.Pattern[bytes]) -> list[Block]:
    """Return every block. `marker_line` matches one marker, with BEGIN or END in its group `word`.

    A BEGIN line starts a block only if the very next marker is an END line. So a block whose end
    somebody has deleted is no block, and the user's lines after it are safe.
    """
    return [
        Block(first, second)
        for first, second in pairwise(marker_line.finditer(content))
        if first["word"] == b"BEGIN" and second["word"] == b"END"
    ]


def replace_blocks(content: bytes, marker_line: re.Pattern[bytes], replacement: bytes) -> bytes:
    """Return the content with the replacement in the place of each block, markers included."""
    outside = []
    position = 0
    for block in find_blocks(content, marker_line):
        outside.append(content[position : block.begin.start()])
        position = block.end.end()
    outside.append(content[position:])
    return replacement.join(outside)


def remove_blocks(content: bytes, marker_line: re.Pattern[bytes]) -> bytes:
    return replace_blocks(content, marker_line, b"")


def with_block(path: str, content: bytes | None, markers: Markers, text: str | None) -> bytes | None:
    """Return the content of a file with this text in its one block. If `text` is None, remove the block.

    An existing block keeps its place, and a new one goes at the end. As the content or the result,
    None means that there is no file. Raise if the markers in the file are not exactly one pair.
    """
    if content:
        _check_markers(path, content, markers)
    blocks = find_blocks(content or b"", markers.pattern)
    if not content or not blocks:
        return content if text is None else _append_block(content, markers, text)
    [block] = blocks
    note = _note_in(block, markers)
    if text is not None:
        new_block = block.begin[0] + _body(markers, note, text) + block.end[0]
        return replace_blocks(content, markers.pattern, new_block)
    rest = remove_blocks(content, markers.pattern)
    if note == _ADDED_LINE_END_NOTE and block.end.end() == len(content):
        return rest.removesuffix(b"\n")
    if note == _CREATED_FILE_NOTE and not rest:
        return None
    return rest


def _append_block(content: bytes | None, markers: Markers, text: str) -> bytes:
    if content is None:
        return markers.wrap(_body(markers, _CREATED_FILE_NOTE, text))
    if content and not content.endswith(b"\n"):
        return content + b"\n" + markers.wrap(_body(markers, _ADDED_LINE_END_NOTE, text))
    return content + markers.wrap(_body(markers, None, text))


def _note_in(block: Block, markers: Markers) -> str | None:
    """Return the note on the first line of the block's body, if there is one."""
    for note in (_CREATED_FILE_NOTE, _ADDED_LINE_END_NOTE):
        if block.body.startswith(markers.comment(note)):
            return note
    return None


def _body(markers: Markers, note: str | None, text: str) -> bytes:
    """Return the body of a block: the note, if there is one, and then the text."""
    # A marker in the text itself, as in a file that explains them, would end the block. So it is indented.
    body = markers.pattern.sub(rb" \g<0>", text.encode(errors="replace"))
    return markers.comment(note) + body if note else body


def _check_markers(path: str, content: bytes, markers: Markers) -> None:
    """Raise unless the file can hold a block, and has either no marker or one BEGIN and then one END."""
    if wide_encoding(content):
        message = f"{tilde(path)}:1: it is in UTF-16 or UTF-32, so skilld cannot add its block to it."
        raise SkilldError("bad-block", path, message, ENCODING_REMEDY)
    found = list(markers.pattern.finditer(content))
    if [marker["word"] for marker in found] in ([], [b"BEGIN", b"END"]):
        return
    out_of_turn = (
        each for each, word in zip_longest(found, (b"BEGIN", b"END")) if each and each["word"] != word
    )
    line = content.count(b"\n", 0, next(out_of_turn, found[0]).start()) + 1
    begin, end = markers.begin_line.decode().strip(), markers.end_line.decode().strip()
    remedy = f"Leave one `{begin}` line and after it one `{end}` line, or neither."
    raise SkilldError(
        "bad-block", path, f"{tilde(path)}:{line}: this marker is not one of a single pair.", remedy
    )
