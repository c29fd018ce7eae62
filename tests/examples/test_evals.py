import json

import pytest

from channels_core.testing import use_tool
from examples import evals, shop
from tests.agents.providers import Anthropic, Call, Google, OpenAI, Reply, Responses, serving


async def test_the_script_passes_every_case():
    report = await evals.evaluate(evals.script())
    assert [len(case.assertions) for case in report.cases] == [2, 2, 1]
    assert evals.passed(report)


async def test_a_model_that_refunds_the_wrong_order_fails():
    model = evals.script()
    model.steps[2] = use_tool("refund", order_id="A-1002")
    report = await evals.evaluate(model)
    assert not report.cases[1].assertions["Refunds"].value
    assert not evals.passed(report)


@pytest.mark.parametrize("api", [OpenAI, Responses, Anthropic, Google])
async def test_the_bots_own_model_is_scored(api, monkeypatch):
    async with serving(api(), monkeypatch) as provider:
        provider.script = [
            Reply(step if isinstance(step, str) else Call(step.tool_name, json.dumps(step.args)))
            for step in evals.script().steps
        ]
        with shop.bot.runtime.configured(agent=provider.model):
            report = await evals.evaluate(None)
    assert evals.passed(report)
    assert [case.metrics["tokens"] for case in report.cases] == [4, 2, 2]
