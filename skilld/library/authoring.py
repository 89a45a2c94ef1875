"""Works out the operations of `add`, `delete` and `move`, and checks that a new name is free."""

import os
import re
from collections.abc import Collection

from skilld.base import trees
from skilld.base.files import read_file
from skilld.base.paths import real_path, template, tilde, within
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Adopt, Command, Delete, Disable, exactly
from skilld.checks.capabilities.model import capability_lines
from skilld.checks.capabilities.reading import files_in, gains
from skilld.checks.discovery.traits import LEGAL_NAME, MOST_NAME
from skilld.config.load import local_root
from skilld.journal.steps import Step, replacing
from skilld.operations.drafts import lint_draft, screened
from skilld.operations.operation import LibraryContext, Operation, combine, text_part
from skilld.skills import SKILL_FILE, Source
from skilld.skills.frontmatter import OverLimitError, Shape, read_frontmatter
from skilld.skills.losses import Loss
from skilld.skills.private_files import behind_lines
from skilld.skills.sources import effective_or_first
from skilld.skills.tree import compare_folders, digest_at, read_tree


def check_free(context: LibraryContext, folder: str, *names: str) -> str | None:
    """Raise if the destination has this folder or one of these names already.

    Otherwise return what a step must expect in the folder's place: None, or the digest of skilld's own link.
    """
    root = context.destination
    if root not in context.config.roots:  # this machine's own root, before it has a skill
        return None
    if path := context.library.name_taken_by(folder, *names, root=root):
        context.library.refuse_if_lost(path)
        if root.managed and (source := context.library.managed_source(folder, *names)):
            first = "First" if context.project else f"Change it with `{Command('edit')}`, or first"
            remedy = Remedy(first, Delete(exactly(source.name)))
        else:
            remedy = Remedy("Move that away.")
        managed = "The project" if context.project else "Your library"
        subject = managed if root.managed else f"Root {root.name}"
        message = f"{subject} has {folder} already, at {tilde(path)}."
        raise SkilldError("name-taken", folder, message, remedy)
    place = context.in_destination(folder)
    return digest_at(place) if os.path.islink(place) else None


def skill_template(name: str) -> bytes:
    """Return the template of a SKILL.md, filled in with this name."""
    return template("skill.md").replace("@NAME@", name).encode()


def check_legal_name(name: str) -> None:
    if len(name) > MOST_NAME or not re.fullmatch(LEGAL_NAME, name):
        remedy = f"Use up to {MOST_NAME} lower-case letters, digits and single hyphens, as in code-review."
        raise SkilldError("bad-name", name, f"{name} cannot be a skill's name.", remedy)


def copy_of_folder(
    context: LibraryContext, folder: str, behind: Collection[str], relink: tuple[str, ...] | None
) -> str:
    """Copy the user's folder to a scratch folder, so that what is shown is what is taken."""
    real, draft = real_path(folder), context.new_folder("skill")
    if os.path.isfile(f"{real}/{SKILL_FILE}"):
        (tree := read_tree(real)).refuse_if_incomplete()
        trees.copy(real, draft, relink, without=(*tree.left_out, *behind))
    if not os.path.isfile(f"{draft}/{SKILL_FILE}"):
        message = f"{tilde(folder)} has no {SKILL_FILE} of its own."
        raise SkilldError("bad-skill", folder, message, "Name a folder that holds the whole skill.")
    return draft


def add(context: LibraryContext, name: str, content: bytes | str) -> Operation:
    """Propose a new skill: one with this SKILL.md, or a copy of this folder. Its name has been checked."""
    folder, place = f"{context.destination.path}/{name}", context.in_destination(name)
    if isinstance(content, str):
        behind = context.shared.staying_behind(Step(place, None, real_path(content)))
        draft = copy_of_folder(context, content, behind, relink=())
    else:
        behind, draft = [], context.new_folder(name)
        os.mkdir(draft)
        with open(f"{draft}/{SKILL_FILE}", "xb") as file:
            file.write(content)
    if fault := _fault_in_new_skill(read_file(f"{draft}/{SKILL_FILE}"), name):
        remedy = f"Begin the file with four lines:  ---  name: {name}  description: What it is for.  ---"
        raise SkilldError("bad-frontmatter", name, f"{name} was not added, as {fault}.", remedy)
    gained = gains({}, files_in(draft), context.mask)
    lines = [f"Add {name} at {tilde(folder)}.", *capability_lines(gained, context.verbose)]
    proposal = Operation(
        command=f"add {name}",
        steps=(Step(place, expected=check_free(context, name), new=draft),),
        lines=(*lines, *(f"  {line}" for line in behind_lines(behind))),
        gains=tuple((name, each) for each in gained),
        diff=tuple(compare_folders(context.new_folder(), draft, f"old/{name}", f"new/{name}")),
        notes=lint_draft(context, name, folder, {place: draft}),
        names=(name,),
    )
    return screened(context, proposal)


def _fault_in_new_skill(content: bytes, name: str) -> str | None:
    """Return why this cannot be the SKILL.md of a new skill with this name, or None if it can."""
    if fault := unreadable_frontmatter(content):
        return fault
    front = read_frontmatter(content)
    if front.shape is Shape.LOOSE:
        return f"its frontmatter is not valid YAML (line {front.line}: {front.fault})"
    if front.text("name") != name:
        return f"its frontmatter calls it {front.text('name') or 'nothing'}"
    if not front.text("description"):
        return "it has no description"
    return None


def unreadable_frontmatter(content: bytes) -> str | None:
    """Return why the frontmatter cannot be read even line by line, or None if it can."""
    try:
        front = read_frontmatter(content)
    except OverLimitError as limit:
        return str(limit)
    return None if front.shape in (Shape.VALID, Shape.LOOSE) else "it has no whole frontmatter"


def delete(context: LibraryContext, name: str, path: str | None = None) -> Operation:
    """Propose to move a managed skill to the trash. `path` says which, if the root has the name twice.

    If a skill of that name is lost, the proposal accepts that loss, and touches no other skill.
    """
    if lost := [loss for loss in context.library.lost_called(name) if path in (None, loss.path)]:
        return combine(f"delete {lost[0].name}", [_accept_loss(context, loss) for loss in lost])
    if path is None and name in context.library.origins.missing:
        return Operation(
            command=f"delete {name}",
            lines=(f"Drop {name} from the lock file. Its folder is not here.",),
            names=(name,),
            lock_file_entries=((name, None),),
        )
    entries = context.called(name)
    own_roots = context.managed, local_root(context.config.roots, context.places)
    managed = (entry.source for entry in entries if entry.source.root in own_roots)
    source = next((source for source in managed if path in (None, source.path)), None)
    if source is None:
        other = next((entry.source for entry in entries if entry.source.path == path), entries[0].source)
        own = tilde(context.managed.path)
        message = f"{other.name} is in {tilde(other.root.path)}, and skilld deletes only in {own}."
        disable = Disable(exactly(name), other.root.name if path else None)
        raise SkilldError("not-managed", name, message, Remedy("Switch it off instead", disable))
    # For a SKILL.md that lies directly in the root, only that file goes, and not the root.
    is_lone_file = source.path == source.root.path
    place = f"{source.real}/{SKILL_FILE}" if is_lone_file else context.real_place(source)

    folder = os.path.basename(source.path)
    is_installed = source.root.managed and folder in context.installed() and not is_lone_file
    return Operation(
        command=f"delete {source.name}",
        steps=(replacing(place, None),),
        lines=(f"Move {tilde(source.file if is_lone_file else source.path)} to the trash.",),
        names=(source.name,),
        lock_file_entries=((folder, None),) if is_installed else (),
    )


def _accept_loss(context: LibraryContext, loss: Loss) -> Operation:
    """Return a part that takes a lost skill's folder out of the managed root and its lock file.

    Where there is no such folder to remove, the step removes nothing. Its entry in the journal is what
    tells a pass that the skill is meant to be gone.
    """
    parent, folder = os.path.split(loss.path)
    place = f"{real_path(parent)}/{folder}"
    is_managed = within(parent, context.managed.path)
    lines = [f"Accept that {loss.name} is lost."]
    if not loss.emptied:
        if os.path.islink(place):
            lines.append(f"  Move the link {tilde(loss.path)} to the trash.")
    elif is_managed and not any(within(path, loss.path) for path in context.library.readings):
        lines.append(f"  Move what is left of {tilde(loss.path)} to the trash.")
    else:
        place = f"{real_path(loss.path)}/{SKILL_FILE}"
        if os.path.islink(place):
            lines.append(f"  Move the link {tilde(loss.path)}/{SKILL_FILE} to the trash.")
        lines.append(f"  Its folder, {tilde(loss.path)}, stays.")
    step = replacing(place, None) if os.path.lexists(place) else Step(place, expected=None, new=None)
    is_installed = is_managed and folder in context.installed() and not context.library.managed_source(folder)
    return Operation(
        steps=(step,),
        lines=tuple(lines),
        names=(loss.name,),
        lock_file_entries=((folder, None),) if is_installed else (),
    )


def move(context: LibraryContext, name: str, chosen: Source | None = None) -> Operation:
    """Propose to move a source to the context's destination: the chosen one, or else the effective one."""
    entries, root = context.called(name), context.destination
    source = chosen or effective_or_first(entries)
    if source.root == root:
        return text_part(f"{source.name} is in root {root.name} already.")
    if source.path == source.root.path or within(real_path(root.path), source.real):
        message = f"{source.label} is a whole root, or holds one, so it cannot be moved."
        remedy = Remedy("Copy it instead", Adopt(exactly(source.name), root=root.name))
        raise SkilldError("not-movable", source.name, message, remedy)
    folder, old = os.path.basename(source.path), context.real_place(source)
    new_path = f"{root.path}/{folder}"
    removal = replacing(old, None)
    arrival = Step(
        context.in_destination(folder), check_free(context, folder, source.name), new=old, relink=()
    )
    origins = context.library.origins
    dropped = [
        key for key, each in origins.sources.items() if each == source and key in origins.lock_file_entries
    ]
    lines = [f"Move {tilde(source.path)} to {tilde(new_path)}."]
    if dropped:
        lines.append("  It leaves the lock file, so `skilld update` will no longer follow its source.")
    if source.root.shared:
        lines.append(f"  Others who use root {source.root.name} lose it once you commit that.")
    part = Operation(
        command=f"move {source.name}",
        steps=(arrival, removal),
        lines=tuple(lines),
        names=(source.name,),
        lock_file_entries=tuple((key, None) for key in dropped),
    )
    return screened(context, part)
