"""Builds the JSON that the review page shows. Every figure and reason is worked out here, not in the page."""

import zlib
from collections.abc import Mapping, Sequence

from skilld.agents import title
from skilld.slim.bulk import open_suggestions, rows_to_undo
from skilld.slim.choices import Choice
from skilld.slim.costs import CostChange, CostModel, describe_change
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import RESTORE_COMMAND, stage_command
from skilld.slim.faults import find_faults
from skilld.slim.formats import DecisionRow, Receipt, SkillRow
from skilld.slim.language import wording
from skilld.slim.planning import has_anything_to_apply
from skilld.slim.receipts import failure_groups, has_moved_a_skill, receipt_tokens
from skilld.slim.reports import cost_lines
from skilld.slim.suggestions import explain, suggestion_for
from skilld.system.paths import tilde


def audit_view(
    review: SkillReview, costs: CostModel, profile: str, receipts: Sequence[Receipt]
) -> dict[str, object]:
    """Return what does not change while the page is open."""
    projects = {project["location"] for project in review.inventory["projects"]}
    agents = {agent for skill in review.skills.values() for agent in skill["hosts"]}
    return {
        "lang": costs.lang,
        "words": wording(costs.lang),
        "inventory": review.inventory,
        "paths": {skill_id: tilde(skill["entryPath"]) for skill_id, skill in review.skills.items()},
        "advice": {key: _advice(review.skills[key], costs, projects) for key in review.decisions},
        "agentTitles": {agent: title(agent) for agent in agents},
        "commands": {
            "audit": stage_command("audit", profile),
            "plan": stage_command("plan", profile),
            "restore": str(RESTORE_COMMAND),
        },
        "switchedPlugins": costs.switched_plugins,
        "receipt": receipts[-1] if receipts else None,
        "receiptSummary": _receipt_summary(receipts[-1], costs.lang) if receipts else None,
    }


def _receipt_summary(receipt: Receipt, lang: str) -> dict[str, object]:
    return {
        "failures": failure_groups(receipt, lang),
        "tokens": receipt_tokens(receipt, lang),
        "hasMovedASkill": has_moved_a_skill(receipt),
        "backup": tilde(receipt.get("backup", "")),
    }


def _advice(skill: SkillRow, costs: CostModel, projects: set[str]) -> dict[str, object]:
    """Return where a skill is now, and what is suggested for it."""
    present = costs.present(skill)
    suggestion = suggestion_for(skill, costs)
    return {
        "present": present.to_json(),
        "tokens": _tokens_paid(skill, present, costs),
        "suggestion": suggestion.choice.to_json(),
        "suggestedChange": _effect(skill, suggestion.choice, costs)["change"],
        "why": explain(skill, suggestion.reason, costs.lang),
        "usedIn": [tilde(path) for path in skill["usedInProjects"] if path in projects],
    }


def state_view(review: SkillReview, costs: CostModel) -> dict[str, object]:
    """Return the decisions, and all that follows from them."""
    choices = review.choices()
    faults = find_faults(review, costs.placements)
    suggestions = open_suggestions(review, costs)

    def compare(chosen: Mapping[str, Choice]) -> list[CostChange]:
        return costs.compare(review.skills.values(), chosen, review.plugins)

    return {
        "review": review.to_json(),
        "revisions": {skill_id: revisions_of(row) for skill_id, row in review.decisions.items()},
        "projects": sorted(map(tilde, review.known_projects())),
        "effects": {
            skill_id: _effect(review.skills[skill_id], choice, costs)
            for skill_id, choice in choices.items()
            if choice.decision != "undecided"
        },
        "faults": {
            row["skillId"]: fault.in_language(costs.lang)
            for name, fault in faults.items()
            for row in review.rows_by_name[name]
        },
        "totals": [_total(change, costs.lang) for change in compare(choices)],
        "openSuggestions": [choice.decision for choice in suggestions.values()],
        "ifAccepted": cost_lines(compare(choices | suggestions), "cost.suggested", costs.lang),
        "hasAnythingToApply": has_anything_to_apply(review, costs),
        "undoable": len(rows_to_undo(review)),
    }


def revisions_of(row: DecisionRow) -> dict[str, str]:
    """Return a checksum of what an edit replaces as a whole, by the kind of edit."""
    replaced = {
        "draft": (row["decision"], row["lastProjects"], row["lastTriggerTerms"]),
        "notes": row["notes"],
    }
    return {kind: f"{zlib.crc32(ascii(value).encode()):x}" for kind, value in replaced.items()}


def _tokens_paid(skill: SkillRow, choice: Choice, costs: CostModel) -> int:
    """Return the skill's tokens in a conversation. They are 0 if, say, a set keeps it from every agent."""
    return costs.tokens(skill, choice) if costs.total_tokens(skill, choice) else 0


def _effect(skill: SkillRow, choice: Choice, costs: CostModel) -> dict[str, object]:
    before, after = _tokens_paid(skill, costs.present(skill), costs), _tokens_paid(skill, choice, costs)
    return {"before": before, "after": after, "change": describe_change(before, after, costs.lang)}


def _total(change: CostChange, lang: str) -> dict[str, object]:
    return {
        "agents": [title(agent) for agent in change.agents],
        "before": change.before._asdict(),
        "after": change.after._asdict(),
        "change": describe_change(change.before.total, change.after.total, lang),
    }
