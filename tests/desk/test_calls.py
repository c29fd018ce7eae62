"""What the desk does, as the calls that an app can make too."""

from dataclasses import replace
from datetime import timedelta

import pytest

from channels_core import Actor, File
from channels_core.errors import BadRequest, NotFound, Taken
from channels_core.store import proposals, upkeep
from channels_core.testing import USER, ScriptedModel
from tests.desk.support import BEA, CAIO, TELEGRAM, WHATSAPP, clinic
from tests.helpers import GROUP, OTHER, make_bot, texts


async def names(bot, **options):
    return [each.name for each in await bot.conversations.list(**options)]


async def test_the_longest_wait_comes_first_and_then_the_latest(run, database):
    sim = await run(bot := clinic())
    for number, (name, text) in enumerate([("A", "hi"), ("B", "person"), ("C", "person")], 1):
        await sim["telegram"].say(text, user=str(number), name=name)
    await bot.ask("hi", actor=Actor("job", "Private"))
    await bot.runs.start("hi", actor=Actor("d", "D"))
    await sim.settle()

    assert await names(bot) == ["B", "C", "D", "A"]
    assert await names(bot, paused=True) == ["B", "C"]
    assert await names(bot, waiting=False) == ["D", "A"]
    paged, after = [], None
    while page := await bot.conversations.list(limit=1, after=after):
        paged.append(page[0].name)
        after = page[0].cursor
    assert paged == ["B", "C", "D", "A"]
    assert (await bot.conversations.summary("telegram:2")).reason == "Wants to move a visit"


@pytest.mark.parametrize("options", [{"after": "x"}, {"limit": 0}, {"search": "x" * 201}])
async def test_a_list_refuses_what_it_cannot_use(run, options):
    await run(bot := clinic())
    with pytest.raises(BadRequest):
        await bot.conversations.list(**options)


async def test_only_staff_end_a_wait(run, database):
    sim = await run(bot := clinic())
    await sim["telegram"].say("person", name="Ana")
    sim.advance(timedelta(days=2))
    assert await names(bot, waiting=True, paused=False) == ["Ana"]

    await bot.conversations.reply(TELEGRAM, "Sorry for the wait.", by=BEA)
    assert await names(bot, waiting=True) == []
    await sim["telegram"].say("Thursday?", name="Ana")
    assert await names(bot, waiting=True) == ["Ana"]
    await bot.conversations.resume(TELEGRAM, by=BEA)
    assert await names(bot, waiting=True) == []


async def test_search_finds_names_numbers_and_words(run, database):
    sim = await run(bot := clinic())
    await sim["whatsapp"].say(
        "Dor no DENTE, 75% 我想预约明天", user="5511987654321", name="João Sá"
    )
    await sim["telegram"].say("my tooth", name="Ana")

    for query in (
        "joao",
        "SA dent",
        "+55 (11) 98765-4321",
        "011 98765 4321",
        "4321",
        "预约",
        "75%",
    ):
        assert await names(bot, search=query) == ["João Sá"], query
    for query in ("%", "joao tooth", "crown"):
        assert await names(bot, search=query) == [], query
    await sim["telegram"].say("and a crown", name="Ana")
    assert await names(bot, search="crown tooth") == ["Ana"]


async def test_a_file_that_was_not_kept_is_found_by_its_name(run):
    sim = await run(bot := make_bot(ScriptedModel("Thanks."), keep_files=timedelta(0)))
    await sim["telegram"].say(file=File(b"a,b", "budget.csv"))
    assert await names(bot, search="budget") == ["Ana"]
    assert await names(bot, search="attached") == []


async def test_two_members_never_answer_at_once_unawares(run, database):
    sim = await run(bot := clinic())
    await sim["telegram"].say("hi")
    assert await bot.conversations.reply(TELEGRAM, "Bea here.", by=BEA, key="one")
    assert not await bot.conversations.reply(TELEGRAM, "Bea here.", by=BEA, key="one")
    with pytest.raises(Taken, match="Bea is answering"):
        await bot.conversations.reply(TELEGRAM, "Caio here.", by=CAIO, key="two")
    with pytest.raises(Taken):
        await bot.conversations.resume(TELEGRAM, by=CAIO)
    await bot.conversations.take(TELEGRAM, by=CAIO, force=True)
    await bot.conversations.reply(TELEGRAM, "Caio here.", by=CAIO, key="two")
    await bot.conversations.resume(TELEGRAM, by=CAIO)

    assert texts(await sim.settle()) == ["Bea here.", "Caio here."]
    assert [each.by for each in await bot.conversations.history(TELEGRAM)][2:] == ["Bea", "Caio"]
    events = [(each.kind, each.by) for each in await bot.conversations.notes(TELEGRAM)]
    assert events == [("took_over", "Bea"), ("took_over", "Caio"), ("handed_back", "Caio")]
    await sim["telegram"].say("person")
    assert (await bot.conversations.summary(TELEGRAM)).taken_by is None


async def test_notes_and_indexed_words_go_with_their_person(run, database):
    sim = await run(bot := clinic())
    await sim["telegram"].say("molar", name="Ana")
    await sim["telegram"].say("canine", group=GROUP, mention=True)
    await sim["telegram"].say("incisor", group=GROUP, mention=True, user=OTHER)
    await bot.conversations.note(TELEGRAM, "Afraid of needles", by=BEA)
    assert await names(bot, search="molar") == ["Ana"]
    assert "needles" not in repr(await bot.conversations.history(TELEGRAM))
    assert "needles" in repr(await bot.conversations.export(TELEGRAM))

    await bot.conversations.erase(TELEGRAM)
    assert await names(bot, search="canine") == []
    assert await names(bot, search="incisor") == [None]
    await bot.conversations.note(f"telegram:-{GROUP}", "A busy group", by=BEA)
    sim.advance(timedelta(days=2))
    await upkeep.purge(bot.runtime.db, 3600)
    assert not await bot.runtime.db.execute("SELECT 1 FROM terms UNION SELECT 1 FROM notes")


async def test_staff_decide_only_what_waits_for_them(run, database):
    sim = await run(bot := clinic())
    await sim["telegram"].say("cancel")
    await sim["telegram"].say("refund", user=OTHER)
    own, refund = await bot.proposals.open()
    manager = replace(BEA, roles=("manager",))

    assert await bot.proposals.waiting_for(manager) == [refund]
    assert await bot.proposals.waiting_for(Actor(own.actor.id)) == []
    for proposal, member in ((own, manager), (refund, CAIO)):
        with pytest.raises(NotFound):
            await bot.proposals.decide(proposal.id, True, by=member)
    assert await bot.proposals.decide(refund.id, True, by=manager)
    assert not await bot.proposals.decide(refund.id, False, by=manager)
    assert texts(await sim.settle()) == ["Refunded 1234567890123456789."]


@pytest.mark.parametrize(
    ("asked", "member", "address"),
    [
        ("staff", BEA, None),
        ("staff:bea", BEA, None),
        (WHATSAPP, replace(BEA, phone=USER), None),
        (WHATSAPP, BEA, f"whatsapp:{USER}"),
        (TELEGRAM, Actor(TELEGRAM), None),
    ],
)
async def test_whoever_was_asked_decides(run, asked, member, address):
    sim = await run(bot := clinic())
    await sim["telegram"].say("cancel", user=OTHER)
    (first,) = await bot.proposals.open()
    async with bot.runtime.db.transaction() as tx:
        await proposals.add(tx, replace(first, id="asked", asked=asked))

    assert bool(await bot.proposals.waiting_for(CAIO)) == (asked == "staff")
    assert await bot.proposals.decide("asked", True, by=member, address=address)
    assert texts(await sim.settle()) == ["Cancelled."]


@pytest.mark.parametrize(
    ("name", "member", "address"),
    [
        ("telegram", Actor(TELEGRAM), None),
        ("telegram", BEA, TELEGRAM),
        ("whatsapp", BEA, WHATSAPP),
        ("whatsapp", replace(BEA, phone=f"+{USER}"), None),
    ],
)
async def test_no_member_approves_their_own_request(run, name, member, address):
    sim = await run(bot := clinic())
    await sim[name].say("refund")
    (first,) = await bot.proposals.open()
    async with bot.runtime.db.transaction() as tx:
        await proposals.add(tx, replace(first, id="asked", asked="staff"))
    manager = replace(member, roles=("manager",))

    assert await bot.proposals.waiting_for(manager, address=address) == []
    with pytest.raises(NotFound):
        await bot.proposals.decide("asked", True, by=manager, address=address)
    assert await bot.proposals.decide("asked", True, by=CAIO)


async def test_an_id_that_no_database_can_hold_is_not_found(run, database):
    await run(bot := clinic())
    for find, id in ((bot.conversations.get, "a\0b"), (bot.dead_letters.get, 10**30)):
        with pytest.raises(NotFound):
            await find(id)


async def test_a_wait_and_whoever_took_it_outlast_a_merge(run, database):
    sim = await run(bot := clinic())
    phone = sim["telegram"]
    await phone.say("hi", group="123")
    (old,) = await bot.conversations.list()
    await phone.say("person", group=GROUP)
    (new,) = await bot.conversations.list(waiting=True)
    await bot.conversations.take(new.id, by=BEA)

    phone.platform.migrated["123"] = GROUP
    await sim.settle(bot.send(old.id, "We have moved."))
    (merged,) = await bot.conversations.list()
    assert (merged.id, merged.reason, merged.taken_by) == (old.id, "Wants to move a visit", BEA)
    assert merged.waiting_since == new.waiting_since
