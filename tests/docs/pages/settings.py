import re

from channels_core import Bounds


async def check(page):
    code = await page.run()
    assert code.bot.runtime.config.bounds == Bounds(concurrent_turns=1000, turn_seconds=300)

    text = page.path.read_text()
    for name in ("concurrent_turns", "turns_per_hour", "steps", "turn_seconds", "history"):
        default = f"{getattr(Bounds(), name):,.0f}"
        assert re.search(rf"`{name}`.*\b{default}\b", text), f"{name} is {default} by default."
