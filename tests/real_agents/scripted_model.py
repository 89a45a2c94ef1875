"""A stand-in model that calls the tools that it is told to, so that the real agents write real records."""

import json
from contextlib import contextmanager

from starlette.responses import JSONResponse, Response

from skilld.base.private_network import loopback_network
from skilld.checks.context.measuring import stand_in_model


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


def _anthropic(call, identifier):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": identifier, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": identifier, "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = (
        {"type": "message_start", "message": {**message, "model": "m"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    )
    text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Response(text, media_type="text/event-stream")


def _responses(call, identifier):
    """Answer Codex."""
    end = {"type": "response.completed", "response": {"id": identifier}}
    if not call:
        return _events(end)
    item = {"type": "function_call", "call_id": identifier, "name": call[0], "arguments": json.dumps(call[1])}
    return _events({"type": "response.output_item.done", "item": item}, end)


@contextmanager
def scripted_model(*calls):
    """Yield the network and the model. Each call is a tool's name and its arguments.

    In place of the arguments it may have a function that takes them from the request's text.

    The calls are made in order, each at the first request that offers its tool. Other requests get a text.
    """
    left = list(calls)

    def answer(request):
        is_offered = left and f'"name": "{left[0][0]}"' in json.dumps(request.body.get("tools"))
        call = left.pop(0) if is_offered else None
        if call and callable(call[1]):
            call = call[0], call[1](json.dumps(request.body))
        identifier = f"call_{len(model.requests)}"
        if "/models/" in request.path:
            return _gemini(request, call)
        if request.path.endswith("/responses"):
            return _responses(call, identifier)
        if request.path.endswith("/messages"):
            return _anthropic(call, identifier)
        return _openai(request, call, identifier)

    with loopback_network() as network, stand_in_model(network, answer) as model:
        assert network.is_private
        yield network, model
    assert left == [], "the agent never offered these tools"
