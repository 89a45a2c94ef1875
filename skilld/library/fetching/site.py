"""Lists and downloads the skills that a web server offers: by a `.well-known` index, or as a Supermarket.

It reads both versions of cloudflare/agent-skills-discovery-rfc, where a skill's path in an origin is its
name. In a Memoh Supermarket's first API the path is its id, and in the second REGISTRY/PACKAGE/SKILL.
"""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urljoin

from skilld.agents.settings import items, table
from skilld.base.addresses import without_credentials
from skilld.base.problems import SkilldError
from skilld.library.fetching.offers import Offer
from skilld.library.fetching.tree import FOLDER, ArchiveTree, UpstreamTree, join
from skilld.library.fetching.web import DownloadError, HttpClient
from skilld.skills import SKILL_FILE, is_plain
from skilld.skills.lock_file import Origin

SITE = "site"  # the kind of its origins
_INDEXES = (".well-known/agent-skills/index.json", ".well-known/skills/index.json")
_SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"  # the first version names none
_PAGE_SIZE = 100
_MOST_PAGES = 500
_ID_FIELDS = ("registry_id", "package_id", "skill_id")

# It takes a URL, and the SHA-256 that its bytes must have.
OpenArchive = Callable[[str, str | None], UpstreamTree]


class _Index(NamedTuple):
    url: str
    schema: object
    rows: dict[str, dict[str, Any]]  # by name


class Site:
    """One site. Its index is downloaded once."""

    def __init__(self, web: HttpClient, address: str) -> None:
        self._web = web
        self._address = address
        self._found: _Index | None = None
        self._downloaded: dict[str, ArchiveTree] = {}  # the skills that come file by file

    def has_index(self) -> bool:
        """Tell whether the site has an index. Raise if it does not answer at all."""
        self._found = self._found or self._find_index()
        return self._found is not None

    def _find_index(self) -> _Index | None:
        for path in _INDEXES:
            try:
                url, content = self._web.located_json(f"{self._address}/{path}")
            except DownloadError as failure:
                if failure.status is None:
                    raise
                continue
            if isinstance(rows := content.get("skills"), list):
                named = {str(row.get("name")): row for row in reversed(rows) if isinstance(row, dict)}
                return _Index(url, content.get("$schema"), dict(sorted(named.items())))
        return None

    @property
    def _index(self) -> _Index:
        if not self.has_index() or (index := self._found) is None:
            raise DownloadError(self._address, f"does not give an index of skills at {_INDEXES[0]}")
        if index.schema not in (None, _SCHEMA):
            shown = without_credentials(index.url)
            message = f"{shown} has the format {index.schema}, which skilld does not know."
            raise SkilldError("bad-source", shown, message, "Upgrade skilld.")
        return index

    def offers(self, origin: Origin) -> list[Offer]:
        return [
            Offer(
                name,
                name,
                origin._replace(path=name),
                str(row.get("description") or ""),
                fault=self._fault(name),
            )
            for name, row in self._index.rows.items()
            if origin.path in ("", name)
        ]

    def _fault(self, name: str) -> SkilldError | None:
        """Return why a skill of the index cannot be installed, if it cannot."""
        row = self._index.rows[name]
        if row.get("name") != name or not is_plain(name):
            cause = "its name is not a plain one"
        elif self._index.schema is None:
            cause = "" if SKILL_FILE in items(row, "files") else f"its files lack {SKILL_FILE}"
        elif row.get("type") not in ("skill-md", "archive"):
            cause = f"skilld does not know its type, {row.get('type')}"
        elif not re.fullmatch("sha256:[0-9a-f]{64}", str(row.get("digest"))):
            cause = "it has no SHA-256 digest"
        else:  # somebody else's list must not reach into this machine's files
            cause = "" if re.match("https?://", self._url_of(row)) else "it has no HTTP address"
        message = f"{name} in {without_credentials(self._index.url)} cannot be installed: {cause}."
        return SkilldError("bad-skill", name, message, "Tell its author.") if cause else None

    def _url_of(self, row: dict[str, Any]) -> str:
        try:
            return urljoin(self._index.url, row["url"]) if isinstance(row.get("url"), str) else ""
        except ValueError:
            return ""

    def download(self, name: str, scratch: str, open_archive: OpenArchive) -> tuple[UpstreamTree, str] | None:
        """Download one skill, and return its files and its folder in those. Return None if it is gone."""
        if (row := self._index.rows.get(name)) is None:
            return None
        if fault := self._fault(name):
            raise fault
        if self._index.schema is None:  # it lists each file, and no digests
            paths = dict.fromkeys(map(str, items(row, "files")))
            urls = {
                path: urljoin(self._index.url, quote(f"{name}/{path}", errors="replace")) for path in paths
            }
            digest = None
        else:
            urls, digest = {SKILL_FILE: self._url_of(row)}, row["digest"].removeprefix("sha256:")
        if name in self._downloaded:
            return self._downloaded[name], ""
        if digest and row["type"] == "archive":
            tree = open_archive(urls[SKILL_FILE], digest)
            top = tree.children("")  # some sites wrap the files in the skill's folder
            return tree, name if top == {name: FOLDER} else ""
        files = ArchiveTree(scratch, f"{name} in {without_credentials(self._index.url)}")
        for path, url in urls.items():
            files.checked_path(path)  # before it is asked for
            self._web.download(url, content := io.BytesIO(), digest)
            files.file(path, 0o644, content)
        return self._downloaded.setdefault(name, files), ""


def market_offers(web: HttpClient, origin: Origin, word: str) -> list[Offer]:
    """Return the skills that match the word. The server matches one piece of text, so it gets one word."""
    return [
        Offer(
            name=str(row.get("name") or path.rpartition("/")[2]),
            folder=path.rpartition("/")[2],
            origin=origin._replace(path=path),
            description=str(row.get("description") or ""),
            plugin=str(row.get("package_id") or ""),
            tags=tuple(map(str, (*items(row, "metadata.tags"), *items(row, "tags")))),
        )
        for path, row in _listing(web, origin.source, word)
    ]


def _listing(web: HttpClient, market: str, word: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the path and the row of each skill, page by page."""
    url = f"{market.rstrip('/')}/api/skills"
    seen: set[str] = set()
    search = {"q": word} if word else {}
    for number in range(1, _MOST_PAGES + 1):
        query = urlencode({"page": number, "limit": _PAGE_SIZE, **search}, errors="replace")
        try:
            page = web.json(f"{url}?{query}")
        except DownloadError as failure:
            if failure.status == 404:
                raise DownloadError(
                    market, "has no `.well-known` index of skills, and is no Supermarket"
                ) from None
            raise
        rows, total = page.get("data"), page.get("total")
        if not (isinstance(rows, list) and isinstance(total, int) and all(map(_path_of, rows))):
            raise DownloadError(url, "did not answer as a Supermarket does")
        new = {_path_of(row): row for row in rows if _path_of(row) not in seen}
        seen.update(new)
        yield from new.items()
        if len(seen) >= total:
            return
        if not new:
            break
    raise DownloadError(url, f"lists {len(seen):,} skills, of the {total:,} that it claims")


def _path_of(row: object) -> str:
    """Return the path of a row's skill, or nothing if the row is not a skill."""
    if not isinstance(row, dict):
        return ""
    parts: list[Any] = [row["id"]] if "id" in row else [row.get(field) for field in _ID_FIELDS]
    return "/".join(parts) if all(isinstance(part, str) and part for part in parts) else ""


def download_skill(
    web: HttpClient, origin: Origin, open_archive: OpenArchive
) -> tuple[UpstreamTree, str] | None:
    """Download one skill, and return its archive and its folder there. Return None if the skill is gone."""
    api = f"{origin.source.rstrip('/')}/api"
    parts = [quote(part, safe="", errors="replace") for part in origin.path.split("/")]
    has_registries = len(parts) == len(_ID_FIELDS)
    if has_registries:
        url = f"{api}/registries/{parts[0]}/packages/{parts[1]}/skills/{parts[2]}"
    else:
        url = f"{api}/skills/{'%2F'.join(parts)}"
    try:
        record = web.json(url)
    except DownloadError as failure:
        if failure.status == 404:
            return None
        raise
    if has_registries:
        digest = str(table(record, "artifact").get("digest"))
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise DownloadError(url, "did not answer as a Supermarket does")
        return open_archive(f"{api}/artifacts/skill/{digest}", digest), ""
    tree = open_archive(f"{url}/download", None)
    # These archives have no digest, and cut a path at 100 bytes, so the list of files is the only check.
    files = (join(origin.path, str(name)) for name in items(record, "files"))
    if tree.children("") != {origin.path: FOLDER} or not all(map(tree.find, files)):
        raise DownloadError(f"{url}/download", "does not hold the files that the Supermarket lists")
    return tree, origin.path
