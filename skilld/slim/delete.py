"""`slim delete`: moves an archived skill to the trash, but only if it is unused and has a good backup."""

import argparse
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

from skilld.base.clock import span, uptime
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.requests import Undo
from skilld.base.text import quote
from skilld.config.policy import Place, Policy, SlimPlace
from skilld.library import authoring
from skilld.library.forecast import with_forecast
from skilld.links.store import Store
from skilld.links.survey import Inputs, Survey
from skilld.links.surveying import take_survey
from skilld.operations.committing import commit, open_library
from skilld.operations.in_use import refuse_if_in_use
from skilld.operations.operation import choice_changes
from skilld.skills import Source
from skilld.slim.backups import intact_copies, passes_restore_test
from skilld.slim.conversations import Conversations, ShowProgress, read_conversations
from skilld.slim.decisions import is_marked_critical
from skilld.slim.documents import SlimFolders
from skilld.slim.provenance import gather_evidence
from skilld.slim.shells import OBSERVATION_SECONDS
from skilld.slim.stages import present_agents, source_and_placement, with_placements
from skilld.slim.usage import covers_time_since
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_skill_name, open_store

# Claude deletes its records after a month, so on a right clock they can begin long after the archiving.
_BELIEVED_PAUSE = 90 * 86400


class DeletedSkill(NamedTuple):
    path: str  # where it was
    journal_id: str
    backup: str  # the copy that passed the restore test
    successor_note: str  # a sentence on which other source now has its name, if any


def delete(
    store: Store,
    name: str,
    confirmed_name: str | None,
    progress_bar: Callable[[], AbstractContextManager[ShowProgress]],
) -> DeletedSkill:
    """Move the skill to the trash and remove its shell, or raise with every condition that is not met."""
    with open_library(store) as context:
        survey = take_survey(context.library.inputs, store)
        with progress_bar() as show:
            unmet, backup = _check_conditions(store, survey, name, show)
        if confirmed_name != name:
            separator = "=" if name.startswith("-") else " "
            unmet.append(f"--confirm{separator}{quote(name)}")
        if unmet or not backup:
            message = f"{name} was not deleted. Deleting it needs: {'; '.join(unmet)}."
            raise SkilldError("not-deletable", name, message, "Nothing was changed.")
        source, _ = source_and_placement(survey, name)
        proposal = authoring.delete(context, name, source.path)
        successor_note = "".join(with_forecast(context, proposal._replace(lines=())).lines)
        refuse_if_in_use(proposal)
        changes = choice_changes(survey.inputs, _with_name_global(context.policy, proposal.names[0]))
        entry = commit(store, proposal._replace(changes=(*proposal.changes, *changes))).entry
        assert entry is not None  # a deletion always has a step
    return DeletedSkill(
        path=entry.moves[0].place, journal_id=entry.id, backup=backup, successor_note=successor_note
    )


def _check_conditions(
    store: Store, survey: Survey, name: str, show: ShowProgress
) -> tuple[list[str], str | None]:
    """Return the conditions for deleting that are not met, and the backup that passed the restore test."""
    slim_folders = SlimFolders(survey.inputs.places)
    source, placement = source_and_placement(survey, name)
    unmet = []
    if not source.root.managed:
        unmet.append(f"a source in the managed root (it is in {source.root.name})")
    if placement is None or placement.place is not Place.TRIGGER:
        unmet.append("60 days behind a trigger shell (it is not archived)")
        return unmet, None
    inputs = survey.inputs
    conversations = read_conversations(present_agents(inputs), inputs.environment, inputs.places.state, show)
    clocks = conversations.clock(), store.clock.load().read(time.time(), uptime())
    archived_seconds = max(clock.believing(_BELIEVED_PAUSE).age(placement.since) for clock in clocks)
    if archived_seconds < OBSERVATION_SECONDS:
        unmet.append(f"60 days since archiving (it has been {span(archived_seconds)})")
    if placement.critical or is_marked_critical(slim_folders, source.name):
        unmet.append("a skill that is not critical")
    if reason := _why_it_may_be_in_use(inputs, source, placement, conversations):
        unmet.append(f"evidence that it was not used ({reason})")
    copies = intact_copies(slim_folders, source.name)
    backup = next((copy for copy in copies if passes_restore_test(copy, source.real)), None)
    if not copies:
        unmet += ["a readable backup", "a successful test of restoring it"]
    elif not backup:
        unmet.append("a successful test of restoring it (the skill has changed since its backup)")
    return unmet, backup


def _why_it_may_be_in_use(
    inputs: Inputs, source: Source, placement: SlimPlace, conversations: Conversations
) -> str | None:
    """Return why the skill may have been used since it was archived, or None if it was not used."""
    names = {source.name, source.link}
    evidence = gather_evidence(present_agents(inputs), conversations, names)
    # A call without a time could be a recent one.
    times = [call.at or time.time() for calls in evidence.calls.values() for call in calls]
    times += (*placement.triggered, *evidence.last_calls(names))
    if any(moment >= placement.since for moment in times):
        return "it has been called since it was archived"
    is_covered = covers_time_since(evidence.coverage_with_totals(), placement.since, time.time())
    if conversations.unreadable or not is_covered:
        return "no agent's records cover that time"
    return None


def _with_name_global(policy: Policy, name: str) -> Policy:
    """Return the policy with the name global again, for a source that takes it over.

    It is recorded like a restore, so that `slim recheck` does not report it as drift.
    """
    now = round(time.time(), 3)
    placement = SlimPlace(
        place=Place.GLOBAL, projects=(), triggers=(), since=now, critical=False, lang="en", triggered=(now,)
    )
    return with_placements(policy, {name: placement})


def _configure_delete(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("--confirm", metavar="NAME", help="the skill's name again, to confirm")


def _run_delete(arguments: argparse.Namespace) -> int:
    deleted = delete(
        open_store(arguments),
        arguments.name,
        confirmed_name=arguments.confirm,
        progress_bar=lambda: output.meter("Reading the agents' records"),
    )
    if arguments.json:
        output.json({"deleted": deleted.path, "id": deleted.journal_id, "backup": deleted.backup})
    else:
        output.line(f"{tilde(deleted.path)} is in the trash, and its shell is gone.", deleted.successor_note)
        output.line(f"Its backup is at {tilde(deleted.backup)}")
        output.line(f"To get it back, behind its shell:  {Undo()}")
    return 0


DELETE_COMMAND = Subcommand(
    description="Delete a managed skill that has been behind a trigger shell for 60 days without being used.",
    example="skilld slim delete pdf --confirm pdf",
    configure=_configure_delete,
    run=_run_delete,
)
