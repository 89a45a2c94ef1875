"""Serves one page to one user: on loopback, behind a token, and to no other site."""

import json
import os
import secrets
import socket
import traceback
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import psutil
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from skilld.base import requests
from skilld.base.codec import DecodeError, decode
from skilld.base.problems import InputError, SkilldError, system_error

_STATIC = os.path.join(os.path.dirname(__file__), "static")
_MOST_BODY = 8 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # the token is in the address
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Fields:
    """A request's values, checked as they are taken."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, Mapping):
            raise self._wrong("the body", "a JSON object")
        self._values = values

    def _wrong(self, key: str, kind: str) -> InputError:
        return InputError("bad-request", key, f"The request needs {key} as {kind}.", "Reload the page.")

    def request(self) -> requests.Request:
        """Return the request of skilld's that the values stand for."""
        try:
            request: requests.Request = decode(requests.Request, self._values)
        except DecodeError as fault:
            raise InputError(
                "bad-request", "request", f"In the request, {fault}.", "Reload the page."
            ) from None
        if "\0" in request.line():
            raise self._wrong("its names", "text")
        return request

    def text(self, key: str) -> str:
        value = self._values.get(key)
        if not isinstance(value, str) or "\0" in value:
            raise self._wrong(key, "text")
        return value

    def optional(self, key: str) -> str | None:
        return self.text(key) if self._values.get(key) else None

    def flag(self, key: str) -> bool:
        return self._values.get(key) is True

    def number(self, key: str) -> int:
        """Return a whole number that is given as text, as a query gives it."""
        text = self.text(key)
        if not (text.isascii() and text.isdecimal() and len(text) < 19):
            raise self._wrong(key, "a number")
        return int(text)

    def texts_by_name(self, key: str) -> dict[str, str]:
        inner = Fields(self._values.get(key, {}))
        return {name: inner.text(name) for name in inner._values}


Handler = Callable[[Fields], Mapping[str, object]]


def _endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    """Wrap a handler, so that it runs on a thread and its failures become JSON."""

    async def respond(request: Request) -> Response:
        try:
            fields = Fields(await _body(request) if request.method == "POST" else request.query_params)
            return _json(await run_in_threadpool(handler, fields), 200)
        except SkilldError as failure:
            return _json(
                {"problems": [failure.problem.to_json()]}, 400 if isinstance(failure, InputError) else 409
            )
        except OSError as failure:
            return _json({"problems": [system_error(failure).problem.to_json()]}, 409)
        except Exception:  # a fault of skilld's own; the page tells the user to look in the terminal
            traceback.print_exc()
            return _json({}, 500)

    return respond


async def _body(request: Request) -> Any:
    try:
        return await request.json()
    except (ValueError, RecursionError):
        return None


def _json(content: Mapping[str, object], status: int) -> Response:
    # In ASCII, which also carries a file name that is not UTF-8.
    return Response(json.dumps({"schema": 1, **content}), status, media_type="application/json")


def _is_own_connection(scope: Scope) -> bool:
    """Tell whether a process of this user holds the other end of a request's connection."""
    ends = tuple(scope["client"]), tuple(scope["server"])
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().real == os.getuid() and any(
                (each.laddr, each.raddr) == ends for each in process.net_connections("tcp4")
            ):
                return True
    return False


class _Guard:
    """Refuses each request that lacks the token, or that comes from another site.

    The token is the first part of every path, because a cookie would also go to every other local port.
    """

    def __init__(self, app: ASGIApp, port: int, token: str, launch_path: str) -> None:
        self._app = app
        self._hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        self._token = token
        self._launch_path: str | None = launch_path

    def _redeem_launch_path(self, scope: Scope) -> bool:
        """Tell whether this is the user's first request for it. Another user's request does not use it up."""
        if scope["path"] != self._launch_path or not _is_own_connection(scope):
            return False
        self._launch_path = None
        return True

    def _answerer(self, scope: Scope) -> ASGIApp:
        """Return the page's app, or a response to give in its place."""
        headers = Headers(scope=scope)
        if headers.get("host") not in self._hosts:  # a name that was rebound to this machine
            return PlainTextResponse("This page answers only at 127.0.0.1.", 403)
        if headers.get("origin", f"http://{headers['host']}") != f"http://{headers['host']}":
            return PlainTextResponse("This page takes no requests from other sites.", 403)
        if self._redeem_launch_path(scope):
            return RedirectResponse(f"/{self._token}/")
        if not secrets.compare_digest(scope["raw_path"][1:].partition(b"/")[0], self._token.encode()):
            return PlainTextResponse("Open the whole address that skilld printed.", 403)
        length = headers.get("content-length", "")
        is_json = headers.get("content-type", "").startswith("application/json")
        if scope["method"] == "POST" and not (is_json and length.isdecimal() and int(length) <= _MOST_BODY):
            return PlainTextResponse("A request must be JSON, of at most 8 MiB.", 403)
        return self._app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self._answerer(scope)(scope, receive, with_headers)


def serve(
    page: str,
    reads: Mapping[str, Handler],
    writes: Mapping[str, Handler],
    port: int,
    ready: Callable[[str, str], None],
) -> None:
    """Serve a page until Ctrl-C. `page` is a folder in static/.

    `ready` is called with the page's address, and with a launch address that leads there once, and only for
    this user. That one is for a browser's arguments, which every user of the machine can read.
    """
    token, launch_path = secrets.token_urlsafe(24), f"/open/{secrets.token_urlsafe(24)}"
    routes = [
        Route("/", lambda _: FileResponse(f"{_STATIC}/{page}/index.html")),
        *(Route(f"/api/{name}", _endpoint(handler)) for name, handler in reads.items()),
        *(Route(f"/api/{name}", _endpoint(handler), methods=["POST"]) for name, handler in writes.items()),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as failure:
        raise SkilldError(
            "port-taken", str(port), f"Port {port} cannot be used.", "Leave --port out for a free one."
        ) from failure
    with listener:
        port = listener.getsockname()[1]
        app = _Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), port, token, launch_path)
        settings = uvicorn.Config(
            app,
            log_level="error",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        ready(f"http://127.0.0.1:{port}/{token}/", f"http://127.0.0.1:{port}{launch_path}")
        uvicorn.Server(settings).run([listener])
