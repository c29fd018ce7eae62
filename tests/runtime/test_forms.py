from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator, model_validator

from channels_core import Context, Form, Option, Template
from channels_core.errors import BadRequest, ConfigError
from channels_core.events import Asked
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.helpers import ANA, PNG, make_bot, texts


class Booking(BaseModel):
    name: str = Field(title="Your name", min_length=2)
    people: int = Field(le=8)
    room: Literal["Inside", "Garden"]
    notes: str | None = None

    @field_validator("name")
    @classmethod
    def is_a_name(cls, name):
        if name.isdigit():
            raise ValueError("A name has letters.")
        return name


class Size(Enum):
    small = 1
    large = 20


class Everything(BaseModel):
    model_config = ConfigDict(strict=True)

    day: date
    at: time
    price: Decimal = Field(alias="unit price")
    size: Size
    extras: list[Literal["Tea", "Cake", "Jam"]]
    paid: bool = Field(title="Have you paid for all of it yet?", description="x" * 100)
    spare: int | None
    story: str = Field("None given", max_length=500)


class Stay(BaseModel):
    first: int
    last: int

    @model_validator(mode="after")
    def is_in_order(self):
        if self.last < self.first:
            raise ValueError("The last day comes after the first.")
        return self


BOOKED = Booking(name="Ana", people=2, room="Garden")
VALUES = {"name": "Ana", "people": 2, "room": "Garden"}
EVERYTHING = Everything(
    day=date(2027, 3, 31),
    at=time(14, 30),
    size=Size.large,
    extras=["Tea", "Jam"],
    paid=False,
    spare=None,
    **{"unit price": Decimal("19.9")},
)


class Host:
    """Asks for its form on "book", and keeps every other turn."""

    def __init__(self, form=None):
        self.form, self.turns = form or Form(Booking, "Let's book."), []

    async def __call__(self, turn):
        if turn.text == "book":
            return await turn.ask(self.form)
        self.turns.append(turn)
        return "Noted."

    @property
    def answers(self):
        return [each.answer for each in self.turns]


@pytest.fixture
def begin(run):
    """Starts a bot, and has it ask for a form."""

    async def start(channel, form=None, *, published=False):
        host = Host(form)
        sim = await run(make_bot(host))
        phone = sim[channel]
        if published:
            await phone.channel.publish_form(host.form.sheet)
        await phone.say("book")
        return sim, phone, host

    return start


async def say(phone, *messages):
    """The text of the answer to the last one."""
    for message in messages:
        sent = await phone.say(message)
    return sent[-1].text


async def test_a_form_is_asked_field_by_field(begin, channel):
    _, phone, host = await begin(channel)
    await say(phone, "Ana", "2")
    await phone.tap("Garden")
    assert await say(phone, "skip") == "Noted."
    assert host.answers == [BOOKED]
    assert texts(phone.platform.sent)[0] == (
        'Let\'s book.\n\nYour name\nTo leave this form, reply "cancel".'
    )


async def test_a_form_outlasts_a_restart_at_every_step_and_is_erased(begin, database):
    sim, phone, host = await begin("whatsapp")
    for message in ("Ana", "2", "garden", "skip"):
        await sim.restart()
        await phone.say(message)
    assert host.answers == [BOOKED]
    assert "Garden" in str(await sim.bot.conversations.export(f"whatsapp:{USER}"))
    await sim.bot.conversations.erase(f"whatsapp:{USER}")
    assert "Garden" not in str(await sim.bot.conversations.export(f"whatsapp:{USER}"))


async def test_every_kind_of_field_is_read_from_words(begin):
    _, phone, host = await begin("telegram", Form(Everything))
    await say(phone, "31/03/2027", "2:30 pm", "R$ 19,90", "20", "1 and 3", "no", "skip", "skip")
    assert host.answers == [EVERYTHING]


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        (["A"], "Please write at least 2 characters."),
        (["123"], "A name has letters."),
        (["skip"], "I need an answer to this one."),
        (["Ana", "9"], "The maximum is 8."),
        (["Ana", "2.5"], "Please answer with a whole number."),
        (["Ana", "a few"], "Please answer with a number"),
        (["Ana", "2", "Roof"], "Please pick one of these."),
    ],
)
async def test_a_bad_value_is_asked_again_with_the_reason(begin, messages, problem):
    _, phone, host = await begin("telegram")
    assert (await say(phone, *messages)).startswith(problem)
    await say(phone, *["Ana", "2", "Garden", "skip"][len(messages) - 1 :])
    assert host.answers == [BOOKED]


async def test_a_burst_is_one_text_but_never_one_number(begin):
    _, phone, host = await begin("telegram")
    await phone.write("Ana")
    await phone.say("Silva")
    await phone.write("1")
    assert (await say(phone, "2")).startswith("Please answer with a number")
    await phone.write("2")
    await say(phone, "thanks", "Garden", "skip")
    assert host.answers == [Booking(name="Ana Silva", people=2, room="Garden")]


async def test_a_fields_words_are_shown_as_they_are(begin):
    words = "Is <b>x</b> 2*3*4, or _y_?"
    model = create_model("Marked", __module__=__name__, a=(str, Field(title=words)))
    _, phone, _ = await begin("telegram", Form(model))
    assert phone.platform.sent[0].text.startswith(words)


async def test_a_rule_about_several_fields_begins_the_form_again(begin):
    _, phone, host = await begin("telegram", Form(Stay))
    assert await say(phone, "9", "3") == "The last day comes after the first.\n\nFirst"
    await say(phone, "3", "9")
    assert host.answers == [Stay(first=3, last=9)]


@pytest.mark.parametrize("word", ["cancel", "Cancelar, por favor", "/stop", "/new"])
async def test_a_form_can_be_left(begin, word):
    _, phone, host = await begin("whatsapp")
    await say(phone, "Ana", "2", word)
    await phone.tap("Garden")
    await phone.say("Garden")
    assert host.answers == [None, None]


async def test_a_forms_choice_is_never_taken_for_an_opt_out(begin):
    model = create_model("Ticket", __module__=__name__, priority=Literal["Alta", "Baja"])
    sim, phone, host = await begin("evolution", Form(model))
    await phone.say("baja")
    assert host.answers == [model(priority="Baja")]
    assert await sim.bot.send(f"evolution:{USER}", "Hello")


async def test_after_three_misses_the_agent_gets_the_message_and_the_values(begin):
    _, phone, host = await begin("telegram")
    await phone.say("Ana")
    await phone.say(file=PNG)
    await say(phone, "why?", "I want a person")
    (turn,) = host.turns
    assert (turn.text, turn.answer) == ("I want a person", None)
    assert '{"name":"Ana"}' in turn.prompt


async def test_a_form_that_was_abandoned_takes_no_more_messages(begin):
    sim, phone, host = await begin("telegram")
    sim.advance(timedelta(hours=25))
    await phone.say("Good morning")
    assert texts(host.turns) == ["Good morning"]


async def test_a_reply_to_the_apps_own_message_is_not_taken_for_a_value(begin):
    sim, phone, host = await begin("whatsapp")
    await sim.settle(sim.bot.send(f"whatsapp:{USER}", "Your parcel has come."))
    assert (await say(phone, "Thanks")).startswith("Your name")
    await say(phone, "Ana", "2", "Garden", "skip")
    assert host.answers == [BOOKED]


async def test_a_tap_on_a_template_reaches_the_agent_during_a_form(begin):
    sim, phone, host = await begin("whatsapp")
    await sim.settle(sim.bot.send(f"whatsapp:{USER}", Template("r", "en", buttons=[Option("OK")])))
    await phone.tap("OK")
    assert host.answers == ["OK"]


async def test_a_models_tool_asks_and_the_model_reads_the_values(run):
    bot = make_bot(ScriptedModel(use_tool("book"), "Booked."))
    turns = []
    bot.after_turn(turns.append)

    @bot.tool
    def book(ctx: Context) -> None:
        "Take a booking."
        ctx.ask(Form(Stay))

    sim = await run(bot)
    assert await say(sim["telegram"], "A room, please", "3", "9") == "Booked."
    assert turns[-1].prompt.startswith('[Filled in the form Stay: {"first":3,"last":9}]')


async def test_a_deploy_that_adds_a_field_asks_for_it(run):
    before = create_model("Changing", __module__=__name__, a=int)
    host = Host(Form(before))
    sim = await run(make_bot(host))
    await sim["telegram"].say("book")
    before.__qualname__ = "Gone"
    after = create_model("Changing", __module__=__name__, a=int, b=int)
    assert await say(sim["telegram"], "1") == "B"
    await sim["telegram"].say("2")
    assert host.answers == [after(a=1, b=2)]


async def test_a_deploy_that_removes_the_model_gives_the_agent_the_values(run):
    model = create_model("Removed", __module__=__name__, a=int, b=int)
    host = Host(Form(model))
    sim = await run(make_bot(host))
    await sim["telegram"].say("book")
    model.__qualname__ = "Gone"
    await sim["telegram"].say("1")
    assert host.answers == [None]
    assert '{"a":1}' in host.turns[0].prompt


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Form(BOOKED), "class"),
        (lambda: Form(create_model("Empty")), "no fields"),
        (lambda: Form(create_model("Nested", stay=Stay)), "'stay'"),
        (lambda: Form(create_model("Listed", tags=list[str])), "'tags'"),
        (lambda: Form(create_model("Either", x=str | date)), "'x'"),
        (lambda: Form(Booking, choices={"slot": ["9:00"]}), "'slot'"),
        (lambda: Form(Booking, choices={"name": []}), "one or more"),
    ],
)
def test_a_form_that_cannot_be_asked_is_refused_at_the_call(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()


async def test_a_published_form_is_one_flow_that_can_be_sent_days_later(begin):
    sim, phone, host = await begin("whatsapp", published=True)
    (sent,) = phone.platform.sent
    assert (sent.text, sent.form) == ("Let's book.", "Fill in")
    await phone.say("Are you open on Sunday?")
    sim.advance(timedelta(days=3))
    await sim.restart()
    await phone.fill(VALUES)
    assert host.answers == [None, BOOKED]


async def test_every_kind_of_field_is_read_from_a_flow(begin):
    _, phone, host = await begin("whatsapp", Form(Everything), published=True)
    values = {"day": date(2027, 3, 31), "at": "14h30", "unit price": "19,90", "size": 20}
    await phone.fill({**values, "extras": ["Tea", "Jam"], "paid": False})
    assert host.answers == [EVERYTHING]


async def test_only_what_a_flow_got_wrong_is_asked_again(begin):
    _, phone, host = await begin("whatsapp", published=True)
    (sent,) = await phone.fill({**VALUES, "name": "123", "people": "lots"})
    assert sent.text.startswith("A name has letters.")
    assert (await say(phone, "Ana")).startswith("Please answer with a number")
    await phone.say("2")
    assert host.answers == [BOOKED]


async def test_a_person_who_types_instead_of_opening_the_flow_is_asked_field_by_field(begin):
    _, phone, host = await begin("whatsapp", published=True)
    await say(phone, "It won't open", "Ana", "2", "Garden", "skip")
    assert host.answers == [BOOKED]


async def test_choices_change_with_no_new_flow_but_a_model_does_not(begin):
    _, phone, host = await begin("whatsapp", Form(Booking, choices={"name": ["x"]}), published=True)
    host.form = Form(Booking, choices={"name": ["Ana", "Bia"]})
    await phone.say("cancel")
    (sent,) = await phone.say("book")
    assert [each.label for each in sent.inputs[0].options] == ["Ana", "Bia"]
    host.form = Form(Booking)
    await phone.say("cancel")
    (sent,) = await phone.say("book")
    assert not sent.form


async def test_a_form_is_asked_field_by_field_if_flows_cannot_be_listed(run):
    sim = await run(make_bot(Host()))
    await sim["whatsapp"].channel.publish_form(Form(Booking).sheet)
    sim["whatsapp"].platform.fail(200, on="flows")
    assert "Your name" in await say(sim["whatsapp"], "book")


async def test_publishing_is_repeatable_and_names_what_does_not_fit(run):
    phone = (await run(make_bot()))["whatsapp"]
    phone.platform.fail(500, on="publish")
    with pytest.raises(Exception, match="131000"):
        await phone.channel.publish_form(Form(Booking).sheet)
    names = {await phone.channel.publish_form(Form(Booking).sheet) for _ in range(2)}
    assert len(names) == 1
    with pytest.raises(ConfigError, match="over 30 characters"):
        await phone.channel.publish_form(Form(Booking, choices={"name": ["x" * 31]}).sheet)


async def asked(bot, message="", **options):
    run = await bot.runs.start(message, actor=ANA, thread="t", **options)
    events = [event async for _, event in bot.runs.follow(run)]
    return next((each.question.form for each in events if isinstance(each, Asked)), None)


async def test_a_web_client_gets_the_schema_and_sends_every_value_at_once(run):
    host = Host(Form(Booking, choices={"name": ["Ana", "Bia"]}))
    bot = (await run(make_bot(host))).bot
    sheet = await asked(bot, "book")
    assert sheet.schema["properties"]["name"]["enum"] == ["Ana", "Bia"]

    sheet = await asked(bot, values={"name": "Eve", "people": 9, "room": "Garden", "admin": True})
    assert sheet.problems == {"name": "Please pick one of these.", "people": "The maximum is 8."}
    assert sheet.values == {"room": "Garden", "notes": None}

    await asked(bot, values=VALUES)
    await asked(bot, values=VALUES)
    assert host.answers == [BOOKED]


async def test_a_forms_values_are_never_regenerated_as_if_they_were_typed(run):
    host = Host()
    bot = (await run(make_bot(host))).bot
    await asked(bot, "book")
    await asked(bot, values={"people": 2})
    with pytest.raises(BadRequest):
        await asked(bot, regenerate=True)


@pytest.mark.parametrize("odd", [{}, {"a": 1}, [[]], [None], True, 1e400, "", "\ud83d"])
async def test_no_value_from_a_web_client_breaks_a_form(run, odd):
    host = Host(Form(Everything))
    bot = (await run(make_bot(host))).bot
    sheet = await asked(bot, "book")
    sheet = await asked(bot, values=dict.fromkeys(sheet.schema["properties"], odd))
    assert sheet.asking == "day"
