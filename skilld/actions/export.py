"""`export`: writes skills as plain folders for image builds, or as zip files for uploads."""

import os
import stat
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld.actions.selecting import Selected, select
from skilld.catalog import Source
from skilld.catalog.resolve import effective_or_first
from skilld.problems import Problem, SkilldError, reason
from skilld.reconcile.copies import Content
from skilld.reconcile.copies.writing import write_content
from skilld.reconcile.copy_survey import content_reader
from skilld.reconcile.link_problems import copy_incomplete
from skilld.reconcile.routes import Role
from skilld.reconcile.survey import Survey
from skilld.system import trees
from skilld.system.paths import path_and_parents, real_path, tilde, within_any
from skilld.system.renames import move


class Exported(NamedTuple):
    name: str
    source: str
    path: str
    changed: bool  # False if just that was there already


class ExportResult(NamedTuple):
    skills: list[Exported]
    problems: list[Problem]  # an error for each skill that was skipped, and warnings


def export(survey: Survey, selectors: Sequence[str], folder: str, as_zip: bool) -> ExportResult:
    """Write each selected skill into the folder, whole or not at all. Nothing that is there is replaced."""
    selection = select(survey, selectors)
    _check_folder(survey, folder)
    reader = content_reader(survey)
    result = ExportResult([], [error.problem for _, error in selection.failures])
    taken: dict[str, Source] = {}  # by the name that it gets
    for selected in selection.skills:
        try:
            source = _source(survey, selected)
            if source in taken.values():
                continue
            if (first := taken.setdefault(source.link.casefold(), source)) != source:
                message = f"{source.label} is not exported, as {first.label} has the same name."
                raise SkilldError("export-exists", source.path, message, "Export it to another folder.")
            content = reader.read(source)
            result.skills.append(_export_one(source, content, folder, as_zip))
            if content.gaps:
                result.problems.append(copy_incomplete(source, content.gaps))
        except SkilldError as failure:
            result.problems.append(failure.problem)
    return result


def _check_folder(survey: Survey, folder: str) -> None:
    """Raise if the folder cannot be one, or if what is written there would change what the agents get."""
    real, remedy = real_path(folder), "Choose another folder with --to."
    if within_any(real, {each.source.real for each in survey.catalog.entries}):
        message = f"{tilde(folder)} lies in a skill, so the export would become part of that skill."
        raise SkilldError("export-in-skill", folder, message, remedy)
    if within_any(real, {each.real for each in survey.routes.folders.values() if each.role is Role.TARGET}):
        message = f"{tilde(folder)} is in a folder that skilld fills itself."
        remedy += ' For copies that follow the library, give that target `mode = "copy"` in the config.'
        raise SkilldError("export-in-target", folder, message, remedy)
    nearest = next(step for step in (*path_and_parents(folder), "/") if os.path.lexists(step))
    if not os.path.isdir(nearest):
        raise SkilldError("export-failed", folder, f"{tilde(nearest)} is not a folder.", remedy)


def _source(survey: Survey, selected: Selected) -> Source:
    entries = survey.catalog.called(selected.name)
    if not entries:
        raise survey.unknown_skill_error(selected.name)
    source = selected.source or effective_or_first(entries)
    if not source.linkable:
        message = f"{source.label} is not exported: {source.warnings[-1]}."
        raise SkilldError("skill-refused", source.path, message, "Give it a folder of its own.")
    return source


def _export_one(source: Source, content: Content, folder: str, as_zip: bool) -> Exported:
    path = f"{folder}/{source.link}{'.zip' if as_zip else ''}"
    cause = content.failure
    if not cause:
        try:
            changed = _write(content, source.link, path, as_zip)
            return Exported(name=source.name, source=source.path, path=path, changed=changed)
        except OSError as failure:
            cause = reason(failure)
        except UnicodeEncodeError:
            cause = "the name of one of its files is not UTF-8"
    message = f"{source.label} was not exported to {tilde(folder)}: {cause}."
    raise SkilldError("export-failed", path, message, "Fix that, and run the command again.")


def _write(content: Content, name: str, path: str, as_zip: bool) -> bool:
    """Write the export beside its place, and move it there. Return False if the same is there already."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".skilld-export-", dir=os.path.dirname(path)) as scratch:
        draft = f"{scratch}/draft"
        if as_zip:
            _write_zip(content, name, draft)
        else:
            write_content(content, draft)
        if not os.path.lexists(path):
            move(draft, path)
            return True
        with suppress(OSError):  # what cannot be compared is not the same
            if trees.digest(draft) == trees.digest(path):
                return False
    message = f"{tilde(path)} exists and differs from this export, so it was left as it is."
    remedy = "Remove it first, or choose another folder with --to."
    raise SkilldError("export-exists", path, message, remedy)


def _write_zip(content: Content, name: str, path: str) -> None:
    """Write a zip file with one folder in it. It has no times, so the same skill gives the same bytes."""
    with zipfile.ZipFile(path, "x") as archive:
        for file, original in sorted(content.files.items()):
            entry = zipfile.ZipInfo(f"{name}/{file}")
            mode = 0o755 if os.stat(original).st_mode & stat.S_IXUSR else 0o644
            entry.external_attr = (stat.S_IFREG | mode) << 16
            with open(original, "rb") as reader:
                archive.writestr(entry, reader.read(), zipfile.ZIP_DEFLATED)
