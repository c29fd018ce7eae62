"""Real processes, really killed."""

import asyncio

from benchmarks import chaos
from benchmarks.chaos import ledger
from benchmarks.harness import until, user
from benchmarks.stage import stage_for
from channels_core.texts import Languages
from tests.helpers import texts

LEASE = 0.5
"""For one process at a time. Among several, a busy machine would pass for a crash."""
ANA, BEN, CAL = user(1), user(2), user(3)


def release(stage, name):
    (stage.folder / f"release-{name}").touch()


def names(stage, event):
    return [note.name for note in ledger(stage, event)]


async def test_the_guarantees_hold_in_a_short_chaos_run(database):
    plan = chaos.Plan(
        messages=150, chats=30, seconds=2, kills=2, campaigns=2, outage=1, work_seconds=0.1, lease=2
    )
    result = await chaos.run(database, plan)

    assert {check: found for check, found in result.faults.items() if found} == {}
    assert (result.figures["Messages"], result.figures["Kills"]) == (150, 2)
    for met in (
        "Actions run",
        "Timers set",
        "Campaign messages",
        "Webhooks delivered twice",
        "Sends that met drop",
        "Repeats",
        "Model calls refused",
    ):
        assert result.figures[met] > 0


async def test_a_turn_killed_in_its_model_call_is_taken_over_and_answered_once(database):
    async with stage_for("chaotic", database, lease=LEASE) as stage:
        first = await stage.start()
        webhook = stage.platforms["telegram"].message("hold m1", user=ANA)
        await stage.deliver("telegram", webhook)
        await until(lambda: names(stage, "held"))
        first.kill()
        release(stage, "m1")

        second = await stage.start()
        await stage.deliver("telegram", webhook)
        await until(lambda: stage.sent("telegram", ANA), seconds=LEASE + 5)
        await stage.settle()

        assert texts(stage.sent("telegram", ANA)) == ["Got m1."]
        assert [note.pid for note in ledger(stage, "turn")] == [first.pid, second.pid]


async def test_sigterm_finishes_what_it_can_and_hands_back_the_rest(database):
    # The lease outlasts the test, so only a job that was handed back can be taken up.
    async with stage_for("chaotic", database, lease=3600, drain=1.5) as stage:
        first = await stage.start()
        await stage.say("whatsapp", ANA, "hold m1")
        await stage.say("whatsapp", BEN, "hold m2")
        await until(lambda: len(names(stage, "held")) == 2)

        stopping = asyncio.create_task(first.stop())
        await until(lambda: "Waiting for application shutdown" in first.log.read_text())
        release(stage, "m1")
        await stopping
        assert texts(stage.platforms["whatsapp"].sent) == ["Got m1."]

        release(stage, "m2")
        await stage.start()
        await stage.settle()
        assert texts(stage.platforms["whatsapp"].sent) == ["Got m1.", "Got m2."]
        assert sorted(names(stage, "turn")) == ["m1", "m2", "m2"]


async def test_four_uvicorn_workers_share_a_new_sqlite_file(tmp_path):
    async with stage_for("chaotic", f"sqlite:///{tmp_path}/new.db", work_seconds=0.01) as stage:
        server = await stage.start(workers=4)

        async def write(person):
            for number in range(5):
                body = stage.platforms["telegram"].message(f"say m{person}{number}", user=person)
                await asyncio.gather(*(stage.deliver("telegram", body) for _ in range(2)))

        people = [user(number) for number in range(30)]
        await asyncio.gather(*map(write, people))
        await stage.settle()

        for person in people:
            got = "\n\n".join(texts(stage.sent("telegram", person)))
            assert got == "\n\n".join(f"Got m{person}{number}." for number in range(5))
        assert len({note.pid for note in ledger(stage, "turn")}) > 1
        assert stage.redeliveries == 0
        assert "Traceback" not in server.log.read_text()


async def test_a_message_that_keeps_killing_its_process_is_set_aside(tmp_path):
    async with stage_for("chaotic", f"sqlite:///{tmp_path}/bot.db", lease=LEASE) as stage:
        server = await stage.start()
        # These two are in their model calls at each of the first crashes.
        await stage.say("telegram", BEN, "hold m2")
        await stage.say("whatsapp", CAL, "hold m3")
        await until(lambda: len(names(stage, "held")) == 2)
        await stage.say("telegram", ANA, "poison m1")

        for crashes in range(1, 10):
            await until(lambda: not server.alive or stage.sent("telegram", ANA))  # noqa: B023
            if server.alive:
                break
            if crashes == 2:
                release(stage, "m2")
                release(stage, "m3")
            server = stage.spawn()
        await stage.say("telegram", ANA, "say m4")
        await stage.settle()

        sorry = Languages("en", {})["en"]("failed")
        assert texts(stage.sent("telegram", ANA)) == [sorry, "Got m4."]
        async with stage.observer as bot:
            for channel, person, text in ("telegram", BEN, "Got m2."), ("whatsapp", CAL, "Got m3."):
                # A later crash may come between such a send and its record.
                (delivery,) = await bot.conversations.deliveries(f"{channel}:{person}")
                got = texts(stage.sent(channel, person))
                assert set(got) == {text}
                assert len(got) <= 1 + delivery.unconfirmed
            (letter,) = await bot.dead_letters.list()
            assert letter.conversation == (await bot.conversations.get(f"telegram:{ANA}")).id
            assert "crashed" in letter.reason
