"""A2aAgent against the SDK's server."""

import pytest
from a2a import types as a2a

from channels_core import Attachment
from channels_core.agents import A2aAgent
from channels_core.errors import AgentError
from channels_core.testing import serve
from tests.agents.travel import travel_agent
from tests.helpers import ANA, PNG, Recorder, collect, make_bot, texts
from tests.surfaces.clients import app_with_a2a


@pytest.fixture
async def travel():
    async with travel_agent() as agent:
        yield agent


async def test_a_chat_keeps_its_context_and_an_answer_goes_to_the_task_that_asked(run, travel):
    phone = (await run(make_bot(A2aAgent(travel.url), instructions="Sell.")))["telegram"]
    assert texts(await phone.say("Book")) == ["Where to?"]
    assert texts(await phone.say("Lisbon")) == ["Booked: Lisbon"]
    assert texts(await phone.say("Porto")) == ["Booked: Porto"]
    await phone.say("/new")
    await phone.say("Faro")

    book, lisbon, porto, faro = travel.heard
    assert book.get_user_input().endswith("Sell.\nBook")
    assert lisbon.get_user_input() == "Lisbon"
    assert book.task_id == lisbon.task_id != porto.task_id
    assert book.context_id == porto.context_id != faro.context_id


async def test_an_answer_to_a_task_that_has_ended_begins_another(run, travel):
    await run(bot := make_bot(A2aAgent(travel.url)))
    await bot.ask("Book", actor=ANA, thread="t")
    (book,) = travel.heard
    await travel.handler.on_cancel_task(a2a.CancelTaskRequest(id=book.task_id), book.call_context)
    assert (await bot.ask("Lisbon", actor=ANA, thread="t")).text == "Booked: Lisbon"
    assert travel.heard[-1].context_id == book.context_id


async def test_messages_files_data_and_failures(run, travel):
    errors = collect((bot := make_bot(A2aAgent(travel.url))).on_error)
    site = await run(bot)
    assert (await bot.ask("Hi", actor=ANA)).text == "Hello."

    picture = Attachment("image", "image/png", data=PNG.data)
    answer = await bot.runs.answer(await bot.runs.start(actor=ANA, attachments=[picture]))
    assert answer.text.strip() == '```json\n{\n  "seat": "4A"\n}\n```'
    assert answer.files[0].data == PNG.data

    with pytest.raises(AgentError):
        await bot.ask("Fail", actor=ANA)
    await site.settle()
    assert "TASK_STATE_FAILED No seats" in str(errors[0])


async def test_nothing_goes_to_another_origin_that_a_card_names(run, travel):
    travel.card.supported_interfaces[0].url = travel.url.replace("127.0.0.1", "localhost") + "/rpc"
    errors = collect((bot := make_bot(A2aAgent(travel.url))).on_error)
    await (await run(bot))["telegram"].say("Hi")
    assert "at its origin" in str(errors[0])
    assert travel.heard == []


async def test_one_bot_is_the_agent_of_another(run, tmp_path):
    inner = make_bot(agent := Recorder(), channels=[], database=f"sqlite:///{tmp_path}/inner.db")
    async with serve(app_with_a2a(inner)) as url:
        await run(outer := make_bot(A2aAgent(f"{url}/agent/a2a", headers={"x-user": "shop"})))
        assert (await outer.ask("A", actor=ANA, thread="t")).text == "You said A"
        assert (await outer.ask("B", actor=ANA, thread="t")).text == "You said B"
        await outer.ask("A", actor=ANA, thread="other")
    assert [len(turn.history) for turn in agent.turns] == [0, 2, 0]


async def test_each_turn_of_a_task_shows_only_what_is_new(run, travel):
    await run(bot := make_bot(A2aAgent(travel.url)))
    said = [
        (await bot.ask(each, actor=ANA, thread="t")).text for each in ("Flights", "More", "Faro")
    ]
    assert said == ["Flights: TP1\n\nWhich?", "More: TP1\n\nWhich?", "Booked: Faro"]


async def test_a_rejection_is_the_answer_and_no_message_is_sent_twice(run, travel):
    bot = make_bot(A2aAgent(travel.url), instructions="Sell.")
    phone = (await run(bot))["telegram"]
    assert texts(await phone.say("Fail"))[0].startswith("Sorry")
    assert texts(await phone.say("Cook")) == ["No\n\nI only book flights."]
    assert texts(await phone.say("Fail"))[0].startswith("Sorry")
    assert texts(await phone.say("Faro")) == ["Booked: Faro"]

    _, cook, fail, faro = [each.get_user_input() for each in travel.heard]
    assert ("Sell." in cook, fail) == (True, "Fail")
    assert "Fail" not in cook + faro
    assert travel.heard[1].context_id == travel.heard[3].context_id


async def test_parts_are_paragraphs_unless_they_are_pieces_of_a_stream(run, travel):
    await run(bot := make_bot(A2aAgent(travel.url)))
    answer = await bot.ask("Terms", actor=ANA)
    assert answer.text == "No refunds on TP1. Pay first.\n\nBags cost more."
