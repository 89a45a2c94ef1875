"""The content of slimming's JSON files, as types, with a label for how each figure was obtained.

The tool skill-slimming shares these formats, so no key may change. Times are ISO 8601 text in UTC.
Every file also has a `schemaVersion`, which `write_document` adds where a type leaves it out.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Literal, NotRequired, TypedDict, final


class Measurement(StrEnum):
    EXACT = "exact"
    OBSERVED = "observed"  # seen in the agents' records, which may have gaps
    ESTIMATED = "estimated"
    UNAVAILABLE = "unavailable"


class Figure(TypedDict):
    value: int | None  # without evidence it is None, never 0
    measurement: Measurement


def labelled(value: int | None, measurement: Measurement) -> Figure:
    """Return the value with its label. None is always labelled `unavailable`."""
    return {"value": value, "measurement": Measurement.UNAVAILABLE if value is None else measurement}


# What the user may do with a skill: place it, leave it to its agent or plugin, or only look at it.
Management = Literal["reviewable", "managed", "review-only"]
# How a token cost has changed.
TokenEffect = Literal["shortened", "unchanged", "increased"]

DECISIONS = ("undecided", "global", "project", "trigger")
# The groups of a plan's steps, in the order in which they are shown.
GROUPS = ("keep-global", "project", "archive-and-shell", "plugin-level", "undecided", "delete-candidate")


# inventory.json


class TokenFields(TypedDict):
    """What a skill costs. The values are None for a broken link."""

    currentStartupTokens: int | None  # its entry in an agent's list of skills
    shellStartupTokens: int | None  # the entry of a trigger shell in its place
    postCallTokens: int | None  # its whole SKILL.md
    tokenMeasurement: Measurement  # labels the first figure
    otherTokensMeasurement: Measurement  # labels the other two
    shellEffect: TokenEffect | None


class UsageFields(TypedDict):
    """How a skill has been used."""

    actualCallCount: int | None
    usageMeasurement: Measurement
    lastUsedAt: str | None
    lastUsedMeasurement: Measurement
    usedInProjects: Sequence[str]
    suggestedDecision: str
    suggestedProjects: Sequence[str]
    suggestionReason: str  # such as `unused`
    weeksUsed: int  # of the recent weeks that the reason speaks of


class SkillRow(TokenFields, UsageFields):
    """One installed skill, or one broken link."""

    skillId: str
    name: str
    summary: str
    entryPath: str
    scope: str
    sourceGroup: str
    sourceLabel: str
    sourceConfidence: str
    sourceEvidence: str
    category: str
    contentHash: str | None  # None for a broken link
    managementPolicy: Management
    managementReason: str
    hosts: Sequence[str]  # the agents that load it
    triggerTerms: Sequence[str]
    placement: str
    restoredAt: str | None
    appliedProjects: Sequence[str]
    rareCritical: bool
    hostOverrideState: str  # whether an agent's own settings switch it off
    entryHealth: str


class ExtensionRow(TypedDict):
    """A plugin or an MCP server. It omits a server's command, address and environment, which hold secrets."""

    id: str  # AGENT:NAME
    name: str
    source: str  # the agent
    installed: bool
    enabled: bool | None
    connected: None  # unknown, because the audit starts no server
    toolCount: None  # likewise
    skillCount: int | None
    lastUsedAt: None


class ProjectRow(TypedDict):
    id: str
    name: str
    location: str


class InventoryCounts(TypedDict):
    installedInstances: Figure
    exposedEntries: Figure  # pairs of an agent and a skill that it loads
    contentVariants: Figure
    uniqueNames: Figure


class Inventory(TypedDict):
    schemaVersion: int
    auditId: str
    environmentId: str
    inventoryRevision: str  # a hash that changes when a skill is added, changed or removed
    generatedAt: str
    counts: InventoryCounts
    startupTokens: Figure
    projects: list[ProjectRow]
    plugins: list[ExtensionRow]
    mcps: list[ExtensionRow]
    skills: list[SkillRow]


# evidence.json


class CoverageFields(TypedDict):
    """How much one agent's conversation records cover."""

    sessions: Figure
    first: str | None
    last: str | None
    skippedLines: Figure
    recordsEveryCall: bool | None


class SwitchRow(TypedDict):
    """A choice about one skill that was made in an agent's own settings."""

    skill: str
    state: str
    file: str
    key: str


class AgentEvidence(CoverageFields):
    version: str | None
    switches: list[SwitchRow]


class AuditEvidence(TypedDict):
    auditId: str
    agents: dict[str, AgentEvidence]
    cachedPlugins: list[str]
    pluginScopes: dict[str, str]
    unreadableRecords: Figure
    bytesRead: Figure


# decisions.json


class ChoiceFields(TypedDict):
    decision: str  # one of DECISIONS
    projects: list[str]
    triggerTerms: list[str]


class EarlierChoice(ChoiceFields):
    cause: str  # why it no longer holds: the skill was `changed` or `restored`


class DecisionRow(ChoiceFields):
    skillId: str
    name: str
    contentHash: str | None
    # What the user last gave. These stay while another place is chosen.
    lastProjects: list[str]
    lastTriggerTerms: list[str]
    rareCritical: bool
    rareCriticalConfirmed: bool  # the user has confirmed that this critical skill may stop being global
    notes: str
    needsReview: bool  # an earlier decision was dropped, because the skill has changed or was restored
    earlierChoice: EarlierChoice | None  # that decision
    restoredAt: str | None  # the skill's last restore, as the audit that this row was made for knew it


class Decisions(TypedDict):
    schemaVersion: int
    auditId: str
    inventoryRevision: str
    reviewStatus: Literal["draft", "complete"]
    decisions: list[DecisionRow]
    absentSkills: NotRequired[list[DecisionRow]]  # kept for skills that may come back
    plugins: NotRequired[dict[str, str]]  # `on` or `off`, by the plugin's id
    savedAt: NotRequired[str]


# last-bulk-change.json and preferences.json, beside decisions.json


class BulkRow(TypedDict):
    before: DecisionRow
    after: ChoiceFields


class BulkChange(TypedDict):
    auditId: str
    rows: list[BulkRow]


class Preferences(TypedDict):
    lang: str


# operation-plan.json


class StepTexts(TypedDict):
    """The sentences that describe a step to the user."""

    action: str
    precheck: str
    acceptance: str
    rollback: str


@final  # so that mypy can tell the two kinds of step apart by their keys
class SkillStep(StepTexts):
    name: str
    group: str  # one of GROUPS
    changes: bool  # False if there is nothing to do
    adopt: bool  # the skill must be adopted before it can be placed
    path: str
    skillId: str
    contentHash: str | None
    decision: str
    projects: list[str]
    triggerTerms: list[str]
    rareCritical: bool


@final
class PluginStep(StepTexts):
    name: str  # the plugin's id
    group: str
    state: str  # `on` or `off`
    changes: bool


class OperationPlan(TypedDict):
    id: str
    createdAt: str
    profile: str
    lang: str
    auditId: str
    inventoryRevision: str
    reviewDigest: str  # a hash of the decisions that it was made from
    backup: str  # the folder for its backup
    counts: dict[str, int]  # the number of steps in each group
    risks: list[str]
    missingEvidence: list[str]
    steps: list[SkillStep | PluginStep]


# verification_receipt.json


class FailureCause(TypedDict):
    """Why a step failed, in a form that can be worded in either language."""

    kind: str  # such as `not-loaded`
    details: dict[str, str]  # such as the agent and the skill


class FailureFields(TypedDict):
    reason: str | None  # in English: why it was rolled back, not verified or not switched
    cause: NotRequired[FailureCause]  # an earlier version of skilld stored only the reason


@final
class SkillStepResult(FailureFields):
    name: str
    group: str
    decision: str
    projects: list[str]
    contentHash: str | None
    journalId: NotRequired[str | None]  # of the operation that placed it


@final
class PluginStepResult(FailureFields):
    name: str
    group: str
    state: str


class AgentSkillSettings(TypedDict):
    switches: dict[str, str]  # the state of each skill that the agent's settings name
    plugins: dict[str, bool | None]  # whether each installed plugin is enabled


class TokenChange(TypedDict):
    before: Figure
    after: Figure
    effect: TokenEffect | None


class Receipt(TypedDict):
    """What an apply has done so far. It is saved after each batch."""

    planId: str
    finished: bool
    done: list[SkillStepResult | PluginStepResult]
    rolledBack: list[SkillStepResult | PluginStepResult]
    notVerified: list[SkillStepResult | PluginStepResult]
    backup: str
    settingsBefore: dict[str, AgentSkillSettings]
    brokenLinks: list[str]  # those that were broken before the apply
    at: str


class FinishedReceipt(Receipt):
    settingsAfter: dict[str, AgentSkillSettings]
    settingsChangedMeanwhile: bool
    startupTokens: TokenChange


# backup/manifest.json


class BackupRow(TypedDict):
    path: str  # where the skill was
    copy: str  # the name of its copy in the backup folder
    hash: str


class BackupManifest(TypedDict):
    skills: dict[str, BackupRow]
