"""An A2A 1.0 agent as the agent. It keeps the conversation itself, and has only its own tools."""

import hashlib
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
from channels_core.errors import AgentError, ModelUnavailable
from channels_core.history import ToolCall
from channels_core.messages import File

MARK = "a2a_task"
"""The history keeps each answer's context, task and artifacts as a call by this name.

What came before one is never sent again."""

_LABELS = {
    "system": FROM_BUSINESS,
    "assistant": "[The person was told:]\n",
    "user": "",
}
_ANSWERED = [
    f"TASK_STATE_{s}" for s in ("COMPLETED", "INPUT_REQUIRED", "AUTH_REQUIRED", "REJECTED")
]
_BLOCKS = ("# ", "## ", "- ")
_NO_SUCH_TASK = (-32001, -32004, -32602)


class A2aAgent(remote.RemoteAgent):
    """An agent that speaks A2A 1.0, as the bot's agent: `Bot(A2aAgent(url))`.

    Its card is read from under `url`, and `headers` go with every request. It keeps the
    conversation itself, and is not given the bot's tools.
    """

    def __init__(self, url: str, *, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(url, headers={"a2a-version": "1.0", **(headers or {})})
        self._interface: Json = {}

    async def __call__(self, turn: Turn) -> str:
        """Answer the turn. A message that got no answer may still have been acted on."""
        try:
            return await super().__call__(turn)
        except ModelUnavailable:  # The turn begins again, and its message keeps its id.
            raise
        except BaseException:
            await turn.report_tool(ToolCall(secrets.token_hex(12), MARK, {}), "")
            raise

    def request(self, turn: Turn, said: list[Passage]) -> Json:
        """Return the parameters of `SendMessage`, with all that the agent has not yet heard."""
        ids, unheard = dict[str, Any](), list[Passage]()
        for each in said:
            if mark := next((use for use in each.uses if use.name == MARK), None):
                ids = dict(mark.arguments) or ids
                unheard = [] if ids else [e for e in unheard if e.role == "system"]
            else:
                unheard.append(each)
        shown, parts = ids.pop("shown", {}), [part for each in unheard for part in _parts(each)]
        at = (turn.entries and turn.entries[0].at) or turn.now.timestamp()
        id = _digest([turn.conversation, at, turn.text, len(turn.history), len(parts)])
        message = {"messageId": id, "role": "ROLE_USER", "parts": parts, **ids}
        return {"message": message, "metadata": remote.about(turn), "shown": shown}

    async def _post(self, request: Json) -> AsyncGenerator[Any]:
        shown = request.pop("shown")
        answer = await self._send(request)
        match answer:  # The task that waited for this answer has ended, or been forgotten.
            case {"error": {"code": code}} if code in _NO_SUCH_TASK:
                if request["message"].pop("taskId", None):
                    answer, shown = await self._send(request), {}
        yield answer, shown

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
        answer, shown = await anext(events)
        artifacts: list[Json] = []
        match answer:
            case {"result": {"message": dict(message)}}:
                ids = {"contextId": message.get("contextId")}
            case {"result": {"task": {"status": {"state": state} as status} as task}}:
                message, every = status.get("message", {}), task.get("artifacts", ())
                reason = " ".join(_texts(message))
                if state not in _ANSWERED or (state == "TASK_STATE_REJECTED" and not reason):
                    # Whatever its words, it is no outage: the agent may have done part of the task.
                    raise AgentError(f"The remote agent failed: {state} {self._redact(reason)}")
                artifacts = [_unshown(each, shown) for each in every]
                if state == "TASK_STATE_COMPLETED" and any(map(_texts, artifacts)):
                    message = {}  # Beside an answer, it is a remark such as "Done".
                ids = {"contextId": task.get("contextId")}
                if state == "TASK_STATE_INPUT_REQUIRED":
                    ids |= {"taskId": task["id"], "shown": dict(map(_extent, every))}
            case {"error": {"message": reason}}:
                yield remote.Failed(reason)
                return
            case _:
                return
        said = [*artifacts, *({"parts": [each]} for each in message.get("parts", ()))]
        for each in said:
            yield remote.Break()
            for piece in _pieces(each, with_data=not any(map(_texts, said))):
                yield piece
        yield (mark := ToolCall(secrets.token_hex(12), MARK, {k: v for k, v in ids.items() if v}))
        yield remote.Returned(mark.id, "")
        yield remote.Done()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def _extent(artifact: Json) -> tuple[str, list[object]]:
    parts = artifact.get("parts", [])
    return artifact.get("artifactId", ""), [len(parts), _digest(parts)]


def _unshown(artifact: Json, shown: Json) -> Json:
    """A task comes with all of its artifacts each time, and one may have grown or been replaced."""
    parts = artifact.get("parts", [])
    count, digest = shown.get(artifact.get("artifactId", ""), (0, ""))
    return {"parts": parts[count:] if _digest(parts[:count]) == digest else parts}


def _parts(passage: Passage) -> Iterator[Json]:
    if passage.text:
        yield {"text": _LABELS[passage.role] + passage.text}
    for each in passage.uploads:
        yield {"raw": each.base64, "mediaType": each.media_type, "filename": each.name}


def _texts(content: Json) -> list[str]:
    return [part["text"] for part in content.get("parts", ()) if part.get("text")]


def _are_paragraphs(before: str, after: str) -> bool:
    """A2A doesn't say whether two parts are paragraphs, or a stream's pieces that split a word."""
    if " " not in before.strip() or not (after[:1].isupper() or after.startswith(_BLOCKS)):
        return False
    end = before[-1]
    return end in ".!?:" or (" " in after and (end.islower() or end.isdigit()))


def _pieces(content: Json, *, with_data: bool) -> Iterator[Piece]:
    before = ""
    for part in content.get("parts", ()):
        match part:
            case {"text": str(text)}:
                if _are_paragraphs(before, text):
                    yield remote.Break()
                yield (before := text)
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
