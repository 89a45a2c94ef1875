"""Downloads over HTTP, and lists the skills of a Memoh Supermarket."""

import io
import json
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any
from urllib.parse import quote

import skilld
from skilld.library.sources.repository import without_credentials
from skilld.library.sources.unpack import MOST_BYTES
from skilld.problems import SkilldError

_PAGE_SIZE = 100
_MOST_PAGES = 500
_READ_TIMEOUT = 30.0

# Shows progress. It takes a label, and yields a function to call with the bytes so far and the total.
Meter = Callable[[str], AbstractContextManager[Callable[[int, int | None], None]]]


def fetch_error(url: str, cause: str) -> SkilldError:
    """Return the error for a failed download. `cause` continues a sentence that starts with the URL."""
    shown = without_credentials(url)
    return SkilldError("fetch-failed", shown, f"{shown} {cause}.", "Check the address, or try again later.")


class HttpClient:
    """Makes GET requests, each limited in time and in size."""

    def __init__(self, timeout: float, meter: Meter) -> None:
        self._timeout = timeout
        self._meter = meter

    def download(self, url: str, file: IO[bytes], query: dict[str, str | int] | None = None) -> None:
        """Write the response's body to the file."""
        import httpx  # slow to import, and most commands download nothing

        deadline, size = time.monotonic() + self._timeout, 0
        options: dict[str, Any] = {
            "params": query,
            # Ask for no compression, as one small compressed chunk could expand far past the size limit.
            "headers": {"User-Agent": f"skilld/{skilld.__version__}", "Accept-Encoding": "identity"},
            "timeout": min(self._timeout, _READ_TIMEOUT),
            "follow_redirects": True,
        }
        try:
            with self._meter("Downloading") as show, httpx.stream("GET", url, **options) as response:
                if not response.is_success:
                    raise fetch_error(url, f"answered {response.status_code} {response.reason_phrase}")
                length = response.headers.get("Content-Length", "")
                for chunk in response.iter_bytes():
                    size += file.write(chunk)
                    show(size, int(length) if length.isdecimal() else None)
                    if size > MOST_BYTES:
                        raise fetch_error(url, f"sends more than {MOST_BYTES >> 20} MiB")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
        except httpx.TimeoutException:
            raise fetch_error(url, "timed out") from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as failure:
            raise fetch_error(
                url, f"could not be read: {without_credentials(str(failure)).rstrip('.')}"
            ) from failure

    def json(self, url: str, query: dict[str, str | int] | None = None) -> dict[str, Any]:
        """Return the JSON object at this URL. Raise if the answer is anything else."""
        buffer = io.BytesIO()
        self.download(url, buffer, query)
        try:
            content = json.loads(buffer.getvalue())
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise fetch_error(url, "did not answer with a JSON object")
        return content


def skill_url(market: str, identifier: str) -> str:
    return f"{market.rstrip('/')}/api/skills/{quote(identifier, safe='', errors='replace')}"


def market_listing(web: HttpClient, market: str, word: str) -> Iterator[dict[str, Any]]:
    """Yield each skill of a Supermarket that matches the word, page by page.

    The server matches its query as one piece of text, so it is given only one word.
    """
    url = f"{market.rstrip('/')}/api/skills"
    seen: set[str] = set()
    search = {"q": word} if word else {}
    for number in range(1, _MOST_PAGES + 1):
        page = web.json(url, {"page": number, "limit": _PAGE_SIZE, **search})
        rows, total = page.get("data"), page.get("total")
        if not (isinstance(rows, list) and isinstance(total, int) and all(_is_a_skill(row) for row in rows)):
            raise fetch_error(url, "did not answer as a Supermarket does")
        new = [row for row in rows if row["id"] not in seen]
        seen.update(row["id"] for row in new)
        yield from new
        if len(seen) >= total:
            return
        if not new:
            break
    raise fetch_error(url, f"lists {len(seen):,} skills, of the {total:,} that it claims")


def _is_a_skill(row: object) -> bool:
    return isinstance(row, dict) and isinstance(row.get("id"), str)
