"""Answers the requests for one skill's own view: what is known of it, and its files."""

import os
from collections.abc import Iterable

from skilld.capabilities import Capability, SkillFile
from skilld.capabilities.files import files_in, list_files
from skilld.capabilities.reading import capabilities_of
from skilld.capabilities.wording import GRAVE_FACTS
from skilld.catalog import SKILL_FILE, Found, Source
from skilld.catalog.installed import has_edits
from skilld.checks.excerpts import mask_for
from skilld.checks.lint.library import lint
from skilld.engine.store import Store
from skilld.library.upstream import is_pinned
from skilld.problems import SkilldError
from skilld.reconcile.survey import Survey
from skilld.system.addresses import without_credentials
from skilld.system.files import read_file
from skilld.system.paths import read_link, tilde
from skilld.text import decode, printable, wide_encoding
from skilld.web.library.agents import cells_of_skill
from skilld.web.library.markdown import document, visible
from skilld.web.library.skills import find_skill, survey_to_show
from skilld.web.server import Fields

_MOST_BYTES = 1 << 20  # of a file that is shown


def skill(store: Store, fields: Fields) -> dict[str, object]:
    survey = survey_to_show(store)
    shown = find_skill(survey, fields.text("id"))
    files, unreadable = list_files(shown.path)
    text = decode(read_file(f"{shown.path}/{SKILL_FILE}", _MOST_BYTES))
    notes = lint(survey, [shown]) if isinstance(shown, Source) else []
    return {
        "document": document(text, SKILL_FILE, files),
        "files": [_file_row(shown.path, name, files[name]) for name in sorted(files, key=_file_order)],
        "unreadable": list(map(printable, unreadable)),
        "capabilities": capability_rows(capabilities_of(files, mask_for(survey.inputs.config))),
        "origin": _origin(survey, shown),
        "agents": cells_of_skill(survey, store, shown),
        "notes": [note.to_json() for note in notes if not note.dismissed],
    }


def _file_order(name: str) -> tuple[bool, str, str]:
    """Put SKILL.md first, and the files of one folder together."""
    return name != SKILL_FILE, *os.path.split(name.casefold())


def _file_row(top: str, name: str, file: SkillFile) -> dict[str, object]:
    path = f"{top}/{name}"
    link = read_link(path)
    return {
        "name": printable(name),
        "size": None if file.is_package_folder else os.path.getsize(path),
        "executable": file.is_executable,
        "link": printable(link) if link else None,
    }


def capability_rows(capabilities: Iterable[Capability]) -> list[dict[str, object]]:
    return [
        {
            **each.to_json(),
            "path": printable(each.path),
            "detail": printable(each.detail),
            "fact": GRAVE_FACTS[each.kind] if each.grave else None,
            "mention": each.mention,
        }
        for each in capabilities
    ]


def _origin(survey: Survey, shown: Source | Found) -> dict[str, object] | None:
    if isinstance(shown, Found) or (installed := survey.lock.installed_for(shown)) is None:
        return None
    return {
        **installed.origin.to_json(),
        "source": tilde(without_credentials(installed.origin.source)),
        "pinned": is_pinned(installed),
        "modified": has_edits(shown, installed),
    }


def file(store: Store, fields: Fields) -> dict[str, object]:
    """Return the text of one of a skill's files, or None if it is not text. Raise for any other file."""
    shown, wanted = find_skill(survey_to_show(store), fields.text("id")), fields.text("name")
    files = files_in(shown.path)
    name = next((each for each in files if printable(each) == wanted), None)
    if name is None:
        raise SkilldError("unknown-file", wanted, f"{shown.name} has no file {wanted}.", "Choose another.")
    content = files[name].read()
    is_binary = b"\0" in content and not (
        wide_encoding(content) and content[:2] in (b"\xff\xfe", b"\xfe\xff")
    )
    text = None if is_binary else decode(content[:_MOST_BYTES])
    return {
        "text": text and visible(text),
        "is_cut": len(content) > _MOST_BYTES,
        "document": document(text, name, files) if text and name.casefold().endswith(".md") else None,
    }
