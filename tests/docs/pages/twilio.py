from channels_core.testing import simulate
from channels_twilio import segments
from tests.helpers import make_bot, texts


async def check(page):
    code = await page.run()
    channels = [code.channel, code.whatsapp, code.Thrifty(name="thrifty")]
    async with simulate(make_bot(channels=channels)) as simulation:
        assert simulation["twilio"].url.endswith("/webhooks/twilio")
        assert texts(await simulation["twilio"].say("**hi**")) == ["You said hi"]
        assert texts(await simulation["twilio-whatsapp"].say("**hi**")) == ["You said *hi*"]
        (cut,) = await simulation["thrifty"].say("word " * 200)
        assert cut.text.endswith("(The rest is too long to send here.)")
        assert segments(cut.text) == 2
