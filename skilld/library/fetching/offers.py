"""Finds the skills that an origin offers, by its Claude marketplace or by searching its folders."""

import json
import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from skilld.agents import plugins
from skilld.agents.plugins import (
    CLAUDE_FORMAT,
    CLAUDE_MANIFEST,
    MARKETPLACE,
    MarketEntry,
    listed_paths,
    market_entry,
)
from skilld.agents.settings import items, table
from skilld.base.addresses import without_credentials
from skilld.base.files import read_file
from skilld.base.paths import LOCK_FILE
from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.requests import Install
from skilld.base.text import decode, one_line
from skilld.library.fetching.extracting import submodule_url
from skilld.library.fetching.tree import LeavesUpstreamError, NodeKind, UpstreamTree, join, lies_in
from skilld.skills import MOST_SKILL_FILE_BYTES, SKILL_FILE, is_plain
from skilld.skills.frontmatter import OverLimitError, read_frontmatter
from skilld.skills.lock_file import Origin

_MOST_DEPTH = 8
_MOST_FOLDERS = 25_000
_PROJECT_SKILL = re.compile(r"(?:(.*?)/)?\.[^/]+/(?:[^/]+/)?skills/")  # such as .agents/skills/NAME
_TEST_FOLDERS = frozenset(
    ("test", "tests", "__tests__", "fixtures", "__fixtures__", "test-fixtures", "testdata")
)


class Offer(NamedTuple):
    """A skill that a source has, or a part of the source whose skills are not known yet."""

    name: str  # its folder's name, until `describe` has read its SKILL.md
    folder: str  # its folder's name in the source
    origin: Origin
    description: str = ""
    plugin: str = ""  # the plugin that it belongs to
    tags: tuple[str, ...] = ()
    withheld: str = ""  # why `--all` leaves it out, if it does
    unfetched: bool = False  # it is a plugin in another repository
    listed: tuple[str, ...] = ()  # the paths of such a plugin's skills, if its marketplace names them
    fault: SkilldError | None = None  # why it cannot be installed

    @property
    def is_skill(self) -> bool:
        return not (self.unfetched or self.fault)

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.folder.casefold())


def identify(skill: str, folder: str) -> tuple[str, str]:
    """Return a fetched skill's name, and its folder's name in the managed root.

    `skill` is its local path, and `folder` is its folder's name in the upstream.
    """
    try:
        front = read_frontmatter(read_file(f"{skill}/{SKILL_FILE}", MOST_SKILL_FILE_BYTES))
    except (OverLimitError, OSError) as failure:
        fault = failure if isinstance(failure, OverLimitError) else f"it has no {SKILL_FILE} that can be read"
        raise SkilldError(
            "bad-skill", folder, f"{folder} cannot be installed: {fault}.", "Tell its author."
        ) from failure
    name = one_line(front.text("name")) or folder
    for place in (name, folder):
        if is_plain(place) and place.casefold() not in (LOCK_FILE, "node_modules", SKILL_FILE.casefold()):
            return name, place
    rule = "A skill's folder has only letters, digits and ._+- in its name, and no . or - at its start."
    raise SkilldError("bad-name", name, f"{name} has no name that a folder can take.", rule)


def is_skill_folder(tree: UpstreamTree, folder: str) -> bool:
    """Tell whether a folder has a SKILL.md of its own."""
    node = tree.children(folder).get(SKILL_FILE)
    if node is None or node.kind is not NodeKind.LINK:
        return node is not None and node.kind is NodeKind.FILE
    try:
        target = tree.resolve(join(folder, SKILL_FILE))
    except LeavesUpstreamError:
        return False
    # Repositories mirror their skills and commands for each agent, as in `.gemini`, with a link as the file.
    looks_like_mirror = os.path.basename(target.path) == SKILL_FILE or "/." in f"/{folder}"
    is_mirror = looks_like_mirror and not lies_in(target.path, folder)
    return target.node is not None and target.node.kind is NodeKind.FILE and not is_mirror


def walk_to_skills(tree: UpstreamTree, top: str) -> Iterator[tuple[str, NodeKind]]:
    """Yield each skill's folder at or below `top`, and each submodule and link that lies outside the skills.

    A file such as `skill.md`, which stands where a SKILL.md should, is yielded too. It looks in dot-folders,
    such as `skills/.curated`. It does not follow links.
    """
    waiting = deque([(top, 0)])
    for _ in range(_MOST_FOLDERS):
        if not waiting:
            return
        folder, depth = waiting.popleft()
        try:
            children = tree.children(folder)
        except PermissionError:
            continue
        if is_skill_folder(tree, folder):
            yield folder, NodeKind.FOLDER
        elif SKILL_FILE not in children:
            misnamed = (name for name in children if name.lower() == SKILL_FILE.lower())
            yield from ((join(folder, name), NodeKind.FILE) for name in misnamed)
        if (SKILL_FILE in children and depth) or depth >= _MOST_DEPTH:
            continue
        for name, node in children.items():
            if node.kind is NodeKind.FOLDER and name not in (".git", "node_modules"):
                waiting.append((join(folder, name), depth + 1))
            elif node.kind in (NodeKind.SUBMODULE, NodeKind.LINK):
                yield join(folder, name), node.kind


def skill_folders(tree: UpstreamTree, top: str) -> list[str]:
    """Return each skill's folder at or below `top`, with the shallow and visible ones first."""
    folders = (path for path, kind in walk_to_skills(tree, top) if kind is NodeKind.FOLDER)
    return sorted(folders, key=lambda path: ("/." in f"/{path}"[len(top) :], path.count("/"), path))


def offer_at(origin: Origin, path: str, top: str, top_name: str, plugin: str = "") -> Offer:
    """Return the offer for the skill at `path`, which a search of `top` has found.

    `top_name` is the folder name for a skill at the very top of the upstream.
    """
    name = os.path.basename(path) or top_name
    categories = path[len(top) :].strip("/").split("/")[:-1]
    # Below `skills`, a folder called `test` is a category of skills about testing.
    if "skills" in categories[:1] and _TEST_FOLDERS.intersection(categories) <= {"test", "tests"}:
        categories = []
    withheld = "" if _TEST_FOLDERS.isdisjoint(categories) else "test data"
    return Offer(name=name, folder=name, origin=origin._replace(path=path), plugin=plugin, withheld=withheld)


def describe(tree: UpstreamTree, offers: Sequence[Offer]) -> list[Offer]:
    """Return the offers with what the SKILL.md of each says. Those files are downloaded in one request."""
    files = {
        offer.origin.path: node
        for offer in offers
        if offer.is_skill and (node := tree.find(join(offer.origin.path, SKILL_FILE)))
    }
    texts = (file.read(MOST_SKILL_FILE_BYTES) for file in tree.open_files([*files.values()]))
    text_by_path = dict(zip(files, texts, strict=True))
    return [_described(each, text_by_path[each.origin.path]) if each.is_skill else each for each in offers]


def _described(offer: Offer, data: bytes) -> Offer:
    try:
        front = read_frontmatter(data)
    except OverLimitError:
        return offer  # it is refused, with the reason, if it is taken
    # Frontmatter that is not valid YAML has the whole mapping as one text.
    is_internal = front.inner_text(
        "metadata", "internal"
    ).lower() == "true" or "internal: true" in front.text("metadata")
    return offer._replace(
        name=one_line(front.text("name")) or offer.folder,
        description=front.text("description"),
        withheld="marked internal" if is_internal else offer.withheld,
    )


_MOST_MANIFEST_BYTES = 16 << 20


def github_url(repository: str) -> str:
    """Return the git URL for OWNER/REPO."""
    return f"https://github.com/{repository.removesuffix('.git')}.git"


class _PluginInTree(NamedTuple):
    """The `PluginFiles` of a plugin in an upstream. Links are followed as long as they stay in that."""

    tree: UpstreamTree
    top: str

    def real(self, folder: str) -> str | None:
        try:
            return self.tree.resolve(join(self.top, folder)).path
        except LeavesUpstreamError:
            return None

    def is_skill(self, folder: str) -> bool:
        return (real := self.real(folder)) is not None and is_skill_folder(self.tree, real)

    def names_in(self, folder: str) -> list[str]:
        return [] if (real := self.real(folder)) is None else list(self.tree.children(real))


class OfferFinder:
    """Finds the offers in the folder `top` of a source. It reads the manifests, and no SKILL.md."""

    def __init__(self, tree: UpstreamTree, origin: Origin, top: str) -> None:
        self._tree = tree
        self._origin = origin
        self._top = top
        self._plugin_folders: set[str] = set()
        self._listing_folders: set[str] = set()  # of the plugins that list their skills

    def offers(self) -> list[Offer]:
        """Return every offer, with those that a plugin has first."""
        tree, inner = self._tree, list(self._tree.children(self._top))
        if len(inner) == 1 and tree.find(join(self._top, inner[0], ".claude-plugin")):
            self._top = join(self._top, inner[0])  # as a forge packs an archive
        offers = list(self._marketplace_offers())
        if not offers and tree.find(join(self._top, CLAUDE_MANIFEST)):
            offers = list(self.plugin_offers("", self._top, MarketEntry()))
        in_plugins = {offer.origin.path for offer in offers if offer.is_skill}
        is_published, paths = bool(offers), skill_folders(tree, self._top)
        for path in paths:
            if path not in in_plugins:
                offer = offer_at(self._origin, path, self._top, self._top_name)
                if self._is_for_contributors(path, paths, is_published):
                    offer = offer._replace(withheld="for the source's contributors")
                if any(lies_in(path, folder) for folder in self._listing_folders):
                    offer = offer._replace(withheld=offer.withheld or "not listed by its plugin")
                offers.append(offer)
        return [*offers, *self._near_misses()]

    def _is_for_contributors(self, path: str, paths: Sequence[str], has_plugins: bool) -> bool:
        """Tell whether a skill lies where an agent reads a project's own, in one that publishes others."""
        if not (match := _PROJECT_SKILL.match(path[len(self._top) :].lstrip("/"))):
            return False
        published = join(self._top, match[1], "skills")
        return (has_plugins and not match[1]) or any(lies_in(each, published) for each in paths)

    @property
    def _top_name(self) -> str:
        """The folder name for a skill at the top of the source: the last part of the address."""
        name = re.split("[/:]", self._origin.source.partition("?")[0].rstrip("/"))[-1]
        return re.sub(r"(?:\.tar)?\.(?:git|zip|skill|tar|tgz|gz|bz2|xz)$", "", name)

    def _marketplace_offers(self) -> Iterator[Offer]:
        """Yield the offers of each plugin in the marketplace. A plugin that lies elsewhere is one offer."""
        try:
            manifest = self._read_manifest(join(self._top, MARKETPLACE))
        except SkilldError as failure:
            yield self._faulty("marketplace.json", failure)
            return
        rows = [plugin for plugin in items(manifest, "plugins") if isinstance(plugin, dict)]
        base = table(manifest, "metadata").get("pluginRoot") or "."
        folders = {
            upstream: os.path.join(self._top, upstream if upstream.startswith(".") else f"{base}/{upstream}")
            for plugin in rows
            if isinstance(upstream := plugin.get("source"), str)
        }
        manifests = (self._tree.find(f"{folder}/{CLAUDE_MANIFEST}") for folder in folders.values())
        self._tree.prefetch(filter(None, manifests))
        for plugin in rows:
            name, upstream = str(plugin.get("name")), plugin.get("source")
            if isinstance(upstream, str):
                yield from self.plugin_offers(name, folders[upstream], market_entry(plugin, upstream))
            elif isinstance(upstream, dict):
                yield Offer(
                    name=name,
                    folder=name,
                    origin=_remote_plugin_origin(upstream, self._origin),
                    description=str(plugin.get("description") or ""),
                    plugin=name,
                    unfetched=True,
                    listed=listed_paths(plugin),
                )

    def plugin_offers(self, name: str, folder: str, entry: MarketEntry) -> Iterator[Offer]:
        """Yield the skills that Claude loads from the plugin in this folder, or else all that it holds."""
        try:
            folder = self._folder_at(folder, name)
            manifest = self._read_manifest(join(folder, CLAUDE_MANIFEST))
        except SkilldError as failure:
            yield self._faulty(name or "plugin.json", failure)
            return
        name = name or (str(manifest.get("name") or "") if isinstance(manifest, dict) else "")
        self._plugin_folders.add(folder)
        if listed := (*entry.listed, *listed_paths(manifest)):
            self._listing_folders.add(folder)
        checked = (attempt(partial(self._folder_at, os.path.join(folder, path), name)) for path in listed)
        yield from (self._faulty(name, each) for each in checked if isinstance(each, SkilldError))
        files = _PluginInTree(self._tree, folder)
        loaded = [
            files.real(path) or "" for path in plugins.skill_folders(files, CLAUDE_FORMAT, manifest, entry)
        ]
        for skill in dict.fromkeys(loaded if loaded or listed else skill_folders(self._tree, folder)):
            yield offer_at(self._origin, skill, skill if loaded else folder, self._top_name, name)

    def _folder_at(self, path: str, plugin: str) -> str:
        """Return the folder that a path in a manifest means. Raise if there is none."""
        shown = os.path.normpath(path.replace("\0", ""))
        try:
            if path.startswith("/") or "\0" in path:
                raise LeavesUpstreamError(path)
            target = self._tree.resolve(path.removesuffix("/SKILL.md"))
        except LeavesUpstreamError:
            raise self._invalid(f"Plugin {plugin} has a path that leaves its source, {shown}.") from None
        if target.node is None or target.node.kind not in (NodeKind.FOLDER, NodeKind.SUBMODULE):
            raise self._invalid(f"Plugin {plugin} names the folder {shown}, which its source lacks.")
        return target.path

    def _read_manifest(self, path: str) -> Any:
        """Return the content of a manifest, or None if there is none. Raise if it is not JSON."""
        if (data := self._tree.read(path, _MOST_MANIFEST_BYTES)) is None:
            return None
        try:
            manifest = json.loads(decode(data))
            json.dumps(manifest, ensure_ascii=False).encode()  # raises for a lone surrogate: no path has one
        except (ValueError, RecursionError) as failure:
            raise self._invalid(f"{path} is not valid JSON: {failure}.") from failure
        return manifest

    def _invalid(self, message: str) -> SkilldError:
        return SkilldError(
            "bad-marketplace", without_credentials(self._origin.source), message, "Tell its author."
        )

    def _faulty(self, name: str, fault: SkilldError) -> Offer:
        return Offer(name=name, folder=name, origin=self._origin, plugin=name, fault=fault)

    def _near_misses(self) -> Iterator[Offer]:
        """Yield an offer for each submodule and each misnamed file, which says why it cannot be installed."""
        top = self._tree.find(self._top)
        found = [(self._top, top.kind)] if top and top.kind is NodeKind.SUBMODULE else []
        for path, kind in found or walk_to_skills(self._tree, self._top):
            if kind is NodeKind.SUBMODULE:
                folder, fault = path, self._submodule_fault(path)
            elif kind is NodeKind.FILE:
                message = f"{path} is no skill, as its name is not exactly {SKILL_FILE}."
                folder = os.path.dirname(path)
                fault = SkilldError("bad-skill", path, message, "Rename the file, or tell its author.")
            else:
                continue
            # Elsewhere it is most likely something else, such as an editor's theme or a page about skills.
            is_meant = "skills" in folder.split("/")[-3:] or folder in self._plugin_folders
            offer = offer_at(self._origin, folder, self._top, self._top_name)
            yield offer._replace(fault=fault, withheld=offer.withheld if is_meant else "no skill")

    def _submodule_fault(self, path: str) -> SkilldError:
        url = without_credentials(submodule_url(self._tree, path) or "")
        if url.startswith("."):
            url = _relative_url(without_credentials(self._origin.source), url)
        message = f"{path} is a submodule, and skilld does not fetch those."
        remedy = Remedy("Install from its own repository", Install(url or "URL"))
        return SkilldError("submodule", path, message, remedy)


def _relative_url(repository: str, relative: str) -> str:
    """Return the address that a submodule's relative URL means."""
    for part in relative.split("/"):
        if part == "..":
            repository = repository.rstrip("/").rpartition("/")[0]
        elif part not in ("", "."):
            repository += f"/{part}"
    return repository


def _remote_plugin_origin(upstream: dict[str, Any], marketplace: Origin) -> Origin:
    """Return the origin of a plugin that lies outside the marketplace's own folder.

    If skilld cannot install from there, the origin's `kind` is a phrase for the message that says so.
    """
    kind = upstream.get("source")
    url = str(upstream.get("url") or upstream.get("repo") or upstream.get("package") or "")
    if kind not in ("github", "url", "git-subdir"):
        return Origin(kind=f"the plugin source `{kind}`", source=url)
    if re.fullmatch(r"[\w.-]+/[\w.-]+", url):
        url = github_url(url)
    # Somebody else's list must not reach into this machine's files.
    if _is_local(url) and marketplace.kind != "folder" and not _is_local(marketplace.source):
        return Origin(kind="a local path in a remote marketplace", source=url)
    path = str(upstream.get("path") or "").removeprefix("./").strip("/")
    ref = upstream.get("sha") or upstream.get("ref")
    return Origin(kind="git", source=url, path=path, ref=str(ref) if ref else None)


def _is_local(url: str) -> bool:
    return not re.match(r"(?:https?|ssh|git)://|[\w.@-]+:(?!//)", url)
