"""Reads and stores the drafts of the page's forms."""

from skilld.actions.page_drafts import keep_draft, read_drafts
from skilld.engine.store import Store
from skilld.web.server import Fields


def draft(store: Store, fields: Fields) -> dict[str, object]:
    return {"draft": read_drafts(store).get(fields.text("key"))}


def keep(store: Store, fields: Fields) -> dict[str, object]:
    earlier_key = fields.optional("earlierKey")
    earlier = {earlier_key: fields.texts_by_name("earlierDraft")} if earlier_key else {}
    keep_draft(store, fields.text("key"), fields.texts_by_name("draft"), earlier)
    return {}
