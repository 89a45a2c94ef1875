"""Writes the text of report.md and OPERATION_PLAN.md. Each starts with its conclusion."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from skilld.slim.formats import GROUPS, AgentEvidence, AuditEvidence, Inventory, OperationPlan, SkillRow
from skilld.slim.language import say
from skilld.system.paths import tilde
from skilld.text import one_line, printable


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
    return say(lang, "unavailable") if value is None else f"{value} ({say(lang, measurement)})"


def _yes_or_no(lang: str, value: bool | None) -> str:
    if value is None:
        return say(lang, "unavailable")
    return say(lang, "yes" if value else "no")


def _date(iso_time: str) -> str:
    return iso_time.partition("T")[0]


def audit_conclusion(inventory: Inventory, lang: str) -> str:
    """Return the sentences that say how many skills got each suggestion."""
    skills = [row for row in inventory["skills"] if row["managementPolicy"] == "reviewable"]
    suggested = Counter(row["suggestedDecision"] for row in skills)
    counts = {place: suggested[place] for place in ("global", "project", "trigger")}
    undecided_key = "audit.undecided-one" if suggested["undecided"] == 1 else "audit.undecided"
    undecided = say(lang, undecided_key, count=suggested["undecided"])
    return say(lang, "audit.conclusion", reviewable=len(skills), undecided=undecided, **counts)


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
    entry_tokens = _with_label(lang, row["currentStartupTokens"], row["tokenMeasurement"])
    other_tokens = _with_label(lang, f"{row['shellStartupTokens']} / {row['postCallTokens']}", "estimated")
    can_be_placed = row["managementPolicy"] == "reviewable"
    return [
        row["name"],
        f"{row['sourceLabel']} ({say(lang, row['sourceConfidence'])})",
        _with_label(lang, row["actualCallCount"], row["usageMeasurement"]),
        _with_label(lang, last_used, row["lastUsedMeasurement"]),
        f"{entry_tokens} / {other_tokens}",
        say(lang, row["shellEffect"] or "unavailable"),
        say(lang, row["suggestedDecision"] if can_be_placed else row["managementPolicy"]),
    ]


def audit_report(inventory: Inventory, evidence: AuditEvidence, lang: str) -> str:
    """Return the text of report.md. The skills with the largest entries come first."""
    agents = [_agent_cells(name, agent, lang) for name, agent in evidence["agents"].items()]
    largest_first = sorted(inventory["skills"], key=lambda row: -(row["currentStartupTokens"] or 0))
    skills = [_skill_cells(row, lang) for row in largest_first if row["contentHash"]]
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
    skill_headers = ("skill", "origin", "calls", "last", "tokens", "trigger", "suggestion")
    lines = [
        f"# {say(lang, 'audit.title')}",
        "",
        audit_conclusion(inventory, lang),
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
