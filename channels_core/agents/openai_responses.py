"""An endpoint that streams the events of OpenAI's Responses API as the agent."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from typing import Any

from channels_core.agents import remote
from channels_core.agents.decoding import decoded, tool_call
from channels_core.agents.passages import Passage, Upload
from channels_core.agents.remote import Json, Piece
from channels_core.agents.turn import Turn


class ResponsesAgent(remote.RemoteAgent):
    """An endpoint that speaks OpenAI's Responses API as the bot's agent.

    `headers` go with every request, and `body` has fields to add to each, such as `model`.
    """

    _awaits_calls = True

    def __init__(
        self, url: str, *, headers: Mapping[str, str] | None = None, body: Json | None = None
    ) -> None:
        super().__init__(url, headers=headers)
        self._body = dict(body or {})

    def request(self, turn: Turn, said: list[Passage]) -> Json:
        """Return the arguments of `responses.create`. The bot's tools follow any in `body`."""
        ours = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            | {"type": "function", "strict": False}
            for tool in turn.tools.values()
        ]
        return {
            "store": False,
            **self._body,
            "input": [item for each in said for item in _items(each)],
            "tools": [*self._body.get("tools", ()), *ours],
            "stream": True,
        }

    async def read(self, events: AsyncIterator[Any]) -> AsyncGenerator[Piece]:
        """Read a Responses stream. An agent that runs its own tools may relay several."""
        end: remote.Done | None = None
        async for event in events:
            match event:
                case {"type": "response.created"}:
                    end = None
                case {"type": "response.output_item.added"}:
                    yield remote.Break()
                case {"type": "response.output_text.delta" | "response.refusal.delta"}:
                    yield event["delta"]
                case {"type": "response.output_item.done", "item": item}:
                    if item["type"] == "function_call":
                        yield tool_call(item["call_id"], item["name"], item.get("arguments"))
                    elif item["type"] == "function_call_output":
                        yield remote.Returned(item["call_id"], decoded(item.get("output")))
                case {"type": "response.completed" | "response.incomplete", "response": response}:
                    reason = (response.get("incomplete_details") or {}).get("reason")
                    end = remote.Done("length" if reason == "max_output_tokens" else reason)
                case {"type": "response.failed", "response": response}:
                    yield remote.Failed(response.get("error"))
                case {"type": "error"}:
                    yield remote.Failed(event)
        if end:
            yield end


def _items(passage: Passage) -> Iterator[Json]:
    if passage.uploads:
        words = {"type": "input_text", "text": passage.text}
        yield {"role": passage.role, "content": [words, *map(_part, passage.uploads)]}
    elif passage.text:
        yield {"role": passage.role, "content": passage.text}
    for use in passage.uses:
        arguments = json.dumps(use.arguments)
        yield {"type": "function_call", "call_id": use.id, "name": use.name, "arguments": arguments}
    for use in passage.uses:
        yield {"type": "function_call_output", "call_id": use.id, "output": use.output}


def _part(upload: Upload) -> Json:
    if upload.media_type.startswith("image/"):
        return {"type": "input_image", "image_url": upload.url, "detail": "auto"}
    return {"type": "input_file", "filename": upload.name, "file_data": upload.url}
