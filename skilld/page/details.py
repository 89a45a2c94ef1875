"""Answers the requests for one skill's own view: its text, files, capabilities and history."""

import os
from collections.abc import Iterable, Mapping

from skilld.base.addresses import without_credentials
from skilld.base.files import read_file
from skilld.base.paths import read_link, tilde
from skilld.base.problems import SkilldError
from skilld.base.text import decode, printable, wide_encoding
from skilld.checks.capabilities.model import GRAVE_FACTS, Capability, SkillFile
from skilld.checks.capabilities.reading import capabilities_of, files_in, list_files
from skilld.checks.excerpts import mask_for
from skilld.checks.lint.library import lint
from skilld.history.model import SkillVersion
from skilld.history.recording import open_history
from skilld.library.proposing import User, open_context
from skilld.library.updating import edits_diff
from skilld.library.upstream import is_pinned
from skilld.library.versions import VersionReport, gone_versions, read_diff, read_history
from skilld.links.inputs import Accept, load_inputs
from skilld.links.needs import Relations
from skilld.links.store import Store
from skilld.links.survey import Survey
from skilld.links.surveying import read_library
from skilld.page.agents import cells_of_skill
from skilld.page.markdown import document, visible, visible_diff
from skilld.page.skills import find_skill, id_of, survey_to_show
from skilld.skills import SKILL_FILE, Found, Source
from skilld.skills.lock_file import has_edits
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
        "files": [_file_row(shown.path, name, files[name]) for name in sorted(files, key=file_order)],
        "unreadable": list(map(printable, unreadable)),
        "capabilities": capability_rows(capabilities_of(files, mask_for(survey.inputs.config))),
        "origin": _origin(survey, shown),
        "needs": survey.plugins.needs(shown) if isinstance(shown, Source) else [],
        **_relations(survey, shown),
        "agents": cells_of_skill(survey, store, shown),
        "notes": [note.to_json() for note in notes if not note.dismissed],
    }


def _relations(survey: Survey, shown: Source | Found) -> dict[str, object]:
    """Return what the skill needs and what needs it, each once. A file that is no skill's has no id."""
    relations = survey.needs.checked().relations(shown) if isinstance(shown, Source) else Relations()

    def row(name: str, other: Source | None, is_there: bool = True) -> dict[str, object]:
        return {"name": printable(name), "id": other and id_of(other.path), "is_there": is_there}

    needed = {need.name: row(need.name, need.skill, need.is_there) for need in relations.references}
    return {
        "references": list(needed.values()),
        "needed_by": [row(need.source.name, need.source) for need in relations.needed_by],
    }


def edits(store: Store, fields: Fields) -> dict[str, object]:
    """Return the diff from a skill as it was installed to what it is now."""
    with open_context(store, User()) as context:
        shown = find_skill(context.library.library, fields.text("id"))
        return {"diff": visible_diff(edits_diff(context.fetcher, shown) if isinstance(shown, Source) else ())}


def file_order(name: str) -> tuple[bool, str, str]:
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
    if isinstance(shown, Found) or (installed := survey.origins.installed_for(shown)) is None:
        return None
    return {
        **installed.origin.to_json(),
        "source": tilde(without_credentials(installed.origin.source)),
        "pinned": is_pinned(installed),
        "modified": has_edits(shown, installed),
    }


def file(store: Store, fields: Fields) -> dict[str, object]:
    """Return the text of one of a skill's files, or None if it is not text. Raise for any other file."""
    shown = find_skill(survey_to_show(store), fields.text("id"))
    return shown_file(shown.name, files_in(shown.path), fields.text("name"))


def shown_file(skill_name: str, files: Mapping[str, SkillFile], wanted: str) -> dict[str, object]:
    name = next((each for each in files if printable(each) == wanted), None)
    if name is None:
        raise SkilldError("unknown-file", wanted, f"{skill_name} has no file {wanted}.", "Choose another.")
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


def deleted(store: Store, _: Fields) -> dict[str, object]:
    """Return the skills that are gone from the roots and that the history still has, the last to go first."""
    library = read_library(load_inputs(store, Accept.LAST_GOOD), store)
    roots = {root.name for root in library.inputs.config.roots}
    with open_history(store, library) as history:
        gone = {last.path: last for last in gone_versions(history, library) if last.root in roots}
    return {
        "skills": [
            {
                "id": id_of(last.path),
                "name": last.name,
                "description": last.description,
                "path": last.path,
                "at": last.ended or last.at,
            }
            for last in sorted(gone.values(), key=lambda last: last.ended or last.at, reverse=True)
        ]
    }


def versions(store: Store, fields: Fields) -> dict[str, object]:
    """Return the versions of the skill that is, or last was, at the place with this id, newest first."""
    survey, skill_id = survey_to_show(store), fields.text("id")
    with open_history(store, survey) as history:
        latest = {version.skill: version for version in history.latest()}
        there = [version for version in latest.values() if id_of(version.path) == skill_id]
        is_left = not there and not any(id_of(source.path) == skill_id for source in survey.sources.all)
        earlier = [each for each in history.versions() if id_of(each.path) == skill_id] if is_left else []
    last = max(there, key=lambda version: (not version.gone, version.id), default=None)
    reports = read_history(store, survey, [_label(last)], most=None).versions if last else []
    return {
        "moved_to": id_of(latest[max(earlier).skill].path) if earlier else None,
        "is_on": survey.inputs.config.history.enabled,
        "versions": [_as_json(each) for each in reports if last and each.version.skill == last.skill],
    }


def version(store: Store, fields: Fields) -> dict[str, object]:
    """Return the diff from the version before to this one."""
    _, diff = read_diff(store, survey_to_show(store), [fields.text("name")], fields.number("version"))
    return {"diff": visible_diff(diff)}


def _label(version: SkillVersion) -> str:
    return f"{version.root}/{version.name}"


def _as_json(report: VersionReport) -> dict[str, object]:
    version, previous = report.version, report.previous
    return {
        "id": str(version.id),
        "name": version.name,
        "label": _label(version),
        "at": version.at,
        "cause": version.cause,
        "gone": version.gone,
        "whole": report.whole,
        "first": previous is None,
        "renamed_from": previous.name if previous and previous.name != version.name else None,
        "moved_from": id_of(previous.path) if previous and previous.path != version.path else None,
        **report.changes._asdict(),
    }
