"""`init`: looks at the machine, drafts a config for it, and writes that."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import NamedTuple

from skilld import agents
from skilld.agents.model import Environment
from skilld.base.files import close_to_others, create_file, make_private_folder
from skilld.base.git.commands import goes_to_a_remote
from skilld.base.hanging import RemoteMounts
from skilld.base.paths import absolute, home, real_path, shipped, tilde, within, within_any
from skilld.base.problems import InputError, Remedy, SkilldError
from skilld.base.requests import Command, Sync
from skilld.base.statefile import unwritable
from skilld.base.text import join_words, plural
from skilld.cli.config_draft import (
    ROOTS,
    Section,
    charliebot_sections,
    memoh_sections,
    render_config,
    root_section,
)
from skilld.cli.first_steps import offer_first_steps, print_findings
from skilld.config import Root
from skilld.config.load import parse_config
from skilld.config.machine import RecordedInputs
from skilld.config.policy import Policy, read_policy
from skilld.links import passes
from skilld.links.inputs import assemble
from skilld.links.store import Store
from skilld.links.survey import Inputs
from skilld.operations.operation import preview_of_steps
from skilld.reports.agents import unserved_folders
from skilld.skills import SKILL_FILE
from skilld.skills.plugins import read_plugins
from skilld.skills.readings import Reader
from skilld.skills.scan import scan_root
from skilld.terminal import output
from skilld.terminal.arguments import Subcommand, add_json, add_verbose, open_store
from skilld.terminal.asking import add_yes, agrees, ask, can_ask, confirm, refuse_unless_expected
from skilld.terminal.passes import outcome_json, print_changes
from skilld.terminal.proposals import stdout_unless_json
from skilld.terminal.skills import found_json

_USUAL_ROOTS = ("skills", ".skills", "dotfiles/skills", ".dotfiles/skills")
PUBLIC_CATALOGS = {
    "anthropic": "anthropics/skills",
    "openai": "openai/skills",
    "superpowers": "obra/superpowers",
}


class Draft(NamedTuple):
    """A config that is not written yet."""

    installed: list[str]  # the agents
    sections: list[Section]
    text: str
    inputs: Inputs


def refuse_bad_start(store: Store, roots: Sequence[str]) -> None:
    """Raise if one of the roots cannot be used, or if there is a config already."""
    for root in roots:
        if not os.path.isdir(root) or not root.isprintable():
            remedy = "Name a folder that holds skills, and whose path is printable text."
            raise InputError("bad-root", root, f"{tilde(root)} cannot be a root.", remedy)
    if os.path.lexists(store.places.config):
        raise _config_exists(store.places.config)


def make_managed_root(path: str) -> None:
    """Create the folder that the user has chosen as the managed root, or raise if it cannot be one."""
    if not path.isprintable() or within(home(), path) or os.path.isfile(path):
        message = f"{tilde(path)} cannot hold your library."
        raise InputError("bad-root", path, message, "Name a folder for skills alone.")
    os.makedirs(path, exist_ok=True)


def draft_config(
    store: Store,
    roots: Sequence[str] = (),
    managed: str | None = None,
    top: str = "/",
    is_shared: bool = False,
    with_catalogs: bool = False,
) -> Draft:
    """Look at the machine, and return a config for it.

    `roots` and `managed` are the user's own choices, as is `is_shared` for each root that has a git
    remote. Memoh's fixed paths lie below `top`. Without `with_catalogs`, the public catalogs are comments.
    """
    environment = Environment(home(), os.environ, agents.on_path())
    linked = _linked_folders(environment)
    sections = []
    if managed:
        sections.append(
            root_section(managed, "Where add, adopt and install write.", name="managed", managed=True)
        )
    sections += memoh_sections(top, may_be_managed=managed is None)
    sections += (root_section(path, "Named with --root.") for path in roots)
    sections += charliebot_sections(environment, linked)
    usual = filter(_has_skills, map(environment.path, _USUAL_ROOTS))
    sections += (root_section(path, "A folder of skills.") for path in usual)
    plugins = read_plugins(agents.configured(None, environment), Reader({}, 0), RemoteMounts())
    for path, count in linked.most_common():
        if any(within(real_path(path), real_path(root.path)) for root in plugins.roots):
            continue  # the next upgrade may move it, and `enable plugin:NAME` follows that
        why = f"You have {plural(count, 'link')} into this folder. Remove the #s to make it a root."
        sections.append(root_section(path, why, active=False)._replace(is_linked_into=True))
    sections = [_offer_shared(each, environment, is_shared) for each in _without_repeated_roots(sections)]

    catalogs = [
        Section(
            "[[catalogs]]", {"name": name, "source": source}, "For `skilld search`.", active=with_catalogs
        )
        for name, source in PUBLIC_CATALOGS.items()
    ]
    text = render_config([*sections, *catalogs], list(agents.configured(None, environment)))
    config = parse_config(text, store.places, os.environ, agents.registry())
    policy = read_policy(store.places.policy) or Policy()
    inputs = assemble(store, RecordedInputs(store.places.config, store.places.data), config, policy)
    return Draft(agents.installed(environment), sections, text, inputs)


def write_config(store: Store, draft: Draft) -> bool:
    """Write the config, and record it as the one in use.

    Returns False if the links were made from a config at another path, which stays in use until
    `sync --force`.
    """
    path = store.places.config
    with store.lock():
        try:
            create_file(path, draft.text.encode())
            # After a first pass, links may lead into a managed root that is missing. It must stay held.
            if not store.last_pass_ns():
                make_private_folder(store.places.data)
                close_to_others(store.places.data)  # `--managed` may have made it
                os.makedirs(draft.inputs.config.roots[0].path, exist_ok=True)
        except FileExistsError:
            raise _config_exists(path) from None
        except OSError as failure:
            raise unwritable(failure.filename or path, failure) from failure
        earlier, recorded = store.recorded.load(), draft.inputs.recorded
        if earlier.config not in ("", path):
            return False
        store.recorded.save(recorded._replace(policy_text=recorded.policy_text or earlier.policy_text))
        return True


def _config_exists(path: str) -> SkilldError:
    message = f"{tilde(path)} exists already, and init never overwrites a config."
    return SkilldError(
        "config-exists", path, message, Remedy("Edit it, and see what it would do", Command("sync -n"))
    )


def _has_skills(path: str) -> bool:
    scan = scan_root(Root("", path), Reader({}, 0), lambda *_: False, RemoteMounts())
    return bool(scan.sources)


def _offer_shared(section: Section, environment: Environment, is_shared: bool) -> Section:
    """Mark a root as shared if it has a git remote, and the user agrees."""
    if section.header != ROOTS or not section.active or "shared" in section.values:
        return section
    real = real_path(section.path)
    # Nothing is linked into a shared root, so one that an agent reads cannot be one.
    if any(within(folder, real) for folder in _agent_folders(environment)) or not goes_to_a_remote(real):
        return section
    if is_shared:
        return section._replace(values={**section.values, "shared": True})
    return section._replace(could_be_shared=True)


def _agent_folders(environment: Environment) -> set[str]:
    """Return the real path of each skills folder that any known agent reads."""
    folders = (agent.folders(environment) for agent in agents.registry().values())
    return {real_path(path) for each in folders for path in each.reads}


def _linked_folders(environment: Environment) -> Counter[str]:
    """Count, by the folder that they lead into, the skill links that a script or Stow has made."""
    agent_folders, mounts = _agent_folders(environment), RemoteMounts()
    counts: Counter[str] = Counter()
    for folder in sorted(agent_folders):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if not mounts.hung_on_way_to(entry.path) and os.path.isfile(f"{entry.path}/{SKILL_FILE}"):
                    real = real_path(entry.path)
                    if not within_any(real, agent_folders):
                        counts[os.path.dirname(real)] += 1
    return counts


def _without_repeated_roots(sections: list[Section]) -> list[Section]:
    """Drop each root that lies in an earlier one, or whose path TOML cannot hold."""
    seen: set[str] = set()
    kept = []
    for section in sections:
        if section.header == ROOTS:
            real = real_path(section.path)
            if within_any(real, seen) or not str(section.values["path"]).isprintable():
                continue
            seen.add(real)
        kept.append(section)
    return kept


def _configure_init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--root", metavar="PATH", action="append", default=[], help="add this root; may be repeated"
    )
    parser.add_argument(
        "--managed", metavar="PATH", help="keep the managed root here, such as in your dotfiles"
    )
    parser.add_argument("--example", action="store_true", help="only print a config that has every key")
    add_yes(parser)
    add_verbose(parser)
    add_json(parser)


def _run_init(arguments: argparse.Namespace) -> int:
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
    draft = draft_config(store, roots, managed, with_catalogs=with_catalogs)
    if _are_shared(arguments, [each.path for each in draft.sections if each.could_be_shared]):
        draft = draft_config(store, roots, managed, is_shared=True, with_catalogs=with_catalogs)
    outcome, had_config = passes.preview(draft.inputs, store), store.recorded.load().config_text
    removals = [change for change in outcome.changes if had_config and not change.new]
    preview = preview_of_steps(
        [
            {"action": "create", "path": store.places.config, "text": draft.inputs.config.text},
            *({"action": "remove", "path": each.path} for each in removals),
        ]
    )
    refuse_unless_expected(for_the_config, lambda: preview)
    if removals:  # a running daemon would follow the new config at once
        output.line("An earlier config made links that this one would remove:", stream=sys.stderr)
        with redirect_stdout(sys.stderr):
            print_changes(removals, (), see_all=None)
        confirm(for_the_config, lambda: preview, "Write it all the same?")
    is_in_use = write_config(store, draft)
    if not arguments.json:
        print_findings(draft.installed, draft.sections, outcome, arguments.verbose)
    with stdout_unless_json(arguments):
        output.line(f"Wrote {tilde(store.places.config)}.")
        catalogs = join_words(PUBLIC_CATALOGS.values())
        if with_catalogs:
            output.line(f"`skilld search` will look in {catalogs} on GitHub.")
        else:
            output.line(f"To search {catalogs}, remove the #s before their [[catalogs]] in the config.")
        for section in draft.sections:
            if section.could_be_shared:
                hint = "To have it checked for leaks, give it `shared = true` in the config."
                output.line(f"{tilde(section.path)} has a git remote. {hint}")
        if is_in_use:
            offer_first_steps(argparse.Namespace(**{**vars(arguments), "json": False}), store, outcome)
        else:
            output.line(
                f"skilld's links were made from another config. Switch to this one:  {Sync(force=True)}"
            )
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
        output.line("skilld keeps your skills in one folder, your library. Your dotfiles are a good place.")
        path = ask(f"Where should it be? [{tilde(store.places.managed)}]")
    return absolute(path) if path else None


def _are_shared(arguments: argparse.Namespace, roots: Sequence[str]) -> bool:
    has, it = ("has", "it") if len(roots) == 1 else ("have", "them")
    question = (
        f"{join_words(map(tilde, roots))} {has} a git remote. Mark {it} as shared, to check {it} for leaks?"
    )
    return bool(roots and (arguments.yes or (can_ask() and not arguments.json and agrees(question))))


INIT_COMMAND = Subcommand(
    description="""Look at this machine, show what the first sync would do, and write a commented config.
It never overwrites one. It offers to mark a root with a git remote as shared. With one more question it takes
in the skills in the agents' folders, installs a skill that teaches agents to use skilld, and starts the
service. It also adds three public catalogs for `search`. Without a terminal or --yes it does none of these,
and changes no link.""",
    example="""skilld init
skilld init --root ~/src/team/skills""",
    configure=_configure_init,
    run=_run_init,
)
