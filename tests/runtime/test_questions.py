from datetime import date

import pytest

from channels_core import Buttons, Component, Option, Question, ask
from channels_core.testing import USER, ScriptedModel, use_tool
from channels_core.text import parse_markdown, to_plain
from tests.helpers import make_bot, texts

SIZES = ("Small", "Médium", "Large")


def asking(question, **options):
    answers = []

    async def agent(turn):
        if not turn.history:
            return await turn.ask(question)
        answers.append(turn.answer)
        return f"Noted {turn.text}"

    return make_bot(agent, **options), answers


@pytest.mark.parametrize(
    ("question", "bad", "good", "value"),
    [
        (Question("How many?", "number"), "1,200", "4,5", 4.5),
        (Question("How many?", "number"), "1.2.3", "1200", 1200),
        (Question("When?", "date"), "01/02/2027", "2027-02-01", date(2027, 2, 1)),
        (Question("Mail?", "email"), "ana@example", "ana@example.com", "ana@example.com"),
        (Question("Link?", "url"), "example.com", "https://example.com", "https://example.com"),
        (Question("Gift?", "boolean"), "2", "no", False),
        (Question("Size?", choices=SIZES), "4", "medium!", "Médium"),
        (Question("Sizes?", "choices", SIZES), "1, 9", "3, small", ["Large", "Small"]),
    ],
)
async def test_a_bad_answer_is_asked_again(run, question, bad, good, value):
    bot, answers = asking(question)
    phone = (await run(bot))["whatsapp"]
    await phone.say("hi")
    (again,) = await phone.say(bad)
    assert (question.text in again.text, answers) == (True, [])
    await phone.say(good)
    assert answers == [value]


@pytest.mark.parametrize("said", [["where is my order"], ["skip"], ["why?"], ["1-2", "1-2"]])
async def test_a_question_does_not_trap_the_person(run, said):
    bot, answers = asking(Question("How many?", "number"))
    phone = (await run(bot))["telegram"]
    for text in ("hi", *said):
        sent = await phone.say(text)
    assert (texts(sent), answers) == ([f"Noted {said[-1]}"], [None])


@pytest.mark.parametrize("count", [3, 8, 12])
async def test_a_choice_takes_the_form_that_fits(run, channel, count):
    bot, answers = asking(Question("Which?", choices=[f"Item {n}x" for n in range(count)]))
    phone = (await run(bot))[channel]
    (sent,) = await phone.say("hi")
    typed = channel == "evolution" or (channel == "whatsapp" and count > 10)
    assert len(sent.options) == (0 if typed else count)
    assert (texts(await phone.tap("Item 2x")), answers) == (["Noted Item 2x"], ["Item 2x"])


async def test_a_long_prompt_goes_whole_before_a_choice_with_a_long_label(run, channel):
    text, label = ("Terms apply. " * 116).strip(), "Yes, send the replacements"
    bot, answers = asking(Question(text, choices=(label, "No")))
    phone = (await run(bot))[channel]
    assert (await phone.say("hi"))[0].text.startswith(text)
    await phone.tap(label)
    assert answers == [label]


async def test_choices_that_look_like_markup_stay_whole_in_the_history(run):
    labels = ["<b>x</b>", "$x^2$", "$ k $", "_a_ **b**", "[a](b.c)", "&amp;", "`q`", "<think>"]
    labels += ["a\\*b", "\\(x\\)", "C:\\new", "# one", "$5 or $6"]

    async def agent(turn):
        await turn.ask(Question("Which?", choices=labels))

    sim = await run(bot := make_bot(agent))
    await sim["telegram"].say("hi")

    *_, asked = await bot.conversations.history(f"telegram:{USER}")
    lines = to_plain(parse_markdown(asked.text)).splitlines()[1:]
    assert [line.partition(". ")[2] for line in lines] == labels


async def test_the_model_asks_with_the_ready_tool(run):
    model = ScriptedModel(use_tool("ask", text="Size?", choices=list(SIZES)), "Large it is.")
    (bot := make_bot(model)).tool(ask)
    phone = (await run(bot))["evolution"]
    await phone.say("a shirt")
    assert (texts(await phone.say("3")), model.read) == (["Large it is."], ["a shirt", "Large"])


async def test_a_press_on_a_renderers_button_is_the_next_turn(run, channel):
    class Parcel(Component):
        id: str

    prompts = []

    async def agent(turn):
        prompts.append((turn.prompt, turn.answer))
        await turn.emit_ui(Parcel(id="7"))

    bot = make_bot(agent, components=[Parcel])
    render = lambda parcel: Buttons("Parcel", [Option("Track", f"track:{parcel.id}")])  # noqa: E731
    bot.renderer(Parcel, channel=channel)(render)
    phone = (await run(bot))[channel]
    await phone.say("hi")
    await phone.tap("Track")
    assert prompts[1] == ("[Chose the option track:7]\nTrack", "track:7")


@pytest.mark.parametrize("name", ["telegram", "whatsapp"])
async def test_an_old_questions_button_does_not_answer_the_new_one(run, name):
    turns = []

    async def agent(turn):
        turns.append(turn)
        await turn.ask(Question(f"Question {len(turns)}?", "boolean"))

    phone = (await run(make_bot(agent)))[name]
    (old,) = await phone.say("one")
    await phone.say("another thing")
    await phone.tap("Yes", on=old)
    await phone.tap("Yes")
    assert [turn.answer for turn in turns] == [None, None, None, True]
    assert "Question 1?" in turns[2].prompt


def test_one_string_of_choices_is_an_error():
    with pytest.raises(ValueError, match="a list of labels"):
        Question("Which size?", choices="Small, Large")


def test_an_unknown_kind_is_an_error():
    with pytest.raises(ValueError, match="a kind from text, number"):
        Question("How many?", "integer")
