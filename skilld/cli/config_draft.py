"""A config that `init` is drafting: its sections, those for agent platforms, and how they are written."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from skilld.agents.model import Environment
from skilld.base.paths import shipped, tilde
from skilld.base.text import printable
from skilld.config.load import VERSION

ROOTS = "[[roots]]"
Value = str | bool | list[str]


class Section(NamedTuple):
    """One table of the config, and why it is there."""

    header: str
    values: Mapping[str, Value]
    why: str
    active: bool = True  # otherwise it is only a suggestion, and is commented out
    could_be_shared: bool = False
    is_linked_into: bool = False  # it is suggested because the user's own links lead there

    @property
    def path(self) -> str:
        return os.path.expanduser(str(self.values["path"]).replace("$$", "$"))

    def render(self) -> str:
        lines = [self.header, *(f"{key} = {_toml(value)}" for key, value in self.values.items())]
        if self.could_be_shared:
            lines += ("# It has a git remote. To have it checked for leaks, remove the #.", "# shared = true")
        if not self.active:
            lines = [f"# {line}" for line in lines]
        return "\n".join([f"# {printable(self.why)}", *lines])


def root_section(path: str, why: str, active: bool = True, **more: Value) -> Section:
    return Section(ROOTS, {"path": config_path(path), **more}, why, active)


def config_path(path: str) -> str:
    """Write a path as the config takes it: with `~` for the home, and `$$` for a dollar sign."""
    return tilde(path).replace("$", "$$")


def render_config(sections: Sequence[Section], served: list[str]) -> str:
    """Return the file's text: the sections, and below them every key of the example as comments."""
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


def _toml(value: Value) -> str:
    """Write a value as TOML, which is the same as JSON here, except that it forbids a bare DEL."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


_CHARLIEBOT_CHECKOUTS = [
    os.path.join(place, name) for place in ("", "src", "workspace") for name in ("charlie-bot", "charliebot")
]


def memoh_sections(top: str, may_be_managed: bool) -> Iterator[Section]:
    """Yield a root for each folder that Memoh reads. Its paths are fixed, and lie below `top`."""
    managed = os.path.join(top, "data/skills")
    others = {
        "legacy": os.path.join(top, "data/.skills"),
        "data-agents": os.path.join(top, "data/.agents/skills"),
        "root-agents": os.path.join(top, "root/.agents/skills"),
    }
    # The last one alone is no sign of Memoh: it is the usual folder of a user who is root.
    if any(map(os.path.isdir, (managed, others["legacy"], others["data-agents"]))):
        yield root_section(
            managed, "Memoh's managed skills.", name="memoh", managed=may_be_managed, optional=True
        )
        for name, path in others.items():
            if os.path.isdir(path):
                yield root_section(path, "Memoh also reads this folder.", name=name, optional=True)


def charliebot_sections(environment: Environment, linked_folders: Iterable[str]) -> Iterator[Section]:
    """Yield CharlieBot's roots, targets and leak settings. `linked_folders` help to find its checkout."""
    base = environment.path(".charliebot")
    if not os.path.isdir(base):
        return
    yield root_section(f"{base}/skills", "CharlieBot's skills for this host.", name="host", optional=True)
    candidates = (
        *map(os.path.dirname, linked_folders),
        os.getcwd(),
        *map(environment.path, _CHARLIEBOT_CHECKOUTS),
    )
    checkout = next(filter(_is_charliebot_checkout, candidates), None)
    if checkout:
        yield root_section(
            f"{checkout}/skills", "CharlieBot's shared skills.", name="charliebot", shared=True
        )
    else:
        why = "CharlieBot's checkout was not found. Put its path here, and remove the #s."
        yield root_section(
            environment.path("charlie-bot/skills"), why, active=False, name="charliebot", shared=True
        )

    claude: dict[str, Value] = {"path": config_path(f"{base}/.claude/skills"), "agent": "claude"}
    if os.path.isdir(f"{base}/sessions"):
        claude["cwd"] = config_path(f"{base}/sessions")
    yield Section("[[targets]]", claude, "Every Claude account that CharlieBot starts reads this folder.")
    antigravity = {"path": "~/.gemini/antigravity-cli/skills", "agent": "antigravity"}
    yield Section("[[targets]]", antigravity, "CharlieBot also serves Antigravity.")

    leaks: dict[str, Value] = {"paths": [config_path(f"{checkout}/prompts")]} if checkout else {}
    if os.path.isfile(patterns := f"{base}/skills_leak_patterns.local.txt"):
        leaks["patterns_file"] = config_path(patterns)
    if leaks:
        yield Section("[leaks]", leaks, "What CharlieBot keeps free of host details.")


def _is_charliebot_checkout(path: str) -> bool:
    return os.path.isdir(f"{path}/skills") and os.path.isdir(f"{path}/prompts")
