"""Typed answers, as people really write them."""

from datetime import date

import pytest

from channels_core import Actor, Buttons, Component, Option, Question
from channels_core.locales import Ambiguous, Habits
from channels_core.testing import USER
from channels_core.texts import Texts
from channels_core.words import marks_for
from tests.helpers import ANA, GROUP, OTHER, collect, make_bot, texts
from tests.runtime.test_approvals import only_proposal, shop
from tests.runtime.test_questions import asking

BRAZIL, USA = "5531988880001", "12025550143"
HOURS = tuple(f"{hour}:00" for hour in range(8, 16))
YES = ["yes please", "okay", "Yes 👍", "👍", "👍🏽", "sim, por favor", "pode ser", "Sí, gracias"]
YES += ["yesss!", "OK, thanks 🙏", "claro que sim", "go ahead", "sure, do it"]
NO = ["no thanks", "No, thank you.", "não, obrigada", "👎", "claro que não", "don’t", "nope"]
YES += ["sim, quero", "quero", "s", "y", "simm", "yess", "yes I do", "listo", "ok :)"]
NO += ["n", "não precisa", "mejor no", "don't do it", "I do not", "não quero"]
NEITHER = ["ok...", "sure…", "ok :(", "ok ):", "valle", "quero não", "y?", "n quero"]
NEITHER += ["ok?", "¿sí?", "yes?!", "yes but tomorrow", "thanks", "please", "🙏", "no problem"]
NEITHER += [
    "yeah no",
    "ok 👎",
    "não pode",
    "pois não",
    "ok 😡",
    "not sure",
    "",
    "cancel",
    "yes, cancel",
]


@pytest.mark.parametrize("language", ["en", "pt", "es"])
def test_plain_assent_or_refusal_decides_and_nothing_else_does(language):
    verdict = Texts(language).verdict
    expected = dict.fromkeys(YES, True) | dict.fromkeys(NO, False) | dict.fromkeys(NEITHER)
    assert {words: verdict(words) for words in expected} == expected


def test_an_apps_own_words_replace_the_list():
    strict = Texts("en", {"yes_words": "I agree to pay"})
    assert [strict.verdict(each) for each in ("ok", "i agree to pay, thanks")] == [None, True]


@pytest.mark.parametrize(
    ("words", "answer", "runs"),
    [
        ("Yes 👍", "Refunded A-1.", 1),
        ("sim, por favor", "Refunded A-1.", 1),
        ("no thanks", "OK, I won't do that.", 0),
        ("ok?", "You said ok?", 0),
        ("no problem", "You said no problem", 0),
    ],
)
async def test_words_after_a_card(run, channel, words, answer, runs):
    bot, refunds = shop()
    phone = (await run(bot))[channel]
    await phone.say("refund A-1")
    assert texts(await phone.say(words)) == [answer]
    assert len(refunds) == runs


@pytest.mark.parametrize("words", ["cancelar", "Cancel", "sim, cancela", "cancel #{id}"])
async def test_a_cancel_word_decides_nothing_and_the_card_comes_again(run, channel, words):
    bot, cancelled = shop(confirm="Cancelar a consulta {order}?", settings={"language": "pt"})
    phone = (await run(bot))[channel]
    (card,) = await phone.say("refund 7")
    id = (await only_proposal(bot)).id

    (again,) = await phone.say(words.format(id=id))
    assert again.text == f'Para decidir, responda "sim" ou "não".\n\n{card.text}'
    assert (again.options, (await only_proposal(bot)).id) == (card.options, id)
    await phone.say("sim")
    assert len(cancelled) == 1


async def test_a_reaction_on_a_card_is_told_how_to_decide_and_any_other_is_silent(run, channel):
    bot, refunds = shop()
    phone = (await run(bot))[channel]
    (chatter,) = await phone.say("hello")
    assert await phone.deliver(phone.platform.reaction(chatter, "👍")) == []
    (card,) = await phone.say("refund A-1")
    assert await phone.deliver(phone.platform.reaction(chatter, "❤")) == []

    (told,) = await phone.deliver(phone.platform.reaction(card, "👍"))
    assert (told.text.startswith("To decide"), refunds) == (True, [])
    assert texts(await phone.say("yes")) == ["Refunded A-1."]
    assert await phone.deliver(phone.platform.reaction(card, "👍")) == []


async def test_a_bystanders_reaction_in_a_group_is_silent(run):
    bot, _ = shop()
    phone = (await run(bot))["telegram"]
    (card,) = await phone.say("refund A-1", group=GROUP)
    assert await phone.deliver(phone.platform.reaction(card, "👍", user=OTHER)) == []


@pytest.mark.parametrize(("words", "value"), [("pode ser", True), ("No, thanks", False)])
async def test_courtesy_answers_a_yes_or_no_question(run, channel, words, value):
    bot, answers = asking(Question("Gift wrap?", "boolean"))
    phone = (await run(bot))[channel]
    await phone.say("hi")
    await phone.say(words)
    assert answers == [value]


async def test_a_position_counts_only_where_positions_were_shown(run, channel):
    bot, answers = asking(Question("When?", choices=HOURS))
    phone = (await run(bot))[channel]
    await phone.say("hi")
    (again,) = await phone.say("8")
    assert (again.text.startswith("Please pick one"), answers) == (True, [])
    await phone.say("8:00")
    assert answers == ["8:00"]


@pytest.mark.parametrize("name", ["telegram", "whatsapp"])
async def test_a_number_does_not_press_a_renderers_button(run, name):
    class Sizes(Component):
        pass

    answers = []

    async def agent(turn):
        answers.append(turn.answer)
        await turn.emit_ui(Sizes())

    bot = make_bot(agent, components=[Sizes])
    bot.renderer(Sizes, channel=name)(lambda _: Buttons("Size?", [Option("S"), Option("M", "m")]))
    phone = (await run(bot))[name]
    for words in ("hi", "2", "m"):
        await phone.say(words)
    assert answers == [None, None, "m"]


@pytest.mark.parametrize(("words", "value"), [("2", "2"), ("b", "4"), ("C)", "6")])
async def test_lines_cannot_be_confused_with_their_labels(run, words, value):
    bot, answers = asking(Question("Size?", choices=(2, 4, 6)))
    phone = (await run(bot))["evolution"]
    (asked,) = await phone.say("hi")
    assert asked.text == "Size?\n\nA. 2\nB. 4\nC. 6\n\nReply with a letter, such as A."
    await phone.say(words)
    assert answers == [value]


async def test_the_web_marks_lines_the_same_way(run):
    bot, answers = asking(Question("Sizes?", "choices", (2, 4, 6)))
    await run(bot)
    asked = await bot.ask("hi", actor=ANA)
    await bot.ask("a and 6", actor=ANA, thread=asked.thread)
    assert (asked.text, answers) == ("Sizes?\nA. 2\nB. 4\nC. 6", [["2", "6"]])


@pytest.mark.parametrize(
    ("labels", "marks"),
    [(("1", "2"), "12"), (("$50", "$70"), "12"), (("Room 2", "Room 1"), "AB"), (("2", "A"), "BC")],
)
def test_marks(labels, marks):
    assert marks_for(labels) == tuple(marks)


@pytest.mark.parametrize(
    "words",
    ["2)", "2️⃣", "2. Medium", "(2)", "#2", "option 2", "2, please", "２", "MEDIUM por favor"],
)
async def test_a_marked_line_is_read_however_it_is_copied(run, words):
    bot, answers = asking(Question("Size?", choices=("Small", "Medium", "Large")))
    phone = (await run(bot))["evolution"]
    await phone.say("hi")
    await phone.say(words)
    assert answers == ["Medium"]


@pytest.mark.parametrize("words", ["2. Large", "2 shirts", "d e f"])
def test_a_mark_with_other_words_is_no_choice(words):
    question = Question("Which?", "choices", ("Small", "Medium", "Large", "u", "v", "w"))
    for marks in ("123456", "ABCDEF"):
        with pytest.raises(ValueError, match=r"choices|line"):
            question.read(words, Texts(), Habits(), tuple(marks))


@pytest.mark.parametrize(
    ("words", "habits", "value"),
    [
        ("1.234,56", Habits(), 1234.56),
        ("1,234.56", Habits("pt-BR"), 1234.56),
        ("1 234,5", Habits(), 1234.5),
        ("1'234.50", Habits(), 1234.5),
        ("1,23,456", Habits(), 123456),
        ("R$ 50", Habits(), 50),
        ("$50", Habits(), 50),
        ("-€4,50", Habits(), -4.5),
        ("50 reais", Habits(), 50),
        ("USD 1,000,000", Habits(), 1_000_000),
        ("0.500", Habits(), 0.5),
        ("1.200", Habits("pt"), 1200),
        ("1.200", Habits(phone=BRAZIL), 1200),
        ("1.200", Habits("en"), 1.2),
        ("R$ 1.200", Habits(phone=BRAZIL), 1200),
        ("1,200", Habits("es", "5215512345678"), 1200),
    ],
)
def test_numbers(words, habits, value):
    read = Question("How much?", "number").read(words, Texts(), habits, ())
    assert (read, type(read)) == (value, type(value))


@pytest.mark.parametrize(
    "words", ["1.2.3", "50k", "5 kg", "1,2,3", "3-5", "1e5", "nan", "$", "50¢", "1 2"]
)
def test_what_is_no_number(words):
    with pytest.raises(ValueError, match="Not a number"):
        Habits().number(words)


@pytest.mark.parametrize(
    ("words", "habits", "readings"),
    [
        ("$1,200", Habits(phone=BRAZIL), ("1200", "1.2")),
        ("$1.200", Habits(phone=USA), ("1200", "1.2")),
        ("1,200", Habits(), ("1200", "1.2")),
        ("1.234", Habits("es"), ("1234", "1.2340")),
    ],
)
def test_a_number_with_two_readings_names_both_so_that_each_can_be_typed(words, habits, readings):
    with pytest.raises(Ambiguous) as caught:
        habits.number(words)
    assert caught.value.readings == readings
    assert [habits.number(each) for each in readings] == [float(each) for each in readings]


@pytest.mark.parametrize(
    ("words", "habits", "value"),
    [
        ("31/03/2027", Habits(), date(2027, 3, 31)),
        ("3/31/27", Habits("pt"), date(2027, 3, 31)),
        ("15/06/85", Habits(), date(1985, 6, 15)),
        ("dia 31/03/2027", Habits(), date(2027, 3, 31)),
        ("quarta, 31/03/2027", Habits(), date(2027, 3, 31)),
        ("na quarta-feira, dia 31 de março de 2027", Habits(), date(2027, 3, 31)),
        ("Wed 31 March 2027", Habits(), date(2027, 3, 31)),
        ("mar, 30 mar 2027", Habits(), date(2027, 3, 30)),
        ("31-Mar-27", Habits(), date(2027, 3, 31)),
        ("3 de setiembre de 2027", Habits(), date(2027, 9, 3)),
        ("31.03.2027", Habits(), date(2027, 3, 31)),
        ("2027/03/02", Habits(), date(2027, 3, 2)),
        ("31 March 2027", Habits(), date(2027, 3, 31)),
        ("Mar 31st, 2027", Habits(), date(2027, 3, 31)),
        ("1º de março de 2027", Habits(), date(2027, 3, 1)),
        ("31. März 2027", Habits("de"), date(2027, 3, 31)),
        ("03/03/2027", Habits(), date(2027, 3, 3)),
        ("03/02/2027", Habits("en-US"), date(2027, 3, 2)),
        ("03/02/2027", Habits("en-GB"), date(2027, 2, 3)),
        ("03/02/2027", Habits("es"), date(2027, 2, 3)),
        ("03/02/2027", Habits("en", BRAZIL), date(2027, 2, 3)),
        ("03/02/2027", Habits(phone=USA), date(2027, 3, 2)),
    ],
)
def test_dates(words, habits, value):
    assert Question("When?", "date").read(words, Texts(), habits, ()) == value


@pytest.mark.parametrize("words", ["Monday 31 March 2027", "31 March 10", "not 31/03/2027"])
def test_what_is_no_date(words):
    with pytest.raises(ValueError, match="date"):
        Habits().date(words, "en")


async def test_a_date_follows_the_persons_country_or_else_both_readings_are_named(run):
    bot, answers = asking(Question("When?", "date"))
    sim = await run(bot)
    for text in ("hi", "03/02/2027"):
        await sim["whatsapp"].say(text, user=BRAZIL)
        (asked,) = await sim["telegram"].say(text, language="en")
    assert asked.text.startswith("That could be February 3, 2027 or March 2, 2027.")
    await sim["telegram"].say("March 2, 2027")
    assert answers == [date(2027, 2, 3), date(2027, 3, 2)]


@pytest.mark.parametrize("words", ["atendente", "PARAR"])
@pytest.mark.parametrize(
    "question", [Question("Size?", choices=("S", "M")), Question("How many?", "number")]
)
async def test_words_that_are_no_answer_go_to_the_hooks_and_the_agent(
    run, channel, question, words
):
    bot, answers = asking(question, texts={"opt_out_words": ""})  # As an app with its own list.
    seen = collect(bot.before_turn)
    phone = (await run(bot))[channel]
    await phone.say("hi")
    assert texts(await phone.say(words)) == [f"Noted {words}"]
    assert (seen[-1].text, answers) == (words, [None])


@pytest.mark.parametrize("name", ["telegram", "whatsapp"])
async def test_a_tap_answers_its_question_after_the_app_wrote_in_between(run, name):
    bot, answers = asking(Question("Size?", choices=("S", "M")))
    sim = await run(bot)
    (asked,) = await sim[name].say("hi")
    await sim.settle(bot.send(f"{name}:{USER}", "Your parcel has shipped."))
    await sim[name].tap("M", on=asked)
    assert answers == ["M"]


@pytest.mark.parametrize("name", ["whatsapp", "evolution"])
@pytest.mark.parametrize(
    ("user", "known", "sentence"),
    [
        ("553188880001", None, "Vamos começar de novo."),
        ("5215512345678", None, "Empecemos de nuevo."),
        (BRAZIL, "en", "Let's start afresh."),
        ("4915112345678", None, "Let's start afresh."),
    ],
)
async def test_a_numbers_country_is_a_hint_of_the_language(run, name, user, known, sentence):
    bot = make_bot(language="auto")
    bot.identify(lambda actor, message: Actor("customer", language=known))
    phone = (await run(bot))[name]
    assert texts(await phone.say("/new", user=user)) == [sentence]


@pytest.mark.parametrize(
    ("choices", "words", "value"),
    [
        *((("Yes", "No"), words, None) for words in ("yes?", "¿sí?", "Yes...", "no problem")),
        *((("Yes", "No"), words, "Yes") for words in ("okay", "👍", "Yes 👍", "yeah", "sim")),
        (("Yes, cancel it", "No, keep it"), "nope", "No, keep it"),
        (("Yes, red", "Yes, blue", "No"), "ok", None),
        (("N", "S"), "ok", None),
        (("S", "Medium"), "Medium?", None),
        (("Prices", "What is included?"), "what is included?", "What is included?"),
        (HOURS, "08:00", "8:00"),
    ],
)
async def test_a_choice_takes_a_plain_verdict_and_no_question(run, choices, words, value):
    bot, answers = asking(Question("Which?", choices=choices))
    phone = (await run(bot))["whatsapp"]
    await phone.say("hi")
    await phone.say(words)
    assert answers == [value]


@pytest.mark.parametrize(("kind", "words"), [("number", "50?"), ("date", "31/03/2027?")])
async def test_a_question_about_a_figure_goes_to_the_agent(run, kind, words):
    bot, answers = asking(Question("Which?", kind))
    phone = (await run(bot))["whatsapp"]
    await phone.say("hi")
    await phone.say(words)
    assert answers == [None]


@pytest.mark.parametrize(
    ("first", "second", "runs"),
    [
        ("yes", "thanks", 1),
        ("please", "yes", 1),
        ("sim", "pode", 1),
        ("yes", "wait", 0),
        ("yes", "no", 0),
        ("ok", "?", 0),
        ("please", "thanks", 0),
    ],
)
async def test_a_burst_decides_if_all_of_it_is_assent_or_courtesy(run, first, second, runs):
    bot, refunds = shop()
    phone = (await run(bot))["whatsapp"]
    await phone.say("refund A-1")
    await phone.write(first)
    await phone.say(second)
    assert len(refunds) == runs


async def test_a_yes_after_a_missed_answer_brings_the_card_back(run, channel):
    bot, refunds = shop()
    phone = (await run(bot))[channel]
    (card,) = await phone.say("refund A-1")
    await phone.say("fine by me")
    (again,) = await phone.say("yes")
    assert (again.text.endswith(card.text), refunds) == (True, [])
    assert texts(await phone.say("yes")) == ["Refunded A-1."]


@pytest.mark.parametrize("between", [["a receipt?"], ["one thing", "another"]])
async def test_a_yes_to_something_else_goes_to_the_agent(run, between):
    bot, refunds = shop()
    phone = (await run(bot))["whatsapp"]
    for words in ("refund A-1", *between):
        await phone.say(words)
    assert (texts(await phone.say("yes")), refunds) == (["You said yes"], [])
