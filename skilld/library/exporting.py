"""`export`: writes skills as plain folders for image builds, or as zip files for uploads.

The upload's rules come from Anthropic's documentation and validator, and from refusals that users reported.
"""

import argparse
import os
import re
import shutil
import stat
import sys
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from skilld.agents.plugins import CLAUDE_MANIFEST
from skilld.agents.quirks import Trait
from skilld.base.files import move
from skilld.base.paths import absolute, path_and_parents, real_path, tilde, within, within_any
from skilld.base.problems import (
    InputError,
    Problem,
    Remedy,
    Severity,
    SkilldError,
    any_error,
    attempt,
    in_order,
    problems_json,
    reason,
    warning,
)
from skilld.base.requests import Command
from skilld.base.text import some_of
from skilld.checks.discovery.traits import CAUSE_AND_REMEDY, examine
from skilld.checks.leaks.findings import UNREAD_RULE, Finding
from skilld.checks.leaks.gate import LeakGate, Opener
from skilld.checks.lint.rules import MOST_COMPATIBILITY
from skilld.journal.steps import Provenance
from skilld.links.copies import Content
from skilld.links.copies.contents import write_content
from skilld.links.copy_survey import content_reader
from skilld.links.link_problems import copy_incomplete
from skilld.links.needs import NEED_UNMET
from skilld.links.routes import Role
from skilld.links.survey import Library
from skilld.operations.selecting import Selected, select
from skilld.operations.sharing import SharedFolders
from skilld.skills import SKILL_FILE, Source
from skilld.skills.private_files import behind_lines, is_private_beside, private_files, topmost, worth_naming
from skilld.skills.sources import effective_or_first
from skilld.skills.tree import digest_at, open_as_shared, read_tree
from skilld.terminal import output
from skilld.terminal.arguments import (
    Subcommand,
    add_json,
    add_selectors,
    add_verbose,
    see_all,
    survey_any_config,
)

_Admit = Callable[[str, Mapping[str, Opener]], list[Finding]]


class Exported(NamedTuple):
    name: str
    source: str
    path: str
    changed: bool  # False if just that was there already
    left_behind: tuple[str, ...]  # the entries that belong to this machine


def export(
    library: Library, selectors: Sequence[str], folder: str, as_zip: bool, no_deps: bool = False
) -> tuple[list[Exported], list[Problem]]:
    """Write each selected skill into the folder, whole or not at all. Nothing that is there is replaced.

    The problems are an error for each skill that was skipped, and warnings.
    """
    selection = select(library, selectors)
    _check_folder(library, folder)
    reader = content_reader(library)
    provenance = Provenance.OWN if SharedFolders(library).around(real_path(folder)) else Provenance.OTHER
    admit = partial(LeakGate(library.inputs).admit, provenance=provenance, present=())
    skills, problems = [], [error.problem for _, error in selection.failures]
    taken: dict[str, Source] = {}  # by the name that it gets
    needs = library.needs.checked()
    waiting = [attempt(partial(_source, library, each)) for each in selection.skills]
    for source in waiting:
        try:
            if isinstance(source, SkilldError):
                raise source
            if source in taken.values():
                continue
            if (first := taken.setdefault(source.link.casefold(), source)) != source:
                message = f"{source.label} is not exported, as {first.label} has the same name."
                raise SkilldError("export-exists", source.path, message, "Export it to another folder.")
            content, behind = _leaving(source, reader.read(source))
            path = f"{folder}/{source.link}{'.zip' if as_zip else ''}"
            changed, warnings = _export_one(source, content, path, admit)
            skills.append(Exported(source.name, source.path, path, changed, behind))
            problems.extend(warnings)
            if not (as_zip or no_deps):
                waiting += (need.skill for need in needs.of(source) if need.skill)
                shared = needs.shared_folders(source, library.scans)
                waiting += (each for each in shared if not is_private_beside(source.real, each.real))
            if content.gaps:
                problems.append(copy_incomplete(source, content.gaps))
        except SkilldError as failure:
            problems.append(failure.problem)
    for source in taken.values():
        place, lacking = f"{folder}/{source.link}", needs.of(source)
        if lacking := [
            each for each in lacking if as_zip or not os.path.exists(each.reference.target(place))
        ]:
            names = some_of(list(dict.fromkeys(each.name for each in lacking)))
            message = f"{source.name} needs {names} ({lacking[0].reference.place}), which its export lacks."
            remedy = (
                "A zip holds one skill. Move that into the skill first."
                if as_zip
                else "Put that where its path leads."
            )
            problems.append(warning(NEED_UNMET, source.path, message, remedy))
    return skills, problems


def _check_folder(library: Library, folder: str) -> None:
    """Raise if the folder cannot be one, or if what is written there would change what the agents get."""
    real, remedy = real_path(folder), "Choose another folder with --to."
    if within_any(real, {each.source.real for each in library.sources.entries}):
        message = f"{tilde(folder)} lies in a skill, so the export would become part of that skill."
        raise SkilldError("export-in-skill", folder, message, remedy)
    if within_any(real, {each.real for each in library.routes.folders.values() if each.role is Role.TARGET}):
        message = f"{tilde(folder)} is in a folder that skilld fills itself."
        remedy += ' For copies that follow the library, give that target `mode = "copy"` in the config.'
        raise SkilldError("export-in-target", folder, message, remedy)
    nearest = next(step for step in (*path_and_parents(folder), "/") if os.path.lexists(step))
    if not os.path.isdir(nearest):
        raise SkilldError("export-failed", folder, f"{tilde(nearest)} is not a folder.", remedy)


def _source(library: Library, selected: Selected) -> Source:
    entries = library.sources.called(selected.name)
    if not entries:
        raise library.unknown_skill_error(selected.name)
    source = selected.source or effective_or_first(entries)
    if not source.linkable:
        message = f"{source.label} is not exported: {source.warnings[-1]}."
        raise SkilldError("skill-refused", source.path, message, "Give it a folder of its own.")
    return source


def _leaving(source: Source, content: Content) -> tuple[Content, tuple[str, ...]]:
    """Return what may leave of the content of a copy, and the names of what stays behind."""
    if content.failure:
        return content, ()
    # A symlink may have led to another place, where a file is private although the link is not.
    behind = topmost({*read_tree(source.real).leaving().left_out, *private_files(source.real, content.files)})

    def leaves(name: str) -> bool:
        return not any(within(name, each) for each in behind)

    leaving = content._replace(
        folders={name: mode for name, mode in content.folders.items() if leaves(name)},
        files={name: path for name, path in content.files.items() if leaves(name)},
        gaps={name: cause for name, cause in content.gaps.items() if leaves(name)},
    )
    return leaving, tuple(worth_naming(behind))


def _leak_warnings(source: Source, findings: Sequence[Finding]) -> Iterator[Problem]:
    """Yield a warning for each archive that was not scanned whole, and one for any details of a machine."""
    for each in findings:
        if each.rule == UNREAD_RULE:
            yield warning(UNREAD_RULE, each.path, f"{tilde(each.path)}: {each.message}.", each.remedy)
    if errors := [each for each in findings if each.severity is Severity.ERROR]:
        first, more = errors[0], f", and {len(errors) - 1:,} more" if len(errors) > 1 else ""
        message = f"The export has a detail of somebody's machine, at {tilde(first.path)}:{first.line}{more}."
        remedy = Remedy("Before you give it to others, see", Command("check leaks", (tilde(source.path),)))
        yield warning("leak", source.path, message, remedy)


def _upload_warnings(path: str, draft: str, content: Content) -> Iterator[Problem]:
    if faults := dict(upload_faults(draft, content.files)):
        message = f"Claude's upload may refuse {tilde(path)}: {'; '.join(faults)}."
        yield warning("upload-rule", path, message, " ".join(faults.values()))


def _export_one(source: Source, content: Content, path: str, admit: _Admit) -> tuple[bool, list[Problem]]:
    """Write one skill. Return whether that changed anything, and the warnings about what it holds."""
    cause = content.failure
    if not cause:
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".skilld-export-", dir=os.path.dirname(path)) as scratch:
                write_content(content, draft := f"{scratch}/draft")
                files = {
                    f"{source.real}/{name}": partial(open_as_shared, f"{draft}/{name}")
                    for name in content.files
                }
                warnings = list(_leak_warnings(source, admit(os.path.dirname(source.real), files)))
                if path.endswith(f"/{source.link}.zip"):
                    warnings += _upload_warnings(path, draft, content)
                    draft = _zip(draft, content.files, source.link)
                return _put_in_place(draft, path), warnings
        except OSError as failure:
            cause = reason(failure)
        except UnicodeEncodeError:
            cause = "the name of one of its files is not UTF-8"
    message = f"{source.label} was not exported to {tilde(os.path.dirname(path))}: {cause}."
    raise SkilldError("export-failed", path, message, "Fix that, and run the command again.")


def _put_in_place(draft: str, path: str) -> bool:
    """Move the export to its place. Return False if the same is there already."""
    if not os.path.lexists(path):
        move(draft, path)
        return True
    with suppress(OSError):  # what cannot be compared is not the same
        if digest_at(draft) == digest_at(path):
            return False
    message = f"{tilde(path)} exists and differs from this export, so it was left as it is."
    remedy = "Remove it first, or choose another folder with --to."
    raise SkilldError("export-exists", path, message, remedy)


def _zip(folder: str, files: Iterable[str], name: str) -> str:
    """Write a zip file with one folder in it. It has no times, so the same skill gives the same bytes."""
    with zipfile.ZipFile(path := f"{folder}.zip", "x") as archive:
        for file in sorted(files):
            status = os.stat(f"{folder}/{file}")
            entry = zipfile.ZipInfo(f"{name}/{file}")
            entry.external_attr = (stat.S_IFREG | (0o755 if status.st_mode & stat.S_IXUSR else 0o644)) << 16
            entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, status.st_size
            with open(f"{folder}/{file}", "rb") as reader, archive.open(entry, "w") as writer:
                shutil.copyfileobj(reader, writer)
    return path


def _configure_export(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    parser.add_argument("--zip", action="store_true", help="write NAME.zip for each skill")
    parser.add_argument(
        "--to", metavar="DIR", help="the folder to write to (with --zip, by default this one)"
    )
    parser.add_argument(
        "--no-deps", action="store_true", help="leave out the skills and folders that they need"
    )
    add_verbose(parser)
    add_json(parser)


def _run_export(arguments: argparse.Namespace) -> int:
    if arguments.to == "" or not (arguments.zip or arguments.to):
        message = "export needs --zip, or --to with the name of a folder."
        raise InputError("usage", "export", message, Remedy("See", Command("export --help")))
    folder = absolute(arguments.to or ".")
    skills, found = export(
        survey_any_config(arguments), arguments.name, folder, arguments.zip, arguments.no_deps
    )
    problems = in_order(found)
    if arguments.json:
        output.json({"skills": [each._asdict() for each in skills], "problems": problems_json(problems)})
    else:
        for each in skills:
            output.line(
                f"Wrote {tilde(each.path)}." if each.changed else f"{tilde(each.path)} is up to date."
            )
            for line in behind_lines(each.left_behind):
                output.line(f"  {line}")
        output.problems(problems, sys.stderr, see_all(arguments))
    return int(any_error(problems))


EXPORT_COMMAND = Subcommand(
    description="""Write skills as plain folders, for an image build, or as one zip file each, for an
app that takes an upload. An export does not follow the library, and never replaces anything.""",
    example="""skilld export pdf --zip
skilld export set:backend --to build/skills
skilld export '*' --to backup""",
    configure=_configure_export,
    run=_run_export,
)


_KEYS = ("name", "description", "license", "allowed-tools", "compatibility", "metadata")
_MOST_FILES = 200
_MOST_MEGABYTES = 30
_MOST_DEPTH = 10
# Some agent refuses these, and nothing says that the upload does. It reads frontmatter as strict YAML.
_HARMLESS_TRAITS = (
    Trait.HUGE_FILE,
    Trait.REPEATED_KEY,
    Trait.UNINDENTED_LINE,
    Trait.DROPPED_FIELDS,
    Trait.LIST_HINT,
)


def upload_faults(folder: str, files: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the cause and the remedy for each rule that an exported skill breaks."""
    examined = examine(folder)
    refused = (trait for trait in examined.traits if trait not in _HARMLESS_TRAITS)
    yield from filter(None, map(CAUSE_AND_REMEDY.get, refused))
    front = examined.front
    if reserved := re.search("claude|anthropic", front.text("name").lower()):
        yield f"its name has the reserved word {reserved[0]}", "Rename the skill."
    if tag := re.search(r"<[^<>]{1,40}>|[<>]", front.text("description")):
        yield f"its description has {tag[0]}", "Take the angle brackets out of the description."
    if keys := [key for key in front.fields if key not in _KEYS]:
        cause = f"its frontmatter has {some_of(keys)}, which the specification does not know"
        yield cause, "Move other keys below `metadata`, or remove them."
    if len(front.text("compatibility")) > MOST_COMPATIBILITY:
        yield (
            f"its `compatibility` is longer than {MOST_COMPATIBILITY} characters",
            "Shorten `compatibility`.",
        )
    yield from _faults_of_files(folder, sorted(files))


def _faults_of_files(folder: str, files: list[str]) -> Iterator[tuple[str, str]]:
    if len(files) > _MOST_FILES:
        yield f"it has {len(files):,} files, and {_MOST_FILES} are allowed", "Join or remove some files."
    if sum(os.path.getsize(f"{folder}/{file}") for file in files) >= _MOST_MEGABYTES * 10**6:
        yield f"it unpacks to {_MOST_MEGABYTES} MB or more", "Remove its largest files."
    files_by_fault = {
        (f"a second {SKILL_FILE}", f"Rename the inner {SKILL_FILE}."): [
            file for file in files if file.endswith(f"/{SKILL_FILE}")
        ],
        ("a plugin's manifest", "Remove the manifest, or upload a plugin."): [
            file for file in files if file == CLAUDE_MANIFEST
        ],
        ("a zip file inside, which an Office file is too", "Unpack or remove the inner zip."): [
            file for file in files if zipfile.is_zipfile(f"{folder}/{file}")
        ],
        # The zip's own top folder counts.
        (f"a path more than {_MOST_DEPTH} folders deep", "Use fewer folders."): [
            file for file in files if file.count("/") + 1 > _MOST_DEPTH
        ],
        ("a path with a special character", "Use only a to z, digits and ._- in names."): [
            file for file in files if re.search(r"[^\w./-]", file, re.ASCII)
        ],
    }
    for (fault, remedy), names in files_by_fault.items():
        if names:
            yield f"it has {fault} ({some_of(names)})", remedy
