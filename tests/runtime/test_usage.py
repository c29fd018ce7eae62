import asyncio
import json
import subprocess
import sys
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest

from channels_core import Actor, Bounds, Totals
from channels_core.errors import BadRequest, ConfigError
from channels_core.store import upkeep
from channels_core.testing import USER
from tests.helpers import ANA, OTHER, Recorder, collect, make_bot, texts, until

DAY = timedelta(days=1)


async def paid(turn):
    """Each turn costs a dollar."""
    turn.report_usage(input_tokens=100, output_tokens=10, cached_tokens=40, cost=1)
    if turn.text == "staff":
        return await turn.handoff()
    if turn.text == "fail":
        raise ValueError
    return f"You said {turn.text}"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")


def go_to(sim, hour, minute=0):
    """That time tomorrow, so that no test meets a midnight by chance."""
    sim.advance(datetime.combine(sim.now + DAY, time(hour, minute), UTC) - sim.now)


async def test_usage_is_summed_by_day_channel_and_conversation(run, database):
    sim = await run(bot := make_bot(paid))
    assert await bot.usage() == Totals()
    assert await bot.usage(by="day") == {}
    go_to(sim, 12)
    first = sim.now.date()
    await sim["telegram"].say("one")
    await sim["telegram"].say("fail")
    await sim["whatsapp"].say("staff")
    await sim["whatsapp"].say("Anyone?")
    sim.advance(2 * DAY)
    await sim["telegram"].say("two")

    used = await bot.usage()
    assert (used.turns, used.failed_turns, used.handoffs, used.cost) == (4, 1, 1, 4)
    assert (used.input_tokens, used.cached_tokens, used.output_tokens) == (400, 160, 40)
    assert (used.conversations, used.needed_staff, used.automated) == (2, 1, 0.5)
    days = await bot.usage(by="day")
    assert {day: (each.turns, each.automated) for day, each in days.items()} == {
        first: (3, 0.5),
        first + DAY: (0, None),
        first + 2 * DAY: (1, 1),
    }
    channels = await bot.usage(by="channel", since=first, until=first + DAY)
    assert {name: each.cost for name, each in channels.items()} == {"telegram": 2, "whatsapp": 1}
    chat = await bot.conversations.get(f"telegram:{USER}")
    assert (await bot.usage(by="conversation"))[chat.id].turns == 3
    assert (await bot.usage(since=sim.now - timedelta(hours=1))).turns == 1


async def test_staff_who_step_in_unasked_count_as_needed(run):
    sim = await run(bot := make_bot(paid))
    for user in USER, OTHER, "15550100003":
        await sim["telegram"].say("Hi", user=user)
    await bot.send(f"telegram:{USER}", "It's Ana here.", staff=True)
    await sim.settle(bot.conversations.pause(f"telegram:{OTHER}"))
    used = await bot.usage()
    assert (used.conversations, used.needed_staff, used.handoffs) == (3, 2, 1)


async def test_response_times_are_the_median_and_the_slow_end(run, database):
    async def slow(turn):
        sim.advance(timedelta(minutes=int(turn.text)) / 100)
        return "Done."

    sim = await run(bot := make_bot(slow, channels=[]))
    for hundredths in 0, 0, 10, 10, 30:
        await bot.ask(str(hundredths), actor=ANA)
    used = await bot.usage()
    assert 6 <= used.response_seconds < 18 <= used.slow_response_seconds


async def test_a_function_that_reports_nothing_has_an_unknown_cost(run):
    bot = make_bot(daily_cap=1)
    alerts = collect(bot.on_alert)
    sim = await run(bot)
    await sim["telegram"].say("Hi")
    assert (await bot.usage()).cost is None
    assert [each.kind for each in alerts] == ["daily_cap"]


async def test_delivered_messages_are_counted_once_by_category(run, database):
    sim = await run(bot := make_bot(paid))
    phone = sim["whatsapp"]
    for category, statuses in [
        ("service", ["sent", "delivered", "read", "delivered"]),
        ("marketing", ["read"]),
        ("utility", ["sent"]),
    ]:
        (sent,) = await phone.say(category)
        for status in statuses:
            await phone.deliver(phone.platform.status(sent, status, category=category))
    used = await bot.usage()
    assert used.messages == {"marketing": 1, "service": 1}
    assert used.billed_messages == {"marketing": 1}


@pytest.mark.parametrize("how", ["erase", "retention"])
async def test_forgetting_a_person_leaves_the_totals_and_the_cap(run, database, how):
    sim = await run(bot := make_bot(paid, daily_cap=2, retention=timedelta(hours=1)))
    go_to(sim, 6)
    await sim["telegram"].say("one")
    await sim["whatsapp"].say("two")
    before = await bot.usage()
    assert len((await bot.conversations.export(f"telegram:{USER}"))["usage"]) == 1

    if how == "erase":
        await bot.conversations.erase(f"telegram:{USER}")
        await bot.conversations.erase(f"whatsapp:+{USER}")
    else:
        sim.advance(timedelta(hours=2))
        await upkeep.purge(bot.runtime.db, 3600)
    await sim.restart()

    assert await bot.usage(by="conversation") == {"(erased)": before}
    assert "usage" not in await bot.conversations.export(f"telegram:{USER}")
    assert "You said three" not in texts(await sim["telegram"].say("three"))


async def test_usage_is_kept_for_two_years(run):
    sim = await run(bot := make_bot(paid))
    await sim["telegram"].say("Hi")
    for days, turns in (730, 1), (3, 0):
        sim.advance(days * DAY)
        await upkeep.purge(bot.runtime.db, None)
        assert (await bot.usage()).turns == turns


async def test_messages_wait_at_the_cap_until_the_next_day(run, database):
    bot = make_bot(paid, daily_cap=2)
    bot.command("hours")(Recorder())
    alerts = collect(bot.on_alert)
    sim = await run(bot)
    go_to(sim, 23, 50)
    phone, today = sim["telegram"], sim.now.date()
    await phone.say("one")
    sim.advance(timedelta(minutes=1))
    await phone.say("two")
    assert texts(await phone.say("/hours")) == ["You said /hours"]
    assert sim.now.date() == today

    delayed, answer = await phone.say("three")
    assert answer.text == "You said three"
    assert delayed.text == bot.runtime.config.languages["en"]("delayed")
    assert [each.cost for each in (await bot.usage(by="day")).values()] == [2, 1]
    assert [(each.kind, each.tenant) for each in alerts] == [("daily_cap", None)]


async def test_days_begin_at_midnight_in_the_bots_time_zone(run):
    sim = await run(bot := make_bot(paid, daily_cap=1, timezone="America/Sao_Paulo"))
    go_to(sim, 2, 50)  # Ten minutes before midnight there.
    today = sim.now.date()
    await sim["telegram"].say("one")
    assert texts(await sim["telegram"].say("two"))[-1] == "You said two"
    days = await bot.usage(by="day")
    assert {day: each.turns for day, each in days.items()} == {today - DAY: 1, today: 1}


async def test_a_tenants_cap_stops_only_that_tenant(run, database):
    async def cap(tenant):
        return (await bot.tenants.get(tenant)).settings.get("cap")

    bot = make_bot(paid, channels=[], tenant_daily_cap=cap)
    alerts = collect(bot.on_alert)
    go_to(sim := await run(bot), 6)
    oak = await bot.tenants.put("oak", settings={"cap": 1})
    await bot.tenants.put("elm")
    for tenant in "oak", "elm", "elm", None:
        await bot.ask("Hi", actor=Actor("ana", tenant=tenant))
    waiting = await bot.runs.start("Again", actor=Actor("ana", tenant="oak"))
    await until(lambda: alerts)
    assert (alerts[0].kind, alerts[0].tenant) == ("daily_cap", "oak")
    assert list(await oak.usage(by="tenant")) == ["oak"]
    assert (await oak.usage()).cost == 1

    await sim.settle(bot.tenants.put("oak", settings={"cap": 5}))
    assert (await bot.runs.answer(waiting)).text.endswith("You said Again")

    await bot.tenants.remove("oak", erase=True)
    costs = {tenant: each.cost for tenant, each in (await bot.usage(by="tenant")).items()}
    assert costs == {None: 1, "elm": 2, "(erased)": 2}
    assert await (await bot.tenants.put("oak")).usage() == Totals()


async def test_what_an_interrupted_turn_had_journaled_is_counted_once(run, database):
    begun = asyncio.Event()

    async def agent(turn):
        if not turn.recall("first", str):
            turn.report_usage(cost=0.1)
            await turn.remember("first", "done")
            begun.set()
            await asyncio.Event().wait()
        turn.report_usage(cost=0.2)
        return "Done."

    sim = await run(bot := make_bot(agent, burst_window=0, bounds=Bounds(drain_seconds=0.01)))
    await sim["telegram"].write("Hi")
    await begun.wait()
    await sim.restart()
    assert texts(await sim.settle()) == ["Done."]
    assert (await bot.usage()).cost == Decimal("0.3")


MEASURED = """
import asyncio, json, sys
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from channels_core import Bot
from channels_core.testing import simulate
from channels_whatsapp import WhatsApp

metrics.set_meter_provider(MeterProvider([reader := InMemoryMetricReader()]))

async def agent(turn):
    turn.report_usage(input_tokens=100, cached_tokens=40, output_tokens=10, cost=0.5)
    turn.report_usage()
    await turn.handoff()
    return "One moment."

async def main():
    async with simulate(Bot(agent, channels=[WhatsApp()])) as sim:
        (sent,) = await sim["whatsapp"].say("Hi")
        await sim["whatsapp"].deliver(sim["whatsapp"].platform.status(sent, "read", category="x"))

asyncio.run(main())
print(json.dumps({
    " ".join([metric.name, *map(str, point.attributes.values())]):
        point.count if hasattr(point, "count") else point.value
    for scope in reader.get_metrics_data().resource_metrics[0].scope_metrics
    for metric in scope.metrics
    for point in metric.data.data_points
} | {"imported": sorted({"pydantic_ai", "genai_prices", "mcp"} & set(sys.modules))}))
"""


def test_usage_is_metrics_too_and_imports_no_model_library():
    measured = json.loads(subprocess.check_output([sys.executable, "-c", MEASURED]))
    expected = {
        "agent_channels.tokens whatsapp input": 100,
        "agent_channels.tokens whatsapp cached": 40,
        "agent_channels.tokens whatsapp output": 10,
        "agent_channels.cost whatsapp": 0.5,
        "agent_channels.unpriced whatsapp": 1,
        "agent_channels.handoffs whatsapp": 1,
        "agent_channels.response.duration whatsapp": 1,
        "agent_channels.priced whatsapp x True": 1,
        "imported": [],
    }
    assert {name: measured.get(name) for name in expected} == expected


@pytest.mark.parametrize(
    "arguments", [{"by": "week"}, {"since": datetime(2027, 1, 1)}, {"until": "2027-01-01"}]
)
async def test_a_period_or_a_grouping_that_is_unclear_is_refused(run, arguments):
    await run(bot := make_bot(channels=[]))
    with pytest.raises(BadRequest):
        await bot.usage(**arguments)


@pytest.mark.parametrize("cap", [-1, float("nan"), "a lot", True])
def test_a_cap_is_an_amount(cap):
    with pytest.raises(ConfigError, match="daily_cap"):
        make_bot(daily_cap=cap)
