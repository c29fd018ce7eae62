"""No call that one tenant makes reads or changes what is another's.

Two tenants have the same customer, thread and keys. One of them then makes random calls with all
the names and ids of both. What the other has must stay the same, and its words must never show.
"""

import random
from asyncio import gather
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import pytest

from channels_core import Actor, File, Tenant
from channels_core.errors import BadRequest, NotFound
from channels_core.messages import Chat
from channels_core.testing import USER
from channels_telegram import Telegram
from tests.helpers import make_bot

ADDRESS = f"telegram:{USER}"
BEA, WALNUTS = Actor("bea", tenant="oak"), Actor("bea", tenant="walnut")


@dataclass
class Names:
    """One choice from all that either tenant calls its things."""

    address: str | Chat
    person: str
    proposal: str
    letter: int
    run: str
    file: str


async def cancel(shop, name):
    await (await shop.campaigns.get(name)).cancel()


CALLS = {
    "send": lambda shop, n: shop.send(n.address, "Hello", key="unused"),
    "wake": lambda shop, n: shop.wake(n.address, "Say hello."),
    "unsend": lambda shop, n: shop.unsend(n.address, key="later"),
    "scheduled": lambda shop, n: gather(shop.scheduled(), shop.scheduled(n.address)),
    "broadcast": lambda shop, n: shop.broadcast("spring", [(n.address, "Hello")]),
    "campaigns.get": lambda shop, n: cancel(shop, "spring"),
    "campaigns.list": lambda shop, n: shop.campaigns.list(),
    "opt_outs.get": lambda shop, n: shop.opt_outs.get(n.address),
    "opt_outs.set": lambda shop, n: shop.opt_outs.set(n.address, "all"),
    "conversations.get": lambda shop, n: shop.conversations.get(n.address),
    "conversations.history": lambda shop, n: shop.conversations.history(n.address),
    "conversations.deliveries": lambda shop, n: shop.conversations.deliveries(n.address),
    "conversations.pause": lambda shop, n: shop.conversations.pause(n.address),
    "conversations.resume": lambda shop, n: shop.conversations.resume(n.address),
    "conversations.export": lambda shop, n: shop.conversations.export(n.person),
    "conversations.erase": lambda shop, n: shop.conversations.erase(n.person),
    "usage": lambda shop, n: shop.usage(by="tenant"),
    "files.get": lambda shop, n: shop.files.get(n.file),
    "files.list": lambda shop, n: shop.files.list(n.address),
    "memory.get": lambda shop, n: shop.memory.get(n.person),
    "memory.remember": lambda shop, n: shop.memory.remember(n.person, "shop", "changed"),
    "memory.forget": lambda shop, n: shop.memory.forget(n.person),
    "conversations.list": lambda shop, n: shop.conversations.list(search="refund"),
    "conversations.summary": lambda shop, n: shop.conversations.summary(n.address),
    "conversations.take": lambda shop, n: shop.conversations.take(n.address, by=BEA),
    "conversations.reply": lambda shop, n: shop.conversations.reply(n.address, "Hi", by=BEA),
    "conversations.note": lambda shop, n: shop.conversations.note(n.address, "Hm", by=BEA),
    "conversations.notes": lambda shop, n: shop.conversations.notes(n.address),
    "conversations.templates": lambda shop, n: shop.conversations.templates(n.address),
    "staff": lambda shop, n: list_and_revoke(shop.staff),
    "proposals.waiting_for": lambda shop, n: shop.proposals.waiting_for(WALNUTS),
    "proposals.decide": lambda shop, n: shop.proposals.decide(n.proposal, True, by=WALNUTS),
    "proposals.open": lambda shop, n: shop.proposals.open(),
    "proposals.get": lambda shop, n: shop.proposals.get(n.proposal),
    "proposals.approve": lambda shop, n: shop.proposals.approve(n.proposal),
    "proposals.reject": lambda shop, n: shop.proposals.reject(n.proposal),
    "dead_letters.list": lambda shop, n: shop.dead_letters.list(),
    "dead_letters.get": lambda shop, n: shop.dead_letters.get(n.letter),
    "dead_letters.retry": lambda shop, n: shop.dead_letters.retry(n.letter),
    "dead_letters.discard": lambda shop, n: shop.dead_letters.discard(n.letter),
}


async def list_and_revoke(staff):
    await staff.invite("Bea", owner=True)
    members = await staff.list()
    await staff.revoke("Bea")
    return members


def customers_calls(bot, phone):
    """What a customer of the shop can do, in a chat and on the web."""
    ana = Actor("ana", tenant="oak")
    return [
        lambda _, n: phone.say(f"yes #{n.proposal}"),
        lambda _, n: phone.say("/new"),
        lambda _, n: phone.say("STOP"),
        lambda _, n: bot.ask("hello", actor=ana, thread="main"),
        lambda _, n: bot.files.get(n.file, actor=ana),
        lambda _, n: bot.runs.threads(actor=ana),
        lambda _, n: bot.runs.thread("main", actor=ana),
        lambda _, n: bot.runs.started("first", actor=ana),
        lambda _, n: bot.runs.find(n.run, actor=ana),
        lambda _, n: bot.runs.decide(n.proposal, True, actor=ana),
        lambda _, n: bot.runs.start(actor=ana, thread="main", decisions={n.proposal: True}),
    ]


def shop():
    async def agent(turn):
        if turn.text.startswith("refund"):
            return await turn.call_tool("refund", order=turn.text) and None
        return f"You said {turn.text} after {[each.text for each in turn.history]} {turn.memory}"

    bot = make_bot(agent, channels=[], memory=True)

    @bot.action(confirm="Refund {order}?", approvers=lambda decider, requester: True)
    def refund(order: str) -> str:
        return f"Refunded {order}."

    return bot


async def open_shop(sim, id, number):
    """Give a tenant one of everything, each with its id in the text. Returns their names."""
    bot = sim.bot
    channel = Telegram(token=f"{number}:token", webhook_secret="secret")
    tenant, phone = await bot.tenants.put(id, channels=[channel]), sim[f"{id}/telegram"]
    phone.platform.fail("refused")
    await phone.say(f"lost at {id}")
    await phone.say("look", file=File(id.encode(), f"{id}.txt"))
    await phone.say(f"refund at {id}")
    assert await tenant.send(ADDRESS, f"news from {id}", key="news")
    assert await tenant.send(ADDRESS, f"later from {id}", at=sim.now + timedelta(9), key="later")
    await tenant.broadcast("spring", [(ADDRESS, f"spring at {id}")])
    await tenant.broadcast(f"autumn at {id}", [])
    ana = Actor("ana", tenant=id)
    for person in ana, ADDRESS:
        await tenant.memory.remember(person, "shop", f"Shops at {id}")
    run = await bot.runs.start(f"refund at {id}", actor=ana, thread="main", key="first")
    await sim.settle()
    await tenant.staff.invite("Bea")
    await tenant.conversations.note(ADDRESS, f"noted at {id}", by=BEA)
    chat = await tenant.conversations.get(ADDRESS)
    return {
        "address": [ADDRESS, chat.id, chat.chat, run.conversation],
        "person": [ADDRESS, "ana", chat.id, run.conversation],
        "proposal": [each.id for each in await tenant.proposals.open()],
        "letter": [each.id for each in await tenant.dead_letters.list()],
        "run": [run.id],
        "file": [each.id for each in await tenant.files.list(ADDRESS)],
    }


async def everything(tenant):
    exports = [await tenant.conversations.export(each) for each in (ADDRESS, "ana")]
    return (
        exports,
        await tenant.staff.list(),
        await tenant.conversations.list(),
        await tenant.scheduled(),
        await (await tenant.campaigns.get("spring")).progress(),
        await tenant.usage(by="conversation"),
        await tenant.proposals.open(),
        await tenant.dead_letters.list(),
    )


@pytest.mark.parametrize("seed", range(3))
async def test_no_call_reads_or_changes_another_tenants_data(run, database, monkeypatch, seed):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")
    chance, sim = random.Random(seed), await run(bot := shop())
    ours, theirs = await open_shop(sim, "oak", 1), await open_shop(sim, "walnut", 2)
    oak, walnut = await bot.tenants.get("oak"), await bot.tenants.get("walnut")
    before, sent = await everything(walnut), len(sim["walnut/telegram"].platform.sent)
    assert all(before)
    calls = [*CALLS.values(), *customers_calls(bot, sim["oak/telegram"])]

    for call in chance.sample(calls * 6, len(calls) * 6):
        pools = (theirs, theirs, ours)
        names = Names(**{kind: chance.choice(chance.choice(pools)[kind]) for kind in ours})
        with suppress(NotFound, BadRequest):
            assert "walnut" not in repr(await call(oak, names))
        await sim.settle()
    await bot.tenants.remove("oak", erase=True)

    assert await everything(walnut) == before
    assert len(sim["walnut/telegram"].platform.sent) == sent
    assert "walnut" not in repr(sim["oak/telegram"].platform.sent)
    assert await walnut.send(ADDRESS, "Hello", key="unused")


async def test_the_property_covers_every_call_that_a_tenant_has(run, monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")
    await run(bot := shop())
    tenant = await bot.tenants.put("oak")
    owners = {"": Tenant} | {f"{name}.": type(each) for name, each in vars(tenant).items()}
    ours = {name: kind for name, kind in owners.items() if kind.__module__ != "builtins"}
    found = {name + each for name, kind in ours.items() for each in dir(kind)}
    assert {each for each in found if "._" not in f".{each}"} == set(CALLS)
