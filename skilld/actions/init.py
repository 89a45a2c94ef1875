"""`init`: looks at the machine, drafts a config for it, and writes that."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld import agents
from skilld.actions.config_draft import ROOTS, Section, render_config, root_section
from skilld.actions.platform_folders import charliebot_sections, memoh_sections
from skilld.agents.model import Environment
from skilld.catalog import SKILL_FILE
from skilld.catalog.readings import Reader
from skilld.catalog.scan import scan_root
from skilld.config import Root
from skilld.config.load import parse_config
from skilld.config.policy import Policy, read_policy
from skilld.config.recorded import RecordedInputs
from skilld.engine.inputs import assemble
from skilld.engine.passes import Outcome, preview
from skilld.engine.store import Store
from skilld.git.commands import goes_to_a_remote
from skilld.problems import InputError, Remedy, SkilldError
from skilld.reconcile.plan import Change
from skilld.reconcile.survey import Inputs
from skilld.requests import Command
from skilld.system.files import close_to_others, create_file, make_private_folder
from skilld.system.hanging import RemoteMounts
from skilld.system.paths import home, real_path, tilde, within, within_any
from skilld.system.statefile import unwritable
from skilld.text import plural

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
        message = f"{tilde(path)} cannot be the managed root."
        raise InputError("bad-root", path, message, "Name a folder for skills alone.")
    os.makedirs(path, exist_ok=True)


def draft_config(
    store: Store,
    roots: Sequence[str] = (),
    managed: str | None = None,
    top: str = "/",
    is_shared: Callable[[str], bool] = lambda _: False,
    with_catalogs: bool = False,
) -> Draft:
    """Look at the machine, and return a config for it.

    `roots` and `managed` are the user's own choices, and `is_shared` asks them about a root that has a git
    remote. Memoh's fixed paths lie below `top`. Without `with_catalogs`, the public catalogs are comments.
    """
    environment = Environment(home(), os.environ)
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
    for path, count in linked.most_common():
        why = f"{plural(count, 'existing link')} lead here. Remove the #s to manage them."
        sections.append(root_section(path, why, active=False))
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


def first_sync(store: Store, draft: Draft) -> tuple[Outcome, list[Change]]:
    """Return what a sync would do with the draft, and which links of an earlier config it would remove."""
    outcome = preview(draft.inputs, store)
    had_config = store.recorded.load().config_text
    return outcome, [change for change in outcome.changes if had_config and not change.new]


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


def _offer_shared(section: Section, environment: Environment, is_shared: Callable[[str], bool]) -> Section:
    """Mark a root as shared if it has a git remote, and the user agrees."""
    if section.header != ROOTS or not section.active or "shared" in section.values:
        return section
    real = real_path(section.path)
    # Nothing is linked into a shared root, so one that an agent reads cannot be one.
    if any(within(folder, real) for folder in _agent_folders(environment)) or not goes_to_a_remote(real):
        return section
    if is_shared(section.path):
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
