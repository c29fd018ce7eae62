"""Several versions of a bot, or several bots, on one database; and shutdowns and clocks."""

import asyncio
import gc
import sqlite3
import threading
import time
from contextlib import closing
from datetime import timedelta

import pytest

from channels_core import Bot, Bounds
from channels_core.errors import NotFound
from channels_core.runtime import lane
from channels_core.runtime.approvals import decide_elsewhere
from channels_core.store import jobs
from channels_core.testing import serve, simulate
from channels_telegram import Telegram
from tests.helpers import ANA, OTHER, Recorder, collect, echo, make_bot, texts, until
from tests.runtime.test_approvals import agent as refunding
from tests.runtime.test_approvals import only_proposal, shop

UNKNOWN = "Something went wrong, and I can't tell"


def by_manager(decider, requester):
    return decider.id == f"telegram:{OTHER}"


async def proposed(bot, database):
    async with simulate(bot, database=database) as sim:
        await sim["telegram"].say("refund A-1")
        return (await only_proposal(bot)).id


async def test_a_worker_without_the_action_leaves_the_verdict_for_one_that_has_it(database):
    new, refunds = shop(approvers=by_manager)
    id = await proposed(new, database)
    old = make_bot(burst_window=0)
    async with simulate(old, database=database) as sim:
        sim["telegram"].platform.ids = iter(range(5000, 6000))
        await sim["telegram"].write(f"yes #{id}")
        await sim["telegram"].write("hello")
        await until(lambda: sim.sent)
        assert texts(sim.sent) == ["You said hello"]
        assert (await old.proposals.get(id)).state == "open"
    async with simulate(new, database=database) as sim:
        assert texts(await sim.settle()) == ["That isn't yours to decide."]
    assert refunds == []


async def test_the_decider_is_checked_again_before_the_effect(run, database):
    bot, refunds = shop(approvers=by_manager)
    sim = await run(bot)
    await sim["telegram"].say("refund A-1")
    proposal = await only_proposal(bot)

    async with bot.runtime.db.transaction() as tx:  # As a worker with a laxer policy would.
        await decide_elsewhere(tx, proposal, True, by=proposal.actor, via="telegram")
    assert (texts(await sim.settle()), refunds) == (["That isn't yours to decide."], [])
    await sim["telegram"].say(f"yes #{proposal.id}", user=OTHER)
    assert len(refunds) == 1


@pytest.mark.parametrize("change", ["renamed", "new argument"])
async def test_a_changed_action_alerts_and_shows_the_person_no_internals(database, change):
    id = await proposed(shop()[0], database)
    new = make_bot(refunding)
    alerts = collect(new.on_alert)

    @new.action(confirm="Sure?", name="refund_order" if change == "renamed" else "refund")
    def refund(order: str, reason: str) -> None:
        raise AssertionError("It ran.")

    async with simulate(new, database=database) as sim:
        *_, last = await sim.settle(new.proposals.approve(id))
    assert last.text.startswith("Sorry")
    expected = ["no_worker", "dead_letter"] if change == "renamed" else ["action_changed"]
    assert [alert.kind for alert in alerts] == expected
    assert "refund" in alerts[0].reason


async def test_two_bots_on_one_database_keep_to_their_own_customers(database):
    ours, theirs = Recorder(), Recorder()
    platform = Telegram().simulator()
    bot = make_bot(ours, channels=[Telegram()])
    async with serve(platform) as url:
        other = platform.channel_at(url).copy_with(token="42:another-bot")
        stranger = Bot(theirs, channels=[other], database=database)
        alerts = collect(stranger.on_alert)
        async with stranger:
            async with simulate(bot, database=database) as sim:
                for number in range(10):
                    await sim["telegram"].write("hi", user=str(100 + number))
                    await bot.ask("hello", actor=ANA)
                await sim.settle()
                await sim["telegram"].write("left behind")
            stranger.runtime.db.skew += 400
            await until(lambda: alerts)
            assert (alerts[0].kind, (await stranger.health()).ok) == ("no_worker", True)
    async with simulate(bot, database=database) as sim:
        assert texts(await sim.settle()) == ["You said left behind"]
    assert (len(ours.turns), theirs.turns) == (21, [])


async def test_a_bot_with_no_channels_is_known_by_its_tools(database):
    ours, theirs = Recorder(), Recorder()
    web, worker = Bot(None, database=database, worker=False), Bot(ours, database=database)
    other = Bot(theirs, database=database)
    for bot, name in ((web, "orders"), (worker, "orders"), (other, "payroll")):
        bot.tool(name=name)(lambda: None)
    async with web, other:
        started = await web.runs.start("hi", actor=ANA)
        await until(lambda: other.runtime.lanes.turns.unserved)
        async with worker:
            await web.runs.answer(started)
    assert (ours.texts, theirs.texts) == (["hi"], [])


def named(name, agent, database, *tools):
    bot = Bot(agent, database=database, name=name)
    for tool in tools:
        bot.tool(name=tool)(lambda: None)
    return bot


async def test_two_bots_keep_their_threads_apart_though_one_has_all_the_others_tools(database):
    large, small = Recorder(), Recorder()
    shop = named("shop", large, database, "orders", "refunds")
    kiosk = named("kiosk", small, database, "orders")
    async with shop, kiosk:
        await shop.runs.answer(await shop.runs.start("secret", actor=ANA, thread="main"))
        assert await kiosk.runs.threads(actor=ANA) == []
        with pytest.raises(NotFound):
            await kiosk.runs.thread("main", actor=ANA)

        await kiosk.ask("hi", actor=ANA, thread="main")
        assert texts((await kiosk.runs.thread("main", actor=ANA)).entries) == ["hi", "You said hi"]
        queue = (await kiosk.conversations.get(small.turns[0].conversation)).queue
        assert not shop.runtime.queues.serves(queue)
    assert (large.texts, small.texts) == (["secret"], ["hi"])


@pytest.mark.parametrize(("name", "tools"), [("a", ["z"]), ("moved", ["x", "y"])])
async def test_a_deploy_that_changes_tools_or_the_name_keeps_its_threads(database, name, tools):
    async with named("a", echo, database, "x", "y") as old:
        await old.ask("hi", actor=ANA, thread="main")
    async with named(name, echo, database, *tools) as new:
        assert len((await new.runs.thread("main", actor=ANA)).entries) == 2


@pytest.mark.parametrize("kind", ["async", "sync"])
async def test_an_action_that_finishes_after_all_is_recorded_and_told(run, database, kind):
    bot, release = make_bot(refunding), threading.Event()

    def slow(order: str) -> str:
        release.wait(30)
        return f"Refunded {order}."

    async def slow_async(order: str) -> str:
        return await asyncio.to_thread(slow, order)

    bot.action(confirm="Sure?", name="refund", timeout=0.3)(slow if kind == "sync" else slow_async)
    sim = await run(bot)
    await sim["telegram"].say("refund A-1")
    id = (await only_proposal(bot)).id
    assert texts(await sim["telegram"].say("yes"))[0].startswith(UNKNOWN)

    release.set()
    await until(lambda: len(sim.sent) == 3)
    assert (sim.sent[2].text, (await bot.proposals.get(id)).state) == ("Refunded A-1.", "done")


async def test_an_action_whose_worker_lost_its_lease_is_still_told(run, database):
    hold = asyncio.Event()
    bot, refunds = shop(hold=hold)
    sim = await run(bot)
    (card,) = await sim["telegram"].say("refund A-1")
    proposal = await only_proposal(bot)
    await sim["telegram"].post(sim["telegram"].platform.tap(card, "Approve"))
    await until(lambda: refunds)
    await bot.runtime.db.insist(lambda tx: jobs.revoke(tx, proposal.conversation))
    await until(lambda: len(sim.sent) == 2)
    hold.set()
    unknown, done = texts(await sim.settle())
    assert (unknown.startswith(UNKNOWN), done, len(refunds)) == (True, "Refunded A-1.", 1)


async def test_shutdown_waits_for_a_running_action_and_starts_no_other(run, database):
    hold = asyncio.Event()
    bot, refunds = shop(hold=hold, settings={"bounds": Bounds(drain_seconds=0.01)})
    sim = await run(bot)
    asked = await bot.ask("refund A-1 A-2", actor=ANA)
    decisions = {each.id: True for each in asked.proposals}
    started = await bot.runs.start(actor=ANA, thread=asked.thread, decisions=decisions)
    await until(lambda: refunds)

    stopping, turns = asyncio.create_task(sim.stop()), bot.runtime.lanes.turns
    await until(lambda: turns.room < 0)
    await asyncio.wait([stopping], timeout=0.2)  # Twenty times what other work is given.
    hold.set()
    await stopping
    assert len(refunds) == 1
    await sim.start()
    assert (await bot.runs.answer(started)).text == "Refunded A-1.\n\nRefunded A-2."
    assert len(refunds) == 2


async def test_a_step_of_the_clock_does_not_make_a_process_take_over_its_own_work(run, database):
    hold = asyncio.Event()
    bot, refunds = shop(hold=hold, settings={"burst_window": 0.01})
    sim = await run(bot)
    phone = sim["telegram"]
    (card,) = await phone.say("refund A-1")
    await phone.post(phone.platform.tap(card, "Approve"))
    await until(lambda: refunds)
    sim.advance(timedelta(seconds=15))
    await phone.write("hi", user=OTHER)  # Claiming this is the chance to take the other over.
    await until(lambda: len(sim.sent) == 2)
    hold.set()
    assert texts(await sim.settle()) == ["You said hi", "Refunded A-1."]


async def test_a_step_back_stalls_nothing(run, database):
    sim = await run(make_bot(burst_window=0.5), pace=True)
    await sim["telegram"].say("one")
    await sim["telegram"].write("two")
    sim.advance(timedelta(hours=-1))
    await until(lambda: len(sim.sent) == 2)
    await sim["telegram"].write("three")
    await until(lambda: len(sim.sent) == 3)
    assert texts(sim.sent)[1:] == ["You said two", "You said three"]


async def test_a_blocked_event_loop_keeps_its_leases_and_is_named(run, monkeypatch, tmp_path):
    monkeypatch.setattr(lane, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(jobs, "LEASE_SECONDS", 0.5)
    leases = []

    async def blocking(turn):
        """Blocks until a lease that would have lapsed is seen to be alive."""
        path, began = bot.runtime.config.database.removeprefix("sqlite:///"), time.time()
        while not leases and time.time() < began + 20:
            time.sleep(0.6)
            with closing(sqlite3.connect(path)) as other:
                leases.extend(other.execute("SELECT 1 FROM jobs WHERE due_at > ?", [began + 0.6]))
        return "Done."

    bot = make_bot(blocking, channels=[])
    alerts = collect(bot.on_alert)
    await run(bot)
    assert (await bot.ask("go", actor=ANA)).text == "Done."
    await until(lambda: any("in blocking (test_deploys.py" in each.reason for each in alerts))
    assert (leases, alerts[-1].kind) == ([(1,)], "blocked_loop")


async def test_stopping_leaves_the_hosts_frozen_objects_frozen(tmp_path):
    marker = [[]]
    gc.freeze()
    async with Bot(echo, database=f"sqlite:///{tmp_path}/bot.db"):
        pass
    assert not any(each is marker for each in gc.get_objects())
