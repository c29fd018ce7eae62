from channels_core.testing import USER, simulate
from tests.helpers import make_bot, texts


async def check(page):
    code = await page.run("WhatsApp()")
    async with simulate(make_bot(channels=[code.channel])) as simulation:
        assert texts(await simulation["whatsapp"].say("hello")) == ["You said hello"]

    await page.run()
    async with simulate(make_bot(channels=[code.channel])) as simulation:
        await simulation.bot.send(f"whatsapp:{USER}", "It has shipped.")
        (sent,) = await simulation.settle()
        template = sent.payload["template"]
        assert (template["name"], template["language"]["code"]) == ("order_update", "en_US")
        assert template["components"][0]["parameters"][0]["text"] == "Acme"
        assert texts(await simulation["whatsapp"].say("Yes?"))[0] == "It has shipped."
        assert page.shows("\n".join(simulation.log[:3]))
