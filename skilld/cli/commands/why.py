"""`skilld why`."""

import argparse

from skilld.actions.why import Explanation, explain
from skilld.agents import title
from skilld.checks.discovery.targets import add_agent, chosen_agents
from skilld.checks.lint.rules import note_groups
from skilld.cli import output
from skilld.cli.common import add_skill_name, entry_json, found_json, open_store, survey_any_config
from skilld.cli.matrix import cell_json, styled
from skilld.cli.parser import add_json
from skilld.clock import ago, iso
from skilld.events.describe import dated
from skilld.lines import Style
from skilld.problems import problems_json, undismissed
from skilld.system.paths import tilde
from skilld.text import command_line, join_words

DESCRIPTION = "Tell one skill's whole story, to see why an agent does or does not have it. It asks no agent."
EXAMPLE = "skilld why deploy --agent codex"


def configure(parser: argparse.ArgumentParser) -> None:
    add_skill_name(parser)
    add_agent(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    story = explain(survey, open_store(arguments), arguments.name, chosen_agents(arguments, survey.inputs))
    if arguments.json:
        output.json(_as_json(story))
        return 0
    output.line((story.name, Style.BOLD), ": ", story.headline)
    if story.sources or story.found:
        output.heading("Sources")
        rows = [
            (entry.source.label, tilde(entry.source.path), f"{entry.state}: {why}")
            for entry, why in story.sources
        ]
        output.columns([*rows, *(("found", tilde(each.path), "in no root") for each in story.found)], "  ")
    if story.filter:
        output.line("  The config says that it is ", story.filter, ".")
    if story.links:
        output.heading("Links")
        output.columns([(tilde(path), state) for _, path, state in story.links], "  ")
    _print_agents(story)
    if any(not note.dismissed for note in story.notes):
        output.heading("Lint")
        output.groups(note_groups(story.notes, indent="  "), see_all=None)
    if undismissed(story.problems):
        output.heading("Problems")
        output.problems(story.problems)
    dismissed = {note.rule for note in story.notes if note.dismissed}
    if dismissed := dismissed | {problem.code for problem in story.problems if problem.dismissed}:
        output.heading("Dismissed")
        output.line("  ", join_words(sorted(dismissed)))
    if story.events:
        output.heading(f"Recent events (see all:  {command_line('log --since 1000d', skill=story.name)})")
        for record in story.events:
            output.line("  ", dated(record))
    return 0


def _print_agents(story: Explanation) -> None:
    if not story.cells:
        return
    output.heading("Agents")
    rows = []
    for agent, cell in story.cells.items():
        verdict, switch = story.verdicts.get(agent), cell.switch
        probe = f"last probe {ago(verdict.at)}: {verdict.summary}" if verdict else "never probed"
        probe += ", out of date" if verdict and verdict.out_of_date else ""
        own = f"; set to {switch.state} in {tilde(switch.file)}" if switch and switch.state != "off" else ""
        rows.append((title(agent), styled(cell), f"{cell.reason}{own} ({probe})"))
    output.columns(rows, "  ")


def _as_json(story: Explanation) -> dict[str, object]:
    def probe(agent: str) -> dict[str, object] | None:
        verdict = story.verdicts.get(agent)
        return (
            {"status": verdict.status, "at": iso(verdict.at), "out_of_date": verdict.out_of_date}
            if verdict
            else None
        )

    return {
        "name": story.name,
        "summary": story.headline,
        "sources": [{**entry_json(entry), "reason": why} for entry, why in story.sources],
        "found": found_json(story.found),
        "filter": story.filter,
        "links": [{"path": path, "state": state} for _, path, state in story.links],
        "agents": {agent: {**cell_json(cell), "probe": probe(agent)} for agent, cell in story.cells.items()},
        "lint": [note.to_json() for note in story.notes],
        "problems": problems_json(story.problems),
        "events": story.events,
    }
