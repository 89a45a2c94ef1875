"""How an agent is asked what it loads, and what it answers."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple


class ProbeFolders(NamedTuple):
    """Where a probe runs."""

    cwd: str
    log: str  # a scratch file that the agent may write, and that comes back in the reply
    cache: str  # a folder that lasts as long as this build of the agent


class Question(NamedTuple):
    arguments: tuple[str, ...]
    variables: Mapping[str, str] = {}
    settings: Mapping[str, object] = {}  # its settings.json
    requests: tuple[object, ...] = ()  # one JSON line each on its standard input


class Reply(NamedTuple):
    stdout: str
    stderr: str = ""
    log: str = ""


class Loaded(NamedTuple):
    name: str
    path: str | None = None  # of its SKILL.md
    folder: str | None = None  # without a path: how the skills folder that it came from ends
    tokens: int | None = None
    doubt: str = ""  # why it may not be offered although it is loaded


class Answer(NamedTuple):
    skills: tuple[Loaded, ...]  # without the agent's own, where it marks them
    complaints: Mapping[str, str] = {}  # the path of a SKILL.md -> the agent's own words
    total: int | None = None  # how many it says it loaded, listed or not
    version: str | None = None


class Probe(NamedTuple):
    program: str
    ask: Callable[[ProbeFolders], Question]
    # May raise anything for a reply in another format. A reply that it cannot vouch for must raise.
    read: Callable[[Reply], Answer]
    keeps_listening: bool = False  # it drops its work when its input ends, so that stays open
    mixes_in_its_own: bool = False  # so a second run, with no skills, must tell them apart


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """The JSON objects among the lines. Agents print notices in between."""
    for line in text.split("\n"):
        if line.startswith("{"):
            try:
                yield json.loads(line)
            except ValueError:
                continue


def json_list(text: str) -> list[Any]:
    content = json.loads(text)
    if not isinstance(content, list):
        raise TypeError("not a list")
    return content
