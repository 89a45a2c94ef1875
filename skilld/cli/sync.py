"""`skilld sync`."""

import argparse

from skilld.base.problems import undismissed
from skilld.base.requests import Command, RunCheck
from skilld.config.check_results import CheckStatus
from skilld.links.passes import Outcome
from skilld.links.store import Store
from skilld.operations.syncing import agents_to_ask, record_skills, sync
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, open_store
from skilld.terminal.passes import exit_code, outcome_json, print_outcome


def _configure_sync(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--dry-run", action="store_true", help="show the changes, and make none")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every change and problem")
    parser.add_argument(
        "--force",
        action="store_true",
        help="repoint other people's links that have a wanted name, remove every dangling link, remove the "
        "links into missing roots, and accept a vanished config or policy, another config or another "
        "environment",
    )
    parser.add_argument(
        "--no-check", action="store_true", help="only make the links: record nothing, and ask no agent"
    )
    add_json(parser)


def _run_sync(arguments: argparse.Namespace) -> int:
    store, dry_run = open_store(arguments), arguments.dry_run
    outcome = sync(store, force=arguments.force, dry_run=dry_run)
    only_links = dry_run or arguments.no_check
    if not only_links:
        outcome = record_skills(store, outcome)
    if not arguments.json:
        more = (
            "To see them all, add -v."
            if dry_run
            else f"See them all:  {Command('log')}, and {Command('status -v')}"
        )
        print_outcome(outcome, dry_run, None if arguments.verbose else more)
    discovery = [] if only_links else _discover(arguments, store, outcome)
    if arguments.json:
        output.json({"dry_run": dry_run, **outcome_json(outcome), "discovery": discovery})
    return exit_code(outcome) or int(any(each["status"] == CheckStatus.FAILED for each in discovery))


def _discover(arguments: argparse.Namespace, store: Store, outcome: Outcome) -> list[dict[str, object]]:
    """Ask the agents, print what they miss, and return their results as JSON."""
    inputs = outcome.survey.inputs
    if not (agents := agents_to_ask(inputs)):
        return []
    # These are slow to import, and a sync that asks no agent does not need them.
    from skilld.checks.discovery.asking import ask_agents, result_groups, results_json
    from skilld.reports.causes import Causes

    with output.waiting("Asking the agents"):
        results = ask_agents(store, inputs, agents)
    if not arguments.json:
        more = None if arguments.verbose else f"See them all:  {RunCheck('discovery', verbose=True)}"
        causes = Causes(undismissed(outcome.problems) if more else (), outcome.survey)
        output.groups(result_groups(results, only_misses=True, is_said=causes.blocking), more)
    return results_json(results)


SYNC_COMMAND = Subcommand(
    description="""Make every link right, once. It needs no daemon.
Then record the changed skills in the history, and ask Claude Code, or the agents in `[discovery] on_sync`,
whether they load each skill.""",
    example="skilld sync -n -v   # see every change that a pass would make",
    configure=_configure_sync,
    run=_run_sync,
)
