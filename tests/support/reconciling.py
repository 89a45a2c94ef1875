"""Builds the inputs of `lay_out` and `diff` from short descriptions. None of the paths exists on the disk.

Paths are given, and returned, relative to an imagined home with the roots `host` and `team`.
"""

import os
from types import SimpleNamespace
from typing import NamedTuple

from skilld.agents.model import Folders
from skilld.config import AgentFilter, ExtraTarget, Root
from skilld.config.machine import Machine
from skilld.config.policy import Place, Policy, SlimPlace
from skilld.links.contribution import Contribution
from skilld.links.holds import Holds
from skilld.links.layout import Layout, lay_out
from skilld.links.ledger import Ledger
from skilld.links.observe import Listing, Observation, OtherLink
from skilld.links.ownership import Ownership
from skilld.links.placement import place
from skilld.links.plan import Options, diff
from skilld.links.routes import Folder, Role, route
from skilld.skills import Entry, Source, State
from skilld.skills.scan import RootScan
from skilld.skills.selectors import Selectable
from skilld.skills.sources import Sources

HOME = "/imagined-home"
CLAUDE, CODEX, COMMON = ".claude/skills", ".codex/skills", ".agents/skills"
FILE, FOLDER = "a real file", "a real folder"
_ROLES = {"target": Role.TARGET, "private": Role.PRIVATE, "read": Role.READ, "former": Role.LEDGER_ONLY}


def _absolute(path):
    return os.path.normpath(os.path.join(HOME, path))


def _relative(path):
    return path and path.removeprefix(f"{HOME}/")


def _source(path, name=None, linkable=True):
    folder, _, link = path.rpartition("/")
    root = Root(folder, _absolute(folder))
    source = Source(name or link, link, root, _absolute(path), _absolute(path), (root.path,))
    return source._replace(linkable=linkable)


def _scan(folder, shared=False, via_links=()):
    root = Root(folder, _absolute(folder), shared=shared)
    return RootScan(root, root.path, None, (), frozenset(), frozenset(), (), frozenset(via_links), (), ())


# The layout


def skill(path, state="effective", shadowed_by=None, **details):
    return Entry(_source(path, **details), State(state), shadowed_by and _source(shadowed_by))


def only(*agents):
    return AgentFilter(agents, False)


def skip(*agents):
    return AgentFilter(agents, True)


def slimmed(place, *projects):
    return SlimPlace(Place(place), projects, (), since=0, critical=False, lang="en", triggered=())


def target(path, **keys):
    return ExtraTarget(_absolute(path), **keys)


def placed(skills, filters=None, hosts=None, machine=None, **policy):
    """Return the placements of these entries, under the config's tables and the policy's choices."""
    config = SimpleNamespace(filters=filters or {}, skills_for_other_hosts=hosts or {}, host="desk")
    policy = Policy(**policy)
    return place(Selectable(Sources(skills), policy.sets, {}, ()), config, policy, machine or Machine())


def laid_out(skills, agents=("claude", "codex"), targets=(), shared=(), shells=None, **choices):
    """Return the path of each link with its destination, and the codes of the problems."""
    also = {"claude": (), "codex": (COMMON,), "gemini": (COMMON,), "opencode": (COMMON, CLAUDE)}
    folders = {name: Folders.at(_absolute(f".{name}"), *map(_absolute, also[name])) for name in agents}
    layout = lay_out(
        Sources(skills),
        [_scan(folder, shared=True) for folder in shared],
        route(folders, targets, _absolute(COMMON), ()),
        placed(skills, **choices),
        Contribution(shells={_absolute(full): _source(shell) for full, shell in (shells or {}).items()}),
    )
    links = {
        f"{_relative(folder)}/{name}": _relative(source.path)
        for folder, sources in layout.links.items()
        for name, source in sources.items()
    }
    return links, sorted(problem.code for problem in layout.problems)


# The plan


def link(to, *, relative=False, dangling=False, parent_exists=True, hung_mount=None):
    text = os.path.relpath(_absolute(to), _absolute(CLAUDE)) if relative else _absolute(to)
    return OtherLink(text, _absolute(to), _absolute(to), (), dangling, parent_exists, hung_mount)


class Case(NamedTuple):
    """The entry `deploy` in Claude's folder. Both roots have that skill, and `host/deploy` is the winner."""

    found: OtherLink | str | None = None
    wanted: bool = True
    recorded: str | None = None  # where the ledger says that skilld pointed it
    intended: str | None = None  # where a pass that was cut off was about to point it
    role: str = "target"
    in_project: bool = False
    is_root: bool = False
    carries_a_source: bool = False
    held: str | None = None
    read_only: bool = False


class Decision(NamedTuple):
    change: str | None = None  # its action and its cause
    drift: bool = False
    problem: str | None = None
    is_ours: bool = False  # it is left as it is, and the ledger has it
    is_foreign: bool = False


def decided(case, **options):
    """Return what `diff` decides for the case."""
    real = _absolute(CLAUDE)
    folder = Folder(real, real, _ROLES[case.role], frozenset({"claude"}), in_project=case.in_project)
    entries = [skill("host/deploy"), skill("team/deploy", "shadowed", "host/deploy")]
    winner = entries[0].source
    wanted = {"deploy": winner} if case.wanted else {}
    links = {"deploy": case.found.text} if isinstance(case.found, OtherLink) else {}
    non_links = {"deploy": case.found == FOLDER} if case.found in (FILE, FOLDER) else {}
    other_links = {name: case.found for name in links if not wanted or links[name] != winner.path}
    scans = [_scan("host", via_links=[f"{real}/deploy"] if case.carries_a_source else []), _scan("team")]
    if case.is_root:
        scans.append(_scan(CLAUDE))
    ledger = Ledger(
        *({real: {"deploy": _absolute(to)}} if to else {} for to in (case.recorded, case.intended))
    )
    listing, held = Listing(folder, links, non_links), frozenset([_absolute(case.held)] if case.held else [])
    ownership = Ownership(ledger, entries, scans, {}, _absolute("generated"))
    plan = diff(
        Layout({real: wanted}, {real: []}, frozenset(), ()),
        [Observation(listing, other_links, "read-only" if case.read_only else None)],
        ownership,
        Holds(held, (), frozenset(), ()),
        Options(**options),
    )
    foreign = ownership.foreign(listing, wanted, held, lambda *_: case.found, Options(**options).force)
    [change] = plan.changes or [None]
    [problem] = plan.problems or [None]
    if change:
        assert (change.old, change.new) == (links.get("deploy"), winner.path if wanted else None)
    return Decision(
        change=change and f"{change.action} {change.cause}",
        drift=bool(change and change.drift),
        problem=problem and problem.code,
        is_ours=not change and real in plan.kept,
        is_foreign="deploy" in foreign,
    )
