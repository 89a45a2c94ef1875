"""Shows a project's own skills as a library of their own, so that the library commands can work on them."""

import os
from functools import partial
from typing import TypeVar

from skilld.base.paths import (
    PROJECT_FOLDERS,
    PROJECT_SKILLS,
    absolute,
    read_link,
    real_entry,
    real_path,
    within,
    within_any,
)
from skilld.base.problems import Remedy, SkilldError
from skilld.base.requests import Adopt, Install, exactly
from skilld.base.text import some_of
from skilld.config.machine import Machine
from skilld.config.policy import Policy
from skilld.journal.steps import Provenance, Step, digest_if_there
from skilld.library import installing
from skilld.library.fetching.choosing import Choice
from skilld.library.fetching.fetcher import Fetcher
from skilld.library.fetching.offers import Offer
from skilld.library.origins import npm_lock_file_problem, project_origin
from skilld.library.project_copies import namesakes_at_home, routes_to
from skilld.library.shared_files import with_local_needs
from skilld.library.updating import NewVersion, bring_to
from skilld.links.contribution import Contribution
from skilld.links.holds import Holds
from skilld.links.needs import KnownReferences, Needs
from skilld.links.placement import place
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    journal_command,
    or_skipped,
    text_part,
)
from skilld.operations.project import PROJECT_LINKS, Project, project_top
from skilld.operations.selecting import select
from skilld.operations.sharing import SharedFolders
from skilld.skills import Entry, Source, State
from skilld.skills.lock_file import (
    LIBRARY,
    LockFileEntry,
    Origin,
    Origins,
    compare_with_lock_file,
    is_modified,
)
from skilld.skills.scan import RootScan
from skilld.skills.selectors import Selectable
from skilld.skills.sources import Sources, effective_or_first, resolve
from skilld.skills.tree import digest_at, read_tree

AnyLibrary = TypeVar("AnyLibrary", bound=Library)


def open_project(store: Store, home: Library, folder: str) -> Project:
    """Return the project that holds this folder. Raise if there can be none there."""
    project, ledger = Project(project_top(folder)), store.ledger.load()
    sources = {
        entry.source.path for entry in home.sources.entries
    }  # the ledger does not follow a moved project
    private = (
        f"{real}/{name}"
        for real in (project.skills, *project.own_folders.values())
        if os.path.isdir(real)
        for name in os.listdir(real)
        if ledger.text(real, name) or read_link(f"{real}/{name}") in sources
    )
    return project._replace(private_links=frozenset(private))


def project_library(home: AnyLibrary, project: Project, everywhere: bool = False) -> AnyLibrary:
    """Return a library whose managed root is the project's skills folder. No choice of the user's applies.

    `everywhere` adds a root for each folder that only one agent reads. A copy is effective if any agent
    finds it.
    """
    scans = tuple(project.scan(home.mounts, everywhere))
    roots = [scan.root for scan in scans]
    config = home.inputs.config._replace(roots=tuple(roots), filters={}, skills_for_other_hosts={})
    sources = resolve(roots, [source for scan in scans for source in scan.sources], (), Policy())
    routes = routes_to(project, sources.all)
    sources = Sources(
        Entry(each.source, State.EFFECTIVE) if routes[each.source] else each for each in sources.entries
    )
    selectable = Selectable(sources, sets={}, installed={}, catalogs=())
    return home._replace(
        inputs=home.inputs._replace(config=config, policy=Policy(), agents={}),
        scans=scans,
        holds=Holds(paths=frozenset(), sources=(), absent=frozenset(), problems=()),
        sources=sources,
        placements=place(selectable, config, Policy(), Machine()),
        contribution=Contribution(),
        found=(),
        needs=Needs(KnownReferences(), sources, home.mounts).checked(),
        skills_folders=PROJECT_FOLDERS,
        origins=_origins(project, scans[0]),
        losses=(),
    )


def _origins(project: Project, scan: RootScan) -> Origins:
    """Read the project's lock file, and add the origins that the npm package `skills` has recorded."""
    origins = compare_with_lock_file(scan, (), {})
    others = {
        os.path.basename(each.path): each for each in scan.sources if each not in origins.sources.values()
    }
    entries = {
        folder: entry for folder, each in others.items() if (entry := project_origin(project.top, each))
    }
    listed = {folder: each.with_source(project.local) for folder, each in origins.lock_file_entries.items()}
    return origins._replace(
        failure=origins.failure or npm_lock_file_problem(project.top),
        lock_file_entries={**entries, **listed},
        installed={**entries, **{folder: listed[folder] for folder in origins.installed}},
        sources={**{folder: others[folder] for folder in entries}, **origins.sources},
    )


def as_project(context: LibraryContext, project: Project, everywhere: bool) -> LibraryContext:
    own = context.own_library or context.library
    library = project_library(own, project, everywhere)
    return context._replace(library=library, shared=SharedFolders(library), project=project, own_library=own)


def for_project(context: LibraryContext, project: Project, proposal: Operation, repair: bool) -> Operation:
    """Return the proposal with the project's links added.

    With `repair`, every skill of the project gets its link, and not only those that change.
    """
    changes = {
        os.path.basename(step.place): step.new
        for step in proposal.steps
        if os.path.dirname(step.place) == project.skills and not os.path.isfile(step.new or step.place)
    }
    gone = {folder for folder, new in changes.items() if new is None}
    gone |= {
        folder
        for folder, entry in proposal.lock_file_entries
        if entry is None and folder in context.library.origins.missing and folder not in changes
    }
    present = set(changes)
    if repair:
        present.update(project.skill_folders(entry.source for entry in context.sources.entries))
    # A folder in a link's place gives way if the proposal removes it, or brings just the same.
    same = [
        folder
        for folder, new in changes.items()
        if new and project.links != project.skills and _is_copy_of(f"{project.links}/{folder}", new)
    ]
    removed = {step.place for step in proposal.steps if step.new is None}
    freed = removed | {f"{project.links}/{folder}" for folder in same}
    if freed:
        named = (entry.source for name in proposal.names for entry in context.sources.called(name))
        present.update(project.skill_folders(named))
    links = _link_changes(context, project, present - gone, gone, freed)
    linked = {step.place for step in links.steps}
    lines = [*proposal.lines, *links.lines]
    if equal := [folder for folder in same if f"{project.links}/{folder}" not in removed]:
        lines.append(f"{PROJECT_LINKS} has the same {some_of(equal, 8)}, which goes to the trash.")
    if made := [os.path.basename(step.place) for step in links.steps if step.new]:
        lines.append(f"Link {some_of(made, 8)} from {PROJECT_LINKS}, for Claude Code.")
    if proposal.changes_something or links.steps:
        lines.append(f"Afterwards, commit {PROJECT_SKILLS} and {PROJECT_LINKS}.")
        # An ignored file that is there already is the user's own, such as a `.env`, and must stay ignored.
        files = [
            f"{step.place}/{name}"
            for step in proposal.steps
            if step.new and os.path.dirname(step.place) == project.skills
            for name in read_tree(step.new).hashed().files
            if os.path.islink(step.place) or not os.path.lexists(f"{step.place}/{name}")
        ]
        if ignored := project.ignored_by_git(files):
            lines.append(
                f"  git ignores {some_of(ignored)}. Change .gitignore first, or other clones will lack that."
            )
    assert context.own_library is not None
    namesakes = namesakes_at_home(
        context.own_library, (f"{project.skills}/{each}" for each in present - gone)
    )
    return proposal._replace(
        command=f"{proposal.command} --project",
        steps=(*(step for step in proposal.steps if step.place not in linked), *links.steps),
        lines=tuple(lines),
        warnings=(*proposal.warnings, *namesakes),
        skipped=tuple((name, why.in_project()) for name, why in proposal.skipped),
        lock_file_entries=tuple(
            (folder, entry and entry.with_source(project.portable))
            for folder, entry in proposal.lock_file_entries
        ),
        project_lock_file=project.lock_file,
        bases=(),
    )


def _link_changes(
    context: LibraryContext, project: Project, present: set[str], gone: set[str], freed: set[str]
) -> Operation:
    """Return what gives each present folder its link, and removes those of the folders that go.

    What is in one of the `freed` places gives way to a link.
    """
    steps, lines = [], []
    for folder in sorted(present):
        place, skill = f"{project.links}/{folder}", f"{project.skills}/{folder}"
        if project.has_right_link(folder) and place not in freed:
            continue
        gives_way = real_path(place) == skill or place in project.private_links or place in freed
        if os.path.exists(place) and not gives_way:
            fact = f"{PROJECT_LINKS}/{folder} is something else, which Claude Code gets instead."
            lines.append(str(Remedy(fact, "To keep one", Adopt(exactly(folder), project=True))))
        else:
            os.symlink(os.path.relpath(skill, project.links), link := context.new_folder(folder))
            steps.append(Step(place, digest_if_there(place), link, provenance=Provenance.OTHER))
    for folder in sorted(gone):
        place = f"{project.links}/{folder}"
        if project.links != project.skills and os.path.islink(place) and project.has_right_link(folder):
            steps.append(Step(place, digest_at(place), new=None))
    return Operation(steps=tuple(steps), lines=tuple(lines))


def _is_copy_of(place: str, folder: str) -> bool:
    """Tell whether a real folder is in this place, with nothing in it that the other folder lacks."""
    is_plain_folder = os.path.isdir(place) and not (os.path.islink(place) or os.path.lexists(f"{place}/.git"))
    return is_plain_folder and digest_at(place) == digest_at(folder)


def meant_adoption(context: LibraryContext, project: Project, request: Install) -> Adopt | None:
    """Return the adoption that an install stands for, if its source is in one agent's own folder."""
    text = request.source or ""
    if means_own_skills(context, text):
        return None
    sources = project.out_of_place(as_project(context, project, everywhere=True).sources.all)
    is_path = os.path.lexists(text) and within_any(real_path(absolute(text)), {*project.own_folders.values()})
    meant = [
        each.name
        for each in sources
        if (within(each.path, real_entry(absolute(text))) if is_path else each.is_called(text))
    ]
    names = (*exactly(*meant), *request.names) if not is_path else request.names or exactly(*meant)
    return Adopt(names, project=True) if meant else None


def means_own_skills(context: LibraryContext, text: str) -> bool:
    """Tell whether a typed source is a selector for the user's library. A path or a catalog comes first."""
    library = context.own_library
    is_other = os.path.lexists(text) or any(each.name == text for each in context.config.catalogs)
    return library is not None and not is_other and bool(library.selectable.matching(text))


def install_own_skills(fetcher: Fetcher, request: Install) -> Operation:
    """Propose to copy skills of the user's library into the project.

    One that is as it was installed keeps its origin, from which the whole team can update it. Any other
    becomes the project's own, and has no entry in the lock file.
    """
    context, library = fetcher.context, fetcher.context.own_library
    assert library is not None
    selection = select(library, [request.source or "", *request.names])
    unknown = [name for name in selection.names if not library.sources.called(name)]
    failures = [*selection.failures, *((name, library.unknown_skill_error(name)) for name in unknown)]
    named = [
        effective_or_first(library.sources.called(name)) for name in selection.names if name not in unknown
    ]
    behind = [] if request.no_deps else library.needs.checked().skills_behind(named)
    needs = [each for each in behind if not context.sources.called(each.name)]
    remarks = [each.reference.comes_too(each.source.name, each.name) for each in needs]
    renamed = named if request.new_name is not None else []
    sources, again = [], []
    for own in (*named, *(each.skill for each in needs if each.skill)):
        if own not in renamed and (shared := context.library.managed_source(own.link, own.name)):
            again.append(or_skipped(own.name, partial(_share_again, fetcher, own, shared, request)))
        else:
            sources.append(own)
    offers = [Offer(each.name, each.link, Origin(LIBRARY, each.name)) for each in sources]
    offers[: len(renamed)] = installing.under_name(offers[: len(renamed)], request.new_name)
    proposal = installing.install(fetcher, Choice(offers, failures, remarks), again)
    if not request.no_deps:
        places = (context.in_destination(offer.folder) for offer in offers)
        olds = {place: source.real for place, source in zip(places, sources, strict=True)}
        proposal = with_local_needs(context, proposal, olds)
    installed = filter(None, map(library.origins.installed_for, sources))
    public = {each.hash: each for each in installed if each.origin.is_remote}
    entries = ((folder, each and public.get(each.hash)) for folder, each in proposal.lock_file_entries)
    listed = context.library.origins.lock_file_entries
    return proposal._replace(
        command=journal_command("install", proposal.names),
        lock_file_entries=tuple((folder, each) for folder, each in entries if each or folder in listed),
    )


def _share_again(fetcher: Fetcher, own: Source, shared: Source, request: Install) -> Operation:
    """Return the part that replaces a project's skill with the user's. That needs `force`, or it raises."""
    fetched, folder = fetcher.take(Origin(LIBRARY, own.name)), os.path.basename(shared.path)
    if is_modified(shared.real, fetched.entry) is False:
        return text_part(f"The project has {own.name} already.")
    if not request.force:
        message = f"The project has {own.name} already, and it differs from yours."
        remedy = Remedy("To see the diff, and replace it", Install(own.name, force=True))
        raise SkilldError("name-taken", own.name, message, remedy)
    unknown = LockFileEntry(fetched.entry.origin, hash="")
    update = bring_to(fetcher, NewVersion(folder, shared, unknown, fetched, fetched.entry), None, force=True)
    update = update._replace(outcome_for_edits="the project's version goes to the trash")
    return update.part()._replace(diff=tuple(update.diff()))
