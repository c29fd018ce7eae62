import asyncio
from pathlib import Path

from channels_core.cli import scaffold
from channels_core.testing import simulate
from examples import shop
from examples.test_replay import FIXTURES


async def check(page, replay):
    scaffold.write(Path())
    code = await page.run("def test_")
    await asyncio.to_thread(code.test_the_answer_survives_a_rate_limit, replay)

    shop.orders.clear()
    async with simulate(shop.bot, agent=shop.clerk) as simulation:
        await simulation.replay(FIXTURES / "refund.jsonl", restart=True)
    assert page.shows(simulation.transcript)
