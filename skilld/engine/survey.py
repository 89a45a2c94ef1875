"""Runs the pipeline up to the plan. It reads the disk and writes nothing."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress

from skilld.catalog import FETCHED_MARK, SKILL_FILE, Found
from skilld.catalog.installed import Entries, compare_with_lock_file
from skilld.catalog.readings import Reader, Readings
from skilld.catalog.resolve import resolve
from skilld.catalog.scan import RootScan, scan_root
from skilld.catalog.selectors import Selectable
from skilld.engine.contributions import from_placements, from_workspaces, placed_projects
from skilld.engine.losses import with_losses
from skilld.engine.store import Store
from skilld.engine.survey_problems import all_problems
from skilld.problems import Problem, SkilldError
from skilld.reconcile.contribution import Contribution, Rewrite, join
from skilld.reconcile.copies import Hashes
from skilld.reconcile.holds import Holds, find_holds
from skilld.reconcile.layout import lay_out
from skilld.reconcile.ledger import with_folders_as_on_disk
from skilld.reconcile.observe import list_folder, observe_folder
from skilld.reconcile.ownership import Ownership, links_in_roots
from skilld.reconcile.placement import place
from skilld.reconcile.plan import NO_COPIES, Options, Plan, diff
from skilld.reconcile.routes import Role, Routes, route
from skilld.reconcile.survey import Inputs, Survey
from skilld.system.hanging import RemoteMounts
from skilld.system.paths import within_any

_DEFAULTS = Options()


def take_survey(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Survey:
    """Read the targets and the roots, and work out what a pass would change."""
    began_ns, config, generated_folder = time.time_ns(), inputs.config, inputs.places.generated
    ledger, last = with_folders_as_on_disk(store.ledger.load()), last_readings(store)
    reader, mounts = Reader(last, store.last_pass_ns()), RemoteMounts()

    # Which folders get links, and what is in them now.
    workspaces = from_workspaces(inputs, store)
    projects = placed_projects(inputs)
    other_folders = ledger.folders() | {folder for project in projects for folder in project.folders}
    routes = route(
        inputs.agents, config.targets, inputs.environment.common, other_folders
    ).with_checkout_folders(workspaces.checkout_folders)
    listings = {real: list_folder(folder) for real, folder in routes.folders.items()}

    # Which skills exist, and which source wins each name.
    is_ours = links_in_roots(config.roots, listings, ledger, generated_folder, mounts)
    targets = {listing.identity: real for real, listing in listings.items() if listing.identity}
    scans = tuple(scan_root(root, reader, is_ours, mounts, targets) for root in config.roots)
    has_copies = any(listing.folder.copies or listing.markers for listing in listings.values())
    if has_copies:
        from skilld.reconcile import copy_survey

        routes, listings = copy_survey.without_roots(routes, listings, scans)
    holds = find_holds(scans, listings.values(), ledger, last, release=options.force)
    trail = None
    if inputs.policy.has_choices or config.filters or config.skills_for_other_hosts:
        from skilld.engine.following import with_choices_followed

        inputs, trail = with_choices_followed(inputs, store, last, reader.readings, holds.sources)
    sources = (source for scan in scans for source in scan.sources)
    catalog = resolve(config.roots, sources, holds.sources, inputs.policy)

    # What should be in each folder, and how that differs from what is.
    lock = compare_with_lock_file(scans[0], holds.paths, _last_installed(store))
    selectable = Selectable(catalog, inputs.policy.sets, lock.installed, config.catalogs)
    placements = place(selectable, config, inputs.policy, inputs.machine)
    contribution = join((from_placements(inputs, catalog, placements, projects, holds, ledger), workspaces))
    placements = placements.with_shells(contribution.shells)
    in_other_homes = {real for real in routes.folders if inputs.other_homes.containing(real)}
    holds = holds._replace(
        paths=holds.paths | contribution.held, absent=holds.absent | contribution.absent | in_other_homes
    )
    layout = lay_out(catalog, scans, routes, placements, contribution)
    observations = [
        observe_folder(listing, layout.links[real], ledger, mounts) for real, listing in listings.items()
    ]
    ownership = Ownership(ledger, catalog.entries, scans, last, generated_folder)
    generated, generated_problems = _plan_generated(generated_folder, contribution, holds)
    copies = NO_COPIES
    if has_copies:
        to_generate, hashes = [change.path for change in generated], _last_hashes(store)
        copies = copy_survey.survey_copies(
            inputs.places, scans, listings, layout, mounts, hashes, to_generate
        )
    plan = diff(layout, observations, ownership, holds, options, copies)

    found = tuple(_found_skills(plan, routes, scans, reader, mounts))
    held = {path: each for path, each in last.items() if within_any(path, holds.paths)} if holds.paths else {}
    survey = Survey(
        inputs=inputs,
        began_ns=began_ns,
        mounts=mounts,
        routes=routes,
        listings=listings,
        scans=scans,
        holds=holds,
        catalog=catalog,
        placements=placements,
        contribution=contribution,
        layout=layout,
        copies=copies,
        plan=plan,
        generated=tuple(generated),
        found=found,
        readings={**held, **reader.readings},
        lock=lock,
        losses=(),
        problems=(),
        trail=trail,
    )
    survey = with_losses(survey, store, last, options.loss_delay)
    # An editor may be half way through saving a SKILL.md, and needs the link to finish that.
    if being_saved := {loss.path for loss in survey.losses if loss.emptied and not loss.confirmed}:
        kept = holds._replace(paths=holds.paths | being_saved)
        survey = survey._replace(plan=diff(layout, observations, ownership, kept, options, copies))
    # Without its SKILL.md such a folder is scanned as a category, whose faults are not the skill's.
    problems = all_problems(survey, generated_problems)
    return survey._replace(
        problems=tuple(each for each in problems if not within_any(each.subject, being_saved))
    )


def last_readings(store: Store) -> Readings:
    """Return what each SKILL.md said at the last pass."""
    try:
        return store.readings.load()
    except SkilldError:  # a newer version's cache is of no use, and no reason to stop
        return {}


def _last_installed(store: Store) -> Entries:
    try:
        return store.installed.load()
    except SkilldError:  # a newer version's file is no reason to stop
        return {}


def _last_hashes(store: Store) -> Hashes:
    try:
        return store.hashes.load()
    except SkilldError:  # likewise
        return {}


def _plan_generated(
    top: str, contribution: Contribution, holds: Holds
) -> tuple[list[Rewrite], list[Problem]]:
    if not (contribution.files or os.path.isdir(top)):
        return [], []
    from skilld.reconcile.generated import plan_generated

    return plan_generated(top, contribution.files, holds.paths)


def _found_skills(
    plan: Plan, routes: Routes, scans: tuple[RootScan, ...], reader: Reader, mounts: RemoteMounts
) -> Iterator[Found]:
    """Yield the skills that somebody else has put in the agents' folders."""
    roots = {scan.real for scan in scans}
    for real, names in plan.foreign.items():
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
