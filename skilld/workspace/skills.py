"""Resolves the `skills.json` files of a chain into the skills of one agent."""

from collections.abc import Collection, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

from skilld.base.paths import tilde
from skilld.base.problems import Problem, warning
from skilld.base.text import nearest
from skilld.config.machine import AGENTS
from skilld.skills import is_plain
from skilld.workspace.checkout import Checkout
from skilld.workspace.jsonfile import JsonObject
from skilld.workspace.scopes import GLOBAL, Scope, is_scope_path, link_suffix

EXTERNAL = "external"
_LONGEST_NAME = 200  # a file name may have 255 bytes
_KEYS = ("name", "owner", "tier", "force", "from", "source", "agent", "skipAgents")


class Tier(StrEnum):
    """How an agent gets a skill."""

    ALWAYS = "always"  # it is linked
    OPTIONAL = "optional"  # it gets a row in the index
    UNLISTED = "unlisted"  # it gets neither
    OFF = "off"  # it is removed


class GitUpstream(NamedTuple):
    """Where an external skill is fetched from."""

    repo: str
    path: str
    ref: str


class Skill(NamedTuple):
    """One declaration or override in a `skills.json`. Of those for one skill, the last that counts wins."""

    scope: str  # where the skill comes from: a scope's path, `global` or `external`
    name: str
    owner: str
    tier: Tier
    is_for_everyone: bool  # otherwise it counts only for its owner
    git_upstream: GitUpstream | None  # None unless it is external
    record: JsonObject
    folder: str = ""  # empty until `wire` has chosen it

    @property
    def key(self) -> tuple[str, str, str]:
        """What makes two records refer to the same skill."""
        return self.scope, self.name, self.owner if self.scope == EXTERNAL else ""

    @property
    def link(self) -> str:
        """The name of its link."""
        if self.scope == GLOBAL:
            return self.name
        return f"{self.name}.{link_suffix(self.owner if self.scope == EXTERNAL else self.scope)}"


def resolve(
    checkout: Checkout, chain: Sequence[Scope], owners: Collection[str], agent: str
) -> tuple[list[Skill], list[Problem]]:
    """Return the agent's skills, and a warning for each that is left out.

    `owners` are the names under which the user owns skills.
    """
    entries = [_parse_record(record, scope) for scope in chain for record in _records(checkout, scope)]
    visible = [entry for entry in entries if _is_visible_to(agent, entry.record)]
    git_upstreams = {entry.key: entry.git_upstream for entry in visible if entry.git_upstream}
    declared = {entry.key for entry in entries if entry.git_upstream}
    # A later record replaces an earlier one with the same key.
    winners = {entry.key: entry for entry in visible if entry.is_for_everyone or entry.owner in owners}
    skills: dict[str, Skill] = {}
    problems: list[Problem] = []
    for key, entry in sorted(winners.items()):
        if entry.tier is Tier.OFF:
            problems += _misspelt_override(entry, entries)
        elif entry.scope == EXTERNAL and key not in git_upstreams:
            if key not in declared:
                cause = "no scope in the chain gives its `source`"
                problems.append(left_out_warning(entry.record, entry.link, cause))
        elif entry.link.casefold() in skills:
            cause = f"another skill's link is {entry.link} too"
            problems.append(left_out_warning(entry.record, entry.name, cause))
        else:
            skills[entry.link.casefold()] = entry._replace(git_upstream=git_upstreams.get(key))
    return list(skills.values()), problems


def _misspelt_override(off: Skill, entries: Sequence[Skill]) -> Iterator[Problem]:
    """Yield a warning if an `off` override names no skill, but nearly does.

    An override for a skill that the team has deleted does no harm, and gets no warning.
    """
    names = {each.name for each in entries if each.scope == off.scope and "from" not in each.record}
    if off.name not in names and (meant := nearest(off.name, names, cutoff=0.8)):
        yield left_out_warning(off.record, "this override", f"the skill is called {meant[0]}, not {off.name}")


def left_out_warning(record: JsonObject, name: str, cause: str) -> Problem:
    place = f"{record.path}:{record.line()}"
    message = f"{tilde(place)}: {name} is left out, as {cause}."
    return warning("skill-left-out", place, message, "Fix that, or remove the record.")


def _records(checkout: Checkout, scope: Scope) -> tuple[JsonObject, ...]:
    return checkout.json(f"{scope.folder}/skills.json").check_spelling("skills").objects("skills")


def _parse_record(record: JsonObject, scope: Scope) -> Skill:
    name = record.check_spelling(*_KEYS).required("name", str)
    if not is_plain(name):
        raise record.fault("`name` must be a folder's name, of letters, digits and `._+-`", "name")
    tier = Tier(record.choice("tier", tuple(Tier)))
    source = record.optional("source", JsonObject)
    is_override = record.get("from") is not None
    if is_override:
        skill_scope = record.required("from", str).rstrip("/")
    else:
        skill_scope = scope.name if source is None else EXTERNAL
    if not is_scope_path(skill_scope):
        raise record.fault("`from` must be `global`, `external` or a scope's path", "from")
    if is_override and source is not None:
        raise record.fault("a record has `from` or `source`, not both", "source")
    if tier is Tier.OFF and not is_override:
        raise record.fault("only an override, which has `from`, can be `off`", "tier")
    owner = record.required("owner", str) if skill_scope == EXTERNAL else record.text("owner")
    is_for_everyone = record.flag("force") or is_override
    git_upstream = None if source is None else _git_upstream(source)
    skill = Skill(skill_scope, name, owner or "", tier, is_for_everyone, git_upstream, record)
    if len(skill.link) > _LONGEST_NAME:
        raise record.fault(f"its link's name would be longer than {_LONGEST_NAME} characters")
    return skill


def _is_visible_to(agent: str, record: JsonObject) -> bool:
    """Tell whether the record's `agent` and `skipAgents` let it count for this agent."""
    only, skipped = record.text("agent") or "", record.texts("skipAgents")
    if only and skipped:
        raise record.fault("a record has `agent` or `skipAgents`, not both", "skipAgents")
    # Names of other agents are allowed. But a typo could show the skill to an agent that must not see it.
    for key, name in (("agent", only), *(("skipAgents", name) for name in skipped)):
        if name in ("", *AGENTS):
            continue
        meant = [each for each in AGENTS if each in name.lower()] or nearest(name[:100], AGENTS, cutoff=0.8)
        if meant:
            raise record.fault(f"no agent is called {name}, but {meant[0]} is known", key)
    return only in ("", agent) and agent not in skipped


def _git_upstream(source: JsonObject) -> GitUpstream:
    path = (source.check_spelling("repo", "path", "ref").text("path") or "").removeprefix("./").rstrip("/")
    if path.startswith("/") or ".." in path.split("/"):
        raise source.fault("`path` must be a folder in the repository", "path")
    return GitUpstream(source.required("repo", str), "" if path == "." else path, source.required("ref", str))
