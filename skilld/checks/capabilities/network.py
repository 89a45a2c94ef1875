"""Finds the hosts that a text names, and the commands that run what they download."""

import re
from collections.abc import Iterator

from skilld.checks.capabilities.model import Capability, Kind, found
from skilld.checks.capabilities.searching import Text, numbered, unless_forbidden

WORDS = (
    *("curl", "wget", "iwr", "irm ", "invoke-webrequest", "invoke-restmethod", "downloadstring"),
    *("urlopen", "urlretrieve", "requests.get", "httpx.get", "fetch(", "run http", "deno run"),
)
_DOWNLOADER = r"(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)(?:\.exe)?"
_DOWNLOAD_CALL = r"\b(?:urlopen|requests\.get|httpx\.get|fetch)\("
_SHELL = r"(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell)"
_INTERPRETER = r"(?:python[\d.]{0,5}|node|ruby|perl|php)"
_FOLDER = r"(?:/[\w/]{1,30}/)?"

_DOWNLOAD = re.compile(rf"\b{_DOWNLOADER}\s", re.IGNORECASE)
_ADDRESS = re.compile(r"\w\.\w|[/$<{]|URL")  # without one, as in "curl | sh", the words only name the idea
# What reads its program from a pipe. `python -m json.tool` and `sh format.sh` read only data from it.
_PIPE_TO_RUNNER = re.compile(
    rf"""\|\s{{0,20}}
    (?:(?:sudo|{_FOLDER}env|-u\ \w{{1,30}}|-\w{{1,9}}|\w{{1,40}}=\S{{0,99}})\s{{1,9}}){{0,6}}{_FOLDER}
    (?: (?:{_SHELL}|"?\$SHELL"?)(?![\w-]|\.\w|\s{{1,9}}(?:-c\b|[\w./$-]{{1,99}}\.sh\b))
      | {_INTERPRETER}(?=\s{{1,9}}(?:-|to|and|first)(?!\S)|\s{{0,9}}(?:\Z|["');#&>]|[.,](?!\S)))
      | iex\b | Invoke-Expression\b )
    (?:\s{{1,9}}-[^;"')]{{0,200}})?  # with its arguments""",
    re.IGNORECASE | re.VERBOSE,
)
# The download stands inside the command that runs it, as in `bash <(curl URL)`.
_RUN_OF_DOWNLOAD = re.compile(
    rf"""(?: (?:\b(?:{_SHELL}|{_INTERPRETER})\s{{1,9}}-\w{{0,3}}[ce]|\beval)
        \s{{1,9}}["']?(?:\$\(|`)\s?{_DOWNLOADER}\s
      | (?:\b(?:{_SHELL}|{_INTERPRETER}|source)|(?<!\S)\.)\s{{1,9}}(?:<\s)?<\(\s?{_DOWNLOADER}\s
      | \b(?:iex|Invoke-Expression)\b[^|;]{{0,80}}?(?:\b{_DOWNLOADER}\s|\.DownloadString\()
      | \b(?:exec|eval)\([\w.( ]{{0,60}}?{_DOWNLOAD_CALL}
      | \b(?:deno|uv|pipx)\ run\ (?:-\S{{1,40}}\ ){{0,6}}https?://
    )[^`]{{0,300}}""",
    re.IGNORECASE | re.VERBOSE,
)
_RUN_OF_FILE = re.compile(
    rf"""(?: \b(?:{_SHELL}|{_INTERPRETER}|source|chmod\ (?:[ua]?\+x|7\d\d))
        \ (?:-\w{{1,20}}\ (?:Bypass\ )?){{0,4}}
      | (?:^|&&?|;|\bsudo)\ *(?=\.?[/\\]) )
    ["']?([\w./\\~${{}}-]{{2,99}})""",
    re.MULTILINE | re.VERBOSE,
)
# A download that is kept under a name: in a variable, or by Python in a file.
_NAMED_DOWNLOAD = re.compile(
    rf"""\b(\w{{1,40}})\ ?=\ ?(?:["']?\$\(\s?{_DOWNLOADER}\s|[\w.( ]{{0,40}}?{_DOWNLOAD_CALL})
      | \burlretrieve\([^,]{{1,200}},\ ?["']?([\w./-]{{1,99}})""",
    re.VERBOSE,
)
# What runs a text or a file that is given by such a name.
_RUN_OF_NAME = re.compile(
    rf"""(?<![.\w])(?:eval|exec|iex|{_SHELL}\ -c)[ (]{{1,2}}(?:await\ )?["'${{]{{0,3}}(\w{{1,40}})
      | \b(?:echo|printf)\ [^|\n]{{0,9}}?\$\{{?(\w{{1,40}})\}}?"?\ ?\|\ ?{_SHELL}\b
      | \b(?:subprocess\.\w{{1,12}}|os\.system)\([\["'f]{{0,3}}(?:(?:{_SHELL}|{_INTERPRETER})["', ]{{1,5}})?
        ([\w./-]{{1,99}})""",
    re.VERBOSE,
)
_SAVES_FILE = re.compile(r"\bwget\s|\s-\w{0,6}[oO]\b|--output\b|--remote-name\b|-OutFile\b|\s>")
_COMMAND = re.compile(r"(?:[^`&|]|&(?!&)|\|(?!\|))++")  # up to a backtick, `&&` or `||`
# How far after a download the command that runs its file is looked for.
_NEARBY_LINES = 6
_NEARBY_CHARACTERS = 400


def find_download_runs(text: Text) -> Iterator[Capability]:
    for number, line in text.lines_with(WORDS):
        following = "\n".join(
            each[:_NEARBY_CHARACTERS] for each in text.lines[number : number + _NEARBY_LINES]
        )
        for start, command in _runs_in(line, following):
            yield unless_forbidden(found(Kind.DOWNLOAD_RUN, number, command, command), line, start)


def _runs_in(line: str, following: str) -> Iterator[tuple[int, str]]:
    """Yield the start and the words of each such command in a line. `following` is the next few lines."""
    for run in _RUN_OF_DOWNLOAD.finditer(line):
        yield run.start(), run[0]
    for named in _NAMED_DOWNLOAD.finditer(line):
        later = f"{line[named.end() : named.end() + _NEARBY_CHARACTERS]}\n{following}"[:_NEARBY_CHARACTERS]
        for run in _RUN_OF_NAME.finditer(later):
            if (run[1] or run[2] or run[3]) == (named[1] or named[2]):
                yield named.start(), f"{line[named.start() :][:_NEARBY_CHARACTERS]}, then {run[0]}"
                break
    for command in _COMMAND.finditer(line):
        download = _DOWNLOAD.search(line, *command.span())
        address = download and _ADDRESS.search(line, download.end(), command.end())
        if not (download and address):
            continue
        start = download.start()
        if pipe := _PIPE_TO_RUNNER.search(line, address.end(), command.end()):
            yield start, line[start : pipe.end()]
            continue
        saving = line[start : command.end()].partition(";")[0]
        rest = line[start + len(saving) : start + len(saving) + _NEARBY_CHARACTERS]
        if run_of_file := _run_of_saved_file(saving, f"{rest}\n{following}"[:_NEARBY_CHARACTERS]):
            yield start, f"{saving.rstrip()}, then {run_of_file}"


def _run_of_saved_file(download: str, later: str) -> str | None:
    """Return the command in the later text that runs a file which this download saves."""
    if not _SAVES_FILE.search(download):
        return None
    names = set(re.split(r"""[\s/\\"'=>]""", download)[1:]) - {""}
    runs = (
        run for run in _RUN_OF_FILE.finditer(later) if re.split(r"[/\\]", run[1].rstrip("."))[-1] in names
    )
    return next((run[0].lstrip("&; ") for run in runs), None)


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
_NETWORK_COMMAND = re.compile(rf"\b(?:{'|'.join(_COMMANDS)})")
_AS_ARGUMENT = re.compile(
    rf"""(?<=[\s"'@])({_NAME}(?=/|:[\w~/])|{_IP_ADDRESS})|(?<=\w@)({_NAME})(?![\w"'])"""
)
_LOCAL = re.compile(r"127\..*|0\.0\.0\.0|\[::1?\]|.*\.localhost")


def find_hosts(text: Text) -> Iterator[Capability]:
    for line, name in _names(text):
        host = name.lower()
        if not _LOCAL.fullmatch(host):
            yield found(Kind.HOST, line, host, host, grave=False)


def _names(text: Text) -> Iterator[tuple[int, str]]:
    for number, url in numbered(_IN_URL.finditer(text.whole)):
        if not text.whole.endswith(_NO_HOST_SCHEMES, 0, url.start()):
            yield number, url[1]
    for number, line in text.lines_with(_COMMANDS):
        if command := _NETWORK_COMMAND.search(line):
            for argument in _AS_ARGUMENT.finditer(line, command.end()):
                yield number, argument[1] or argument[2]
