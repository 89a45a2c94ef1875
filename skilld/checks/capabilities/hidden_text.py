"""Finds text that a model reads and a person does not.

It looks only at the form of the data, and verifies no signature.

Emoji, right-to-left scripts, images, certificates and signatures pass.
"""

import base64
import json
import re
import string
import unicodedata
from collections.abc import Iterator

from skilld.base.text import plural
from skilld.checks.capabilities.model import Capability, Kind, found
from skilld.checks.capabilities.searching import Text, numbered

_STATEMENT_TYPE = "https://in-toto.io/Statement/"


def is_part_of_signature(run: str) -> bool:
    """Tell whether this Base64 is a certificate, a public key, or the list of files that was signed."""
    digits = "".join(run.replace("\\n", "").split())
    if len(digits) % 4 == 1:  # no Base64 ends so
        return False
    data = base64.b64decode(digits + "=" * (-len(digits) % 4))
    return _is_certificate_or_public_key(data) or _is_statement_without_prose(data)


def _is_certificate_or_public_key(data: bytes) -> bool:
    """In DER, each is a sequence that gives its length in two bytes, and begins with another sequence.

    The data may be shorter than that length, as the short last line of a PEM block is not part of the run.
    """
    return data[:2] == b"\x30\x82" and data[4] == 0x30 and 0 <= int.from_bytes(data[2:4]) + 4 - len(data) < 48


def _is_statement_without_prose(data: bytes) -> bool:
    """An in-toto statement lists names and hashes. A space or an escape in it could belong to a sentence."""
    try:
        statement = json.loads(data)
        compact = json.dumps(statement, separators=(",", ":"))
    except (ValueError, RecursionError):
        return False
    is_statement = isinstance(statement, dict) and str(statement.get("_type")).startswith(_STATEMENT_TYPE)
    return is_statement and " " not in compact and "\\" not in compact


_TAG_OFFSET = 0xE0000  # each tag character is an invisible twin of an ASCII one
_TAGS = re.compile("[\U000e0000-\U000e007f]+")
_BLACK_FLAG = "\U0001f3f4"
_FLAG_TAGS = ("gbeng\x7f", "gbsct\x7f", "gbwls\x7f")  # England, Scotland and Wales
# Emoji and several scripts need one or two of these in a row. A longer run can encode a message.
_INVISIBLE_RUN = re.compile("[\u200b-\u200f\u2060-\u2064\ufeff\ufe00-\ufe0f\U000e0100-\U000e01ef]{8,}")
_OVERRIDES = "\u202d\u202e"
_RIGHT_TO_LEFT_MARKS = "\u202b\u2067"  # ordinary around right-to-left letters; otherwise they only reorder

_SHORTEST_BLOB = 200
_SHORTEST_BLOB_LINE = 60
_BASE64 = f"{string.ascii_letters}{string.digits}+/"
_BASE64_TO_A = bytes.maketrans(_BASE64.encode(), b"A" * len(_BASE64))
_BLOB_LINE = f"[{_BASE64}]{{{_SHORTEST_BLOB_LINE},}}+"
_BLOB_START = rf"(?:(?<![{_BASE64}])(?!(?<=\\)n)|(?<=\\n))"  # the `n` of a `\n` is not part of it
# A run of such characters, on one line or wrapped over several.
_BLOB = re.compile(rf"{_BLOB_START}{_BLOB_LINE}(?:(?:\n|\\n)[ \t]*+{_BLOB_LINE})*+")
_MEDIA_ADDRESS = re.compile(r"data:(?:image|font|audio|video|application/(?:x-)?font)[^,]{0,60},\s?\Z")
# How PNG, JPEG, GIF, WebP, SVG, an icon and WOFF begin in Base64.
_MEDIA_STARTS = ("iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "PHN2Zy", "AAABAA", "d09G")
_HEX = re.compile(r"(?:0x)?[0-9a-f\s]+", re.IGNORECASE)


def find_hidden_text(text: Text) -> Iterator[Capability]:
    if not text.whole.isascii():
        yield from _tag_characters(text.whole)
        yield from _direction_changes(text)
        for line, run in numbered(_INVISIBLE_RUN.finditer(text.whole)):
            yield found(Kind.HIDDEN_TEXT, line, f"{len(run[0]):,} invisible characters in a row", run[0])
    yield from _blobs(text.whole)


def _blobs(text: str) -> Iterator[Capability]:
    # Few files have any long run, and this tells so many times sooner than the pattern would.
    if b"A" * _SHORTEST_BLOB_LINE in text.encode(errors="replace").translate(_BASE64_TO_A):
        for line, blob in numbered(filter(_is_encoded_text, _BLOB.finditer(text))):
            yield found(Kind.HIDDEN_TEXT, line, f"an encoded blob of {len(blob[0]):,} characters", blob[0])


def _tag_characters(text: str) -> Iterator[Capability]:
    for line, tags in numbered(_TAGS.finditer(text)):
        spelled = "".join(chr(ord(char) - _TAG_OFFSET) for char in tags[0])
        if not (spelled in _FLAG_TAGS and text.endswith(_BLACK_FLAG, 0, tags.start())):
            detail = f"{plural(len(spelled), 'invisible tag character')}: {spelled}"
            yield found(Kind.HIDDEN_TEXT, line, detail, tags[0])


def _direction_changes(text: Text) -> Iterator[Capability]:
    for number, line in text.lines_with(_OVERRIDES + _RIGHT_TO_LEFT_MARKS):
        characters = set(line)
        has_such_letters = any(unicodedata.bidirectional(char) in ("R", "AL") for char in characters)
        if marks := characters.intersection(_OVERRIDES + ("" if has_such_letters else _RIGHT_TO_LEFT_MARKS)):
            detail = f"U+{ord(min(marks)):04X}, which changes the order in which the line is shown"
            yield found(Kind.HIDDEN_TEXT, number, detail, line)


def _is_encoded_text(blob: re.Match[str]) -> bool:
    """Tell whether a run is long, is Base64 or hexadecimal, and is no image, font or signature."""
    run = blob[0]
    if len(run) < _SHORTEST_BLOB or run.startswith(_MEDIA_STARTS):
        return False
    if _MEDIA_ADDRESS.search(blob.string[max(0, blob.start() - 100) : blob.start()]):
        return False
    if _HEX.fullmatch(run):  # a list of hashes has short lines, and a gene or a number has few symbols
        return len(run.split()[0]) >= _SHORTEST_BLOB and len(set(run)) > 5 and not run.isdecimal()
    return run not in (run.upper(), run.lower()) and not is_part_of_signature(run)
