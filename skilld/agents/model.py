"""The types that describe one agent: its folders, its records, its prompt hook and its switches."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from skilld.agents.context import Recipe
from skilld.agents.plugins import Plugin, PluginFormat
from skilld.agents.probes import Probe
from skilld.agents.quirks import Quirks
from skilld.agents.settings import Switch, read_settings, value_at
from skilld.base.paths import absolute, real_path
from skilld.base.text import matches_shell_pattern
from skilld.index import LOAD

_LOADING = rf"""(?mx) (?:^|[;&|(]) \s* (?:\S+/|\S+\ -P\ -m\ )? {re.escape(LOAD)} \ +
    (?P<quote>['"]?) (?P<name>[^\s'";&|<>()]+) (?P=quote) \ * (?=$|[;&|)]|\d?>)"""


class Call(NamedTuple):
    """One use of a skill in a conversation."""

    skill: object  # the name as it is in the record; its type has not been checked
    id: object = None  # equal for all copies of one call


class Records(NamedTuple):
    """Conversations that are stored as one file each, with one JSON object on each line."""

    patterns: tuple[str, ...]  # globs below the agent's own folder
    clues: tuple[bytes, ...]  # only a line that contains one of these is parsed
    calls: Callable[[dict[str, Any]], Iterable[Call]]  # may raise for a record of another shape
    complete: bool = True  # False if the model can use a skill and leave no such record


class Tables(NamedTuple):
    """The tables in which one version of an agent stores its conversations. Times are in milliseconds."""

    name: str  # of a table that only this version creates
    sessions: str  # a query for each session's id, folder, first time and last time
    records: str  # a query for the session, message id, time and JSON of each record that may hold a call
    calls: Callable[[dict[str, Any]], Iterable[Call]]  # a call's id need only be unique in its message


class Database(NamedTuple):
    """Conversations that are stored in SQLite."""

    file: str  # below XDG_DATA_HOME
    versions: tuple[Tables, ...]  # oldest first; after an upgrade the file has the tables of several


class Totals(NamedTuple):
    """The counts that an agent keeps of the calls of skills, even after it has deleted their records."""

    calls: Mapping[str, int]  # by the name that was called
    last_calls: Mapping[str, float]  # the Unix time, by that name
    since: float | None  # when it began to count


def texts_of(content: object) -> list[str]:
    """Return the texts in a message's content, which is a string or a list of parts. Skip tool results."""
    if isinstance(content, str):
        return [content]
    parts = content if isinstance(content, list) else ()
    return [part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str)]


def skill_expanded_in(text: str) -> str | None:
    """Return the skill that Qwen or OpenCode put into this text for `/NAME`, by the name of its folder."""
    found = re.search(
        r"^Base directory for this skill: (.+)\n(?:Important: |Relative paths )", text, re.MULTILINE
    )
    return os.path.basename(found[1].rstrip("/")) if found else None


def skills_read_by(arguments: object) -> set[str]:
    """Return the folder's name of each SKILL.md that the arguments of a tool call name."""
    return set(re.findall(r"/([^/]+)/SKILL\.md", str(arguments)))


def files_read_by(arguments: object) -> set[str]:
    """As above, for an agent with a tool for skills. Its read is a call only of an on-demand skill."""
    return {f"{name}/SKILL.md" for name in skills_read_by(arguments)}


def skills_loaded_by(arguments: object) -> set[str]:
    """Return each skill that a shell tool's call prints with `skilld load`. Other files do not count."""
    command = arguments.get("command") if isinstance(arguments, dict) else None
    return {found["name"] for found in re.finditer(_LOADING, command)} if isinstance(command, str) else set()


class Environment(NamedTuple):
    """A home, and the variables that move an agent's folders."""

    home: str
    variables: Mapping[str, str]
    on_path: Collection[str] = ()  # the names of the agents whose programs are on the PATH

    def path(self, relative: str) -> str:
        """Return a path inside the home."""
        return f"{self.home.rstrip('/')}/{relative}"

    def moved(self, variable: str) -> str | None:
        """Return the folder that the environment variable names, or None if it is not set."""
        value = self.variables.get(variable)
        return absolute(value, self.home) if value else None

    def listed(self, variable: str) -> list[str]:
        """Return the folders that the environment variable names, with commas between them."""
        paths = map(str.strip, self.variables.get(variable, "").split(","))
        return [absolute(path, self.home) for path in paths if path]

    def is_on(self, variable: str) -> bool:
        """Tell whether the environment variable has a value that agents take for yes."""
        return self.variables.get(variable, "").lower() in ("1", "true", "yes", "on")

    def xdg_config(self, relative: str) -> str:
        """Return a path inside XDG_CONFIG_HOME, which is `~/.config` by default."""
        return os.path.join(self.moved("XDG_CONFIG_HOME") or self.path(".config"), relative)

    @property
    def common(self) -> str:
        """The skills folder that most agents read."""
        return self.path(".agents/skills")

    @property
    def claude(self) -> str:
        """The folder in which other agents look for Claude's skills. CLAUDE_CONFIG_DIR does not move it."""
        return self.path(".claude/skills")


class Folders(NamedTuple):
    """The folders of one agent."""

    home: str  # where it keeps its own files
    private: str | None  # its own skills folder, if it has one
    also: tuple[str, ...] = ()  # other skills folders that it reads
    other_homes: tuple[str, ...] = ()  # where other versions of it keep their files
    always: tuple[str, ...] = ()  # those of its skills folders that are filled even if it reads a filled one

    @classmethod
    def at(cls, home: str, *also: str) -> "Folders":
        """Return the folders of an agent whose own skills folder is `skills` inside `home`."""
        return cls(home, os.path.join(home, "skills"), also)

    @property
    def reads(self) -> tuple[str, ...]:
        """Every skills folder that the agent reads."""
        return (self.private, *self.also) if self.private else self.also


class Evidence(StrEnum):
    """How an agent's folders are known."""

    RUN = "run"  # the agent was run, and loaded skills from them
    DOCUMENTED = "documented"  # its own documentation or source gives them
    REPORTED = "reported"  # its users or other skill managers give them


class Addition(NamedTuple):
    """An item in a list of a JSON file. Without keys, it is the whole text of a file of skilld's own."""

    file: str  # below the agent's own folder
    keys: tuple[str, ...]
    item: object


class Approval(NamedTuple):
    """The user's consent to a hook, which only they may give."""

    how: str  # a sentence
    is_given: Callable[..., bool]  # from the agent's own folder, and the hook's place in its settings
    test_flag: str  # runs a hook without it, for a scratch home


class PromptHook(NamedTuple):
    """What skilld adds to an agent's settings, and what keeps that from running."""

    additions: Callable[[str], Sequence[Addition]]  # for the hook's command; the hook itself comes first
    off_by: tuple[str, str, bool]  # the settings file, the key and the value that switch all hooks off
    reads: bool = False  # whether it may read a skill's file unasked, and so needs no `skilld load`
    approval: Approval | None = None
    project_switches: Mapping[str, str] = {}  # a project's files that switch skills off, each with its key
    sign: str = ""  # a variable that the agent sets for the commands of its model

    def is_switched_off(self, home: str) -> bool:
        file, key, value = self.off_by
        return value_at(read_settings(f"{home}/{file}"), key) is value


def command_hook(file: str, event: str, command: str) -> Addition:
    """Return a hook in the form that most agents take."""
    return Addition(file, ("hooks", event), {"hooks": [{"type": "command", "command": command}]})


def _has_name_or_pattern(switch: Switch, name: str, _: Folders) -> bool:
    return matches_shell_pattern(name, switch.skill) if "*" in switch.skill else name == switch.skill


class Agent(NamedTuple):
    """Everything that skilld knows about one agent."""

    name: str  # as it is written in the config and on the command line
    title: str  # as it is shown to the user
    folders: Callable[[Environment], Folders]
    evidence: Evidence = Evidence.RUN
    variables: tuple[str, ...] = ()  # the environment variables that `folders` reads
    reserved: tuple[str, ...] = ()  # names in its skills folder that the agent itself uses
    never_loads: tuple[str, ...] = ()  # dot-folders in its skills folder that it is known to skip
    default: bool = False  # whether it is served even when it is not installed
    detectable: bool = True  # False if files in its folder may well be another program's
    not_its_own: tuple[str, ...] = ()  # how the names start of entries in its folder that are another agent's
    falls_back: bool = False  # whether its private folder is filled when `~/.agents/skills` lacks some skills
    known_by_link: bool = False  # whether it names a skill after its folder, and not its frontmatter
    ignores_links: bool = False  # whether it skips a skill folder that is a symlink, and so needs copies
    project: str = ""  # its skills folder in a project, if it reads one
    quirks: Quirks = Quirks()
    hook: PromptHook | None = None  # how it gets suggestions
    probe: Probe | None = None  # how to ask it which skills it loads
    recipe: Recipe | None = None  # how to measure what its model gets
    # The number of a major version that works differently, and the agent as it is from that version on.
    successor: "tuple[int, Agent] | None" = None
    switches: Callable[[Folders], Iterable[Switch]] = lambda _: ()  # reads its settings for single skills
    # Tells whether one of those switches is for the skill of this name.
    switch_applies: Callable[[Switch, str, Folders], bool] = _has_name_or_pattern
    records: Records | Database | None = None  # where it records its conversations
    plugins: Callable[[Folders], Iterable[Plugin]] = lambda _: ()  # lists its plugins
    plugin_format: PluginFormat | None = None  # set if skilld knows which skills they have
    totals: Callable[[Folders], Totals | None] = lambda _: None  # reads its own counts of the calls of skills
    servers: Callable[[Folders], Mapping[str, Any]] = lambda _: {}  # reads its MCP servers' settings, by name


class SwitchList:
    """One agent's switches, in which a later one overrides an earlier one."""

    def __init__(self, agent: Agent, folders: Folders) -> None:
        self._agent = agent
        self._folders = folders
        self.switches = list(agent.switches(folders))
        self._reals = {switch: _real_folder(switch) for switch in self.switches}

    def deciding(self, names: Collection[str], real: str) -> Switch | None:
        """Return the switch that decides about the skill with these names and this real folder, if any."""
        for switch in reversed(self.switches):
            is_named = any(self._agent.switch_applies(switch, name, self._folders) for name in names)
            if is_named or self._reals[switch] == real:
                return switch
        return None


def _real_folder(switch: Switch) -> str | None:
    """Return the skill's real folder, if the switch gives a path."""
    if not switch.skill.startswith(("/", "~/")):
        return None
    try:
        return real_path(os.path.expanduser(switch.skill.removesuffix("/SKILL.md")))
    except ValueError:  # it has a character that no path can have
        return None
