"""Works out the proposal of `eject`, which gives the agents real copies in the place of links."""

import os
from collections.abc import Iterable, Mapping, Sequence

from skilld.catalog import COPY_MARKER, Source
from skilld.catalog.installed import is_modified
from skilld.catalog.lockformat import BUNDLED
from skilld.catalog.tree import digest_at
from skilld.library.authoring import delete
from skilld.library.drafts import screened
from skilld.library.operation import LibraryContext, Operation, combine, text_part
from skilld.library.steps import Step, replacing
from skilld.system.paths import home, real_path, tilde, within, within_any
from skilld.text import plural


def eject(context: LibraryContext) -> Operation:
    """Propose to replace each link into skilld's data folder with a real copy.

    A link to a trigger shell is replaced with the full skill. If the managed root is in the data folder,
    the rest of its content is copied to a new folder in the home. A copy from the data folder loses its
    marker, as it may soon be the only one, which no later skilld must remove. The bundled skill goes, unless
    the user has edited it.
    """
    bundled = _bundled_skills(context)
    shells = context.survey.contribution.shells
    full_skills = {shell.real: real_path(path) for path, shell in shells.items()}
    links = [_replace_links(context, target, bundled, full_skills) for target in context.survey.listings]
    copies = [_release_copies(context, target, bundled, full_skills) for target in context.survey.listings]
    copied = {step.new for part in links for step in part.steps if step.new}
    rest = _save_the_rest(context, settled=copied | {source.real for source in bundled})
    removals = (_remove_bundled(context, each) for each in bundled)
    return screened(context, combine("eject", [*links, *copies, rest, *removals]))


def _replace_links(
    context: LibraryContext, target: str, bundled: Sequence[Source], full_skills: Mapping[str, str]
) -> Operation:
    """Return the part for the links in the target with this real path."""
    listing, data = context.survey.listings[target], real_path(context.places.data)
    steps = []
    for name in sorted(listing.links):
        link = f"{target}/{name}"
        if _leads_to_bundled(listing.destination(name), bundled):
            steps.append(replacing(link, None))
        elif within_any(listing.destination(name), (data, context.places.data)):
            content = full_skills.get(real_path(link), real_path(link))
            if os.path.isdir(content):
                steps.append(Step(link, expected=digest_at(link), new=content, relink=(data,)))
    count = sum(step.new is not None for step in steps)
    copies = "a real copy" if count == 1 else "real copies"
    line = f"Replace {plural(count, 'link')} in {tilde(listing.folder.path)} with {copies}."
    return Operation(command="", steps=tuple(steps), lines=(line,) if count else ())


def _release_copies(
    context: LibraryContext, target: str, bundled: Sequence[Source], full_skills: Mapping[str, str]
) -> Operation:
    """Return the part for the copies that a pass has made in the target with this real path."""
    listing, data = context.survey.listings[target], real_path(context.places.data)
    removals, releases = [], []
    for name, marker in sorted(listing.markers.items()):
        copy = f"{target}/{name}"
        if _leads_to_bundled(marker.source, bundled) and copy not in context.survey.copies.edited:
            removals.append(replacing(copy, None))
        elif within_any(marker.source, (data, context.places.data)):
            releases.append(_release(context, copy, full_skills.get(real_path(marker.source))))
    skills, folder = plural(len(releases), "copied skill"), tilde(listing.folder.path)
    line = f"Leave {skills} in {folder} to you, without skilld's marker."
    return Operation(command="", steps=(*removals, *releases), lines=(line,) if releases else ())


def _save_the_rest(context: LibraryContext, settled: set[str]) -> Operation:
    """Return the part that saves what the managed root holds beside these real paths, if that is to go."""
    managed = real_path(context.managed.path)
    rest = _not_copied(managed, settled) if _is_in_data(context) else []
    if not rest:
        return text_part()
    spare, data = free_eject_folder(), real_path(context.places.data)
    steps = (
        Step(f"{spare}/{os.path.relpath(path, managed)}", expected=None, new=path, relink=(data,))
        for path in rest
    )
    line = f"Copy the rest of the managed root, such as disabled skills, to {tilde(spare)}."
    return Operation(command="", steps=tuple(steps), lines=(line,))


def _remove_bundled(context: LibraryContext, source: Source) -> Operation:
    """Return the part for a bundled skill's own folder. In the data folder, it goes with that."""
    part = text_part(f"Remove the skill {source.name}, which teaches skilld's commands.")
    if _is_in_data(context):
        return part
    deletion = delete(context, source.name, source.path)
    return part._replace(steps=deletion.steps, locked=deletion.locked)


def _is_in_data(context: LibraryContext) -> bool:
    """Tell whether the managed root lies in the data folder, which the user will delete."""
    return within(real_path(context.managed.path), real_path(context.places.data))


def _bundled_skills(context: LibraryContext) -> list[Source]:
    """Return the skills that came with skilld, and that nobody has edited."""
    lock = context.survey.lock
    return [
        source
        for folder, source in lock.sources.items()
        if lock.installed[folder].origin.kind == BUNDLED
        and is_modified(source, lock.installed[folder]) is False
    ]


def _leads_to_bundled(path: str, bundled: Iterable[Source]) -> bool:
    return any(path in (source.path, source.real) for source in bundled)


def _release(context: LibraryContext, copy: str, full_skill: str | None) -> Step:
    """Return the step that makes a copy the user's. An unedited trigger shell becomes the full skill."""
    if full_skill and copy not in context.survey.copies.edited:
        return replacing(copy, full_skill)._replace(relink=(real_path(context.places.data),))
    return replacing(f"{copy}/{COPY_MARKER}", None)


def free_eject_folder() -> str:
    """Return `~/skilld-ejected`, or if that is taken the first free one of `~/skilld-ejected-2`, ..."""
    path = first = f"{home()}/skilld-ejected"
    number = 1
    while os.path.lexists(path):
        number += 1
        path = f"{first}-{number}"
    return path


def _not_copied(folder: str, copied: set[str]) -> list[str]:
    """Return everything in the folder that is not one of the `copied` real paths, nor inside one."""
    if folder in copied or not os.path.isdir(folder):
        return []
    rest = []
    for name in sorted(os.listdir(folder)):
        path = f"{folder}/{name}"
        if any(within(each, path) for each in copied) and not os.path.islink(path):
            rest += _not_copied(path, copied)
        elif real_path(path) not in copied:
            rest.append(path)
    return rest
