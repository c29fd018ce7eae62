"""The HTTP APIs of OpenAI, Anthropic and Google, answering from a script."""

import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

import pytest
from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

from channels_core.errors import AgentError
from channels_core.testing import serve


@dataclass
class Call:
    name: str
    arguments: str = "{}"


class Reply:
    """Each block is a call, a text, or a text as a list of the pieces that it is streamed in.

    `tokens` are those read, those written, and how many of the first came from the cache.
    """

    def __init__(self, *blocks, filtered=False, tokens=(1, 1, 0)):
        self.blocks = [[each] if isinstance(each, str) else each for each in blocks]
        self.calls = [each for each in blocks if isinstance(each, Call)]
        self.filtered, self.tokens = filtered, tokens


def error(status, kind="error", message="No: sk-hunter2hunter2", **headers):
    body = {"type": "error", "error": {"type": kind, "code": kind, "message": message}}
    headers = {"x-should-retry": "false", **headers}
    return Response(json.dumps(body), status, headers, "application/json")


def events(*each):
    named = [f"event: {e.get('type', 'message')}\ndata: {json.dumps(e)}\n\n" for e in each]
    return StreamingResponse(iter(named), media_type="text/event-stream")


class Provider:
    transcript = "messages"
    """The key of a request that holds the conversation."""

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
        if request.url.path.endswith(":streamGenerateContent"):
            lines = [f"data: {json.dumps(each)}\n\n" for each in self.stream(step)]
            return StreamingResponse(iter(lines), media_type="text/event-stream")
        return Response(json.dumps(self.whole(step)), media_type="application/json")

    def sent(self, number=-1):
        """The messages of a request, as JSON."""
        return json.dumps(self.requests[number][self.transcript], ensure_ascii=False)

    @property
    def _asked_for(self):
        return self.requests[-1].get("model", "shop") if self.requests else "shop"

    def _id(self, position):
        return f"c{len(self.requests)}_{position}"


class OpenAI(Provider):
    model = "openai-chat:shop"

    def whole(self, reply):
        text = "".join("".join(each) for each in reply.blocks if isinstance(each, list))
        message = {"role": "assistant", "content": text, "tool_calls": self._calls(reply)}
        body = self._body("chat.completion", message=message, finish_reason=self._reason(reply))
        return body | self._usage(reply)

    def stream(self, reply):
        pieces = [piece for each in reply.blocks if isinstance(each, list) for piece in each]
        deltas = [{"content": each} for each in pieces] + [{"tool_calls": self._calls(reply)}]
        for delta in deltas:
            yield self._body("chat.completion.chunk", delta=delta)
        yield self._body("chat.completion.chunk", delta={}, finish_reason=self._reason(reply))
        yield self._body("chat.completion.chunk") | {"choices": []} | self._usage(reply)

    def _usage(self, reply):
        read, written, cached = reply.tokens
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        return {"usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}}}

    def _calls(self, reply):
        return [
            {"index": index, "id": self._id(index), "type": "function", "function": vars(call)}
            for index, call in enumerate(reply.calls)
        ]

    def _reason(self, reply):
        return "content_filter" if reply.filtered else "tool_calls" if reply.calls else "stop"

    def _body(self, kind, **choice):
        choices = [{"index": 0, **choice}]
        return {
            "id": "1",
            "object": kind,
            "created": 1,
            "model": self._asked_for,
            "choices": choices,
        }


class Responses(Provider):
    model = "openai-responses:gpt-5.2"
    transcript = "input"

    def whole(self, reply):
        read, written, cached = reply.tokens
        usage = {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
        output = [self._item(index, each) for index, each in enumerate(reply.blocks)]
        body = {"id": "r", "object": "response", "created_at": 1, "model": self._asked_for}
        end = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
        end = end if reply.filtered else {"status": "completed"}
        return body | end | {"output": output, "usage": usage}

    def stream(self, reply):
        whole = self.whole(reply)
        begun = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        yield {"type": "response.created", "response": whole | begun}
        for index, (each, item) in enumerate(zip(reply.blocks, whole["output"], strict=True)):
            text, at = isinstance(each, list), {"output_index": index, "item_id": item["id"]}
            empty = {"content": []} if text else {"arguments": ""}
            yield {"type": "response.output_item.added", "item": item | empty, **at}
            kind = "output_text" if text else "function_call_arguments"
            for piece in each if text else [each.arguments]:
                yield {"type": f"response.{kind}.delta", "delta": piece, "content_index": 0, **at}
            yield {"type": "response.output_item.done", "item": item, **at}
        yield {"type": f"response.{whole['status']}", "response": whole}

    def _item(self, index, block):
        item = {"id": f"item_{self._id(index)}", "status": "completed"}
        if isinstance(block, Call):
            return item | {"type": "function_call", "call_id": self._id(index)} | vars(block)
        content = [{"type": "output_text", "text": "".join(block), "annotations": []}]
        return item | {"type": "message", "role": "assistant", "content": content}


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
        read, written, cached = reply.tokens
        usage = {"input_tokens": read - cached, "output_tokens": written}
        usage["cache_read_input_tokens"] = cached
        message = {"id": "1", "type": "message", "role": "assistant", "model": self._asked_for}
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


class Google(Provider):
    model = "google:gemini-3.5-flash"
    transcript = "contents"

    def whole(self, reply):
        blocks = ["".join(each) if isinstance(each, list) else each for each in reply.blocks]
        return self._body(blocks, reply)

    def stream(self, reply):
        for each in reply.blocks:
            for piece in each if isinstance(each, list) else [each]:
                yield self._body([piece])
        yield self._body([""], reply)

    def _body(self, pieces, ended=None):
        parts = [
            {"text": each}
            if isinstance(each, str)
            else {"functionCall": {"name": each.name, "args": json.loads(each.arguments)}}
            for each in pieces
        ]
        candidate = {"index": 0, "content": {"role": "model", "parts": parts}}
        body = {"candidates": [candidate], "modelVersion": self.model.partition(":")[2]}
        if ended:
            read, written, cached = ended.tokens
            candidate["finishReason"] = "SAFETY" if ended.filtered else "STOP"
            body["usageMetadata"] = {
                "promptTokenCount": read,
                "candidatesTokenCount": written,
                "cachedContentTokenCount": cached,
            }
        return body


@asynccontextmanager
async def serving(provider, monkeypatch):
    """Serve a provider's API on loopback, and point the real clients of them all at it."""
    async with serve(provider.app) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", url)
        for name in "OPENAI", "ANTHROPIC", "GOOGLE":
            monkeypatch.setenv(f"{name}_API_KEY", "sk-hunter2hunter2")
        yield provider


each_provider = pytest.mark.parametrize(
    "provider", [OpenAI, Responses, Anthropic, Google], indirect=True
)
"""For a test of the `provider` fixture, which is otherwise OpenAI's chat and Anthropic's API."""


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
