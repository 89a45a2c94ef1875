"""Answers the review page's requests. The page can read the audit and save decisions, and nothing else."""

from collections.abc import Mapping

from skilld.actions.slim.review import PageEdit, save_page_edit
from skilld.slim.decisions import SkillReview
from skilld.slim.documents import SlimFolders
from skilld.slim.language import wording
from skilld.web.server import Fields, Handler


class ReviewPage:
    """The request handlers for one profile and language. `reads` and `writes` hold them by name."""

    def __init__(self, slim_folders: SlimFolders, profile: str, lang: str) -> None:
        self._slim_folders = slim_folders
        self._profile = profile
        self._lang = lang
        self.reads: dict[str, Handler] = {"audit": self._audit, "decisions": self._decisions}
        self.writes: dict[str, Handler] = {"save": self._save}

    def _audit(self, _: Fields) -> Mapping[str, object]:
        """Return all that the page needs when it opens."""
        review = SkillReview(self._slim_folders, self._profile)
        receipts = self._slim_folders.receipts()
        return {
            "lang": self._lang,
            "words": wording(self._lang),
            "inventory": review.inventory,
            "review": review.to_json(),
            "receipt": receipts[-1] if receipts else None,
        }

    def _decisions(self, _: Fields) -> Mapping[str, object]:
        """Return the decisions, for the page's download link."""
        return SkillReview(self._slim_folders, self._profile).to_json()

    def _save(self, fields: Fields) -> Mapping[str, object]:
        """Save one change, and return the review as it is afterwards."""
        kind = fields.text("kind")
        edit = PageEdit(
            audit_id=fields.text("audit"),
            kind=kind,
            id=fields.optional("id") or "",
            text=fields.optional("text") or "",
            decision=fields.text("decision") if kind in ("decide", "many") else "",
            confirmed=fields.flag("confirmed"),
            critical=fields.flag("on"),
        )
        review, count = save_page_edit(self._slim_folders, self._profile, edit)
        return {"review": review.to_json(), "count": count}
