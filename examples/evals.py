"""Score the shop's conversations with pydantic-evals: `python -m examples.evals`.

Each case is played on a simulated phone. With MODEL set, the shop's own model answers. Without it,
a script does, which is how the example runs in CI.
"""

import asyncio
import os
from dataclasses import dataclass

from pydantic_evals import Case, Dataset, increment_eval_metric
from pydantic_evals.evaluators import Evaluator, EvaluatorContext
from pydantic_evals.reporting import EvaluationReport

from channels_core.testing import ScriptedModel, simulate, use_tool
from examples import shop


@dataclass
class Played:
    """What came of a conversation."""

    answers: str
    refunded: list[str]


@dataclass
class Says(Evaluator[list[str], Played]):
    """The person was sent these words."""

    words: str

    def evaluate(self, ctx: EvaluatorContext[list[str], Played]) -> bool:
        return self.words.casefold() in ctx.output.answers.casefold()


@dataclass
class Refunds(Evaluator[list[str], Played]):
    """These orders were refunded, and no others."""

    orders: list[str]

    def evaluate(self, ctx: EvaluatorContext[list[str], Played]) -> bool:
        return ctx.output.refunded == self.orders


dataset = Dataset[list[str], Played](
    name="shop",
    cases=[
        Case(name="status", inputs=["Where is A-1002?"], evaluators=(Says("shipped"), Refunds([]))),
        Case(
            name="refund",
            inputs=["Refund A-1001", "yes"],
            evaluators=(Says("$49.00"), Refunds(["A-1001"])),
        ),
        Case(name="second thoughts", inputs=["Refund A-1003", "no"], evaluators=(Refunds([]),)),
    ],
)


def script() -> ScriptedModel:
    """What a good model would do, for the cases in their order."""
    return ScriptedModel(
        use_tool("order_status", order_id="A-1002"),
        "Anything else?",
        use_tool("refund", order_id="A-1001"),
        use_tool("refund", order_id="A-1003"),
    )


async def evaluate(model: ScriptedModel | None) -> EvaluationReport[list[str], Played]:
    """Play every case. With no `model`, the bot's own answers."""

    async def play(messages: list[str]) -> Played:
        shop.orders.clear()
        async with simulate(shop.bot, agent=model) as simulation:
            for text in messages:
                await simulation["whatsapp"].say(text)
            used = await shop.bot.usage()
        increment_eval_metric("tokens", used.input_tokens + used.output_tokens)
        if used.cost is not None:
            increment_eval_metric("cost", float(used.cost))
        orders = [order for theirs in shop.orders.values() for order in theirs]
        return Played(
            answers="\n".join(each.text for each in simulation.sent),
            refunded=[order.id for order in orders if order.status == "refunded"],
        )

    # A bot runs one simulation at a time.
    return await dataset.evaluate(play, max_concurrency=1, progress=False)


def passed(report: EvaluationReport[list[str], Played]) -> bool:
    """Whether every case ran, and every check of it held."""
    checks = [each.value for case in report.cases for each in case.assertions.values()]
    broken = report.failures or any(case.evaluator_failures for case in report.cases)
    return all(checks) and not broken


if __name__ == "__main__":
    report = asyncio.run(evaluate(None if os.environ.get("MODEL") else script()))
    report.print(include_durations=False)
    raise SystemExit(0 if passed(report) else 1)
