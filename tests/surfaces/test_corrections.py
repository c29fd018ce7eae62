"""What was streamed, and is no part of the answer after all, is taken back."""

import pytest

from channels_core.errors import AgentError
from channels_core.events import Restarted, Said
from tests.helpers import ANA, make_bot


async def shown(run, *pieces):
    """What a client shows in the end, and how often it began again."""

    async def agent(turn):
        yield "Let me look."
        await turn.call_tool("look")
        for piece in pieces:
            if isinstance(piece, Exception):
                raise piece
            yield piece

    (bot := make_bot(agent, channels=[])).tool(name="look")(lambda: "Found.")
    await run(bot)
    text, restarts = "", 0
    async for _, event in bot.runs.follow(await bot.runs.start("hi", actor=ANA)):
        if isinstance(event, Restarted):
            text, restarts = "", restarts + 1
        text += event.text if isinstance(event, Said) else ""
    return text, restarts


@pytest.mark.parametrize(
    ("pieces", "ending", "restarts"),
    [
        (["The user wants", " a price.\n", "</think>", "\nIt is 5."], "It is 5.", 1),
        (["<think>Hm.</think>", "\nIt is", " 5."], "It is 5.", 0),
    ],
)
async def test_reasoning_that_shows_only_at_its_closing_tag(run, pieces, ending, restarts):
    assert await shown(run, *pieces) == (f"Let me look.\n\n{ending}", restarts)


async def test_half_a_sentence_before_a_failure(run):
    text, restarts = await shown(run, "To pick the lock,", AgentError("The filter stopped it."))
    assert text.startswith("Let me look.\n\nSorry")
    assert restarts == 1
