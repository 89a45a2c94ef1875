"""Works out the proposal of `move`, which takes a skill to another root."""

import os

from skilld.catalog import Source
from skilld.catalog.resolve import effective_or_first
from skilld.library.drafts import screened
from skilld.library.names import check_free
from skilld.library.operation import LibraryContext, Operation, text_part
from skilld.library.steps import Step, replacing
from skilld.problems import Remedy, SkilldError
from skilld.requests import Adopt, exactly
from skilld.system.paths import real_path, tilde, within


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
    lock = context.survey.lock
    dropped = [key for key, each in lock.sources.items() if each == source and key in lock.locked]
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
        locked=tuple((key, None) for key in dropped),
    )
    return screened(context, part)
