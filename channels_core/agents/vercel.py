"""An endpoint that streams the Vercel AI SDK's UI messages as the agent."""

import mimetypes
from base64 import b64decode
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any

from channels_core.agents import remote
from channels_core.agents.decoding import tool_call
from channels_core.agents.passages import FROM_BUSINESS, Passage
from channels_core.agents.remote import Json, Piece
from channels_core.agents.turn import Turn
from channels_core.messages import File


class VercelAgent(remote.RemoteAgent):
    """A chat route of Vercel's AI SDK as the bot's agent: `Bot(VercelAgent(url))`.

    The route is posted what `useChat` would post, with any `headers`, and answers with a UI message
    stream.
    """

    def request(self, turn: Turn, said: list[Passage]) -> Json:
        """Return what `useChat` would post for this turn, and who is talking."""
        messages = [_message(each) for each in said]
        chat = {"id": turn.conversation, "trigger": "submit-message", "messages": messages}
        return chat | remote.about(turn)

    async def read(self, events: AsyncIterator[Any]) -> AsyncGenerator[Piece]:
        """Read a UI message stream."""
        # Merged streams have a `finish` each, and one written by hand may have only `[DONE]`.
        end: remote.Done | None = None
        understood = False
        async for event in events:
            understood |= isinstance(event, dict) and "type" in event
            match event:
                case {"type": "start" | "start-step"}:
                    end = None
                    yield remote.Break()
                case {"type": "text-start"}:
                    yield remote.Block()
                case {"type": "text-delta", "delta": str(text)}:
                    yield text
                case {"type": "tool-input-available", "toolCallId": id, "toolName": name}:
                    yield tool_call(id, name, event.get("input"))
                case {"type": "tool-output-available"} if not event.get("preliminary"):
                    yield remote.Returned(event["toolCallId"], event.get("output"))
                case {"type": "tool-output-error" | "tool-output-denied", "toolCallId": id}:
                    yield remote.Returned(id, event.get("errorText", "Denied."), failed=True)
                case {"type": "tool-approval-request"}:
                    yield remote.Waits(event.get("toolCallId"))
                case {"type": "file", "url": str(url), "mediaType": kind} if url[:5] == "data:":
                    name = f"file{mimetypes.guess_extension(kind) or ''}"
                    yield File(b64decode(url.partition(",")[2]), name, kind)
                case {"type": "file" | "source-url", "url": str(url)}:
                    for piece in remote.link(event.get("title"), url):
                        yield piece
                case {"type": "error" | "abort"} | {"type": "finish", "finishReason": "error"}:
                    yield remote.Failed(event.get("errorText", "Its run was stopped."))
                case {"type": "finish"}:
                    end = remote.Done(event.get("finishReason"))
                case remote.Done() if understood:
                    yield end or event
        if end:
            yield end


def _message(passage: Passage) -> Json:
    if passage.role == "system":  # The AI SDK refuses a system message from a client.
        passage = Passage(passage.id, "user", FROM_BUSINESS + passage.text)
    return {"id": passage.id, "role": passage.role, "parts": _parts(passage)}


def _parts(passage: Passage) -> list[Json]:
    parts: list[Json] = [{"type": "text", "text": passage.text}] if passage.text else []
    parts += [
        {"type": "file", "mediaType": each.media_type, "filename": each.name, "url": each.url}
        for each in passage.uploads
    ]
    for use in passage.uses:
        state, field = (
            ("output-error", "errorText") if use.failed else ("output-available", "output")
        )
        call = {"type": f"tool-{use.name}", "toolCallId": use.id, "input": use.arguments}
        parts.append(call | {"state": state, field: use.output})
    return parts
