"""Answers the review page's requests. The page can read the audit and save decisions, and nothing else."""

from collections.abc import Mapping
from typing import NamedTuple

from skilld.actions.slim.review import complete_review, draft_choice, editing
from skilld.actions.slim.shared.plugins import plugins_switched_since
from skilld.engine.inputs import load_inputs
from skilld.engine.store import Store
from skilld.problems import InputError, SkilldError
from skilld.slim import bulk
from skilld.slim.choices import Choice
from skilld.slim.costs import CostModel
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import SlimFolders
from skilld.slim.triggers import split_words
from skilld.web.review_views import audit_view, revisions_of, state_view
from skilld.web.server import Fields, Handler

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
