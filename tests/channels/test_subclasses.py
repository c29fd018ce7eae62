from dataclasses import replace

import pytest

from channels_core import Bot
from channels_core.channel import Rate
from channels_core.errors import ConfigError
from channels_core.testing import ScriptedModel, simulate
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp

pytestmark = pytest.mark.parametrize("kind", [Telegram, WhatsApp, Evolution])
LOOPBACK = "http://127.0.0.1:9"


async def test_a_simulation_runs_the_users_own_class(kind):
    class Audited(kind):
        def __init__(self, log, shop):
            super().__init__(name=shop, api_url=LOOPBACK)
            self.log = log
            self.limits = replace(self.limits, text=12)

        async def send(self, to, part):
            self.log.append(part.text)
            return await super().send(to, part)

    log = []
    bot = Bot(ScriptedModel("Short and to the point"), channels=[Audited(log, "oak")])
    async with simulate(bot) as simulation:
        sent = await simulation["oak"].say("hi")
    assert log == [each.text for each in sent] == ["Short and to", "the point"]


def test_the_copy_has_the_classs_limits_and_its_rates_only_if_asked(kind):
    class Slow(kind):
        limits = replace(kind.limits, caption=10, chat_rate=Rate(60, 1))

    channel = Slow()
    quick = channel.simulator().channel_at(LOOPBACK)
    paced = channel.simulator().channel_at(LOOPBACK, pace=True)
    assert type(quick) is Slow
    assert (quick.limits.caption, quick.limits.chat_rate) == (10, None)
    assert paced.limits == channel.limits == Slow.limits


async def test_the_copy_of_a_connected_channel_is_not_connected(kind, connect):
    line = await connect(kind())
    twin = line.channel.simulator().channel_at(LOOPBACK)
    with pytest.raises(ConfigError, match="not connected"):
        await twin.diagnose()
    assert await line.say("Hello")
