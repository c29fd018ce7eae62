"""Recorded webhooks as tests: `python -m pytest examples/test_replay.py`."""

from pathlib import Path

from examples.shop import bot, clerk, orders

FIXTURES = Path(__file__).with_name("fixtures")


def test_a_question_gets_one_answer_even_when_rate_limited(replay):
    (answer,) = replay(bot, FIXTURES / "where-is-my-order.json", agent=clerk, fail=429)
    assert answer.text == "📦 *A-1002* (Burr grinder) is _shipped_"


def test_an_approval_outlasts_a_restart(replay):
    orders.clear()
    question, answer = replay(bot, FIXTURES / "refund.jsonl", agent=clerk, restart=True)
    assert [option.label for option in question.options] == ["Approve", "Reject"]
    assert answer.text == "Done. $49.00 is on its way back to you."
