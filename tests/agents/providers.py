"""The HTTP APIs of OpenAI and Anthropic, answering from a script."""

import json
from dataclasses import dataclass

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from channels_core.errors import AgentError


@dataclass
class Call:
    name: str
    arguments: str = "{}"


class Reply:
    """Each block is a call, a text, or a text as a list of the pieces that it is streamed in."""

    def __init__(self, *blocks, filtered=False):
        self.blocks = [[each] if isinstance(each, str) else each for each in blocks]
        self.calls = [each for each in blocks if isinstance(each, Call)]
        self.filtered = filtered


def error(status, kind="error", message="No: sk-hunter2hunter2", **headers):
    body = {"type": "error", "error": {"type": kind, "code": kind, "message": message}}
    headers = {"x-should-retry": "false", **headers}
    return Response(json.dumps(body), status, headers, "application/json")


def events(*each):
    named = [f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in each]
    return StreamingResponse(iter(named), media_type="text/event-stream")


class Provider:
    def __init__(self):
        self.script, self.requests = [], []
        self.app = FastAPI()
        self.app.add_route("/{path:path}", self._answer, methods=["POST"])

    async def _answer(self, request: Request):
        self.requests.append(body := await request.json())
        if not isinstance(step := self.script.pop(0), Reply):
            return step
        if body.get("stream"):
            return events(*self.stream(step))
        return Response(json.dumps(self.whole(step)), media_type="application/json")

    def sent(self, number=-1):
        """The messages of a request, as JSON."""
        return json.dumps(self.requests[number]["messages"], ensure_ascii=False)

    def _id(self, position):
        return f"c{len(self.requests)}_{position}"


class OpenAI(Provider):
    model = "openai-chat:shop"

    def whole(self, reply):
        text = "".join("".join(each) for each in reply.blocks if isinstance(each, list))
        message = {"role": "assistant", "content": text, "tool_calls": self._calls(reply)}
        return self._body("chat.completion", message=message, finish_reason=self._reason(reply))

    def stream(self, reply):
        pieces = [piece for each in reply.blocks if isinstance(each, list) for piece in each]
        deltas = [{"content": each} for each in pieces] + [{"tool_calls": self._calls(reply)}]
        for delta in deltas:
            yield self._body("chat.completion.chunk", delta=delta)
        yield self._body("chat.completion.chunk", delta={}, finish_reason=self._reason(reply))

    def _calls(self, reply):
        return [
            {"index": index, "id": self._id(index), "type": "function", "function": vars(call)}
            for index, call in enumerate(reply.calls)
        ]

    def _reason(self, reply):
        return "content_filter" if reply.filtered else "tool_calls" if reply.calls else "stop"

    def _body(self, kind, **choice):
        choices = [{"index": 0, **choice}]
        return {"id": "1", "object": kind, "created": 1, "model": "shop", "choices": choices}


class Anthropic(Provider):
    model = "anthropic:claude-sonnet-5-5"

    def whole(self, reply):
        content = [
            {"type": "text", "text": "".join(each)}
            if isinstance(each, list)
            else self._use(index, each) | {"input": json.loads(each.arguments)}
            for index, each in enumerate(reply.blocks)
        ]
        reason = "refusal" if reply.filtered else "tool_use" if reply.calls else "end_turn"
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "1", "type": "message", "role": "assistant", "model": "shop"}
        return message | {"content": content, "stop_reason": reason, "usage": usage}

    def stream(self, reply):
        whole = self.whole(reply)
        yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}}
        for index, each in enumerate(reply.blocks):
            if isinstance(each, list):
                block = {"type": "text", "text": ""}
                deltas = [{"type": "text_delta", "text": piece} for piece in each]
            else:
                block = self._use(index, each)
                deltas = [{"type": "input_json_delta", "partial_json": each.arguments}]
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        end = {"stop_reason": whole["stop_reason"]}
        yield {"type": "message_delta", "delta": end, "usage": whole["usage"]}
        yield {"type": "message_stop"}

    def _use(self, index, call):
        return {"type": "tool_use", "id": self._id(index), "name": call.name, "input": {}}


class Watched:
    """An agent that keeps the errors of another, so that the bot doesn't act on them."""

    def __init__(self, agent):
        self.agent, self.errors = agent, []

    async def __aenter__(self):
        await self.agent.__aenter__()
        return self

    async def __aexit__(self, *details):
        await self.agent.__aexit__(*details)

    async def __call__(self, turn):
        try:
            return await self.agent(turn)
        except AgentError as error:
            self.errors.append(error)
            return "Failed."
