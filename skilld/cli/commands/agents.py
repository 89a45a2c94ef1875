"""`skilld agents`."""

import argparse
import shutil
import textwrap
from collections.abc import Sequence

from skilld import agents
from skilld.actions.agents import AgentStatus, UnservedFolder, agent_statuses, unserved_folders
from skilld.agents.model import Evidence
from skilld.cli import output
from skilld.cli.common import survey_any_config
from skilld.cli.parser import add_json, add_verbose, see_all
from skilld.system.paths import tilde

DESCRIPTION = """List the agents that skilld knows, and show which are installed and served.
An agent's folders are `run` if it was seen to load skills from them, `documented` if its own documentation
or source gives them, and `reported` if only others do. The key `agents` in the config says which to serve."""
EXAMPLE = """skilld agents
skilld agents -v"""

_MOST_FOLDERS = 10
_INSTALLED = {True: "yes", False: "no", None: "unknown"}


def configure(parser: argparse.ArgumentParser) -> None:
    add_verbose(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    survey = survey_any_config(arguments)
    statuses, unserved = agent_statuses(survey), unserved_folders(survey)
    if arguments.json:
        output.json(
            {
                "agents": [status._asdict() for status in statuses],
                "unserved": [folder._asdict() for folder in unserved],
            }
        )
        return 0
    here = [status for status in statuses if status.served or status.installed]
    others = [status for status in statuses if status not in here]
    shown = [*here, *others] if arguments.verbose else here
    output.columns([("NAME", "AGENT", "EVIDENCE", "INSTALLED", "SERVED", "FOLDERS"), *map(_row, shown)])
    print_unserved(unserved, see_all(arguments))
    if others and not arguments.verbose:
        _print_names(others)
    return 0


def _row(status: AgentStatus) -> tuple[str, ...]:
    return (
        status.name,
        status.title,
        status.evidence,
        _INSTALLED[status.installed],
        "yes" if status.served else "no",
        ", ".join(map(tilde, status.targets or status.reads)),
    )


def _print_names(others: Sequence[AgentStatus]) -> None:
    output.heading("Other agents", "to see their folders, add -v")
    width = max(60, shutil.get_terminal_size().columns)
    for evidence in Evidence:
        names = ", ".join(status.name for status in others if status.evidence is evidence)
        label = f"  {evidence}:".ljust(15)
        for line in textwrap.wrap(
            names, width, initial_indent=label, subsequent_indent=" " * len(label), break_on_hyphens=False
        ):
            output.line(line)


def print_unserved(folders: Sequence[UnservedFolder], see_all: str | None) -> None:
    """Name each folder, and say how to serve it. With `see_all`, name only the first few."""
    if not folders:
        return
    output.heading("Skills folders that skilld does not serve")
    shown = folders[:_MOST_FOLDERS] if see_all else folders
    output.columns([(tilde(folder.path), _how_to_serve(folder)) for folder in shown], indent="  ")
    if len(folders) > len(shown):
        output.line(f"  ... and {len(folders) - len(shown):,} more. {see_all}")


def _how_to_serve(folder: UnservedFolder) -> str:
    if folder.agent:
        return f'If you use {agents.title(folder.agent)}, add "{folder.agent}" to `agents` in the config.'
    return "If an agent reads it, add it to the config's [[targets]]."
