"""Builds the rows of inventory.json from the installed skills and the evidence about them."""

import hashlib
import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.base.clock import iso
from skilld.base.paths import real_path, tilde
from skilld.base.text import BYTES_PER_TOKEN, estimate_tokens
from skilld.skills import SKILL_FILE
from skilld.slim.costs import CostModel, estimate_shell_tokens, guess_purpose, token_effect
from skilld.slim.formats import (
    ExtensionRow,
    InventoryCounts,
    Measurement,
    ProjectRow,
    SkillRow,
    TokenFields,
    UsageFields,
    labelled,
)
from skilld.slim.instances import Instance
from skilld.slim.provenance import Evidence, Provenance
from skilld.slim.shells import summary_of
from skilld.slim.suggestions import UsePattern, suggestion_for, use_pattern
from skilld.slim.triggers import TriggerSuggester
from skilld.slim.usage import sum_up


class SkillRowBuilder(NamedTuple):
    """Builds each skill's row from the facts that all rows share."""

    evidence: Evidence
    exact_tokens: Mapping[str, int]  # Claude's own count for each skill's entry, by the skill's real folder
    costs: CostModel
    trigger_suggester: TriggerSuggester
    projects: Collection[str]  # those that a skill could be placed in

    def build(self, instance: Instance, provenance: Provenance) -> SkillRow:
        row = self._row_by_use(instance, provenance)
        if instance.management == "reviewable":
            suggestion = suggestion_for(row, self.costs)
            row["suggestedDecision"] = suggestion.choice.decision
            row["suggestedProjects"] = suggestion.choice.projects
            row["suggestionReason"] = suggestion.reason
        return row

    def _row_by_use(self, instance: Instance, provenance: Provenance) -> SkillRow:
        """Return the row with the place that suits the skill's use, whatever that would cost."""
        placement = None
        if instance.management == "reviewable":
            placement = self.costs.placements.get(instance.name.casefold())
        triggers: Sequence[str]
        if placement and placement.triggers:
            triggers = placement.triggers
        else:
            triggers = self.trigger_suggester.suggest(instance.name, instance.description)
        # A placed skill may be missing from the global folders, yet any served agent can have called it.
        agents = self.costs.served_agents if placement else instance.agents
        return {
            "skillId": instance.id,
            "name": instance.name,
            "summary": summary_of(instance.description),
            "entryPath": instance.path,
            "scope": instance.scope,
            "sourceGroup": provenance.label,
            "sourceLabel": provenance.label,
            "sourceConfidence": provenance.confidence,
            "sourceEvidence": provenance.evidence,
            "category": guess_purpose(instance.name, instance.description),
            "contentHash": instance.hash,
            "managementPolicy": instance.management,
            "managementReason": instance.reason,
            "hosts": instance.agents,
            "triggerTerms": triggers,
            "placement": placement.place if placement else "global",
            "restoredAt": iso(placement.triggered[-1]) if placement and placement.triggered else None,
            "appliedProjects": placement.projects if placement else (),
            "rareCritical": bool(placement and placement.critical),
            **self._token_fields(instance, triggers),
            **self._usage_fields(instance, agents),
            "hostOverrideState": self._switch_state(instance),
            "entryHealth": instance.health,
        }

    def _token_fields(self, instance: Instance, triggers: Sequence[str]) -> TokenFields:
        if instance.hash is None:
            return {
                "currentStartupTokens": None,
                "shellStartupTokens": None,
                "postCallTokens": None,
                "tokenMeasurement": Measurement.UNAVAILABLE,
                "otherTokensMeasurement": Measurement.UNAVAILABLE,
                "shellEffect": None,
            }
        exact = self.exact_tokens.get(real_path(instance.path))
        entry_tokens = exact or estimate_tokens(f"{instance.name} {instance.description}")
        shell_tokens = estimate_shell_tokens(instance.name, instance.description, triggers, self.costs.lang)
        return {
            "currentStartupTokens": entry_tokens,
            "shellStartupTokens": shell_tokens,
            "postCallTokens": round(instance.size / BYTES_PER_TOKEN),
            "tokenMeasurement": Measurement.EXACT if exact else Measurement.ESTIMATED,
            "otherTokensMeasurement": Measurement.ESTIMATED,
            "shellEffect": token_effect(entry_tokens, shell_tokens),
        }

    def _usage_fields(self, instance: Instance, agents: Collection[str]) -> UsageFields:
        evidence = self.evidence
        # No agent loads a shadowed source, for example, so the calls of its name went to another skill.
        is_never_loaded = not agents and instance.management == "review-only"
        names = set() if is_never_loaded else instance.call_names
        usage = sum_up(instance.name, [call for name in names for call in evidence.calls.get(name, ())])
        count = usage.calls + evidence.unrecorded_calls(names, usage.calls_by_agent)
        coverages = [evidence.coverage[agent] for agent in agents if agent in evidence.coverage]
        count_is_known = count > 0 or any(each.records_every_call for each in coverages)
        times = [*usage.times, *evidence.last_calls(names)]
        projects = [path for path in usage.projects if path in self.projects]
        # A folder that exists and is no project is the home, or lies above it.
        is_used_elsewhere = any(os.path.isdir(path) for path in usage.projects if path not in projects)
        pattern = UsePattern("read-only")
        if instance.management == "reviewable":
            pattern = use_pattern(
                call_times=times,
                project_count=len(usage.projects),
                fits_projects=bool(projects) and not is_used_elsewhere,
                coverages=coverages,
                modified_at=_modified_at(instance),
                now=time.time(),
            )
        return {
            "actualCallCount": count if count_is_known else None,
            "usageMeasurement": Measurement.OBSERVED if count_is_known else Measurement.UNAVAILABLE,
            "lastUsedAt": iso(max(times)) if times else None,
            "lastUsedMeasurement": Measurement.OBSERVED if times else Measurement.UNAVAILABLE,
            "usedInProjects": usage.projects,
            "suggestedDecision": pattern.decision,
            "suggestedProjects": [tilde(path) for path in projects if pattern.decision == "project"],
            "suggestionReason": pattern.reason,
            "weeksUsed": pattern.weeks,
        }

    def _switch_state(self, instance: Instance) -> str:
        """Return `off` if an agent's own settings switch the skill off, and `unknown` if no agent has it."""
        if not instance.agents:
            return "unknown"
        real = real_path(instance.path)
        is_off = any(
            (switch := switches.deciding(instance.call_names, real)) and switch.state == "off"
            for agent, switches in self.evidence.switches.items()
            if agent in instance.agents
        )
        return "off" if is_off else "on"


def _modified_at(instance: Instance) -> float:
    try:
        return os.path.getmtime(f"{instance.path}/{SKILL_FILE}")
    except OSError:
        return 0


def counts(instances: Sequence[Instance]) -> InventoryCounts:
    """Count the skills in four ways. Broken links do not count."""
    skills = [each for each in instances if each.hash]
    return {
        "installedInstances": labelled(len(skills), Measurement.EXACT),
        "exposedEntries": labelled(sum(len(each.agents) for each in skills), Measurement.EXACT),
        "contentVariants": labelled(len({each.hash for each in skills}), Measurement.EXACT),
        "uniqueNames": labelled(len({each.name.casefold() for each in skills}), Measurement.EXACT),
    }


def project_row(path: str) -> ProjectRow:
    project_id = hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
    return {"id": project_id, "name": os.path.basename(path), "location": path}


def plugin_rows(agents: Mapping[str, Folders], instances: Sequence[Instance]) -> Iterator[ExtensionRow]:
    for agent, folders in agents.items():
        for plugin in registry()[agent].plugins(folders):
            skill_count = None
            if plugin.installed and plugin.path:
                skill_count = sum(each.owner == f"{agent}:{plugin.id}" for each in instances)
            yield _extension_row(
                agent, plugin.id, installed=plugin.installed, enabled=plugin.enabled, skill_count=skill_count
            )


def server_rows(agents: Mapping[str, Folders]) -> Iterator[ExtensionRow]:
    """Yield a row for each MCP server in the agents' settings."""
    for agent, folders in agents.items():
        for name, server in registry()[agent].servers(folders).items():
            enabled = isinstance(server, dict) and server.get("enabled") is not False
            yield _extension_row(agent, name, installed=True, enabled=enabled, skill_count=None)


def _extension_row(
    agent: str, name: str, *, installed: bool, enabled: bool | None, skill_count: int | None
) -> ExtensionRow:
    return {
        "id": f"{agent}:{name}",
        "name": name,
        "source": agent,
        "installed": installed,
        "enabled": enabled,
        "connected": None,
        "toolCount": None,
        "skillCount": skill_count,
        "lastUsedAt": None,
    }
