"""An HTTP endpoint as the agent: it answers `{"text": …}`, or streams normalized events."""

import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any

from channels_core.agents import remote
from channels_core.agents.decoding import decoded, tool_call
from channels_core.agents.enclosures import Enclosure, Enclosures
from channels_core.agents.passages import Passage
from channels_core.agents.remote import Json, Piece
from channels_core.agents.turn import Turn


class HttpAgent(remote.RemoteAgent):
    """An endpoint of your own as the bot's agent: `Bot(HttpAgent(url))`.

    Each turn is posted as JSON, with any `headers`. The endpoint answers `{"text": "…"}`, or
    streams events as SSE or NDJSON.
    """

    def request(self, turn: Turn, said: list[Passage]) -> Json:
        """Return the JSON to post: the turn, with its history, files and tools."""
        return {
            "threadId": turn.conversation,
            "turnId": secrets.token_hex(12),
            "prompt": turn.prompt,
            "messages": [message for each in said for message in _messages(each)],
            "attachments": [
                {"name": upload.name, "mediaType": upload.media_type, "data": upload.base64}
                for each in said
                for upload in each.uploads
            ],
            "tools": [
                {"name": tool.name, "description": tool.description, "inputSchema": tool.schema}
                for tool in turn.tools.values()
            ],
            "metadata": remote.about(turn),
        }

    async def enclosures(self, turn: Turn) -> Enclosures:
        """Return the turn's files as they came, since your code reads them and not a model."""
        unspoken = [each for each in turn.attachments if each.kind not in ("voice", "audio")]
        return Enclosures([Enclosure.unchanged(each) for each in unspoken])

    async def read(self, events: AsyncIterator[Any]) -> AsyncGenerator[Piece]:
        """Read one JSON answer, or a stream of events."""
        streamed = complete = False
        async for event in events:
            match event:
                case {"type": "message-start", "message": dict(message)}:
                    streamed, complete = bool(text := _text(message)), False
                    yield remote.Break()
                    yield text
                case {"type": "message-delta", "delta": {"type": "text", "text": str(text)}}:
                    streamed, complete = True, False
                    yield text
                case {"type": "message-done"}:
                    yield "" if streamed else _text(event.get("message") or {})
                    yield remote.Break()
                    streamed, complete = False, True
                case {"type": "tool-start", "toolCall": {"id": id, "name": name} as call}:
                    yield tool_call(id, name, call.get("input") or call.get("inputText"))
                case {"type": "tool-done", "toolCallId": id}:
                    outputs = (event.get(key) for key in ("result", "resultText", "error"))
                    output = next((each for each in outputs if each is not None), "")
                    failed = event.get("status") in ("failed", "cancelled")
                    yield remote.Returned(id, decoded(output), failed)
                case {"type": "approval-request"}:
                    yield remote.Waits(event.get("toolCallId"))
                case {"type": "artifact", "artifact": {"url": str(url)} as artifact}:
                    for piece in remote.link(artifact.get("title"), url):
                        yield piece
                case {"type": "error"}:
                    yield remote.Failed(event.get("error"))
                case {"type": "done", "reason": "error" | "cancelled" | "interrupted" as reason}:
                    yield remote.Failed(reason)
                case {"type": "done"}:
                    yield remote.Done(event.get("reason"))
                case {"text": str(text)} if "type" not in event:
                    complete = True
                    yield text
        if complete:
            yield remote.Done()


def _text(message: Json) -> str:
    parts = message.get("content") or () if message.get("role") in (None, "assistant") else ()
    return "".join(part["text"] for part in parts if part.get("type") == "text")


def _messages(passage: Passage) -> Iterator[Json]:
    content: list[Json] = [{"type": "text", "text": passage.text}] if passage.text else []
    results: list[Json] = []
    for use in passage.uses:
        call = {"toolCallId": use.id, "toolName": use.name}
        content.append({"type": "tool-call", **call, "input": use.arguments})
        results.append(
            {"type": "tool-result", **call, "resultText": use.output, "isError": use.failed}
        )
    yield {"id": passage.id, "role": passage.role, "content": content}
    if results:
        yield {"id": f"results-{passage.id}", "role": "tool", "content": results}
