"""One number is one person, in either of its forms and on any of our numbers."""

import pytest

from channels_core import phones
from channels_core.testing import USER
from tests.helpers import Recorder, make_bot, texts

each_pair = pytest.mark.parametrize(
    ("known", "dialled"),
    [
        ("553188880001", "+55 31 98888-0001"),
        ("5531988880001", "+55 31 8888-0001"),
        ("5215512345678", "+52 55 1234 5678"),
        ("5491123456789", "+54 11 2345-6789"),
    ],
)
both_ways = pytest.mark.parametrize("name", ["whatsapp", "evolution"])


@each_pair
@both_ways
async def test_either_form_is_allowed_reached_and_erased(run, name, known, dialled):
    agent = Recorder()
    bot = make_bot(agent, allow=[dialled])
    sim = await run(bot)
    assert texts(await sim[name].say("oi", user=known)) == ["You said oi"]

    (sent,) = await sim.settle(bot.send(f"{name}:{dialled}", "Shipped"))
    assert (sent.chat, sent.text) == (known, "Shipped")
    assert len(await bot.conversations.history(f"{name}:{dialled}")) == 3
    await bot.conversations.erase(f"{name}:{dialled}")
    await sim[name].say("again", user=known)
    assert agent.turns[-1].history == []


@each_pair
async def test_an_answer_from_the_other_form_joins_what_the_app_began(
    run, database, known, dialled
):
    agent = Recorder()
    bot = make_bot(agent)
    sim = await run(bot)
    await sim.settle(bot.send(f"evolution:{dialled}", "Shipped"))
    await sim["evolution"].say("thanks", user=known)
    assert texts(agent.turns[0].history) == ["Shipped"]


@both_ways
async def test_a_landline_and_a_mobile_stay_two_people(run, name):
    agent = Recorder()
    phone = (await run(make_bot(agent, allow=["+55 31 3888-0001"])))[name]
    await phone.say("landline", user="553138880001")
    await phone.say("mobile", user="5531938880001")
    assert agent.texts == ["landline"]
    assert phones.forms("5531938880001") == ("5531938880001",)


async def test_a_test_numbers_refusal_is_tried_again_in_the_other_form(run):
    bot = make_bot()
    phone = (await run(bot))["whatsapp"]
    phone.platform.listed = {"5531988880001"}
    (sent,) = await phone.say("oi", user="553188880001")
    assert sent.payload["to"] == "+5531988880001"
    assert await phone.say("hi") == []
    assert "131030" in (await bot.dead_letters.list())[0].reason


async def test_the_app_reaches_someone_on_the_number_that_they_wrote_to(run, database):
    bot = make_bot()
    sim = await run(bot)
    sim["whatsapp"].platform.number = "200"
    await sim["whatsapp"].say("hi")
    (sent,) = await sim.settle(bot.send(f"whatsapp:+{USER}", "Shipped"))
    assert (sent.account, sent.text) == ("200", "Shipped")
