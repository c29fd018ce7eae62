"""agno's Telegram interface, with history in SQLite. It sends typing calls of its own accord."""

from dataclasses import dataclass
from os import environ

from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.base import Model
from agno.models.response import ModelResponse
from agno.os import AgentOS
from agno.os.interfaces.telegram import Telegram
from telebot import asyncio_helper

from benchmarks.bots import work

asyncio_helper.API_URL = environ["TELEGRAM_API_URL"] + "/bot{0}/{1}"
environ["TELEGRAM_WEBHOOK_SECRET_TOKEN"] = environ["TELEGRAM_WEBHOOK_SECRET"]


@dataclass
class Stub(Model):
    id: str = "stub"

    async def ainvoke(self, messages, tools, **_):
        assert len(tools) == 3
        return ModelResponse(role="assistant", content=work.answer(messages[-1].content))

    def _unused(self, *_, **__):
        raise NotImplementedError

    invoke = invoke_stream = ainvoke_stream = _unused
    _parse_provider_response = _parse_provider_response_delta = _unused


agent = Agent(
    model=Stub(),
    instructions=work.INSTRUCTIONS,
    tools=list(work.TOOLS),
    db=SqliteDb(db_url=environ["DATABASE"]),
    add_history_to_context=True,
    telemetry=False,
)
telegram = Telegram(
    agent=agent, token=environ["TELEGRAM_BOT_TOKEN"], prefix="/webhooks/telegram", streaming=False
)
app = AgentOS(agents=[agent], interfaces=[telegram], telemetry=False).get_app()
