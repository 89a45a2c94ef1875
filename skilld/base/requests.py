"""What a user can ask of skilld, as values. The CLI and the page build them, and a remedy holds them."""

from __future__ import annotations  # evaluating them would slow down every start

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal, Self, dataclass_transform

from skilld.base.text import quote

SELECTOR_KINDS = "root:", "from:", "set:", "name:", "path:", "plugin:"
ROOT, FROM, SET, NAME, PATH, PLUGIN = SELECTOR_KINDS
_PATTERN_MARKS = frozenset("*?[")
_LEADING_FLAGS = ("project", "undo", "unpin")  # these change what the command is, so they come before names
Selectors = tuple[str, ...]


def is_plain_name(selector: str) -> bool:
    """Tell whether a selector can only be one skill's name."""
    return not selector.startswith(SELECTOR_KINDS) and _PATTERN_MARKS.isdisjoint(selector)


def exactly(*names: str) -> Selectors:
    """Return selectors that mean the skills of these names and no others, whatever exists by then."""
    return tuple(name if is_plain_name(name) else NAME + name for name in names)


@dataclass_transform(frozen_default=True)
class Request:
    """A command with its arguments. `str` gives the line that a user types for it.

    A subclass lists its fields as a NamedTuple does. It is none, because defining that many NamedTuples
    would slow down every start. A field is the flag of its name, unless `spelling` says otherwise.
    """

    kinds: ClassVar[dict[str, type[Request]]] = {}  # every subclass, by its `action`
    config: ClassVar[str] = ""  # the `--config` that this process was given, which its commands need too
    action: ClassVar[str]  # the words that follow `skilld`
    _fields: ClassVar[tuple[str, ...]]
    _field_defaults: ClassVar[dict[str, object]]
    # How a field is typed: as another flag, as a plain word with "", or as `--VALUE` with "--".
    spelling: ClassVar[Mapping[str, str]] = {}

    def __init_subclass__(cls, action: str) -> None:
        cls.action, cls._fields = action, tuple(cls.__annotations__)
        cls._field_defaults = {field: vars(cls)[field] for field in cls._fields if field in vars(cls)}
        cls.kinds[action] = cls

    def __init__(self, *values: object, **named: object) -> None:
        vars(self).update(zip(self._fields, values, strict=False), **named)

    def values(self) -> dict[str, Any]:
        return {field: getattr(self, field) for field in self._fields}

    def _replace(self, **changes: object) -> Self:
        return type(self)(**{**self.values(), **changes})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.values() == self.values()

    def __hash__(self) -> int:
        return hash(self.line())

    def __repr__(self) -> str:
        return f"<{self.line()}>"

    def __str__(self) -> str:
        return self.line(self.config)

    def in_project(self) -> Self:
        """Return the same request for the current project's skills, if it can be about those."""
        return self._replace(project=True) if "project" in self._fields else self

    def line(self, config: str = "") -> str:
        """Return the command as it must be typed in a shell, also for a name that starts with a hyphen."""
        arguments = list(self._arguments())
        if config and "--config" not in dict(arguments):
            arguments.append(("--config", config))
        plain = [value for flag, value in arguments if not flag]
        if any(word.startswith("-") for word in plain):
            arguments = [
                *(each for each in arguments if each[0]),
                ("--", ""),
                *(("", each) for each in plain),
            ]
        return " ".join(filter(None, ["skilld", self.action, *(_typed(*each) for each in arguments)]))

    def _arguments(self) -> Iterator[tuple[str, str]]:
        """Yield each argument as a flag and a value, of which one may be empty."""
        values = self.values()
        yield from ((f"--{field}", "") for field in _LEADING_FLAGS if values.pop(field, False))
        for field, value in values.items():
            flag = self.spelling.get(field, "" if field == "names" else f"--{field.replace('_', '-')}")
            for each in filter(None, value if isinstance(value, tuple) else [value]):
                if flag == "--":
                    yield f"--{each}", ""
                else:
                    yield flag, "" if each is True else str(each)


def _typed(flag: str, value: str) -> str:
    if not (flag and value):
        return flag or quote(value)
    return f"{flag}{'=' if value.startswith('-') else ' '}{quote(value)}"


class Command(Request, action=""):
    """A command that skilld only names to the user. `words` are typed as they are, and the rest is quoted."""

    words: str
    names: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    options: tuple[tuple[str, str], ...] = ()  # each with its value; one without a value is left out

    def _arguments(self) -> Iterator[tuple[str, str]]:
        yield self.words, ""
        yield from (("", name) for name in self.names)
        yield from ((flag, "") for flag in self.flags)
        yield from ((flag, value) for flag, value in self.options if value)


class Add(Request, action="add"):
    name: str
    root: str | None = None
    file: str | None = None
    project: bool = False
    spelling = {"name": ""}


class Edit(Request, action="edit"):
    names: Selectors
    root: str | None = None
    file: str | None = None
    path: str | None = None  # of the file in the skill, if that is not its SKILL.md


class RenameSkill(Request, action="rename"):
    old: str  # a selector
    new: str
    spelling = {"old": "", "new": ""}


class Delete(Request, action="delete"):
    names: Selectors
    project: bool = False


class Move(Request, action="move"):
    names: Selectors
    root: str


class Adopt(Request, action="adopt"):
    names: Selectors = ()
    all: bool = False
    chosen: str | None = None  # the copy to keep
    root: str | None = None
    link: bool = False
    project: bool = False
    spelling = {"chosen": "--from"}


class Resolve(Request, action="resolve"):
    names: Selectors = ()
    all: bool = False
    keep: Literal["library", "copy"] | None = None
    chosen: str | None = None  # the copy to keep
    winner: Literal["mine", "theirs"] | None = None  # of a key that two machines have changed
    spelling = {"chosen": "--from", "winner": "--"}


class Restore(Request, action="restore"):
    names: Selectors = ()
    version: int | None = None
    at: float | None = None
    lost: bool = False
    spelling = {"version": ""}


class Install(Request, action="install"):
    """Without a source, it makes the library match its lock file."""

    source: str | None = None
    names: tuple[str, ...] = ()
    all: bool = False
    ref: str | None = None
    path: str | None = None
    winner: Literal["mine", "theirs"] | None = None  # of a conflict
    project: bool = False
    no_deps: bool = False
    force: bool = False  # a skill of the user's replaces the project's own
    new_name: str | None = None
    spelling = {"source": "", "winner": "--", "new_name": "--as"}


class Update(Request, action="update"):
    names: Selectors = ()
    pin: bool = False
    unpin: bool = False
    winner: Literal["mine", "theirs"] | None = None  # of a conflict
    force: bool = False
    safe: bool = False
    project: bool = False
    spelling = {"winner": "--"}


class Undo(Request, action="undo"):
    pass


class Disable(Request, action="disable"):
    names: Selectors
    root: str | None = None
    agents: tuple[str, ...] = ()
    spelling = {"agents": "--agent"}


class Enable(Request, action="enable"):
    names: Selectors
    root: str | None = None
    agents: tuple[str, ...] = ()
    on_demand: bool = False
    spelling = {"agents": "--agent"}


class SwitchSuggestions(Request, action="suggest"):
    state: Literal["on", "off"] = "on"
    agents: tuple[str, ...] = ()  # by default, all that are installed and have a prompt hook
    spelling = {"state": "--", "agents": "--agent"}


class Fit(Request, action="slim fit"):
    tokens: int | None = None


class Dismiss(Request, action="dismiss"):
    code: str
    names: Selectors = ()
    undo: bool = False
    project: bool = False
    spelling = {"code": ""}


class AddToSet(Request, action="set add"):
    set: str
    names: Selectors
    spelling = {"set": ""}


class RemoveFromSet(Request, action="set remove"):
    set: str
    names: Selectors = ()
    spelling = {"set": ""}


class UseSets(Request, action="set use"):
    sets: tuple[str, ...] = ()
    all: bool = False
    none: bool = False
    project: bool = False
    folder: str | None = None
    spelling = {"sets": "", "folder": "-C"}


class Sync(Request, action="sync"):
    force: bool = False


class ControlService(Request, action="service"):
    verb: str
    spelling = {"verb": ""}


class Connect(Request, action="connect"):
    agent: str | None = None  # a relink may leave it out, for every connected agent
    handle: str | None = None
    host: str | None = None
    scopes: tuple[str, ...] = ()
    guest: bool = False
    relink: bool = False
    configure: bool = False
    wire_sandbox: bool = False
    hook: bool = False  # a git hook asks
    folder: str = ""
    spelling = {"agent": "", "scopes": "--scope", "folder": "-C"}


class Disconnect(Request, action="disconnect"):
    agent: str = ""
    folder: str = ""
    spelling = {"agent": "", "folder": "-C"}


class RunCheck(Request, action="check"):
    name: str
    agent: str | None = None
    verbose: bool = False
    spelling = {"name": "", "verbose": "-v"}


class ListSkills(Request, action="list"):
    project: bool = False


class Why(Request, action="why"):
    names: Selectors


class ShowHistory(Request, action="history"):
    names: Selectors = ()
    diff: int | None = None
