"""Reads a plugin as its agent does: which folders in it are skills.

Installing, the audit and the pass all ask `skill_folders`, for a plugin in a repository or on the disk.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from skilld.agents.settings import items, names_in, read_settings
from skilld.base.noting import note_content
from skilld.base.paths import is_file

CLAUDE_MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
_USUAL_FOLDER = "skills"


class MarketEntry(NamedTuple):
    """What a Claude marketplace says of one plugin's skills."""

    listed: tuple[str, ...] = ()
    shares_folder: bool = False  # the plugin's folder is the marketplace's own, which other plugins use too


class Plugin(NamedTuple):
    """A plugin of an agent."""

    id: str
    installed: bool
    enabled: bool | None  # None if each project decides that
    cached: bool = False
    path: str | None = None  # the folder that the agent loads it from
    scope: str = "user"
    entry: MarketEntry = MarketEntry()
    watched: tuple[str, ...] = ()  # a file that decides what it is, or a folder whose entries do

    @property
    def name(self) -> str:
        return self.id.partition("@")[0]


class PluginFormat(NamedTuple):
    """How an agent finds the skills of its plugins. Its own paths start in the agent's folder."""

    records: tuple[str, ...]  # where it notes its plugins; without the first it has none
    manifests: tuple[str, ...]  # it reads the first that a plugin has
    stand_ins: str  # a folder from which it loads a plugin that nobody has installed
    # Returns the folders to search, from those that the manifest lists and the marketplace's entry.
    tops: Callable[[Sequence[str], MarketEntry], Sequence[str]] = lambda *_: (_USUAL_FOLDER,)
    depth: int = 1  # how far below those it looks
    is_claudes: bool = False  # it stops at a skill, looks in dot-folders, and lists commands as skills too
    prefixes: bool = True  # it calls a skill PLUGIN:NAME, so that a skill called NAME does not replace it

    @property
    def folder(self) -> str:
        """The folder with the agent's copies of its plugins, which has the first record too."""
        return self.records[0].partition("/")[0]


def _claudes_tops(listed: Sequence[str], entry: MarketEntry) -> Sequence[str]:
    usual = () if entry.shares_folder and entry.listed else (_USUAL_FOLDER,)
    return (*usual, *listed, *entry.listed)


CLAUDE_FORMAT = PluginFormat(
    records=("plugins/installed_plugins.json", "plugins/known_marketplaces.json", "settings.json"),
    manifests=(CLAUDE_MANIFEST,),
    stand_ins="skills",
    tops=_claudes_tops,
    is_claudes=True,
)


class PluginFiles(Protocol):
    """The folders of one plugin, by their paths from its top. The top itself is `.`."""

    def is_skill(self, folder: str) -> bool: ...

    def names_in(self, folder: str) -> Sequence[str]:
        """Return the entries that may be folders."""


class FilesOnDisk(NamedTuple):
    top: str

    def is_skill(self, folder: str) -> bool:
        return is_file(f"{self.top}/{folder}/SKILL.md")

    def names_in(self, folder: str) -> Sequence[str]:
        note_content(f"{self.top}/{folder}")
        try:
            with os.scandir(f"{self.top}/{folder}") as entries:
                return sorted(each.name for each in entries if each.is_symlink() or each.is_dir())
        except (OSError, ValueError):
            return ()


def listed_paths(manifest: object) -> tuple[str, ...]:
    """Return the paths under `skills`, which is one path or a list of them."""
    listed = manifest.get("skills") if isinstance(manifest, dict) else None
    paths = [listed] if isinstance(listed, str) else items(manifest, "skills")
    return tuple(path for path in paths if isinstance(path, str))


def market_entry(row: object, source: object) -> MarketEntry:
    """Return the entry for a marketplace's row, whose plugin comes from `source`."""
    return MarketEntry(listed_paths(row), isinstance(source, str) and os.path.normpath(source) == ".")


def read_manifest(top: str, form: PluginFormat) -> dict[str, object]:
    return next(filter(None, (read_settings(f"{top}/{name}") for name in form.manifests)), {})


def skill_folders(files: PluginFiles, form: PluginFormat, manifest: object, entry: MarketEntry) -> list[str]:
    """Return the folder of each skill that the agent loads from a plugin. None lies outside the plugin."""

    def below(folder: str, depth: int) -> Iterator[str]:
        if is_skill := files.is_skill(folder):
            yield folder
        if depth and not (is_skill and form.is_claudes):
            for name in files.names_in(folder):
                if form.is_claudes or not name.startswith("."):
                    yield from below(os.path.normpath(f"{folder}/{name}"), depth - 1)

    def search(paths: Sequence[str]) -> list[str]:
        tops = (os.path.normpath(path.removesuffix("/SKILL.md")) for path in paths)
        inside = (top for top in tops if top.partition("/")[0] not in ("", ".."))
        return list(dict.fromkeys(folder for top in inside for folder in below(top, form.depth)))

    found = search(form.tops(listed_paths(manifest), entry))
    if found or not form.is_claudes:
        return found
    return search([_USUAL_FOLDER]) or ["."] * files.is_skill(".")


def cached_plugins(home: str) -> set[str]:
    """Return `plugin@marketplace` for each plugin in the agent's cache. Some may not be installed."""
    cache = f"{home}/plugins/cache"
    return {f"{plugin}@{market}" for market in names_in(cache) for plugin in names_in(f"{cache}/{market}")}
