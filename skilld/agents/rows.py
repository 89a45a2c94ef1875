"""Reads `folders.json`, which has a row for each agent of which skilld knows only the folders."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from skilld.agents.model import Agent, Environment, Evidence, Folders

_XDG_CONFIG = "$XDG_CONFIG_HOME/"


class Row(NamedTuple):
    """The keys of a row. A path starts with `~/` or `$XDG_CONFIG_HOME/`."""

    title: str
    evidence: str
    home: str  # where the agent keeps its own files
    moved_by: str | None = None  # the environment variable that moves `home`
    other_homes: Sequence[str] = ()
    private: str | None = ""  # its own skills folder, if that is not `skills` in `home`; null for none
    also: Sequence[str] = ()
    newer: str | None = None  # a skills folder that only newer versions read; they make the folder above it
    ignores_links: bool = False
    detectable: bool = True
    falls_back: bool = False

    def folders(self, env: Environment) -> Folders:
        home = (self.moved_by and env.moved(self.moved_by)) or _expand(self.home, env)
        folders = Folders(
            home=home,
            private=f"{home}/skills" if self.private == "" else self.private and _expand(self.private, env),
            also=tuple([_expand(path, env) for path in self.also]),
            other_homes=tuple([_expand(path, env) for path in self.other_homes]),
        )
        if self.newer and os.path.isdir(os.path.dirname(newer := _expand(self.newer, env))):
            # Which version runs is not known, so the old folder and the new one both get every skill.
            return folders._replace(also=(*folders.also, newer), always=(folders.reads[0], newer))
        return folders

    def agent(self, name: str) -> Agent:
        variables: tuple[str, ...] = (self.moved_by,) if self.moved_by else ()
        if self.home.startswith(_XDG_CONFIG):
            variables += ("XDG_CONFIG_HOME",)
        return Agent(
            name=name,
            title=self.title,
            folders=self.folders,
            evidence=Evidence(self.evidence),
            variables=variables,
            detectable=self.detectable,
            ignores_links=self.ignores_links,
            falls_back=self.falls_back,
        )


def _expand(path: str, env: Environment) -> str:
    if path.startswith(_XDG_CONFIG):
        return env.xdg_config(path.removeprefix(_XDG_CONFIG))
    return env.path(path.removeprefix("~/"))


def agents_with_folders_only() -> list[Agent]:
    """Return the agent of each row."""
    # JSON, because every command reads this file, and parsing TOML would slow each start.
    with open(os.path.join(os.path.dirname(__file__), "folders.json"), encoding="utf-8") as file:
        return [Row(**row).agent(name) for name, row in json.load(file).items()]
