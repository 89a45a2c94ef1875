"""Words the audit, the plan and the receipt, for their files and for the terminal."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict, cast

from skilld.agents import title
from skilld.base.clock import iso
from skilld.base.paths import tilde
from skilld.base.requests import RunCheck
from skilld.base.text import one_line, printable
from skilld.checks.context.results import Measurement, Shown
from skilld.slim.choices import NOT_GLOBAL
from skilld.slim.costs import CostChange, CostModel, describe_change
from skilld.slim.formats import (
    GROUPS,
    AgentEvidence,
    AuditEvidence,
    FailureCause,
    FailureFields,
    FinishedReceipt,
    Inventory,
    OperationPlan,
    PluginStepResult,
    Receipt,
    SkillRow,
    SkillStepResult,
)
from skilld.slim.language import say, wording
from skilld.slim.suggestions import explain, suggestion_for

COSTLIEST_HEADERS = ("skill", "tokens.always", "tokens.on-use", "calls", "tokens.shell", "suggestion")


def _escape(value: str) -> str:
    """Escape text that may come from a skill, so that Markdown shows it as plain text."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", printable(one_line(value)))


def _section(lang: str, title_key: str, lines: Sequence[str]) -> list[str]:
    return ["", f"## {say(lang, title_key)}", "", *(lines or [say(lang, "nothing")])]


def _table_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _table_section(
    lang: str, title_key: str, header_keys: Sequence[str], rows: Iterable[Sequence[str]]
) -> list[str]:
    head = [_table_row(say(lang, key) for key in header_keys), "|" + "---|" * len(header_keys)]
    body = [_table_row(map(_escape, row)) for row in rows]
    return _section(lang, title_key, head + body if body else [])


def _list_section(lang: str, title_key: str, items: Iterable[str]) -> list[str]:
    return _section(lang, title_key, [f"- {_escape(item)}" for item in items])


def _with_label(lang: str, value: object, measurement: str) -> str:
    """Return a value with how it was obtained, as in `12 (estimated)`."""
    return say(lang, "unavailable") if value is None else f"{_figure(value)} ({say(lang, measurement)})"


def _figure(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def _yes_or_no(lang: str, value: bool | None) -> str:
    if value is None:
        return say(lang, "unavailable")
    return say(lang, "yes" if value else "no")


def _date(iso_time: str) -> str:
    return iso_time.partition("T")[0]


def _placeable(inventory: Inventory) -> list[SkillRow]:
    return [_as_advised(row) for row in inventory["skills"] if row["managementPolicy"] == "reviewable"]


def _as_advised(row: SkillRow) -> SkillRow:
    """Return the row with the suggestion to stay, if it would take a critical skill off the global list."""
    if row["rareCritical"] and row["placement"] == "global" and row["suggestedDecision"] in NOT_GLOBAL:
        return {**row, "suggestedDecision": "global", "suggestionReason": "critical"}
    return row


def has_anything_to_decide(inventory: Inventory) -> bool:
    return bool(_placeable(inventory)) or any(plugin["installed"] for plugin in inventory["plugins"])


def _largest_first(skills: Iterable[SkillRow]) -> list[SkillRow]:
    return sorted(skills, key=lambda row: -(row["currentStartupTokens"] or 0))


def audit_conclusion(inventory: Inventory, lang: str) -> list[str]:
    """Return the sentences that say how many skills got each suggestion."""
    skills = _placeable(inventory)
    if not skills:
        return [say(lang, "audit.empty")]
    suggested = Counter(row["suggestedDecision"] for row in skills)
    sentences = [say(lang, "audit.conclusion", count=len(skills))]
    if suggested["undecided"] < len(skills):
        counts = {place: suggested[place] for place in ("global", "project", "trigger")}
        sentences.append(say(lang, "audit.suggested", **counts))
    if in_place := sum(map(_is_suggested_to_stay, skills)):
        sentences.append(say(lang, "audit.in-place", count=in_place))
    if suggested["undecided"]:
        sentences.append(say(lang, "audit.undecided", count=suggested["undecided"]))
    return sentences


def _is_suggested_to_stay(row: SkillRow) -> bool:
    has_same_projects = set(row["suggestedProjects"]) == set(map(tilde, row["appliedProjects"]))
    return row["suggestedDecision"] == row["placement"] and has_same_projects


def cost_lines(changes: Iterable[CostChange], key: str, lang: str) -> list[str]:
    """Return a line for each group of agents. `key` names the text for a cost that changes."""
    lines = []
    for change in changes:
        before, after = change.before.total, change.after.total
        values = {
            "agents": ", ".join(map(title, change.agents)),
            "before": before,
            "after": after,
            "change": describe_change(before, after, lang),
        }
        lines.append(say(lang, "cost.same" if before == after else key, **values))
    return lines


def audit_costs(inventory: Inventory, costs: CostModel) -> list[str]:
    """Return what each agent pays in every conversation, and what the suggestions would make of that."""
    choices = {row["skillId"]: suggestion_for(row, costs).choice for row in _placeable(inventory)}
    return cost_lines(costs.compare(inventory["skills"], choices, {}), "cost.suggested", costs.lang)


def costliest_skills(inventory: Inventory, costs: CostModel, most: int) -> list[list[str]]:
    """Return the cells, for COSTLIEST_HEADERS, of the global skills that have the largest entries."""
    lang = costs.lang
    paid = (row for row in _placeable(inventory) if row["hosts"] and row["placement"] == "global")
    return [
        [
            row["name"],
            _figure(row["currentStartupTokens"]),
            _figure(row["postCallTokens"]),
            say(lang, "unknown") if row["actualCallCount"] is None else _figure(row["actualCallCount"]),
            _shell_effect(row, lang),
            _suggestion(row, lang),
        ]
        for row in _largest_first(paid)[:most]
    ]


def _shell_effect(row: SkillRow, lang: str) -> str:
    return describe_change(row["currentStartupTokens"] or 0, row["shellStartupTokens"] or 0, lang)


def _suggestion(row: SkillRow, lang: str) -> str:
    if row["managementPolicy"] != "reviewable":
        return say(lang, row["managementPolicy"])
    if _is_suggested_to_stay(row):
        return say(lang, "stay")
    return say(lang, "no-suggestion" if row["suggestedDecision"] == "undecided" else row["suggestedDecision"])


def audit_totals(inventory: Inventory, lang: str) -> list[str]:
    """Return one line for each of the audit's totals."""
    counts = inventory["counts"]
    figures = {
        "installedInstances": counts["installedInstances"],
        "exposedEntries": counts["exposedEntries"],
        "contentVariants": counts["contentVariants"],
        "uniqueNames": counts["uniqueNames"],
        "startupTokens": inventory["startupTokens"],
    }
    return [f"{say(lang, key)}: {_with_label(lang, **figure)}" for key, figure in figures.items()]


def _agent_cells(name: str, agent: AgentEvidence, lang: str) -> list[str]:
    unavailable = say(lang, "unavailable")
    first, last = agent["first"], agent["last"]
    return [
        name,
        agent["version"] or unavailable,
        _with_label(lang, **agent["sessions"]),
        f"{_date(first)} - {_date(last)}" if first and last else unavailable,
    ]


def _skill_cells(row: SkillRow, lang: str) -> list[str]:
    last_used = _date(row["lastUsedAt"]) if row["lastUsedAt"] else None
    can_be_placed = row["managementPolicy"] == "reviewable"
    return [
        row["name"],
        f"{row['sourceLabel']} ({say(lang, row['sourceConfidence'])})",
        _with_label(lang, row["actualCallCount"], row["usageMeasurement"]),
        _with_label(lang, last_used, row["lastUsedMeasurement"]),
        _with_label(lang, row["currentStartupTokens"], row["tokenMeasurement"]),
        _with_label(lang, row["postCallTokens"], row["otherTokensMeasurement"]),
        _shell_effect(row, lang) if can_be_placed else "",
        _suggestion(row, lang),
        explain(row, row["suggestionReason"], lang) if can_be_placed else "",
    ]


def audit_report(
    inventory: Inventory, evidence: AuditEvidence, costs: CostModel, model_lists: Sequence[str]
) -> str:
    """Return the text of report.md. The skills with the largest entries come first."""
    lang = costs.lang
    agents = [_agent_cells(name, agent, lang) for name, agent in evidence["agents"].items()]
    rows = _largest_first(map(_as_advised, inventory["skills"]))
    skills = [_skill_cells(row, lang) for row in rows if row["contentHash"]]
    plugins = [
        [
            plugin["id"],
            _yes_or_no(lang, plugin["installed"]),
            _yes_or_no(lang, plugin["enabled"]),
            _yes_or_no(lang, plugin["id"] in evidence["cachedPlugins"]),
        ]
        for plugin in inventory["plugins"]
    ]
    switches = [
        f"{name}: {switch['skill']} = {switch['state']}"
        for name, agent in evidence["agents"].items()
        for switch in agent["switches"]
    ]
    broken_links = [
        f"{tilde(row['entryPath'])}: {row['entryHealth']}"
        for row in inventory["skills"]
        if not row["contentHash"]
    ]
    skill_headers = (
        "skill",
        "origin",
        "calls",
        "last",
        "tokens.always",
        "tokens.on-use",
        "tokens.shell",
        "suggestion",
        "why",
    )
    lines = [
        f"# {say(lang, 'audit.title')}",
        "",
        " ".join(audit_conclusion(inventory, lang)),
        *_list_section(lang, "cost.title", audit_costs(inventory, costs)),
        *_list_section(lang, "context.title", model_lists),
        *_list_section(lang, "audit.counts", audit_totals(inventory, lang)),
        *_table_section(lang, "agents", ("agent", "version", "sessions", "span"), agents),
        *_table_section(lang, "skills", skill_headers, skills),
        *_table_section(lang, "plugins", ("plugin", "installed", "enabled", "cached"), plugins),
        *_list_section(lang, "servers", (server["id"] for server in inventory["mcps"])),
        *_list_section(lang, "switches", switches),
        *_list_section(lang, "unhealthy", broken_links),
    ]
    return "\n".join(lines) + "\n"


def plan_conclusion(plan: OperationPlan, lang: str) -> str:
    return say(lang, "plan.conclusion", changes=sum(step["changes"] for step in plan["steps"]))


def plan_report(plan: OperationPlan, lang: str) -> str:
    """Return the text of OPERATION_PLAN.md, with a table for each group of steps."""
    lines = [
        f"# {say(lang, 'plan.title', id=plan['id'])}",
        "",
        plan_conclusion(plan, lang),
        "",
        _escape(say(lang, "plan.backup", path=tilde(plan["backup"]))),
        *_list_section(lang, "risks", plan["risks"]),
        *_list_section(lang, "missing", plan["missingEvidence"]),
    ]
    headers = ("skill", "precheck", "action", "acceptance", "rollback")
    for group in GROUPS:
        rows = [
            [step["name"], step["precheck"], step["action"], step["acceptance"], step["rollback"]]
            for step in plan["steps"]
            if step["group"] == group
        ]
        lines += _table_section(lang, f"group.{group}", headers, rows)
    return "\n".join(lines) + "\n"


def model_list_lines(measurements: Mapping[str, Measurement], lang: str) -> list[str]:
    """Return a line for each agent that sent a list, and one on how to measure if that is needed."""
    lists = _with_list(measurements)
    lines = [
        say(
            lang,
            "context.was" if each.out_of_date else "context.is",
            agent=title(agent),
            tokens=each.tokens,
            **{shown.value: each.counts[shown] for shown in Shown},
        )
        for agent, each in lists.items()
    ]
    if not lists or any(each.out_of_date for each in lists.values()):
        lines.append(say(lang, "context.measure", command=str(RunCheck("context"))))
    return lines


def model_lists_json(measurements: Mapping[str, Measurement]) -> list[dict[str, object]]:
    return [
        {
            "agent": agent,
            "at": iso(each.at),
            "out_of_date": each.out_of_date,
            "tokens": each.tokens,
            "shown": {shown.value: each.counts[shown] for shown in Shown},
        }
        for agent, each in _with_list(measurements).items()
    ]


def _with_list(measurements: Mapping[str, Measurement]) -> dict[str, Measurement]:
    return {agent: each for agent, each in measurements.items() if not each.failure}


StepResult = SkillStepResult | PluginStepResult


class FailureGroup(TypedDict):
    """The steps that were rolled back, or not verified, for one and the same reason."""

    outcome: str  # `rolledBack` or `notVerified`
    message: str
    remedy: str
    steps: list[StepResult]


def failure_cause(kind: str, **details: str) -> FailureCause:
    """Return the cause whose texts in the wording are failure.KIND and failure-remedy.KIND."""
    return {"kind": kind, "details": details}


def failure_fields(cause: FailureCause | None) -> FailureFields:
    """Return what a step's result stores: the cause, and its sentence in English."""
    if cause is None:
        return {"reason": None}
    return {"reason": say("en", f"failure.{cause['kind']}", **cause["details"]), "cause": cause}


def failure_groups(receipt: Receipt, lang: str) -> list[FailureGroup]:
    """Return the steps that are not done, by their reason. Those that were rolled back come first."""
    return [
        *_groups("rolledBack", receipt["rolledBack"], lang),
        *_groups("notVerified", receipt["notVerified"], lang),
    ]


def _groups(outcome: str, steps: Iterable[StepResult], lang: str) -> list[FailureGroup]:
    steps_by_texts: dict[tuple[str, str], list[StepResult]] = {}
    for step in steps:
        steps_by_texts.setdefault(_message_and_remedy(step, lang), []).append(step)
    return [
        {"outcome": outcome, "message": message, "remedy": remedy, "steps": its_steps}
        for (message, remedy), its_steps in steps_by_texts.items()
    ]


def _message_and_remedy(step: StepResult, lang: str) -> tuple[str, str]:
    cause = step.get("cause")
    if cause is None or f"failure.{cause['kind']}" not in wording(lang):  # another version of skilld wrote it
        return step["reason"] or "", ""
    kind, details = cause["kind"], cause["details"]
    return say(lang, f"failure.{kind}", **details), say(lang, f"failure-remedy.{kind}", **details)


def has_moved_a_skill(receipt: Receipt) -> bool:
    """Tell whether the apply has left a skill in projects or behind a shell."""
    placed = (*receipt["done"], *receipt["notVerified"])
    return any("decision" in step and step["decision"] != "global" for step in placed)


def receipt_tokens(receipt: Receipt, lang: str) -> str | None:
    """Return the sentence on Claude's own count before and after an apply, or None if Claude gave none."""
    if not receipt.get("finished"):
        return None
    tokens = cast(FinishedReceipt, receipt)["startupTokens"]
    before, after = tokens["before"]["value"], tokens["after"]["value"]
    if before is None or after is None:
        return None
    return say(lang, "apply.tokens", before=before, after=after, change=describe_change(before, after, lang))
