"""Both sides hear how a request to a manager ends, however late that is."""

from datetime import timedelta

import pytest

from channels_core import Actor
from channels_core.testing import USER
from tests.helpers import OTHER, collect, texts
from tests.runtime.test_referrals import asking, by_chat, shop

BEA = Actor("bea", "Bea")


async def test_an_expiry_after_the_window_is_told_when_the_customer_next_writes(run, database):
    bot, _ = shop("staff")
    alerts = collect(bot.on_alert)
    sim = await run(bot)
    await sim["whatsapp"].say("refund 500")
    assert await sim.advance(timedelta(hours=25)) == []
    await sim.advance(timedelta(days=10))

    heard = "\n".join(texts(await sim["whatsapp"].say("any news?")))
    assert heard.startswith("Sorry, nobody decided")
    assert alerts == []


async def test_an_outcome_after_the_window_is_told_when_the_customer_next_writes(run):
    bot, paid = shop("staff", expires_in=timedelta(days=3))
    sim = await run(bot)
    await sim["whatsapp"].say("refund 500")
    await sim.advance(timedelta(hours=30))
    (proposal,) = await bot.proposals.open()
    assert await sim.settle(bot.proposals.decide(proposal.id, True, by=BEA)) == []
    assert (paid, await bot.dead_letters.list()) == ([500], [])

    assert texts(await sim["whatsapp"].say("hi")) == ["Refunded 500.", "You said hi"]


async def test_an_outcome_waits_too_when_it_is_the_platform_that_closes_the_window(run):
    bot, _ = shop("staff")
    sim = await run(bot)
    phone = sim["whatsapp"]
    await phone.say("refund 500")
    await sim.advance(timedelta(hours=23))
    (proposal,) = await bot.proposals.open()
    (outcome,) = await sim.settle(bot.proposals.decide(proposal.id, True, by=BEA))
    await phone.deliver(phone.platform.status(outcome, "failed", 131047))

    assert texts(await phone.say("hi")) == ["Refunded 500.", "You said hi"]


async def test_a_card_waits_for_a_manager_whose_window_is_closed(run, database):
    bot, paid = shop(f"whatsapp:+{OTHER}")
    alerts = collect(bot.on_alert)
    sim = await run(bot)
    await sim["telegram"].say("refund 500")
    withdrawn, *_ = await sim["telegram"].say("refund 600")
    await sim["telegram"].tap("Withdraw", on=withdrawn)
    assert [each.kind for each in alerts] == ["unreached"] * 2
    assert "template=" in alerts[0].reason

    card, answer = await sim["whatsapp"].say("hi", user=OTHER)
    assert ("Refund 500?" in card.text, answer.text) == (True, "You said hi")
    await sim["whatsapp"].tap("Approve", on=card)
    assert paid == [500]


async def test_a_card_that_expires_while_it_waits_never_arrives(run):
    bot, _ = shop(f"whatsapp:+{OTHER}")
    sim = await run(bot)
    await sim["telegram"].say("refund 500")
    await sim.advance(timedelta(hours=25))
    assert texts(await sim["whatsapp"].say("hi", user=OTHER)) == ["You said hi"]
    assert await bot.dead_letters.list() == []


@pytest.mark.parametrize(
    ("ending", "news"),
    [
        ("withdrawn", "was withdrawn."),
        ("expired", "has expired."),
        ("replaced", "was replaced by a newer one."),
        ("desk", "was approved by Bea."),
    ],
)
async def test_the_manager_hears_how_it_ended_without_them(run, ending, news):
    sim, waiting, card, _ = await asking(run)
    phone, proposals = sim["telegram"], sim.bot.proposals
    (proposal,) = await proposals.open()
    endings = {
        "withdrawn": lambda: phone.tap("Withdraw", on=waiting),
        "expired": lambda: sim.advance(timedelta(hours=25)),
        "replaced": lambda: phone.say("refund 500"),
        "desk": lambda: sim.settle(
            proposals.decide(proposal.id, True, by=BEA, address=f"telegram:{OTHER}")
        ),
    }
    assert f"Request #{proposal.id} {news}\nRefund 500?" in texts(await endings[ending]())
    assert card.id in phone.platform.retired

    late = await phone.say(f"yes #{proposal.id}", user=OTHER)
    assert texts(late) == [f"Request #{proposal.id} {news}"]


async def test_words_that_decide_nothing_are_answered_so(run, channel):
    sim, _, card, _ = await asking(run, channel)
    (hint,) = await sim[channel].say("no, too much", user=OTHER, quote=card)
    assert hint.text.startswith("Nothing is decided yet.")
    hint = "\n".join(texts(await sim[channel].say("cancelar")))
    assert hint.startswith("Your request hasn't been withdrawn.")
    assert len(await sim.bot.proposals.open()) == 1


async def test_an_erased_person_is_gone_from_the_managers_chat(run, database):
    bot, _ = shop(f"telegram:{OTHER}")
    sim = await run(bot)
    sent = await sim["whatsapp"].say("refund 512", name="Zuleica")
    waiting, card = sorted(sent, key=lambda each: each.chat)
    await sim["telegram"].say("really?", user=OTHER, quote=card)
    await sim["whatsapp"].tap("Withdraw", on=waiting)
    assert OTHER in [each.chat.id for each in await bot.conversations.list(search="Zuleica")]

    await bot.conversations.erase(f"whatsapp:+{USER}")
    kept = repr(await bot.conversations.export(f"telegram:{OTHER}"))
    assert "really?" in kept
    for trace in ("Zuleica", USER, "Refund 512"):
        assert await bot.conversations.list(search=trace) == []
        assert trace not in kept


async def test_the_notice_of_expiry_is_not_among_the_scheduled(run):
    sim, *_ = await asking(run)
    assert await sim.bot.scheduled() == []


async def test_a_member_is_asked_by_their_name_and_an_unknown_one_is_reported(run):
    bot, _ = shop("staff:Bea")
    alerts = collect(bot.on_alert)
    sim = await run(bot)
    await bot.staff.invite("Caio")
    await sim["telegram"].say("refund 500")
    await bot.staff.invite("Bea")
    await sim["telegram"].say("refund 600")
    assert len(await bot.proposals.waiting_for(BEA)) == 2
    assert [each.kind for each in alerts] == ["unreached"]


async def test_a_card_names_a_web_visitor_as_the_desk_does(run):
    bot, _ = shop(f"telegram:{OTHER}")
    sim = await run(bot)
    sent = await sim.settle(bot.ask("refund 500", actor=Actor("browser:0162c4e9"), thread="t"))
    assert "from Visitor C4E9:" in by_chat(sent)[OTHER]
