"""Defines inventory.json, in which an audit lists every skill with its origin, cost and use."""

from typing import Annotated, Literal, NamedTuple

from skilld.agents.settings import names_in
from skilld.base.codec import Key, Mark
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Command
from skilld.slim.documents import Figure, Measurement, SlimFolders, read_document
from skilld.slim.instances import Instance
from skilld.slim.provenance import Provenance

TokenEffect = Literal["shortened", "unchanged", "increased"]


class Tokens(NamedTuple):
    """What a skill costs. The defaults are for a broken link."""

    entry: Annotated[int | None, Key("currentStartupTokens")] = None  # in an agent's list of skills
    shell: Annotated[int | None, Key("shellStartupTokens")] = None  # the entry of a shell in its place
    content: Annotated[int | None, Key("postCallTokens")] = None  # its whole SKILL.md
    entry_label: Annotated[Measurement, Key("tokenMeasurement")] = Measurement.UNAVAILABLE
    other_label: Annotated[Measurement, Key("otherTokensMeasurement")] = Measurement.UNAVAILABLE
    shell_effect: Annotated[TokenEffect | None, Key("shellEffect")] = None


class Calls(NamedTuple):
    total: Annotated[int | None, Key("actualCallCount")]
    total_label: Annotated[Measurement, Key("usageMeasurement")]
    last: Annotated[str | None, Key("lastUsedAt")]
    last_label: Annotated[Measurement, Key("lastUsedMeasurement")]
    projects: Annotated[list[str], Key("usedInProjects")]


class Suggestion(NamedTuple):
    """The place that suits a skill. It is advice for the user, and decides nothing."""

    reason: Annotated[str, Key("suggestionReason")]  # names a text in the wording: why.REASON
    decision: Annotated[str, Key("suggestedDecision")] = "undecided"
    weeks: Annotated[int, Key("weeksUsed")] = 0  # of the recent weeks that the reason speaks of
    projects: Annotated[tuple[str, ...], Key("suggestedProjects")] = ()


class SkillRow(NamedTuple):
    """One installed skill, or one broken link."""

    instance: Annotated[Instance, Mark.INLINE]
    provenance: Annotated[Provenance, Mark.INLINE]
    tokens: Annotated[Tokens, Mark.INLINE]
    calls: Annotated[Calls, Mark.INLINE]
    suggestion: Annotated[Suggestion, Mark.INLINE]
    summary: str
    category: str
    group: Annotated[str, Key("sourceGroup")]
    triggers: Annotated[tuple[str, ...], Key("triggerTerms")]  # those of its shell, or else suggested ones
    switch_state: Annotated[str, Key("hostOverrideState")]  # whether an agent's settings switch it off
    placement: str
    projects: Annotated[tuple[str, ...], Key("appliedProjects")]
    critical: Annotated[bool, Key("rareCritical")]
    restored_at: Annotated[str | None, Key("restoredAt")]

    @property
    def name(self) -> str:
        return self.instance.name


class Extension(NamedTuple):
    """A plugin or an MCP server. It omits a server's command, address and environment, which hold secrets."""

    id: str  # AGENT:NAME
    name: str
    source: str  # the agent
    installed: bool
    enabled: bool | None
    skill_count: Annotated[int | None, Key("skillCount")] = None
    # These stay unknown, because the audit starts no server.
    connected: bool | None = None
    tool_count: Annotated[int | None, Key("toolCount")] = None
    last_used: Annotated[str | None, Key("lastUsedAt")] = None


class Project(NamedTuple):
    id: str
    name: str
    location: str


class Inventory(NamedTuple):
    audit_id: Annotated[str, Key("auditId")]
    environment_id: Annotated[str, Key("environmentId")]
    revision: Annotated[str, Key("inventoryRevision")]  # changes when a skill is added, changed or removed
    generated_at: Annotated[str, Key("generatedAt")]
    counts: dict[str, Figure]
    startup_tokens: Annotated[Figure, Key("startupTokens")]
    projects: list[Project]
    plugins: list[Extension]
    mcps: list[Extension]
    skills: list[SkillRow]

    @property
    def placeable(self) -> list[SkillRow]:
        return [skill for skill in self.skills if skill.instance.can_be_placed]

    @property
    def installed_plugins(self) -> list[str]:
        return [plugin.id for plugin in self.plugins if plugin.installed]

    @property
    def project_paths(self) -> list[str]:
        return [project.location for project in self.projects]


def stored_inventory(folders: SlimFolders, audit_id: str) -> Inventory | None:
    return read_document(f"{folders.audits}/{audit_id}/inventory.json", Inventory)


def latest_inventory(folders: SlimFolders) -> Inventory:
    """Return the inventory of the latest audit, or raise if there is no audit.

    An audit writes its inventory last, so one that was interrupted is skipped.
    """
    for name in reversed(names_in(folders.audits)):
        if inventory := stored_inventory(folders, name):
            return inventory
    raise SkilldError(
        "no-audit", "audit", "There is no audit yet.", Remedy("Make one", Command("slim audit"))
    )
