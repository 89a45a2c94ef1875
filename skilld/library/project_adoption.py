"""`adopt --project`: moves a skill that only some agents find to the top of the project's skills folder."""

import os
import stat

from skilld.base import trees
from skilld.base.git.commands import ignored_paths
from skilld.base.paths import PROJECT_SKILLS, absolute, real_entry, within
from skilld.base.problems import Remedy, Shell, SkilldError
from skilld.base.requests import Adopt, Install
from skilld.base.text import quote, some_of
from skilld.journal.steps import Provenance, Step, digest_if_there, replacing
from skilld.library.adoption import Chooser, differing_copies, find_copy
from skilld.library.authoring import check_free
from skilld.library.shared_files import with_local_needs
from skilld.operations.drafts import lint_notes, screened
from skilld.operations.operation import LibraryContext, Operation, propose_for_each, skipped_part, text_part
from skilld.operations.project import Project
from skilld.operations.selecting import Selected, Selection, select
from skilld.skills import Source
from skilld.skills.private_files import listed_in_own_gitignore, topmost, worth_naming
from skilld.skills.tree import digest_at, read_tree


def adopt_in_project(
    context: LibraryContext, project: Project, request: Adopt, chooser: Chooser
) -> Operation:
    """Propose to adopt the skills that the request names, or each one that is out of place."""
    others = project.out_of_place(context.sources.all)
    personal = [] if request.names else project.personal(others)
    names = sorted({source.name for source in others} - {source.name for source in personal})
    remarks = [
        f"git ignores {project.shown(each.path)}, so it stays unless you name it." for each in personal
    ]
    if request.names:
        selection = select(context.library, request.names)
    elif names:
        selection = Selection(list(map(Selected, names)), [], False)
    else:
        return text_part(*remarks or [f"Every skill of the project is in {PROJECT_SKILLS}."])
    chosen = request.chosen and absolute(request.chosen)
    olds: dict[str, str] = {}
    parts: list[Operation] = []

    def propose(skill: Selected) -> Operation:
        parts.append(_adopt(context, project, skill.name, chooser, chosen, olds))
        return parts[-1]

    whole = propose_for_each("adopt", selection, propose)
    whole = whole._replace(lines=(*whole.lines, *remarks), notes=lint_notes(context, whole, parts))
    return with_local_needs(context, whole, olds)


def _adopt(
    context: LibraryContext,
    project: Project,
    name: str,
    chooser: Chooser,
    chosen: str | None,
    olds: dict[str, str],
) -> Operation:
    """Return the part for one skill, and note in `olds` where its new place is filled from."""
    sources = [entry.source for entry in context.called(name)]
    if not (others := project.out_of_place(sources)):
        return text_part(f"{name} is in {PROJECT_SKILLS} already, or is no part of the project.")
    present = next((each for each in sources if project.skill_folders([each])), None)
    copies = {each.path: each for each in ([present] if present else []) + others}
    groups: dict[str, dict[str, str]] = {}
    for path, source in copies.items():
        groups.setdefault(digest_at(source.real), {})[path] = source.real
    if len(groups) > 1 and not chosen:
        differing = differing_copies(name, list(groups.values()))
        if not (chosen := chooser.copy_to_keep(differing)):
            why = f"Its copies differ: {some_of(list(map(project.shown, copies)))}. Choose one with --from."
            return skipped_part(name, why)._replace(command=f"adopt {name}", differing_copies=(differing,))
    kept = copies[find_copy(name, copies, chosen) if chosen else next(iter(copies))]
    folder = os.path.basename((present or kept).path)
    place = context.in_destination(folder)
    steps, lines = [], []
    for each in others:
        _refuse_if_checkout(project, each, place)
    if kept != present:
        if not present and os.path.lexists(place):
            check_free(context, folder)  # it raises, unless that is a link of skilld's
        _refuse_to_expose(project, kept, place)
        expected = digest_if_there(place)
        steps.append(Step(place, expected, _as_moved(context, kept, place), provenance=Provenance.RETURNING))
        lines.append(f"Move {project.shown(kept.path)} to {project.shown(place)}.")
        if not os.path.islink(kept.path):
            olds[place] = kept.real
    steps += (replacing(real_entry(each.path), None) for each in others)
    lines += (f"Move {project.shown(path)} to the trash." for path in copies if path != kept.path)
    return screened(context, Operation(f"adopt {name}", tuple(steps), tuple(lines), names=(kept.name,)))


def _as_moved(context: LibraryContext, source: Source, place: str) -> str:
    """Return a copy of the skill in which each relative symlink that leads out of it works in this place."""
    old = real_entry(source.path)
    trees.copy(old, draft := context.new_folder(os.path.basename(place)))
    tree = read_tree(draft).all_but(())
    for name in (name for name, status in tree.files.items() if stat.S_ISLNK(status.st_mode)):
        text = os.readlink(tree.path(name))
        leads_to = os.path.normpath(os.path.join(os.path.dirname(trees.join(old, name)), text))
        if not (text.startswith("/") or within(leads_to, old)):
            os.unlink(tree.path(name))
            os.symlink(os.path.relpath(leads_to, os.path.dirname(trees.join(place, name))), tree.path(name))
    return draft


def _refuse_to_expose(project: Project, source: Source, place: str) -> None:
    """Raise if git ignores a private file of the skill where it is, and would commit it in this place."""
    tree = read_tree(source.real)
    private = [] if os.path.islink(source.path) else topmost(tree.leaving().left_out)

    def ignored_in(folder: str) -> set[str]:
        # git needs the slash to know that a path which is not there yet is a folder.
        paths = {f"{folder}/{name}{'/' * os.path.isdir(tree.path(name))}": name for name in private}
        return {paths[path] for path in ignored_paths(project.top, paths) or ()}

    own_rules = listed_in_own_gitignore(source.real, tree.hashed().statuses.keys() - {""})
    if exposed := worth_naming(ignored_in(source.real) - ignored_in(place) - own_rules):
        message = (
            f"git ignores {some_of(exposed)} in {project.shown(source.path)}, "
            f"and would not in {project.shown(place)}."
        )
        raise SkilldError("leak", source.path, message, "Change .gitignore first.")


def _refuse_if_checkout(project: Project, source: Source, place: str) -> None:
    if os.path.lexists(f"{source.real}/.git"):
        move = Shell(f"git mv {quote(project.shown(source.path))} {quote(project.shown(place))}")
        remedy = Remedy("If it is a submodule", move, "Otherwise remove it, and then", Install("URL"))
        message = f"{project.shown(source.path)} is a git checkout of its own."
        raise SkilldError("not-movable", source.name, message, remedy)
