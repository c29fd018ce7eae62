import socket
import subprocess
import sys

import anthropic
import openai
import pytest
from fastapi import Response
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.fallback import FallbackModel

from channels_core import ToolError
from channels_core.agents import AgUiAgent, HttpAgent, VercelAgent, outage, resolve
from channels_core.errors import ModelUnavailable
from tests.agents.providers import Anthropic, OpenAI, Reply, Watched, error, events
from tests.helpers import ANA, make_bot

OUTAGES = {
    "overloaded": error(529, "overloaded_error"),
    "rate limit": error(429, "rate_limit_error"),
    "server failed": error(502),
    "refused the key": error(401, "authentication_error"),
    "out of credit": error(402, "billing_error"),
}
only_anthropic = pytest.mark.parametrize("provider", [Anthropic], indirect=True)
each_outage = pytest.mark.parametrize("cause", OUTAGES)


async def failure(run, agent):
    """What the agent raises in a streamed turn."""
    await run(bot := make_bot(watched := Watched(agent), channels=[]))
    await bot.runs.answer(await bot.runs.start("Hi", actor=ANA))
    (raised,) = watched.errors
    return raised


async def call_directly(provider, **options):
    """What the provider's own client raises."""
    request = {"model": "shop", "max_tokens": 9, "messages": [], "stream": True}
    kind = openai.AsyncOpenAI if isinstance(provider, OpenAI) else anthropic.AsyncAnthropic
    async with kind(max_retries=0, **options) as client:
        api = client.chat.completions if isinstance(provider, OpenAI) else client.messages
        try:
            async for _ in await api.create(**request):
                pass
        except (openai.APIError, anthropic.APIError) as raised:
            return raised


def overload_in_a_stream(provider):
    begun = next(provider.stream(Reply("Well")))
    if isinstance(provider, OpenAI):
        return events(begun, {"error": {"code": "server_is_overloaded", "message": "Busy"}})
    return events(begun, {"type": "error", "error": {"type": "overloaded_error", "message": "-"}})


class LostConnection:
    """A response that breaks off after its first chunk."""

    async def __call__(self, scope, receive, send):
        headers = [(b"content-type", b"text/event-stream")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b": hello\n\n", "more_body": True})


@pytest.fixture
def nowhere():
    """The URL of a port of ours that takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@each_outage
async def test_an_outage_is_named_without_the_providers_words(run, provider, agent, cause):
    provider.script = [OUTAGES[cause]]
    raised = await failure(run, agent)
    assert isinstance(raised, ModelUnavailable)
    assert cause in str(raised)
    assert "hunter2" not in str(raised)
    assert raised.__cause__ is None


@pytest.mark.parametrize("response", [overload_in_a_stream, lambda _: LostConnection()])
async def test_an_outage_may_come_after_a_200(run, provider, agent, response):
    provider.script = [response(provider)]
    assert isinstance(await failure(run, agent), ModelUnavailable)


async def test_a_stream_that_ends_early_is_a_lost_connection(run, provider, agent):
    until_the_text = 1 if isinstance(provider, OpenAI) else 3
    cut = list(provider.stream(Reply("Your refund is not")))[:until_the_text]
    provider.script = [Reply("Hello."), events(*cut)]
    await run(bot := make_bot(watched := Watched(agent), channels=[]))
    for _ in range(2):
        await bot.runs.answer(await bot.runs.start("Hi", actor=ANA))
    assert [type(each) for each in watched.errors] == [ModelUnavailable]


@pytest.mark.parametrize("provider", [OpenAI], indirect=True)
async def test_a_server_that_never_says_why_it_ended_is_believed(run, provider, agent):
    provider.script = [events(next(provider.stream(Reply("Hello."))))]
    await run(bot := make_bot(agent, channels=[]))
    assert (await bot.runs.answer(await bot.runs.start("Hi", actor=ANA))).text == "Hello."


async def test_a_named_models_client_leaves_the_retrying_to_the_bot(run, provider):
    provider.script = [error(429, **{"retry-after": "1", "x-should-retry": "true"}), Reply("Hi.")]
    assert (await failure(run, resolve(provider.model))).after == 1
    assert len(provider.requests) == 1


async def test_the_wait_that_a_provider_asks_for_is_kept(run, provider, agent):
    provider.script = [error(429, **{"retry-after": "40"})] * 2
    assert (await failure(run, agent)).after == 40
    assert outage(await call_directly(provider)).after == 40


@only_anthropic
async def test_anthropics_unpaid_bill_is_a_400(run, provider, agent):
    unpaid = "Your credit balance is too low to access the Anthropic API."
    provider.script = [error(400, "invalid_request_error", unpaid)] * 2
    assert "out of credit" in str(await failure(run, agent))
    assert "out of credit" in str(outage(await call_directly(provider)))


@pytest.mark.parametrize(("last", "waits"), [(429, True), (400, False)])
def test_a_group_of_errors_is_an_outage_if_each_is(last, waits):
    group = ExceptionGroup("All failed", [ModelHTTPError(503, "a"), ModelHTTPError(last, "b")])
    assert (outage(group) is not None) == waits


async def test_a_fallback_model_is_out_when_all_its_members_are(run, provider):
    provider.script = [error(529), error(429)]
    agent = resolve(FallbackModel(Anthropic.model, OpenAI.model))
    assert isinstance(await failure(run, agent), ModelUnavailable)
    assert len(provider.requests) == 2


@each_outage
async def test_the_errors_of_a_providers_own_client_are_known(provider, cause):
    provider.script = [OUTAGES[cause]]
    assert cause in str(outage(await call_directly(provider)))


async def test_a_clients_errors_without_a_status_are_known(provider, nowhere):
    provider.script = [overload_in_a_stream(provider)]
    assert "overloaded" in str(outage(await call_directly(provider)))
    assert "connection" in str(outage(await call_directly(provider, base_url=nowhere)))


async def test_other_errors_are_no_outage(provider):
    provider.script = [error(400, message="The word 'overloaded' is not a role.")]
    assert outage(await call_directly(provider)) is None
    assert outage(ConnectionError("The shop's database is down.")) is None


@pytest.mark.parametrize(("kind", "waits"), [(RuntimeError, True), (ToolError, False)])
def test_an_outage_is_seen_through_a_frameworks_error_but_not_ours(kind, waits):
    wrapper = kind("The graph failed.")
    wrapper.__cause__ = ModelHTTPError(503, "shop")
    assert (outage(wrapper) is not None) == waits


def test_judging_an_error_imports_no_model_library():
    program = """
import sys
from channels_core.agents import outage
outage(ValueError())
print(sorted({"pydantic_ai", "openai", "anthropic"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize("client", [HttpAgent, AgUiAgent, VercelAgent])
async def test_a_remote_agent_that_is_down_is_an_outage(run, endpoint, nowhere, client):
    busy = await endpoint(Response(status_code=503, headers={"retry-after": "7"}))
    assert (await failure(run, client(busy))).after == 7
    for url in nowhere, await endpoint(LostConnection()):
        raised = await failure(run, client(f"{url}/?key=swordfish99"))
        assert isinstance(raised, ModelUnavailable)
        assert "swordfish" not in str(raised)


async def test_a_remote_agent_may_report_its_models_outage(run, endpoint):
    url = await endpoint(events({"type": "RUN_ERROR", "message": "Overloaded"}))
    assert isinstance(await failure(run, AgUiAgent(url)), ModelUnavailable)
