"""Works out the proposal of `eject`, which gives the agents real copies in the place of links."""

import os
from collections.abc import Iterable

from skilld.catalog import COPY_MARKER, Source
from skilld.catalog.installed import is_modified
from skilld.catalog.lockformat import BUNDLED
from skilld.library.authoring import delete
from skilld.library.proposal import LibraryContext, Proposal
from skilld.library.transaction import Step, replacing
from skilld.system import trees
from skilld.system.paths import home, real_path, tilde, within, within_any
from skilld.text import plural


def eject(context: LibraryContext) -> Proposal:
    """Propose to replace each link into skilld's data folder with a real copy.

    A link to a trigger shell is replaced with the full skill. If the managed root is in the data folder,
    the rest of its content is copied to a new folder in the home. A copy from the data folder loses its
    marker, as it may soon be the only one, which no later skilld must remove. The bundled skill goes, unless
    the user has edited it.
    """
    bundled = _bundled_skills(context)
    replacements = context.survey.contribution.replacements
    full_skills = {shell.real: real_path(path) for path, shell in replacements.items() if shell}
    data = real_path(context.places.data)
    steps = []
    lines = []
    copied = {source.real for source in bundled}  # or not needed
    for real, listing in context.survey.listings.items():
        count = 0
        for name in sorted(listing.links):
            link = f"{real}/{name}"
            if _leads_to_bundled(listing.destination(name), bundled):
                steps.append(replacing(link, None))
                continue
            if not any(within(listing.destination(name), top) for top in (data, context.places.data)):
                continue
            destination = real_path(link)
            content = full_skills.get(destination, destination)
            if os.path.isdir(content):
                steps.append(Step(link, expected=trees.digest(link), new=content, relink=(data,)))
                copied.add(content)
                count += 1
        if count:
            lines.append(f"Replace {plural(count, 'link')} in {tilde(listing.folder.path)} with real copies.")
        releases = []
        for name, marker in sorted(listing.markers.items()):
            copy = f"{real}/{name}"
            if _leads_to_bundled(marker.source, bundled) and copy not in context.survey.copies.edited:
                steps.append(replacing(copy, None))
            elif within_any(marker.source, (data, context.places.data)):
                releases.append(_release(context, copy, full_skills.get(real_path(marker.source))))
        if releases:
            steps += releases
            skills, folder = plural(len(releases), "copied skill"), tilde(listing.folder.path)
            lines.append(f"Leave {skills} in {folder} to you, without skilld's marker.")
    managed = real_path(context.managed.path)
    if within(managed, data) and (rest := _not_copied(managed, copied)):
        spare = _free_eject_folder()
        steps += (
            Step(f"{spare}/{os.path.relpath(path, managed)}", expected=None, new=path, relink=(data,))
            for path in rest
        )
        lines.append(f"Copy the rest of the managed root, such as disabled skills, to {tilde(spare)}.")
    # In the data folder it goes when the user deletes that.
    deletions = [delete(context, source.name, source.path) for source in bundled if not within(managed, data)]
    steps += (step for deletion in deletions for step in deletion.steps)
    lines += (f"Remove the skill {source.name}, which teaches skilld's commands." for source in bundled)
    locked = tuple(entry for deletion in deletions for entry in deletion.locked)
    return Proposal(command="eject", steps=tuple(steps), lines=tuple(lines), locked=locked)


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


def _free_eject_folder() -> str:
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
