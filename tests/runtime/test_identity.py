import asyncio
import json
from datetime import timedelta

import pytest

from channels_core import Actor, Bounds
from channels_core.errors import ConfigError
from channels_core.testing import USER, ScriptedModel, use_tool
from channels_telegram import Telegram
from channels_whatsapp import Template, WhatsApp
from tests.helpers import GROUP, OTHER, Recorder, collect, make_bot, texts

PRIVATE = "Sorry, this assistant is private."


@pytest.fixture
async def whatsapp(run, database):
    agent = Recorder()
    sim = await run(make_bot(agent, channels=[WhatsApp(template=Template("news", "en"))]))
    return sim, sim["whatsapp"], agent


def edited(body, old, new):
    return json.loads(json.dumps(body).replace(old, new))


async def test_a_person_stays_the_same_when_their_number_disappears(whatsapp):
    sim, phone, agent = whatsapp
    (first,) = await phone.say("day 1")
    sim.advance(timedelta(days=39))
    (later,) = await phone.say("day 40", hide_phone=True)
    assert (first.payload["to"], later.payload["recipient"]) == (f"+{USER}", f"ZZ.{USER}")
    assert texts(agent.turns[1].history) == ["day 1", "You said day 1"]
    assert agent.turns[0].actor.id == agent.turns[1].actor.id


@pytest.mark.parametrize("wrote_before", [False, True])
async def test_the_answer_may_come_from_another_form_of_the_number(whatsapp, wrote_before):
    sim, phone, agent = whatsapp
    phone.platform.aliases["5511987654321"] = "551187654321"
    if wrote_before:
        await phone.say("oi", user="551187654321")
    await sim.settle(sim.bot.send("whatsapp:+55 11 98765-4321", "Enviado"))
    assert texts(await phone.say("ok", user="551187654321"))[-1] == "You said ok"
    assert texts(agent.turns[-1].history) == ["oi", "You said oi"] * wrote_before + ["Enviado"]
    assert texts(sim.sent).count("Enviado") == 1
    assert len({turn.actor.id for turn in agent.turns}) == 1


async def test_a_number_and_a_user_id_join_when_a_message_has_both(whatsapp):
    sim, phone, agent = whatsapp
    await phone.say("hidden", hide_phone=True)
    await sim.settle(sim.bot.send(f"whatsapp:{USER}", "Shipped"))
    assert texts(await phone.say("both")) == ["Shipped", "You said both"]
    assert texts(agent.turns[1].history) == ["hidden", "You said hidden", "Shipped"]


async def test_a_rotated_user_id_keeps_the_conversation(whatsapp):
    _, phone, agent = whatsapp
    await phone.say("before", hide_phone=True)
    await phone.deliver(phone.platform.new_number(OTHER, hide_phone=True))
    (sent,) = await phone.say("after", user=OTHER, hide_phone=True)
    assert (sent.chat, texts(agent.turns[1].history)[0]) == (OTHER, "before")
    assert agent.turns[0].actor.id == agent.turns[1].actor.id


async def test_a_recycled_number_inherits_nothing(whatsapp):
    sim, phone, agent = whatsapp
    await phone.say("my secret")
    await phone.deliver(edited(phone.platform.message("new owner"), f"ZZ.{USER}", "ZZ.newcomer"))
    old, new = agent.turns
    assert (new.history, new.actor.id) == ([], "whatsapp:ZZ.newcomer")
    (sent,) = await sim.settle(sim.bot.send(old.conversation, "For the first owner"))
    assert "to" not in sent.payload


async def test_each_business_number_answers_for_itself(whatsapp):
    _, phone, agent = whatsapp
    (first,) = await phone.say("one")
    phone.platform.number = "200"
    (second,) = await phone.say("two")
    assert (first.account != "200", second.account, agent.turns[1].history) == (True, "200", [])


async def test_the_same_digits_on_two_platforms_are_two_people(run):
    sim = await run(make_bot(agent := Recorder()))
    for phone in sim.phones.values():
        await phone.say("hi")
    assert len({turn.actor.id for turn in agent.turns}) == 3


@pytest.mark.parametrize(
    ("name", "entry"), [("telegram", f"telegram:{USER}"), ("whatsapp", "+1 (555) 010-0001")]
)
async def test_an_allow_list_turns_others_away_and_keeps_nothing_of_theirs(run, name, entry):
    sim = await run(bot := make_bot(allow=[entry]))
    assert texts(await sim[name].say("hi")) == ["You said hi"]
    assert texts(await sim[name].say("hi", user=OTHER)) == [PRIVATE]
    assert await bot.conversations.history(f"{name}:{OTHER}") == []


def test_an_ambiguous_allow_entry_is_an_error():
    with pytest.raises(ConfigError, match="telegram:123"):
        make_bot(allow=[15550100001])


async def test_identify_maps_or_refuses_and_its_failure_lets_nobody_in(run):
    bot = make_bot(agent := Recorder())
    alerts, customers = collect(bot.on_alert), {USER: Actor("customer-7"), OTHER: None}
    bot.identify(lambda actor, message: customers[message.sender.id])
    phone = (sim := await run(bot))["telegram"]
    await phone.say("hi")
    assert texts(await phone.say("hi", user=OTHER)) == [PRIVATE]
    assert texts(await phone.say("later", user="3"))[0].startswith("Sorry, something went wrong")
    assert [turn.actor.id for turn in agent.turns] == ["customer-7"]
    customers["3"] = Actor("customer-8")
    retried = await sim.settle(bot.dead_letters.retry(alerts[0].dead_letter))
    assert texts(retried) == ["You said later"]


async def test_groups_are_off_until_enabled(run):
    sim = await run(make_bot(channels=[Telegram()]))
    assert await sim["telegram"].say("hi", group=GROUP) == []


@pytest.mark.parametrize("name", ["telegram", "evolution"])
async def test_in_a_group_each_speaker_is_their_own_actor(run, name):
    phone = (sim := await run(make_bot(agent := Recorder())))[name]
    await phone.write("one", group=GROUP)
    await phone.write("aside", group=GROUP, mention=False)
    await phone.write("two", group=GROUP, user=OTHER, name="Bo")
    await sim.settle()
    await phone.say("alone", user=OTHER)
    one, two, alone = agent.turns
    assert (one.text, two.prompt, texts(two.history)[0]) == ("one", '[From "Bo"]\ntwo', "one")
    assert one.actor.id != two.actor.id == alone.actor.id


async def test_topics_have_their_own_history_and_reply_threads_do_not(run):
    phone = (await run(make_bot(agent := Recorder())))["telegram"]
    (in_topic,) = await phone.say("one", group=GROUP, topic="7")
    await phone.say("two", group=GROUP)
    body = phone.platform.message("three", group=GROUP)
    body["message"]["message_thread_id"] = 7
    (in_thread,) = await phone.deliver(body)
    assert int(in_topic.payload["message_thread_id"]) == 7
    assert "message_thread_id" not in in_thread.payload
    assert [texts(turn.history)[:1] for turn in agent.turns] == [[], [], ["two"]]


async def test_in_a_group_a_tools_output_stays_with_its_caller(run):
    bot = make_bot(model := ScriptedModel(use_tool("payroll"), "All fine.", "Hello.", "Again."))
    bot.tool(name="payroll")(lambda: "salary 90000")
    phone = (await run(bot))["telegram"]
    for user in (USER, OTHER, USER):
        await phone.say("hi", group=GROUP, user=user)
    assert ["90000" in repr(messages) for messages in model.requests] == [False, True, False, True]
    assert "All fine." in repr(model.requests[2])


async def test_strangers_cannot_use_up_a_groups_budget(run):
    bot = make_bot(allow=[f"telegram:{USER}"], bounds=Bounds(turns_per_hour=2))
    phone = (sim := await run(bot))["telegram"]
    for user in (OTHER, OTHER, OTHER, USER):
        await phone.say("hi", group=GROUP, user=user)
    assert texts(sim.sent) == ["You said hi"]


async def test_a_hook_that_hangs_frees_its_chat(run):
    bot = make_bot(bounds=Bounds(turn_seconds=0.05))
    bot.identify(lambda actor, message: asyncio.Event().wait())
    await (await run(bot))["telegram"].say("hi")
    assert "TimeoutError" in (await bot.dead_letters.list())[0].reason
