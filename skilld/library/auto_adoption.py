"""Adopts the skills that agents have created in their own folders, for `[library] adopt = "auto"`."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skilld.base.files import read_file
from skilld.base.git.commands import is_tracked
from skilld.base.paths import real_path
from skilld.base.problems import SkilldError
from skilld.library import adoption
from skilld.library.origins import is_another_installers
from skilld.library.shared_files import with_local_needs
from skilld.links.placement import place
from skilld.links.routes import Role
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.operations.committing import commit, open_library
from skilld.operations.operation import LibraryContext
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, Entry, Found, Source, State
from skilld.skills.frontmatter import OverLimitError, Shape, read_frontmatter
from skilld.skills.private_files import worth_naming
from skilld.skills.sources import Sources
from skilld.skills.tree import read_tree

_MOST_WAITS = 10  # a skill that never rests must not keep the process for ever; the daemon tries again later


def adopt_quiet_skills(store: Store) -> None:
    """Adopt each skill that may be, as a command of its own, and wait for those that are still changing."""
    for _ in range(_MOST_WAITS):
        with open_library(store) as context:
            waits = [
                wait for copies in _candidates(context.library) if (wait := _try_one(store, context, copies))
            ]
        if not waits:
            return
        time.sleep(min(*waits, 60))


def _try_one(store: Store, context: LibraryContext, copies: Sequence[Found]) -> float:
    """Adopt one skill if it has been quiet for long enough. Otherwise return the seconds that it lacks."""
    with suppress(SkilldError, OSError):  # it stays a found skill, which `status` lists
        # The proposal comes first, as it holds the digests by which a later change is noticed.
        proposal = adoption.adopt(context, copies[0].name)
        changed = max(read_tree(each.path).hashed().changed_ns for each in copies) / 1e9
        if (wait := changed + (context.config.adopt_after or 0) - time.time()) > 0:
            return wait
        if with_local_needs(context, proposal) != proposal:  # what it needs is for the user to decide on
            return 0
        # A `.env` that stays behind would go to the trash, and nobody would be told.
        if proposal.steps and not any(worth_naming(step.without) for step in proposal.steps):
            commit(store, proposal._replace(command=f"{proposal.command} (automatic)", is_unasked=True))
    return 0


def _candidates(library: Library) -> Iterator[list[Found]]:
    """Yield the copies of each found skill that nobody else manages, and whose name is free."""
    if library.inputs.config.adopt_after is None or library.holds.paths:  # a held root may have the name
        return
    by_name: dict[str, list[Found]] = {}
    for each in library.found:
        by_name.setdefault(each.name.casefold(), []).append(each)
    taken = {
        *library.inputs.machine.not_to_adopt,
        *library.inputs.policy.disabled,
        *library.origins.lock_file_entries,
    }
    for name, copies in by_name.items():
        names = {name, *(os.path.basename(each.path).casefold() for each in copies)}
        is_taken = not taken.isdisjoint(names) or any(
            library.sources.called(each) or library.lost_called(each) for each in names
        )
        if (
            not is_taken
            and _would_be_on(library, copies[0])
            and all(_is_agents_own(library, each) for each in copies)
        ):
            yield copies


def _would_be_on(library: Library, found: Found) -> bool:
    """Tell whether the agents would get the skill once it is adopted. If not, its own agent would lose it."""
    inputs, root = library.inputs, library.inputs.config.roots[0]
    path = f"{root.path}/{found.name}"
    source = Source(name=found.name, link=found.name, root=root, path=path, real=path, parent_folders=())
    alone = library.selectable._replace(sources=Sources([Entry(source, State.EFFECTIVE)]))
    return place(alone, inputs.config, inputs.policy, inputs.machine).of(source).is_everywhere


def _is_agents_own(library: Library, found: Found) -> bool:
    """Tell whether this is a whole skill in a real folder that neither git nor another program manages."""
    parent, name = os.path.split(found.path)
    folder = library.routes.folders[real_path(parent)]
    if (
        folder.role is Role.LEDGER_ONLY
        or folder.extra_targets
        or folder.in_project
        or name.casefold() in folder.reserved
    ):
        return False
    if os.path.islink(found.path) or is_another_installers(found.name, found.path) or is_tracked(found.path):
        return False
    with suppress(OSError, OverLimitError):
        front = read_frontmatter(read_file(f"{found.path}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES))
        return front.shape in (Shape.VALID, Shape.LOOSE)
    return False
