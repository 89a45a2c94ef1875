"""Reads `config.toml` into a Config, or says exactly what is wrong with it."""

import os
import tomllib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from skilld.base.files import read_file
from skilld.base.git import conflicts
from skilld.base.paths import LOCAL_ROOT, Places, home
from skilld.base.problems import reason
from skilld.base.text import ENCODING_REMEDY, decode, encoding_fault
from skilld.config import (
    AgentFilter,
    Catalog,
    Config,
    DaemonSettings,
    DiscoverySettings,
    ExtraTarget,
    HistorySettings,
    LeakSettings,
    Mode,
    Root,
    has_stray_space,
    stray_space,
)
from skilld.config.table import Document, Table

VERSION = 1
_MAX_BYTES = 1 << 20
_KEYS = (
    "version",
    "agents",
    "roots",
    "targets",
    "catalogs",
    "skills",
    "daemon",
    "discovery",
    "leaks",
    "history",
    "library",
    "slim",
)


def read_config(
    places: Places, environment: Mapping[str, str], agents: Collection[str], host: str = ""
) -> Config:
    """Read the config file. A missing file counts as empty. `agents` are the names that it may use.

    Roots and targets that are for other machines than `host`, or else than the system's name, are left out.
    """
    document = Document(places.config, environment)
    try:
        data = read_file(places.config, _MAX_BYTES)
    except FileNotFoundError:
        data = b""
    except OSError as failure:
        raise document.invalid(reason(failure), "Make it a file that you can read.") from failure
    if len(data) == _MAX_BYTES:
        raise document.invalid("it is larger than 1 MiB", "Check that this is the right file.")
    if fault := encoding_fault(data):
        raise document.invalid(fault, ENCODING_REMEDY)
    return parse_config(decode(data), places, environment, agents, host)


def parse_config(
    text: str, places: Places, environment: Mapping[str, str], agents: Collection[str], host: str = ""
) -> Config:
    """Return the config that the text describes. Raise at the first fault."""
    document = Document(places.config, environment, host)
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as failure:
        if line := conflicts.conflict_line(text):
            raise document.invalid(f"it has a merge conflict at line {line}", conflicts.REMEDY) from failure
        raise document.invalid(
            f"it is not valid TOML: {failure}", "Fix that line. `skilld init --example` shows every key."
        ) from failure
    if content.get("version", VERSION) != VERSION:
        raise document.invalid(
            f"`version` is {content['version']!r}, and this skilld reads {VERSION}",
            f"Upgrade skilld, or write:  version = {VERSION}",
        )
    top = Table(document, content, _KEYS)
    roots = top.tables("roots", ("name", "path", "managed", "shared", "optional", "history", "hosts"))
    targets = top.tables("targets", ("path", "agent", "cwd", "include", "exclude", "mode", "hosts"))
    skills = top.named_tables("skills", ("agents", "skip_agents", "hosts"))
    return Config(
        agents=top.choices("agents", agents),
        roots=_roots([table for table in roots if table.is_for_this_host()], places),
        targets=tuple(_target(table, agents) for table in targets if table.is_for_this_host()),
        catalogs=_catalogs(top.tables("catalogs", ("name", "source"))),
        filters=_filters(skills, agents),
        skills_for_other_hosts={
            name.casefold(): table.texts("hosts")
            for name, table in skills.items()
            if not table.is_for_this_host()
        },
        host=document.host,
        adopt_after=_adopt_after(top.table("library", ("adopt", "quiet"))),
        daemon=_daemon(top.table("daemon", ("watch", "rescan", "notify"))),
        discovery=_discovery(top.table("discovery", ("interval", "on_sync", "timeout")), agents),
        leaks=_leaks(
            top.table("leaks", ("interval", "paths", "patterns_file", "ignore_rules", "ignore_paths"))
        ),
        history=_history(top.table("history", ("enabled", "keep", "max_size"))),
        recheck=top.table("slim", ("interval",)).interval("interval", "1h"),
        variables=document.variables,
        text=text if content else "",
        problems=tuple(
            stray_space(places.config, text, word) for word in document.patterns if has_stray_space(word)
        ),
    )


def _roots(tables: list[Table], places: Places) -> tuple[Root, ...]:
    """Return the roots, with the default managed root first unless the config has a managed root."""
    roots: list[Root] = []
    if not (tables and tables[0].flag("managed")):
        roots.append(Root("managed", places.managed, managed=True, optional=True))
    chosen = {table.text("name") for table in tables}
    for table in tables:
        if table.flag("managed") and table is not tables[0]:
            raise table.invalid("managed", "is allowed on the first root only", "Move this root to the top.")
        path = table.required_path("path")
        taken = {root.name for root in roots}
        name = table.text("name") or _derive_name(path, taken | chosen)
        if name in taken:
            remedy = "Choose another name" + (", or add:  managed = true" if name == "managed" else ".")
            raise table.invalid("name", f'repeats "{name}", the name of an earlier root', remedy)
        roots.append(
            Root(
                name=name,
                path=path,
                managed=table.flag("managed"),
                shared=table.flag("shared"),
                optional=table.flag("optional"),
                history=table.flag("history", default=True),
            )
        )
    with suppress(OSError):
        if (local := local_root(roots, places)) not in roots and os.listdir(local.path):
            roots.insert(1, local)
    return tuple(roots)


def local_root(roots: Iterable[Root], places: Places) -> Root:
    """Return the root for links into this machine's checkouts. Unless it is empty, it needs no config."""
    default = Root(LOCAL_ROOT, f"{places.data}/{LOCAL_ROOT}", optional=True)
    return next((root for root in roots if root.name == default.name or root.path == default.path), default)


def _derive_name(path: str, taken: Collection[str | None]) -> str:
    """Return an unused name for a root: that of its folder, or of the parent if the folder is `skills`."""
    parent, name = os.path.split(path)
    if name.lstrip(".") in ("skills", "") and parent not in (home(), "/"):
        name = os.path.basename(parent)
    name = name.lstrip(".") or "root"
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def _target(table: Table, agents: Collection[str]) -> ExtraTarget:
    mode = table.choice("mode", [each.value for each in Mode])
    target = ExtraTarget(
        path=table.required_path("path"),
        agent=table.choice("agent", agents),
        cwd=table.path("cwd"),
        include=table.patterns("include"),
        exclude=table.patterns("exclude") or (),
        mode=Mode(mode) if mode else None,
    )
    if target.cwd and not target.agent:
        raise table.invalid("cwd", "needs the agent that is started there", 'Add it:  agent = "claude"')
    return target


def _catalogs(tables: list[Table]) -> tuple[Catalog, ...]:
    catalogs: dict[str, Catalog] = {}
    for table in tables:
        name, source = table.text("name"), table.text("source")
        if not (name and source):
            raise table.invalid(
                "source" if name else "name", "is missing", "A catalog needs a name and a source."
            )
        if name in catalogs:
            raise table.invalid("name", f'repeats "{name}"', "Choose another name.")
        catalogs[name] = Catalog(name, source)
    return tuple(catalogs.values())


def _filters(tables: Mapping[str, Table], agents: Collection[str]) -> dict[str, AgentFilter]:
    filters = {}
    for name, table in tables.items():
        only, skip = table.choices("agents", agents), table.choices("skip_agents", agents)
        if only is not None and skip is not None:
            raise table.invalid(
                "skip_agents", "cannot be used together with `agents`", "Keep one of the two."
            )
        if only is not None:
            filters[name.casefold()] = AgentFilter(only, skip=False)
        elif skip:
            filters[name.casefold()] = AgentFilter(skip, skip=True)
    return filters


def _adopt_after(table: Table) -> float | None:
    quiet = table.duration("quiet", "30s")
    return quiet if table.choice("adopt", ("auto", "off")) == "auto" else None


def _daemon(table: Table) -> DaemonSettings:
    return DaemonSettings(
        watch=table.choice("watch", ("auto", "poll")) or "auto",
        rescan=table.duration("rescan", "60s"),
        notify=table.command("notify"),
    )


def _discovery(table: Table, agents: Collection[str]) -> DiscoverySettings:
    on_sync = table.choices("on_sync", agents)
    return DiscoverySettings(
        interval=table.interval("interval", "1h"),
        on_sync=("claude",) if on_sync is None else on_sync,
        timeout=table.duration("timeout", "60s"),
    )


def _history(table: Table) -> HistorySettings:
    return HistorySettings(
        enabled=table.flag("enabled", default=True),
        keep=table.duration("keep", "90d"),
        max_size=table.size("max_size", "500 MiB"),
    )


def _leaks(table: Table) -> LeakSettings:
    return LeakSettings(
        interval=table.interval("interval", "1h"),
        paths=table.paths("paths"),
        patterns_file=table.path("patterns_file"),
        ignore_rules=table.texts("ignore_rules"),
        ignore_paths=tuple(
            os.path.expanduser(each).rstrip("/") for each in table.patterns("ignore_paths") or ()
        ),
    )
