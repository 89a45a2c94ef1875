"""`skilld check discovery`, and the same check at the end of a sync."""

import argparse
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from skilld.agents import title
from skilld.checks.results import CheckStatus, overall
from skilld.cli import output
from skilld.cli.checks import Report
from skilld.cli.common import add_agent, chosen_agents
from skilld.cli.output import Style
from skilld.cli.parser import see_all
from skilld.engine.inputs import Accept, load_inputs
from skilld.engine.store import Store
from skilld.engine.survey import take_survey
from skilld.system.paths import tilde

if TYPE_CHECKING:
    from skilld.checks.discovery.asking import ProbeResult

DESCRIPTION = """Ask each agent which skills it loads, and compare that with the layout.
Each runs logged out, in a scratch home, without your hooks or MCP servers."""
EXAMPLE = "skilld check discovery --agent codex"
_STYLES = {CheckStatus.OK: Style.GOOD, CheckStatus.FAILED: Style.BAD, CheckStatus.SKIPPED: Style.DIM}
_KINDS = {
    "missing": "missing",
    "switched_off": "switched off",
    "unproven": "not provable",
    "twice": "loaded twice",
    "unexpected": "not expected",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_agent(parser)


def perform(arguments: argparse.Namespace, store: Store) -> Report:
    from skilld.checks.discovery.asking import discover

    inputs = load_inputs(store, Accept.LAST_GOOD if arguments.for_daemon else Accept.NOTHING)
    agents = chosen_agents(arguments, inputs)
    with output.waiting("Asking the agents"):
        testimonies = discover(take_survey(inputs, store), store, agents)
    statuses = [testimony.status for testimony in testimonies]
    return Report(
        overall(statuses or [CheckStatus.SKIPPED]),
        ", ".join(f"{statuses.count(each)} {each}" for each in _STYLES if each in statuses) or "no agents",
        {"agents": testimonies_json(testimonies)},
        lambda: print_testimonies(testimonies, see_all(arguments)),
    )


def testimonies_json(testimonies: Sequence["ProbeResult"]) -> list[dict[str, object]]:
    return [
        {
            "agent": each.probe_target.agent,
            "target": each.probe_target.target or None,
            "status": each.status,
            "reason": each.reason or None,
            "version": each.version,
            "seen": each.seen,
            "expected": each.expected,
            **{kind: [remark._asdict() for remark in getattr(each.comparison, kind, ())] for kind in _KINDS},
        }
        for each in testimonies
    ]


def print_testimonies(
    testimonies: Sequence["ProbeResult"], see_all: str | None, only_misses: bool = False
) -> None:
    for each in testimonies:
        probe_target = each.probe_target
        result = each.summary if each.comparison else f"{each.status}, as {each.reason}"
        where = f" (started in {tilde(probe_target.cwd)})" if probe_target.cwd else ""
        if dismissed := sum(miss.dismissed for miss in each.comparison.missing) if each.comparison else 0:
            where += f", {dismissed:,} dismissed"
        output.line(
            f"{title(probe_target.agent).split()[0]} discovery: ", (result, _STYLES[each.status]), where
        )
        for kind, label in _KINDS.items():
            remarks = getattr(each.comparison, kind, ()) if kind == "missing" or not only_misses else ()
            remarks = [remark for remark in remarks if not remark.dismissed]
            shown = remarks[: output.FEW] if see_all else remarks
            for remark in shown:
                output.line(
                    "  ",
                    (label, Style.BAD) if kind == "missing" else label,
                    f" {remark.name}: {remark.reason}",
                )
                if kind == "missing":
                    output.line("    ", remark.remedy)
            if len(shown) < len(remarks):
                output.line(f"  ... and {len(remarks) - len(shown):,} more. {see_all}")
    sys.stdout.flush()
