import pytest

from channels_core.errors import ConfigError
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp

LOOPBACK = "http://127.0.0.1:9"
ENVIRONMENT = {
    Telegram: {"TELEGRAM_BOT_TOKEN": "42:abc", "TELEGRAM_WEBHOOK_SECRET": "s"},
    WhatsApp: {
        "WHATSAPP_ACCESS_TOKEN": "t",
        "WHATSAPP_APP_SECRET": "s",
        "WHATSAPP_VERIFY_TOKEN": "v",
        "WHATSAPP_PHONE_NUMBER_ID": "42",
    },
    Evolution: {
        "EVOLUTION_API_KEY": "k",
        "EVOLUTION_INSTANCE": "42",
        "EVOLUTION_WEBHOOK_SECRET": "s",
    },
}


@pytest.mark.parametrize("kind", ENVIRONMENT)
async def test_settings_are_read_at_start_up_and_a_missing_one_is_named(kind, monkeypatch):
    channel = kind(api_url=LOOPBACK)
    for variable, value in ENVIRONMENT[kind].items():
        monkeypatch.setenv(variable, value)
    async with channel.connect():
        assert channel.chat("15550100001").account == "42"
    for variable in ENVIRONMENT[kind]:
        with monkeypatch.context() as patch:
            patch.setenv(variable, " ")
            with pytest.raises(ConfigError, match=variable):
                await channel.connect().__aenter__()


@pytest.mark.parametrize(
    ("wrong", "variable"),
    [
        ({"token": "hunter2"}, "TELEGRAM_BOT_TOKEN"),
        ({"token": "42:hunter2é"}, "TELEGRAM_BOT_TOKEN"),
        ({"api_url": f"{LOOPBACK}/bot"}, "TELEGRAM_API_URL"),
        ({"api_url": "127.0.0.1:9"}, "TELEGRAM_API_URL"),
        ({"api_url": "http://127.0.0.1:port"}, "TELEGRAM_API_URL"),
    ],
)
async def test_a_wrong_setting_is_named_and_not_quoted(wrong, variable):
    channel = Telegram(**{"token": "42:abc", "webhook_secret": "s", "api_url": LOOPBACK} | wrong)
    with pytest.raises(ConfigError, match=variable) as error:
        await channel.connect().__aenter__()
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("kind", ENVIRONMENT)
def test_pace_decides_the_rates(kind):
    assert kind().limits.chat_rate
    limits = kind(pace=False).limits
    assert (limits.chat_rate, limits.group_rate, limits.account_rate) == (None, None, None)


@pytest.mark.parametrize("kind", [WhatsApp, Evolution])
async def test_a_typed_number_is_normalised(kind, connect):
    channel = (await connect(kind())).channel
    for typed in ("+55 11 98765-4321", "0055 (11) 98765.4321", "\u202a+55 11 98765‑4321\u202c"):
        assert channel.chat(typed).id == channel.chat(typed).phone == "5511987654321"
    for typed in ("", "Ana", "011 98765-4321"):
        with pytest.raises(ValueError, match="country code"):
            channel.chat(typed)
