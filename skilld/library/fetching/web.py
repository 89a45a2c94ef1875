"""Downloads over HTTP, through the proxy and with the certificates that the machine is set up for."""

import hashlib
import io
import json
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from typing import IO, TYPE_CHECKING, Any, cast

import skilld
from skilld.base import debugging
from skilld.base.addresses import without_credentials
from skilld.base.git.commands import try_git
from skilld.base.problems import SkilldError
from skilld.library.fetching.tree import MOST_BYTES

if TYPE_CHECKING:
    import ssl

_READ_TIMEOUT = 30.0
_START_UP_TIME = 2.0  # for importing httpx and loading the certificates

# Shows progress. It takes a label, and yields a function to call with the bytes so far and the total.
Meter = Callable[[str], AbstractContextManager[Callable[[int, int | None], None]]]


class DownloadError(SkilldError):
    """A download has failed. `cause` continues a sentence that starts with the URL."""

    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        shown = without_credentials(url)
        super().__init__("fetch-failed", shown, f"{shown} {cause}.", "Check the address, or try again later.")
        self.status = status  # of the server's answer


def _trusted_certificates(url: str) -> "ssl.SSLContext":
    """Trust what the system trusts, and what git or curl is told to trust, such as a company's own CA."""
    import ssl

    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    of_git = try_git("/", "config", "--path", "--get-urlmatch", "http.sslCAInfo", url).stdout.strip()
    for file in (of_git, *map(os.environ.get, ("GIT_SSL_CAINFO", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"))):
        if file and os.path.isfile(file):
            context.load_verify_locations(file)
    return context


class HttpClient:
    """Makes GET requests, each limited in time and in size."""

    def __init__(self, timeout: float, meter: Meter) -> None:
        self._timeout = timeout
        self._meter = meter
        self._certificates: ssl.SSLContext | None = None

    def download(self, url: str, file: IO[bytes], digest: str | None = None) -> str:
        """Write the response's body to the new file, and return its URL after any redirects.

        Raise if the body lacks the given SHA-256. Afterwards the file is at its start.
        """
        # httpx has no limit for a whole request, and none at all for the greeting of a SOCKS proxy.
        result: Future[str] = Future()

        def request() -> None:
            try:
                result.set_result(self._request(url, file, show))
            except Exception as failure:
                result.set_exception(failure)

        with debugging.step(f"download {url}"), self._meter("Downloading") as show:
            threading.Thread(target=request, daemon=True).start()
            if wait([result], self._timeout + _START_UP_TIME).not_done:
                raise DownloadError(url, "timed out")
        last_url = result.result()
        file.seek(0)
        if digest and hashlib.file_digest(cast("io.BufferedReader", file), "sha256").hexdigest() != digest:
            raise DownloadError(url, "sent a file that differs from its digest")
        file.seek(0)
        return last_url

    def _request(self, url: str, file: IO[bytes], show: Callable[[int, int | None], None]) -> str:
        # These are slow to import, and most commands download nothing.
        import ssl

        import httpx
        import socksio

        deadline, size = time.monotonic() + self._timeout, 0
        options: dict[str, Any] = {
            # Ask for no compression, as one small compressed chunk could expand far past the size limit.
            "headers": {"User-Agent": f"skilld/{skilld.__version__}", "Accept-Encoding": "identity"},
            "timeout": min(self._timeout, _READ_TIMEOUT),
            "follow_redirects": True,
        }
        try:
            self._certificates = options["verify"] = self._certificates or _trusted_certificates(url)
            with httpx.stream("GET", url, **options) as response:
                if not response.is_success:
                    raise DownloadError(
                        url, f"answered {response.status_code} {response.reason_phrase}", response.status_code
                    )
                length = response.headers.get("Content-Length", "")
                for chunk in response.iter_bytes():
                    size += file.write(chunk)
                    show(size, int(length) if length.isdecimal() else None)
                    if size > MOST_BYTES:
                        raise DownloadError(url, f"sends more than {MOST_BYTES >> 20} MiB")
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                return str(response.url)
        except httpx.TimeoutException:
            raise DownloadError(url, "timed out") from None
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, ssl.SSLError, socksio.SOCKSError) as failure:
            raise DownloadError(
                url, f"could not be read: {without_credentials(str(failure)).rstrip('.')}"
            ) from failure

    def json(self, url: str) -> dict[str, Any]:
        """Return the JSON object at this URL. Raise if the answer is anything else."""
        return self.located_json(url)[1]

    def located_json(self, url: str) -> tuple[str, dict[str, Any]]:
        """Return the URL after any redirects, from which relative ones start, and the JSON object there."""
        last_url = self.download(url, buffer := io.BytesIO())
        try:
            content = json.loads(buffer.getvalue())
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise DownloadError(url, "did not answer with a JSON object", status=200)
        return last_url, content
