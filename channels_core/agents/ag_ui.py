"""A remote AG-UI endpoint as the agent. The bot's tools are its frontend tools."""

import json
import secrets
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import Any

from channels_core.agents import remote
from channels_core.agents.decoding import decoded, tool_call
from channels_core.agents.passages import Passage, Upload
from channels_core.agents.remote import Json, Piece
from channels_core.agents.turn import Turn


class AgUiAgent(remote.RemoteAgent):
    """An AG-UI endpoint as the bot's agent: `Bot(AgUiAgent(url))`.

    Each request holds the recent history, and the bot's tools as frontend tools. `headers` go with
    every request.
    """

    def request(self, turn: Turn, said: list[Passage]) -> Json:
        """Return the `RunAgentInput` to post for this turn."""
        return {
            "threadId": turn.conversation,
            "runId": secrets.token_hex(12),
            "messages": [message for each in said for message in _messages(each)],
            "tools": [
                {"name": tool.name, "description": tool.description, "parameters": tool.schema}
                for tool in turn.tools.values()
            ],
            "state": {},
            "context": [],
            "forwardedProps": {**remote.about(turn), "uiCapabilities": {"components": []}},
        }

    async def read(self, events: AsyncIterator[Any]) -> AsyncGenerator[Piece]:
        """Read AG-UI events. A call is complete once it has its result, or the run ends."""
        names: dict[str, str] = {}
        arguments: dict[str, list[str]] = {}
        message, call, speaks = None, "", True
        async for event in events:
            match event:
                case {"type": "TEXT_MESSAGE_START" | "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK"}:
                    if event.get("subagentRunId"):  # It talks to its parent, not to the person.
                        continue
                    if (event.get("messageId") or message) != message:
                        message = event["messageId"]
                        speaks = event.get("role") in (None, "assistant")
                        yield remote.Break()
                    if speaks:
                        yield event.get("delta") or ""
                case {"type": "TOOL_CALL_START" | "TOOL_CALL_ARGS" | "TOOL_CALL_CHUNK"}:
                    call = event.get("toolCallId") or call
                    names.setdefault(call, event.get("toolCallName") or "")
                    arguments.setdefault(call, []).append(event.get("delta") or "")
                case {"type": "TOOL_CALL_RESULT", "toolCallId": id} if id in names:
                    yield tool_call(id, names.pop(id), "".join(arguments.pop(id)))
                    yield remote.Returned(id, decoded(event.get("content")))
                case {"type": "RUN_ERROR"}:
                    yield remote.Failed(event.get("message"))
                case {"type": "RUN_FINISHED", "outcome": {"type": "cancelled"}}:
                    yield remote.Failed("Its run was cancelled.")
                case {"type": "RUN_FINISHED"}:
                    for id, name in names.items():
                        yield tool_call(id, name, "".join(arguments[id]))
                    for interrupt in (event.get("outcome") or {}).get("interrupts", ()):
                        yield remote.Waits(interrupt.get("toolCallId"))
                    yield remote.Done()


def _messages(passage: Passage) -> Iterator[Json]:
    message: Json = {"id": passage.id, "role": passage.role, "content": passage.text}
    if passage.uploads:
        message["content"] = [{"type": "text", "text": passage.text}, *map(_part, passage.uploads)]
    for use in passage.uses:
        function = {"name": use.name, "arguments": json.dumps(use.arguments)}
        calls = message.setdefault("toolCalls", [])
        calls.append({"id": use.id, "type": "function", "function": function})
    yield message
    for use in passage.uses:
        result = {"id": f"result-{use.id}", "role": "tool", "toolCallId": use.id}
        yield result | {"content": use.output} | ({"error": use.output} if use.failed else {})


def _part(upload: Upload) -> Json:
    kind = upload.media_type.partition("/")[0]
    source = {"type": "data", "value": upload.base64, "mimeType": upload.media_type}
    return {"type": kind if kind in ("image", "video") else "document", "source": source}
