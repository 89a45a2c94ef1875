"""Shows a project's own skills as a library of their own, so that the library commands can work on them."""

import os
from collections.abc import Sequence
from typing import TypeVar

from skilld.base.paths import PROJECT_FOLDERS, PROJECT_SKILLS, read_link, real_path, within
from skilld.base.text import some_of
from skilld.config import Root
from skilld.config.machine import Machine
from skilld.config.policy import Policy
from skilld.library import installing
from skilld.library.fetching.choosing import Choice
from skilld.library.fetching.fetcher import Fetcher
from skilld.library.fetching.offers import Offer
from skilld.library.local_needs import with_local_needs
from skilld.library.origins import npm_lock_file_problem, project_origin
from skilld.links.contribution import Contribution
from skilld.links.holds import Holds
from skilld.links.needs import KnownReferences, Needs
from skilld.links.placement import place
from skilld.links.store import Store
from skilld.links.survey import Library
from skilld.operations.operation import LibraryContext, Operation
from skilld.operations.project import PROJECT_LINKS, Project, project_top
from skilld.operations.selecting import select
from skilld.operations.sharing import SharedFolders
from skilld.skills.lock_file import LIBRARY, LockFileEntry, Origin, Origins, compare_with_lock_file
from skilld.skills.readings import Reader
from skilld.skills.scan import RootScan, scan_root
from skilld.skills.selectors import Selectable
from skilld.skills.sources import effective_or_first, resolve
from skilld.skills.tree import read_tree

AnyLibrary = TypeVar("AnyLibrary", bound=Library)


def open_project(store: Store, home: Library, folder: str) -> Project:
    """Return the project that holds this folder. Raise if there can be none there."""
    project, ledger = Project(project_top(folder)), store.ledger.load()
    sources = {
        entry.source.path for entry in home.sources.entries
    }  # the ledger does not follow a moved project
    private = (
        f"{real}/{name}"
        for real in (project.skills, project.links)
        if os.path.isdir(real)
        for name in os.listdir(real)
        if ledger.text(real, name) or read_link(f"{real}/{name}") in sources
    )
    return project._replace(private_links=frozenset(private))


def project_library(home: AnyLibrary, project: Project, with_claudes: bool = False) -> AnyLibrary:
    """Return a library whose managed root is the project's skills folder. No choice of the user's applies.

    `with_claudes` adds a root for the skills that only Claude Code's folder has.
    """

    def is_only_a_link(root: Root, real: str, name: str) -> bool:
        path = f"{real}/{name}"
        return path in project.private_links or (not root.managed and within(real_path(path), project.skills))

    roots = [Root("project", project.skills, managed=True, shared=True, optional=True, history=False)]
    if with_claudes and project.links != project.skills:
        roots.append(Root("claude", project.links, shared=True, optional=True, history=False))
    reader = Reader({}, 0)
    scans = tuple(scan_root(root, reader, is_only_a_link, home.mounts) for root in roots)
    config = home.inputs.config._replace(roots=tuple(roots), filters={}, skills_for_other_hosts={})
    sources = resolve(roots, [source for scan in scans for source in scan.sources], (), Policy())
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


def as_project(context: LibraryContext, project: Project) -> LibraryContext:
    library = project_library(context.library, project)
    return context._replace(
        library=library, shared=SharedFolders(library), project=project, own_library=context.library
    )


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
        if entry is None and folder in context.library.origins.missing
    }
    present = set(changes)
    if repair:
        present.update(project.skill_folders(entry.source for entry in context.sources.entries))
    links = project.link_changes(sorted(present - gone), sorted(gone), context.new_folder())
    lines = [*proposal.lines, *links.lines]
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
    return proposal._replace(
        command=f"{proposal.command} --project",
        steps=(*proposal.steps, *links.steps),
        lines=tuple(lines),
        skipped=tuple((name, why.in_project()) for name, why in proposal.skipped),
        lock_file_entries=tuple(
            (folder, entry and entry.with_source(project.portable))
            for folder, entry in proposal.lock_file_entries
        ),
        project_lock_file=project.lock_file,
        bases=(),
    )


def means_own_skills(context: LibraryContext, text: str) -> bool:
    """Tell whether a typed source is a selector for the user's library. A path or a catalog comes first."""
    library = context.own_library
    is_other = os.path.lexists(text) or any(each.name == text for each in context.config.catalogs)
    return library is not None and not is_other and bool(library.selectable.matching(text))


def install_own_skills(fetcher: Fetcher, selectors: Sequence[str], no_deps: bool) -> Operation:
    """Propose to copy skills of the user's library into the project.

    One that is as it was installed keeps its origin, from which the whole team can update it.
    """
    library = fetcher.context.own_library
    assert library is not None
    selection = select(library, selectors)
    unknown = [name for name in selection.names if not library.sources.called(name)]
    offers = []
    public: dict[str, LockFileEntry] = {}  # by hash
    sources = [
        effective_or_first(library.sources.called(name)) for name in selection.names if name not in unknown
    ]
    behind = [] if no_deps else library.needs.checked().skills_behind(sources)
    needs = [each for each in behind if not fetcher.context.sources.called(each.name)]
    remarks = [each.reference.comes_too(each.source.name, each.name) for each in needs]
    sources += (each.skill for each in needs if each.skill)
    for source in sources:
        offers.append(Offer(name=source.name, folder=source.link, origin=Origin(LIBRARY, source.name)))
        if (entry := library.origins.installed_for(source)) and entry.origin.is_remote:
            public[entry.hash] = entry
    failures = [*selection.failures, *((name, library.unknown_skill_error(name)) for name in unknown)]
    proposal = installing.install(fetcher, Choice(offers, failures, remarks))
    if not no_deps:
        olds = {fetcher.context.in_destination(source.link): source.real for source in sources}
        proposal = with_local_needs(fetcher.context, proposal, olds)
    return proposal._replace(
        lock_file_entries=tuple(
            (folder, public.get(each.hash, each) if each else None)
            for folder, each in proposal.lock_file_entries
        )
    )
