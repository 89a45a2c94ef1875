"""Lists and downloads the skills of a Memoh Supermarket, in its first API or in the one with registries.

A skill's path in an origin is its id in the first, and REGISTRY/PACKAGE/SKILL in the second.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import quote, urlencode

from skilld.agents.settings import items, table
from skilld.library.fetching.offers import Offer
from skilld.library.fetching.tree import FOLDER, UpstreamTree, join
from skilld.library.fetching.web import DownloadError, HttpClient
from skilld.skills.lock_file import Origin

_PAGE_SIZE = 100
_MOST_PAGES = 500
_ID_FIELDS = ("registry_id", "package_id", "skill_id")

# It takes a URL, and the SHA-256 that its bytes must have.
OpenArchive = Callable[[str, str | None], UpstreamTree]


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
