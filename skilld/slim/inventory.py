"""Puts the instances and the evidence together as inventory.json."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.agents import registry
from skilld.agents.model import Folders
from skilld.agents.settings import Switch, read_settings, table
from skilld.clock import iso
from skilld.config.policy import Policy
from skilld.slim import Measurement, appraisal, labelled
from skilld.slim.conversations import SkillCall
from skilld.slim.documents import Document
from skilld.slim.instances import Instance
from skilld.slim.provenance import Provenance
from skilld.slim.shells import shell_description, summary_of
from skilld.slim.usage import Coverage, summed
from skilld.system.files import stamp_of
from skilld.system.paths import home


class Evidence(NamedTuple):
    coverage: Mapping[str, Coverage]
    sightings: Mapping[str, Sequence[SkillCall]]  # by the name that was called
    totals: Mapping[str, object]  # Claude's own, which outlast its records
    tokens: Mapping[str, int]  # Claude's count of each entry, by its real folder
    switches: Mapping[str, Sequence[Switch]]


def claude_file(folders: Folders) -> str:
    """It lies in the config folder if that has been moved, and otherwise in the home."""
    return f"{home() if folders.home == f'{home()}/.claude' else folders.home}/.claude.json"


def names_of(instance: Instance) -> set[str]:
    names = {instance.name, os.path.basename(instance.path)}
    plugin = instance.owner.partition(":")[2].partition("@")[0]
    return {f"{plugin}:{name}" for name in names} if instance.scope == "plugin" else names


def claude_total(evidence: Evidence, names: Collection[str]) -> tuple[int, list[float]]:
    rows = [row for name in names if isinstance(row := evidence.totals.get(name), dict)]
    count = sum(row["usageCount"] for row in rows if type(row.get("usageCount")) is int)
    return count, [
        row["lastUsedAt"] / 1000
        for row in rows
        if type(row.get("lastUsedAt")) is int and 0 < row["lastUsedAt"] < 1e14
    ]


def _usage(instance: Instance, evidence: Evidence, agents: Collection[str]) -> Document:
    names = (
        names_of(instance) if agents or instance.policy != "review-only" else set()
    )  # not a shadowed one's
    usage = summed(instance.name, [each for name in names for each in evidence.sightings.get(name, ())])
    total, last = claude_total(evidence, names)
    calls = usage.calls + max(0, total - usage.agents.get("claude", 0))
    records = [evidence.coverage[agent] for agent in agents if agent in evidence.coverage]
    count = calls if calls or any(each.complete for each in records) else None
    times, now = [*usage.times, *last], time.time()
    written = (stamp_of(f"{instance.path}/SKILL.md") or (0, 0))[1] / 1e9
    suggestion = appraisal.suggest(times, len(usage.projects), records, written, now)
    return {
        "actualCallCount": count,
        "usageMeasurement": Measurement.UNAVAILABLE if count is None else Measurement.OBSERVED,
        "lastUsedAt": iso(max(times)) if times else None,
        "lastUsedMeasurement": Measurement.OBSERVED if times else Measurement.UNAVAILABLE,
        "usedInProjects": usage.projects,
        "suggestedDecision": suggestion if instance.policy == "reviewable" else "undecided",
    }


def _tokens(instance: Instance, evidence: Evidence, triggers: Sequence[str], lang: str) -> Document:
    exact = evidence.tokens.get(os.path.realpath(instance.path))
    entry = exact or appraisal.estimate(f"{instance.name} {instance.description}")
    shell = appraisal.estimate(f"{instance.name} {shell_description(instance.description, triggers, lang)}")
    costs = {
        "currentStartupTokens": entry,
        "shellStartupTokens": shell,
        "postCallTokens": round(instance.size / 3),
    }
    if instance.hash is None:
        return {
            **dict.fromkeys(costs),
            "tokenMeasurement": Measurement.UNAVAILABLE,
            "otherTokensMeasurement": Measurement.UNAVAILABLE,
            "shellEffect": None,
        }
    return {
        **costs,
        "tokenMeasurement": Measurement.EXACT if exact else Measurement.ESTIMATED,
        "otherTokensMeasurement": Measurement.ESTIMATED,
        "shellEffect": appraisal.effect(entry, shell),
    }


def skill_row(
    instance: Instance,
    origin: Provenance,
    evidence: Evidence,
    policy: Policy,
    agents: Collection[str],
    lang: str,
) -> Document:
    placement = policy.placements.get(instance.name.casefold()) if instance.policy == "reviewable" else None
    triggers = (
        placement.triggers
        if placement and placement.triggers
        else appraisal.trigger_terms(instance.name, instance.description)
    )
    states = [
        s.state
        for host in instance.hosts
        for s in evidence.switches.get(host, ())
        if s.skill in ("*", *names_of(instance), f"{instance.path}/SKILL.md")
    ]
    return {
        "skillId": instance.id,
        "name": instance.name,
        "summary": summary_of(instance.description),
        "entryPath": instance.path,
        "scope": instance.scope,
        "sourceGroup": origin.label,
        "sourceLabel": origin.label,
        "sourceConfidence": origin.confidence,
        "sourceEvidence": origin.evidence,
        "category": appraisal.purpose(instance.name, instance.description),
        "contentHash": instance.hash,
        "managementPolicy": instance.policy,
        "managementReason": instance.reason,
        "hosts": instance.hosts,
        "triggerTerms": triggers,
        "placement": placement.place if placement else "global",
        "restoredAt": iso(placement.triggered[-1]) if placement and placement.triggered else None,
        "appliedProjects": placement.projects if placement else (),
        "rareCritical": bool(placement and placement.critical),
        **_tokens(instance, evidence, triggers, lang),
        **_usage(instance, evidence, agents if placement else instance.hosts),
        "hostOverrideState": "off" if "off" in states else "on" if instance.hosts else "unknown",
        "entryHealth": instance.health,
    }


def counts(instances: Sequence[Instance]) -> Document:
    sound = [each for each in instances if each.hash]
    values = {
        "installedInstances": len(sound),
        "exposedEntries": sum(len(each.hosts) for each in sound),
        "contentVariants": len({each.hash for each in sound}),
        "uniqueNames": len({each.name.casefold() for each in sound}),
    }
    return {key: labelled(value, Measurement.EXACT) for key, value in values.items()}


def _extension(agent: str, name: str, installed: bool, enabled: bool | None, skills: int | None) -> Document:
    """Only these fields: a server's command, address and environment can all hold a secret."""
    known = {
        "id": f"{agent}:{name}",
        "name": name,
        "source": agent,
        "installed": installed,
        "enabled": enabled,
    }
    return {**known, "connected": None, "toolCount": None, "skillCount": skills, "lastUsedAt": None}


def plugins(agents: Mapping[str, Folders], instances: Sequence[Instance]) -> Iterator[Document]:
    for agent, folders in agents.items():
        for plugin in registry()[agent].plugins(folders):
            skills = sum(each.owner == f"{agent}:{plugin.id}" for each in instances)
            yield _extension(
                agent,
                plugin.id,
                plugin.installed,
                plugin.enabled,
                skills if plugin.installed and plugin.path else None,
            )


def servers(agents: Mapping[str, Folders]) -> Iterator[Document]:
    for agent, folders in agents.items():
        if place := registry()[agent].servers:
            file = claude_file(folders) if place[0] == ".claude.json" else f"{folders.home}/{place[0]}"
            for name, server in table(read_settings(file), place[1]).items():
                yield _extension(
                    agent, name, True, isinstance(server, dict) and server.get("enabled") is not False, None
                )
