"""A proposal that a manager decides."""

from datetime import timedelta

import pytest

from channels_core import Actor
from channels_core.testing import USER
from tests.helpers import ANA, GROUP, OTHER, collect, make_bot, texts

WAITING = "This needs approval from our team."


async def agent(turn):
    if turn.text.startswith("refund"):
        return await turn.call_tool("refund", amount=int(turn.text.split()[1])) and None
    return f"You said {turn.text}"


def shop(address, **options):
    bot, paid = make_bot(agent), []

    @bot.action(
        confirm="Refund {amount}?", ask=lambda amount: address if amount > 100 else None, **options
    )
    def refund(amount: int) -> str:
        paid.append(amount)
        return f"Refunded {amount}."

    return bot, paid


async def asking(run, name="telegram", **options):
    """A customer asks for 500, and the manager on the same channel has the card."""
    bot, paid = shop(f"{name}:{OTHER}", **options)
    sim = await run(bot)
    await sim[name].say("good morning", user=OTHER)
    waiting, card = await sim[name].say("refund 500")
    assert (waiting.chat, card.chat) == (USER, OTHER)
    return sim, waiting, card, paid


def by_chat(sent):
    return {each.chat: each.text for each in sent}


async def test_the_card_goes_to_the_manager_and_the_outcome_to_the_customer(run, database, channel):
    sim, waiting, card, paid = await asking(run, channel)
    (proposal,) = await sim.bot.proposals.open()
    assert waiting.text.startswith(WAITING)
    assert "500" not in waiting.text.replace(proposal.id, "")
    assert card.text.startswith(f"Request #{proposal.id} from Ana (")
    assert "Refund 500?" in card.text

    await sim.restart()
    sent = await sim[channel].say(f"yes #{proposal.id}", user=OTHER)
    assert by_chat(sent) == {OTHER: "Your decision is recorded.", USER: "Refunded 500."}
    sim.advance(timedelta(days=2))
    assert (await sim.settle(), paid) == ([], [500])


async def test_a_stray_ok_decides_nothing_but_a_reply_to_the_card_does(run, channel):
    sim, _, card, paid = await asking(run, channel)
    assert texts(await sim[channel].say("ok", user=OTHER)) == ["You said ok"]
    assert texts(await sim[channel].say("ok")) == ["You said ok"]
    assert paid == []
    await sim[channel].say("ok", user=OTHER, quote=card)
    assert paid == [500]


async def test_neither_the_customer_nor_a_stranger_can_approve(run):
    sim, *_, paid = await asking(run)
    (proposal,) = await sim.bot.proposals.open()
    assert texts(await sim["telegram"].say(f"yes #{proposal.id}")) == [
        "That isn't yours to decide."
    ]
    stranger = await sim["telegram"].say(f"yes #{proposal.id}", user="77")
    assert (texts(stranger), paid) == (["I can't find that request."], [])


async def test_the_customer_hears_a_rejection(run):
    sim, _, card, paid = await asking(run)
    sent = await sim["telegram"].tap("Reject", on=card)
    assert (by_chat(sent)[USER], paid) == ("Sorry, your request wasn't approved.", [])


async def test_the_customer_can_withdraw(run):
    sim, waiting, card, paid = await asking(run)
    assert (
        by_chat(await sim["telegram"].tap("Withdraw", on=waiting))[USER] == "OK, I won't do that."
    )
    (late,) = await sim["telegram"].tap("Approve", on=card)
    assert late.text.endswith(" was withdrawn.")
    assert (paid, await sim.bot.scheduled()) == ([], [])


async def test_the_customer_hears_once_of_an_expiry_though_they_opted_out(run, database):
    sim, *_ = await asking(run, expires_in=timedelta(hours=1))
    await sim["telegram"].say("refund 500")  # It replaces the first.
    await sim["telegram"].say("STOP")
    sim.advance(timedelta(hours=1, minutes=1))
    (sent,) = [each for each in await sim.settle() if each.chat == USER]
    assert sent.text.startswith("Sorry, nobody decided")


@pytest.mark.parametrize(("user", "amount"), [(USER, 50), (OTHER, 500)])
async def test_a_small_sum_or_the_managers_own_is_confirmed_as_usual(run, user, amount):
    bot, paid = shop(f"telegram:{OTHER}")
    phone = (await run(bot))["telegram"]
    assert texts(await phone.say(f"refund {amount}", user=user)) == [f"Refund {amount}?"]
    await phone.say("yes", user=user)
    assert paid == [amount]


async def test_in_a_group_any_member_but_the_requester_decides(run):
    bot, paid = shop(f"telegram:-{GROUP}")
    phone = (await run(bot))["telegram"]
    _, card = await phone.say("refund 500", group=GROUP)
    await phone.tap("Approve", on=card, user=USER)
    assert paid == []
    await phone.tap("Approve", on=card, user=OTHER)
    assert paid == [500]


async def test_a_web_customers_request_reaches_the_managers_phone(run):
    bot, paid = shop(f"telegram:{OTHER}")
    sim = await run(bot)
    answer = await bot.ask("refund 500", actor=ANA, thread="t")
    assert answer.text.startswith(WAITING)
    (card,) = await sim.settle()
    await sim["telegram"].tap("Approve", on=card)
    assert (await bot.runs.thread("t", actor=ANA)).entries[-1].text == "Refunded 500."
    assert paid == [500]


async def test_a_card_that_cannot_reach_the_manager_is_a_dead_letter(run):
    bot, _ = shop(f"telegram:{OTHER}")
    alerts = collect(bot.on_alert)
    phone = (await run(bot))["telegram"]
    phone.platform.fail("blocked", chat=OTHER)
    await phone.say("refund 500")
    assert [alert.kind for alert in alerts] == ["dead_letter"]


async def test_an_address_that_is_none_makes_no_proposal(run, caplog):
    bot, _ = shop("the manager")
    await (await run(bot))["telegram"].say("refund 500")
    assert await bot.proposals.open() == []
    assert "neither 'channel:id' nor 'staff'. The channel must be one that the bot" in caplog.text


async def test_what_ask_leaves_to_the_customer_is_theirs_alone_despite_approvers(run):
    bot, paid = shop(f"telegram:{OTHER}", approvers=lambda decider, _: "boss" in decider.roles)
    phone, boss = (await run(bot))["telegram"], Actor("bea", roles=frozenset({"boss"}))
    await phone.say("refund 20")
    assert await bot.proposals.waiting_for(boss) == []
    assert texts(await phone.tap("Approve")) == ["Refunded 20."]

    await phone.say("refund 500")
    (large,) = await bot.proposals.waiting_for(boss)
    await phone.say(f"yes #{large.id}")
    assert paid == [20]
