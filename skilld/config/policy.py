"""Reads and writes the policy: the choices that were made by command, kept beside the config."""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from skilld.clock import iso, parse_time
from skilld.config.spaces import has_stray_space, stray_space
from skilld.git import conflicts
from skilld.problems import InputError, Problem, reason
from skilld.system import codec
from skilld.system.files import read_file, write_file
from skilld.system.paths import absolute, home, tilde
from skilld.system.statefile import expect, too_new, unwritable
from skilld.text import ENCODING_REMEDY, decode, encoding_fault

VERSION = 1


class Place(StrEnum):
    """Where slimming has put a skill: everywhere, in some projects, or behind a trigger shell."""

    GLOBAL = "global"
    PROJECT = "project"
    TRIGGER = "trigger"


class SlimPlace(NamedTuple):
    """What slimming decided for one skill. The fields are the keys in the policy file."""

    place: Place
    projects: tuple[str, ...]
    triggers: tuple[str, ...]
    since: float
    critical: bool
    lang: str  # the language of its trigger shell
    triggered: tuple[float, ...]  # the times at which it was restored


class Dismissal(NamedTuple):
    """A problem that the user does not want to hear about."""

    code: str  # of a problem, or a lint rule
    name: str = ""  # case-folded; empty for every skill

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
    """The content of the policy file."""

    disabled: frozenset[str] = frozenset()  # names, case-folded
    disabled_sources: frozenset[str] = frozenset()  # paths
    disabled_for: Mapping[str, frozenset[str]] = {}  # the agents that do not get a skill, by its folded name
    placements: Mapping[str, SlimPlace] = {}  # by case-folded name
    dismissed: frozenset[Dismissal] = frozenset()
    sets: Mapping[str, tuple[str, ...]] = {}  # the selectors of each, by its case-folded name
    renamed: frozenset[Rename] = frozenset()  # those that choices have followed
    other: Mapping[str, Any] = {}  # keys that this version does not know, kept when it rewrites the file
    problems: tuple[Problem, ...] = ()  # about entries that can match nothing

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
            raise InputError("policy-invalid", path, message, conflicts.REMEDY) from failure
        raise _invalid(path, f"is not valid JSON: {failure}") from failure
    if content == {}:
        return None
    if not isinstance(content, dict) or type(content.get("version")) is not int:
        raise _invalid(path, f'must be an object with "version": {VERSION}')
    if (version := content.pop("version")) > VERSION:
        raise too_new(path, version)
    names, sources = _pop_texts(content, "disabled", path), _pop_texts(content, "disabled_sources", path)
    placement_rows = content.pop("placements", {})
    placements = _placements(placement_rows, path)
    dismissed = _dismissals(content.pop("dismissed", []), path)
    sets = _sets(content.pop("sets", {}), path)
    disabled_for = _pop(content, "disabled_for", Mapping[str, frozenset[str]], {}, path)
    renamed = _pop(content, "renamed", frozenset[Rename], [], path)
    words = [*names, *sources, *disabled_for, *placement_rows, *(word for each in dismissed for word in each)]
    words += (word for name, selectors in sets.items() for word in (name, *selectors))
    return Policy(
        disabled=frozenset(name.casefold() for name in names),
        disabled_sources=frozenset(absolute(source, home()) for source in sources),
        disabled_for={name.casefold(): agents for name, agents in disabled_for.items() if agents},
        placements=placements,
        dismissed=frozenset(Dismissal(code, name.casefold()) for code, name in dismissed),
        sets=sets,
        renamed=renamed,
        other=content,
        problems=tuple(stray_space(path, text, word) for word in words if has_stray_space(word)),
    )


def _pop(content: dict[str, Any], key: str, kind: Any, default: object, path: str) -> Any:
    try:
        return codec.decode(kind, content.pop(key, default))
    except codec.DecodeError as failure:
        raise _invalid(path, f'has a fault under "{key}": {failure}') from failure


def _sets(rows: Any, path: str) -> dict[str, tuple[str, ...]]:
    if not isinstance(rows, dict):
        raise _invalid(path, 'must have an object under "sets", with a list of selectors for each name')
    return {name.casefold(): tuple(_pop_texts(rows, name, path)) for name in list(rows)}


def _dismissals(rows: Any, path: str) -> list[Dismissal]:
    try:
        return [
            Dismissal(expect(row["code"], str), expect(row.get("name") or "", str))
            for row in expect(rows, list)
        ]
    except (TypeError, LookupError, AttributeError) as failure:
        raise _invalid(path, 'must have a list under "dismissed", and a "code" in each entry') from failure


def _placements(rows: Any, path: str) -> dict[str, SlimPlace]:
    try:
        return {name.casefold(): _placement(row, path) for name, row in rows.items()}
    except (ValueError, TypeError, LookupError, AttributeError) as failure:
        raise _invalid(
            path, 'must give each of its "placements" a "place" and a time as "since"'
        ) from failure


def _placement(row: Any, path: str) -> SlimPlace:
    place = Place(row["place"])
    projects = _pop_texts(row, "projects", path)
    if place is not Place.PROJECT:
        projects = []
    return SlimPlace(
        place=place,
        projects=tuple(absolute(project, home()) for project in projects),
        triggers=tuple(_pop_texts(row, "triggers", path)),
        since=_timestamp(row["since"]),
        critical=expect(row.get("critical", False), bool),
        lang=expect(row.get("lang", "en"), str),
        triggered=tuple(map(_timestamp, _pop_texts(row, "triggered", path))),
    )


def _timestamp(text: str) -> float:
    return expect(parse_time(text), float)


def _placement_json(placement: SlimPlace) -> dict[str, object]:
    times = {"since": iso(placement.since), "triggered": list(map(iso, placement.triggered))}
    return {**placement._asdict(), **times, "projects": list(map(tilde, placement.projects))}


def render_policy(policy: Policy) -> str:
    content = {
        **policy.other,
        "version": VERSION,
        "disabled": sorted(policy.disabled),
        "disabled_sources": sorted(map(tilde, policy.disabled_sources)),
    }
    if policy.disabled_for:
        content["disabled_for"] = {name: sorted(agents) for name, agents in policy.disabled_for.items()}
    if policy.renamed:
        content["renamed"] = [each._asdict() for each in sorted(policy.renamed)]
    if policy.placements:
        content["placements"] = {name: _placement_json(each) for name, each in policy.placements.items()}
    if policy.sets:
        content["sets"] = policy.sets
    if policy.dismissed:
        content["dismissed"] = [each.to_json() for each in sorted(policy.dismissed)]
    return json.dumps(content, indent=2, sort_keys=True) + "\n"


def write_policy(path: str, policy: Policy) -> None:
    try:
        write_file(path, render_policy(policy).encode())
    except OSError as failure:
        raise unwritable(path, failure) from failure


def _pop_texts(content: dict[str, Any], key: str, path: str) -> list[str]:
    """Remove a list of texts from `content` and return it. A missing list is empty."""
    value = content.pop(key, [])
    if not isinstance(value, list) or not all(isinstance(item, str) and "\0" not in item for item in value):
        raise _invalid(path, f'must have a list of strings under "{key}"')
    return value


def _invalid(path: str, fault: str) -> InputError:
    return InputError(
        "policy-invalid",
        path,
        f"{tilde(path)} {fault}.",
        "Fix or restore the file. To start again without it, move it away and run:  skilld sync --force",
    )
