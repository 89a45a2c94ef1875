"""report.md and OPERATION_PLAN.md, conclusion first."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from skilld.slim.documents import Document
from skilld.slim.language import say
from skilld.system.paths import tilde
from skilld.text import one_line, printable

GROUPS = ("keep-global", "project", "archive-and-shell", "plugin-level", "undecided", "delete-candidate")


def _text(value: object) -> str:
    """A skill's words stay words in Markdown too."""
    return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", printable(one_line(str(value))))


def _section(lang: str, title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    body = ["| " + " | ".join(map(_text, row)) + " |" for row in rows]
    head = ["| " + " | ".join(say(lang, key) for key in headers) + " |", "|" + "---|" * len(headers)]
    return ["", f"## {say(lang, title)}", "", *(head + body if body else [say(lang, "nothing")])]


def _bullets(lang: str, title: str, lines: Iterable[str]) -> list[str]:
    return [
        "",
        f"## {say(lang, title)}",
        "",
        *([f"- {_text(line)}" for line in lines] or [say(lang, "nothing")]),
    ]


def measured(lang: str, value: object, measurement: str) -> str:
    return say(lang, "unavailable") if value is None else f"{value} ({say(lang, measurement)})"


def audit_summary(inventory: Document, lang: str) -> list[str]:
    rows = [row for row in inventory["skills"] if row["managementPolicy"] == "reviewable"]
    tally = Counter(row["suggestedDecision"] for row in rows)
    numbers = {key: tally[key] for key in ("global", "project", "trigger", "undecided")}
    totals = {**inventory["counts"], "startupTokens": inventory["startupTokens"]}
    return [
        say(lang, "audit.conclusion", reviewable=len(rows), **numbers),
        *(f"{say(lang, key)}: {measured(lang, **count)}" for key, count in totals.items()),
    ]


def _skill(row: Document, lang: str) -> Sequence[object]:
    entry = measured(lang, row["currentStartupTokens"], row["tokenMeasurement"])
    others = f"{row['shellStartupTokens']} / {row['postCallTokens']}"
    return (
        row["name"],
        f"{row['sourceLabel']} ({say(lang, row['sourceConfidence'])})",
        measured(lang, row["actualCallCount"], row["usageMeasurement"]),
        measured(lang, row["lastUsedAt"] and row["lastUsedAt"][:10], row["lastUsedMeasurement"]),
        f"{entry} / {measured(lang, others, 'estimated')}",
        say(lang, row["shellEffect"]),
        say(
            lang,
            row["suggestedDecision"] if row["managementPolicy"] == "reviewable" else row["managementPolicy"],
        ),
    )


def audit_report(inventory: Document, evidence: Document, lang: str) -> str:
    def word(value: bool | None) -> str:
        return say(lang, {True: "yes", False: "no", None: "unavailable"}[value])

    conclusion, *totals = audit_summary(inventory, lang)
    agents = (
        (
            name,
            each["version"] or word(None),
            measured(lang, **each["sessions"]),
            f"{each['first'][:10]} - {each['last'][:10]}" if each["first"] and each["last"] else word(None),
        )
        for name, each in evidence["agents"].items()
    )
    sound = sorted(
        (row for row in inventory["skills"] if row["contentHash"]),
        key=lambda row: -row["currentStartupTokens"],
    )
    plugins = (
        (p["id"], word(p["installed"]), word(p["enabled"]), word(p["id"] in evidence["cachedPlugins"]))
        for p in inventory["plugins"]
    )
    broken = (
        f"{tilde(row['entryPath'])}: {row['entryHealth']}"
        for row in inventory["skills"]
        if not row["contentHash"]
    )
    lines = [
        *(f"# {say(lang, 'audit.title')}", "", conclusion),
        *_bullets(lang, "audit.counts", totals),
        *_section(lang, "agents", ("agent", "version", "sessions", "span"), agents),
        *_section(
            lang,
            "skills",
            ("skill", "origin", "calls", "last", "tokens", "trigger", "suggestion"),
            (_skill(row, lang) for row in sound),
        ),
        *_section(lang, "plugins", ("plugin", "installed", "enabled", "cached"), plugins),
        *_bullets(lang, "servers", (server["id"] for server in inventory["mcps"])),
        *_bullets(
            lang,
            "switches",
            (
                f"{name}: {s['skill']} = {s['state']}"
                for name, each in evidence["agents"].items()
                for s in each["switches"]
            ),
        ),
        *_bullets(lang, "unhealthy", broken),
    ]
    return "\n".join(lines) + "\n"


def plan_conclusion(plan: Document, lang: str) -> str:
    return say(lang, "plan.conclusion", changes=sum(step["changes"] for step in plan["steps"]))


def plan_report(plan: Document, lang: str) -> str:
    parts = ("precheck", "action", "acceptance", "rollback")
    lines = [
        *(f"# {say(lang, 'plan.title', id=plan['id'])}", "", plan_conclusion(plan, lang), ""),
        _text(say(lang, "plan.backup", path=tilde(plan["backup"]))),
        *_bullets(lang, "risks", plan["risks"]),
        *_bullets(lang, "missing", plan["missingEvidence"]),
    ]
    for group in GROUPS:
        rows = ([step[key] for key in ("name", *parts)] for step in plan["steps"] if step["group"] == group)
        lines += _section(lang, f"group.{group}", ("skill", *parts), rows)
    return "\n".join(lines) + "\n"
