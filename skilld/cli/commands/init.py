"""`skilld init`."""

import argparse
import contextlib
import sys

from skilld import agents
from skilld.actions.agents import unserved_folders
from skilld.actions.init import (
    PUBLIC_CATALOGS,
    Draft,
    draft_config,
    first_sync,
    make_managed_root,
    refuse_bad_start,
    write_config,
)
from skilld.actions.proposing import LibraryRequest
from skilld.catalog.lockformat import BUNDLED
from skilld.cli import output, terms
from skilld.cli.asking import add_yes, agrees, ask, can_ask, confirm, refuse_unless_expected
from skilld.cli.commands.agents import print_unserved
from skilld.cli.common import open_store
from skilld.cli.parser import add_json
from skilld.cli.passes import outcome_json, print_changes, print_outcome
from skilld.cli.proposals import stdout_unless_json
from skilld.cli.skills import found_json
from skilld.cli.terminal import run_request
from skilld.engine.passes import Outcome
from skilld.engine.status import root_statuses
from skilld.engine.store import Store
from skilld.library.previews import preview_of_steps
from skilld.problems import SkilldError
from skilld.requests import Adopt, Command, ControlService, Install, ListSkills, Resolve, Sync
from skilld.system.paths import absolute, tilde
from skilld.system.resources import shipped
from skilld.text import join_words, plural

DESCRIPTION = """Look at this machine, show what the first sync would do, and write a commented config.
It never overwrites one. It offers to mark a root with a git remote as shared, to settle or adopt the skills
in the agents' folders, and to install a skill that teaches agents to use skilld. It also adds three public
catalogs for `search`. Without a terminal or --yes it does none of these, and changes no link."""
EXAMPLE = """skilld init
skilld init --root ~/src/team/skills"""


_MOST_FOUND = 10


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
    parser.set_defaults(verbose=False)  # for the commands that it offers


def run(arguments: argparse.Namespace) -> int:
    if arguments.example:
        sys.stdout.write(shipped("config.example.toml"))
        return 0
    for_the_config = arguments
    if arguments.expect is not None:  # that yes is for the config which was shown, and for none of the offers
        arguments = argparse.Namespace(**{**vars(arguments), "yes": False, "expect": None})
    store, roots = open_store(arguments), [absolute(root) for root in arguments.root]
    refuse_bad_start(store, roots)
    if managed := _managed_root(arguments, store):
        make_managed_root(managed)
    with_catalogs = arguments.yes or can_ask()
    draft = draft_config(
        store, roots, managed, is_shared=lambda path: _is_shared(arguments, path), with_catalogs=with_catalogs
    )
    outcome, removals = first_sync(store, draft)
    preview = preview_of_steps(
        [
            {"action": "create", "path": store.places.config, "text": draft.inputs.config.text},
            *({"action": "remove", "path": each.path} for each in removals),
        ]
    )
    refuse_unless_expected(for_the_config, lambda: preview)
    if removals:  # a running daemon would follow the new config at once
        output.line("An earlier config made links that this one would remove:", stream=sys.stderr)
        with contextlib.redirect_stdout(sys.stderr):
            print_changes(removals, (), see_all=None)
        confirm(for_the_config, lambda: preview, "Write it all the same?")
    is_in_use = write_config(store, draft)
    if not arguments.json:
        _print_findings(draft, outcome)
    with stdout_unless_json(arguments):
        output.line(f"Wrote {tilde(store.places.config)}.")
        catalogs = join_words(PUBLIC_CATALOGS.values())
        if with_catalogs:
            output.line(f"`skilld search` will look in {catalogs} on GitHub. See [[catalogs]] in the config.")
        else:
            output.line(f"To search {catalogs}, remove the #s before their [[catalogs]] in the config.")
        for section in draft.sections:
            if section.could_be_shared:
                hint = "To have it checked for leaks, give it `shared = true` in the config."
                output.line(f"{tilde(section.path)} has a git remote. {hint}")
        if is_in_use:
            _make_offers(argparse.Namespace(**{**vars(arguments), "json": False}), outcome)
        else:
            output.line(
                f"skilld's links were made from another config. Switch to this one:  {Sync(force=True)}"
            )
        output.line(f"Next:  {ControlService('install')}")
    if arguments.json:
        output.json(
            {
                "config": store.places.config,
                "installed": draft.installed,
                "agents": list(draft.inputs.agents),
                "unserved": [folder._asdict() for folder in unserved_folders(outcome.survey)],
                "roots": [root._asdict() for root in draft.inputs.config.roots],
                "found": found_json(outcome.survey.found),
                "first_sync": outcome_json(outcome),
                "plan": preview._asdict(),
            }
        )
    return 0


def _managed_root(arguments: argparse.Namespace, store: Store) -> str | None:
    """Return the folder that the user names for the managed root, or None for the default one."""
    path = arguments.managed
    if path is None and can_ask() and not (arguments.yes or arguments.json):
        output.line(
            "The skills that you add, adopt or install need a folder, which is called the managed root."
        )
        path = ask(f"Your dotfiles are a good place. Where should it be? [{tilde(store.places.managed)}]")
    return absolute(path) if path else None


def _is_shared(arguments: argparse.Namespace, root: str) -> bool:
    question = f"{tilde(root)} has a git remote. Mark it as shared, so that it is checked for leaks?"
    return bool(arguments.yes or (can_ask() and not arguments.json and agrees(question)))


def _make_offers(arguments: argparse.Namespace, outcome: Outcome) -> None:
    copies = outcome.survey.leftover_copies()
    if copies:
        _offer(arguments, "Settle the copies of skills that your roots have", Resolve(all=True))
    if set(outcome.survey.adoptable()).difference(copies):
        _offer(arguments, "Take in the found skills", Adopt(all=True))
    _offer(arguments, "Teach your agents to use skilld", Install(BUNDLED))


def _offer(arguments: argparse.Namespace, title: str, request: LibraryRequest) -> None:
    """Run a command that shows its changes and asks. If nobody agrees, print it for later."""
    if arguments.yes or can_ask():
        output.heading(title)
        try:
            run_request(arguments, request)
            return
        except SkilldError as refusal:
            output.line(refusal.problem.message)
    output.line(f"{title}:  {request}")


def _print_findings(draft: Draft, outcome: Outcome) -> None:
    output.line("Installed agents: ", join_words(map(agents.title, draft.installed)) or "none")
    if assumed := [name for name in draft.inputs.agents if name not in draft.installed]:
        output.line("Served by default: ", join_words(map(agents.title, assumed)))
    print_unserved(unserved_folders(outcome.survey), see_all=f"See them all:  {Command('agents -v')}")
    output.heading("Roots", terms.ROOTS)
    roots = [
        (root.name, tilde(root.path), plural(counts.total(), "skill"), "shared" if root.shared else "")
        for root, _, counts in root_statuses(outcome.survey)
    ]
    output.columns(roots, indent="  ")
    if suggestions := [section for section in draft.sections if not section.active]:
        output.heading("Possible roots, left as comments in the config")
        output.columns([(str(section.values["path"]), section.why) for section in suggestions], indent="  ")
    if found := outcome.survey.found:
        output.heading(f"{plural(len(found), 'skill')} found in the agents' folders", terms.FOUND)
        output.columns([(each.name, tilde(each.path)) for each in found[:_MOST_FOUND]], indent="  ")
        if len(found) > _MOST_FOUND:
            output.line(f"  ... and {len(found) - _MOST_FOUND:,} more. See them all:  {ListSkills()}")
    if outcome.wanted or outcome.changes or outcome.problems or outcome.survey.inputs.warnings:
        output.heading("The first sync")
        print_outcome(outcome, dry=True, see_all=f"See them all:  {Command('sync -n -v')}")
    output.line()
