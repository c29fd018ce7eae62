import re

from channels_core import Bounds


async def check(page):
    code = await page.run()
    assert code.bot.runtime.config.bounds == Bounds(concurrent_turns=1000, turn_seconds=300)

    text = page.path.read_text()
    for name in ("concurrent_turns", "turns_per_hour", "steps", "turn_seconds", "history"):
        stated = re.search(rf"`{name}` \| ([\d,]+)", text)[1]
        assert stated == f"{getattr(Bounds(), name):,.0f}", name
