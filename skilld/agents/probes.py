"""How an agent's program is started, and how it is asked which skills it loads."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from skilld.agents.settings import Choices


class Setting(NamedTuple):
    """What a start of the agent can use."""

    cwd: str
    log: str  # a file that the agent may write; its content becomes `Reply.log`
    cache: str  # a folder that is kept until the agent's program changes
    # The rest is given only to measure what its model gets.
    url: str = ""  # of the stand-in model
    prompt: str = ""
    choices: Choices = Choices({}, {})
    version: str = ""  # of the program, if the agent's versions differ and it is known
    runs_hooks: bool = False  # for a scratch home that has skilld's prompt hook, and no skill


class Start(NamedTuple):
    """How to run the agent's program, so that it lists its skills or sends a prompt to the stand-in model."""

    arguments: tuple[str, ...]
    variables: Mapping[str, str] = {}  # added to its environment
    files: Mapping[str, Mapping[str, Any]] = {}  # settings, by their path from the agent's own folder
    requests: tuple[object, ...] = ()  # sent to its standard input, each as one line of JSON
    # The program stops when its input ends, so the input must stay open until it has answered.
    needs_open_input: bool = False
    # The program tries to reach other addresses, so it may be started only in a private network.
    needs_private_network: bool = False
    server: tuple[str, ...] = ()  # the arguments of a server that must run meanwhile
    ready: tuple[str, ...] = ()  # those of a command that is repeated until it prints `ready_text`
    ready_text: str = ""


class Reply(NamedTuple):
    """The raw output of the agent's program."""

    stdout: str
    stderr: str = ""
    log: str = ""


class Loaded(NamedTuple):
    """A skill that the agent says it has loaded."""

    name: str
    path: str | None = None  # the path of its SKILL.md
    folder: str | None = None  # if the agent gives no path: the end of the path of its skills folder
    tokens: int | None = None
    doubt: str = ""  # why the agent may not offer it to the model, although it is loaded


class Answer(NamedTuple):
    """What a reply says, in the same form for every agent."""

    skills: tuple[Loaded, ...]  # without the agent's built-in skills, if it marks them
    complaints: Mapping[str, str] = {}  # the agent's error messages, by the path of the SKILL.md
    total: int | None = None  # how many skills it says it loaded, listed or not
    version: str | None = None


class Probe(NamedTuple):
    """How to ask one agent which skills it loads, and how to read its reply."""

    program: str
    ask: Callable[[Setting], Start]
    # It must raise for a reply that it does not understand. Any exception will do.
    read: Callable[[Reply], Answer]
    # The reply does not mark built-in skills, so a second run without skills must find out which they are.
    lists_built_in_skills: bool = False
    # Started in a project, the program also lists that project's skills, as a target with `cwd` needs.
    lists_project_skills: bool = False
    # If other programs have the same name: a part of the real path that shows this one to be the agent.
    package: str = ""
    no_skills_with: tuple[str, ...] = ()  # the environment variables that make it load no skill at all


def json_lines(text: str) -> Iterator[dict[str, Any]]:
    """Yield each line that is a JSON object. Other lines are skipped, as agents also print notices."""
    for line in text.split("\n"):
        if line.startswith("{"):
            try:
                yield json.loads(line)
            except ValueError:
                continue


def json_list(text: str) -> list[Any]:
    """Parse a JSON list. Raise if the text is anything else."""
    content = json.loads(text)
    if not isinstance(content, list):
        raise TypeError("not a list")
    return content
