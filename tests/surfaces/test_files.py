"""Uploads and downloads on the native routes."""

import json
from datetime import timedelta

import aiohttp

from channels_core import Bounds, File
from tests.helpers import ANA, PNG, Recorder
from tests.surfaces.support import Client, shop

BY_SCRIPT = {"x-requested-with": "fetch"}
PAGE = File(b"<script>", "a page.html")


def upload(*files, body=None):
    form = aiohttp.FormData()
    form.add_field("body", json.dumps(body or {"threadId": "t"}))
    for data in files:
        form.add_field("files", data, filename="dot.png", content_type="image/png")
    return form


async def test_an_upload_reaches_the_agent_and_again_when_regenerated(web, database):
    ana = await web(shop(agent := Recorder()))
    await ana.frames("POST", "/chat", data=upload(PNG.data), headers=BY_SCRIPT)
    await ana.frames("POST", "/chat", json={"threadId": "t", "regenerate": True})
    assert [[each.data for each in turn.attachments] for turn in agent.turns] == [[PNG.data]] * 2
    _, thread = await ana.json("GET", "/threads/t")
    (file,) = thread["messages"][0]["files"]
    assert (file["name"], file["size"], len(thread["messages"])) == ("dot.png", len(PNG.data), 2)


async def test_a_bad_upload_names_its_fault(web):
    ana = await web(shop(agent := Recorder(), bounds=Bounds(media_bytes=1000)))
    for form, headers, status, words in [
        (upload(b"a"), {}, 415, "X-Requested-With"),
        (upload(b""), BY_SCRIPT, 400, "empty"),
        (upload(*[b"a"] * 11), BY_SCRIPT, 400, "10"),
        (upload(bytes(600), bytes(600)), BY_SCRIPT, 400, "1000 bytes"),
        (upload(b"a", body={"thread": "t"}), BY_SCRIPT, 400, "thread"),
        (
            b"Not a form",
            BY_SCRIPT | {"content-type": "multipart/form-data; boundary=b"},
            400,
            "upload",
        ),
    ]:
        got, reply = await ana.json("POST", "/chat", data=form, headers=headers)
        assert (got, words in reply["detail"]) == (status, True), reply
    await ana.site.settle()
    assert not agent.turns


async def test_only_a_threads_own_visitor_downloads_its_file_and_never_as_a_page(web):
    turns = []

    async def agent(turn):
        turns.append(turn)
        await turn.send_file(PAGE)

    ana = await web(bot := shop(agent))
    await ana.chat("Hi")
    await bot.ask("Hi", actor=ANA)
    await ana.site["telegram"].say("Hi")
    hers, private, on_telegram = [(await bot.files.list(t.conversation))[0].id for t in turns]

    async with ana.request("GET", f"/files/{hers}") as response:
        assert (await response.read(), response.content_type) == (
            PAGE.data,
            "application/octet-stream",
        )
        disposition = response.content_disposition
        assert (disposition.type, disposition.filename) == ("attachment", PAGE.name)
    for user, id in [
        ("bia", hers),
        ("ana", private),
        (turns[2].actor.id, on_telegram),
        ("ana", "x"),
    ]:
        assert (await Client(ana.site, user).json("GET", f"/files/{id}"))[0] == 404


async def test_a_file_that_the_app_sends_now_or_later_can_be_downloaded(web, database):
    ana = await web(bot := shop(agent := Recorder()))
    await ana.chat("Hi", threadId="t")
    conversation = agent.turns[0].conversation
    await bot.send(conversation, PAGE, staff=True)
    await bot.send(conversation, PNG, at=ana.site.now + timedelta(hours=1))
    ana.site.advance(timedelta(hours=2))
    await ana.site.settle()
    _, thread = await ana.json("GET", "/threads/t")
    files = [file for each in thread["messages"] for file in each.get("files", ())]
    for file, sent in zip(files, (PAGE, PNG), strict=True):
        async with ana.request("GET", f"/files/{file['id']}") as response:
            assert await response.read() == sent.data
