"""Answers the review page's requests. The page can only save decisions."""

import os
import zlib
from collections.abc import Collection
from functools import partial

from skilld.agents import title
from skilld.agents.settings import names_in
from skilld.base.codec import encode
from skilld.base.files import stamp_of
from skilld.base.locks import is_held
from skilld.base.paths import Places, tilde
from skilld.base.problems import InputError, SkilldError, attempt
from skilld.base.requests import Command
from skilld.links.inputs import load_inputs
from skilld.links.store import Store
from skilld.links.survey import Inputs
from skilld.links.surveying import take_survey
from skilld.slim import bulk
from skilld.slim.agent_settings import plugin_states
from skilld.slim.choices import Choice, project_path
from skilld.slim.costs import CostModel, describe_change, explain
from skilld.slim.decisions import DecisionRow, SkillReview, reviewing
from skilld.slim.documents import Json, SlimFolders, as_document, read_document, stage_command
from skilld.slim.inventory import SkillRow
from skilld.slim.language import wording
from skilld.slim.plan import PLAN_FILE, Plan
from skilld.slim.receipts import RECEIPT_FILE, RESTORE_COMMAND, Receipt, stored_receipts
from skilld.slim.triggers import split_words
from skilld.web.server import Fields, Handler


def _audit_view(review: SkillReview, costs: CostModel, profile: str) -> Json:
    """Return what no edit on the page changes."""
    projects = set(review.inventory.project_paths)
    receipts = stored_receipts(SlimFolders(review.inputs.places))
    return {
        "lang": costs.lang,
        "words": wording(costs.lang),
        "inventory": encode(review.inventory),
        "paths": {skill_id: tilde(skill.instance.path) for skill_id, skill in review.skills.items()},
        "advice": {skill_id: _advice(review.skills[skill_id], costs, projects) for skill_id in review.rows},
        "agentTitles": {
            agent: title(agent) for row in review.skills.values() for agent in row.instance.agents
        },
        "commands": {
            "audit": stage_command("audit", profile),
            "plan": stage_command("plan", profile),
            "restore": str(RESTORE_COMMAND),
        },
        "pluginStates": costs.plugins,
        "receipt": _receipt_view(receipts[-1], costs.lang) if receipts else None,
    }


def _receipt_view(receipt: Receipt, lang: str) -> Json:
    return {
        **encode(receipt),
        "failures": encode(receipt.failures(lang)),
        "tokens": receipt.tokens_sentence(lang),
        "hasMovedASkill": receipt.has_moved_a_skill,
        "backup": tilde(receipt.backup),
    }


def _advice(skill: SkillRow, costs: CostModel, projects: Collection[str]) -> Json:
    """Return where a skill is now, and what is suggested for it."""
    suggestion, reason = costs.advice(skill)
    effect = _effect(skill, suggestion, costs)
    return {
        "present": encode(costs.present(skill)),
        "tokens": effect["before"],
        "suggestion": encode(suggestion),
        "suggestedChange": effect["change"],
        "why": explain(skill, reason, costs.lang),
        "usedIn": [tilde(path) for path in skill.calls.projects if path in projects],
    }


def _effect(skill: SkillRow, choice: Choice, costs: CostModel) -> Json:
    before, after = costs.tokens(skill, costs.present(skill)), costs.tokens(skill, choice)
    return {"before": before, "after": after, "change": describe_change(before, after, costs.lang)}


def _state_view(review: SkillReview, costs: CostModel) -> Json:
    """Return the decisions, and all that follows from them."""
    skills, choices = review.skills, review.choices()
    suggestions = {
        skill_id: choice
        for skill_id, choice in bulk.open_suggestions(review, costs).items()
        if not any(row.critical for row in review.copies(skill_id))
    }
    if_accepted = costs.compare(skills.values(), choices | suggestions, review.plugins)
    switches_a_plugin = any(costs.plugins.get(plugin) != state for plugin, state in review.plugins.items())
    return {
        "review": as_document(review.content()),
        "revisions": {row.id: _revisions(row) for row in review.rows.values()},
        "projects": sorted(map(tilde, review.known_projects())),
        "effects": {key: _effect(skills[key], each, costs) for key, each in choices.items() if each.is_made},
        "faults": {
            copy.id: fault.in_language(costs.lang)
            for row, fault in review.faults()
            for copy in review.copies(row.id)
        },
        "totals": [each._asdict() for each in costs.compare(skills.values(), choices, review.plugins)],
        "openSuggestions": [choice.decision for choice in suggestions.values()],
        "ifAccepted": costs.lines(if_accepted, "cost.suggested"),
        "hasAnythingToApply": switches_a_plugin or any(map(review.is_pending, review.one_row_per_name())),
        "undoable": len(bulk.rows_to_undo(review)),
        "applyCommand": _apply_command(review),
    }


def _plan_folders(places: Places) -> list[str]:
    plans = SlimFolders(places).plans
    return [f"{plans}/{name}" for name in names_in(plans)]


def _apply_command(review: SkillReview) -> str | None:
    """Return the command for the newest plan that was made from these decisions, and is not yet applied."""
    folders = _plan_folders(review.inputs.places) if review.complete else []
    plans = (
        attempt(partial(read_document, f"{folder}/{PLAN_FILE}", Plan))
        for folder in folders
        if not os.path.lexists(f"{folder}/{RECEIPT_FILE}")
    )
    digest, profile = review.digest() if folders else "", os.path.basename(review.folder)
    fitting = [
        plan
        for plan in plans
        if isinstance(plan, Plan) and (plan.profile, plan.review_digest) == (profile, digest)
    ]
    newest = max(fitting, key=lambda plan: plan.created_at, default=None)
    return str(Command("slim apply", (newest.id,))) if newest else None


def _revisions(row: DecisionRow) -> dict[str, str]:
    """Return a checksum of what an edit replaces as a whole, by the kind of edit."""
    replaced = {"draft": (row.choice.decision, row.last_projects, row.last_triggers), "notes": row.notes}
    return {kind: f"{zlib.crc32(ascii(value).encode()):x}" for kind, value in replaced.items()}


class ReviewPage:
    """The request handlers for one profile and language. `reads` and `writes` hold them by name."""

    def __init__(self, store: Store, profile: str, lang: str) -> None:
        self._store = store
        self._profile = profile
        self._lang = lang
        # The serial number of the latest edit and the revision that it left, by page, kind and target.
        self._latest_edits: dict[tuple[str, str, str], tuple[str, str | None]] = {}
        self._last_costs: CostModel | None = None
        self.reads: dict[str, Handler] = {
            "audit": self._audit,
            "pulse": self._pulse,
            "state": lambda _: _state_view(*self._open()),
            "decisions": lambda _: as_document(self._open()[0].content()),  # for the download link
        }
        self.writes: dict[str, Handler] = {"save": self._save}

    def _pulse(self, _: Fields) -> Json:
        """Return a value that changes with each plan, apply or restore. It is cheap, as the page polls it."""
        places = self._store.places
        plans = _plan_folders(places)
        applying = [os.path.basename(each) for each in plans if is_held(f"{each}/{PLAN_FILE}")]
        stamps = list(map(stamp_of, [places.policy, *plans]))
        return {"pulse": str([applying, stamps]), "applying": applying}

    def _open(self) -> tuple[SkillReview, CostModel]:
        inputs = load_inputs(self._store)
        return SkillReview(inputs, self._profile), self._costs(inputs)

    def _costs(self, inputs: Inputs) -> CostModel:
        """Return the prices. They take a reading of every skill, so they are kept while the choices stay."""
        last = self._last_costs
        if not last or (last.inputs.recorded, last.plugins) != (inputs.recorded, plugin_states(inputs)):
            last = self._last_costs = CostModel(take_survey(inputs, self._store), self._lang)
        return last

    def _audit(self, fields: Fields) -> Json:
        """Return all that the page needs when it opens."""
        pulse, self._last_costs = self._pulse(fields), None
        review, costs = self._open()
        return {**pulse, **_audit_view(review, costs, self._profile), **_state_view(review, costs)}

    def _save(self, fields: Fields) -> Json:
        """Save one change, and return the review as it is afterwards."""
        with reviewing(load_inputs(self._store), self._profile) as review:
            if fields.text("audit") != review.inventory.audit_id:
                raise SkilldError("new-audit", "audit", "There is a newer audit.", "Reload the page.")
            costs = self._costs(review.inputs)
            result = self._change_in_order(review, costs, fields)
        skipped = [refusal.in_language(self._lang) for refusal in result.skipped]
        return {**_state_view(review, costs), "count": result.chosen, "skipped": skipped}

    def _change_in_order(self, review: SkillReview, costs: CostModel, fields: Fields) -> bulk.BulkResult:
        """Make a change, unless it would replace a newer one.

        An edit's `stamp` is the page's id, a space, and a serial number with leading zeros. Its `seen` is the
        revision that the page showed. The page may have saved another since, and not have the answer yet.
        """
        page, _, serial = (fields.optional("stamp") or "").partition(" ")
        kind, target, seen = fields.text("kind"), fields.optional("id") or "", fields.optional("seen")

        def stored_revision() -> str | None:
            return _revisions(review.rows[target]).get(kind) if target in review.rows else None

        latest_serial, latest_revision = self._latest_edits.get((page, kind, target), ("", None))
        if serial < latest_serial:  # a page that closes sends its edits out of turn
            return bulk.BulkResult()
        if seen and stored_revision() not in (seen, latest_revision):
            message = "This was changed in another tab or in a terminal."
            raise SkilldError("changed-meanwhile", target, message, "Choose which change stays.")
        result = self._change(review, costs, fields)
        self._latest_edits[page, kind, target] = (serial, stored_revision())
        return result

    def _change(self, review: SkillReview, costs: CostModel, fields: Fields) -> bulk.BulkResult:
        target = fields.optional("id") or ""  # a skill, a plugin, or several skills with spaces between them
        text = fields.optional("text") or ""
        projects = (fields.optional("projects") or "").splitlines()
        match kind := fields.text("kind"):
            case "draft":  # it is not checked, so that nothing typed is lost
                known_projects = review.known_projects()
                paths = [project_path(project, known_projects) for project in projects]
                choice = Choice.of(fields.text("decision"), paths, split_words(text))
                review.choose(target, choice, confirmed=fields.flag("confirmed"))
            case "critical":
                review.mark_critical(target, fields.flag("on"))
            case "notes":
                review.set_notes(target, text)
            case "plugin":
                review.switch_plugin(target, text)
            case "complete":
                review.check_ready_to_plan(take_survey(review.inputs, self._store))
                review.complete = True
            case "many":
                decision, keep_decided = fields.text("decision"), fields.flag("keepDecided")
                return bulk.choose_for_many(review, target.split(), decision, projects, keep_decided)
            case "accept":
                return bulk.accept_suggestions(review, costs)
            case "undo":
                return bulk.undo_bulk_change(review)
            case _:
                raise InputError("bad-request", kind, f"{kind} is no kind of change.", "Reload the page.")
        return bulk.BulkResult()
