"""A load generator and a mock of both platforms, on bare sockets so as to leave the CPU to bots.

While the clock runs they only look for a message's number. Replies are checked in full afterwards.
"""

import asyncio
import json
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from typing import Any, cast
from urllib.parse import parse_qsl, unquote_plus

import httptools

from benchmarks.bots.work import answer, question
from benchmarks.harness import platform_settings, simulators, user

CONNECTIONS = 200
PATIENCE = 120
"""Seconds after which a run has failed."""

_NUMBER = re.compile(rb"ref(\d+)x")
_MARKUP = re.compile(r"<[^>]*>|\(https://[^)]*\)")
_ME = b'{"id":7000000001,"is_bot":true,"first_name":"Bot","username":"bot"}'
_POST = b'{"message_id":%d,"date":1700000000,"chat":{"id":1,"type":"private"},"text":"ok"}'
_ACCEPTED = b'{"contacts":[{"input":"%b","wa_id":"%b"}],"messages":[{"id":"wamid.out%d"}]}'
_RECIPIENT = re.compile(rb'"(?:to|recipient)": ?"(?:ZZ\.|\+)?(\d+)')


@dataclass(slots=True)
class Probe:
    """One message, and what came of it. Times are by `time.perf_counter`."""

    number: int
    user: str
    request: bytes
    path: str = ""
    """Where it is posted, if that isn't the load's own path."""
    posted: float = 0
    acknowledged: float = 0
    answered: float = 0
    replies: list[bytes] = field(default_factory=list)
    reply: asyncio.Future[None] = field(default_factory=asyncio.Future)

    def check(self) -> None:
        """One reply came, to the right chat, with every word of the answer in order."""
        if len(self.replies) != 1:
            raise AssertionError(f"Message {self.number} got {len(self.replies)} replies.")
        raw = self.replies[0].decode()
        body: Any = json.loads(raw) if raw.startswith("{") else dict(parse_qsl(raw))
        to = str(body.get("chat_id") or body.get("to") or body["recipient"])
        text = body["text"] if "chat_id" in body else body["text"]["body"]
        got = iter(_words(text))
        whole = all(word in got for word in _words(answer(question(self.number))))
        if not (whole and to.endswith(self.user)):
            raise AssertionError(f"Message {self.number} got a wrong reply: {unquote_plus(raw)}")


def _words(text: str) -> list[str]:
    return re.findall(r"[A-Za-z0-9]+", _MARKUP.sub(" ", text))


class Mock:
    """Accepts every call after `latency` seconds, which is also when a reply counts as made."""

    def __init__(self, latency: float) -> None:
        self.latency = latency
        self.settings: dict[str, str] = {}
        self.calls = 0
        self.answered: list[Probe] = []
        self._probes: dict[int, Probe] = {}
        self._platforms = simulators()
        self._chats = count()

    def prepare(self, channel: str, messages: int, chats: int) -> list[Probe]:
        """Signed webhooks, dealt in turn to chats that are new."""
        platform, probes = self._platforms[channel], []
        users = [user(next(self._chats)) for _ in range(chats)]
        for number, writer in enumerate(islice(cycle(users), messages), len(self._probes)):
            body = json.dumps(platform.message(question(number), user=writer)).encode()
            headers = {"host": "127.0.0.1", "content-length": len(body), **platform.sign(body)}
            head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            self._probes[number] = probe = Probe(number, writer, f"{head}\r\n".encode() + body)
            probes.append(probe)
        return probes

    def respond(self, path: bytes, body: bytes) -> bytes:
        self.calls += 1
        if found := _NUMBER.search(body):
            probe = self._probes[int(found[1])]
            probe.replies.append(body)
            if not probe.answered:
                probe.answered = time.perf_counter()
                self.answered.append(probe)
                probe.reply.set_result(None)
        if not path.startswith(b"/bot"):
            to = _RECIPIENT.search(body)
            return _ACCEPTED % (to[1], to[1], self.calls) if to else b'{"success":true}'
        result = _POST % self.calls if found else _ME if path.endswith(b"getMe") else b"true"
        return b'{"ok":true,"result":%b}' % result


class _Api(asyncio.Protocol):
    def __init__(self, mock: Mock) -> None:
        self._mock = mock
        self._path = self._body = b""
        self._parser = httptools.HttpRequestParser(self)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._path += url

    def on_body(self, body: bytes) -> None:
        self._body += body

    def on_message_complete(self) -> None:
        path, body, self._path, self._body = self._path, self._body, b"", b""
        if latency := self._mock.latency:
            asyncio.get_running_loop().call_later(latency, self._answer, path, body)
        else:
            self._answer(path, body)

    def _answer(self, path: bytes, body: bytes) -> None:
        result = self._mock.respond(path, body)
        head = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
        if not self._transport.is_closing():
            self._transport.write(head % len(result) + result)


@asynccontextmanager
async def mock_platforms(latency: float = 0) -> AsyncIterator[Mock]:
    mock, loop = Mock(latency), asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Api(mock), "127.0.0.1", 0, backlog=4096)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    mock.settings = platform_settings(url, url)
    try:
        yield mock
    finally:
        server.close()


class _Connection(asyncio.Protocol):
    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._status: asyncio.Future[int] = asyncio.Future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_message_complete(self) -> None:
        self._status.set_result(self._parser.get_status_code())

    def request(self, request: bytes) -> asyncio.Future[int]:
        self._status = asyncio.Future()
        self.transport.write(request)
        return self._status


class Load:
    """Posts webhooks to one path, over connections that are shared out among the ports."""

    def __init__(self, path: str, connections: Sequence[_Connection]) -> None:
        self._path = path
        self._free: asyncio.Queue[_Connection] = asyncio.Queue()
        for connection in connections:
            self._free.put_nowait(connection)

    async def post(self, probe: Probe) -> None:
        probe.posted = time.perf_counter()
        connection = await self._free.get()
        line = f"POST {probe.path or self._path} HTTP/1.1\r\n".encode()
        if (status := await connection.request(line + probe.request)) != 200:
            raise AssertionError(f"A webhook was answered with {status}.")
        probe.acknowledged = time.perf_counter()
        self._free.put_nowait(connection)

    async def keep(self, in_flight: int, probes: Sequence[Probe], seconds: float) -> None:
        """Keep so many between webhook and reply, one to a chat. Start none after `seconds`."""
        waiting, deadline = iter(probes), time.perf_counter() + seconds
        chats: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

        async def converse() -> None:
            while time.perf_counter() < deadline and (probe := next(waiting, None)):
                async with chats[probe.user]:
                    await self.post(probe)
                    await probe.reply

        async with asyncio.timeout(PATIENCE):
            await asyncio.gather(*(converse() for _ in range(in_flight)))

    async def pace(self, rate: float, probes: Sequence[Probe]) -> None:
        """Post so many a second, whether or not the earlier ones have been dealt with."""
        start = time.perf_counter()
        async with asyncio.timeout(len(probes) / rate + PATIENCE), asyncio.TaskGroup() as tasks:
            for index, probe in enumerate(probes):
                await asyncio.sleep(start + index / rate - time.perf_counter())
                tasks.create_task(self.post(probe))
            await asyncio.wait([probe.reply for probe in probes])


@asynccontextmanager
async def connect(ports: Sequence[int], path: str, connections: int) -> AsyncIterator[Load]:
    loop = asyncio.get_running_loop()
    opened = [
        (await loop.create_connection(_Connection, "127.0.0.1", port))[1]
        for port in islice(cycle(ports), min(connections, CONNECTIONS))
    ]
    try:
        yield Load(path, opened)
    finally:
        for connection in opened:
            connection.transport.close()
