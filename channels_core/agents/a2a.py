"""An A2A 1.0 agent as the agent. It keeps the conversation itself, and has only its own tools."""

import json
import secrets
from base64 import b64decode
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import aclosing
from typing import Any

from yarl import URL

from channels_core.agents import remote
from channels_core.agents.passages import FROM_BUSINESS, Passage
from channels_core.agents.remote import Json, Piece
from channels_core.agents.turn import Turn
from channels_core.errors import AgentError
from channels_core.history import ToolCall
from channels_core.messages import File

MARK = "a2a_task"
"""The history keeps each answer's context and task as a call by this name."""

_LABELS = {
    "system": FROM_BUSINESS,
    "assistant": "[The person was told:]\n",
    "user": "",
}
_ANSWERED = ("TASK_STATE_COMPLETED", "TASK_STATE_INPUT_REQUIRED", "TASK_STATE_AUTH_REQUIRED")
_NO_SUCH_TASK = (-32001, -32004, -32602)


class A2aAgent(remote.RemoteAgent):
    """An agent that speaks A2A 1.0, as the bot's agent: `Bot(A2aAgent(url))`.

    Its card is read from under `url`, and `headers` go with every request. It keeps the
    conversation itself, and is not given the bot's tools.
    """

    def __init__(self, url: str, *, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(url, headers={"a2a-version": "1.0", **(headers or {})})
        self._interface: Json = {}

    def request(self, turn: Turn, said: list[Passage]) -> Json:
        """Return the parameters of `SendMessage`, with all that the agent has not yet heard."""
        ids, parts = dict[str, Any](), list[Json]()
        for each in said:
            if mark := next((use for use in each.uses if use.name == MARK), None):
                ids, parts = dict(mark.arguments), []
            else:
                parts += _parts(each)
        message = {"messageId": secrets.token_hex(12), "role": "ROLE_USER", "parts": parts, **ids}
        return {"message": message, "metadata": remote.about(turn)}

    async def _post(self, request: Json) -> AsyncGenerator[Any]:
        answer = await self._send(request)
        match answer:  # The task that waited for this answer has ended, or been forgotten.
            case {"error": {"code": code}} if code in _NO_SUCH_TASK:
                if request["message"].pop("taskId", None):
                    answer = await self._send(request)
        yield answer

    async def _send(self, request: Json) -> Any:
        # It isn't streamed, since an agent may replace an artifact that the person has then read.
        interface = self._interface = self._interface or await self._discover()
        params = request | ({"tenant": interface["tenant"]} if interface.get("tenant") else {})
        call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
        return await self._fetch("POST", interface["url"], call)

    async def _discover(self) -> Json:
        base = URL(self._url)
        match await self._fetch("GET", str(base / ".well-known" / "agent-card.json")):
            case {"supportedInterfaces": list(interfaces)}:
                for each in interfaces:
                    speaks = each.get("protocolBinding"), each.get("protocolVersion", "")[:2]
                    # The headers and the person's words go only where the app has sent them.
                    if speaks == ("JSONRPC", "1.") and URL(each["url"]).origin() == base.origin():
                        return dict(each)
        raise AgentError("The agent's card lists no JSON-RPC interface of A2A 1.0 at its origin.")

    async def _fetch(self, method: str, url: str, body: Json | None = None) -> Any:
        async with aclosing(self._call(method, url, body)) as documents:
            return await anext(documents, None)

    async def read(self, events: AsyncIterator[Any]) -> AsyncGenerator[Piece]:
        """Read the answer to `SendMessage`."""
        match await anext(events):
            case {"result": {"message": dict(message)}}:
                said, ids = [message], {"contextId": message.get("contextId")}
            case {"result": {"task": {"status": {"state": state} as status} as task}}:
                said = [*task.get("artifacts", ()), status.get("message", {})]
                if state not in _ANSWERED:
                    yield remote.Failed(f"{state} {''.join(_texts(said[-1]))}")
                if state == "TASK_STATE_COMPLETED" and any(map(_texts, said[:-1])):
                    said.pop()  # Beside an answer, it is a remark such as "Done".
                waits = state == "TASK_STATE_INPUT_REQUIRED"
                ids = {"contextId": task.get("contextId"), "taskId": waits and task["id"]}
            case {"error": {"message": reason}}:
                yield remote.Failed(reason)
                return
            case _:
                return
        for each in said:
            yield remote.Break()
            for piece in _pieces(each, with_data=not any(map(_texts, said))):
                yield piece
        if ids := {name: id for name, id in ids.items() if id}:
            yield (mark := ToolCall(secrets.token_hex(12), MARK, ids))
            yield remote.Returned(mark.id, "")
        yield remote.Done()


def _parts(passage: Passage) -> Iterator[Json]:
    if passage.text:
        yield {"text": _LABELS[passage.role] + passage.text}
    for each in passage.uploads:
        yield {"raw": each.base64, "mediaType": each.media_type, "filename": each.name}


def _texts(content: Json) -> list[str]:
    return [part["text"] for part in content.get("parts", ()) if part.get("text")]


def _pieces(content: Json, *, with_data: bool) -> Iterator[Piece]:
    for part in content.get("parts", ()):
        match part:
            case {"text": str(text)}:  # An artifact that was streamed has a part for each token.
                yield text
            case {"raw": str(data)}:
                kind = part.get("mediaType") or "application/octet-stream"
                yield File(b64decode(data), part.get("filename") or "file", kind)
            case {"url": str(url)}:
                yield from remote.link(part.get("filename"), url)
            case {"data": data}:
                yield remote.Break()
                if with_data:
                    yield f"```json\n{json.dumps(data, ensure_ascii=False, indent=2)}\n```"
                    yield remote.Break()
