"""`slim delete`: moves an archived skill to the trash, but only if it is unused and has a good backup."""

import argparse
import time
from collections.abc import Iterator

from skilld.base.clock import span, uptime
from skilld.base.paths import tilde
from skilld.base.problems import SkilldError
from skilld.base.requests import Undo
from skilld.base.text import quote
from skilld.config.policy import SlimPlace
from skilld.library import authoring
from skilld.library.forecast import with_forecast
from skilld.links.store import Store
from skilld.links.survey import Inputs
from skilld.operations.committing import commit, open_library
from skilld.operations.operation import LibraryContext, choice_changes
from skilld.skills import Source
from skilld.skills.sources import effective_or_first
from skilld.slim.agent_settings import present_agents
from skilld.slim.backups import intact_copies, passes_restore_test
from skilld.slim.choices import placement_of, present_choice, with_placement
from skilld.slim.conversations import UseFinder, clock_of, read_conversations
from skilld.slim.decisions import critical_names
from skilld.slim.documents import SlimFolders
from skilld.slim.restore import restored
from skilld.slim.shells import OBSERVATION_SECONDS
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_skill_name, open_store

# Claude deletes its records after a month, so on a right clock they can begin long after the archiving.
_BELIEVED_PAUSE = 90 * 86400
_MOST_OF_A_PAUSE = 35 * 86400  # with that month it is enough, and a jump of the clock alone is not


def _checked_backup(store: Store, context: LibraryContext, source: Source, unmet_flag: str | None) -> str:
    """Return the backup that passed the restore test, or raise with every condition that is not met."""
    inputs, placement = context.library.inputs, placement_of(context.policy, source.name)
    own, actual = tilde(context.managed.path), tilde(source.root.path)
    unmet = [] if source.root.managed else [f"a skill in {own} (it is in {actual})"]
    backup = None
    if placement is None or present_choice(context.policy, source.name).decision != "trigger":
        unmet.append("60 days behind a trigger shell (it is not archived)")
    else:
        unmet += _unmet_by_use(store, inputs, source, placement)
        copies = list(intact_copies(SlimFolders(inputs.places), source.name))
        tested = (
            copy for copy in copies if passes_restore_test(copy, context.new_folder("test"), source.real)
        )
        backup = next(tested, None)
        if not copies:
            unmet += ["a readable backup", "a successful test of restoring it"]
        elif not backup:
            unmet.append("a successful test of restoring it (the skill has changed since its backup)")
    unmet += filter(None, [unmet_flag])
    if unmet or not backup:
        message = f"{source.name} was not deleted. Deleting it needs: {'; '.join(unmet)}."
        raise SkilldError("not-deletable", source.name, message, "Nothing was changed.")
    return backup


def _unmet_by_use(store: Store, inputs: Inputs, source: Source, placement: SlimPlace) -> Iterator[str]:
    """Yield what is missing to show that nobody needs the archived skill."""
    agents, names, now = present_agents(inputs), {source.name, source.link}, time.time()
    conversations = read_conversations(inputs, agents)
    clocks = clock_of(conversations.sessions, placement.since), store.clock.load().read(now, uptime())
    archived_seconds = max(
        clock.believing(_BELIEVED_PAUSE, _MOST_OF_A_PAUSE).age(placement.since) for clock in clocks
    )
    if archived_seconds < OBSERVATION_SECONDS:
        yield f"60 days since archiving (it has been {span(archived_seconds)})"
    if source.name.casefold() in critical_names(inputs):
        yield "a skill that is not critical"
    uses = UseFinder(agents, conversations, names)
    use = uses.find(names)
    is_covered = any(each.covers(placement.since, now) for each in uses.coverage_with_totals())
    # A call without a time could be a recent one.
    if use.has_undated_call or any(
        moment >= placement.since for moment in (*use.times, *placement.triggered)
    ):
        yield "evidence that it was not used (it has been called since it was archived)"
    elif conversations.unreadable or not is_covered:
        yield "evidence that it was not used (no agent's records cover that time)"


def _configure_delete(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    parser.add_argument("--confirm", metavar="NAME", help="the skill's name again, to confirm")


def _run_delete(arguments: argparse.Namespace) -> int:
    store, name = open_store(arguments), arguments.name
    flag = f"--confirm{'=' if name.startswith('-') else ' '}{quote(name)}"
    with open_library(store) as context:
        source = effective_or_first(context.called(name))
        backup = _checked_backup(store, context, source, None if arguments.confirm == name else flag)
        proposal = authoring.delete(context, name, source.path)
        successor_note = "".join(with_forecast(context, proposal._replace(lines=())).lines)
        # The name is global again, for a source that takes it over. As a restore, that is no drift.
        placement = restored(context.policy.placements[source.name.casefold()])
        changes = choice_changes(
            context.library.inputs, with_placement(context.policy, source.name, placement)
        )
        entry = commit(store, proposal._replace(changes=(*proposal.changes, *changes))).entry
    assert entry is not None  # a deletion always has a step
    path = entry.moves[0].place
    if arguments.json:
        output.json({"deleted": path, "id": entry.id, "backup": backup})
    else:
        output.line(f"{tilde(path)} is in the trash, and its shell is gone.", successor_note)
        output.line(f"Its backup is at {tilde(backup)}")
        output.line(f"To get it back, behind its shell:  {Undo()}")
    return 0


DELETE_COMMAND = Subcommand(
    description="Delete a skill that has been behind a trigger shell for 60 days without being used.",
    example="skilld slim delete pdf --confirm pdf",
    configure=_configure_delete,
    run=_run_delete,
)
