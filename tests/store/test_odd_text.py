"""PostgreSQL's text can't hold a NUL, and neither database's can hold half an emoji."""

import pytest

from channels_core import Actor, Context
from channels_core.errors import BadRequest
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.helpers import make_bot, texts

ODD = "late\0 again \ud83d"
ADDRESS = f"telegram:{USER}"


async def test_odd_characters_lose_no_handoff_fact_or_note(run, database):
    remember = use_tool("remember_fact", topic="Order", fact="late\0 again")
    bot = make_bot(ScriptedModel(remember, use_tool("call_staff"), "One moment."), memory=True)

    @bot.tool
    def call_staff(ctx: Context) -> None:
        """Pass the conversation to a person."""
        ctx.handoff(ODD)

    sim = await run(bot)
    assert texts(await sim["telegram"].say("help"))
    await bot.conversations.note(ADDRESS, ODD, by=Actor("bea"))

    (waiting,) = await bot.conversations.list(waiting=True, search="help\0")
    (note,) = await bot.conversations.notes(ADDRESS)
    (fact,) = (await bot.memory.get(ADDRESS)).values()
    for text in (waiting.reason, note.text, fact):
        assert "".join(filter(str.isalpha, text)) == "lateagain"
    assert await bot.dead_letters.list() == []


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
async def test_a_nul_in_an_id_is_refused_by_name(run, database):
    await run(bot := make_bot(ScriptedModel()))
    with pytest.raises(BadRequest, match="NUL"):
        await bot.campaigns.get("spring\0")
