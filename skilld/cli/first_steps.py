"""What `init` has found, and its one offer: to take in the agents' skills, add its own, and start."""

import argparse
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial

from skilld.agents import title
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError, attempt
from skilld.base.requests import Adopt, Command, ControlService, Enable, Install, Resolve, exactly
from skilld.base.text import join_words, plural, some_of
from skilld.cli.config_draft import ROOTS, Section
from skilld.daemon.service import Service
from skilld.library.proposing import LibraryRequest, RequestContext, open_context, propose
from skilld.library.terminal import Terminal
from skilld.links.liveness import liveness
from skilld.links.passes import Outcome
from skilld.links.plan import Cause
from skilld.links.store import Store
from skilld.links.survey import Library, Survey
from skilld.operations.operation import Operation, combine, failed_part
from skilld.operations.syncing import sync
from skilld.reports.agents import print_unserved, unserved_folders
from skilld.skills.lock_file import BUNDLED
from skilld.status import root_statuses
from skilld.terminal import output
from skilld.terminal.asking import agrees, can_ask
from skilld.terminal.passes import print_changes_briefly, print_outcome
from skilld.terminal.proposals import apply_and_report, print_proposal
from skilld.terminal.skills import print_found, print_plugins

_START = "Start the daemon, which keeps the links right, now and at each login"


def print_findings(
    installed: Sequence[str], sections: Sequence[Section], outcome: Outcome, verbose: bool
) -> None:
    """Print what `init` has found on this machine, and what the first sync would do."""
    survey = outcome.survey
    output.line("Installed agents: ", join_words(map(title, installed)) or "none")
    if assumed := [name for name in survey.inputs.agents if name not in installed]:
        output.line("Will get the skills too, once installed: ", join_words(map(title, assumed)))
    folders = [
        tilde(root.path) + (f" ({plural(counts.total(), 'skill')})" if counts else "")
        for root, _, counts in root_statuses(survey)
    ]
    output.line("Your library: ", join_words(folders))
    if shared := [tilde(root.path) for root in survey.inputs.config.roots if root.shared]:
        output.line("Shared with others, and so checked for leaks: ", join_words(shared))
    output.lines(_skills_elsewhere(survey, sections))
    if verbose:
        rows = [(tilde(each.path), each.why) for each in sections if each.header == ROOTS and not each.active]
        output.section("Possible roots, left as comments in the config", rows)
        print_plugins(survey)
        print_found(survey)
    print_unserved(unserved_folders(survey), None if verbose else f"See them all:  {Command('agents -v')}")
    problems = (*survey.inputs.warnings, *outcome.problems)
    if outcome.changes or problems:
        output.heading("What skilld will change in the agents' folders")
        if verbose:
            print_outcome(outcome, dry=True, see_all=None)
        else:
            see_all = f"See them all:  {Command('sync -n -v')}"
            print_changes_briefly(outcome, see_all)
            output.problems(problems, see_all=see_all)
        output.line()


def _skills_elsewhere(survey: Survey, sections: Sequence[Section]) -> Iterator[str]:
    if survey.found:
        count = len({each.name.casefold() for each in survey.found})
        parents = dict.fromkeys(tilde(os.path.dirname(each.path)) for each in survey.found)
        yield f"Found {plural(count, 'skill')} in {some_of(list(parents))}."
    if linked := [tilde(each.path) for each in sections if each.is_linked_into]:
        yield f"Your own links lead into {some_of(linked)}. A comment in the config says how to add that."
    if plugins := [each for each in survey.plugins.installed if each.sources and each.is_on]:
        names, count = some_of([each.name for each in plugins]), sum(len(each.sources) for each in plugins)
        sentence = f"Found {plural(count, 'skill')} in the plugin{'s' * (len(plugins) > 1)} {names}."
        if len(survey.inputs.agents) > 1 and not survey.inputs.policy.shared_plugins:
            sentence += f" To give a plugin to every agent:  {Enable((plugins[0].root.name,))}"
        yield sentence


class _NewUser(Terminal):
    """Is asked only about real conflicts. On a terminal, a link into a checkout stays one."""

    def keeps_link(self, name: str, checkout: str) -> bool:
        return not self._arguments.yes


def offer_first_steps(arguments: argparse.Namespace, store: Store, first_sync: Outcome) -> None:
    """Show the steps, ask once, and take them. If nobody agrees, print their commands for later."""
    offers = _offers(first_sync.survey)
    service = None if liveness(store).running else attempt(partial(Service, store))
    is_taken = (arguments.yes or can_ask()) and attempt(
        partial(_take, arguments, store, offers, isinstance(service, Service))
    )
    if is_taken is True:
        # The user has seen these go, but an operation's own pass leaves them, and they would stay pending.
        if any(each.cause is Cause.DANGLING for each in first_sync.changes):
            attempt(partial(sync, store, force=False, dry_run=False))
        _start(service)
        return
    if isinstance(is_taken, SkilldError):
        output.problems([is_taken.problem], sys.stderr)
    output.heading("Next steps")
    for words, request in offers.items():
        output.line(f"{words}:  {request}")
    if service:
        output.line(f"{_START}:  {ControlService('install')}")


def _take(
    arguments: argparse.Namespace, store: Store, offers: dict[str, LibraryRequest], can_start: bool
) -> bool:
    """Show the change and make it, unless the user declines. Tell whether they agreed."""
    with ExitStack() as stack:
        user = _NewUser(arguments, Adopt(all=True), store.places, stack)
        context = stack.enter_context(open_context(store, user))
        operation = _as_one(offers, context)
        output.line()
        print_proposal(arguments, operation)
        if can_start:
            output.line(f"{_START}.")
        if (operation.changes_something or can_start) and not (arguments.yes or agrees("Go ahead?")):
            return False
        output.line()
        apply_and_report(arguments, store, operation)
        for act in context.afterwards:
            act()
    return True


def _offers(library: Library) -> dict[str, LibraryRequest]:
    offers: dict[str, LibraryRequest] = {}
    if copies := library.leftover_copies():
        offers["Settle the agents' own copies of skills in your library"] = Resolve(all=True)
    if set(library.adoptable()).difference(copies):
        offers["Take in the found skills"] = Adopt(all=True)
    return {**offers, "Teach your agents to use skilld": Install(BUNDLED)}


def _as_one(offers: dict[str, LibraryRequest], context: RequestContext) -> Operation:
    """Return one operation for all the offers, so that one `undo` takes them back."""
    library, parts = context.library.library, list[Operation]()
    for words, request in offers.items():
        if isinstance(request, Adopt) and (copies := library.leftover_copies()):
            names = sorted({each.name for each in library.found if each not in copies})
            request = Adopt(tuple(selector for name in names for selector in exactly(name)))
        part = attempt(partial(propose, request, context))
        taken = {step.place for each in parts for step in each.steps}
        if isinstance(part, SkilldError):
            part = failed_part(f"`{request}`", part)
        elif not taken.isdisjoint(step.place for step in part.steps):
            part = Operation("", lines=(f"{words}, afterwards:  {offers[words]}",))
        elif isinstance(request, Install) and part.steps and not context.user.verbose:
            part = part._replace(
                lines=(f"Add the skill {part.names[0]}, which teaches agents to use skilld.",)
            )
        parts.append(part)
    return combine("init", parts)


def _start(service: Service | SkilldError | None) -> None:
    started = attempt(service.install) if isinstance(service, Service) else service
    if isinstance(started, SkilldError):
        output.line(f"The daemon was not started. {started.problem.message}")
        output.line(f"  {started.problem.remedy}")
    elif isinstance(service, Service) and started:
        output.line(f"The daemon is running. See how things are:  {Command('status')}")
        output.lines(service.platform.caveats())
        if started.backup:
            output.line(f"The service's earlier file is kept in {started.backup}.")
