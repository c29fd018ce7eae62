import re
from dataclasses import replace
from datetime import timedelta

import pytest
from fastapi import FastAPI, Response

from channels_core import Actor, Attachment, Context, File
from channels_core.errors import ConfigError, NotFound, StoreUnavailable
from channels_core.store import codec, conversations, inbox, objects, upkeep
from channels_core.testing import USER, Sent, serve
from channels_telegram import Telegram
from tests.helpers import ANA, GROUP, OTHER, PNG, Recorder, collect, make_bot, texts, until

CHAT = f"telegram:{USER}"
NOTES = File(b"The code is 7.", "notes.txt")
UPLOAD = Attachment("document", "text/plain", name="notes.txt", data=NOTES.data)


async def sends_a_picture(turn):
    await turn.send_file(PNG)


async def copies(bot):
    """How many files' bytes the database has."""
    sql = "SELECT (SELECT count(*) FROM files) + (SELECT count(data) FROM frames)"
    return (await bot.runtime.db.execute(sql))[0][0]


async def purge_after(sim, **time):
    runtime = sim.bot.runtime
    sim.advance(timedelta(**time))
    await upkeep.purge(runtime.db, runtime.config.retention, keep_files=runtime.config.keep_files)


def data_of(turn):
    return [each.data for each in turn.attachments]


async def test_a_chats_files_are_kept_once_and_named_by_its_history(run, database):
    sim = await run(bot := make_bot(sends_a_picture))
    await sim["telegram"].say("Look", file=NOTES)
    theirs, ours = [file for e in await bot.conversations.history(CHAT) for file in e.files]
    assert await bot.files.get(theirs.id) == NOTES
    assert await bot.files.get(ours.id) == PNG
    assert [each.id for each in await bot.files.list(CHAT)] == [theirs.id, ours.id]
    assert await copies(bot) == 2
    exported = await bot.conversations.export(CHAT)
    assert {each["id"] for each in exported["attachments"]} == {theirs.id, ours.id}
    await bot.conversations.erase(CHAT)
    assert await copies(bot) == 0


async def test_a_threads_files_are_kept_once_and_only_its_actor_gets_them(run, database):
    await run(bot := make_bot(sends_a_picture))
    started = await bot.runs.start("Look", actor=ANA, attachments=[UPLOAD], thread="t")
    (sent,) = (await bot.runs.answer(started)).files
    thread = await bot.runs.thread("t", actor=ANA)
    assert sent == await bot.files.get(sent.id, actor=ANA) == PNG
    assert await bot.files.get(thread.entries[0].files[0].id, actor=ANA) == NOTES
    assert await copies(bot) == 2
    for actor in Actor("bob"), Actor("ana", tenant="oak"):
        with pytest.raises(NotFound):
            await bot.files.get(sent.id, actor=actor)
    with pytest.raises(NotFound):
        await bot.files.get("f\0", actor=ANA)


@pytest.mark.parametrize(("retention", "days"), [(None, 30), (timedelta(days=3), 3)])
async def test_files_last_30_days_or_the_retention(run, database, retention, days):
    sim = await run(bot := make_bot(sends_a_picture, retention=retention))
    await sim["telegram"].say("Look", file=NOTES)
    await purge_after(sim, days=days, hours=-1)
    assert await copies(bot) == 2
    await purge_after(sim, hours=2)
    assert await copies(bot) == 0


async def test_a_file_outlasts_its_time_while_a_dead_letter_needs_it(run):
    sim = await run(bot := make_bot(sends_a_picture))
    sim["whatsapp"].platform.fail("blocked")
    await sim["whatsapp"].say("A picture?")
    await purge_after(sim, days=40)
    sim.advance(timedelta(days=-40))
    (letter,) = await bot.dead_letters.list()
    (sent,) = await sim.settle(bot.dead_letters.retry(letter.id))
    assert sent.file.data == PNG.data


async def test_a_bot_that_keeps_none_still_reads_and_sends_files(run):
    agent = Recorder()
    sim = await run(bot := make_bot(agent, keep_files=timedelta(0)))
    await sim["telegram"].say("Look", file=NOTES)
    assert await copies(bot) == 0
    await sim.settle(bot.runs.start("Look", actor=ANA, attachments=[UPLOAD]))
    assert [*map(data_of, agent.turns)] == [[NOTES.data], [NOTES.data]]
    (sent,) = await sim.settle(bot.send(CHAT, PNG))
    assert sent.file.data == PNG.data
    await purge_after(sim, seconds=1)
    assert await copies(bot) == 1
    await purge_after(sim, days=9)
    assert await copies(bot) == 0


async def test_what_is_sent_to_staff_is_kept(run):
    sim = await run(bot := make_bot())
    handovers = collect(bot.on_handoff)
    await sim["telegram"].say("Hi")
    await sim.settle(bot.conversations.pause(CHAT))
    await sim["telegram"].say("Look", file=NOTES)
    (kept,) = (await bot.conversations.history(CHAT))[-1].files
    assert await bot.files.get(kept.id) == NOTES
    assert [(each.id, each.data) for each in handovers[-1].attachments] == [(kept.id, NOTES.data)]


async def test_erasing_a_groups_member_takes_only_their_files(run):
    sim = await run(bot := make_bot())
    await sim["telegram"].say("Mine", file=NOTES, group=GROUP)
    await sim["telegram"].say("And mine", file=PNG, group=GROUP, user=OTHER)
    await bot.conversations.erase(CHAT)
    assert [each.kind for each in await bot.files.list(f"telegram:-{GROUP}")] == ["image"]


async def test_a_tool_gets_a_file_of_its_own_conversation_only(run):
    async def agent(turn):
        return await turn.call_tool("read", id=turn.text) if not turn.attachments else "Got it."

    sim = await run(bot := make_bot(agent))

    @bot.tool
    async def read(ctx: Context, id: str) -> str:
        return (await ctx.file(id)).data.decode()

    errors = collect(bot.on_error)
    await sim["telegram"].say(file=NOTES)
    (kept,) = await bot.files.list(CHAT)
    assert texts(await sim["telegram"].say(kept.id)) == ["The code is 7."]
    await sim["telegram"].say(kept.id, user=OTHER)
    assert "no such file" in str(errors[0])


async def test_a_reply_to_our_picture_gives_the_agent_the_picture(run, channel):
    sim = await run(bot := make_bot(agent := Recorder()))
    await sim[channel].say("Hi")
    (sent,) = await sim.settle(bot.send(f"{channel}:{USER}", replace(PNG, caption="The chair")))
    await sim[channel].say("In red?", quote=sent)
    assert data_of(agent.turns[-1]) == [PNG.data]
    assert "The chair" in agent.turns[-1].prompt


async def test_a_reply_to_their_own_document_gives_it_again_until_it_is_gone(run):
    sim = await run(make_bot(agent := Recorder()))
    phone = sim["whatsapp"]
    await phone.say("Look", file=NOTES)
    own = Sent(channel="whatsapp", chat=USER, id=agent.turns[0].messages[0].id, text="Look")
    await phone.say("This one", quote=own)
    await phone.say("/new")
    await phone.say("That one", quote=own)
    assert [*map(data_of, agent.turns)] == [[NOTES.data]] * 3
    await purge_after(sim, days=31)
    assert texts(await phone.say("And now", quote=own)) == ["You said And now"]
    assert data_of(agent.turns[-1]) == []


@pytest.mark.parametrize("channel", ["telegram", "evolution"])
async def test_in_a_group_a_reply_brings_a_photo_that_the_bot_never_saw(run, channel):
    sim = await run(make_bot(agent := Recorder()))
    photo = Sent(channel=channel, chat=GROUP, id="77", text="", file=PNG, group=True)
    await sim[channel].say("What is this?", group=GROUP, quote=photo)
    assert data_of(agent.turns[0]) == [PNG.data]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "objects"


def stored(folder):
    return sorted(each.read_bytes() for each in folder.iterdir())


@pytest.mark.parametrize("end", ["erase", "time", "tenant"])
async def test_files_move_to_the_object_store_and_are_deleted_there(
    run, database, folder, monkeypatch, end
):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")
    sim = await run(bot := make_bot(sends_a_picture, file_store=folder.as_uri()))
    oak = await bot.tenants.put("oak", channels=[Telegram(token="1:t", webhook_secret="s")])
    await sim["oak/telegram"].say("Look", file=NOTES)
    await objects.move(bot.runtime.db)
    assert await copies(bot) == 0
    assert stored(folder) == sorted([NOTES.data, PNG.data])
    assert [await oak.files.get(each.id) for each in await oak.files.list(CHAT)] == [NOTES, PNG]
    if end == "erase":
        await oak.conversations.erase(CHAT)
    elif end == "time":
        await purge_after(sim, days=31)
    else:
        await bot.tenants.remove("oak", erase=True)
    assert stored(folder) == []


async def test_an_object_store_that_fails_loses_no_file_and_no_answer(run, folder):
    sim = await run(bot := make_bot(sends_a_picture, file_store=folder.as_uri()))
    folder.rmdir()
    folder.write_text("A file, where the folder was.")
    (sent,) = await sim["telegram"].say("Look", file=NOTES)
    with pytest.raises(StoreUnavailable, match="file_store"):
        await objects.move(bot.runtime.db)
    assert sent.file.data == PNG.data
    assert [await bot.files.get(each.id) for each in await bot.files.list(CHAT)] == [NOTES, PNG]
    folder.unlink()
    folder.mkdir()
    await sim.restart()
    await until(lambda: stored(folder) == sorted([NOTES.data, PNG.data]))


async def test_bad_settings_are_refused(run):
    with pytest.raises(ConfigError, match="keep_files"):
        make_bot(keep_files=30)
    with pytest.raises(ConfigError, match="file_store"):
        async with make_bot(channels=[], file_store="memory:///"):
            pass


async def test_s3_gets_signed_requests_under_the_prefix(run, monkeypatch):
    bucket, app = {}, FastAPI()

    async def s3(request):
        assert "Credential=key/" in request.headers["authorization"]
        if request.method == "PUT":
            bucket[request.url.path] = await request.body()
        data = bucket[request.url.path] if request.method == "GET" else None
        if request.method == "POST":  # Deleting is done in bulk.
            (key,) = re.findall("<Key>(.*?)</Key>", (await request.body()).decode())
            bucket.pop(f"/shop/{key}", None)
            data = f"<DeleteResult><Deleted><Key>{key}</Key></Deleted></DeleteResult>"
        return Response(data, headers={"etag": '"1"'})

    app.add_route("/{path:path}", s3, methods=["GET", "PUT", "POST"])
    async with serve(app) as url:
        settings = {"ENDPOINT_URL": url, "ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret"}
        for name, value in (settings | {"ALLOW_HTTP": "true"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        sim = await run(bot := make_bot(file_store="s3://shop/chats"))
        await sim["telegram"].say(file=NOTES)
        await objects.move(bot.runtime.db)
        (kept,) = await bot.files.list(CHAT)
        assert [path.rpartition("/")[0] for path in bucket] == ["/shop/chats"]
        assert await bot.files.get(kept.id) == NOTES
        await bot.conversations.erase(CHAT)
        assert bucket == {}


async def test_a_released_versions_upload_and_event_still_hold_their_bytes(run, database):
    agent = Recorder()
    sim = await run(bot := make_bot(agent))
    started = await bot.runs.start("Hi", actor=ANA, thread="t")
    await sim.settle()
    event = 'FileSent {"file":{"data":"LQ==","name":"dot.png","media_type":"image/png"}}'
    async with bot.runtime.db.transaction() as tx:
        sql = "UPDATE frames SET body = :body, data = :data WHERE number = 1"
        await tx.execute(sql, body=event, data=PNG.data)
        home = await conversations.get(tx, started.conversation, lock=True)
        await inbox.add(tx, home, request := inbox.Request("r1", ANA, "Look"))
        inline = codec.dump_tagged(replace(request, attachments=(UPLOAD,)))
        await tx.execute("UPDATE inbox SET body = :body", body=inline)
    await sim.settle()
    assert (await bot.runs.answer(started)).files == [PNG]
    assert data_of(agent.turns[-1]) == [NOTES.data]


async def test_a_file_that_a_guard_has_passed_is_the_one_in_the_history(run):
    sim = await run(bot := make_bot(sends_a_picture))
    bot.before_reply(lambda turn, text: None)
    await sim["telegram"].say("A picture?")
    (named,) = (await bot.conversations.history(CHAT))[-1].files
    assert await bot.files.get(named.id) == PNG
