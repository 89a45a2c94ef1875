"""`skilld init`."""

import argparse
import contextlib
import os
import sys

from skilld import agents
from skilld.cli import output
from skilld.cli.asking import add_yes, confirm
from skilld.cli.common import found_json, open_store, outcome_json, print_changes, print_outcome
from skilld.cli.parser import add_json
from skilld.engine.firstrun import Draft, draft_config, write_config
from skilld.engine.passes import Outcome, preview
from skilld.engine.status import root_statuses
from skilld.paths import absolute, tilde
from skilld.problems import InputError
from skilld.resources import shipped
from skilld.text import plural, series

DESCRIPTION = """Look at this machine, show what the first sync would do, and write a commented config.
It never overwrites a config, and it changes no links."""
EXAMPLE = """skilld init
skilld init --root ~/src/team/skills"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--root", metavar="PATH", action="append", default=[], help="add this root; may be repeated"
    )
    parser.add_argument("--example", action="store_true", help="only print a config that has every key")
    add_yes(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.example:
        sys.stdout.write(shipped("config.example.toml"))
        return 0
    roots = [absolute(root) for root in arguments.root]
    for root in roots:
        if not os.path.isdir(root) or not root.isprintable():
            remedy = "Name a folder that holds skills, and whose path is printable text."
            raise InputError("bad-root", root, f"{tilde(root)} cannot be a root.", remedy)
    store = open_store(arguments)
    draft = draft_config(store, roots)
    outcome = preview(draft.inputs, store)
    if store.binding.load().config_text and (
        lost := [change for change in outcome.changes if not change.new]
    ):
        # A running daemon would follow the new config at once.
        output.line("An earlier config made links that this one would remove:", stream=sys.stderr)
        with contextlib.redirect_stdout(sys.stderr):
            print_changes(lost)
        confirm(arguments, "Write it all the same?")
    bound = write_config(store, draft)
    if arguments.json:
        output.json(
            {
                "config": store.places.config,
                "installed": draft.installed,
                "agents": list(draft.inputs.agents),
                "roots": [root._asdict() for root in draft.inputs.config.roots],
                "found": found_json(outcome.survey.found),
                "first_sync": outcome_json(outcome),
            }
        )
        return 0
    _print_findings(draft, outcome)
    output.heading("The first sync")
    print_outcome(outcome, dry=True)
    output.line()
    output.line(f"Wrote {tilde(store.places.config)}.")
    if not bound:
        output.line("skilld's links were made from another config. Switch to this one:  skilld sync --force")
    output.line("Next:  skilld service install")
    return 0


def _print_findings(draft: Draft, outcome: Outcome) -> None:
    output.line("Installed agents: ", series(map(agents.title, draft.installed)) or "none")
    if assumed := [name for name in draft.inputs.agents if name not in draft.installed]:
        output.line("Served by default: ", series(map(agents.title, assumed)))
    output.heading("Roots")
    roots = [
        (s.root.name, tilde(s.root.path), plural(s.counts.total(), "skill"))
        for s in root_statuses(outcome.survey)
    ]
    output.columns(roots, indent="  ")
    if suggestions := [section for section in draft.sections if not section.active]:
        output.heading("Possible roots, left as comments in the config")
        output.columns([(str(section.values["path"]), section.why) for section in suggestions], indent="  ")
    if found := outcome.survey.found:
        output.heading(f"{plural(len(found), 'skill')} found in the agents' folders, and left as they are")
        output.columns([(each.name, tilde(each.path)) for each in found[:10]], indent="  ")
