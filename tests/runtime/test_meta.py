"""A bot on Messenger and Instagram: its own echoes, staff, the window, files and tenants."""

import json
import re
import sys
from datetime import timedelta
from pathlib import Path
from types import ModuleType

import pytest

from channels_core import Buttons, File, Option, Template
from channels_core.errors import WindowClosed
from channels_core.testing import USER
from channels_meta import Instagram, Messenger
from tests.desk.support import Client, app_of, by_header
from tests.helpers import ANA, PNG, Recorder, collect, echo, make_bot, texts, until

KINDS = {"messenger": Messenger, "instagram": Instagram}
SHEET = File(b"a,b\n1,2\n", "rows.csv")
A_WHILE = timedelta(seconds=30)
"""Long enough that an echo isn't taken for an automatic greeting."""


@pytest.fixture(params=KINDS)
def name(request):
    return request.param


@pytest.fixture
def start(run, name):
    """Runs a bot to which the person wrote a while ago. Gives the simulation and the phone."""

    async def start(agent=echo, *, record=None):
        sim = await run(make_bot(agent, channels=[KINDS[name]()]), record=record)
        await sim[name].say("hi")
        await sim.advance(A_WHILE)
        return sim, sim[name]

    return start


async def is_paused(sim, name):
    return (await sim.bot.conversations.get(f"{name}:{USER}")).paused


async def test_the_echo_of_a_reply_is_not_staff_however_late(start, name, database):
    sim, phone = await start()
    await sim.advance(timedelta(hours=1))
    await phone.deliver(phone.platform.echo_of(phone.platform.sent[0]))
    assert texts(await phone.say("again")) == ["You said again"]
    assert "staff" not in [e.role for e in await sim.bot.conversations.history(f"{name}:{USER}")]


@pytest.mark.parametrize("content", ["It has shipped.", PNG, SHEET], ids=["text", "photo", "sheet"])
async def test_an_echo_that_overtakes_the_answer_to_its_send_is_not_staff(start, name, content):
    sim, phone = await start()
    send = phone.channel.send

    async def echo_first(to, part):
        accepted = await send(to, part)
        await phone.post(phone.platform.echo_of(phone.platform.sent[-1]))
        return accepted

    phone.channel.send = echo_first
    await sim.bot.send(f"{name}:{USER}", content)
    assert len(await sim.settle()) == 1
    assert not await is_paused(sim, name)


@pytest.mark.parametrize("content", ["It has shipped.", PNG], ids=["text", "photo"])
async def test_the_echo_of_a_copy_whose_id_was_lost_is_not_staff(start, name, content, database):
    sim, phone = await start()
    phone.platform.fail("drop")
    await sim.bot.send(f"{name}:{USER}", content)
    lost, _ = await sim.settle()
    await sim.restart()
    await phone.deliver(phone.platform.echo_of(lost))
    assert not await is_paused(sim, name)


async def test_an_answer_from_metas_inbox_pauses_the_bot(start, name, database):
    sim, phone = await start()
    await phone.deliver(phone.platform.echo("Owner here."))
    assert await phone.say("hello") == []
    kept = await sim.bot.conversations.history(f"{name}:{USER}")
    assert [(each.role, each.text) for each in kept[2:]] == [
        ("staff", "Owner here."),
        ("user", "hello"),
    ]


@pytest.mark.parametrize(
    ("greeting", "pauses"), [("We're away, and will answer tomorrow.", False), ("Hello!", True)]
)
async def test_an_away_message_is_known_by_its_words_in_the_middle_of_a_chat(
    start, name, greeting, pauses, database
):
    sim, phone = await start()
    await phone.post(phone.platform.message("hi", user="2", sent_at=(now := sim.now)))
    await phone.deliver(phone.platform.echo(greeting, user="2", sent_at=now))
    await phone.deliver(phone.platform.echo(greeting))
    assert await is_paused(sim, name) == pauses


async def test_staff_are_heard_while_a_reply_is_still_going_out(start, name):
    sim, phone = await start()
    phone.platform.fail(500)
    await phone.write("again")
    await until(lambda: any(call.fault for call in phone.platform.requests))
    await phone.deliver(phone.platform.echo("Owner here."))
    assert await is_paused(sim, name)


async def test_a_photo_from_staff_pauses_the_bot_even_just_after_its_own(start, name):
    sim, phone = await start()
    await sim.bot.send(f"{name}:{USER}", PNG)
    (ours,) = await sim.settle()
    theirs = json.dumps(phone.platform.echo_of(ours)).replace(ours.id, "m_theirs")
    await phone.deliver(json.loads(theirs))
    assert await is_paused(sim, name)


async def test_a_recording_leaves_our_echoes_out_and_replays(start, name, run, tmp_path):
    sim, phone = await start(record=tmp_path)
    await phone.deliver(phone.platform.echo_of(phone.platform.sent[0]))
    await phone.say("again")
    await sim.stop()
    recorded = (file := tmp_path / f"{name}.jsonl").read_text()
    assert len(recorded.splitlines()) == 2
    assert USER not in recorded

    again = await run(make_bot(channels=[Messenger(), Instagram()]))
    assert texts(await again.replay(file)) == ["You said hi", "You said again"]
    assert len(again[name].platform.sent) == 2


async def test_after_a_day_only_staff_can_write_and_only_for_a_week(start, name, database):
    sim, phone = await start()
    to, conversations = f"{name}:{USER}", sim.bot.conversations
    await conversations.reply(to, "Looking into it.", by=ANA)
    (early,) = await sim.settle()
    assert "tag" not in early.payload

    await sim.advance(timedelta(days=2))
    with pytest.raises(WindowClosed, match="can't reach them until they do"):
        await sim.bot.send(to, "Still there?", template=Template("nudge", "en", text="Hello?"))
    await conversations.reply(to, "Found it.", PNG, by=ANA)
    assert [each.payload["tag"] for each in await sim.settle()] == ["HUMAN_AGENT"] * 2

    await sim.advance(timedelta(days=6))
    with pytest.raises(WindowClosed, match="168 hours"):
        await conversations.reply(to, "Anything else?", by=ANA)
    assert len(phone.platform.sent) == 4


async def test_the_desk_stays_open_for_a_week_and_offers_no_template(run, name):
    bot = make_bot(channels=[KINDS[name]()])
    sim = await run(bot, app=app_of(bot, by_header))
    await sim[name].say("hi")
    path = f"/conversations/{(await bot.conversations.get(f'{name}:{USER}')).id}"
    for days, closed in ((6, False), (2, True)):
        await sim.advance(timedelta(days=days))
        screen = await Client(sim, "Bea").get(path)
        assert (screen["closed"], screen["templates"]) == (closed, False)


async def test_the_bots_own_reply_is_never_tagged(start):
    sim, phone = await start()
    phone.platform.fail("window")
    assert await phone.say("again") == []
    assert [call for call in phone.platform.requests if "tag" in call.params] == []
    assert len(await sim.bot.dead_letters.list()) == 1


async def test_without_metas_approval_a_late_reply_says_what_is_missing(start, name):
    sim, phone = await start()
    alerts = collect(sim.bot.on_alert)
    phone.platform.human_agent = False
    await sim.advance(timedelta(days=2))
    await sim.bot.conversations.reply(f"{name}:{USER}", "Found it.", by=ANA)
    assert await sim.settle() == []
    assert "Human Agent" in alerts[0].reason


async def test_a_choice_can_be_typed_where_quick_replies_do_not_show(start, name):
    sim, phone = await start(agent := Recorder())
    sizes = Buttons("Which size?", [Option(each, each.lower()) for each in ("S", "M", "L", "XL")])
    for answer in (lambda: phone.say("2"), lambda: phone.say("M"), lambda: phone.tap("M")):
        await sim.bot.send(f"{name}:{USER}", sizes)
        await sim.settle()
        await answer()
    assert [turn.answer for turn in agent.turns[1:]] == ["m"] * 3


async def test_files_go_both_ways(start, name):
    sim, phone = await start(agent := Recorder())
    await phone.say("Look", file=PNG)
    assert agent.turns[-1].attachments[0].data == PNG.data
    await sim.bot.send(f"{name}:{USER}", PNG, SHEET)
    photo, sheet = await sim.settle()
    assert photo.file.data == PNG.data
    if name == "messenger":
        assert sheet.file == SHEET
    else:
        assert sheet.text.startswith("rows.csv\nhttps://")
        async with sim.http.get(f"{phone.url}?{sheet.text.partition('?')[2]}") as response:
            assert await response.read() == SHEET.data


async def test_the_persons_name_is_asked_for_once_and_kept(start, name):
    sim, phone = await start(agent := Recorder())
    await sim.restart()
    await phone.say("again")
    assert [turn.actor.name for turn in agent.turns] == ["Ana", "Ana"]
    assert [call.method for call in phone.platform.requests].count(USER) == 1


async def test_someone_whose_profile_is_refused_is_answered_without_a_name(start, name):
    _, phone = await start(agent := Recorder())
    body = json.dumps(phone.platform.message("hello")).replace(USER, "404")
    assert texts(await phone.deliver(json.loads(body))) == ["You said hello"]
    assert agent.turns[-1].actor.name is None


async def test_a_channel_that_was_not_told_its_account_can_still_write_first(start, name):
    sim, phone = await start()
    phone.channel.account = None
    await sim.bot.send(f"{name}:{USER}", "It has shipped.")
    assert texts(await sim.settle()) == ["It has shipped."]
    assert texts(await phone.say("thanks")) == ["You said thanks"]
    assert len(await sim.bot.conversations.history(f"{name}:{USER}")) == 5


async def test_one_address_serves_every_tenants_account(start, name, monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a key that is long and random")
    monkeypatch.setenv(f"{name.upper()}_APP_SECRET", "the app's")
    monkeypatch.setenv(f"{name.upper()}_VERIFY_TOKEN", "verify")

    async def whose(turn):
        return f"{turn.actor.tenant} {turn.actor.name}"

    sim, door = await start(whose)
    for tenant, account in (("oak", "1"), ("elm", "2")):
        channel = KINDS[name](access_token="token", account=account)
        await sim.bot.tenants.put(tenant, channels=[channel])
    for tenant in ("oak", "elm"):
        platform = sim[f"{tenant}/{name}"].platform
        await door.deliver(platform.message("hi"))
        await sim.advance(A_WHILE)
        await door.deliver(platform.echo_of(platform.sent[0]))
        await door.deliver(platform.message("again"))
        assert texts(platform.sent) == [f"{tenant} Ana"] * 2
    assert texts(door.platform.sent) == ["None Ana"]


@pytest.mark.parametrize("typed", [False, True], ids=["tapped", "typed"])
async def test_the_shop_needs_no_change_but_its_channels(run, name, typed, monkeypatch):
    source = (Path(__file__).parents[2] / "examples/shop.py").read_text()
    monkeypatch.setitem(sys.modules, "shop", shop := ModuleType("shop"))
    shop.CHANNELS = [KINDS[name]()]
    exec(re.sub(r"channels=\[.*\]", "channels=CHANNELS", source), vars(shop))

    phone = (sim := await run(shop.bot, agent=shop.clerk))[name]
    (question,) = await phone.say("Refund A-1001")
    assert question.text.startswith("Refund order A-1001?")
    await sim.restart()
    answer = await (phone.say("yes") if typed else phone.tap("Approve"))
    assert texts(answer) == ["Done. $49.00 is on its way back to you."]
