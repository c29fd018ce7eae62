"""An agent behind a URL. Each protocol words the request, and reads the events that answer it."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from channels_core.agents.passages import Passage, passages
from channels_core.agents.turn import Turn
from channels_core.channel import http_session, read_at_most, redact
from channels_core.errors import AgentError, ConfigError, TooLarge
from channels_core.history import Entry, ToolCall
from channels_core.messages import File

Json = dict[str, Any]

LARGEST_ANSWER = 32 * 2**20


@dataclass(frozen=True, slots=True)
class Returned:
    """The remote agent ran one of its own tools."""

    id: str
    output: Any
    failed: bool = False


@dataclass(frozen=True, slots=True)
class Waits:
    """The remote agent wants a person's answer, perhaps about a call."""

    id: str | None


@dataclass(frozen=True, slots=True)
class Failed:
    reason: object


@dataclass(frozen=True, slots=True)
class Break:
    """What is written next is a new paragraph."""


@dataclass(frozen=True, slots=True)
class Done:
    cut_short: bool = False


Piece = str | File | Break | ToolCall | Returned | Waits | Failed | Done


class RemoteAgent(ABC):
    def __init__(self, url: str, *, headers: Mapping[str, str] | None = None) -> None:
        if URL(url).scheme not in ("http", "https") or not URL(url).host:
            raise ConfigError(f"{type(self).__name__} needs a full http(s) URL.")
        self._url, self._headers = url, dict(headers or {})

    async def __aenter__(self) -> Self:
        self._session = http_session(self._url)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @abstractmethod
    def request(self, turn: Turn, said: list[Passage]) -> Json: ...

    @abstractmethod
    def read(self, events: AsyncIterator[Any]) -> AsyncGenerator[Piece]: ...

    async def __call__(self, turn: Turn) -> str:
        """A call to one of the bot's tools that the agent leaves open is ours to run."""
        results: list[Entry] = []
        for _ in range(turn.steps):
            calls = await self._ask(turn, self.request(turn, passages(turn, results)))
            if calls:
                results += await turn.run_tools(calls)
            if not calls or turn.ended:
                return ""
        raise AgentError(f"The remote agent was still calling tools after {turn.steps} steps.")

    async def _ask(self, turn: Turn, request: Json) -> list[ToolCall]:
        calls: dict[str | None, ToolCall] = {}
        gap = ""
        async with aclosing(self._post(request)) as events, aclosing(self.read(events)) as pieces:
            async for piece in pieces:
                match piece:
                    case str() if piece:
                        turn.write(gap + piece)
                        gap = ""
                    case File():
                        await turn.send_file(piece)
                    case Break():
                        gap = "\n\n"
                    case ToolCall():
                        calls[piece.id] = piece
                    case Returned() if call := calls.pop(piece.id, None):
                        await turn.report_tool(call, piece.output, failed=piece.failed)
                    case Waits(id) if id not in calls or calls[id].name not in turn.tools:
                        raise AgentError(
                            "The remote agent stopped for an approval or an answer of its own. "
                            "Make that step one of the bot's actions."
                        )
                    case Failed(reason):
                        raise AgentError(f"The remote agent failed: {self._redact(reason)}")
                    case Done(cut_short):
                        if cut_short:
                            turn.write(f"\n\n{turn.texts('cut_short')}")
                        return [call for call in calls.values() if call.name in turn.tools]
        raise AgentError("The remote agent's answer stopped before its last event.")

    async def _post(self, request: Json) -> AsyncGenerator[Any]:
        accept = "text/event-stream, application/x-ndjson, application/json"
        try:
            async with self._session.post(
                self._url,
                json=request,
                headers={"accept": accept, **self._headers},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=10),  # The turn has its own time limit.
            ) as response:
                if not 200 <= response.status < 300:
                    raise AgentError(f"The remote agent answered with HTTP {response.status}.")
                async for text in _documents(response):
                    if text := text.strip():
                        yield Done() if text == b"[DONE]" else json.loads(text)
        except (aiohttp.ClientError, HttpProcessingError, TooLarge, ValueError) as error:
            # These errors may quote the URL, or what was said.
            name = type(error).__name__
            raise AgentError(f"The remote agent gave no usable answer ({name}).") from None

    def _redact(self, reason: object) -> str:
        url = URL(self._url)
        given = " ".join([*self._headers.values(), *url.query.values(), url.password or ""])
        return redact(reason, *(each for each in given.split() if len(each) >= 8))


async def _documents(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Each JSON text of a body that is one document, server-sent events, or one to a line."""
    if response.content_type == "application/json":
        yield await read_at_most(response, LARGEST_ANSWER)
        return
    size, data = 0, []
    while line := await response.content.readline(max_line_length=LARGEST_ANSWER):
        if (size := size + len(line)) > LARGEST_ANSWER:
            raise TooLarge
        if response.content_type != "text/event-stream":
            yield line
        elif line.startswith(b"data:"):
            data.append(line.removeprefix(b"data:"))
        elif not line.strip():
            yield b"".join(data)
            data = []
    yield b"".join(data)


def decoded(value: Any) -> Any:
    """A JSON object that came as text. Anything else stays as it is."""
    try:
        parsed = json.loads(value)
    except (TypeError, ValueError, RecursionError):
        return value
    return parsed if isinstance(parsed, dict) else value


def tool_call(id: str, name: str, arguments: Any) -> ToolCall:
    given = decoded(arguments or {})
    return ToolCall(id, name, given if isinstance(given, dict | str) else json.dumps(given))


def about(turn: Turn) -> Json:
    """Who is talking, and where."""
    actor = turn.actor
    person = {"id": actor.id, "name": actor.name, "language": actor.language, "roles": actor.roles}
    return {"actor": person, "channel": turn.channel}


def link(title: str | None, url: str) -> list[Piece]:
    return [Break(), f"{title}: <{url}>" if title else f"<{url}>", Break()]
