"""A whole bot on Slack: people, threads, streaming, approvals and tenants."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from channels_core import Bounds, DataTable
from channels_core.runtime import silence
from channels_core.testing import simulate
from channels_slack import Slack
from channels_whatsapp import WhatsApp
from tests.helpers import PNG, Recorder, echo, make_bot, texts, until

ANA, BOSS = "U0ANA000001", "U0BOSS00001"
HELP = "C0HELP00001"


class Quick(Slack):
    def draft_interval(self, chat):
        return 0.01


def slack_bot(agent=echo, **options):
    return make_bot(agent, **{"channels": [Slack()], **options})


def places(sent):
    return [(each.chat, each.payload.get("thread_ts")) for each in sent]


async def remembering(turn):
    return f"{turn.text} ({sum(entry.role == 'user' for entry in turn.history)})"


async def test_a_person_is_their_own_id_wherever_they_write(run, database):
    agent = Recorder()
    bot = slack_bot(agent, allow=[f"slack:{ANA}"], memory=True)
    sim = await run(bot)
    await bot.send(f"slack:{ANA}", PNG, "Welcome")
    assert places(await sim.settle()) == [(ANA, None)]
    await sim["slack"].say("in private", user=ANA)
    await sim["slack"].say("in public", user=ANA, group=HELP)
    assert [turn.actor.id for turn in agent.turns] == [f"slack:{ANA}"] * 2
    assert "Welcome" in str(agent.turns[0].history)
    await bot.memory.remember(f"slack:{ANA}", "drink", "tea")
    assert await bot.memory.get(agent.turns[1].actor) == {"drink": "tea"}

    exported = str(await bot.conversations.export(f"slack:{ANA}"))
    assert "in private" in exported
    assert "in public" in exported
    await sim["slack"].say("STOP", user=ANA)
    await bot.conversations.erase(f"slack:{ANA}")
    assert " in p" not in str(await bot.conversations.export(f"slack:{ANA}"))
    assert not await bot.send(f"slack:{ANA}", "An offer")


async def test_a_mention_is_answered_once_in_its_thread_which_the_bot_then_follows(run, database):
    phone = (await run(slack_bot(remembering)))["slack"]
    body = phone.platform.message("one", group=HELP)
    mention = {**body["event"], "type": "app_mention"}
    await phone.post({**body, "event_id": "Ev2", "event": mention})
    thread = mention["ts"]
    assert places(await phone.deliver(body)) == [(HELP, thread)]

    assert await phone.say("elsewhere", group=HELP, topic="1.1", mention=False) == []
    sent = await phone.say("two", group=HELP, topic=thread, mention=False)
    assert (texts(sent), places(sent)) == (["two (1)"], [(HELP, thread)])
    assert texts(await phone.say("anew", group=HELP)) == ["anew (0)"]


async def test_a_direct_chat_is_one_conversation_and_each_answer_goes_where_it_was_asked(run):
    sim = await run(slack_bot(remembering, burst_window=30))
    phone = sim["slack"]
    (first,) = await phone.say("one", user=ANA)
    await phone.write("two", user=ANA, quote=first)
    sent = await phone.say("three", user=ANA)
    assert texts(sent) == ["two (1)", "three (2)"]
    assert places(sent) == [(ANA, first.id), (ANA, None)]


async def test_a_deletion_that_overtakes_its_message_leaves_it_unanswered(run):
    phone = (await run(slack_bot()))["slack"]
    body = phone.platform.message("oops", user=ANA)
    assert await phone.deliver(phone.platform.deletion(body)) == []
    assert await phone.deliver(body) == []


async def test_a_slash_command_is_answered_in_private(run):
    phone = (await run(slack_bot()))["slack"]
    form = {"command": "/ask", "text": "why?", "user_id": ANA, "channel_id": HELP}
    sent = await phone.deliver({**form, "trigger_id": "1.2"})
    assert (texts(sent), places(sent)) == (["You said /ask why?"], [(ANA, None)])


async def asking(run, address):
    async def agent(turn):
        await turn.call_tool("refund", note=turn.text)

    bot = make_bot(agent, channels=[WhatsApp(), Slack()])

    @bot.action(confirm="Refund? {note}", ask=address)
    def refund(note: str) -> str:
        return "Refunded."

    sim = await run(bot)
    _, card = await sim["whatsapp"].say("<!channel> pay me")
    return sim["slack"], card


@pytest.mark.parametrize("place", [BOSS, HELP])
async def test_a_manager_approves_on_slack_what_a_customer_asks_on_whatsapp(run, place):
    phone, card = await asking(run, f"slack:{place}")
    assert (card.channel, card.chat) == ("slack", place)
    assert "<!channel> pay me" in card.text
    sent = await phone.tap(card.options[0].label, user=BOSS)
    assert {each.channel: each.text for each in sent} == {
        "slack": "Your decision is recorded.",
        "whatsapp": "Refunded.",
    }
    await until(lambda: card.id in phone.platform.retired)
    assert phone.platform.pinged == []


@pytest.mark.parametrize("group", [None, HELP])
async def test_a_yes_in_the_cards_thread_approves(run, group):
    phone, card = await asking(run, f"slack:{group or BOSS}")
    sent = await phone.say("yes", user=BOSS, group=group, mention=False, quote=card)
    assert "Refunded." in texts(sent)
    assert (card.chat, card.id) in places(sent)


@pytest.mark.parametrize("ending", ["Approve", "Reject", "expiry"])
async def test_a_requests_outcome_goes_to_the_thread_that_it_was_made_in(run, ending):
    async def agent(turn):
        if turn.text == "hi":
            return "Hello."
        await turn.call_tool("refund")
        return None

    bot = slack_bot(agent)
    bot.action(name="refund", confirm="Refund?", ask=f"slack:{BOSS}")(lambda: "Refunded.")
    sim = await run(bot)
    (hello,) = await sim["slack"].say("hi", user=ANA)
    await sim["slack"].say("refund", user=ANA, quote=hello)
    if ending == "expiry":
        sent = await sim.advance(timedelta(days=2))
    else:
        sent = await sim["slack"].tap(ending, user=BOSS)
    assert [each for each in places(sent) if each[0] == ANA] == [(ANA, hello.id)]


async def test_a_yes_that_is_also_sent_to_the_channel_approves(run):
    phone, card = await asking(run, f"slack:{HELP}")
    body = phone.platform.message("yes", user=BOSS, group=HELP, mention=False, quote=card)
    root = {"ts": card.id, "user": body["event"].pop("parent_user_id")}
    body["event"] |= {"subtype": "thread_broadcast", "root": root}
    assert "Refunded." in texts(await phone.deliver(body))


async def test_the_notice_of_a_silent_agent_goes_to_the_thread_that_waits(run, monkeypatch):
    monkeypatch.setattr(silence, "DRAGS_SECONDS", 0.01)
    sim = await run(bot := slack_bot(agent := Recorder(held=True)))
    (post,) = await sim.settle(bot.send(f"slack:{ANA}", "Welcome"))
    await sim["slack"].write("hi", user=ANA, quote=post)
    await until(lambda: sim.sent[1:])
    agent.go.set()
    assert places(await sim.settle()) == [(ANA, post.id)] * 2


@pytest.mark.parametrize("fault", ["markup", "refused"])
async def test_what_stands_in_for_a_refused_part_goes_to_its_thread(run, fault):
    sim = await run(bot := slack_bot())
    (post,) = await sim.settle(bot.send(f"slack:{ANA}", "Welcome"))
    sim["slack"].platform.fail(fault)
    assert places(await sim["slack"].say("**hi**", user=ANA, quote=post)) == [(ANA, post.id)]


class Slow:
    """An agent that stops halfway through its answer."""

    def __init__(self):
        self.go = asyncio.Event()

    async def __call__(self, turn):
        yield "First <!here> half"
        await self.go.wait()
        yield ", second half."


async def halfway(run, **options):
    agent = Slow()
    sim = await run(slack_bot(agent, channels=[Quick()], **options))
    await sim["slack"].write("go", user=ANA)
    await until(lambda: sim.sent)
    return sim, agent, sim.sent[0]


async def test_a_streamed_answer_ends_in_the_message_that_it_began_in(run):
    sim, agent, draft = await halfway(run)
    agent.go.set()
    (final,) = await sim.settle()
    assert draft.text == "First <!here> half"
    assert (final.id, final.text) == (draft.id, "First <!here> half, second half.")
    assert sim.transcript == f"slack > go\nslack < {final.text}"
    assert sim["slack"].platform.pinged == []


async def test_a_streamed_answer_goes_on_in_its_message_after_a_restart(run, database):
    sim, agent, draft = await halfway(run, bounds=Bounds(drain_seconds=0.01))
    await sim.stop()
    agent.go.set()
    await sim.start()
    (final,) = await sim.settle()
    assert (final.id, final.text) == (draft.id, "First <!here> half, second half.")


@pytest.mark.parametrize("group", [None, HELP])
async def test_a_streamed_message_is_found_if_slack_never_confirmed_it(run, group):
    agent = Slow()
    sim = await run(slack_bot(agent, channels=[Quick()]))
    sim["slack"].platform.fail("drop")
    await sim["slack"].write("go", user=ANA, group=group)
    await until(lambda: sim.sent)
    agent.go.set()
    assert texts(await sim.settle()) == ["First <!here> half, second half."]


async def test_a_streamed_answer_that_cannot_be_edited_is_posted_again(run):
    sim, agent, draft = await halfway(run)
    sim["slack"].platform.fail("refused", on="chat.update", times=100)
    agent.go.set()
    (final,) = await sim.settle()
    assert final.id != draft.id
    assert final.text == "First <!here> half, second half."


async def test_a_streamed_answer_is_taken_back_when_staff_take_over(run):
    sim, agent, _ = await halfway(run)
    await sim.bot.conversations.pause(f"slack:{ANA}")
    agent.go.set()
    await until(lambda: not sim.sent)
    assert await sim.settle() == []


async def test_a_table_is_a_block_even_where_other_channels_get_a_picture(run):
    class Pictures:
        def draws(self, component):
            return component is DataTable

        async def draw(self, subject):
            return [PNG]

        async def close(self):
            pass

    async def agent(turn):
        await turn.call_tool("rows", count=int(turn.text))

    bot = slack_bot(agent, images=Pictures())

    @bot.tool(present=DataTable.from_rows)
    def rows(count: int) -> list[dict[str, int]]:
        return [{"n": n} for n in range(count)]

    phone = (await run(bot))["slack"]
    (short,), (long,) = await phone.say("99"), await phone.say("100")
    assert len(short.payload["blocks"][-1]["rows"]) == 100
    assert long.file.data == PNG.data


async def test_tenants_have_an_app_each_or_share_the_bots(run, monkeypatch):
    async def whose(turn):
        return f"For {turn.actor.tenant}"

    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random key for this test")
    bot = slack_bot(whose, channels=[Slack(team_id="T0OURS")])
    sim = await run(bot)
    own = Slack(token="xoxb-1-1-oak", signing_secret="oak's")
    await bot.tenants.put("oak", channels=[own])
    await bot.tenants.put("elm", channels=[replace(own, token="xoxb-2-2-elm", team_id="T0ELM")])
    assert texts(await sim["oak/slack"].say("hi")) == ["For oak"]
    (sent,) = await sim["slack"].deliver(sim["elm/slack"].platform.message("hi"))
    assert (sent.channel, sent.text) == ("elm/slack", "For elm")


async def test_a_recording_hides_people_and_replays_threads_and_presses(tmp_path):
    def shop():
        async def agent(turn):
            return await turn.call_tool("refund") and None if "refund" in turn.text else turn.text

        bot = slack_bot(agent)

        @bot.action(confirm="Refund?")
        def refund() -> str:
            return "Refunded."

        return bot

    async with simulate(shop(), record=tmp_path) as sim:
        (answer,) = await sim["slack"].say("hi", user=ANA, group=HELP)
        await sim["slack"].say("more", user=ANA, group=HELP, mention=False, quote=answer)
        (card,) = await sim["slack"].say("refund", user=ANA)
        await sim["slack"].tap(card.options[0].label)
        mention = sim["slack"].platform.message(user=ANA)
        mention["event"]["text"] = f"Ask <@{BOSS}> in <#{HELP}>"
        await sim["slack"].deliver(mention)
        thumb = sim["slack"].platform.message(":+1:", user=ANA)
        thumb["event"]["blocks"] = [{"type": "emoji", "name": "+1", "unicode": "1f44d"}]
        await sim["slack"].deliver(thumb)
        await sim["slack"].deliver({"type": "app_rate_limited", "minute_rate_limited": 1})
    recorded = (tmp_path / "slack.jsonl").read_text()
    assert ANA not in recorded
    assert BOSS not in recorded
    assert HELP not in recorded
    async with simulate(shop()) as sim:
        first, second, _, decided, _, last = await sim.replay(tmp_path)
    assert texts([first, second, decided, last]) == ["hi", "more", "Refunded.", "👍"]
    assert places([first]) == places([second])
