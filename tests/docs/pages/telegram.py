from channels_core.testing import simulate
from tests.helpers import make_bot, texts


async def check(page):
    code = await page.run()
    async with simulate(make_bot(channels=[code.channel])) as simulation:
        phone = simulation["telegram"]
        assert phone.url.endswith("/webhooks/telegram")
        assert texts(await phone.say("hello")) == ["You said hello"]
