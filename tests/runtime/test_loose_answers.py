"""Dates that depend on today, and plain refusals of an optional field."""

from datetime import UTC, date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import pytest
from pydantic import Field, FutureDate, PastDate, create_model

from channels_core import Form, Question
from channels_core.locales import Ambiguous, Habits
from tests.helpers import make_bot
from tests.runtime.test_forms import Host, say
from tests.runtime.test_questions import asking

AT = datetime(2027, 1, 7, 1, tzinfo=UTC).timestamp()
"""In the Americas it is still Wednesday the 6th."""
MEXICAN = Habits("es", zone="America/Mexico_City", at=AT)


@pytest.mark.parametrize(
    ("day", "spellings"),
    [
        (1, ["last Friday", "el viernes pasado"]),
        (6, ["today", "Hoy", "hoje", "this Wednesday"]),
        (7, ["tomorrow", "mañana", "para amanha"]),
        (8, ["pasado mañana", "depois de amanhã", "this Fri", "nesta sexta-feira"]),
        (11, ["el lunes que viene", "next Monday", "segunda-feira que vem", "na próxima segunda"]),
        (11, ["lunes 11 de enero", "Monday, January 11th", "segunda, 11/01"]),
    ],
)
def test_a_date_with_one_reading(day, spellings):
    assert {MEXICAN.date(each, "en") for each in spellings} == {date(2027, 1, day)}


@pytest.mark.parametrize(
    ("words", "habits", "readings"),
    [
        ("11 de enero", MEXICAN, ("January 11, 2026", "January 11, 2027")),
        ("January 11", MEXICAN, ("January 11, 2026", "January 11, 2027")),
        ("11/01", MEXICAN, ("January 11, 2026", "January 11, 2027")),
        ("Mar 2", MEXICAN, ("March 2, 2026", "March 2, 2027")),
        ("2 Jan", MEXICAN, ("January 2, 2027", "January 2, 2028")),
        ("el viernes", MEXICAN, ("January 1, 2027", "January 8, 2027")),
        ("Wednesday", MEXICAN, ("January 6, 2027", "January 13, 2027")),
        ("next Friday", MEXICAN, ("January 8, 2027", "January 15, 2027")),
        ("last Monday", MEXICAN, ("December 28, 2026", "January 4, 2027")),
        ("tomorrow", Habits(at=AT), ("January 7, 2027", "January 8, 2027")),
    ],
)
def test_a_date_with_two_readings_names_both(words, habits, readings):
    with pytest.raises(Ambiguous) as caught:
        habits.date(words, "en")
    assert caught.value.readings == readings


def test_a_numbers_country_stands_in_for_a_time_zone():
    assert Habits(phone="5531988880001", at=AT).date("amanhã", "pt") == date(2027, 1, 7)


@pytest.mark.parametrize(
    "words", ["11/01", "29 February", "March 2027", "not tomorrow", "next", "11"]
)
def test_what_is_too_loose_for_a_date(words):
    with pytest.raises(ValueError, match=r"Not a date|range"):
        Habits(zone="UTC", at=AT).date(words, "en")


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago"])
async def test_tomorrow_is_in_the_bots_time_zone(run, zone):
    bot, answers = asking(Question("When?", "date"), timezone=zone)
    await say((await run(bot))["telegram"], "hi", "tomorrow, please")
    assert answers == [datetime.now(ZoneInfo(zone)).date() + timedelta(1)]


async def fill(run, field, words):
    """The bot's reply to `words`, and the values that the form gave."""
    host = Host(Form(create_model("Single", it=field)))
    phone = (await run(make_bot(host, timezone="UTC")))["telegram"]
    return await say(phone, "book", words), [each.it for each in host.answers]


@pytest.mark.parametrize("kind", [FutureDate, PastDate, date])
async def test_only_a_field_that_refuses_the_past_settles_the_year(run, kind):
    day = date.today() + timedelta(40)
    day += timedelta((day.month, day.day) == (2, 29))
    reply, values = await fill(run, (kind, ...), f"{day.day} {day:%B}")
    assert values == ([day] if kind is FutureDate else [])
    assert reply.startswith("Noted" if values else "That could be")


async def test_a_refused_date_gets_an_example(run):
    reply, _ = await fill(run, (date, ...), "soon")
    assert "such as 31 March 2027" in reply


@pytest.mark.parametrize(
    ("field", "words", "value"),
    [
        *(((str | None, None), each, None) for each in ("No", "não, obrigada", "ninguno", "N/A")),
        ((str, ""), "none", ""),
        ((int | None, None), "no tengo", None),
        ((Literal["S", "M"] | None, None), "no thanks", None),
        ((str | None, None), "no onions", "no onions"),
        ((str, ...), "No", "No"),
        ((str, "yes"), "no", "no"),
        ((str | None, Field(None, max_length=2)), "NO", "NO"),
        ((bool | None, None), "no", False),
        ((Literal["Some", "None"] | None, None), "none", "None"),
    ],
)
async def test_a_refusal_leaves_an_optional_field_unset_unless_it_is_an_answer(
    run, field, words, value
):
    assert await fill(run, field, words) == ("Noted.", [value])
