import asyncio
import json
import random
import re
from collections import defaultdict
from datetime import timedelta

import pytest
from pydantic import BaseModel

from channels_core import File, Form, Question
from channels_core.cli.playground.feed import Feed
from channels_core.cli.playground.stage import open_stage
from channels_core.cli.project import Project
from channels_core.testing import USER, BadFixture, simulate
from channels_meta import Instagram, Messenger
from tests.helpers import OTHER, PNG, make_bot, texts


class Visit(BaseModel):
    name: str
    street: str


class Shop:
    """A bot whose answers show all that it was given. While `free` is clear, "slow" waits."""

    def __init__(self, **options):
        self.free, self.waiting = asyncio.Event(), asyncio.Event()
        self.free.set()
        self.bot = make_bot(self.answer, burst_window=5, **options)

        @self.bot.action(confirm="Refund {order}?")
        async def refund(order: str) -> str:
            """Refund an order."""
            return f"Refunded {order}."

    async def answer(self, turn):
        if "slow" in turn.text:
            self.waiting.set()
            await self.free.wait()
        for order in re.findall(r"refund (\S+)", turn.text):
            await turn.call_tool("refund", order=order)
        if "pick" in turn.text:
            await turn.ask(Question("Which?", choices=("Ash", "Birch", "Cedar", "Elm")))
        elif "form" in turn.text:
            await turn.ask(Form(Visit))
        elif "remind" in turn.text:
            at = turn.now + timedelta(hours=1)
            await self.bot.send(turn.conversation, "Tea", at=at)
        files = [each.data for each in turn.attachments]
        return f"{len(turn.messages)} {turn.answer!r} {files!r} {len(turn.history)}"

    def stage(self):
        return open_stage(Project.of(self.bot), Feed(), USER)


def seen(sent):
    """What each chat got, without the ids that are new in every run."""
    chats = defaultdict(list)
    for each in sent:
        words = re.sub(r"#\w{8}", "#id", each.text)
        chats[each.channel, each.chat].append((words, [o.label for o in each.options], each.form))
    return chats


async def replayed(path, **options):
    async with simulate(Shop().bot) as simulation:
        return await simulation.replay(path, **options)


async def wander(shop, stage, dice):
    """Someone types a burst, interrupts a turn, taps, fills in a form, or waits."""
    channel = dice.choice(list(stage.simulation.phones))
    user = dice.choice([USER, USER, OTHER])
    mine = [each for each in stage.simulation[channel].platform.sent if each.chat == user]

    async def write(*words):
        order = f"A-{dice.randrange(99)}"
        text = dice.choice(
            [f"refund {order}", f"refund {order}", "pick", "form", "remind", "yes", "2", *words]
        )
        file = dice.choice([None, None, None, PNG, File(order.encode(), "order.txt")])
        await stage.say(channel, text, file, user)

    move = dice.choice(["burst", "burst", "answer", "answer", "answer", "interrupt", "wait"])
    offers = [each for each in mine if each.options or each.form or "#" in each.text]
    if move == "answer" and offers:
        if (offer := dice.choice(offers)).form:
            await stage.fill(channel, offer.id, {"name": "Ana", "street": "High Street"})
        elif offer.options:
            await stage.tap(channel, offer.id, dice.randrange(len(offer.options)))
        else:
            await stage.say(channel, "yes " + re.search(r"#\w+", offer.text)[0], user=user)
    elif move == "interrupt" and not any(each.form or "name" in each.text.lower() for each in mine):
        shop.free.clear()
        shop.waiting.clear()
        await stage.say(channel, "slow refund B-1", user=user)
        stage.simulation.advance(timedelta(seconds=5))
        await shop.waiting.wait()
        await write("/stop", "yes")
        shop.free.set()
    elif move == "wait":
        await stage.advance(2400)
    else:
        for _ in range(dice.choice([1, 1, 2, 3])):
            await write()
    await stage.simulation.settle()


@pytest.mark.parametrize("seed", range(3))
async def test_any_saved_conversation_replays_the_same(seed):
    shop, dice = Shop(), random.Random(seed)
    async with shop.stage() as stage:
        for _ in range(25):
            await wander(shop, stage, dice)
        path = stage.tape.save()
    assert len(stage.simulation.sent) > 15
    assert seen(await replayed(path)) == seen(stage.simulation.sent)


async def test_one_on_messenger_and_instagram_replays_the_same():
    channels, dice = [Messenger(), Instagram()], random.Random(0)
    async with (shop := Shop(channels=channels)).stage() as stage:
        for _ in range(25):
            await wander(shop, stage, dice)
        path = stage.tape.save()
    assert len(stage.simulation.sent) > 15
    async with simulate(Shop(channels=channels).bot) as simulation:
        assert seen(await simulation.replay(path)) == seen(stage.simulation.sent)


async def test_the_first_of_two_cards_is_the_one_approved_across_restarts():
    async with Shop().stage() as stage:
        await stage.simulation.settle(stage.say("whatsapp", "refund A-1"))
        await stage.simulation.settle(stage.say("whatsapp", "refund B-2"))
        first = next(each for each in stage.simulation.sent if each.options)
        await stage.simulation.settle(stage.tap("whatsapp", first.id, 0))
        path = stage.tape.save()
    assert texts(await replayed(path, restart=True))[-1] == "Refunded A-1."


async def test_a_yes_that_was_sent_before_its_card_approves_nothing():
    async with (shop := Shop()).stage() as stage:
        shop.free.clear()
        await stage.say("telegram", "slow refund A-1")
        stage.simulation.advance(timedelta(seconds=5))
        await shop.waiting.wait()
        await stage.say("telegram", "yes")
        shop.free.set()
        live = await stage.simulation.settle()
        path = stage.tape.save()
    assert "Refunded A-1." not in texts(live)
    assert texts(await replayed(path)) == texts(live)


async def test_a_note_that_is_wrong_is_named(folder):
    (path := folder / "bad.jsonl").write_text(json.dumps({"playground": {"at": "noon"}}))
    with pytest.raises(BadFixture, match=r"bad\.jsonl: a note under 'playground' is wrong.* at"):
        await replayed(path)
