"""Runs lint and the leak check on drafts: content in a scratch folder that a command will put in place."""

import os
from collections.abc import Mapping, Sequence

from skilld.checks.leaks.findings import Finding
from skilld.checks.lint.rules import Note, lint_skill
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.sources.fetcher import FetchedSkill
from skilld.problems import Severity, SkilldError
from skilld.system import trees
from skilld.system.files import read_file
from skilld.system.paths import path_and_parents, read_link, real_path, tilde, within, within_any

# The real path of each folder that a command fills -> the scratch folder that holds its new content.
Drafts = Mapping[str, str]


def lint_draft(context: LibraryContext, name: str, folder: str, drafts: Drafts) -> tuple[Note, ...]:
    """Lint the skill that will be in `folder`, as if the command were done. Leave out dismissed notes."""
    place = _place_of(folder, drafts)
    draft = drafts[place]
    notes = lint_skill(
        name,
        draft,
        folder_name=os.path.basename(folder),
        exists=lambda relative: _will_exist(os.path.normpath(f"{place}/{relative}"), drafts),
    )
    # The user should see the file's future path, and not the scratch one.
    return tuple(
        note._replace(path=folder + note.path.removeprefix(draft))
        for note in notes
        if not context.policy.dismisses(note.rule, name)
    )


def _place_of(folder: str, drafts: Drafts) -> str:
    """Return the folder's key in `drafts`. If it is a symlink, the command may replace the link itself."""
    real = real_path(folder)
    if real in drafts:
        return real
    parent, name = os.path.split(folder)
    return f"{real_path(parent)}/{name}"


def _will_exist(path: str, drafts: Drafts) -> bool:
    """Tell whether the path will exist once the drafts are in place."""
    for place in path_and_parents(path):
        if place in drafts:
            return os.path.exists(drafts[place] + path.removeprefix(place))
    return os.path.exists(path)


def with_lint_notes(context: LibraryContext, proposal: Proposal, parts: Sequence[Proposal]) -> Proposal:
    """Add lint's notes to a proposal, for each of its parts that puts one skill in place.

    Each skill is linted with all the drafts in view, as the skills may link to each other.
    """
    drafts = {step.place: step.new for step in proposal.steps if step.new}
    notes: list[Note] = []
    for part in parts:
        for name, step in zip(part.names, part.steps, strict=False):
            if step.new:
                notes += lint_draft(context, name, _configured_path(context, step.place), drafts)
    return proposal._replace(notes=tuple(notes))


def _configured_path(context: LibraryContext, place: str) -> str:
    """Write a real path in the managed root with the root's path from the config, which the user knows."""
    real_root = real_path(context.managed.path)
    if within(place, real_root):
        return context.managed.path + place.removeprefix(real_root)
    return place


def check_leaks_in_folder(context: LibraryContext, content: str, path: str) -> tuple[Finding, ...]:
    """Return the leaks in a folder or a link that is to be copied to `path`. Raise for a new error."""
    if not within_any(real_path(path), set(map(real_path, context.config.shared))):
        return ()

    if os.path.islink(content):
        message = f"{tilde(path)} would be only a link to {tilde(real_path(content))}, which others lack."
        raise SkilldError("leak", path, message, "A shared root needs the real folder.")

    def shared_bytes(top: str, name: str) -> bytes:
        file = trees.join(top, name)
        if text := read_link(file):  # one that leads out of the skill is made absolute on the way
            real = real_path(file)
            return os.fsencode(text if within(real, real_path(top)) else real)
        return read_file(file) if os.path.isfile(file) else b""

    findings: list[Finding] = []
    for name, _ in trees.entries(content):
        old, new = shared_bytes(path, name), shared_bytes(content, name)
        findings += check_leaks(context, old, new, trees.join(path, name)) if new != old else ()
    return tuple(findings)


def check_leaks_for_project(context: LibraryContext, skill: FetchedSkill, folder: str) -> tuple[Finding, ...]:
    """Check a skill from this machine that is to be committed in a project. Pass over a fetched one."""
    if context.project is None or "://" in skill.origin.source.removeprefix("file://"):
        return ()
    return check_leaks_in_folder(context, skill.folder, context.in_destination(folder))


def check_leaks(context: LibraryContext, old: bytes, new: bytes, path: str) -> tuple[Finding, ...]:
    """Return the leaks in a file's new content. Raise if one is an error that the old content lacks."""
    # Compiling the leak rules is slow, and most commands never need them.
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
