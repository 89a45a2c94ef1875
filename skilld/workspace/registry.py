"""Resolves the `skills.json` files of a chain into the skills of one agent."""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from skilld.catalog import is_plain
from skilld.config.connections import AGENTS
from skilld.problems import Problem, warning
from skilld.system.paths import tilde
from skilld.text import nearest
from skilld.workspace.checkout import Checkout
from skilld.workspace.jsonfile import JsonObject
from skilld.workspace.scopes import GLOBAL, Scope, is_scope_path, scope_at, suffix

EXTERNAL = "external"
_LONGEST_NAME = 200  # a file name may have 255 bytes
_KEYS = ("name", "owner", "tier", "force", "from", "source", "agent", "skipAgents")


class Tier(StrEnum):
    ALWAYS = "always"
    OPTIONAL = "optional"
    UNLISTED = "unlisted"
    OFF = "off"


_TIERS = tuple(Tier)


class GitSource(NamedTuple):
    repo: str
    path: str
    ref: str


class Skill(NamedTuple):
    name: str
    link: str
    tier: Tier
    folder: str  # empty for an external one
    origin: GitSource | None
    record: JsonObject  # the one that decided


class _Entry(NamedTuple):
    home: str  # a scope's path, `global` or `external`
    name: str
    owner: str
    tier: Tier
    counts: bool  # for anybody, and not only for its owner
    origin: GitSource | None
    only: str
    skipped: tuple[str, ...]
    record: JsonObject

    @property
    def key(self) -> tuple[str, str, str]:
        return self.home, self.name, self.owner if self.home == EXTERNAL else ""

    @property
    def link(self) -> str:
        if self.home == GLOBAL:
            return self.name
        return f"{self.name}.{suffix(self.owner if self.home == EXTERNAL else self.home)}"


def resolve(
    checkout: Checkout, chain: Sequence[Scope], owners: Collection[str], agent: str
) -> tuple[list[Skill], list[Problem]]:
    entries = [entry for scope in chain for entry in _entries(checkout, scope)]
    visible = [entry for entry in entries if entry.only in ("", agent) and agent not in entry.skipped]
    origins = {entry.key: entry.origin for entry in visible if entry.origin}
    declared = {entry.key for entry in entries if entry.origin}
    winners = {entry.key: entry for entry in visible if entry.counts or entry.owner in owners}
    skills: dict[str, Skill] = {}
    problems: list[Problem] = []
    for key, entry in sorted(winners.items()):
        if entry.tier is Tier.OFF:
            problems += _misspelt(entry, entries)
        elif entry.home == EXTERNAL and key not in origins:
            if key not in declared:
                problems.append(
                    left_out(entry.record, entry.link, "no scope in the chain gives its `source`")
                )
        elif entry.link.casefold() in skills:
            problems.append(left_out(entry.record, entry.name, f"another skill's link is {entry.link} too"))
        else:
            own = "" if key in origins else f"{scope_at(checkout, entry.home).folder}/skills/{entry.name}"
            skill = Skill(entry.name, entry.link, entry.tier, own, origins.get(key), entry.record)
            skills[entry.link.casefold()] = skill
    return list(skills.values()), problems


def _misspelt(off: _Entry, entries: Sequence[_Entry]) -> Iterator[Problem]:
    """One for a skill that the team has deleted does no harm, and gets no warning."""
    names = {each.name for each in entries if each.home == off.home and "from" not in each.record}
    if off.name not in names and (meant := nearest(off.name, names, cutoff=0.8)):
        yield left_out(off.record, "this override", f"the skill is called {meant[0]}, not {off.name}")


def left_out(record: JsonObject, name: str, cause: str) -> Problem:
    place = f"{record.path}:{record.line()}"
    message = f"{tilde(place)}: {name} is left out, as {cause}."
    return warning("skill-left-out", place, message, "Fix that, or remove the record.")


def _entries(checkout: Checkout, scope: Scope) -> Iterator[_Entry]:
    for record in checkout.json(f"{scope.folder}/skills.json").check_spelling("skills").objects("skills"):
        name = record.check_spelling(*_KEYS).required("name", str)
        if not is_plain(name):
            raise record.fault("`name` must be a folder's name, of letters, digits and `._+-`", "name")
        tier = Tier(record.choice("tier", _TIERS))
        source, override = record.optional("source", JsonObject), record.get("from") is not None
        home = (
            record.required("from", str).rstrip("/")
            if override
            else scope.name
            if source is None
            else EXTERNAL
        )
        if not is_scope_path(home):
            raise record.fault("`from` must be `global`, `external` or a scope's path", "from")
        if override and source is not None:
            raise record.fault("a record has `from` or `source`, not both", "source")
        if tier is Tier.OFF and not override:
            raise record.fault("only an override, which has `from`, can be `off`", "tier")
        owner = record.required("owner", str) if home == EXTERNAL else record.text("owner") or ""
        counts = record.optional("force", bool) or override
        origin = None if source is None else _origin(source)
        entry = _Entry(home, name, owner, tier, counts, origin, *_filter(record), record)
        if len(entry.link) > _LONGEST_NAME:
            raise record.fault(f"its link's name would be longer than {_LONGEST_NAME} characters")
        yield entry


def _filter(record: JsonObject) -> tuple[str, tuple[str, ...]]:
    only, skipped = record.text("agent") or "", record.texts("skipAgents")
    if only and skipped:
        raise record.fault("a record has `agent` or `skipAgents`, not both", "skipAgents")
    # Other agents' names are fine. But a slip could show the skill to the agent that it is hidden from.
    for key, name in (("agent", only), *(("skipAgents", name) for name in skipped)):
        if name in ("", *AGENTS):
            continue
        meant = [each for each in AGENTS if each in name.lower()] or nearest(name[:100], AGENTS, cutoff=0.8)
        if meant:
            raise record.fault(f"no agent is called {name}; {meant[0]} is", key)
    return only, skipped


def _origin(source: JsonObject) -> GitSource:
    path = (source.check_spelling("repo", "path", "ref").text("path") or "").removeprefix("./").rstrip("/")
    if path.startswith("/") or ".." in path.split("/"):
        raise source.fault("`path` must be a folder in the repository", "path")
    return GitSource(source.required("repo", str), "" if path == "." else path, source.required("ref", str))
