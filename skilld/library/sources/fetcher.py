"""Fetches each source once, lists what it offers, and takes single skills out of it."""

import os
import re
from collections.abc import Iterable, Sequence

import skilld
from skilld.agents.settings import items
from skilld.library.lockformat import Origin
from skilld.library.proposal import LibraryContext
from skilld.library.sources import repository
from skilld.library.sources.address import BUNDLED, parse_source
from skilld.library.sources.archives import unpack_archive
from skilld.library.sources.marketplace import MANIFEST, marketplace_offers
from skilld.library.sources.offers import Offer, offers_in
from skilld.library.sources.repository import without_credentials
from skilld.library.sources.unpack import Unpacker, copy_folder
from skilld.library.sources.web import HttpClient, Meter, fetch_error, market_listing, skill_url
from skilld.problems import SkilldError
from skilld.system.paths import within
from skilld.text import did_you_mean, join_words

DEFAULT_TIMEOUT = 120.0
_MOST_NAMED = 30
_SUPPORTED = ("git", "folder", "archive", "supermarket", BUNDLED)


class Fetcher:
    """Fetches sources into the scratch folder for one command, and remembers what it has fetched."""

    def __init__(self, context: LibraryContext, timeout: float, meter: Meter) -> None:
        self._context = context
        self._timeout = timeout
        self._meter = meter
        self._web = HttpClient(timeout, meter)
        # A URL with a ref or a commit -> the bare repository's folder, and the commit.
        self._repositories: dict[tuple[str, str | None], tuple[str, str]] = {}
        self._archives: dict[str, str] = {}  # a path or a URL -> the folder that it is unpacked in
        self.remarks: list[str] = []  # lines that tell the user which offers were not taken

    def locate(self, text: str, ref: str | None = None, path: str | None = None) -> Origin:
        """Return the origin for a catalog's name, or for any other source that the user has typed."""
        catalog = next((each for each in self._context.config.catalogs if each.name == text), None)
        if catalog is None:
            return parse_source(text, ref, path)
        return parse_source(catalog.source, ref, path, os.path.dirname(self._context.places.config))

    def browse(self, origin: Origin, word: str = "") -> list[Offer]:
        """Return the source's offers, with a marketplace's own first.

        `word` narrows a Supermarket's answer.
        """
        if origin.kind == "supermarket":
            return [
                Offer(
                    name=str(row.get("name") or row["id"]),
                    description=str(row.get("description") or ""),
                    folder=row["id"],
                    origin=origin._replace(path=row["id"]),
                    tags=tuple(map(str, items(row, "metadata.tags"))),
                )
                for row in market_listing(self._web, origin.source, word)
            ]
        top, origin = self._open(origin)
        inner = os.listdir(top)
        if len(inner) == 1 and os.path.isfile(f"{top}/{inner[0]}/{MANIFEST}"):  # as GitHub packs an archive
            top, origin = f"{top}/{inner[0]}", origin._replace(path=os.path.join(origin.path, inner[0]))
        offers = list(marketplace_offers(top, origin)) if os.path.isfile(f"{top}/{MANIFEST}") else []
        listed = {offer.origin for offer in offers}
        return [
            *offers,
            *(
                each
                for each in offers_in(top, origin, _default_folder_name(origin))
                if each.origin not in listed
            ),
        ]

    def _first_of_each_name(self, offers: Iterable[Offer]) -> list[Offer]:
        """Keep the first offer of each name, and add a remark for each other one."""
        unique: dict[str, Offer] = {}
        for offer in offers:
            first = unique.setdefault(offer.name.casefold(), offer)
            if first.origin != offer.origin:
                self.remarks.append(
                    f"{offer.name}: taken from {first.origin.path or '.'}, not {offer.origin.path}."
                )
        return list(unique.values())

    def _named(self, name: str, offers: Sequence[Offer], source: str) -> list[Offer]:
        """Return the skills with this name, or else those of the plugin with this name. Raise if none."""
        skills = [offer for offer in offers if offer.is_called(name) and not offer.unfetched]
        plugin = [offer for offer in offers if offer.plugin == name.removeprefix("plugin:")]
        if skills and len(plugin) > 1:
            self.remarks.append(
                f"{name} is a plugin too. For all its {len(plugin)} skills, name plugin:{name}."
            )
        if not (skills or plugin):
            remedy = did_you_mean(name, (offer.name for offer in offers), "Leave the name out to see them.")
            raise SkilldError("unknown-skill", name, f"{source} has no skill called {name}.", remedy)
        return skills or plugin

    def choose(self, origin: Origin, names: Sequence[str], everything: bool) -> list[Offer]:
        """Return the skills to install: those that are named, or else all that the source has.

        A name means a skill, or else a plugin. Of two skills with one name, the first in `browse` is taken.
        Raise if there are several skills, and neither `names` nor `everything` is given.
        """
        offers, source = self.browse(origin), without_credentials(origin.source)
        offered = list(dict.fromkeys(offer.name for offer in offers))
        if len(offered) > 1 and not (names or everything):
            shown = offered[:_MOST_NAMED]
            if len(offered) > _MOST_NAMED:
                shown.append("more")
            message = f"{source} offers {join_words(shown)}."
            raise SkilldError("choose", source, message, "Name those that you want, or add --all.")
        if names:
            offers = [offer for name in names for offer in self._named(name, offers, source)]
        skills = self._first_of_each_name(
            skill for offer in offers for skill in self._skills_of(offer, everything)
        )
        if not skills:
            raise SkilldError("choose", source, f"{source} offers no skills.", "Check the source.")
        return skills

    def _skills_of(self, offer: Offer, everything: bool) -> list[Offer]:
        """Return the offer itself, or for a plugin that lies elsewhere, fetch it and return its skills."""
        if not offer.unfetched:
            return [offer]
        if everything and offer.origin.kind not in _SUPPORTED:
            self.remarks.append(
                f"{offer.name}: passed over, as skilld does not install from {offer.origin.kind}."
            )
            return []
        return [each for each in self.browse(offer.origin) if not each.unfetched]

    def take(self, origin: Origin) -> tuple[str, Origin]:
        """Copy one skill to a scratch folder, with the safety checks of `Unpacker`.

        Return that folder, and the origin as the lock file will have it.
        """
        folder, origin = self._from_market(origin) if origin.kind == "supermarket" else self._open(origin)
        origin = origin._replace(source=without_credentials(origin.source))
        out = Unpacker(self._context.new_folder("skill"), str(origin))
        copy_folder(folder, out)
        return out.finish(), origin

    def take_latest(self, origin: Origin, name: str) -> tuple[str, Origin]:
        """Take the newest version of a skill.

        If its folder is gone, look for its name in the whole source.
        """
        origin = origin._replace(commit=None)
        try:
            return self.take(origin)
        except SkilldError as failure:
            offers = self.browse(origin._replace(path="")) if failure.problem.code == "no-such-folder" else []
            moved = next((offer for offer in offers if offer.is_called(name) and not offer.unfetched), None)
            if moved is None:
                raise
            return self.take(moved.origin)

    def _open(self, origin: Origin) -> tuple[str, Origin]:
        """Fetch the origin. Return the local folder for `origin.path`, and the origin with its commit."""
        shown = without_credentials(origin.source)
        if origin.kind not in _SUPPORTED:
            raise SkilldError(
                "bad-source",
                shown,
                f"skilld does not install from {origin.kind} ({shown}).",
                "Fetch it yourself, and name its folder.",
            )
        if (
            ".." in origin.path.split("/")
            or origin.path.startswith("/")
            or "\0" in origin.path + origin.source
        ):
            raise SkilldError(
                "unsafe-source", shown, f"The path {origin.path} leaves {shown}.", "Name a folder inside it."
            )
        if origin.kind == "git":
            store, commit = self._repository(origin)
            out = Unpacker(self._context.new_folder("tree"), str(origin._replace(source=shown)))
            if repository.write_tree(store, commit, origin.path, out):
                return out.finish(), origin._replace(commit=commit)
        else:
            top = os.path.realpath(self._top_of(origin))
            folder = os.path.realpath(f"{top}/{origin.path}")
            if os.path.isdir(folder) and (origin.kind == "folder" or within(folder, top)):
                return folder, origin
        message = f"{shown} has no folder {origin.path}." if origin.path else f"{shown} is not there."
        raise SkilldError("no-such-folder", shown, message, "Check the path.")

    def _repository(self, origin: Origin) -> tuple[str, str]:
        """Fetch the repository unless that is done, and return its folder and the commit."""
        ref = origin.commit or origin.ref
        key = origin.source, ref
        if key not in self._repositories:
            store = self._context.new_folder()
            with self._meter(f"Fetching {without_credentials(origin.source)}"):
                commit = repository.fetch(store, os.path.expanduser(origin.source), ref, self._timeout)
            self._repositories[key] = self._repositories[origin.source, commit] = store, commit
        return self._repositories[key]

    def _top_of(self, origin: Origin) -> str:
        """Return the local folder that holds the whole of a bundled, folder or archive source."""
        if origin.kind == BUNDLED:
            return os.path.join(os.path.dirname(skilld.__file__), BUNDLED)
        if origin.kind == "folder":
            return os.path.expanduser(origin.source)
        return self._archive(origin.source)

    def _archive(self, source: str) -> str:
        """Download and unpack the archive unless that is done, and return its folder."""
        if source not in self._archives:
            file = os.path.expanduser(source)
            if re.match("https?://", source):
                file = self._context.new_folder("archive")
                with open(file, "xb") as download:
                    self._web.download(source, download)
            out = Unpacker(self._context.new_folder("tree"), without_credentials(source))
            unpack_archive(file, out)
            self._archives[source] = out.finish()
        return self._archives[source]

    def _from_market(self, origin: Origin) -> tuple[str, Origin]:
        """Download one skill from a Supermarket, and return its folder and its origin."""
        url = skill_url(origin.source, origin.path)
        listed = items(self._web.json(url), "files")
        top = self._archive(f"{url}/download")
        folder = f"{top}/{origin.path}"
        # Its archives have no digest, and cut a path at 100 bytes, so the list of files is the only check.
        if (
            os.listdir(top) != [origin.path]
            or os.path.islink(folder)
            or not all(os.path.lexists(f"{folder}/{name}") for name in listed)
        ):
            raise fetch_error(f"{url}/download", "does not hold the files that the Supermarket lists")
        return folder, origin


def _default_folder_name(origin: Origin) -> str:
    """Return the folder name for a skill at the top of its source: the last part of the address."""
    name = os.path.basename((origin.path or origin.source.partition("?")[0]).rstrip("/"))
    return re.sub(r"(?:\.tar)?\.(?:git|zip|skill|tar|tgz|gz|bz2|xz)$", "", name)
