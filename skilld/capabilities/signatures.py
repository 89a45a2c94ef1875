"""Tells the Base64 that a signed skill carries, as in a Sigstore bundle, from Base64 that hides a text.

It looks only at the form of the data, and verifies no signature.
"""

import base64
import json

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
