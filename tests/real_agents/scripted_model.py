"""A stand-in model that calls the tools that it is told to, so that the real agents write real records."""

import json
from contextlib import contextmanager

from starlette.responses import JSONResponse, Response

from skilld.base.private_network import loopback_network
from skilld.checks.discovery.scratch_home import stand_in_model


def _events(*events):
    lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return Response("".join(f"data: {line}\n\n" for line in lines), media_type="text/event-stream")


def _openai(request, call, identifier):
    message, ending = {"role": "assistant", "content": "Done."}, "stop"
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        calls = [{"index": 0, "id": identifier, "type": "function", "function": function}]
        message, ending = {"role": "assistant", "tool_calls": calls}, "tool_calls"
    head = {"id": identifier, "created": 0, "model": "m"}
    if not request.body.get("stream"):
        return JSONResponse({**head, "choices": [{"index": 0, "message": message, "finish_reason": ending}]})
    return _events(
        {**head, "choices": [{"index": 0, "delta": message}]},
        {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": ending}]},
        "[DONE]",
    )


def _gemini(request, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    reply = {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    return _events(reply) if "streamGenerateContent" in request.path else JSONResponse(reply)


@contextmanager
def scripted_model(*calls):
    """Yield the network and the model. Each call is a tool's name and its arguments.

    The calls are made in order, each at the first request that offers its tool. Other requests get a text.
    """
    left = list(calls)

    def answer(request):
        is_offered = left and f'"name": "{left[0][0]}"' in json.dumps(request.body.get("tools"))
        call = left.pop(0) if is_offered else None
        if "/models/" in request.path:
            return _gemini(request, call)
        if request.path.endswith("/responses"):  # Codex, which is given no calls
            return _events({"type": "response.completed", "response": {"id": "response"}})
        return _openai(request, call, f"call_{len(model.requests)}")

    with loopback_network() as network, stand_in_model(network, answer) as model:
        assert network.is_private
        yield network, model
    assert left == [], "the agent never offered these tools"
