"""A server that an agent takes for its model."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from skilld.base.private_network import Network


class ModelRequest(NamedTuple):
    """What an agent sent to its model."""

    path: str
    body: dict[str, Any]


class StandInModel(NamedTuple):
    url: str
    requests: list[ModelRequest]  # grows while the agent runs


def _refuse(_: ModelRequest | None) -> Response:
    """Answer with an error that agents do not retry. Without an answer, an agent runs no tool either."""
    error = {"type": "invalid_request_error", "message": "This model only records requests."}
    return JSONResponse({"type": "error", "error": error}, status_code=400)


@contextmanager
def stand_in_model(
    network: Network, answer: Callable[[ModelRequest], Response] = _refuse
) -> Iterator[StandInModel]:
    """Serve on the network's socket until the end of the `with` block."""
    requests: list[ModelRequest] = []

    async def record(request: Request) -> Response:
        with suppress(ValueError, RecursionError, ClientDisconnect):
            if isinstance(body := json.loads(await request.body()), dict):
                requests.append(ModelRequest(request.url.path, body))
                return answer(requests[-1])
        return _refuse(None)

    application = Starlette(routes=[Route("/{path:path}", record, methods=["POST"])])
    config = uvicorn.Config(application, log_config=None, log_level="critical", lifespan="off", ws="none")
    server = uvicorn.Server(config)
    host, port = network.listener.getsockname()
    thread = threading.Thread(target=server.run, args=([network.listener.dup()],), daemon=True)
    thread.start()
    try:
        yield StandInModel(f"http://{host}:{port}", requests)
    finally:
        server.should_exit = server.force_exit = True
        thread.join()
