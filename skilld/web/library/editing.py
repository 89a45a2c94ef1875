"""Serves the editor: a SKILL.md's text, and the merge of a draft with a file that has changed."""

import os

from skilld.actions.library import open_library
from skilld.catalog import SKILL_FILE
from skilld.engine.store import Store
from skilld.library import authoring
from skilld.library.merging import MergeInputs, merge_folders
from skilld.library.operation import LibraryContext
from skilld.problems import Remedy, SkilldError
from skilld.requests import Edit, exactly
from skilld.system import diffs
from skilld.system.files import read_file
from skilld.text import wide_encoding
from skilld.web.library.markdown import visible
from skilld.web.library.skills import find_skill
from skilld.web.server import Fields


def text(store: Store, fields: Fields) -> dict[str, object]:
    """Return a skill's SKILL.md as it is now, or the template if no skill is given."""
    if not fields.optional("id"):
        return {"text": authoring.skill_template("my-skill").decode(), "digest": None}
    with open_library(store) as context:
        original = _original(context, fields)
    return {"text": _editable(original), "digest": original.digest}


def _original(context: LibraryContext, fields: Fields) -> authoring.Original:
    skill = find_skill(context.survey, fields.text("id"))
    return authoring.original(context, skill.name, skill.path)


def _editable(original: authoring.Original) -> str:
    """Return a file's text for the editor, or raise if saving it from there would change its encoding."""
    try:
        if not wide_encoding(original.content):
            return original.content.decode()
    except UnicodeDecodeError:
        pass
    source = original.source
    remedy = Remedy("Edit it in a terminal", Edit(exactly(source.name), root=source.root.name))
    raise SkilldError(
        "not-utf-8", source.file, "This file is not UTF-8, so the page would garble it.", remedy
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
        inputs = MergeInputs(*(_folder_with(context, each) for each in (base, mine, theirs)))
        result = merge_folders(context, inputs, winner=None, resolved={})
        merged = result.conflicts.get(SKILL_FILE, read_file(f"{result.folder}/{SKILL_FILE}"))
    return {
        "text": on_disk,
        "digest": original.digest,
        "diff": list(map(visible, diffs.unified(base, theirs, SKILL_FILE, SKILL_FILE))),
        "merged": None if merged is None else merged.decode(),
        "has_conflicts": bool(result.conflicts),
    }


def _folder_with(context: LibraryContext, content: bytes) -> str:
    folder = context.new_folder()
    os.rename(context.new_file(content), f"{folder}/{SKILL_FILE}")
    return folder
