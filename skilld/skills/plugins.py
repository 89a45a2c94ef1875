"""The agents' installed plugins. Each is a root that skilld only reads, and that comes after the others."""

import os
import re
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from skilld.agents import registry, title
from skilld.agents.model import Folders
from skilld.agents.plugins import FilesOnDisk, Plugin, PluginFormat, read_manifest, skill_folders
from skilld.agents.settings import names_in
from skilld.base.files import read_file, stamp_of
from skilld.base.hanging import RemoteMounts
from skilld.base.noting import note_content
from skilld.base.paths import RealPathCache, is_folder, real_path, within, within_any
from skilld.base.requests import PLUGIN
from skilld.config import Root
from skilld.skills import OverLimitError, Source
from skilld.skills.readings import Reader
from skilld.skills.scan import RootScan, source_of

_PLUGIN_VARIABLE = rb"\b(?:CLAUDE_)?PLUGIN_(?:ROOT|DATA)\b|(?<=\$\{)extensionPath\b"
_MOST_BYTES = 1 << 20


class InstalledPlugin(NamedTuple):
    """One plugin of one agent, with its skills."""

    agent: str
    plugin: Plugin
    form: PluginFormat
    root: Root
    sources: tuple[Source, ...]
    prefix: str  # the name in its manifest
    version: str | None

    @property
    def name(self) -> str:
        return self.root.plugin

    @property
    def is_on(self) -> bool:
        return bool(self.plugin.enabled)

    @property
    def where_text(self) -> str:
        if self.plugin.enabled is None:
            return f"only in some projects of {self.agent}"
        return f"only in {self.agent}" if self.is_on else f"off in {self.agent}"

    @property
    def title(self) -> str:
        return f"{title(self.agent)}'s plugin {self.name} {self.version or ''}".rstrip()

    @property
    def installed_at(self) -> float:
        """When the agent last installed or upgraded it, as that rewrites these files. It is 0 if unknown."""
        times = [0.0]
        for path in (*(f"{self.root.path}/{name}" for name in self.form.manifests), *self.plugin.watched):
            with suppress(OSError):
                times.append(os.stat(path).st_ctime)
        return max(each for each in times if each <= time.time())

    @property
    def categories(self) -> tuple[str, ...]:
        """The real folders that hold its skills, and those that the skills may share, such as `_shared`."""
        top = real_path(self.root.path)
        parents = {source.parent_folders[0] for source in self.sources}
        beside = (
            f"{files.top}/{name}"
            for files in map(FilesOnDisk, parents)
            for name in (files.names_in(".") if within(files.top, top) else ())
            if not (name.startswith(".") or files.is_skill(name) or os.path.islink(f"{files.top}/{name}"))
        )
        return tuple(sorted({*parents, *beside}))

    @property
    def commands(self) -> list[str]:
        """The files of its commands. They are no skills, but take room in the same list."""
        names = names_in(f"{self.root.path}/commands") if self.form.is_claudes else ()
        return [f"{self.root.path}/commands/{name}" for name in names if name.endswith(".md")]

    def listed_commands(self) -> dict[str, tuple[str, str]]:
        """Return the name and the description of each command that the model is told of, by its file."""
        from skilld.skills.frontmatter import read_frontmatter  # a pass saves this import

        listed = {}
        for file in self.commands:
            with suppress(OSError, OverLimitError):
                if not (front := read_frontmatter(read_file(file, _MOST_BYTES))).is_manual:
                    name = os.path.basename(file).removesuffix(".md")
                    listed[file] = self.listed_as(name), front.text("description")
        return listed

    def listed_as(self, name: str) -> str:
        """Return the name by which the agent knows a skill of this plugin."""
        return f"{self.prefix}:{name}" if self.form.prefixes else name

    def needs(self, source: Source) -> list[str]:
        """Return what a skill uses of the plugin, and so lacks in another agent.

        That is each variable which only the plugin's agent sets, and the hooks if one names the skill.
        """
        texts = (text for text in _texts(source.path) if b"PLUGIN_" in text or b"extensionPath" in text)
        found = {each.decode() for text in texts for each in re.findall(_PLUGIN_VARIABLE, text)}
        names = (f"/{os.path.basename(source.path)}/", f"{self.prefix}:{source.name}")
        mention = re.compile(os.fsencode("|".join(map(re.escape, names))) + rb"(?:(?<=/)|(?![\w-]))")
        is_hooked = any(map(mention.search, _texts(f"{self.root.path}/hooks")))
        return [*(f"${{{name}}}" for name in sorted(found)), *["the plugin's hooks"] * is_hooked]


def _texts(top: str) -> Iterator[bytes]:
    for folder, folders, names in os.walk(top):
        folders[:] = (name for name in folders if name not in (".git", "node_modules"))
        for name in names:
            with suppress(OSError):
                yield read_file(f"{folder}/{name}", _MOST_BYTES)


class Plugins:
    """The installed plugins of the agents that are served."""

    def __init__(self, installed: Collection[InstalledPlugin] = (), caches: Collection[str] = ()) -> None:
        self.installed = installed
        self._caches = caches  # the real paths of the folders in which the agents keep their plugins

    def replaced(self, place: str, since: float) -> bool:
        """Tell whether this real path is a plugin's, which was upgraded or removed after that time."""
        is_cached = within_any(place, self._caches)
        holders = [
            each
            for each in self.installed
            if within(place, real_path(each.root.path))
            # A plugin in a folder of the user's has only its folders of skills there.
            if is_cached or within_any(place, each.categories)
        ]
        return any(each.installed_at > since for each in holders) if holders else is_cached

    @property
    def roots(self) -> list[Root]:
        return [each.root for each in self.installed if each.sources]

    def loaded_by(self, agent: str) -> list[InstalledPlugin]:
        return [each for each in self.installed if each.agent == agent and each.is_on]

    def needs(self, source: Source) -> list[str]:
        return plugin.needs(source) if (plugin := self.of(source)) else []

    def records(self, agents: Mapping[str, Folders], shared: Collection[str]) -> list[str]:
        """Return the paths that change when a shared plugin is installed, upgraded or switched."""
        forms = {folders.home: registry()[agent].plugin_format for agent, folders in agents.items() if shared}
        return [
            *(f"{home}/{name}" for home, form in forms.items() if form for name in form.records),
            *(path for each in self.installed if each.name in shared for path in each.plugin.watched),
        ]

    def called(self, name: str) -> list[InstalledPlugin]:
        return [each for each in self.installed if each.name == name]

    def of(self, source: Source) -> InstalledPlugin | None:
        return next((each for each in self.installed if each.root is source.root), None)

    def owners(self, source: Source) -> tuple[str, ...]:
        """Return the agents that have a skill of this name from a plugin of their own."""
        return tuple(self._owners.get(source.name.casefold(), ()))

    @cached_property
    def _owners(self) -> dict[str, dict[str, None]]:
        owners: dict[str, dict[str, None]] = {}
        for each in self.installed:
            for source in each.sources if each.is_on else ():
                owners.setdefault(source.name.casefold(), {})[each.agent] = None
        return owners

    def others(self, sources: Iterable[Source]) -> dict[Source, InstalledPlugin]:
        """Return the skills that are not among these. Where plugins share a folder, one that is on counts."""
        taken = {source.path for source in sources} if self.installed else set()
        others: dict[Source, InstalledPlugin] = {}
        for each in sorted(self.installed, key=lambda each: not each.is_on):
            others |= {source: each for source in each.sources if source.path not in taken}
            taken.update(source.path for source in each.sources)
        return others

    def shared_scans(self, shared: Collection[str], scans: Collection[RootScan]) -> Iterator[RootScan]:
        """Yield a scan for each shared plugin that is on, to follow the scans of the config's roots.

        If several agents have the plugin, each skill comes from the first. A root keeps its own folders.
        """
        plugins = [each for each in self.installed if each.is_on and each.name in shared]
        reals = {source.real for scan in scans for source in scan.sources} if plugins else set()
        names: set[tuple[str, str]] = set()
        for each in plugins:
            sources = tuple(
                source
                for source in each.sources
                if source.real not in reals and (each.name, source.name) not in names
            )
            reals.update(source.real for source in sources)
            names.update((each.name, source.name) for source in sources)
            yield RootScan(
                root=each.root,
                real=real_path(each.root.path),
                failure=None,
                sources=sources,
                unread=frozenset(),
                maybe_unmounted=frozenset(),
                categories=each.categories,
                via_links=frozenset(),
                linked_paths=tuple(real_path(f"{each.root.path}/{name}") for name in each.form.manifests),
                problems=(),
            )


def read_plugins(agents: Mapping[str, Folders], reader: Reader, mounts: RemoteMounts) -> Plugins:
    """Read these agents' plugins. For an agent that has none, this only looks for one file."""
    installed, caches = [], []
    for agent, folders in agents.items():
        form = registry()[agent].plugin_format
        if form and stamp_of(f"{folders.home}/{form.records[0]}"):
            caches.append(real_path(f"{folders.home}/{form.folder}"))
            for plugin in registry()[agent].plugins(folders):
                path = plugin.path if plugin.installed else None
                if path and "\0" not in path and not mounts.hung_on_way_to(path) and is_folder(path):
                    installed.append(_read(agent, plugin, form, os.path.normpath(path), reader))
    return Plugins(installed, caches)


def _read(agent: str, plugin: Plugin, form: PluginFormat, top: str, reader: Reader) -> InstalledPlugin:
    root, manifest = Root(PLUGIN + plugin.name.casefold(), top), read_manifest(top, form)
    sources: dict[str, Source] = {}
    real_of = RealPathCache().real
    for folder in skill_folders(FilesOnDisk(top), form, manifest, plugin.entry):
        path = os.path.normpath(f"{top}/{folder}")
        note_content(f"{path}/SKILL.md")
        with suppress(OSError):
            reading = reader.readings.get(path) or reader.read(path, os.stat(f"{path}/SKILL.md"), root.name)
            if reading and not reading.refusal and (real := real_of(path)) not in sources:
                parent = real_of(os.path.dirname(path))
                sources[real] = source_of(reading, root, path, real, (parent, parent))
    prefix, version = (
        each if isinstance(each, str) else None for each in map(manifest.get, ("name", "version"))
    )
    return InstalledPlugin(agent, plugin, form, root, tuple(sources.values()), prefix or plugin.name, version)
