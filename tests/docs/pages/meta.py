from channels_core.testing import simulate
from tests.helpers import texts


async def check(page, monkeypatch):
    for name in ("AGENT_CHANNELS_KEY", "MESSENGER_APP_SECRET", "MESSENGER_VERIFY_TOKEN"):
        monkeypatch.setenv(name, "a string that is long and random")
    code = await page.run()
    async with simulate(code.bot) as simulation:
        (question,) = await simulation["instagram"].say("hello")
        assert question.text == "Which size?\n\n1. Small\n2. Large\n\nReply with a number."
        assert texts(await simulation["instagram"].say("2")) == ["Large it is."]

        await code.sign_up("oak", "token", "42")
        assert texts(await simulation["oak/messenger"].say("hello")) == ["Which size?"]
        assert texts(await simulation["oak/messenger"].tap("Small")) == ["Small it is."]
