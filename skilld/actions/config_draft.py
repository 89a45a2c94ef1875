"""A config that `init` is drafting: its sections, and how they are written as commented TOML."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skilld.config.load import VERSION
from skilld.system.paths import tilde
from skilld.system.resources import shipped
from skilld.text import printable

ROOTS = "[[roots]]"
Value = str | bool | list[str]


class Section(NamedTuple):
    """One table of the config, and why it is there."""

    header: str
    values: Mapping[str, Value]
    why: str
    active: bool = True  # otherwise it is only a suggestion, and is commented out
    could_be_shared: bool = False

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
