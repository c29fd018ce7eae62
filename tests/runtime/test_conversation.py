import asyncio
import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from pydantic_ai.messages import BinaryContent

from channels_core import Bounds, File
from channels_core.errors import ConfigError
from channels_core.runtime import intake
from channels_core.testing import ScriptedModel, serve
from channels_telegram import Telegram
from tests.helpers import ANA, GROUP, OTHER, PNG, Recorder, collect, echo, make_bot, texts, until

VOICE = File(b"OggS voice", "voice.ogg", "audio/ogg; codecs=opus")
PATIENT = {"burst_window": 60, "bounds": Bounds(burst_seconds=600)}


def calls(phone, kind):
    return [call for call in phone.platform.requests if kind in (call.kind, call.method)]


async def test_a_burst_is_one_turn_and_typing_shows_at_once(run, channel, database):
    phone = (sim := await run(make_bot(agent := Recorder(), **PATIENT)))[channel]
    for text in ("hi", "my order", "A-1001", "is late"):
        await phone.write(text)
        sim.advance(timedelta(seconds=45))
    await until(lambda: calls(phone, "typing"))
    assert agent.texts == []
    await sim.settle()
    assert agent.texts == ["hi\nmy order\nA-1001\nis late"]


async def test_a_burst_has_a_ceiling(run, database):
    bot = make_bot(agent := Recorder(), burst_window=60, bounds=Bounds(burst_seconds=100))
    sim = await run(bot)
    for text in "abc":
        await sim["telegram"].write(text)
        sim.advance(timedelta(seconds=40))
    await until(lambda: sim.sent, seconds=10)
    assert agent.texts == ["a\nb\nc"]


async def test_a_command_does_not_wait_and_keeps_its_place(run, channel):
    sim = await run(make_bot(**PATIENT))
    await sim[channel].write("hi")
    await sim[channel].write("/new")
    await until(lambda: len(sim.sent) == 2, seconds=10)
    assert texts(sim.sent) == ["You said hi", "Let's start afresh."]


async def test_what_arrives_during_a_turn_forms_the_next(run, channel, database):
    phone = (sim := await run(make_bot(agent := Recorder(held=True), burst_window=0)))[channel]
    await phone.write("Cancel my order")
    await until(lambda: agent.turns)
    await phone.write("no wait,")
    await phone.write("keep it")
    assert agent.texts == ["Cancel my order"]
    agent.go.set()
    await sim.settle()
    assert texts(sim.sent) == ["You said Cancel my order", "You said no wait,\nkeep it"]


async def test_turns_are_limited_and_the_backlog_waits(run, database):
    bot = make_bot(agent := Recorder(held=True), burst_window=0, bounds=Bounds(concurrent_turns=2))
    sim = await run(bot)
    for user in "12345":
        await sim["telegram"].write("hi", user=user)
    await until(lambda: len(agent.turns) == 2)
    assert ((await bot.health()).backlog.turns, len(agent.turns)) == (5, 2)
    agent.go.set()
    assert len(await sim.settle()) == 5


async def test_an_album_is_one_turn_even_with_no_burst_window(run):
    phone = (sim := await run(make_bot(model := ScriptedModel("Nice."), burst_window=0)))[
        "telegram"
    ]
    for caption in ("Which one?", "", ""):
        await phone.write(caption, file=PNG, album="1")
    await sim.settle()
    ((words, *pictures),) = model.read
    assert ("Which one?" in words, [each.data for each in pictures]) == (True, [PNG.data] * 3)


async def test_pictures_pdfs_and_text_files_reach_the_model(run, channel):
    phone = (sim := await run(make_bot(model := ScriptedModel("Read."), **PATIENT)))[channel]
    for file in (PNG, File(b"%PDF-1.7", "a.pdf"), File(b"a,b", "t.csv"), File(b"PK", "z.zip")):
        await phone.write(file=file)
    await phone.say("compare these")
    ((words, picture, pdf, table, archive),) = model.read
    assert words.endswith("compare these")
    assert (picture.is_image, pdf) == (
        True,
        BinaryContent(b"%PDF-1.7", media_type="application/pdf"),
    )
    assert (table.endswith("a,b"), "can't open" in archive) == (True, True)
    assert texts(sim.sent) == ["Read."]


async def test_voice_goes_through_one_hook_and_its_failure_asks_for_text(run, channel):
    bot, heard = make_bot(), ["two desks"]
    bot.transcriber(lambda attachment: attachment.data == VOICE.data and heard.pop())
    phone = (await run(bot))[channel]
    assert texts(await phone.say(file=VOICE)) == ["You said two desks"]
    assert texts(await phone.say(file=VOICE)) == ["I couldn't listen to that. Could you type it?"]


async def test_a_file_that_cannot_be_had_gets_a_clear_answer(run, channel):
    bot = make_bot(agent := Recorder(), bounds=Bounds(media_bytes=2**20))
    phone = (await run(bot))[channel]
    big = File(b"x" * (2**20 + 1), "big.pdf")
    too_large = "That file is too large for me. The limit is 1 MB."
    assert texts(await phone.say(file=big)) == [too_large]
    assert texts(await phone.say("see this", file=big)) == [f"{too_large}\n\nYou said see this"]
    phone.platform.fail("refused", on="download")
    assert texts(await phone.say(file=PNG))[0].startswith("I couldn't open that file.")
    assert [turn.attachments for turn in agent.turns] == [[]]


@pytest.mark.parametrize(
    ("content", "reply"),
    [
        ({"location": {"latitude": 1.5, "longitude": 2.5}}, '"latitude":1.5'),
        (
            {"rich_message": {"blocks": [{"type": "paragraph", "text": "pasted"}]}},
            "You said pasted",
        ),
        ({"story": {"id": 1}}, "I can't read that kind of message."),
    ],
)
async def test_a_message_with_no_text_is_never_met_with_silence(run, content, reply):
    phone = (await run(make_bot()))["telegram"]
    body = phone.platform.message("unused")
    del body["message"]["text"]
    body["message"] |= content
    assert reply in texts(await phone.deliver(body))[0]


async def test_the_agent_sees_what_was_quoted(run, channel):
    phone = (await run(make_bot(agent := Recorder())))[channel]
    (earlier,) = await phone.say("desk")
    await phone.say("chair")
    await phone.say("this one", quote=earlier)
    assert agent.turns[-1].prompt == '[In reply to: "You said desk"]\nthis one'


async def test_typing_is_renewed_until_the_reply_even_if_a_call_fails(run, channel, monkeypatch):
    monkeypatch.setattr("channels_core.output.presence.OVERTAKE_SECONDS", 600)
    sim = await run(bot := make_bot(agent := Recorder(held=True), burst_window=0))
    twin, phone = bot.runtime.config.channels[channel], sim[channel]
    twin.limits = replace(twin.limits, typing_seconds=0.02)
    phone.platform.fail(500, on="typing", skip=2)
    await phone.write("hi")
    await until(lambda: len(calls(phone, "typing")) >= 5)
    agent.go.set()
    assert texts(await sim.settle()) == ["You said hi"]
    assert phone.platform.requests[-1].kind == "send"


async def test_a_quick_answer_waits_for_no_typing_call_unless_that_marks_it_read(run):
    sim = await run(bot := make_bot(Recorder(), burst_window=0))
    telegram = bot.runtime.config.channels["telegram"]
    patience = telegram.limits.typing_after * 6000  # However busy the machine is.
    telegram.limits = replace(telegram.limits, typing_after=patience)

    await sim["telegram"].say("hi")
    await sim["whatsapp"].say("hi")

    assert not calls(sim["telegram"], "typing")
    await until(lambda: calls(sim["whatsapp"], "typing"))


async def test_telegram_streams_drafts_when_asked_to(run):
    drafted = asyncio.Event()

    async def agent(turn):
        yield "<think>hidden</think>First half"
        await drafted.wait()
        yield ", second half."

    bot = make_bot(agent, channels=[Telegram(streaming=True)], burst_window=0)
    phone = (sim := await run(bot))["telegram"]
    await phone.write("go")
    await until(lambda: calls(phone, "sendMessageDraft"))
    drafted.set()
    assert texts(await sim.settle()) == ["First half, second half."]
    assert calls(phone, "sendMessageDraft")[0].params["text"] == "First half"


async def test_commands(run, channel):
    bot = make_bot(agent := Recorder())

    @bot.command("hours")
    async def hours(turn):
        return f"Open on {turn.command.argument}."

    phone = (await run(bot))[channel]
    await phone.say("/start spring-sale")
    assert texts(await phone.say("/Hours Monday")) == ["Open on Monday."]
    await phone.say("/new")
    await phone.say("/etc is full")
    start, path = agent.turns
    assert (start.command.name, start.command.argument) == ("start", "spring-sale")
    assert (path.command, path.history) == (None, [])


async def test_stop_interrupts_the_senders_own_turn(run, database):
    phone = (sim := await run(make_bot(agent := Recorder(held=True), burst_window=0)))["telegram"]
    await phone.write("essay", group=GROUP)
    await until(lambda: agent.turns)
    await phone.write("/stop", group=GROUP, user=OTHER, mention=False)
    await phone.write("and another", group=GROUP)
    await phone.say("/stop", group=GROUP, mention=False)
    assert (texts(sim.sent), agent.texts) == (["Stopped."] * 2, ["essay"])


async def test_stop_spares_someone_elses_turn(run, database):
    agent = Recorder(held=True)
    sim = await run(make_bot(agent, burst_window=0))
    phone = sim["telegram"]
    await phone.write("essay", group=GROUP)
    await phone.write("poem", user=OTHER)
    await until(lambda: len(agent.turns) == 2)
    await phone.write("/stop", group=GROUP, user=OTHER, mention=False)
    await phone.write("/stop", user=OTHER)
    await until(lambda: sim.sent)  # The later stop has worked, so the earlier had its chance.
    agent.go.set()
    assert texts(await sim.settle()) == ["Stopped.", "You said essay", "Stopped."]


async def test_a_loop_with_another_bot_trips_the_budget(run, database):
    bot = make_bot(bounds=Bounds(turns_per_hour=3))
    alerts, phone = collect(bot.on_alert), (sim := await run(bot))["whatsapp"]
    for _ in range(6):
        await phone.say("beep")
    assert [text[:13] for text in texts(sim.sent)] == ["You said beep"] * 3 + ["That is a lot"]
    assert [alert.kind for alert in alerts] == ["over_budget"]
    sim.advance(timedelta(hours=1))
    assert texts(await phone.say("hello")) == ["You said hello"]


async def test_hooks_surround_the_turn(run):
    bot = make_bot(agent := Recorder())
    bot.before_turn(lambda turn: "We're closed." if "buy" in turn.text else None)
    bot.after_turn(lambda turn: 1 / 0)
    finished, phone = collect(bot.after_turn), (await run(bot))["telegram"]
    assert texts(await phone.say("buy") + await phone.say("hi")) == ["We're closed.", "You said hi"]
    assert (agent.texts, texts(finished[1].entries)) == (["hi"], ["hi", "You said hi"])


async def test_a_before_turn_hook_that_returns_no_text_is_named(run):
    bot = make_bot()
    bot.before_turn(lambda turn: True)
    errors, phone = collect(bot.on_error), (await run(bot))["telegram"]
    await phone.say("hi")
    assert [*map(str, errors)] == ["A before_turn hook returns text or None, not bool."]


async def test_sentences_can_follow_each_persons_language(run):
    bot = make_bot(language="auto", texts={"de": {"new": "Von vorn."}})
    phone = (await run(bot))["telegram"]
    said = [
        (await phone.say("/new", language=code))[0].text for code in ("es", "pt-br", "de", "fi")
    ]
    assert said == [
        "Empecemos de nuevo.",
        "Vamos começar de novo.",
        "Von vorn.",
        "Let's start afresh.",
    ]


@pytest.mark.parametrize("options", [{"language": "xx"}, {"texts": {"fialed": "Oops"}}])
def test_an_unknown_language_or_sentence_is_an_error(options):
    with pytest.raises(ConfigError, match="Choose from"):
        make_bot(**options)


async def test_polling_stores_an_update_before_confirming_it(tmp_path, monkeypatch):
    platform, stored, accept = Telegram().simulator(), [], intake.accept

    async def fail_once(runtime, channel, events):
        stored.append(events[0].text)
        if len(stored) == 1:
            raise OSError("The disk is full.")
        await accept(runtime, channel, events)

    monkeypatch.setattr(intake, "accept", fail_once)
    async with serve(platform) as url:
        channels = [platform.channel_at(url, polling=True)]
        bot = make_bot(echo, channels=channels, database=f"sqlite:///{tmp_path}/bot.db", **PATIENT)
        async with bot:
            platform.queue(platform.message("/start"))
            await until(lambda: platform.sent)
    assert (stored, texts(platform.sent)) == (["/start"] * 2, ["You said /start"])


async def test_a_sync_command_runs_in_a_thread_and_needs_its_name(run):
    bot = make_bot()
    bot.command("where")(lambda turn: str(threading.current_thread() is threading.main_thread()))
    assert texts(await (await run(bot))["telegram"].say("/where")) == ["False"]
    with pytest.raises(ConfigError, match="needs a name"):
        bot.command(echo)


async def test_in_a_group_a_whole_album_follows_its_mention_even_in_another_process(run):
    phone = (sim := await run(make_bot(agent := Recorder(), **PATIENT)))["telegram"]
    await phone.write("these", file=PNG, group=GROUP, album="1")
    await sim.restart()
    for album in ("1", "2"):
        await phone.write(file=PNG, group=GROUP, album=album, mention=False)
    await sim.settle()
    assert [len(turn.attachments) for turn in agent.turns] == [2]


async def test_a_thread_that_is_erased_and_begun_again_remembers_only_what_is_new(run, database):
    agent = Recorder()
    bot = make_bot(agent)
    await run(bot)
    for text in ("old 1", "old 2"):
        await bot.ask(text, actor=ANA, thread="t")
    await bot.conversations.erase(ANA.id)
    await bot.send((await bot.runs.start("new 1", actor=ANA, thread="t")).conversation, "Hello")
    await bot.ask("new 2", actor=ANA, thread="t")
    assert sorted(texts(agent.turns[-1].history)) == ["Hello", "You said new 1", "new 1"]


async def test_what_an_agent_does_to_its_history_does_not_reach_the_next_turn(run):
    seen = []

    async def agent(turn):
        seen.append([call.arguments.pop("q", None) for e in turn.history[:2] for call in e.calls])
        await turn.call_tool("find", q="desk")

    bot = make_bot(agent)

    @bot.tool
    def find(q: str) -> None: ...

    phone = (await run(bot))["telegram"]
    for text in ("one", "two", "three"):
        await phone.say(text)
    assert seen == [[], ["desk"], ["desk"]]
