"""`init`: looks at the machine, and drafts a config for it."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from skilld import agents
from skilld.agents.model import Environment
from skilld.catalog import SKILL_FILE
from skilld.catalog.readings import Reader
from skilld.catalog.scan import scan_root
from skilld.config import Root
from skilld.config.load import VERSION, parse_config
from skilld.config.policy import Policy, read_policy
from skilld.config.recorded import RecordedInputs
from skilld.engine.inputs import assemble
from skilld.engine.store import Store
from skilld.git.commands import goes_to_a_remote
from skilld.problems import SkilldError
from skilld.reconcile.survey import Inputs
from skilld.system.files import create_file, make_private_folder
from skilld.system.hanging import Mounts
from skilld.system.paths import home, tilde, within, within_any
from skilld.system.resources import shipped
from skilld.system.statefile import unwritable
from skilld.text import plural, printable

_USUAL_ROOTS = ("skills", ".skills", "dotfiles/skills", ".dotfiles/skills")
_CHARLIE_REPOS = [
    os.path.join(place, name) for place in ("", "src", "workspace") for name in ("charlie-bot", "charliebot")
]

Value = str | bool | list[str]


class Section(NamedTuple):
    """One table of the config, and why it is there."""

    header: str
    values: dict[str, Value]
    why: str
    active: bool = True
    could_be_shared: bool = False

    @property
    def path(self) -> str:
        return os.path.expanduser(str(self.values["path"]).replace("$$", "$"))

    def render(self) -> str:
        lines = [self.header, *(f"{key} = {_toml(value)}" for key, value in self.values.items())]
        if self.could_be_shared:
            lines += ("# It has a git remote. To have it checked for leaks, remove the #.", "# shared = true")
        return "\n".join(
            [f"# {printable(self.why)}", *(line if self.active else f"# {line}" for line in lines)]
        )


class Draft(NamedTuple):
    installed: list[str]
    sections: list[Section]
    text: str
    inputs: Inputs


def refuse_existing(store: Store) -> None:
    if os.path.lexists(store.places.config):
        raise _exists(store.places.config)


def draft_config(
    store: Store,
    roots: Sequence[str] = (),
    managed: str | None = None,
    top: str = "/",
    is_shared: Callable[[str], bool] = lambda _: False,
) -> Draft:
    """Look at the machine, and return a config for it.

    `roots` and `managed` are the user's own choices, and `is_shared` asks them about a root that has a git
    remote. Memoh's fixed paths lie below `top`.
    """
    refuse_existing(store)
    environment = Environment(home(), os.environ)
    linked = _linked_libraries(environment)
    sections = [
        *(
            [_root(managed, "Where add, adopt and install write.", name="managed", managed=True)]
            if managed
            else []
        ),
        *_memoh(top, managed is None),
        *(_root(path, "Named with --root.") for path in roots),
        *_charliebot(environment, linked),
        *(
            _root(path, "A folder of skills.")
            for path in map(environment.path, _USUAL_ROOTS)
            if _has_skills(path)
        ),
        *(
            _root(
                path,
                f"{plural(count, 'existing link')} lead here. Remove the #s to manage them.",
                active=False,
            )
            for path, count in linked.most_common()
        ),
    ]
    sections = [_offer_shared(each, environment, is_shared) for each in _each_root_once(sections)]
    text = _render(sections, list(agents.configured(None, environment)))
    config = parse_config(text, store.places, os.environ, agents.registry())
    policy = read_policy(store.places.policy) or Policy()
    inputs = assemble(store, RecordedInputs(store.places.config, store.places.data), config, policy)
    return Draft(agents.installed(environment), sections, text, inputs)


def write_config(store: Store, draft: Draft) -> bool:
    """Returns False if the state belongs to another config, which only `sync --force` may change."""
    path = store.places.config
    with store.lock():
        try:
            create_file(path, draft.text.encode())
            # A managed root that links lead into is not new: it is missing, and must stay held.
            if not store.last_pass_ns():
                make_private_folder(store.places.data)
                os.makedirs(draft.inputs.config.roots[0].path, exist_ok=True)
        except FileExistsError:
            raise _exists(path) from None
        except OSError as failure:
            raise unwritable(failure.filename or path, failure) from failure
        bound = store.recorded.load()
        if bound.config not in ("", path):
            return False
        recorded = draft.inputs.recorded
        store.recorded.save(recorded._replace(policy_text=recorded.policy_text or bound.policy_text))
        return True


def _exists(path: str) -> SkilldError:
    return SkilldError(
        "config-exists",
        path,
        f"{tilde(path)} exists already, and init never overwrites a config.",
        "Edit it, and see what it would do:  skilld sync -n",
    )


def _root(path: str, why: str, active: bool = True, **more: Value) -> Section:
    return Section("[[roots]]", {"path": _spelt(path), **more}, why, active)


def _spelt(path: str) -> str:
    return tilde(path).replace("$", "$$")


def _toml(value: Value) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _has_skills(path: str) -> bool:
    scan = scan_root(Root("", path), Reader({}, 0), lambda *_: False, Mounts())
    return bool(scan.sources)


def _offer_shared(section: Section, environment: Environment, is_shared: Callable[[str], bool]) -> Section:
    """Mark a root as shared if it has a git remote, and the user agrees."""
    if section.header != "[[roots]]" or not section.active or "shared" in section.values:
        return section
    real = os.path.realpath(section.path)
    # Nothing is linked into a shared root, so one that an agent reads cannot be one.
    if any(within(folder, real) for folder in _agent_folders(environment)) or not goes_to_a_remote(real):
        return section
    if is_shared(section.path):
        return section._replace(values={**section.values, "shared": True})
    return section._replace(could_be_shared=True)


def _agent_folders(environment: Environment) -> set[str]:
    folders = (agent.folders(environment) for agent in agents.registry().values())
    return {os.path.realpath(path) for each in folders for path in each.reads}


def _linked_libraries(environment: Environment) -> Counter[str]:
    """The folders that links made by a script or by Stow lead into."""
    read, mounts = _agent_folders(environment), Mounts()
    libraries: Counter[str] = Counter()
    for folder in sorted(read):
        with suppress(OSError), os.scandir(folder) as entries:
            skills = (
                os.path.realpath(entry)
                for entry in entries
                if not mounts.hung_on_way_to(entry.path) and os.path.isfile(f"{entry.path}/{SKILL_FILE}")
            )
            libraries.update(os.path.dirname(real) for real in skills if not within_any(real, read))
    return libraries


def _memoh(top: str, is_first: bool) -> Iterator[Section]:
    managed, *others = (
        os.path.join(top, path)
        for path in ("data/skills", "data/.skills", "data/.agents/skills", "root/.agents/skills")
    )
    if any(map(os.path.isdir, (managed, *others[:2]))):
        yield _root(managed, "Memoh's managed skills.", name="memoh", managed=is_first, optional=True)
        for name, path in zip(("legacy", "data-agents", "root-agents"), others, strict=True):
            if os.path.isdir(path):
                yield _root(path, "Memoh also reads this folder.", name=name, optional=True)


def _charliebot(environment: Environment, linked: Counter[str]) -> Iterator[Section]:
    base = environment.path(".charliebot")
    if not os.path.isdir(base):
        return
    yield _root(f"{base}/skills", "CharlieBot's skills for this host.", name="host", optional=True)
    candidates = (*map(os.path.dirname, linked), os.getcwd(), *map(environment.path, _CHARLIE_REPOS))
    repo = next(
        (path for path in candidates if all(os.path.isdir(f"{path}/{n}") for n in ("skills", "prompts"))),
        None,
    )
    if repo:
        yield _root(f"{repo}/skills", "CharlieBot's shared skills.", name="charliebot", shared=True)
    else:
        why = "CharlieBot's checkout was not found. Put its path here, and remove the #s."
        yield _root(environment.path("charlie-bot/skills"), why, active=False, name="charliebot", shared=True)
    claude: dict[str, Value] = {
        "path": _spelt(f"{base}/.claude/skills"),
        "agent": "claude",
    }
    if os.path.isdir(f"{base}/sessions"):
        claude["cwd"] = _spelt(f"{base}/sessions")
    yield Section("[[targets]]", claude, "Every Claude account that CharlieBot starts reads this folder.")
    antigravity: dict[str, Value] = {"path": "~/.gemini/antigravity-cli/skills", "agent": "antigravity"}
    yield Section("[[targets]]", antigravity, "CharlieBot also serves Antigravity.")
    leaks: dict[str, Value] = {"paths": [_spelt(f"{repo}/prompts")]} if repo else {}
    if os.path.isfile(patterns := f"{base}/skills_leak_patterns.local.txt"):
        leaks["patterns_file"] = _spelt(patterns)
    if leaks:
        yield Section("[leaks]", leaks, "What CharlieBot keeps free of host details.")


def _each_root_once(sections: list[Section]) -> list[Section]:
    seen: set[str] = set()
    kept = []
    for section in sections:
        if section.header == "[[roots]]":
            spelt = str(section.values["path"])
            real = os.path.realpath(section.path)
            if within_any(real, seen) or not spelt.isprintable():  # TOML cannot hold a name that is not UTF-8
                continue
            seen.add(real)
        kept.append(section)
    return kept


def _render(sections: list[Section], served: list[str]) -> str:
    example = shipped("config.example.toml").replace(f"version = {VERSION}\n\n", "").splitlines()
    parts = [
        f"# skilld's config. A running daemon follows every change to it.\nversion = {VERSION}",
        "# Without this key skilld serves claude, codex and any other installed agent, now or later.\n"
        f"# agents = {_toml(served)}",
        *(section.render() for section in sections),
        "# " + "-" * 78,
        "\n".join(line if line.startswith("#") else f"# {line}".rstrip() for line in example),
    ]
    return "\n\n".join(parts) + "\n"
