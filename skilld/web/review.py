"""What the review page can ask for: to see the audit, and to save decisions. Nothing else."""

from collections.abc import Mapping

from skilld.problems import SkilldError
from skilld.slim.decisions import Review, reviewing
from skilld.slim.documents import SlimFolders
from skilld.slim.language import wording
from skilld.web.server import Fields, Handler


class ReviewPage:
    def __init__(self, slim_folders: SlimFolders, profile: str, lang: str) -> None:
        self._slim_folders = slim_folders
        self._profile = profile
        self._lang = lang
        self.reads: dict[str, Handler] = {"audit": self._audit, "decisions": self._decisions}
        self.writes: dict[str, Handler] = {"save": self._save}

    def _audit(self, _: Fields) -> Mapping[str, object]:
        review = Review(self._slim_folders, self._profile)
        return {
            "lang": self._lang,
            "words": wording(self._lang),
            "inventory": review.inventory,
            "review": review.document(),
            "receipt": next(reversed(self._slim_folders.receipts()), None),
        }

    def _decisions(self, _: Fields) -> Mapping[str, object]:
        return Review(self._slim_folders, self._profile).document()

    def _save(self, fields: Fields) -> Mapping[str, object]:
        count = 1
        with reviewing(self._slim_folders, self._profile) as review:
            if fields.text("audit") != review.inventory["auditId"]:
                raise SkilldError("new-audit", "audit", "There is a newer audit.", "Reload the page.")
            kind, key, text = fields.text("kind"), fields.optional("id") or "", fields.optional("text") or ""
            values = text.replace("\uff0c", ",").split(",")
            if kind == "decide":
                review.decide(key, fields.text("decision"), values, fields.flag("confirmed"))
            elif kind == "many":
                count = review.decide_many(key.split(), fields.text("decision"), values)
            elif kind == "critical":
                review.mark_critical(key, fields.flag("on"))
            elif kind == "notes":
                review.annotate(key, text)
            elif kind == "plugin":
                review.switch_plugin(key, text)
            else:
                review.complete |= kind == "complete"
        return {"review": review.document(), "count": count}
