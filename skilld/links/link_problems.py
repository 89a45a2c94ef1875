"""The wording of the problems that the layout, the plan and its application can find."""

from collections.abc import Mapping

from skilld.agents import title
from skilld.base.hanging import HUNG_REMEDY
from skilld.base.paths import tilde
from skilld.base.problems import Problem, Remedy, Shell, error, then_sync, warning
from skilld.base.requests import Resolve, Sync, exactly
from skilld.base.text import join_words, plural, quote
from skilld.links.placement import Placement
from skilld.links.routes import Folder
from skilld.skills import Entry, Source, State


def target_in_root(folder: Folder, surrounding: str, links: int) -> Problem:
    return error(
        "target-in-root",
        folder.path,
        f"{tilde(folder.path)} lies in {surrounding}, so {plural(links, 'link')} cannot be made there.",
        "Make it a folder of its own, outside shared roots and skills.",
    )


def still_visible(entry: Entry, folder: Folder) -> Problem:
    state = "not to be linked here" if entry.state is State.EFFECTIVE else entry.state
    return warning(
        "still-visible",
        entry.source.path,
        f"{entry.source.label} is {state}, but it lives in {tilde(folder.path)}, "
        f"where {folder.reader_titles} can still load it.",
        "Move it to a folder of your library that no agent reads.",
    )


def reserved_name(source: Source, folder: Folder) -> Problem:
    return warning(
        "reserved-name",
        f"{folder.path}/{source.link}",
        f"{source.name} is not linked in {tilde(folder.path)}, where the agent keeps that name for itself.",
        f"Change `name` in {tilde(source.file)}.",
    )


def filter_leak(source: Source, placement: Placement, folder_by_agent: Mapping[str, str]) -> Problem:
    agents = join_words(map(title, folder_by_agent))
    paths = join_words(dict.fromkeys(map(tilde, folder_by_agent.values())))
    return warning(
        "filter-leak",
        source.name,
        f"{source.name} is {placement.agents_text}, but {agents} can load it from {paths}.",
        "Switch it off in that agent's own settings, or keep it from every agent that reads that folder.",
    )


def target_unwritable(folder: Folder, cause: str, changes: int) -> Problem:
    waiting = f", so {plural(changes, 'link')} cannot be fixed" if changes else ""
    return error(
        "target-unwritable",
        folder.path,
        f"{tilde(folder.path)} cannot be changed ({cause}){waiting}.",
        Remedy(
            "Make it a folder that you can write to, on a disk with room",
            Shell(f"ls -ld {quote(tilde(folder.path))}"),
        ),
    )


def conflict(
    folder: Folder, name: str, source: Source, *, found: str, remedy: Remedy, drift: bool
) -> Problem:
    path = f"{folder.path}/{name}"
    verb = "do" if len(folder.readers) > 1 else "does"
    message = f"{tilde(path)} is {found}, so {folder.reader_titles} {verb} not get your skill {source.name}."
    return warning("conflict", path, message, remedy, drift=drift)


def copy_edited(folder: Folder, name: str, *, is_damaged: bool, is_wanted: bool) -> Problem:
    path = f"{folder.path}/{name}"
    state = "whose marker is damaged" if is_damaged else "that has been edited"
    effect = (
        "it stays as it is and no longer follows the library"
        if is_wanted
        else f"it is not removed, and {folder.reader_titles} can still load it"
    )
    return warning(
        "copy-edited",
        path,
        f"{tilde(path)} is a copy {state}, so {effect}.",
        Remedy("See the difference, and keep one", Resolve(exactly(name))),
        drift=True,
    )


def copy_failed(folder: Folder, name: str, cause: str) -> Problem:
    path = f"{folder.path}/{name}"
    return error(
        "copy-failed",
        path,
        f"The copy {tilde(path)} cannot be made right: {cause}.",
        Remedy(then_sync("Fix that, then")),
    )


def copy_incomplete(source: Source, gaps: Mapping[str, str]) -> Problem:
    name, cause = min(gaps.items())
    more = f" It also lacks {len(gaps) - 1:,} more." if len(gaps) > 1 else ""
    return warning(
        "copy-incomplete",
        source.path,
        f"A copy of {source.name} lacks the content of {name}: {cause}.{more}",
        f"Put the real file or folder at {tilde(source.path)}/{name}, or remove it.",
    )


def copies_in_root(folder: Folder) -> Problem:
    return warning(
        "copies-in-root",
        folder.path,
        f"{tilde(folder.path)} gets links, as it lies in a root, where a copy would count as a source.",
        "Move its own skills to another root, and take it out of the config's roots.",
    )


def dangling(folder: Folder, name: str, destination: str, why_kept: str) -> Problem:
    path = f"{folder.path}/{name}"
    message = f"{tilde(path)} points at {tilde(destination)}, which is gone. It stays, as {why_kept}."
    return warning("dangling", path, message, Remedy("Remove it", Sync(force=True)))


def unreachable(folder: Folder, name: str, mount: str) -> Problem:
    path = f"{folder.path}/{name}"
    return warning(
        "unreachable",
        path,
        f"{tilde(path)} leads into the mount {tilde(mount)}, which does not answer. "
        "An agent that follows this link will hang.",
        Remedy(HUNG_REMEDY, "Or remove the link", Shell(f"rm {quote(tilde(path))}")),
    )


def contested(folder: Folder, name: str) -> Problem:
    path = f"{folder.path}/{name}"
    return warning(
        "contested",
        path,
        f"Something keeps undoing skilld's change to {tilde(path)}, so the daemon leaves it for a while.",
        Remedy(then_sync("Stop the other tool or script that manages this folder, then")),
        drift=True,
    )
