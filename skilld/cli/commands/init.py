"""`skilld init`."""

import argparse
import contextlib
import os
import sys
from collections.abc import Callable

from skilld import agents
from skilld.actions.init import Draft, draft_config, refuse_existing, write_config
from skilld.actions.library import open_library
from skilld.cli import output
from skilld.cli.asking import add_yes, agrees, ask, can_ask, confirm
from skilld.cli.commands.adopt import adopt
from skilld.cli.common import found_json, open_store, outcome_json, print_changes, print_outcome
from skilld.cli.parser import add_json
from skilld.cli.proposals import confirm_and_apply, stdout_unless_json
from skilld.engine.passes import Outcome, preview
from skilld.engine.status import root_statuses
from skilld.engine.store import Store
from skilld.library import installing
from skilld.library.sources.address import BUNDLED
from skilld.library.sources.fetcher import DEFAULT_TIMEOUT, Fetcher
from skilld.problems import InputError, SkilldError
from skilld.system.paths import absolute, home, tilde, within
from skilld.system.resources import shipped
from skilld.text import join_words, plural

DESCRIPTION = """Look at this machine, show what the first sync would do, and write a commented config.
It never overwrites one. Then it offers to adopt the skills in the agents' folders, and to install a skill
that teaches agents to use skilld. Without a terminal or --yes it does neither, and changes no links."""
EXAMPLE = """skilld init
skilld init --root ~/src/team/skills"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--root", metavar="PATH", action="append", default=[], help="add this root; may be repeated"
    )
    parser.add_argument(
        "--managed", metavar="PATH", help="keep the managed root here, such as in your dotfiles"
    )
    parser.add_argument("--example", action="store_true", help="only print a config that has every key")
    add_yes(parser)
    add_json(parser)
    parser.set_defaults(all=True, verbose=False)  # for the adoption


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
    refuse_existing(store)
    managed = arguments.managed
    if managed is None and can_ask() and not (arguments.yes or arguments.json):
        output.line(
            "The skills that you add, adopt or install need a folder. Your dotfiles are a good place."
        )
        managed = ask(f"Where should it be? [{tilde(store.places.managed)}]")
    managed = absolute(managed) if managed else None
    if managed and (not managed.isprintable() or within(home(), managed) or os.path.isfile(managed)):
        raise InputError(
            "bad-root",
            managed,
            f"{tilde(managed)} cannot be the managed root.",
            "Name a folder for skills alone.",
        )
    draft = draft_config(store, roots, managed, is_shared=lambda path: _is_shared(arguments, path))
    if managed:
        os.makedirs(managed, exist_ok=True)
    outcome = preview(draft.inputs, store)
    if store.recorded.load().config_text and (
        lost := [change for change in outcome.changes if not change.new]
    ):
        # A running daemon would follow the new config at once.
        output.line("An earlier config made links that this one would remove:", stream=sys.stderr)
        with contextlib.redirect_stdout(sys.stderr):
            print_changes(lost, (), see_all=None)
        confirm(arguments, "Write it all the same?")
    bound = write_config(store, draft)
    with stdout_unless_json(arguments):
        if not arguments.json:
            _print_findings(draft, outcome)
            output.heading("The first sync")
            print_outcome(outcome, True, "See them all:  skilld sync -n -v")
            output.line()
        output.line(f"Wrote {tilde(store.places.config)}.")
        for section in (section for section in draft.sections if section.could_be_shared):
            output.line(
                f"{tilde(section.path)} has a git remote. To have it checked for leaks, "
                "give it `shared = true` in the config."
            )
        if bound:
            in_words = argparse.Namespace(**{**vars(arguments), "json": False})
            _offer(in_words, store, len(outcome.survey.adoptable()))
        else:
            output.line(
                "skilld's links were made from another config. Switch to this one:  skilld sync --force"
            )
        output.line("Next:  skilld service install")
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


def _is_shared(arguments: argparse.Namespace, root: str) -> bool:
    question = f"{tilde(root)} has a git remote. Mark it as shared, so that it is checked for leaks?"
    return bool(arguments.yes or (can_ask() and not arguments.json and agrees(question)))


def _offer(arguments: argparse.Namespace, store: Store, found: int) -> None:
    """Each shows what it would do and asks. A no, or a refusal, is no failure of init."""

    def bundled() -> None:
        with open_library(store) as context:
            fetcher = Fetcher(context, DEFAULT_TIMEOUT, output.meter)
            confirm_and_apply(
                arguments, store, installing.install(context, fetcher, fetcher.locate(BUNDLED), (), True)
            )

    offers: list[tuple[str, str, Callable[[], object]]] = [
        ("Take in the found skills", "skilld adopt --all", lambda: adopt(arguments, store, None)),
        ("Teach your agents to use skilld", f"skilld install {BUNDLED}", bundled),
    ]
    for title, command, act in offers[not found :]:
        if arguments.yes or can_ask():
            output.heading(title)
            try:
                act()
                continue
            except SkilldError as refusal:
                output.line(refusal.problem.message)
        output.line(f"{title}:  {command}")


def _print_findings(draft: Draft, outcome: Outcome) -> None:
    output.line("Installed agents: ", join_words(map(agents.title, draft.installed)) or "none")
    if assumed := [name for name in draft.inputs.agents if name not in draft.installed]:
        output.line("Served by default: ", join_words(map(agents.title, assumed)))
    output.heading("Roots")
    roots = [
        (
            s.root.name,
            tilde(s.root.path),
            plural(s.counts.total(), "skill"),
            "shared" if s.root.shared else "",
        )
        for s in root_statuses(outcome.survey)
    ]
    output.columns(roots, indent="  ")
    if suggestions := [section for section in draft.sections if not section.active]:
        output.heading("Possible roots, left as comments in the config")
        output.columns([(str(section.values["path"]), section.why) for section in suggestions], indent="  ")
    if found := outcome.survey.found:
        output.heading(f"{plural(len(found), 'skill')} found in the agents' folders")
        output.columns([(each.name, tilde(each.path)) for each in found[:10]], indent="  ")
        if found[10:]:
            output.line(f"  ... and {len(found) - 10:,} more. See them all:  skilld list")
