import asyncio
import secrets
from datetime import date, timedelta

import pytest
from pydantic import BaseModel, Field

from channels_core import Actor, Bounds, Context, DataTable, Denied
from channels_core.errors import ConfigError
from channels_core.surfaces.desk.reading import plain
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.helpers import ANA, GROUP, OTHER, collect, make_bot, texts, until


async def agent(turn):
    if not turn.text.startswith("refund"):
        return f"You said {turn.text}"
    for order in turn.text.split()[1:]:
        await turn.call_tool("refund", order=order)
    return None


def shop(agent=agent, *, hold=None, settings=None, **options):
    bot, refunds = make_bot(agent, **settings or {}), []

    @bot.action(**{"confirm": "Refund order {order}?", **options})
    async def refund(ctx: Context, order: str) -> str:
        refunds.append((order, ctx.actor.id, ctx.idempotency_key))
        if hold:
            await hold.wait()
        return f"Refunded {order}."

    return bot, refunds


async def interrupt(bot):
    """Cut the running turns off, as a crash would, and let the process begin no others."""
    turns = bot.runtime.lanes.turns
    for task in turns.active:
        task.cancel()
    await turns.drain(5)


async def only_proposal(bot):
    (proposal,) = await bot.proposals.open()
    return proposal


@pytest.mark.parametrize("name", ["telegram", "whatsapp"])
async def test_two_taps_after_a_restart_run_it_once_with_no_model_call(run, name, database):
    model = ScriptedModel(use_tool("refund", order="A_1*2*"), "You're welcome.")
    bot, refunds = shop(model)
    phone = (sim := await run(bot))[name]
    (card,) = await phone.say("my money back")
    proposal = await only_proposal(bot)
    assert (card.text, refunds) == ("Refund order A_1*2*?", [])
    await sim.restart()
    assert texts(await phone.tap("Approve")) == ["Refunded A_1*2*."]
    assert texts(await phone.tap("Approve")) == ["That is already decided."]
    assert [each[:2] for each in refunds] == [("A_1*2*", proposal.actor.id)]
    record = await bot.proposals.get(proposal.id)
    assert (record.state, record.decided_by, record.decided_via) == ("done", refunds[0][1], name)
    assert abs(record.decided_at - sim.now) < timedelta(minutes=1)
    await phone.say("thanks")
    assert "Refunded A_1*2*." in [part.content for part in model.requests[-1][-4].parts]


async def test_what_is_to_be_approved_stays_text_in_a_list_and_for_staff(run):
    bot, _ = shop()
    phone = (await run(bot))["telegram"]
    cards = texts(await phone.say("refund <s>9</s> $x^2$"))
    assert cards == ["Refund order <s>9</s>?", "Refund order $x^2$?"]
    (which,) = await phone.say("yes")
    assert [line.partition(": ")[2] for line in which.text.splitlines()[2:]] == cards
    history = await bot.conversations.history(f"telegram:{USER}")
    assert [plain(each) for each in history if each.text.startswith("Refund")] == cards


@pytest.mark.parametrize(("word", "runs"), [("YES!", 1), (" ok. ", 1), ("No", 0), ("reject", 0)])
async def test_a_typed_word_decides_straight_after_the_prompt(run, channel, word, runs):
    bot, refunds = shop()
    phone = (await run(bot))[channel]
    await phone.say("refund A-1")
    assert texts(await phone.say(word)) == ["Refunded A-1." if runs else "OK, I won't do that."]
    assert len(refunds) == runs


async def test_the_words_follow_the_language_and_ignore_accents(run):
    bot, _ = shop(settings={"language": "pt", "texts": {"rejected": "Tudo bem."}})
    phone = (await run(bot))["evolution"]
    (card,) = await phone.say("refund A-1")
    assert 'Responda "sim" ou "não"' in card.text
    assert texts(await phone.say("NAO")) == ["Tudo bem."]


async def test_later_it_takes_the_id(run, channel):
    bot, refunds = shop()
    phone = (await run(bot))[channel]
    await phone.say("refund A-1")
    id = (await only_proposal(bot)).id
    for text in ("yes but when?", "ok", "cancel #12345678"):
        assert texts(await phone.say(text)) == [f"You said {text}"]
    assert refunds == []
    assert texts(await phone.say(f"Yes #{id.upper()}")) == ["Refunded A-1."]


async def test_a_yes_that_was_not_written_to_the_card_approves_nothing(run):
    go = asyncio.Event()

    async def slow(turn):
        await go.wait()
        return await agent(turn)

    bot, refunds = shop(slow, settings={"burst_window": 0})
    started = collect(bot.before_turn)
    phone = (sim := await run(bot))["telegram"]
    await phone.write("refund A-1")
    await until(lambda: started)
    await phone.write("ok")  # Typed while the turn ran.
    go.set()
    await sim.settle()
    await phone.say("refund A-2")
    await phone.say("yes", sent_at=sim.now - timedelta(hours=1))  # Delivered late.
    await phone.say("refund A-3")
    await sim.settle(bot.send(f"telegram:{USER}", "Move your delivery to Friday?"))
    await phone.say("yes")
    assert (refunds, len(await bot.proposals.open())) == ([], 3)


async def test_with_several_open_it_asks_which(run):
    bot, refunds = shop()
    phone = (await run(bot))["evolution"]
    await phone.say("refund A-1 A-2")
    ids = {each.arguments["order"]: each.id for each in await bot.proposals.open()}
    (which,) = await phone.say("yes")
    assert f"#{ids['A-2']}: Refund order A-2?" in which.text
    await phone.say(f"yes #{ids['A-2']}")
    assert [each[0] for each in refunds] == ["A-2"]


async def test_in_a_group_only_the_person_asked_decides(run):
    bot, refunds = shop()
    phone = (await run(bot))["telegram"]
    await phone.say("refund A-1", group=GROUP)
    assert texts(await phone.tap("Approve", user=OTHER)) == ["That isn't yours to decide."]
    methods = [call.method for call in phone.platform.requests]
    assert ("answerCallbackQuery" in methods, "editMessageReplyMarkup" in methods) == (True, False)
    await phone.tap("Approve")
    assert [each[1] for each in refunds] == [f"telegram:{USER}"]
    assert "editMessageReplyMarkup" in [call.method for call in phone.platform.requests]


async def test_a_policy_names_who_decides_even_from_another_chat(run, database):
    bot, refunds = shop(approvers=lambda decider, requester: decider.id == f"telegram:{OTHER}")
    sim = await run(bot)
    await sim["whatsapp"].say("refund A-1")
    id = (await only_proposal(bot)).id
    assert texts(await sim["whatsapp"].tap("Approve")) == ["That isn't yours to decide."]
    assert texts(await sim["telegram"].say(f"yes #{id}")) == ["I can't find that request."]
    sent = await sim["telegram"].say(f"yes #{id}", user=OTHER)
    assert {(each.channel, each.text) for each in sent} == {
        ("telegram", "Your decision is recorded."),
        ("whatsapp", "Refunded A-1."),
    }
    assert refunds[0][1].startswith("whatsapp:")


async def test_a_proposal_expires(run, database):
    bot, refunds = shop()
    sim = await run(bot)
    await sim["telegram"].say("refund A-1")
    sim.advance(timedelta(hours=24, seconds=1))
    assert texts(await sim["telegram"].tap("Approve"))[0].startswith("That request has expired.")
    assert refunds == []


@pytest.mark.parametrize(("replaces", "second"), [(None, "A-1"), ("", "A-2")])
async def test_a_newer_proposal_supersedes(run, replaces, second):
    bot, refunds = shop(replaces=replaces)
    phone = (await run(bot))["whatsapp"]
    (old,) = await phone.say("refund A-1")
    await phone.say(f"refund {second}")
    assert texts(await phone.tap("Approve", on=old)) == ["A newer request has replaced that one."]
    await phone.tap("Approve")
    assert [each[0] for each in refunds] == [second]


async def test_the_preflight_runs_before_the_card_and_before_the_effect(run):
    shipped = {"A-1"}

    def unshipped(order):
        if order in shipped:
            raise Denied(f"{order} has shipped.")

    model = ScriptedModel(use_tool("refund", order="A-1"), use_tool("refund", order="A-2"))
    bot, refunds = shop(model, preflight=unshipped)
    phone = (await run(bot))["telegram"]
    assert texts(await phone.say("go")) == ["Refund order A-2?"]
    shipped.add("A-2")
    assert texts(await phone.tap("Approve")) == ["A-2 has shipped."]
    assert (model.read[1], refunds) == ("A-1 has shipped.", [])


async def test_a_right_that_was_lost_meanwhile_stops_the_action(run):
    roles = ["buyer"]
    bot, refunds = shop(allow=lambda actor: "buyer" in actor.roles)
    bot.identify(lambda actor, message: Actor(actor.id, roles=tuple(roles)))
    phone = (await run(bot))["telegram"]
    await phone.say("refund A-1")
    roles.clear()
    assert (texts(await phone.tap("Approve")), refunds) == (["Sorry, that didn't work."], [])


async def test_the_card_shows_every_argument_and_the_outcome_may_be_a_component(run):
    bot = make_bot(ScriptedModel(use_tool("pay", to="Bo", cents="250")))

    @bot.action(confirm="Pay {to}?", present=DataTable.from_rows)
    def pay(to: str, cents: int, urgent: bool = False) -> list[dict]:
        return [{"paid": cents + 1}]

    phone = (await run(bot))["telegram"]
    assert texts(await phone.say("go")) == ["Pay Bo?\ncents: 250\nurgent: false"]
    assert "251" in texts(await phone.tap("Approve"))[0]


def test_a_placeholder_must_name_an_argument():
    with pytest.raises(ConfigError, match=r"no argument \{order_id\}"):
        shop(confirm="Refund {order_id}?")


async def test_an_action_that_raises_may_have_taken_effect(run):
    bot = make_bot(ScriptedModel(use_tool("wipe")))
    bot.action(confirm="Sure?", name="wipe")(lambda: 1 / 0)
    phone = (await run(bot))["telegram"]
    await phone.say("go")
    (said,) = texts(await phone.tap("Approve"))
    assert said.startswith("Something went wrong, and I can't tell whether that went through.")
    assert "ZeroDivisionError" not in said


@pytest.mark.parametrize("idempotent", [False, True])
async def test_an_interrupted_action_is_repeated_only_if_idempotent(run, database, idempotent):
    hold = asyncio.Event()
    settings = {"bounds": Bounds(drain_seconds=0.05)}
    bot, refunds = shop(hold=hold, idempotent=idempotent, settings=settings)
    alerts, phone = collect(bot.on_alert), (sim := await run(bot))["telegram"]
    (card,) = await phone.say("refund A-1")
    await phone.post(phone.platform.tap(card, "Approve"))
    await until(lambda: refunds)
    await interrupt(bot)
    await sim.stop()
    hold.set()
    await sim.start()
    await sim.settle()
    (outcome,) = texts(sim.sent[1:])
    if idempotent:
        assert (outcome, refunds[1:], alerts) == ("Refunded A-1.", refunds[:1], [])
    else:
        assert "can't tell whether that went through" in outcome
        assert (len(refunds), [alert.kind for alert in alerts]) == (1, ["outcome_unknown"])


async def test_the_app_decides_in_code(run, database):
    bot, refunds = shop()
    sim = await run(bot)
    await sim["telegram"].say("refund A-1")
    id = (await only_proposal(bot)).id
    verdicts = await asyncio.gather(*[bot.proposals.approve(id, by="desk") for _ in range(5)])
    await sim.settle()
    assert (sum(verdicts), len(refunds), texts(sim.sent[1:])) == (1, 1, ["Refunded A-1."])
    assert not await bot.proposals.reject(id)
    assert (await bot.proposals.get(id)).decided_by == "desk"


async def test_an_in_process_thread_is_asked_and_answers_the_same_way(run, database):
    bot, refunds = shop()
    await run(bot)
    asked = await bot.ask("refund A-1", actor=ANA)
    assert (asked.text, asked.proposals[0].arguments) == ("Refund order A-1?", {"order": "A-1"})
    stranger = await bot.ask(
        f"yes #{asked.proposals[0].id}", actor=Actor("bo"), thread=asked.thread
    )
    assert (stranger.text, refunds) == ("I can't find that request.", [])
    assert (await bot.ask("yes", actor=ANA, thread=asked.thread)).text == "Refunded A-1."


@pytest.mark.parametrize("fault", ["refused", 429])
async def test_a_word_cannot_approve_a_card_that_never_arrived(run, fault):
    bot, refunds = shop(settings={"burst_window": 0})
    phone = (sim := await run(bot))["telegram"]
    phone.platform.fail(fault, after=30)
    await phone.write("refund A-1")
    await until(lambda: any(call.kind == "send" for call in phone.platform.requests))
    await phone.write("ok")
    await sim.settle()
    assert (refunds, sim.sent[-1].text) == ([], "You said ok")


async def test_a_yes_decides_only_the_card_that_it_quotes(run, channel):
    bot, refunds = shop()
    phone = (await run(bot))[channel]
    (older,) = await phone.say("refund A-1")
    await phone.say("refund B-2")
    assert texts(await phone.say("yes", quote=older)) == ["You said yes"]
    (newest,) = await phone.say("refund C-3")
    await phone.say("yes", quote=newest)
    assert [each[0] for each in refunds] == ["C-3"]


async def test_what_runs_is_what_the_card_showed(run):
    class Transfer(BaseModel):
        to: str
        cents: int
        ref: str = Field(default_factory=lambda: secrets.token_hex(4))

    call = use_tool("pay", transfer={"to": "Bo", "cents": 9999}, cap=None)
    bot, paid = make_bot(ScriptedModel(call)), []

    @bot.action(confirm="Pay {transfer.to}?")
    def pay(transfer: Transfer, cap: int | None = 50, note: str = None) -> None:  # noqa: RUF013
        paid.append((transfer.model_dump_json(), cap, note))

    phone = (await run(bot))["telegram"]
    (card,) = await phone.say("go")
    assert texts(await phone.tap("Approve")) == ["Done."]
    assert card.text == f"Pay Bo?\ntransfer: {paid[0][0]}\ncap: null"
    assert paid[0][1:] == (None, None)


async def test_an_interrupted_yes_is_still_a_yes_after_the_chat_has_moved_on(run):
    bot, refunds = shop(hold=asyncio.Event(), settings={"bounds": Bounds(drain_seconds=0.05)})
    phone = (sim := await run(bot))["telegram"]
    await phone.say("refund A-1")
    await phone.write("yes")
    sim.advance(timedelta(seconds=1))
    await until(lambda: refunds)
    await bot.send(f"telegram:{USER}", "Working on it")
    await interrupt(bot)
    await sim.restart()
    await sim.settle()
    assert "can't tell whether that went through" in sim.sent[-1].text


async def test_an_explicit_decision_counts_in_a_burst_in_a_pause_and_over_budget(run):
    bot, refunds = shop(settings={"bounds": Bounds(turns_per_hour=3)})
    phone = (sim := await run(bot))["telegram"]
    _, second, third = await phone.say("refund A-1 A-2 A-3")
    ids = {each.arguments["order"]: each.id for each in await bot.proposals.open()}
    await phone.write(f"yes #{ids['A-1']}")
    await phone.say("thanks")
    await phone.tap("Approve", on=second)
    await sim.settle(bot.conversations.pause(f"telegram:{USER}"))
    await phone.tap("Approve", on=third)
    assert [each[0] for each in refunds] == ["A-1", "A-2", "A-3"]


async def test_an_app_may_use_numbers_as_actor_ids(run, database):
    bot, refunds = shop()
    bot.identify(lambda actor, message: Actor(42, phone=15550100, roles=["buyer"]))
    phone = (await run(bot))["telegram"]
    await phone.say("refund A-1")
    await phone.say("yes")
    assert [each[1] for each in refunds] == ["42"]


@pytest.mark.parametrize(
    ("language", "said"),
    [("es", "lunes 11 enero, 100%B"), ("auto", "Monday 11 January, 100%B")],
)
async def test_a_card_names_days_and_months_in_the_language_that_the_bot_has(run, language, said):
    bot = make_bot(ScriptedModel(use_tool("book", day="2027-01-11")), language=language)

    @bot.action(confirm="{day:%A %d %B, 100%%B}")
    def book(day: date) -> None: ...

    assert texts(await (await run(bot))["telegram"].say("hola", language="es")) == [said]


async def test_a_before_turn_hook_that_hands_off_ends_the_turn(run):
    bot = make_bot(model := ScriptedModel())
    bot.before_turn(lambda turn: turn.handoff("They asked."))
    (said,) = await (await run(bot))["telegram"].say("A person, please")
    assert (said.text, model.read) == ("I'm passing this to a person, who will answer here.", [])
