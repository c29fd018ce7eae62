from datetime import timedelta

import pytest

from examples import clinic
from tests.helpers import OTHER, texts

DAY = timedelta(days=1)


@pytest.fixture
async def sim(run):
    clinic.diary.clear()
    return await run(clinic.bot, agent=clinic.receptionist)


async def book(sim, phone, days):
    at = (sim.now + days * DAY).astimezone(clinic.ZONE)
    await phone.say(f"marcar {at:%d/%m/%Y %H:%M}")
    assert texts(await phone.say("sim")) == [f"Consulta marcada para {at:%d/%m, às %H:%M}."]
    return f"Lembrete: sua consulta é em {at:%d/%m, às %H:%M}. Podemos confirmar?"


@pytest.mark.parametrize("channel", ["whatsapp", "telegram"])
async def test_the_reminder_comes_a_day_ahead_and_can_be_confirmed(sim, channel):
    reminder = await book(sim, sim[channel], days=5)
    await sim.restart()
    assert await sim.advance(3.9 * DAY) == []

    (sent,) = await sim.advance(0.2 * DAY)
    (answer,) = await sim[channel].tap("Confirmar")

    assert (sent.text, "template" in sent.payload) == (reminder, channel == "whatsapp")
    assert answer.text.startswith("Confirmado!")
    assert [each.confirmed for each in clinic.diary.values()] == [True]


async def test_moving_the_booking_withdraws_its_reminder(sim):
    await book(sim, sim["whatsapp"], days=3)
    reminder = await book(sim, sim["whatsapp"], days=6)
    assert texts(await sim.advance(7 * DAY)) == [reminder]
    assert texts(await sim["whatsapp"].tap("Cancelar")) == ["Consulta desmarcada."]
    assert clinic.diary == {}


async def test_an_old_reminder_cannot_cancel_a_new_booking(sim):
    await book(sim, sim["whatsapp"], days=2)
    (old,) = await sim.advance(1.1 * DAY)
    reminder = await book(sim, sim["whatsapp"], days=4)
    (answer,) = await sim["whatsapp"].tap("Cancelar", on=old)
    assert "alterada" in answer.text
    assert texts(await sim.advance(4 * DAY)) == [reminder]


@pytest.mark.parametrize("words", [["desmarcar", "sim"], ["PARAR"]])
async def test_no_reminder_follows(sim, words):
    await book(sim, sim["whatsapp"], days=3)
    for each in words:
        await sim["whatsapp"].say(each)
    assert await sim.advance(4 * DAY) == []
    assert bool(clinic.diary) == (words == ["PARAR"])


async def test_a_time_that_cannot_be_had_is_refused(sim):
    await book(sim, sim["telegram"], days=3)
    (taken,) = clinic.diary.values()
    for when, answer in [
        (f"{taken.at:%d/%m/%Y %H:%M}", "Esse horário já está ocupado."),
        ("01/01/2020 10:00", "Essa data já passou."),
        ("31/02/2030 10:00", "Essa data não existe. Pode conferir?"),
    ]:
        assert texts(await sim["telegram"].say(when, user=OTHER)) == [answer]
