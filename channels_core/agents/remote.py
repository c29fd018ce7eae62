"""An agent behind a URL. Each protocol words the request, and reads the events that answer it."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, Self

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from channels_core.agents import outages
from channels_core.agents.enclosures import Enclosure, Enclosures
from channels_core.agents.passages import Passage, passages
from channels_core.agents.turn import Turn
from channels_core.agents.writer import Writer
from channels_core.channel import http_session, read_at_most, redact
from channels_core.errors import AgentError, ConfigError, ModelUnavailable, TooLarge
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
    """The remote agent reported an error."""

    reason: object


@dataclass(frozen=True, slots=True)
class Break:
    """What is written next is a new paragraph."""


@dataclass(frozen=True, slots=True)
class Block:
    """What is written next is a new block of text, which may go on with the sentence."""


@dataclass(frozen=True, slots=True)
class Done:
    """The answer has ended, for the reason that the model gave."""

    reason: object = None


Piece = str | File | Break | Block | ToolCall | Returned | Waits | Failed | Done


class _Refused(AgentError):
    """The remote agent failed before it said or did anything, so it may be asked again."""


class RemoteAgent(ABC):
    """Posts the conversation to `url`, with `headers`, and runs the calls that it leaves open."""

    _awaits_calls = False
    """Whether a call that ends an answer is always ours, even if we have no such tool."""

    def __init__(self, url: str, *, headers: Mapping[str, str] | None = None) -> None:
        if URL(url).scheme not in ("http", "https") or not URL(url).host:
            raise ConfigError(f"{type(self).__name__} needs a full http(s) URL.")
        self._url, self._headers = url, dict(headers or {})

    def unpriced(self) -> list[str]:
        """Name the models whose price isn't known. A remote agent never says what it costs."""
        return ["a remote agent's model"]

    async def __aenter__(self) -> Self:
        self._session = http_session(self._url)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @abstractmethod
    def request(self, turn: Turn, said: list[Passage]) -> Json:
        """Return the JSON body to post, given the conversation so far."""

    @abstractmethod
    def read(self, events: AsyncIterator[Any]) -> AsyncGenerator[Piece]:
        """Turn the events of the answer into its text, files, tool calls and end."""

    async def enclosures(self, turn: Turn) -> Enclosures:
        """Prepare the turn's files. One that we can't read goes as it came, since the agent may."""
        return await Enclosures.open(turn, keep_unread=True)

    async def __call__(self, turn: Turn) -> str:
        """Answer the turn. Raises ModelUnavailable if the agent may be able to later."""
        results: list[Entry] = []
        enclosures = await self.enclosures(turn)

        async def ask(enclosed: Sequence[Enclosure]) -> list[ToolCall]:
            return await self._ask(turn, self.request(turn, passages(turn, results, enclosed)))

        for _ in range(turn.steps):
            calls = await enclosures.offer(ask, lambda error: isinstance(error, _Refused))
            had = len(turn.attachments)
            if calls:
                results += await turn.run_tools(calls)
            if not calls or turn.ended:
                return ""
            if len(turn.attachments) > had:  # It opened an earlier file.
                enclosures = await self.enclosures(turn)
        raise AgentError(f"The remote agent was still calling tools after {turn.steps} steps.")

    async def _ask(self, turn: Turn, request: Json) -> list[ToolCall]:
        calls: dict[str | None, ToolCall] = {}
        unspoken: set[str] = set()  # The calls that no words have followed.
        writer, gap, begun = Writer(turn.write), "", False
        async with aclosing(self._post(request)) as events, aclosing(self.read(events)) as pieces:
            async for piece in pieces:
                begun |= bool(piece) and isinstance(piece, str | File | ToolCall)
                match piece:
                    case str() if piece:
                        writer.add(gap + piece)
                        gap, unspoken = "", set()
                    case File():
                        await turn.send_file(piece)
                    case Break():
                        gap = "\n\n"
                    case Block():
                        writer.begin_block()
                    case ToolCall():
                        calls[piece.id] = piece
                        unspoken.add(piece.id)
                    case Returned() if call := calls.pop(piece.id, None):
                        await turn.report_tool(call, piece.output, failed=piece.failed)
                    case Waits(id) if id not in calls or calls[id].name not in turn.tools:
                        raise AgentError(
                            "The remote agent stopped for an approval or an answer of its own. "
                            "Make that step one of the bot's actions."
                        )
                    case Failed(reason):
                        error = AgentError if begun else _Refused
                        words = f"The remote agent failed: {self._redact(reason)}"
                        raise outages.of_words(reason) or error(words)
                    case Done("content-filter" | "content_filter"):
                        raise AgentError("The provider's content filter stopped the answer.")
                    case Done(reason):
                        if reason == "length":
                            turn.write(f"\n\n{turn.texts('cut_short')}")
                        awaited = unspoken if self._awaits_calls else ()
                        return [
                            c for c in calls.values() if c.name in turn.tools or c.id in awaited
                        ]
        raise AgentError("The remote agent's answer stopped before its last event.")

    def _post(self, request: Json) -> AsyncGenerator[Any]:
        return self._call("POST", self._url, request)

    async def _call(self, method: str, url: str, body: Json | None) -> AsyncGenerator[Any]:
        accept = "text/event-stream, application/x-ndjson, application/json"
        try:
            async with self._session.request(
                method,
                url,
                json=body,
                headers={"accept": accept, **self._headers},
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=10),  # The turn has its own time limit.
            ) as response:
                if not 200 <= response.status < 300:
                    kind = _Refused if response.status in (400, 413, 415, 422) else AgentError
                    failure = kind(f"The remote agent answered with HTTP {response.status}.")
                    raise outages.of_status(response.status, response.headers) or failure
                async for text in _documents(response):
                    if text := text.strip():
                        yield Done() if text == b"[DONE]" else json.loads(text)
        # These errors may quote the URL, or what was said.
        except (aiohttp.ClientConnectionError, aiohttp.ClientPayloadError) as error:
            name = type(error).__name__
            raise ModelUnavailable(f"The connection to the remote agent failed ({name}).") from None
        except (aiohttp.ClientError, HttpProcessingError, TooLarge, ValueError) as error:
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


def about(turn: Turn) -> Json:
    """Who is talking, and where."""
    actor = turn.actor
    person = {"id": actor.id, "name": actor.name, "language": actor.language, "roles": actor.roles}
    return {"actor": person, "channel": turn.channel}


def link(title: str | None, url: str) -> list[Piece]:
    """A link, as a paragraph of its own."""
    return [Break(), f"{title}: <{url}>" if title else f"<{url}>", Break()]
