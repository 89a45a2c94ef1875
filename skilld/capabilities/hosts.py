"""Finds the network hosts that a text names. This machine's own addresses do not count."""

import re
from collections.abc import Iterator

from skilld.capabilities import Finding, Kind
from skilld.capabilities.searching import Text, numbered

# With accented, Greek and Cyrillic letters, so that a name which imitates another is shown whole.
_LETTER = "a-zA-Z\u00c0-\u052f"
_NAME = rf"(?:[{_LETTER}0-9_-]{{1,63}}\.){{1,9}}[{_LETTER}][{_LETTER}0-9-]{{1,62}}"
_IP_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}|\[[0-9a-fA-F:]{2,39}\]"
_URL_CHARACTER = r"""[^\s/?#@"'`]"""
# A user's name may come before the host, and so may a placeholder, as in `https://{region}.example.com`.
_IN_URL = re.compile(
    rf"://(?:{_URL_CHARACTER}{{1,200}}@)?(?:{_URL_CHARACTER}{{0,60}}[}}>*]\.)?({_NAME}|{_IP_ADDRESS})"
)
_NO_HOST_SCHEMES = ("file", "s3", "gs", "chrome", "vscode")
# Without a scheme, a name is told from a file's by the command before it and the `/` or `:` after it.
_COMMANDS = ("curl ", "wget ", "ssh ", "scp ", "rsync ", "nc ", "git@")
_COMMAND = re.compile(rf"\b(?:{'|'.join(_COMMANDS)})")
_AS_ARGUMENT = re.compile(
    rf"""(?<=[\s"'@])({_NAME}(?=/|:[\w~/])|{_IP_ADDRESS})|(?<=\w@)({_NAME})(?![\w"'])"""
)
_LOCAL = re.compile(r"127\..*|0\.0\.0\.0|\[::1?\]|.*\.localhost")


def find_hosts(text: Text) -> Iterator[Finding]:
    for line, name in _names(text):
        host = name.lower()
        if not _LOCAL.fullmatch(host):
            yield Finding(Kind.HOST, line, host, host, grave=False)


def _names(text: Text) -> Iterator[tuple[int, str]]:
    for number, url in numbered(_IN_URL.finditer(text.whole)):
        if not text.whole.endswith(_NO_HOST_SCHEMES, 0, url.start()):
            yield number, url[1]
    for number, line in text.lines_with(_COMMANDS):
        if command := _COMMAND.search(line):
            for argument in _AS_ARGUMENT.finditer(line, command.end()):
                yield number, argument[1] or argument[2]
