import json

from channels_core.testing import USER
from tests.docs.support import on_phones
from tests.helpers import Recorder, texts


async def check(page, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", "sqlite:///other.db")
    code = await page.run()
    assert code.bot.runtime.config.database == "sqlite:///other.db"

    agent = Recorder()
    async with on_phones(code.bot, agent=agent) as simulation:
        phone = simulation["whatsapp"]
        phone.platform.fail("refused")
        await phone.say("my secret")
        alert = capsys.readouterr().out
        assert alert.startswith(f"dead_letter {agent.turns[0].conversation} ")
        assert "my secret" not in alert

        await code.retry_everything()
        assert texts(await simulation.settle()) == ["You said my secret"]

        assert "my secret" in json.dumps(await code.forget(f"whatsapp:+{USER}"))
        assert "my secret" not in json.dumps(await code.forget(f"whatsapp:+{USER}"))
