"""Serves the editor: a file's text, and the drafts of the page's forms."""

from collections.abc import Mapping

from skilld.base import diffs
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Edit, exactly
from skilld.base.statefile import StateFile
from skilld.base.text import wide_encoding
from skilld.library import authoring, editing
from skilld.library.merging import merge_texts
from skilld.links.store import Store
from skilld.operations.committing import open_library
from skilld.operations.operation import LibraryContext
from skilld.page.markdown import visible
from skilld.page.skills import find_skill
from skilld.skills import SKILL_FILE
from skilld.web.server import Fields


def text(store: Store, fields: Fields) -> dict[str, object]:
    """Return a skill's file as it is now, or the template if no skill is given."""
    if not fields.optional("id"):
        return {"text": authoring.skill_template("my-skill").decode(), "digest": None}
    with open_library(store) as context:
        original = _original(context, fields)
    return {"text": _editable(original), "digest": original.digest}


def _original(context: LibraryContext, fields: Fields) -> editing.Original:
    skill = find_skill(context.library, fields.text("id"))
    source = editing.source_to_edit(context, skill.name, skill.path)
    return editing.original(context, source, fields.optional("path"))


def _editable(original: editing.Original) -> str:
    """Return a file's text for the editor, or raise if saving it from there would change its encoding."""
    try:
        if not (wide_encoding(original.content) or b"\0" in original.content):
            return original.content.decode()
    except UnicodeDecodeError:
        pass
    source, path = original.source, None if original.name == SKILL_FILE else original.name
    remedy = Remedy("Edit it in a terminal", Edit(exactly(source.name), root=source.root.name, path=path))
    raise SkilldError(
        "not-utf-8", original.path, "This file is not UTF-8, so the page would garble it.", remedy
    )


def typed_bytes(typed: str, like: bytes = b"") -> bytes:
    """Encode typed text with the line ends of the file that it replaces. A text box turns each into LF."""
    content = typed.encode(errors="replace")
    return content.replace(b"\n", b"\r\n") if b"\r\n" in like and b"\r" not in content else content


def merge(store: Store, fields: Fields) -> dict[str, object]:
    """Return what has changed on disk since a draft's `base`, and the draft's `text` with that merged in.

    It writes nothing. `merged` is None if the two cannot be merged, as without git.
    """
    with open_library(store) as context:
        original = _original(context, fields)
        on_disk = _editable(original)
        base, mine, theirs = (
            typed_bytes(each.replace("\r\n", "\n"))
            for each in (fields.text("base"), fields.text("text"), on_disk)
        )
        merged, is_clean = merge_texts(context, base, mine, theirs)
    return {
        "text": on_disk,
        "digest": original.digest,
        "diff": list(map(visible, diffs.unified(base, theirs, original.name, original.name))),
        "merged": None if merged is None else merged.decode(),
        "has_conflicts": not is_clean,
    }


def draft(store: Store, fields: Fields) -> dict[str, object]:
    return {"draft": read_drafts(store).get(fields.text("key"))}


def keep(store: Store, fields: Fields) -> dict[str, object]:
    earlier_key = fields.optional("earlierKey")
    earlier = {earlier_key: fields.texts_by_name("earlierDraft")} if earlier_key else {}
    keep_draft(store, fields.text("key"), fields.texts_by_name("draft"), earlier)
    return {}


Drafts = Mapping[str, Mapping[str, str]]  # the fields of each form, by a key that the page chooses


def _file(store: Store) -> StateFile[Drafts]:
    return StateFile(store.path("page-drafts.json"), Drafts, empty={}, key="drafts")


def read_drafts(store: Store) -> Drafts:
    return _file(store).load()


def keep_draft(store: Store, key: str, fields: Mapping[str, str], earlier: Drafts) -> None:
    """Store a draft as the newest. One that has no fields is removed.

    `earlier` is what the draft went on from. That is removed too, unless another tab has changed it since.
    """
    with store.lock():
        file = _file(store)
        others = {
            each: draft for each, draft in file.load().items() if each != key and draft != earlier.get(each)
        }
        file.save({**others, key: fields} if fields else others)
