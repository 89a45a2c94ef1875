"""`skilld why`."""

import argparse

from skilld.actions.selecting import Selected
from skilld.actions.why import Explanation, explain
from skilld.agents import title
from skilld.checks.discovery.targets import add_agent_flag, chosen_agents
from skilld.checks.lint.rules import note_groups
from skilld.cli import output
from skilld.cli.common import add_selectors, open_store, survey_any_config
from skilld.cli.matrix import cell_json, shown_json, styled
from skilld.cli.parser import add_json
from skilld.cli.several import report_each
from skilld.cli.skills import entry_json, found_json
from skilld.clock import ago, iso
from skilld.events.describe import dated
from skilld.lines import Piece, Style
from skilld.problems import problems_json, undismissed
from skilld.requests import Command
from skilld.system.paths import tilde
from skilld.text import join_words

DESCRIPTION = "Show all that is known of a skill, to see why an agent has or lacks it. It starts no agent."
EXAMPLE = "skilld why deploy --agent codex"


def configure(parser: argparse.ArgumentParser) -> None:
    add_selectors(parser, nargs="+")
    add_agent_flag(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    store, agents = open_store(arguments), chosen_agents(arguments, survey.inputs)

    def report(skill: Selected) -> dict[str, object]:
        explanation = explain(survey, store, skill.name, agents)
        if not arguments.json:
            _print(explanation)
        return _as_json(explanation)

    return report_each(arguments, survey, report)


def _print(explanation: Explanation) -> None:
    output.line((explanation.name, Style.BOLD), ": ", explanation.headline)
    for line in explanation.remarks:
        output.line("  ", line)
    if explanation.sources or explanation.found:
        output.heading("Sources")
        rows = [
            (entry.source.label, tilde(entry.source.path), f"{entry.state}: {why}")
            for entry, why in explanation.sources
        ]
        output.columns(
            [*rows, *(("found", tilde(each.path), "in no root") for each in explanation.found)], "  "
        )
    if explanation.filter:
        output.line("  The config says that it is ", explanation.filter, ".")
    if explanation.links:
        output.heading("Links")
        output.columns([(tilde(link.path), link.state_text) for link in explanation.links], "  ")
    _print_agents(explanation)
    if any(not note.dismissed for note in explanation.notes):
        output.heading("Lint")
        output.groups(note_groups(explanation.notes, indent="  "), see_all=None)
    if undismissed(explanation.problems):
        output.heading("Problems")
        output.problems(explanation.problems)
    dismissed = {note.rule for note in explanation.notes if note.dismissed}
    if dismissed := dismissed | {problem.code for problem in explanation.problems if problem.dismissed}:
        output.heading("Dismissed")
        output.line("  ", join_words(sorted(dismissed)))
    if explanation.events:
        log = Command("log --since 1000d", options=(("--skill", explanation.name),))
        output.heading(f"Recent events (see all:  {log})")
        for record in explanation.events:
            output.line("  ", dated(record))


def _print_agents(explanation: Explanation) -> None:
    if not explanation.cells:
        return
    output.heading("Agents")
    rows: list[tuple[Piece, Piece, Piece]] = []
    for agent, cell in explanation.cells.items():
        result, switch = explanation.probes.get(agent), cell.switch
        probe = f"last probe {ago(result.at)}: {result.summary}" if result else "never probed"
        probe += ", out of date" if result and result.out_of_date else ""
        own = f"; set to {switch.state} in {tilde(switch.file)}" if switch and switch.state != "off" else ""
        rows.append((title(agent), styled(cell), f"{cell.reason}{own} ({probe})"))
        measurement = explanation.measurements.get(agent)
        if measurement and (words := measurement.describe_skill(explanation.path)):
            rows.append(("", "", words))
    output.columns(rows, "  ")


def _as_json(explanation: Explanation) -> dict[str, object]:
    def probe(agent: str) -> dict[str, object] | None:
        result = explanation.probes.get(agent)
        return (
            {"status": result.status, "at": iso(result.at), "out_of_date": result.out_of_date}
            if result
            else None
        )

    return {
        "name": explanation.name,
        "summary": explanation.headline,
        "sources": [{**entry_json(entry), "reason": why} for entry, why in explanation.sources],
        "found": found_json(explanation.found),
        "filter": explanation.filter,
        "disabled_for": explanation.disabled_for,
        "sets": explanation.sets,
        "project": explanation.in_project,
        "links": [
            {"path": path, "state": state, "mode": folder.mode} for folder, path, state in explanation.links
        ],
        "agents": {
            agent: {
                **cell_json(cell),
                **shown_json(explanation.measurements.get(agent), explanation.path),
                "probe": probe(agent),
            }
            for agent, cell in explanation.cells.items()
        },
        "lint": [note.to_json() for note in explanation.notes],
        "problems": problems_json(explanation.problems),
        "events": explanation.events,
    }
