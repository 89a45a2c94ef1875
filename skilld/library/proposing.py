"""Turns a request into an operation. The CLI and the page both come here, and differ only in their `User`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import NamedTuple

from skilld.base import debugging
from skilld.base.paths import absolute
from skilld.base.problems import InputError, Remedy, SkilldError, attempt
from skilld.base.requests import (
    Add,
    Adopt,
    Delete,
    Edit,
    Install,
    Move,
    RenameSkill,
    Request,
    Resolve,
    Restore,
    Undo,
    Update,
    exactly,
)
from skilld.checks.capabilities.model import gain_lines
from skilld.journal.keys import KeyedChange
from skilld.library import adoption, authoring, editing, installing, resolving
from skilld.library.fetching.address import RememberedAddresses
from skilld.library.fetching.choosing import choose, locate
from skilld.library.fetching.fetcher import DEFAULT_TIMEOUT, Fetcher
from skilld.library.fetching.offers import Offer
from skilld.library.fetching.web import Meter
from skilld.library.forecast import with_forecast, with_similar_named
from skilld.library.merging import Side
from skilld.library.merging_keys import merge_conflicts
from skilld.library.needs import with_fetched_needs
from skilld.library.project import (
    as_project,
    for_project,
    install_own_skills,
    means_own_skills,
    meant_adoption,
    open_project,
)
from skilld.library.project_adoption import adopt_in_project
from skilld.library.restore import restore
from skilld.library.shared_files import with_local_needs, with_needers_named
from skilld.library.update_plan import Updater, hold_back_if_gaining, set_pinned
from skilld.library.updating import SkillUpdate
from skilld.library.upstream import remember, remember_offers
from skilld.links.inputs import Accept
from skilld.links.store import Store
from skilld.operations import undoing
from skilld.operations.committing import hold_back_if_in_use, open_library
from skilld.operations.drafts import lint_notes
from skilld.operations.operation import (
    LibraryContext,
    Operation,
    combine,
    journal_command,
    propose_for_each,
    skipped_part,
    text_part,
)
from skilld.operations.selecting import lost_sources, select

LibraryRequest = (
    Add | Edit | RenameSkill | Delete | Move | Adopt | Resolve | Restore | Install | Update | Undo
)


class User(adoption.Chooser):
    """Answers the questions that come up while a request is worked out. This one leaves them all open."""

    timeout: float = DEFAULT_TIMEOUT  # for each fetch
    verbose = False  # whether to list every file of a new skill
    wants_diff = False  # of the updates
    seen_digest: str | None = None  # of the file, if the user began to edit it before this request
    how_to_merge = ""  # a sentence on settling a conflict by hand
    meter: Meter | None = None  # shows how far a transfer has come

    def text(self, start: bytes, request: Add | Edit) -> bytes:
        """Return the new content of a file, which begins as `start`."""
        return start

    def side_to_keep(self, file: str, change: KeyedChange) -> Side | None:
        """Return whose value a key gets. The change leads from this machine's value to the other's."""
        return None

    def pick(self, offers: Sequence[Offer]) -> Sequence[Offer]:
        """Return those of a source's skills that are to be installed."""
        return ()

    def settle(self, update: SkillUpdate) -> SkillUpdate:
        """Return an update that has conflicts, with as many settled as the user will."""
        return update

    def choose_updates(self, updates: "Updates") -> Operation:
        """Return the operation for those of the updates that the user takes."""
        return updates.whole


class RequestContext(NamedTuple):
    """All that proposing needs besides the request."""

    store: Store
    library: LibraryContext
    user: User
    fetcher: Fetcher
    afterwards: list[Callable[[], None]]  # what is left to do once the user has agreed


@contextmanager
def open_context(store: Store, user: User, request: Request | None = None) -> Iterator[RequestContext]:
    """Open the library that the request is about: the user's, or with `project` the current project's."""
    root = request.root if isinstance(request, Add | Adopt | Move) else None
    accept = Accept.LAST_GOOD if isinstance(request, Resolve) and request.all else Accept.NOTHING
    with open_library(store, user.verbose, root, accept) as library:
        if getattr(request, "project", False):
            project = open_project(store, library.library, absolute("."))
            library = as_project(library, project, everywhere=isinstance(request, Adopt))
        try:
            yield RequestContext(store, library, user, Fetcher(library, user.timeout, user.meter), [])
        except SkilldError as failure:
            if library.project:
                failure.problem = failure.problem.in_project()
            raise


@debugging.step("work out the change")
def propose(request: LibraryRequest, context: RequestContext) -> Operation:
    """Return the operation that the request asks for. Nothing is changed."""
    match request:
        case Install(source=None) | Update(pin=False, unpin=False):
            return _update(request, context)
        case Install() if (project := context.library.project) and (
            adopt := meant_adoption(context.library, project, request)
        ):
            return propose(
                adopt, context._replace(library=as_project(context.library, project, everywhere=True))
            )
    return _completed(request, context.library, _operation(request, context))


def _operation(request: LibraryRequest, context: RequestContext) -> Operation:
    store, library, survey = context.store, context.library, context.library.library
    match request:
        case Add():
            authoring.check_legal_name(request.name)
            authoring.check_free(library, request.name)
            content = _folder(request) or context.user.text(authoring.skill_template(request.name), request)
            return with_similar_named(store, library, authoring.add(library, request.name, content))
        case Edit() | RenameSkill():
            return _change_one(request, context)
        case Delete():
            selection = select(survey, request.names, gone=lost_sources(survey))
            deletion = propose_for_each(
                "delete", selection, lambda each: authoring.delete(library, each.name, each.path)
            )
            return _with_critical_named(library, with_needers_named(library, deletion))
        case Move():
            selection = select(survey, request.names)
            moving = propose_for_each(
                "move", selection, lambda each: authoring.move(library, each.name, each.source)
            )
            return with_needers_named(library, with_local_needs(library, moving))
        case Adopt() if library.project:
            return adopt_in_project(library, library.project, request, context.user)
        case Adopt():
            return with_local_needs(library, adoption.adopt_selected(library, request, context.user))
        case Resolve():
            return _resolve(request, context)
        case Restore():
            return restore(store, library, request)
        case Install():
            return with_similar_named(store, library, _install(request, context))
        case Update():
            return set_pinned(library, request.names, request.pin)
        case Undo():
            return undoing.undo(library)


def _completed(request: LibraryRequest, library: LibraryContext, operation: Operation) -> Operation:
    """Add what goes with every operation: a project's links, or else what changes in where skills load."""
    identified = RememberedAddresses(library.places).identified  # an old entry may have a whole query
    entries = tuple(
        (folder, entry and entry._replace(origin=identified(entry.origin)))
        for folder, entry in operation.lock_file_entries
    )
    operation = operation._replace(lock_file_entries=entries)
    if library.project:  # its own skills are in no root, so no choice applies to them
        repair = isinstance(request, Install) and request.source is None
        return for_project(library, library.project, operation, repair)
    # An undo has its own changes of choices, and lists them.
    return operation if isinstance(request, Undo) else with_forecast(library, operation)


def _with_critical_named(library: LibraryContext, deletion: Operation) -> Operation:
    inputs = library.library.inputs
    if not (inputs.policy.placements or os.path.isdir(f"{inputs.places.data}/slim")):
        return deletion
    from skilld.slim.decisions import critical_names  # it is slow to import

    marked = attempt(partial(critical_names, inputs))
    if isinstance(marked, SkilldError):
        warnings = [f"skilld cannot tell which skills you marked as critical: {marked.problem.message}"]
    else:
        warnings = [f"You marked {name} as critical." for name in deletion.names if name.casefold() in marked]
    return deletion._replace(warnings=(*warnings, *deletion.warnings))


def _folder(request: Add | Edit) -> str | None:
    """Return the folder that --file names, if it names one."""
    path = absolute(request.file) if request.file not in (None, "", "-") else ""
    return path if os.path.isdir(path) else None


def _change_one(request: Edit | RenameSkill, context: RequestContext) -> Operation:
    names, root = (request.names, request.root) if isinstance(request, Edit) else ((request.old,), None)
    skills = select(context.library.library, names).skills
    if len(skills) != 1:
        raise InputError(
            "usage", request.action, f"Each {request.action} is of one skill.", "Name one skill."
        )
    source = editing.source_to_edit(context.library, skills[0].name, skills[0].path or root)
    if isinstance(request, RenameSkill):
        return editing.rename(context.fetcher, source, request.new)
    if folder := _folder(request):
        if request.path:
            raise InputError(
                "usage", "edit", "--path names one file, and --file a folder.", "Leave out --path."
            )
        return editing.edit_folder(context.library, source, folder)
    before = editing.original(context.library, source, request.path)
    content = context.user.text(before.content, request)
    before = before._replace(digest=context.user.seen_digest or before.digest)
    return editing.edit_file(context.library, before, content)


def _resolve(request: Resolve, context: RequestContext) -> Operation:
    """With --all, git's conflicts come first. The copies wait while the choices cannot be read."""
    library, user = context.library, context.user

    def decide(file: str, change: KeyedChange) -> Side | None:
        return Side(request.winner) if request.winner else user.side_to_keep(file, change)

    merges = merge_conflicts(library, decide) if request.all else text_part()
    if reasons := library.library.inputs.fallback_reasons:
        others = (each for each in reasons if not (merges.mends_inputs and each.code == "policy-invalid"))
        if problem := next(others, None):
            raise InputError(problem.code, problem.subject, problem.message, problem.remedy)
        return merges
    copies = resolving.resolve_selected(library, request, user)
    if not merges.mends_inputs:
        return copies
    return combine(merges.command, [merges, copies]) if copies.steps or copies.skipped else merges


def _install(request: Install, context: RequestContext) -> Operation:
    library, fetcher, source = context.library, context.fetcher, request.source or ""
    if means_own_skills(library, source):
        return install_own_skills(fetcher, request)
    if request.force:
        message = "--force goes with --project and a skill of your library."
        raise InputError(
            "usage", "install", message, Remedy("To replace an installed skill", Update(force=True))
        )
    location = locate(fetcher, source, request.ref, request.path)
    library.installed()  # a lock file that is not valid refuses the command before anything is fetched
    choice = choose(fetcher, location, request.names, request.all, context.user.pick)
    choice = choice._replace(skills=installing.under_name(choice.skills, request.new_name))
    asked_for = [offer.origin for offer in choice.skills]
    operation = with_fetched_needs(fetcher, request, installing.install(fetcher, choice), asked_for)
    if operation.lock_file_entries:
        context.afterwards.append(partial(remember_offers, fetcher, location.origin))
    return operation


class Change(NamedTuple):
    """A part of an update that the user may take or leave."""

    update: SkillUpdate | None  # None if the part is no new version of an installed skill
    part: Operation


class Updates(NamedTuple):
    """What `update`, or `install` without a source, would do."""

    request: Update | Install
    library: LibraryContext
    changes: Sequence[Change]  # the new versions come first, those that gain most at the top
    diff: tuple[str, ...]
    new: Sequence[Offer]  # the skills that the sources have gained
    with_needs: Callable[[Operation], Operation]

    @property
    def whole(self) -> Operation:
        return self.operation(self.changes)._replace(diff=self.diff)

    def operation(self, taken: Sequence[Change]) -> Operation:
        operation = combine("", [each.part for each in taken])
        command = journal_command(self.request.action, [folder for folder, _ in operation.lock_file_entries])
        linted = [each.part for each in taken if self.library.verbose or not each.update]
        operation = operation._replace(command=command, notes=lint_notes(self.library, operation, linted))
        return _completed(self.request, self.library, self.with_needs(operation))


def _update(request: Update | Install, context: RequestContext) -> Operation:
    library, user = context.library, context.user
    winner = Side(request.winner) if request.winner else None
    if isinstance(request, Install):
        plan = Updater(context.fetcher, winner).plan_following_lock_file()
    else:
        plan = Updater(context.fetcher, winner, request.force).plan(request.names)
        context.afterwards.append(partial(remember, library, plan.report))
    updates = [each for each in plan.parts.values() if isinstance(each, SkillUpdate)]
    updates = [user.settle(each) if each.conflicts else each for each in updates]
    ready = [Change(each, each.part()) for each in updates if not each.conflicts]
    ready.sort(key=lambda each: (not any(gain.grave for _, gain in each.part.gains), not each.part.gains))
    rest = [*(each for each in plan.parts.values() if isinstance(each, Operation)), text_part(*plan.remarks)]
    sharers = [each for each in plan.report.skills if each.shared]
    if isinstance(request, Update) and request.safe:
        held = [each for each in sharers if each.shared and (each.shared.gains or each.shared.names)]
        sharers = [each for each in sharers if each not in held]
        parts = hold_back_if_in_use([_if_safe(context.fetcher, request, each.part) for each in ready])
        ready = [each._replace(part=part) for each, part in zip(ready, parts, strict=True)]
        rest = [*map(hold_back_if_gaining, rest), *(_held_for_needs(each.folder) for each in held)]
    rest += (_conflict_part(request, context, each) for each in updates if each.conflicts)
    diffs = (each.diff() for each in updates if user.wants_diff)
    changes = [*ready, *(Change(None, part) for part in rest)]
    origins = [each.installed.origin._replace(commit=None) for each in sharers]
    with_needs = partial(with_fetched_needs, context.fetcher, request, asked_for=origins)
    return user.choose_updates(
        Updates(request, library, changes, tuple(chain.from_iterable(diffs)), plan.report.new, with_needs)
    )


def _if_safe(fetcher: Fetcher, request: Update, part: Operation) -> Operation:
    """Return the part, or one that skips it if it gains anything, or if what it needs does."""
    if part.gains:
        return hold_back_if_gaining(part)
    whole = with_fetched_needs(fetcher, request, part, ())
    return _held_for_needs(part.names[0]) if whole.gains or whole.names != part.names else part


def _held_for_needs(name: str) -> Operation:
    why = Remedy("What it needs has changed.", "Read it, and decide", Update(exactly(name)))
    return skipped_part(name, why)


def _conflict_part(request: Update | Install, context: RequestContext, update: SkillUpdate) -> Operation:
    folder, gains = update.version.folder, update.gains()
    again = Update(exactly(folder)) if isinstance(request, Update) else Install()
    is_of_lines = update.conflicts_only_in_lines
    why = Remedy(
        f"{update.conflict_text()} It stays as it is.",
        "Keep your lines" if is_of_lines else "Keep yours",
        again._replace(winner="mine"),
        "Take the new ones" if is_of_lines else "Follow the new version",
        again._replace(winner="theirs"),
        context.user.how_to_merge,
    )
    lines = (f"The new version of {folder}:", *gain_lines(gains, context.library.verbose)) if gains else ()
    name = update.version.source.name
    return skipped_part(folder, why)._replace(lines=lines, gains=tuple((name, each) for each in gains))
