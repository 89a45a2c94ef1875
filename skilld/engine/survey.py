"""The pipeline up to the plan. It reads the disk and writes nothing."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from skilld.catalog import FETCHED_MARK, SKILL_FILE, Found
from skilld.catalog.dismissals import with_dismissals
from skilld.catalog.readings import Reader, Readings
from skilld.catalog.resolve import Catalog, resolve
from skilld.catalog.scan import RootScan, scan_root
from skilld.engine.contributions import from_placements, from_workspaces, project_folders
from skilld.engine.inputs import Inputs
from skilld.engine.store import Store
from skilld.problems import Problem, SkilldError, error, in_order
from skilld.reconcile.contribution import Contribution, Rewrite, join
from skilld.reconcile.holds import Holds, find_holds
from skilld.reconcile.layout import Layout, lay_out
from skilld.reconcile.observe import Listing, inspect, list_folder
from skilld.reconcile.ownership import Ownership, links_in_roots
from skilld.reconcile.plan import MOVE_AWAY, Options, Plan, diff
from skilld.reconcile.routes import Role, Routes, route
from skilld.reconcile.swap import stranded
from skilld.system.hanging import Mounts
from skilld.system.paths import LOCK_FILE, read_link, tilde, within_any
from skilld.text import command_line, did_you_mean, quote

if TYPE_CHECKING:
    from skilld.workspace.contribute import ConnectionStatus

_DEFAULTS = Options()


class Survey(NamedTuple):
    inputs: Inputs
    routes: Routes
    listings: Mapping[str, Listing]
    scans: tuple[RootScan, ...]
    holds: Holds
    catalog: Catalog
    contribution: Contribution
    layout: Layout
    plan: Plan
    found: tuple[Found, ...]
    readings: Readings  # what to remember of it
    problems: tuple[Problem, ...]
    standings: "Sequence[ConnectionStatus]"  # of the connected checkouts
    generated: tuple[Rewrite, ...]  # the changes to the files in skilld's own folder
    mounts: Mounts

    @property
    def rewrites(self) -> tuple[Rewrite, ...]:
        """Every change to a file that a pass would make."""
        return (*self.generated, *self.contribution.rewrites)

    @property
    def pending(self) -> list[str]:
        """The path of each link and file that is not as it should be, and that `sync` would change."""
        links = [change.path for change in self.plan.changes]
        return [*links, *self.plan.contested, *(change.path for change in self.rewrites)]

    def with_dismissals(self, problems: Iterable[Problem]) -> tuple[Problem, ...]:
        return with_dismissals(problems, self.inputs.policy, self.catalog)

    def taken_names(self) -> set[str]:
        """Folded: the managed root's skills and other entries. Nothing can be adopted under one of these."""
        managed, sources = self.inputs.config.roots[0].path, [entry.source for entry in self.catalog.entries]
        names = {name for source in sources if source.root.managed for name in (source.name, source.link)}
        linked = {(source.link, source.path) for source in sources}  # where that root is a target too
        with suppress(OSError):
            others = set() if self.scans[0].hangs else set(os.listdir(managed)) - names
            names.update(name for name in others if (name, read_link(f"{managed}/{name}")) not in linked)
        return set(map(str.casefold, names))

    def adoptable(self) -> list[Found]:
        taken = self.taken_names()
        return [each for each in self.found if each.name.casefold() not in taken]

    def found_called(self, name: str) -> list[Found]:
        fold = name.casefold()
        return [
            each
            for each in self.found
            if fold in (each.name.casefold(), os.path.basename(each.path).casefold())
        ]

    def unknown(self, name: str) -> SkilldError:
        """The error for a name that no readable source has."""
        if found := self.found_called(name):
            message = f"{name} is in no root: somebody else put it at {tilde(found[0].path)}."
            remedy = (
                f"Take it in first:  {command_line('adopt', found[0].name)}"
                if found[0] in self.adoptable()
                else "Something in the managed root has that name. Rename one of the two, and adopt it."
            )
            return SkilldError("not-in-a-root", name, message, remedy)
        if held := next((source for source in self.holds.sources if source.is_called(name)), None):
            message = f"{name} is at {tilde(held.path)}, which cannot be read just now."
            return SkilldError("root-unavailable", name, message, "See why:  skilld status")
        names = [*(entry.source.name for entry in self.catalog.entries), *(each.name for each in self.found)]
        remedy = did_you_mean(name, names, "See the names:  skilld list")
        return SkilldError("unknown-skill", name, f"No skill is called {name}.", remedy)


def take_survey(inputs: Inputs, store: Store, options: Options = _DEFAULTS) -> Survey:
    config, generated = inputs.config, inputs.places.generated
    ledger, last = store.ledger.load(), last_readings(store)
    reader = Reader(last, store.last_pass_ns())

    routes = route(
        inputs.agents, config.targets, inputs.environment.common, ledger.folders() | project_folders(inputs)
    )
    wired, standings = from_workspaces(inputs)
    routes = routes.claimed(wired.claims)
    listings = {real: list_folder(folder) for real, folder in routes.folders.items()}
    mounts = Mounts()
    is_ours = links_in_roots(config.roots, listings, ledger, generated, mounts)
    scans = tuple(scan_root(root, reader, is_ours, mounts) for root in config.roots)
    holds = find_holds(scans, listings.values(), last, release=options.force)
    catalog = resolve(config.roots, (s for scan in scans for s in scan.sources), holds.sources, inputs.policy)
    contribution = join((from_placements(inputs, catalog, holds), wired))
    elsewhere = {real for real in routes.folders if inputs.other_homes.around(real)}
    holds = holds._replace(
        paths=holds.paths | contribution.held, absent=holds.absent | contribution.absent | elsewhere
    )
    generated_changes, generated_problems = _plan_generated(generated, contribution, holds)
    layout = lay_out(catalog, scans, routes, config.filters, contribution)
    observations = [inspect(listing, layout.links[real], mounts) for real, listing in listings.items()]
    plan = diff(
        layout, observations, Ownership(ledger, catalog.entries, scans, last, generated), holds, options
    )

    found = tuple(_found(plan, routes, scans, reader))
    held = {path: each for path, each in last.items() if within_any(path, holds.paths)} if holds.paths else {}
    problems = (
        *(problem for scan in scans for problem in scan.problems),
        *holds.problems,
        *catalog.problems(),
        *layout.problems,
        *plan.problems,
        *_stranded(listings),
        *generated_problems,
        *config.problems,
        *inputs.policy.problems,
        *_lock_file_problems(scans[0]),
        *(
            refusal.problem
            for real in elsewhere
            if layout.links[real] and (refusal := inputs.other_homes.refusal(routes.folders[real].path, real))
        ),
    )
    survey = Survey(
        inputs=inputs,
        routes=routes,
        listings=listings,
        scans=scans,
        holds=holds,
        catalog=catalog,
        contribution=contribution,
        layout=layout,
        plan=plan,
        found=found,
        readings={**held, **reader.readings},
        problems=in_order(problems),
        standings=standings,
        generated=tuple(generated_changes),
        mounts=mounts,
    )
    return survey._replace(problems=survey.with_dismissals(_with_conflict_remedies(survey)))


def _plan_generated(
    top: str, contribution: Contribution, holds: Holds
) -> tuple[list[Rewrite], list[Problem]]:
    if not (contribution.files or os.path.isdir(top)):
        return [], []
    from skilld.reconcile.generated import plan_generated

    return plan_generated(top, contribution.files, holds.paths)


def _lock_file_problems(managed: RootScan) -> list[Problem]:
    path = f"{managed.root.path}/{LOCK_FILE}"
    if managed.failure or not os.path.lexists(path):
        return []
    from skilld.library.lockformat import read_lock_file

    try:
        read_lock_file(path)
    except SkilldError as failure:
        # A newer skilld may share the file, and no link depends on it.
        return [failure.problem] if failure.problem.code == "lock-invalid" else []
    return []


def _with_conflict_remedies(survey: Survey) -> Iterator[Problem]:
    """Give each real folder that is in a link's way the command that clears it, where there is one."""
    adoptable = {each.path: each for each in survey.adoptable()} if survey.found else {}
    for problem in survey.problems:
        path, remedy = problem.subject, problem.remedy
        if remedy == MOVE_AWAY and path in adoptable and not os.path.islink(path):
            remedy = f"Keep that copy:  {command_line('adopt', adoptable[path].name, from_=tilde(path))}"
        elif remedy == MOVE_AWAY and _is_empty_folder(path):
            remedy = f"It is empty. Remove it:  rmdir {quote(tilde(path))}"
        yield problem._replace(remedy=remedy)


def _is_empty_folder(path: str) -> bool:
    with suppress(OSError):
        return not os.path.islink(path) and not os.listdir(path)
    return False


def last_readings(store: Store) -> Readings:
    try:
        return store.readings.load()
    except SkilldError:  # a newer version's cache is of no use, and no reason to stop
        return {}


def _found(plan: Plan, routes: Routes, scans: tuple[RootScan, ...], reader: Reader) -> Iterator[Found]:
    roots = {scan.real for scan in scans}
    for real, names in plan.foreign.items():
        folder = routes.folders[real]
        for name in names if folder.role is not Role.LEDGER_ONLY else ():
            path = f"{folder.path}/{name}"
            if real in roots and not os.path.islink(path):
                continue
            if folder.claim and os.path.exists(f"{path}/{FETCHED_MARK}"):
                continue
            with suppress(OSError):
                status = os.stat(f"{path}/{SKILL_FILE}")
                if not stat.S_ISREG(status.st_mode) or _is_source(path, f"{real}/{name}", scans, reader):
                    continue
                if reading := reader.read(path, status):
                    yield Found(reading.name, path, reading.description)


def _is_source(path: str, real: str, scans: tuple[RootScan, ...], reader: Reader) -> bool:
    spellings = (scan.root.path + real[len(scan.real) :] for scan in scans if real.startswith(scan.real))
    return any(spelling in reader.readings for spelling in (path, *spellings))


def _stranded(listings: Mapping[str, Listing]) -> Iterator[Problem]:
    for listing in listings.values():
        for path in (path for stage in listing.stages for path in stranded(stage)):
            place = f"{listing.folder.path}/{os.path.basename(path)}"
            yield error(
                "stranded",
                path,
                f"{tilde(path)} is yours. It took a link's place during a pass, and was moved aside.",
                f"A pass puts it back as soon as {tilde(place)} is free. Or move it yourself.",
            )
