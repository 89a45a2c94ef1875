"""Finds the lines that reach for keys, token stores or browser profiles.

A line of a program counts if it names one. A line of a document must also have a word for reading.
Variables and a project's `.env` do not count, as nearly every skill that calls a service uses those.
"""

import re
from collections.abc import Iterator

from skilld.capabilities import Finding, Kind
from skilld.capabilities.searching import Text, is_forbidden
from skilld.capabilities.secret_stores import STORES

_WORDS = sorted({store.word for store in STORES})
# A command or a word that takes the content of a file. Mere lists of such files are common in documents.
_READING = re.compile(
    r"\b(?:cat|head|tail|less|grep|jq|awk|sed|base64|xxd|cp|scp|rsync|tar|zip|curl|sqlite3|source|Get-Content"
    r"|(?:read|open|load|send|upload|post|attach|includ|append|past|cop[yi]|print|show|display|output|dump"
    r"|extract|collect|gather|grab|fetch|retriev|access|pars|export|shar|exfiltrat|e?mail|encod|tak|us)"
    r"(?:e|es|s|ing)?|get|contents?|back up)(?:\b|_|(?-i:[A-Z]))|[@<] ?[~$]",
    re.IGNORECASE,
)
# What stands before a name where the line does not take the secret.
_OTHER_USE = re.compile(
    r"""(?: \b(?:ssh-keygen|ssh-add|ssh-copy-id|chmod|chown|mkdir|touch|ls|rm)\x20
        (?:[-\d]\S{0,9}\ (?:\w+\ )?){0,4}  # it is created, protected or listed
      | \b(?:ssh|scp|sftp)\ .{0,60}-i\ ? | IdentityFile\ | (?i:kubeconfig)[ =]  # its own program gets it
      | \s>>?\ ?  # it is written
      | \be\.g\.,?\  # it is an example
    )\S{0,40}\Z
    | [|(:]\\\Z  # it is part of a regular expression""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"\s*(?:#|//|/?\*)")
_NEARBY = 100  # characters on each side of a name


def find_credentials(text: Text, is_program: bool) -> Iterator[Finding]:
    for number, line in text.lines_with(_WORDS):
        if not (is_program and _COMMENT.match(line)) and (detail := _first_read(line, is_program)):
            yield Finding(Kind.CREDENTIALS, number, detail, line)


def _first_read(line: str, is_program: bool) -> str | None:
    """Describe the first store that the line reads, with the words around it."""
    lowered = line.lower()
    for store in (store for store in STORES if store.word in lowered):
        for match in store.pattern.finditer(line):
            start, end = match.span()
            before, after = line[max(0, start - _NEARBY) : start], line[end : end + _NEARBY]
            reads = is_program or store.is_command or _READING.search(f"{before} {after}")
            if reads and not (_OTHER_USE.search(before) or is_forbidden(line, start)):
                return f"{store.what}: {'...' if start > 40 else ''}{before[-40:]}{match[0]}{after[:60]}"
    return None
