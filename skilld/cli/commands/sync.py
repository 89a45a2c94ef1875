"""`skilld sync`."""

import argparse
import shutil

from skilld.agents import registry
from skilld.checks.discovery.targets import probe_targets
from skilld.cli import output
from skilld.cli.common import exit_code, open_store, outcome_json, print_outcome
from skilld.cli.parser import add_json
from skilld.engine.inputs import Accept, Inputs, load_inputs
from skilld.engine.passes import locked_inputs, preview, run_pass
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.reconcile.plan import Options

DESCRIPTION = """Make one pass: bring every target in line with the roots. It needs no daemon.
Then ask Claude Code, or the agents in `[discovery] on_sync`, whether they load each skill."""
EXAMPLE = "skilld sync -n -v   # see every change that a pass would make"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--dry-run", action="store_true", help="show the changes, and make none")
    parser.add_argument("-v", "--verbose", action="store_true", help="list every change and problem")
    parser.add_argument(
        "--force",
        action="store_true",
        help="repoint other people's links that have a wanted name, remove every dangling link, release "
        "missing roots, and accept a vanished config or policy, another config or another environment",
    )
    parser.add_argument("--no-check", action="store_true", help="do not ask an agent what it sees afterwards")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    store = open_store(arguments)
    accept, options = Accept.ANYTHING if arguments.force else Accept.NOTHING, Options(force=arguments.force)
    if arguments.dry_run:
        outcome = preview(load_inputs(store, accept), store, options)
    else:
        with locked_inputs(store, accept) as inputs:
            outcome = run_pass(inputs, store, options)
    if not arguments.json:
        more = (
            "To see them all, add -v."
            if arguments.dry_run
            else "See them all:  skilld log, and skilld status -v"
        )
        print_outcome(outcome, arguments.dry_run, None if arguments.verbose else more)
    testimonies: list[dict[str, object]] = []
    if not (arguments.dry_run or arguments.no_check):
        testimonies = _check(outcome.survey.inputs, store, show=not arguments.json)
    if arguments.json:
        output.json({"dry_run": arguments.dry_run, **outcome_json(outcome), "discovery": testimonies})
    return exit_code(outcome) or int(any(each["status"] == "failed" for each in testimonies))


def _check(inputs: Inputs, store: Store, show: bool) -> list[dict[str, object]]:
    agents = [
        probe_target.agent
        for probe_target in probe_targets(inputs)
        if probe_target.agent in inputs.config.discovery.on_sync
    ]
    agents = [agent for agent in agents if (probe := registry()[agent].probe) and shutil.which(probe.program)]
    if not agents:
        return []
    from skilld.checks.discovery.asking import discover
    from skilld.cli.checks.discovery import print_testimonies, testimonies_json

    with output.waiting("Asking the agents"):
        testimonies = discover(take_survey(inputs, store), store, agents)
    if show:
        print_testimonies(testimonies, "See them all:  skilld check discovery -v", only_misses=True)
    return testimonies_json(testimonies)
