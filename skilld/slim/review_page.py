"""Answers the review page's requests. The page can only save decisions."""

import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilld.agents import title
from skilld.base.paths import tilde
from skilld.base.problems import InputError, SkilldError
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.slim import bulk
from skilld.slim.bulk import open_suggestions, rows_to_undo
from skilld.slim.choices import Choice
from skilld.slim.costs import CostChange, CostModel, describe_change
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import RESTORE_COMMAND, SlimFolders, stage_command
from skilld.slim.faults import find_faults
from skilld.slim.formats import DecisionRow, Receipt, SkillRow
from skilld.slim.language import wording
from skilld.slim.planning import has_anything_to_apply
from skilld.slim.reports import cost_lines, failure_groups, has_moved_a_skill, receipt_tokens
from skilld.slim.reviewing import complete_review, draft_choice, editing
from skilld.slim.stages import plugins_switched_since
from skilld.slim.suggestions import explain, suggestion_for
from skilld.slim.triggers import split_words
from skilld.web.server import Fields, Handler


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


_ONE_CHANGE = bulk.BulkResult(chosen=1, skipped=())


class _SavedEdit(NamedTuple):
    serial: str = ""
    revision: str | None = None  # of what it left stored


class ReviewPage:
    """The request handlers for one profile and language. `reads` and `writes` hold them by name."""

    def __init__(self, store: Store, profile: str, lang: str) -> None:
        self._store = store
        self._slim_folders = SlimFolders(load_inputs(store).places)
        self._profile = profile
        self._lang = lang
        self._latest_edits: dict[tuple[str, str, str], _SavedEdit] = {}  # by page, kind and skill or plugin
        self.reads: dict[str, Handler] = {
            "audit": self._audit,
            "state": self._state,
            "decisions": self._decisions,
        }
        self.writes: dict[str, Handler] = {"save": self._save}

    def _review(self) -> SkillReview:
        return SkillReview(self._slim_folders, self._profile)

    def _costs(self, review: SkillReview) -> CostModel:
        inputs = load_inputs(self._store)
        switched_plugins = plugins_switched_since(review.inventory, inputs)
        return CostModel(inputs.policy.placements, inputs.agents, self._lang, switched_plugins)

    def _audit(self, _: Fields) -> Mapping[str, object]:
        """Return all that the page needs when it opens."""
        review = self._review()
        costs = self._costs(review)
        receipts = self._slim_folders.receipts()
        return {**audit_view(review, costs, self._profile, receipts), **state_view(review, costs)}

    def _state(self, _: Fields) -> Mapping[str, object]:
        review = self._review()
        return state_view(review, self._costs(review))

    def _decisions(self, _: Fields) -> Mapping[str, object]:
        """Return the decisions, for the page's download link."""
        return self._review().to_json()

    def _save(self, fields: Fields) -> Mapping[str, object]:
        """Save one change, and return the review as it is afterwards."""
        with editing(self._slim_folders, self._profile, fields.text("audit")) as review:
            costs = self._costs(review)
            result = self._change_in_order(review, costs, fields)
        skipped = [refusal.in_language(self._lang) for refusal in result.skipped]
        return {**state_view(review, costs), "count": result.chosen, "skipped": skipped}

    def _change_in_order(self, review: SkillReview, costs: CostModel, fields: Fields) -> bulk.BulkResult:
        """Make a change, unless it would replace a newer one.

        An edit's `stamp` is the page's id, a space, and a serial number with leading zeros. Its `seen` is the
        revision that the page showed. The page may have saved another since, and not have the answer yet.
        """
        page, _, serial = (fields.optional("stamp") or "").partition(" ")
        kind, target, seen = fields.text("kind"), fields.optional("id") or "", fields.optional("seen")

        def stored_revision() -> str | None:
            return revisions_of(review.decisions[target]).get(kind) if target in review.decisions else None

        latest = self._latest_edits.get((page, kind, target), _SavedEdit())
        if serial < latest.serial:  # a page that closes sends its edits out of turn
            return _ONE_CHANGE
        if seen and stored_revision() not in (seen, latest.revision):
            message = "This was changed in another tab or in a terminal."
            raise SkilldError("changed-meanwhile", target, message, "Choose which change stays.")
        result = self._change(review, costs, fields)
        self._latest_edits[page, kind, target] = _SavedEdit(serial, stored_revision())
        return result

    def _change(self, review: SkillReview, costs: CostModel, fields: Fields) -> bulk.BulkResult:
        target = fields.optional("id") or ""  # a skill, a plugin, or several skills with spaces between them
        text = fields.optional("text") or ""
        projects = (fields.optional("projects") or "").splitlines()
        match kind := fields.text("kind"):
            case "draft":
                choice = Choice.of(fields.text("decision"), projects, split_words(text))
                draft_choice(review, target, choice, fields.flag("confirmed"))
            case "critical":
                review.mark_critical(target, fields.flag("on"))
            case "notes":
                review.set_notes(target, text)
            case "plugin":
                review.switch_plugin(target, text)
            case "complete":
                complete_review(self._store, review)
            case "many":
                return bulk.choose_for_many(
                    review,
                    target.split(),
                    fields.text("decision"),
                    projects=projects,
                    keep_decided=fields.flag("keepDecided"),
                )
            case "accept":
                return bulk.accept_suggestions(review, costs)
            case "undo":
                return bulk.BulkResult(chosen=bulk.undo_bulk_change(review), skipped=())
            case _:
                raise InputError("bad-request", kind, f"{kind} is no kind of change.", "Reload the page.")
        return _ONE_CHANGE
