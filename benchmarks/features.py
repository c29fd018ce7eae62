"""Times each feature at a usual size and at ten times that, with the bot's longest loop stall.

The bot has a process of its own, so a stall is never the simulators' work. Times include theirs.
"""

import argparse
import asyncio
import json
import os
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from statistics import median
from typing import Any

import uvloop

from benchmarks.bots.work import END, answer, essay, question
from benchmarks.harness import CHANNELS, DATABASES, Server, new_store, print_table, progress, user
from benchmarks.stage import PATIENCE, Stage, stage_for
from channels_core import Bot, File, Turn
from channels_core.testing import Call, Sent, simulate
from channels_telegram import Telegram

LONGEST_STALL = 0.05
MB = 2**20
PHOTO_BYTES = 200_000


class Client:
    """Each scenario uses one feature once, and checks what comes back."""

    def __init__(self, stage: Stage, server: Server) -> None:
        self._stage, self._server = stage, server
        self._people = map(user, count())
        self._regulars: dict[int, str] = {}
        self._bytes = os.urandom(20 * MB)
        self._phones: dict[str, asyncio.Queue[Sent]] = defaultdict(asyncio.Queue)
        for platform in stage.platforms.values():
            platform.subscribe(self._receive)

    async def long_reply(self, channel: str, characters: int) -> None:
        got = "".join(sent.text for sent in await self._say(channel, f"write {characters}"))
        assert got.count("TRK") == essay(characters).count("TRK")

    async def long_history(self, channel: str, turns: int) -> None:
        """The first run makes the history."""
        if turns not in self._regulars:
            self._regulars[turns] = next(self._people)
            for _ in range(turns):
                await self._say(channel, "write 600", self._regulars[turns])
        await self._say(channel, "write 600", self._regulars[turns])

    async def album(self, channel: str, photos: int) -> None:
        person, photo = next(self._people), File(self._bytes[:PHOTO_BYTES], "photo.jpg")
        for _ in range(photos):
            body = self._stage.platforms[channel].message(user=person, file=photo, album=person)
            await self._stage.deliver(channel, body)
        assert (await self._read(person))[-1].text.startswith(f"{photos * PHOTO_BYTES} bytes")

    async def file_in(self, channel: str, megabytes: int) -> None:
        person, file = next(self._people), File(self._bytes[: megabytes * MB], "report.pdf")
        body = self._stage.platforms[channel].message(user=person, file=file)
        await self._stage.deliver(channel, body)
        assert (await self._read(person))[-1].text.startswith(f"{len(file.data)} bytes")

    async def file_out(self, channel: str, megabytes: int) -> None:
        sent = await self._say(channel, f"file {megabytes * MB}")
        assert [len(each.file.data) for each in sent if each.file] == [megabytes * MB]

    async def picture(self, channel: str, rows: int) -> None:
        file = (await self._say(channel, f"table {rows}"))[0].file
        assert file
        assert file.data[1:4] in (b"PNG", b"PDF")

    async def approvals(self, channel: str, chats: int) -> None:
        async def approve(person: str) -> None:
            await self._stage.say(channel, person, "refund 1")
            tap = self._stage.platforms[channel].tap(await self._phones[person].get(), "Approve")
            await self._stage.deliver(channel, tap)
            assert (await self._read(person))[-1].text.startswith("Refunded")

        await asyncio.gather(*(approve(next(self._people)) for _ in range(chats)))

    async def ask(self, _: str, calls: int) -> None:
        assert json.loads(await self.post(f"/ask?calls={calls}")) == [essay(600)] * calls

    async def sse(self, _: str, characters: int) -> None:
        frames = _frames(await self.post("/agent/chat", {"message": f"write {characters}"}))
        assert "".join(each.get("text", "") for each in frames) == essay(characters)

    async def ag_ui(self, _: str, characters: int) -> None:
        id = secrets.token_hex(8)
        message = {"id": id, "role": "user", "content": f"write {characters}"}
        run = {"threadId": id, "runId": id, "messages": [message], "tools": [], "context": []}
        frames = _frames(await self.post("/agent/ag-ui", run))
        assert "".join(each.get("delta", "") for each in frames) == essay(characters)

    async def mcp(self, _: str, rows: int) -> None:
        params = {"name": "table", "arguments": {"size": rows}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = json.loads(await self.post("/agent/mcp", call))["result"]
        assert len(json.loads(result["content"][0]["text"])) == rows

    async def start_up(self, _: str, tools: int) -> None:
        settings = {**self._stage.settings, "TOOLS": str(tools)}
        async with Server("featured", settings, self._stage.folder) as server:
            server.kill()

    async def test_kit(self, channel: str, messages: int) -> None:
        async def agent(turn: Turn) -> str:
            return answer(turn.text)

        async with simulate(Bot(agent, channels=[Telegram()])) as simulation:
            for number in range(messages):
                (sent,) = await simulation[channel].say(question(number))
                assert f"ref{number}x" in sent.text

    async def post(self, path: str, body: object = None) -> str:
        url, headers = self._server.url + path, {"accept": "application/json, text/event-stream"}
        async with self._stage.http.post(url, json=body, headers=headers) as response:
            assert response.status == 200, await response.text()
            return await response.text()

    def _receive(self, call: Call) -> None:
        if call.sent:
            self._phones[call.sent.chat].put_nowait(call.sent)

    async def _say(self, channel: str, text: str, person: str | None = None) -> list[Sent]:
        await self._stage.say(channel, person := person or next(self._people), text)
        return await self._read(person)

    async def _read(self, person: str) -> list[Sent]:
        got = [await self._phones[person].get()]
        while not got[-1].text.endswith(END):
            got.append(await self._phones[person].get())
        return got


def _frames(stream: str) -> list[dict[str, Any]]:
    return [json.loads(line[5:]) for line in stream.split("\n") if line.startswith("data:")]


@dataclass(frozen=True, slots=True)
class Feature:
    title: str
    scenario: Callable[[Client, str, int], Awaitable[None]]
    usual: int
    unit: str
    channels: tuple[str, ...] = ("",)
    watched: bool = True
    """Whether it runs in the bot whose loop is watched."""


FEATURES = {
    feature.scenario.__name__: feature
    for feature in (
        Feature("Long reply", Client.long_reply, 4000, "characters", CHANNELS),
        Feature("Long history", Client.long_history, 30, "turns", ("telegram",)),
        Feature("Album, with its 1 s wait", Client.album, 3, "photos", ("telegram",)),
        Feature("File in", Client.file_in, 2, "MB", CHANNELS),
        Feature("File out", Client.file_out, 2, "MB", CHANNELS),
        Feature("Table picture", Client.picture, 20, "rows", ("telegram",)),
        Feature("Approval", Client.approvals, 10, "chats at once", CHANNELS),
        Feature("In-process call", Client.ask, 10, "at once"),
        Feature("SSE", Client.sse, 4000, "characters"),
        Feature("AG-UI", Client.ag_ui, 4000, "characters"),
        Feature("MCP", Client.mcp, 100, "rows"),
        Feature("Start-up", Client.start_up, 10, "tools", watched=False),
        Feature("Test kit", Client.test_kit, 5, "messages", ("telegram",), watched=False),
    )
}


async def measure(
    client: Client, feature: Feature, channel: str, size: int, rounds: int
) -> dict[str, object]:
    """The first run pays for whatever is loaded on demand, so it is shown apart."""
    times, stalls = [], []
    for _ in range(1 + rounds):
        await client.post("/stalls")
        start = time.perf_counter()
        async with asyncio.timeout(PATIENCE):
            await feature.scenario(client, channel, size)
        times.append(time.perf_counter() - start)
        await asyncio.sleep(0.05)  # The bot has yet to record its last send.
        stalls.append(json.loads(await client.post("/stalls")))
    row: dict[str, object] = {
        "Feature": f"{feature.title}, {channel}" if feature.channels[1:] else feature.title,
        "Size": f"{size:,} {feature.unit}",
        "First ms": 1000 * times[0],
        "Then ms": 1000 * median(times[1:]),
    }
    if feature.watched:
        row["First stall ms"] = 1000 * stalls[0]["stall"]
        row["Later stall ms"] = 1000 * max(each["stall"] for each in stalls[1:])
        row["Stall by CPU ms"] = 1000 * max(each["busy"] for each in stalls)
        row["Garbage collection ms"] = 1000 * max(each["collection"] for each in stalls)
        row["Over 50 ms"] = "yes" if any(each["stall"] > LONGEST_STALL for each in stalls) else ""
    return row


async def run(database: str, features: list[Feature], rounds: int) -> None:
    rows = []
    async with stage_for("featured", database) as stage:
        client = Client(stage, await stage.start())
        for feature in features:
            progress(feature.title)
            for channel in feature.channels:
                for size in (feature.usual, 10 * feature.usual):
                    rows.append(await measure(client, feature, channel, size, rounds))
    print_table(f"Features on {database.partition(':')[0]}", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--row", choices=FEATURES, action="append", help="default: all")
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    parser.add_argument("--rounds", type=int, default=3, help="after the first")
    options = parser.parse_args()
    features = [FEATURES[name] for name in options.row or FEATURES]
    with new_store(options.database) as store:
        uvloop.run(run(store.url, features, options.rounds))


if __name__ == "__main__":
    main()
