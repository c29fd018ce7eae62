"""One use of each feature of `bots/featured.py`, over HTTP."""

import asyncio
import io
import json
import os
import random
import secrets
from collections import defaultdict
from itertools import count
from string import ascii_lowercase
from typing import Any

import aiohttp

from benchmarks.bots.work import END, MANAGER, answer, essay, question
from benchmarks.harness import Server, user
from benchmarks.stage import Stage
from channels_core import Bot, File, Turn
from channels_core.testing import Call, Sent, simulate
from channels_telegram import Telegram

MB = 2**20
PHOTO_BYTES = 200_000
_HEADERS = {
    "accept": "application/json, text/event-stream",
    "a2a-version": "1.0",
    "x-requested-with": "fetch",
}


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

    async def plain_reply(self, channel: str, characters: int) -> None:
        """For channels whose messages are short, where a long reply would go as a file."""
        await self.long_reply(channel, characters)

    async def long_history(self, channel: str, turns: int) -> None:
        await self._say(channel, _unrepeated("write 600"), await self._regular(channel, turns))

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

    async def sheet_in(self, channel: str, rows: int) -> None:
        text = "".join(f"A{n};Luminária de mesa;{n * 1.25}\r\n" for n in range(rows))
        person, file = next(self._people), File(text.encode("cp1252"), "orders.csv")
        await self._stage.deliver(
            channel, self._stage.platforms[channel].message(user=person, file=file)
        )
        assert int((await self._read(person))[-1].text.split()[0]) > 20_000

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

    async def referrals(self, channel: str, chats: int) -> None:
        people = [next(self._people) for _ in range(chats)]
        await asyncio.gather(*(self._stage.say(channel, each, "credit 1") for each in people))
        for _ in people:
            while not (card := await self._phones[MANAGER].get()).options:
                pass  # That an earlier decision is recorded.
            await self._stage.deliver(channel, self._stage.platforms[channel].tap(card, "Approve"))
        for person in people:
            assert (await self._read(person))[-1].text.startswith("Credited")

    async def staff_reply(self, channel: str, characters: int) -> None:
        """The time includes the person's first turn, and finding them on the desk."""
        await self._say(channel, "write 600", person := next(self._people))
        reply = {"key": secrets.token_hex(8), "text": essay(characters)}
        await self.post(f"{await self._on_desk(person)}/replies", reply)
        got = "".join(sent.text for sent in await self._read(person))
        assert got.count("TRK") == essay(characters).count("TRK")

    async def export(self, channel: str, turns: int) -> None:
        path = await self._on_desk(await self._regular(channel, turns))
        assert (await self._request("GET", f"{path}/export.csv")).count("TRK") >= turns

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

    async def upload(self, _: str, megabytes: int) -> None:
        form = aiohttp.FormData({"body": json.dumps({"message": "Read this"})})
        file = io.BytesIO(self._bytes[: megabytes * MB])
        form.add_field("files", file, filename="report.pdf", content_type="application/pdf")
        frames = _frames(await self._request("POST", "/agent/chat", data=form))
        assert "".join(each.get("text", "") for each in frames).startswith(f"{megabytes * MB} b")

    async def ai_sdk(self, _: str, characters: int) -> None:
        id, parts = secrets.token_hex(8), [{"type": "text", "text": f"write {characters}"}]
        chat = {"id": id, "messages": [{"id": id, "role": "user", "parts": parts}]}
        frames = _frames((await self.post("/agent/ai-sdk", chat)).replace("data: [DONE]", ""))
        assert "".join(each.get("delta", "") for each in frames) == essay(characters)

    async def a2a(self, _: str, characters: int) -> None:
        id, parts = secrets.token_hex(8), [{"text": f"write {characters}"}]
        params = {"message": {"messageId": id, "role": "ROLE_USER", "parts": parts}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": params}
        task = json.loads(await self.post("/agent/a2a", call))["result"]["task"]
        assert "".join(each["text"] for each in task["artifacts"][0]["parts"]) == essay(characters)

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
                (sent,) = await simulation[channel].say(_unrepeated(question(number)))
                assert f"ref{number}x" in sent.text

    async def post(self, path: str, body: object = None) -> str:
        return await self._request("POST", path, json=body)

    async def _request(self, method: str, path: str, **body: Any) -> str:
        url = self._server.url + path
        async with self._stage.http.request(method, url, headers=_HEADERS, **body) as response:
            assert response.ok, await response.text()
            return await response.text()

    async def _regular(self, channel: str, turns: int) -> str:
        """A person with a history. The first run makes it."""
        if turns not in self._regulars:
            self._regulars[turns] = next(self._people)
            for _ in range(turns):
                await self._say(channel, _unrepeated("write 600"), self._regulars[turns])
        return self._regulars[turns]

    async def _on_desk(self, person: str) -> str:
        found = await self._request("GET", f"/desk/api/conversations?search={person}")
        return f"/desk/api/conversations/{json.loads(found)['conversations'][0]['id']}"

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


def _unrepeated(text: str) -> str:
    """The same text again and again would be taken for an auto-reply's."""
    return f"{''.join(random.choices(ascii_lowercase, k=8))} {text}"


def _frames(stream: str) -> list[dict[str, Any]]:
    return [json.loads(line[5:]) for line in stream.split("\n") if line.startswith("data:")]
