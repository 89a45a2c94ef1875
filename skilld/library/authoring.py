"""`add`, `edit` and `delete`."""

import os
import re
import stat
from collections.abc import Mapping
from typing import NamedTuple

from skilld.catalog import SKILL_FILE, Source, State
from skilld.catalog.frontmatter import OverLimitError, Shape, read_frontmatter
from skilld.checks.leaks.findings import Finding
from skilld.checks.lint.rules import LEGAL_NAME, Note, lint_skill
from skilld.checks.lint.traits import MOST_NAME
from skilld.library import trees
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.transaction import Step, replacing
from skilld.problems import Severity, SkilldError
from skilld.system.files import read_file
from skilld.system.paths import path_and_parents, tilde
from skilld.system.resources import template
from skilld.text import command_line


class Original(NamedTuple):
    """A SKILL.md as it was when the editing began."""

    source: Source
    content: bytes
    digest: str


def blank(name: str) -> bytes:
    return template("skill.md").replace("@NAME@", name).encode()


def check_new_name(context: LibraryContext, name: str) -> None:
    if len(name) > MOST_NAME or not re.fullmatch(LEGAL_NAME, name):
        remedy = f"Use up to {MOST_NAME} lower-case letters, digits and single hyphens, as in code-review."
        raise SkilldError("bad-name", name, f"{name} cannot be a skill's name.", remedy)
    check_free(context, name)


def check_free(context: LibraryContext, folder: str, *names: str) -> str | None:
    """Raise if the managed root has this folder or one of these names already.

    Returns what a step must expect in the folder's place: nothing, or the digest of skilld's own link.
    """
    if path := context.survey.name_taken_by(folder, *names):
        source = context.survey.managed_source(folder, *names)
        remedy = (
            f"Change it with `skilld edit`, or first:  {command_line('delete', source.name)}"
            if source
            else "Move that away."
        )
        raise SkilldError(
            "name-taken", folder, f"The managed root has {folder} already, at {tilde(path)}.", remedy
        )
    place = context.in_managed(folder)
    return trees.digest(place) if os.path.islink(place) else None


def shadowing(context: LibraryContext, *names: str) -> tuple[str, ...]:
    """What a new managed skill of these names means for the others."""
    if context.policy.disabled.intersection(name.casefold() for name in names):
        return (f"  The name is disabled. Afterwards:  {command_line('enable', names[0])}",)
    entries = (
        entry for name in names for entry in context.catalog.called(name) if entry.state is State.EFFECTIVE
    )
    return tuple(dict.fromkeys(f"  {entry.source.label} will be shadowed." for entry in entries))


def add(context: LibraryContext, name: str, content: bytes) -> Proposal:
    check_new_name(context, name)
    if fault := _fault_in(content, name):
        remedy = f"Begin the file with four lines:  ---  name: {name}  description: What it is for.  ---"
        raise SkilldError("bad-frontmatter", name, f"{name} was not added, as {fault}.", remedy)
    draft = context.new_folder(name)
    os.mkdir(draft)
    with open(f"{draft}/{SKILL_FILE}", "xb") as file:
        file.write(content)
    folder = f"{context.managed.path}/{name}"
    return Proposal(
        f"add {name}",
        (Step(context.in_managed(name), check_free(context, name), draft),),
        (f"Add {name} at {tilde(folder)}.", *shadowing(context, name)),
        tuple(trees.unified(b"", content, "/dev/null", tilde(f"{folder}/{SKILL_FILE}"))),
        lint_draft(context, name, folder, {context.in_managed(name): draft}),
        _new_leaks(context, b"", content, f"{folder}/{SKILL_FILE}"),
        names=(name,),
    )


def lint_draft(
    context: LibraryContext, name: str, folder: str, drafts: Mapping[str, str]
) -> tuple[Note, ...]:
    """Lint the skill that will be in `folder`, as if the command were done.

    `drafts` has each real path that the command fills, with the scratch folder that holds its content.
    """
    parent, own = os.path.split(folder)
    place = os.path.realpath(folder)
    place = place if place in drafts else f"{os.path.realpath(parent)}/{own}"

    def will_exist(relative: str) -> bool:
        path = os.path.normpath(f"{place}/{relative}")
        filled = next((step for step in path_and_parents(path) if step in drafts), None)
        return os.path.exists(drafts[filled] + path[len(filled) :] if filled else path)

    notes = lint_skill(name, drafts[place], folder_name=own, exists=will_exist)
    return tuple(
        note._replace(path=folder + note.path.removeprefix(drafts[place]))
        for note in notes
        if not context.policy.dismisses(note.rule, name)
    )


def _fault_in(content: bytes, name: str | None) -> str | None:
    try:
        front = read_frontmatter(content)
    except OverLimitError as limit:
        return str(limit)
    if front.shape is Shape.LOOSE and name:
        return f"its frontmatter is not valid YAML (line {front.line}: {front.fault})"
    if front.shape not in (Shape.VALID, Shape.LOOSE):
        return "it has no whole frontmatter"
    if name and front.text("name") != name:
        return f"its frontmatter calls it {front.text('name') or 'nothing'}"
    return "it has no description" if name and not front.text("description") else None


def _new_leaks(context: LibraryContext, old: bytes, new: bytes, path: str) -> tuple[Finding, ...]:
    """An error that the change brings in refuses it. One that was there already is only shown."""
    from skilld.checks.leaks.running import leaks_in_draft

    known = [(each.rule, each.mark) for each in leaks_in_draft(context.survey.inputs, old, path)]
    findings = leaks_in_draft(context.survey.inputs, new, path)
    for each in findings:
        if (each.rule, each.mark) in known:
            known.remove((each.rule, each.mark))
        elif each.severity is Severity.ERROR:
            message = (
                f"{tilde(path)} is shared, and its line {each.line} would leak: {each.message} ({each.rule})."
            )
            raise SkilldError("leak", path, message, each.remedy)
    return tuple(findings)


def original(context: LibraryContext, name: str, root: str | None = None) -> Original:
    entries = [
        entry for entry in context.called(name) if root in (None, entry.source.root.name, entry.source.path)
    ]
    if not entries:
        raise SkilldError(
            "unknown-skill",
            name,
            f"Root {root} has no skill called {name}.",
            f"See:  {command_line('why', name)}",
        )
    source = next((entry.source for entry in entries if entry.state is State.EFFECTIVE), entries[0].source)
    digest = trees.digest(os.path.realpath(source.file))  # first, so that a change in between is noticed
    return Original(source, read_file(source.file), digest)


def edit(context: LibraryContext, before: Original, content: bytes) -> Proposal:
    source, place = before.source, os.path.realpath(before.source.file)
    if content == before.content:
        return Proposal(f"edit {source.name}", lines=(f"{source.label} is unchanged.",))
    if (fault := _fault_in(content, None)) and not _fault_in(before.content, None):
        raise SkilldError(
            "bad-frontmatter", source.name, f"{source.label} was not changed, as {fault}.", "Fix the draft."
        )
    if trees.digest(place) != before.digest:
        message = f"{tilde(source.file)} has changed since you began, so it was not overwritten."
        raise SkilldError("changed-meanwhile", source.file, message, "Merge your draft with it.")
    # The draft gets the skill's other files as links, so that lint can follow its references.
    draft = context.new_folder()
    for name in set(os.listdir(source.path)) - {SKILL_FILE}:
        os.symlink(f"{source.path}/{name}", f"{draft}/{name}")
    os.rename(context.new_file(content, stat.S_IMODE(os.stat(place).st_mode)), f"{draft}/{SKILL_FILE}")
    return Proposal(
        f"edit {source.name}",
        (Step(place, before.digest, f"{draft}/{SKILL_FILE}"),),
        (f"Change {source.label}.",),
        tuple(trees.unified(before.content, content, tilde(source.file), tilde(source.file))),
        lint_draft(context, source.name, source.path, {source.real: draft}),
        _new_leaks(context, before.content, content, source.file),
        names=(source.name,),
    )


def delete(context: LibraryContext, name: str, path: str | None = None) -> Proposal:
    """`path` says which, if the managed root has the name twice."""
    entries = context.called(name)
    managed = (entry.source for entry in entries if entry.source.root.managed)
    source = next((source for source in managed if path in (None, source.path)), None)
    if source is None:
        message = (
            f"{entries[0].source.label} is not in the managed root, and skilld deletes nothing elsewhere."
        )
        raise SkilldError(
            "not-managed", name, message, f"Switch it off instead:  {command_line('disable', name)}"
        )
    alone = source.path == source.root.path
    place = f"{source.real}/{SKILL_FILE}" if alone else context.real_place(source)
    heir = next((entry.source for entry in context.catalog.entries if entry.shadowed_by == source), None)
    folder = os.path.basename(source.path)
    return Proposal(
        f"delete {source.name}",
        (replacing(place, None),),
        (
            f"Move {tilde(source.file if alone else source.path)} to the trash.",
            f"  {heir.label} takes over." if heir else "  No other source takes over.",
        ),
        names=(source.name,),
        locked=((folder, None),) if folder in context.installed() and not alone else (),
    )
