import pytest

from channels_core import Bot, File
from channels_core.channel import Limits, compose
from channels_core.errors import ConfigError
from channels_core.messages import Chat, Part
from channels_core.testing import simulate
from channels_telegram import Telegram
from channels_whatsapp.markup import WhatsAppMarkup
from tests.helpers import echo, make_bot, texts, until


class Pager:
    """A channel with no simulator, which must never be connected."""

    name = platform = "pager"
    limits = Limits(text=160, caption=160)

    def connect(self):
        raise AssertionError("A simulation connected to a real platform.")

    def chat(self, id):
        return Chat(self.name, "main", id)

    def render(self, reply):
        messages = compose(reply, self.limits, WhatsAppMarkup())
        return [Part({}, each.body or "", each.file) for each in messages]


async def test_settle_returns_what_was_sent_before_it_was_called(run):
    bot = make_bot()
    simulation = await run(bot)
    for number in range(5):
        await bot.send("telegram:1", f"Number {number}")
    await until(lambda: len(simulation.sent) >= 2)

    assert texts(await simulation.settle()) == [f"Number {number}" for number in range(5)]
    assert await simulation.settle() == []


async def test_a_transcript_indents_the_further_lines_of_both_sides(run):
    simulation = await run(make_bot())
    await simulation["telegram"].say("one\ntwo")
    assert simulation.transcript == "telegram > one\n    two\ntelegram < You said one\n    two"


async def test_a_tap_in_an_empty_chat_says_why_it_fails(run):
    with pytest.raises(LookupError, match="Nothing was sent on telegram"):
        await (await run(make_bot()))["telegram"].tap("Approve")


async def test_a_channel_with_no_simulator_has_no_phone_and_its_sends_are_kept(run):
    async def agent(turn):
        await bot.send("pager:7", "**Wanted**", File(b"x", "note.txt"))
        return "Paged."

    bot = Bot(agent, channels=[Pager(), Telegram()])
    simulation = await run(bot)
    sent = await simulation["telegram"].say("help")

    assert {(each.channel, each.text) for each in sent} == {
        ("pager", "*Wanted*"),
        ("pager", ""),
        ("telegram", "Paged."),
    }
    with pytest.raises(ConfigError, match="pager has no simulator"):
        simulation["pager"]


async def test_a_subclass_of_a_channel_is_what_runs(run):
    class Shouting(Telegram):
        async def send(self, to, part):
            return await super().send(to, Part({**part.payload, "text": part.text.upper()}))

    simulation = await run(Bot(echo, channels=[Shouting()]))
    assert texts(await simulation["telegram"].say("hi")) == ["YOU SAID HI"]


async def test_a_simulation_leaves_the_bots_own_configuration_as_it_was():
    async def other(turn):
        return "Other."

    bot = make_bot()
    own = bot.runtime.config
    async with simulate(bot, agent=other) as simulation:
        assert texts(await simulation["telegram"].say("hi")) == ["Other."]
        assert (own.agent, own.database) == (echo, "sqlite:///bot.db")
    assert bot.runtime.config == own
