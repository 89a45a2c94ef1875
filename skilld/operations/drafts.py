"""Runs lint and the leak check on drafts: content in a scratch folder that a command will put in place."""

import os
from collections.abc import Mapping, Sequence

from skilld.base.paths import (
    LOCAL_ROOT,
    checkout_around,
    path_and_parents,
    real_entry,
    real_path,
    tilde,
    within,
)
from skilld.base.problems import SkilldError
from skilld.checks.leaks.findings import Finding
from skilld.checks.lint.rules import Note, lint_skill
from skilld.config.load import local_root
from skilld.journal.steps import Provenance, Step
from skilld.operations.operation import LibraryContext, Operation
from skilld.skills import SKILL_FILE
from skilld.skills.private_files import behind_lines, is_environment_file, topmost
from skilld.skills.tree import read_tree

# The real path of each folder that a command fills -> the scratch folder that holds its new content.
Drafts = Mapping[str, str]


def lint_draft(context: LibraryContext, name: str, folder: str, drafts: Drafts) -> tuple[Note, ...]:
    """Lint the skill that will be in `folder`, as if the command were done. Leave out dismissed notes."""
    # If the folder is a symlink, the command may replace the link itself.
    place = real if (real := real_path(folder)) in drafts else real_entry(folder)
    draft = drafts[place]
    notes = lint_skill(
        name,
        draft,
        folder_name=os.path.basename(folder),
        exists=lambda relative: will_exist(os.path.normpath(f"{place}/{relative}"), drafts),
        skills_folders=context.library.skills_folders,
    )
    # The user should see the file's future path, and not the scratch one.
    return tuple(
        note._replace(path=folder + note.path.removeprefix(draft)).masked(context.config)
        for note in notes
        if not context.policy.dismisses(note.rule, name)
    )


def will_exist(path: str, drafts: Drafts) -> bool:
    """Tell whether the path will exist once the drafts are in place."""
    for place in path_and_parents(path):
        if place in drafts:
            return os.path.exists(drafts[place] + path.removeprefix(place))
    return os.path.exists(path)


def lint_notes(context: LibraryContext, whole: Operation, parts: Sequence[Operation]) -> tuple[Note, ...]:
    """Return lint's notes for each of these parts that puts one skill in place.

    Each skill is linted with all the drafts in view, as the skills may link to each other.
    """
    drafts, root, notes = whole.drafts, context.managed.path, list[Note]()
    real_root = real_path(root)
    for name, step in (pair for part in parts for pair in zip(part.names, part.steps, strict=False)):
        if step.new:  # the user knows the root by its path in the config
            folder = (
                root + step.place.removeprefix(real_root) if within(step.place, real_root) else step.place
            )
            notes += lint_draft(context, name, folder, drafts)
    return tuple(notes)


def screened(context: LibraryContext, part: Operation) -> Operation:
    """Return the part as the leak gate lets it pass, with its findings and with what stays behind. Or raise.

    The transaction asks the gate in any case. This lets the user know first, and lets a batch skip one skill.
    """
    shared, steps, lines = context.shared, [], list(part.lines)
    findings: list[Finding] = []
    hidden: list[str] = []
    removed = {step.place for step in part.steps if step.new is None}
    for step in part.steps:
        if step.new:
            behind = set(shared.staying_behind(step)).difference(step.without)
            ending = " It goes to the trash with the original." if step.new in removed else ""
            lines += (f"  {line}" for line in behind_lines(behind, ending))
            step = step._replace(without=(*step.without, *behind))
            findings += shared.admit(step, step.new or "")
            is_own = step.provenance is Provenance.OWN and not step.is_sorted_out
            if is_own and not shared.around(step.place) and (checkout := checkout_around(step.place)):
                step, private = _fit_to_travel(context, step, checkout)
                hidden += private
        steps.append(step)
    lines += (f"  git will not see {tilde(path)}, as it belongs to this machine." for path in hidden)
    return part._replace(
        steps=tuple(steps), lines=tuple(lines), findings=tuple(findings), hidden=(*part.hidden, *hidden)
    )


def _fit_to_travel(context: LibraryContext, step: Step, checkout: str) -> tuple[Step, list[str]]:
    """Return a step into a checkout, such as dotfiles, as it suits other machines, and the paths to hide."""
    new, place = step.new or "", step.place
    if not (os.path.islink(new) and os.path.isfile(f"{new}/{SKILL_FILE}")):
        names = private_entries(new) if os.path.isdir(new) and not os.path.islink(new) else []
        paths = [f"{place}/{name}" for name in names if name not in step.without]
        paths += [place] if os.path.isfile(new) and is_environment_file(place) else []
        return step, [path for path in paths if not os.path.lexists(path)]
    if within(place, real_path(local_root(context.config.roots, context.places).path)):
        return step, [place]
    if checkout_around(real := real_path(new)) != checkout:
        message = f"{tilde(place)} would be only a link to {tilde(real)}, which other machines may lack."
        remedy = f"Keep the link in the root {LOCAL_ROOT}, or adopt a copy of the skill."
        raise SkilldError("not-portable", place, message, remedy)
    os.symlink(os.path.relpath(real, os.path.dirname(place)), link := context.new_folder("link"))
    return step._replace(new=link, relink=None), []


def private_entries(folder: str) -> list[str]:
    """Return the topmost entries of a skill's content that belong to this machine."""
    tree = read_tree(folder)
    return topmost(set(tree.leaving().left_out).difference(tree.left_out))
