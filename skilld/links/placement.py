"""Decides for each source which agents get it, where, and why. It never reads the disk.

Every way to keep a skill from loading is an input of `place`. The pass makes its links from the answer, and
whatever tells the user about a skill takes its words from the answer's reasons.
"""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

from skilld.base.paths import tilde
from skilld.base.text import join_words, some_of
from skilld.config import AgentFilter, Config
from skilld.config.machine import Machine
from skilld.config.policy import Place, Policy, SlimPlace, Verdict
from skilld.skills import Entry, Source, State
from skilld.skills.selectors import Selectable

T = TypeVar("T")
_EFFECTIVE = State.EFFECTIVE  # looking up a member is slow before Python 3.12


class Where(StrEnum):
    """What the agents' folders in the home get of a source."""

    HOME = "home"  # the skill itself
    SHELL = "shell"  # a trigger shell in its place
    ON_DEMAND = "on-demand"  # nothing, but it is suggested and loaded when a request needs it
    PROJECTS = "projects"  # nothing, but some projects get it
    NOWHERE = "nowhere"


class Disabled(NamedTuple):
    only_this_source: bool

    def __str__(self) -> str:
        return f"the policy switches off {'this source' if self.only_this_source else 'the name'}"


class Shadowed(NamedTuple):
    source: Source
    winner: Source

    def __str__(self) -> str:
        source, winner = self
        if winner.root != source.root:
            return f"root {winner.root.name} comes first"
        if winner.folder_matches_name and not source.folder_matches_name:
            return f"the folder {tilde(winner.path)} has the skill's name"
        return f"the folder {tilde(winner.path)} comes first"


class OtherHosts(NamedTuple):
    hosts: tuple[str, ...]
    this_host: str

    def __str__(self) -> str:
        where = f"only on {join_words(self.hosts, 'or')}" if self.hosts else "on no machine"
        return f"the config has it {where}, and this is {self.this_host}"


class SetsNotInUse(NamedTuple):
    sets: tuple[str, ...]

    def __str__(self) -> str:
        return self.of("its")

    def of(self, owner: str) -> str:
        sets, are = ("set", "is") if len(self.sets) == 1 else ("sets", "are")
        return f"{owner} {sets} {join_words(self.sets)} {are} not in use"


class Slimmed(NamedTuple):
    decision: SlimPlace

    @property
    def place(self) -> str:
        return "behind a trigger shell" if self.decision.place is Place.TRIGGER else "in chosen projects"

    def __str__(self) -> str:
        return f"the policy places it {self.place}"


class OnDemand(NamedTuple):
    def __str__(self) -> str:
        return "it is on demand, so it is in no list of skills"


class Filtered(NamedTuple):
    only: AgentFilter

    def __str__(self) -> str:
        return f"the config says that it is {self.only}"


class DisabledFor(NamedTuple):
    agents: tuple[str, ...]

    def __str__(self) -> str:
        return f"it is disabled for {join_words(self.agents)}"


class InPlugin(NamedTuple):
    plugin: str
    where: str  # as in "only in claude"

    def __str__(self) -> str:
        return f"it belongs to the plugin {self.plugin}, and is {self.where}"


Reason = (
    Disabled | Shadowed | OtherHosts | SetsNotInUse | Slimmed | OnDemand | Filtered | DisabledFor | InPlugin
)


class Placement(NamedTuple):
    """Where one source loads. By default every agent gets it, in the home."""

    where: Where = Where.HOME
    reason: Reason | None = None  # why it is not in the home
    projects: tuple[str, ...] = ()  # those that get the skill itself, each with its worktrees
    filter: AgentFilter | None = None  # the config's
    disabled_for: tuple[str, ...] = ()  # agents
    owners: tuple[str, ...] = ()  # the agents that have it from a plugin of their own, and so get no link

    @property
    def limits_agents(self) -> bool:
        return bool(self.filter or self.disabled_for or self.owners)

    @property
    def is_everywhere(self) -> bool:
        return self.where is Where.HOME and not self.limits_agents

    def allows(self, agent: str) -> bool:
        """Tell whether this agent is to get the source, wherever that loads."""
        is_kept = agent in self.disabled_for or agent in self.owners
        return not is_kept and (self.filter is None or self.filter.allows(agent))

    def reason_for(self, agent: str) -> Reason | None:
        """Return why this agent does not get the skill itself in the home, or None if it does."""
        if self.filter and not self.filter.allows(agent):
            return Filtered(self.filter)
        return DisabledFor(self.disabled_for) if agent in self.disabled_for else self.reason

    @property
    def off(self) -> str | None:
        """Why the source is off on this machine, although it has won its name."""
        return str(self.reason) if isinstance(self.reason, OtherHosts | SetsNotInUse) else None

    @property
    def agents_text(self) -> str:
        """Which agents get it, as in "not for codex". It is empty if all do."""
        disabled = f"disabled for {join_words(self.disabled_for)}" if self.disabled_for else ""
        return " and ".join(filter(None, [str(self.filter or ""), disabled]))

    @property
    def where_text(self) -> str:
        """Where a source that has won its name loads. It is empty if that is the home."""
        if isinstance(self.reason, InPlugin):
            return self.reason.where
        if self.off:
            return f"{'only in projects with its set' if self.projects else 'off'}: {self.off}"
        if self.where is Where.PROJECTS:
            return f"only in {join_words(map(tilde, self.projects))}"
        if self.where is Where.ON_DEMAND:
            listed = f", but listed in {join_words(map(tilde, self.projects))}" if self.projects else ""
            return f"on demand{listed}"
        return "behind a trigger shell" if self.where is Where.SHELL else ""

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.where_text, self.agents_text]))


EVERYWHERE = Placement()


class Placements(NamedTuple):
    """The placement of every source."""

    special: Mapping[str, Placement] = {}  # by a source's path; any other source goes everywhere

    def of(self, source: Source) -> Placement:
        return self.special.get(source.path, EVERYWHERE)

    def on_demand(self, sources: Iterable[Source]) -> list[Source]:
        return [source for source in sources if self.of(source).where is Where.ON_DEMAND]

    def with_shells(self, shells: Mapping[str, Source]) -> "Placements":
        """Return these placements with each trigger shell placed as its skill is, whose path is its key."""
        return Placements(
            {**self.special, **{shell.path: self.special[path] for path, shell in shells.items()}}
        )

    def off_sentences(self, sources: Iterable[Source]) -> list[str]:
        """Say which of these sources are off on this machine, with one sentence for each reason."""
        by_reason: dict[Reason, list[str]] = {}
        for source in dict.fromkeys(sources):
            if (placement := self.of(source)).reason and placement.off:
                by_reason.setdefault(placement.reason, []).append(source.name)
        sentences = []
        for reason, names in by_reason.items():
            why = reason.of("their") if isinstance(reason, SetsNotInUse) and len(names) > 1 else reason
            sentences.append(f"Off on this machine: {some_of(names, 8)} ({why}).")
        return sentences


def place(selectable: Selectable, config: Config, policy: Policy, machine: Machine) -> Placements:
    """Return the placement of each source. The first row that applies decides where.

    | A source that                              | loads                                     |
    |--------------------------------------------|-------------------------------------------|
    | is in a plugin that is not shared          | nowhere, as far as skilld goes            |
    | is disabled or shadowed                    | nowhere                                   |
    | has `hosts` without this machine           | nowhere                                   |
    | is in sets, none of which is in use        | only in the projects that use one of them |
    | is on demand                               | when it is needed, and in its projects    |
    | slimming has put in projects, or a shell   | there, and in the projects of its sets    |
    | any other                                  | in the home, and in those projects        |

    Wherever it loads, the config's filter and `disable --agent` each keep it from some agents.
    A shared plugin's skill is also kept from the agents that have it from a plugin.
    """
    chooser = _Chooser(selectable, config, policy, machine)
    sources = selectable.sources
    # Nearly every source simply goes everywhere. For speed, only those that a choice names are looked at.
    special = {
        entry.source.path: chooser.without_agents(entry)
        for entry in sources.entries
        if entry.state is not _EFFECTIVE
    }
    for entry in (entry for name in chooser.named for entry in sources.called(name)):
        if (placement := chooser.placement(entry)) != EVERYWHERE:
            special[entry.source.path] = placement
    if (plugins := selectable.plugins).installed:
        for entry in (each for each in sources.entries if each.source.root.plugin):
            special[entry.source.path] = chooser.placement(entry)._replace(
                owners=plugins.owners(entry.source)
            )
        for source, plugin in plugins.others(sources.all).items():
            special[source.path] = Placement(Where.NOWHERE, InPlugin(plugin.name, plugin.where_text))
    return Placements(special)


class _Chooser:
    """Holds every choice by the name of the skill that it is about."""

    def __init__(self, selectable: Selectable, config: Config, policy: Policy, machine: Machine) -> None:
        self._policy = policy
        self._machine = machine
        self._host = config.host
        self._filters = _under_new_names(config.filters, policy)
        self._hosts = _under_new_names(config.skills_for_other_hosts, policy)
        self._sets = selectable.sets_by_skill() if machine.sets is not None or machine.project_sets else {}
        self.named = {*self._filters, *self._hosts, *self._sets}
        self.named.update(policy.placements, policy.disabled_for, policy.on_demand)

    def placement(self, entry: Entry) -> Placement:
        source = entry.source
        disabled_for = _choice_for(source, self._policy.disabled_for) or frozenset()
        if source.root.plugin:
            disabled_for |= self._policy.disabled_for.get(source.root.name, frozenset())
        return self.without_agents(entry)._replace(
            filter=_choice_for(source, self._filters), disabled_for=tuple(sorted(disabled_for))
        )

    def without_agents(self, entry: Entry) -> Placement:
        source = entry.source
        if entry.shadowed_by:
            return Placement(Where.NOWHERE, Shadowed(source, entry.shadowed_by))
        if entry.state is State.DISABLED:
            return Placement(Where.NOWHERE, Disabled(source.path in self._policy.disabled_sources))
        if (hosts := _choice_for(source, self._hosts)) is not None:
            return Placement(Where.NOWHERE, OtherHosts(hosts, self._host))
        sets = self._sets.get(source.name.casefold(), ())
        projects = self._projects_with(sets)
        if sets and not any(map(self._machine.uses_set, sets)):
            return Placement(
                Where.PROJECTS if projects else Where.NOWHERE, SetsNotInUse(tuple(sets)), projects
            )
        decision = self._policy.placements.get(source.name.casefold())
        if not source.linkable or (decision and decision.place is Place.GLOBAL):
            decision = None
        if decision:
            projects = tuple(dict.fromkeys((*decision.projects, *projects)))
        if source.linkable and source.name.casefold() in self._policy.on_demand:
            return Placement(Where.ON_DEMAND, OnDemand(), projects)
        if decision is None:
            return Placement(projects=projects)
        where = Where.SHELL if decision.place is Place.TRIGGER else Where.PROJECTS
        return Placement(where, Slimmed(decision), projects)

    def _projects_with(self, sets: Sequence[str]) -> tuple[str, ...]:
        project_sets = self._machine.project_sets
        return tuple(path for path, used in project_sets.items() if not set(used).isdisjoint(sets))


def _choice_for(source: Source, choices: Mapping[str, T]) -> T | None:
    """Return the choice that is made for the source's name, or else for its link's name."""
    return choices.get(source.name.casefold(), choices.get(source.link.casefold()))


def _under_new_names(tables: Mapping[str, T], policy: Policy) -> Mapping[str, T]:
    """Let a `[skills.NAME]` table hold for the renamed skill too, as skilld cannot rewrite the config."""
    inherited = {
        new: tables[old]
        for old, new, verdict in sorted(policy.renamed)
        if old in tables and verdict is not Verdict.DIFFERENT
    }
    return {**inherited, **tables}
