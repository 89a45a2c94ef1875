"""Runs the pipeline up to the plan, and gathers the problems that it meets. It writes nothing."""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count

from skilld.agents import registry
from skilld.base import debugging, locks
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import LOCK_FILE, RealPathCache, nearest_of, tilde, within_any
from skilld.base.problems import Problem, Remedy, Shell, error, in_order, warning
from skilld.base.requests import Adopt, Install, Resolve, Restore, exactly
from skilld.base.text import quote, some_of
from skilld.links.contribution import Contribution, Rewrite, join
from skilld.links.following import with_choices_followed
from skilld.links.holds import find_holds
from skilld.links.layout import lay_out
from skilld.links.ledger import with_folders_as_on_disk
from skilld.links.link_problems import copy_incomplete
from skilld.links.losses import with_losses
from skilld.links.needs import Needs, UnmetNeeds, with_shared_folders
from skilld.links.observe import Listing, follow_link, observe_folder
from skilld.links.ownership import Ownership, links_in_roots
from skilld.links.placement import place
from skilld.links.plan import NO_COPIES, Cause, Options, Plan, diff
from skilld.links.routes import Role, Routes, route
from skilld.links.store import Store
from skilld.links.survey import Inputs, Library, Survey
from skilld.links.swap import stranded
from skilld.links.twice import gets_twice
from skilld.skills import FETCHED_MARK, SKILL_FILE, Found
from skilld.skills.lock_file import compare_with_lock_file
from skilld.skills.losses import SKILL_LOST
from skilld.skills.plugins import read_plugins
from skilld.skills.readings import Reader
from skilld.skills.renames import doubts
from skilld.skills.scan import RootScan, scan_root
from skilld.skills.selectors import Selectable
from skilld.skills.sources import resolve

_DEFAULTS = Options()


@debugging.step("read the library")
def read_library(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Library:
    """Read the roots and the names in the agents' folders, and work out where each skill belongs."""
    began_ns, config, generated_folder = time.time_ns(), inputs.config, inputs.places.generated
    ledger, last = with_folders_as_on_disk(store.ledger.load()), store.readings.load_or_empty()
    reader, mounts = Reader(last, store.last_pass_on_disk_ns()), RemoteMounts()

    # Which folders get links, and what is in them now.
    workspaces = from_workspaces(inputs, store)
    projects = []
    if inputs.machine.project_sets or inputs.policy.placements:
        from skilld.links import placing  # a pass imports a feature only while it is in use

        projects = placing.find_projects(inputs)
    other_folders = ledger.folders() | {folder for project in projects for folder in project.folders}
    routes = route(
        inputs.agents, config.targets, inputs.environment.common, other_folders
    ).with_checkout_folders(workspaces.checkout_folders)
    listings = store.lister.list(routes.folders.values(), options.right_copies, ledger, mounts)

    # Which skills exist, and which source wins each name.
    is_ours = links_in_roots(config.roots, listings, ledger, generated_folder, mounts)
    targets = {listing.identity: real for real, listing in listings.items() if listing.identity}
    scans = tuple(scan_root(root, reader, is_ours, mounts, targets) for root in config.roots)
    if has_copies := _has_copies(listings):
        from skilld.links import copy_survey

        routes, listings = copy_survey.without_roots(routes, listings, scans)
    holds = find_holds(scans, listings.values(), ledger, last, release=options.force)
    plugins = read_plugins(inputs.agents, reader, mounts)
    scans = (*scans, *plugins.shared_scans(inputs.policy.shared_plugins, scans))
    inputs, moves, trail = with_choices_followed(inputs, store, last, reader.readings, holds.sources)
    sources = (source for scan in scans for source in scan.sources)
    all_sources = resolve(config.roots, sources, holds.sources, inputs.policy)

    # What should be in each folder, and what others have put there.
    origins = compare_with_lock_file(scans[0], holds.paths, store.installed.load_or_empty())
    selectable = Selectable(all_sources, inputs.policy.sets, origins.installed, config.catalogs, plugins)
    placements = place(selectable, config, inputs.policy, inputs.machine)
    parts = []
    if projects or inputs.policy.placements:
        parts.append(
            placing.contribute(
                inputs, placements, all_sources.effective, projects, holds.sources, ledger.folders()
            )
        )
    if inputs.policy.on_demand or inputs.machine.suggesting:
        from skilld.links import on_demand

        parts.append(on_demand.contribute(inputs, all_sources, placements, routes))
    contribution = join((*parts, workspaces))
    placements = placements.with_shells(contribution.shells)
    in_other_homes = {real for real in routes.folders if inputs.other_homes.containing(real)}
    holds = holds._replace(
        paths=holds.paths | contribution.held, absent=holds.absent | contribution.absent | in_other_homes
    )
    needs = Needs(store.references.load_or_empty(), all_sources, mounts)
    needs = needs.after_pass(reader, store.last_pass_ns(), began_ns, options.thorough)
    layout = lay_out(all_sources, scans, routes, placements, contribution)
    layout = with_shared_folders(layout, needs, scans, listings, ledger)
    ownership = Ownership(ledger, all_sources.entries, scans, last, generated_folder)
    follow = partial(follow_link, mounts=mounts, paths=RealPathCache())
    foreign = {
        real: sorted(ownership.foreign(listing, layout.links[real], holds.paths, follow, options.force))
        for real, listing in listings.items()
        if not within_any(real, holds.absent)
    }
    found = tuple(_found_skills(foreign, routes, scans, reader, mounts))
    held = {path: each for path, each in last.items() if within_any(path, holds.paths)} if holds.paths else {}
    skills_folders = [each.path for each in routes.folders.values() if each.role is Role.TARGET]
    skills_folders += (root.path for root in config.roots)
    library = Library(
        inputs=inputs,
        began_ns=began_ns,
        mounts=mounts,
        routes=routes,
        listings=listings,
        scans=scans,
        holds=holds,
        sources=all_sources,
        plugins=plugins,
        placements=placements,
        contribution=contribution,
        layout=layout,
        ownership=ownership,
        hashes=store.hashes.load_or_empty() if has_copies else {},
        foreign=foreign,
        found=found,
        readings={**held, **reader.readings},
        origins=origins,
        needs=needs,
        skills_folders=frozenset((*skills_folders, *map(tilde, skills_folders))),
        moves=moves,
        trail=trail,
    )
    return with_losses(library, store, last, options.loss_delay)


@debugging.step("compare the agents' folders with the library")
def take_survey(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Survey:
    """Read the library, look at the links and the copies, and work out what a pass would change."""
    library = read_library(inputs, store, options)
    layout, ownership, holds = library.layout, library.ownership, library.holds
    observations = [
        observe_folder(listing, layout.links[real], ownership.ledger, library.mounts)
        for real, listing in library.listings.items()
    ]
    generated, generated_problems = _plan_generated(library)
    copies = NO_COPIES
    if _has_copies(library.listings):
        from skilld.links.copy_survey import survey_copies

        copies = survey_copies(library, [change.path for change in generated], options.right_copies)
    # An editor may be half way through saving a SKILL.md, and needs the link to finish that.
    being_saved = {loss.path for loss in library.losses if loss.emptied and not loss.confirmed}
    holds = holds._replace(paths=holds.paths | being_saved)
    plan = diff(layout, observations, ownership, holds, options, copies)
    if going := set(filter(options.may_be_going, _projects_to_repair(library, plan))):
        plan = diff(
            layout, observations, ownership, holds._replace(absent=holds.absent | going), options, copies
        )
    rewrites = (each for each in library.contribution.rewrites if not within_any(each.path, going))
    survey = Survey(**vars(library), copies=copies, plan=plan, rewrites=(*generated, *rewrites))
    # Without its SKILL.md such a folder is scanned as a category, whose faults are not the skill's.
    problems = all_problems(survey, generated_problems)
    return survey._replace(
        problems=tuple(each for each in problems if not within_any(each.subject, being_saved))
    )


def _projects_to_repair(library: Library, plan: Plan) -> set[str]:
    """Return the projects in which a pass would create what somebody may just have deleted."""
    if not (projects := library.contribution.projects):
        return set()
    linked = {nearest_of(folder, projects) for folder in library.ownership.ledger.folders()}
    folders = [*plan.folders, *(change.folder for change in plan.changes if change.cause is Cause.MISSING)]
    paths = [folder.real for folder in folders if nearest_of(folder.real, projects) in linked]
    paths += (each.path for each in library.contribution.rewrites if each.old is None)
    return {top for path in paths if (top := nearest_of(path, projects))}


def _has_copies(listings: Mapping[str, Listing]) -> bool:
    return any(listing.folder.copies or listing.markers for listing in listings.values())


def _plan_generated(library: Library) -> tuple[list[Rewrite], list[Problem]]:
    top, files = library.inputs.places.generated, library.contribution.files
    if not (files or os.path.isdir(top)):
        return [], []
    from skilld.links.rewrite import plan_generated

    return plan_generated(top, files, library.holds.paths)


def _found_skills(
    foreign: Mapping[str, Sequence[str]],
    routes: Routes,
    scans: tuple[RootScan, ...],
    reader: Reader,
    mounts: RemoteMounts,
) -> Iterator[Found]:
    """Yield the skills that somebody else has put in the agents' folders."""
    roots = {scan.real for scan in scans}
    for real, names in foreign.items():
        folder = routes.folders[real]
        if folder.role is Role.LEDGER_ONLY:
            continue
        for name in names:
            path = f"{folder.path}/{name}"
            if real in roots and not os.path.islink(path):
                continue
            if mounts.hung_on_way_to(f"{path}/{SKILL_FILE}"):
                continue
            if folder.checkout_folder and os.path.exists(f"{path}/{FETCHED_MARK}"):
                continue
            with suppress(OSError):
                status = os.stat(f"{path}/{SKILL_FILE}")
                if not stat.S_ISREG(status.st_mode) or _is_source(path, f"{real}/{name}", scans, reader):
                    continue
                if reading := reader.read(path, status):
                    yield Found(reading.name, path, reading.description)


def _is_source(path: str, real: str, scans: tuple[RootScan, ...], reader: Reader) -> bool:
    """Tell whether the scan of a root has read this folder already, under any spelling of its path."""
    spellings = (scan.root.path + real[len(scan.real) :] for scan in scans if real.startswith(scan.real))
    return any(spelling in reader.readings for spelling in (path, *spellings))


def home_folders(inputs: Inputs) -> set[str]:
    """Return the real path of every agent's skills folder in the home, whether it is served or not."""
    private = (agent.folders(inputs.environment).private for agent in registry().values())
    return set(map(RealPathCache().real, filter(None, (inputs.environment.common, *private))))


def from_workspaces(inputs: Inputs, store: Store) -> Contribution:
    if not inputs.recorded.connections:
        return Contribution()
    from skilld.workspace.contribute import contribute

    return contribute(
        inputs.recorded.connections,
        home_folders(inputs),
        lambda main: locks.is_held(store.connect_lock(main)),
    )


def all_problems(survey: Survey, more: Iterable[Problem]) -> tuple[Problem, ...]:
    """Return each problem once, errors first, with the dismissed ones marked."""
    managed = survey.scans[0]
    problems = (
        *(problem for scan in survey.scans for problem in scan.problems),
        *survey.holds.problems,
        *_losses(survey),
        *survey.sources.problems(),
        *survey.layout.problems,
        *UnmetNeeds(
            survey.needs,
            survey.placements,
            survey.layout,
            survey.listings,
            survey.foreign,
            survey.origins,
            managed.real,
        ).problems(),
        *gets_twice(survey),
        *doubts(survey.inputs.policy, survey.sources.all),
        *_with_conflict_remedies(survey),
        *_incomplete_copies(survey),
        *_stranded_files(survey),
        *survey.inputs.config.problems,
        *survey.inputs.policy.problems,
        *_lock_file_problems(survey),
        *_targets_in_other_homes(survey),
        *more,
    )
    return survey.with_dismissals(in_order(problems))


def _losses(survey: Survey) -> Iterator[Problem]:
    """Yield a warning for each lost skill. Where there are several, the first also says how to get all."""
    open_paths = {loss.path for loss in survey.open_losses}
    first = min(open_paths) if len(open_paths) > 1 else None
    for loss in survey.losses:
        problem = warning(SKILL_LOST, loss.path, loss.message, survey.loss_remedy(loss), drift=True)
        if loss.path == first:
            for_all = Remedy(f"Bring back all {len(open_paths):,} lost skills", Restore(lost=True))
            problem = problem._replace(remedy=Remedy(for_all, problem.remedy))
        if loss.confirmed:
            yield problem._replace(dismissed=loss.path not in open_paths)


def _with_conflict_remedies(survey: Survey) -> Iterator[Problem]:
    """Yield the plan's problems. A real folder in a link's way gets a command that clears it, if one does."""
    found = {each.path: each for each in survey.found}
    copies = survey.leftover_copies() if survey.plan.problems else {}
    for problem in survey.plan.problems:
        path, remedy = problem.subject, problem.remedy
        if problem.code == "conflict" and not (remedy.requests or os.path.islink(path)):
            if path in found and found[path] in copies:
                resolve = Resolve(exactly(copies[found[path]].name))
                remedy = Remedy("Compare it with the library's, and keep one", resolve)
            elif path in found and survey.can_adopt(found[path].name, path):
                remedy = Remedy("Keep that copy", Adopt(exactly(found[path].name), chosen=tilde(path)))
            elif _is_empty_folder(path):
                remedy = Remedy("It is empty.", "Remove it", Shell(f"rmdir {quote(tilde(path))}"))
            elif os.path.isdir(path) and not os.path.isfile(f"{path}/{SKILL_FILE}"):
                names = (f"{path}.old{number or ''}" for number in count())
                free = next(name for name in names if not os.path.lexists(name))
                move = Shell(f"mv {quote(tilde(path))} {quote(tilde(free))}")
                remedy = Remedy(f"It has no {SKILL_FILE}, so it is no skill.", "Give it another name", move)
        yield problem._replace(remedy=remedy)


def _is_empty_folder(path: str) -> bool:
    with suppress(OSError):
        return not os.listdir(path)
    return False


def _incomplete_copies(survey: Survey) -> Iterator[Problem]:
    if gaps := {path: content.gaps for path, content in survey.copies.contents.items() if content.gaps}:
        sources = {source.path: source for links in survey.layout.links.values() for source in links.values()}
        yield from (copy_incomplete(sources[path], each) for path, each in gaps.items())


def _stranded_files(survey: Survey) -> Iterator[Problem]:
    for listing in survey.listings.values():
        for path in (path for stage in listing.stages for path in stranded(stage)):
            place = f"{listing.folder.path}/{os.path.basename(path)}"
            yield error(
                "stranded",
                path,
                f"{tilde(path)} is yours. It took a link's place during a pass, and was moved aside.",
                f"A pass puts it back as soon as {tilde(place)} is free. Or move it yourself.",
            )


def _lock_file_problems(survey: Survey) -> Iterator[Problem]:
    """Yield that the lock file is not valid, or that the managed root differs from it."""
    origins = survey.origins
    # A file of a newer version may come from another machine, and no link depends on it.
    if origins.failure and origins.failure.code == "lock-invalid":
        yield origins.failure
    missing = [folder for folder in origins.missing if not survey.lost_called(folder)]
    kinds = {
        "Not installed": missing,
        "At another version": origins.behind,
        "No longer in it": origins.dropped,
    }
    if details := " ".join(f"{kind}: {some_of(folders)}." for kind, folders in kinds.items() if folders):
        yield warning(
            "lock-differs",
            f"{survey.scans[0].root.path}/{LOCK_FILE}",
            f"The library differs from its lock file. {details}",
            Remedy("Make it match, and keep your edits", Install()),
        )


def _targets_in_other_homes(survey: Survey) -> Iterator[Problem]:
    for real, folder in survey.routes.folders.items():
        if survey.layout.links[real] and (refusal := survey.inputs.other_homes.refusal(folder.path, real)):
            yield refusal.problem
