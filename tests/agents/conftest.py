from contextlib import AsyncExitStack

import pytest
from fastapi import FastAPI
from pydantic_ai import Agent

from channels_core.agents import resolve
from channels_core.testing import serve
from tests.agents.providers import Anthropic, OpenAI, serving
from tests.helpers import ANA


@pytest.fixture
async def endpoint():
    """Serves a function of a request, and gives its URL."""
    async with AsyncExitStack() as stack:

        async def start(handle):
            (app := FastAPI()).add_route("/", handle, methods=["POST"])
            return await stack.enter_async_context(serve(app))

        yield start


@pytest.fixture(params=[OpenAI, Anthropic], ids=["openai", "anthropic"])
async def provider(request, monkeypatch):
    """A provider's API on loopback."""
    async with serving(request.param(), monkeypatch) as provider:
        yield provider


@pytest.fixture(params=["loop", "Agent"])
def agent(request, provider):
    """The model loop, and a pydantic-ai Agent, on the provider's model."""
    return resolve(provider.model if request.param == "loop" else Agent(provider.model))


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def ask(request):
    """Puts a question to a bot, and gives the text of its answer."""

    async def ask(bot, text="Hi"):
        if request.param:
            answer = await bot.runs.answer(await bot.runs.start(text, actor=ANA, thread="t"))
        else:
            answer = await bot.ask(text, actor=ANA, thread="t")
        return answer.text

    return ask
