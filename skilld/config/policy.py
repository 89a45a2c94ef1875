"""Reads and writes the policy: the choices that were made by command, kept beside the config."""

import json
from collections.abc import Iterator, Mapping
from enum import StrEnum
from typing import Annotated, Any, NamedTuple

from skilld.base import codec, migrations
from skilld.base.clock import iso, parse_time
from skilld.base.codec import Form, Mark, Text
from skilld.base.files import read_file, write_file
from skilld.base.git import conflicts
from skilld.base.paths import absolute, home, tilde
from skilld.base.problems import MERGE_BY_KEY, InputError, Problem, Remedy, RemedyStep, reason
from skilld.base.requests import Sync
from skilld.base.statefile import VERSION, too_new, unwritable
from skilld.base.text import ENCODING_REMEDY, decode, encoding_fault
from skilld.config import has_stray_space, stray_space


def _read_time(text: str) -> float:
    if (time := parse_time(text)) is None:
        raise ValueError("it is no time")
    return time


_Folded = Annotated[str, Form(Text, str.casefold, str)]
_HomePath = Annotated[str, Form(Text, lambda path: absolute(path, home()), tilde)]
_IsoTime = Annotated[float, Form(str, _read_time, iso)]
_FoldedOrNull = Annotated[
    str, Form(Text | None, lambda name: (name or "").casefold(), lambda name: name or None)
]


class Place(StrEnum):
    """Where slimming has put a skill: everywhere, in some projects, or behind a trigger shell."""

    GLOBAL = "global"
    PROJECT = "project"
    TRIGGER = "trigger"


class SlimPlace(NamedTuple):
    """What slimming decided for one skill. The fields are the keys in the policy file."""

    place: Place
    projects: tuple[_HomePath, ...]
    triggers: tuple[Text, ...]
    since: _IsoTime
    critical: bool
    lang: str  # the language of its trigger shell
    triggered: tuple[_IsoTime, ...]  # the times at which it was restored


class Dismissal(NamedTuple):
    """A problem that the user does not want to hear about."""

    code: str  # of a problem, or a lint rule
    name: _FoldedOrNull = ""  # empty for every skill

    def to_json(self) -> dict[str, str | None]:
        return {"code": self.code, "name": self.name or None}


class Verdict(StrEnum):
    """Whether the skill with the new name or path is the one that had the old."""

    SAME = "same"
    UNSURE = "unsure"
    DIFFERENT = "different"


class Rename(NamedTuple):
    """A name or a path of a skill that has become another. The fields are the keys in the policy file."""

    old: str  # a case-folded name, or a path that is written with `~`
    new: str
    verdict: Verdict = Verdict.SAME


class Policy(NamedTuple):
    """The content of the policy file. Names are case-folded."""

    disabled: frozenset[_Folded] = frozenset()
    disabled_sources: frozenset[_HomePath] = frozenset()
    # The agents that do not get a skill, by its name, or a shared plugin, by `plugin:NAME`.
    disabled_for: Annotated[Mapping[_Folded, frozenset[str]], Mark.SPARSE] = {}
    on_demand: Annotated[frozenset[_Folded], Mark.SPARSE] = frozenset()  # in no agent's list, but findable
    shared_plugins: Annotated[frozenset[_Folded], Mark.SPARSE] = frozenset()  # with the other agents
    placements: Annotated[Mapping[_Folded, SlimPlace], Mark.SPARSE] = {}
    dismissed: Annotated[frozenset[Dismissal], Mark.SPARSE] = frozenset()
    sets: Annotated[Mapping[_Folded, tuple[Text, ...]], Mark.SPARSE] = {}  # the selectors of each
    renamed: Annotated[frozenset[Rename], Mark.SPARSE] = frozenset()  # those that choices have followed
    # The keys that this version does not know, which it keeps when it rewrites the file.
    other: Annotated[Mapping[str, Any], Mark.NOT_STORED] = {}
    problems: Annotated[tuple[Problem, ...], Mark.NOT_STORED] = ()  # about entries that can match nothing

    def dismisses(self, code: str, name: str) -> bool:
        """Tell whether this problem is dismissed for this skill, or for every skill."""
        return not self.dismissed.isdisjoint({Dismissal(code), Dismissal(code, name.casefold())})

    @property
    def has_choices(self) -> bool:
        return self._replace(other={}, problems=()) != Policy()


def read_policy(path: str) -> Policy | None:
    """Return the policy in the file, or None if the file is missing or empty."""
    try:
        data = read_file(path)
    except FileNotFoundError:
        return None
    except OSError as failure:
        raise _invalid(path, f"cannot be read: {reason(failure)}") from failure
    if fault := encoding_fault(data):
        raise InputError("policy-invalid", path, f"{tilde(path)}: {fault}.", ENCODING_REMEDY)
    return parse_policy(decode(data), path)


def parse_policy(text: str, path: str) -> Policy | None:
    """Return the policy in the text, or None if it is empty. `path` is for the messages."""
    try:
        content = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as failure:
        if line := conflicts.conflict_line(text):
            message = f"{tilde(path)} has a merge conflict at line {line}."
            raise InputError("policy-invalid", path, message, MERGE_BY_KEY) from failure
        raise _invalid(path, f"is not valid JSON: {failure}") from failure
    if content == {}:
        return None
    if not isinstance(content, dict) or type(content.get("version")) is not int:
        raise _invalid(path, f'must be an object with "version": {VERSION}')
    if (version := content.pop("version")) > VERSION:
        raise too_new(path, version)
    try:
        policy = codec.decode(Policy, migrations.upgraded("policy.json", content))
    except codec.DecodeError as failure:
        raise _invalid(path, f"is not a valid policy: {failure}") from failure
    known = set(Policy._fields) - {"other", "problems"}
    return policy._replace(
        other={key: value for key, value in content.items() if key not in known},
        problems=tuple(stray_space(path, text, word) for word in _words(content) if has_stray_space(word)),
    )


def _words(content: dict[str, Any]) -> Iterator[str]:
    """Yield the names, paths and selectors of a valid policy, as they are written in it."""
    for key in ("disabled", "disabled_sources", "disabled_for", "on_demand", "shared_plugins", "placements"):
        yield from content.get(key, ())
    for dismissal in content.get("dismissed", ()):
        yield from (dismissal["code"], dismissal.get("name") or "")
    for name, selectors in content.get("sets", {}).items():
        yield from (name, *selectors)


def render_policy(policy: Policy) -> str:
    content = {**policy.other, "version": VERSION, **codec.encode(policy)}
    return json.dumps(content, indent=2, sort_keys=True) + "\n"


def write_policy(path: str, policy: Policy) -> None:
    try:
        write_file(path, render_policy(policy).encode())
    except OSError as failure:
        raise unwritable(path, failure) from failure


def _invalid(path: str, fault: str) -> InputError:
    return InputError(
        "policy-invalid",
        path,
        f"{tilde(path)} {fault}.",
        Remedy(
            "Fix or restore the file.",
            RemedyStep(
                "To start again without it, move it away and run", Sync(force=True), button="Go on without it"
            ),
        ),
    )
