"""Completes a proposal for a project: each skill there has a link, and is in that project's lock file."""

import os

from skilld.catalog.tree import read_tree
from skilld.library.operation import LibraryContext, Operation
from skilld.library.project import PROJECT_LINKS
from skilld.system.paths import PROJECT_SKILLS
from skilld.text import some_of


def for_project(context: LibraryContext, proposal: Operation, repair: bool = False) -> Operation:
    """Return the proposal with the project's links added. Outside a project, return it as it is.

    With `repair`, every skill of the project gets its link, and not only those that change.
    """
    project = context.project
    if project is None:
        return proposal
    changes = {
        os.path.basename(step.place): step.new
        for step in proposal.steps
        if os.path.dirname(step.place) == project.skills
    }
    gone = {folder for folder, new in changes.items() if new is None}
    gone |= {
        folder for folder, entry in proposal.locked if entry is None and folder in context.survey.lock.missing
    }
    present = set(changes)
    if repair:
        present.update(project.skill_folders(entry.source for entry in context.catalog.entries))
    links = project.link_changes(sorted(present - gone), sorted(gone), context.new_folder())
    lines = [*proposal.lines, *links.lines]
    if made := [os.path.basename(step.place) for step in links.steps if step.new]:
        lines.append(f"Link {some_of(made, 8)} from {PROJECT_LINKS}, for Claude Code.")
    if proposal.changes_something or links.steps:
        lines.append(f"Afterwards, commit {PROJECT_SKILLS} and {PROJECT_LINKS}.")
        drafts = ((folder, new) for folder, new in changes.items() if new)
        files = [
            f"{project.skills}/{folder}/{name}"
            for folder, new in drafts
            for name in read_tree(new).hashed().files
        ]
        if ignored := project.ignored_by_git(files):
            lines.append(
                f"  git ignores {some_of(ignored)}. Change .gitignore first, or other clones will lack that."
            )
    return proposal._replace(
        command=f"{proposal.command} --project",
        steps=(*proposal.steps, *links.steps),
        lines=tuple(lines),
        skipped=tuple((name, why.in_project()) for name, why in proposal.skipped),
        locked=tuple(
            (folder, entry and entry.with_source(project.portable)) for folder, entry in proposal.locked
        ),
        project_lock_file=project.lock_file,
        bases=(),
    )
