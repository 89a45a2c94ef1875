"""Opens each source once, lists what it offers, and takes single skills out of it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import NamedTuple, TypeVar

import skilld
from skilld.agents.plugins import MarketEntry
from skilld.base.addresses import without_credentials
from skilld.base.parallel import in_parallel
from skilld.base.paths import real_path
from skilld.base.problems import Remedy, SkilldError, attempt
from skilld.base.requests import Install
from skilld.journal.steps import Provenance
from skilld.library.fetching.address import RememberedAddresses
from skilld.library.fetching.extracting import (
    SkillFiles,
    list_skill,
    remove_private_files,
    unmet_needs,
    write_skill,
)
from skilld.library.fetching.git_tree import Remote
from skilld.library.fetching.offers import Offer, OfferFinder, describe, skill_folders
from skilld.library.fetching.site import SITE, Site, download_skill, market_offers
from skilld.library.fetching.tree import (
    ArchiveTree,
    FolderTree,
    LeavesUpstreamError,
    Node,
    NodeKind,
    UpstreamTree,
    unpack_archive,
)
from skilld.library.fetching.web import HttpClient, Meter
from skilld.operations.operation import LibraryContext
from skilld.skills.frontmatter import give_name
from skilld.skills.lock_file import BUNDLED, LIBRARY, LockFileEntry, Origin, is_only_installed
from skilld.skills.sources import effective_or_first

DEFAULT_TIMEOUT = 120.0
_MOST_AT_ONCE = 8
_SUPPORTED = ("git", "folder", "archive", SITE, "supermarket", BUNDLED, LIBRARY)
T = TypeVar("T")


class OpenedFolder(NamedTuple):
    """The folder that an origin names, in its source."""

    tree: UpstreamTree
    folder: str
    origin: Origin  # with its commit


class FetchedSkill(NamedTuple):
    """One skill in a scratch folder."""

    folder: str
    entry: LockFileEntry  # as the lock file will have it
    lacks: tuple[str, ...]  # a sentence for each thing that it needs and will not have
    provenance: Provenance


class NoSuchFolderError(SkilldError):
    """The source could be read, and it does not have the folder."""

    def __init__(self, origin: Origin) -> None:
        shown = without_credentials(origin.source)
        remedy = "Check the path. To name a skill instead, put a space before its name."
        super().__init__("no-such-folder", shown, f"{shown} has no folder {origin.path}.", remedy)


class Fetcher:
    """Fetches sources into the scratch folder for one command, and remembers what it has fetched."""

    def __init__(self, context: LibraryContext, timeout: float, meter: Meter | None) -> None:
        self.context = context
        self._timeout = timeout
        self._free_meter = meter  # None while it shows a bar
        self._web = HttpClient(timeout, self._meter)
        self.addresses = RememberedAddresses(context.places)
        self._remotes: dict[str, Remote] = {}  # by URL
        self._sites: dict[str, Site] = {}  # by URL
        self._folders: dict[tuple[str, str], FolderTree] = {}
        self._archives: dict[tuple[str, str | None], ArchiveTree] = {}  # by path or URL, and checked digest

    @contextmanager
    def _meter(self, label: str) -> Iterator[Callable[[int, int | None], None]]:
        """Show a progress bar, unless one is shown already."""
        meter, self._free_meter = self._free_meter, None
        try:
            with meter(label) if meter else nullcontext(lambda *_: None) as show:
                yield show
        finally:
            self._free_meter = self._free_meter or meter

    def side_by_side(self, label: str, jobs: Sequence[Callable[[], T]]) -> list[T | SkilldError]:
        """Run jobs that fetch, several at a time, and return the result or the failure of each."""
        with (
            self._meter(label),
            in_parallel([partial(attempt, job) for job in jobs], _MOST_AT_ONCE) as futures,
        ):
            pass
        return [future.result() for future in futures]

    def remote(self, url: str) -> Remote:
        """Return the repository at this URL, of which nothing may have been fetched yet."""
        if url not in self._remotes:
            remote = Remote(self.context.new_folder(), os.path.expanduser(url), self._timeout)
            self._remotes.setdefault(url, remote)
        return self._remotes[url]

    def site(self, url: str) -> Site:
        return self._sites.setdefault(url, Site(self._web, url))

    def skill_paths(self, origin: Origin) -> list[str]:
        """Return the path of each skill in the whole of a source. No SKILL.md is downloaded for it."""
        top = origin._replace(path="")
        if origin.kind == SITE:
            return [offer.origin.path for offer in self.browse(top)]
        return skill_folders(self.open(top).tree, "")

    def browse(self, origin: Origin, word: str = "", names: Sequence[str] = ()) -> list[Offer]:
        """Return the source's offers, with a marketplace's own first.

        `word` narrows a Supermarket's answer. If each of the `names` is that of a folder or a plugin, only
        those offers are returned, which saves downloading the SKILL.md of every other.
        """
        if origin.kind == "supermarket":
            return market_offers(self._web, origin, word)
        if origin.kind == SITE:
            return self.site(origin.source).offers(origin)
        label = f"Fetching {without_credentials(origin.source)}"
        with self._meter(label) if origin.kind == "git" else nullcontext():  # a download has its own bar
            tree, folder, origin = self.open(origin)
            offers = OfferFinder(tree, origin, folder).offers()
            if names and all(any(_is_meant(each, name) for each in offers) for name in names):
                offers = [each for each in offers if any(_is_meant(each, name) for name in names)]
            return describe(tree, offers)

    def plugin_skills(self, plugin: Offer) -> list[Offer]:
        """Fetch a plugin that lies outside its marketplace, and return its offers."""
        tree, folder, origin = self.open(plugin.origin)
        finder = OfferFinder(tree, origin, folder)
        return describe(tree, list(finder.plugin_offers(plugin.name, folder, MarketEntry(plugin.listed))))

    def take(self, origin: Origin) -> FetchedSkill:
        """Copy one skill to a scratch folder."""
        opened = self.open(origin)
        origin = opened.origin._replace(source=without_credentials(origin.source))
        provenance = Provenance.OTHER if self._is_somebody_elses(origin) else Provenance.OWN
        folder = self.context.new_folder("skill")
        files = write_skill(opened.tree, opened.folder, folder, str(origin))
        lacks = list(files.lacks)
        if provenance is Provenance.OWN and self.context.shared.around(self.context.in_destination("")):
            lacks += remove_private_files(opened.tree, opened.folder, files, folder)
        if origin.installed_as:
            give_name(folder, origin.installed_as)
        entry = LockFileEntry.of(origin, folder)
        return FetchedSkill(folder, entry, (*lacks, *unmet_needs(folder)), provenance)

    def _is_somebody_elses(self, origin: Origin) -> bool:
        """Tell whether a skill comes from another machine, directly or unedited by way of the library."""
        if origin.kind == LIBRARY and (library := self.context.own_library):
            source = effective_or_first(library.sources.called(origin.source))
            installed = library.origins.installed_for(source)
            return bool(installed and installed.origin.is_remote and is_only_installed(source, installed))
        return origin.is_remote or origin.kind == BUNDLED

    def take_each(self, origins: Sequence[Origin]) -> list[FetchedSkill | SkilldError]:
        """Take many skills, with one request for the files of each commit, and the sources side by side."""
        taken: dict[Origin, FetchedSkill | SkilldError] = {}

        def take_from(source: str) -> None:
            self.prefetch(group := [origin for origin in origins if origin.source == source])
            taken.update({origin: attempt(partial(self.take, origin)) for origin in group})

        self.side_by_side("Fetching", [partial(take_from, each) for each in {one.source for one in origins}])
        return [taken[origin] for origin in origins]

    def prefetch(self, origins: Iterable[Origin]) -> None:
        """Download the files of these skills in one request for each commit. `take` reports what fails."""
        files: dict[UpstreamTree, list[Node]] = {}
        for origin in origins:
            if origin.kind == "git":
                with suppress(SkilldError):
                    opened = self.open(origin)
                    files.setdefault(opened.tree, []).extend(self.list_files(opened).nodes.values())
        for tree, nodes in files.items():
            with suppress(SkilldError):
                tree.prefetch(nodes)

    def list_files(self, opened: OpenedFolder) -> SkillFiles:
        """List what `take` would write."""
        return list_skill(opened.tree, opened.folder, str(opened.origin))

    def open(self, origin: Origin) -> OpenedFolder:
        """Return the folder that an origin names. Raise NoSuchFolderError if the source lacks it."""
        shown = without_credentials(origin.source)
        if origin.kind not in _SUPPORTED:
            message = f"skilld does not install from {origin.kind} ({shown})."
            raise SkilldError("bad-source", shown, message, "Fetch it yourself, and name its folder.")
        try:
            if ".." in origin.path.split("/") or origin.path.startswith("/") or "\0" in origin.path + shown:
                raise LeavesUpstreamError(origin.path)
            if origin.kind in (SITE, "supermarket"):
                if downloaded := self._download_skill(origin):
                    return OpenedFolder(*downloaded, origin)
                raise NoSuchFolderError(origin)
            tree, origin = self._tree_of(origin)
            target = tree.resolve(origin.path)
        except LeavesUpstreamError:
            message = f"The path {origin.path} leaves {shown}."
            raise SkilldError("unsafe-source", shown, message, "Name a folder inside it.") from None
        if target.node is None or target.node.kind not in (NodeKind.FOLDER, NodeKind.SUBMODULE):
            raise NoSuchFolderError(origin)
        return OpenedFolder(tree, target.path, origin)

    def _download_skill(self, origin: Origin) -> tuple[UpstreamTree, str] | None:
        if origin.kind == SITE:
            return self.site(origin.source).download(origin.path, self.context.new_folder(), self._archive)
        return download_skill(self._web, origin, self._archive)

    def _tree_of(self, origin: Origin) -> tuple[UpstreamTree, Origin]:
        """Return the whole of a source, and the origin with its commit."""
        if origin.kind == "git":
            tree = self.remote(origin.source).tree(origin.commit or origin.ref)
            return tree, origin._replace(commit=tree.commit)
        if origin.kind == "archive":
            if (address := self.addresses.whole(origin)) is None:
                message = f"The lock file lacks the query of {origin.short}, as it may be a secret."
                remedy = Remedy("Give this machine the whole address", Install("ADDRESS", ("NAME",)))
                raise SkilldError("fetch-failed", origin.short, message, remedy)
            return self._archive(address, None), self.addresses.identified(origin)
        if origin.kind == BUNDLED:
            return FolderTree(os.path.join(os.path.dirname(skilld.__file__), BUNDLED)), origin
        if origin.kind == LIBRARY:
            return FolderTree(self._own_skill(origin.source)), origin
        if not os.path.isdir(top := os.path.expanduser(origin.source)):
            raise SkilldError(
                "no-such-folder", origin.source, f"{origin.source} is not there.", "Check the path."
            )
        # Each skill would list the same folders again, though only a path through a link needs its own tree.
        has_link = real_path(f"{top}/{origin.path}") != os.path.normpath(f"{real_path(top)}/{origin.path}")
        key = top, origin.path if has_link else ""
        return self._folders.setdefault(key, FolderTree(*key)), origin

    def _own_skill(self, name: str) -> str:
        """Return the real folder of the skill that has this name in the user's library."""
        assert self.context.own_library is not None
        return effective_or_first(self.context.own_library.sources.called(name)).real

    def _archive(self, address: str, digest: str | None) -> ArchiveTree:
        """Download and read the archive, unless that is done. Raise if it lacks the given SHA-256."""
        if (address, digest) not in self._archives:
            file = os.path.expanduser(address)
            if re.match("https?://", address):
                file = self.context.new_folder("archive")
                with open(file, "x+b") as download:
                    self._web.download(address, download, digest)
            tree = ArchiveTree(self.context.new_folder(), without_credentials(address))
            unpack_archive(file, tree)
            self._archives[address, digest] = tree
        return self._archives[address, digest]


def _is_meant(offer: Offer, name: str) -> bool:
    return offer.is_called(name) or offer.plugin == name.removeprefix("plugin:")
