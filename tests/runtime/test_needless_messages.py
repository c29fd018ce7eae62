"""Messages that must be answered once, and those that must not be answered at all."""

import json
from copy import deepcopy
from datetime import timedelta

import pytest

from channels_core import Question
from channels_core.testing import USER
from tests.helpers import GROUP, OTHER, Recorder, collect, make_bot, texts

AWAY = "Thanks for your message! We will get back to you soon."
UNREAD = "This mailbox is not read."


def placeholder(name, real):
    body = deepcopy(real)
    if name == "evolution":
        body["data"]["message"] = {"placeholderMessage": {"type": 0}}
    else:
        item = body["entry"][0]["changes"][0]["value"]["messages"][0]
        del item["text"]
        item |= {"type": "unsupported", "errors": [{"code": 131060}]}
    return body


def edit(original, text):
    post = original["message"]
    edited = post | {"text": text, "edit_date": post["date"] + len(text)}
    return {"update_id": original["update_id"] + 1000, "edited_message": edited}


@pytest.mark.parametrize("name", ["whatsapp", "evolution"])
async def test_a_placeholder_gives_way_to_its_text_in_any_order(run, name, database):
    phone = (await run(make_bot(burst_window=0)))[name]
    soon, late, first = (phone.platform.message(text) for text in ("soon", "late", "first"))

    await phone.post(placeholder(name, soon))
    assert texts(await phone.deliver(soon)) == ["You said soon"]
    assert len(await phone.deliver(placeholder(name, late))) == 1
    assert await phone.deliver(placeholder(name, late)) == []
    assert texts(await phone.deliver(late)) == ["You said late"]
    await phone.deliver(first)
    assert await phone.deliver(placeholder(name, first)) == []


async def test_an_edit_that_changes_nothing_is_not_answered(run, database):
    phone = (await run(make_bot()))["telegram"]
    original = phone.platform.message("2 desks")
    await phone.post(original)
    assert texts(await phone.deliver(edit(original, "2 desks"))) == ["You said 2 desks"]
    await phone.say("/new")

    again = edit(original, "2 desks")
    again["edited_message"]["edit_date"] += 60
    assert await phone.deliver(again) == []
    assert texts(await phone.deliver(edit(original, "30 desks"))) == ["You said 30 desks"]
    again["edited_message"]["edit_date"] += 60
    assert texts(await phone.deliver(again)) == ["You said 2 desks"]


@pytest.mark.parametrize("name", ["whatsapp", "evolution"])
async def test_a_message_deleted_before_its_turn_reaches_nobody(run, name, database):
    agent = Recorder()
    bot = make_bot(agent, burst_window=10)
    phone = (await run(bot))[name]
    mistake, overtaken = phone.platform.message("my pin is 1234"), phone.platform.message("oops")
    await phone.write("hello")
    await phone.post(mistake)
    await phone.post(phone.platform.deletion(mistake))
    await phone.post(phone.platform.deletion(overtaken))
    await phone.post(overtaken)
    await phone.say("my order")

    assert agent.texts == ["hello\nmy order"]
    assert "my pin" not in json.dumps(await bot.conversations.export(f"{name}:{USER}"))


@pytest.mark.parametrize("name", ["whatsapp", "evolution"])
@pytest.mark.parametrize("overtakes", [False, True])
async def test_the_business_apps_greeting_is_not_staff(run, name, overtakes, database):
    sim = await run(make_bot())
    phone, now = sim[name], sim.now
    message = phone.platform.message("hi", sent_at=now - timedelta(seconds=2))
    greeting = phone.platform.echo("Welcome to Acme!", sent_at=now - timedelta(seconds=1))
    for body in (greeting, message) if overtakes else (message, greeting):
        await phone.post(body)
    assert texts(await sim.settle()) == ["You said hi"]

    sim.advance(timedelta(minutes=1))
    await phone.say("a person please")
    await phone.deliver(phone.platform.echo("Owner here."))
    assert await phone.say("good") == []


@pytest.mark.parametrize("name", ["whatsapp", "evolution"])
async def test_a_pause_counts_from_the_owners_own_message(run, name, database):
    sim = await run(make_bot())
    phone = sim[name]
    await phone.deliver(phone.platform.echo("Old news.", sent_at=sim.now - timedelta(days=3)))
    assert texts(await phone.say("one")) == ["You said one"]
    await phone.deliver(phone.platform.echo("Hello.", sent_at=sim.now - timedelta(hours=23)))
    assert await phone.say("two") == []
    sim.advance(timedelta(hours=1))
    assert texts(await phone.say("three")) == ["You said three"]


@pytest.mark.parametrize(
    "replies", [[AWAY], [AWAY, UNREAD], [AWAY, UNREAD, "Please pick from the menu."]]
)
async def test_an_auto_reply_is_stopped_until_something_new_is_said(run, channel, replies):
    agent = Recorder()
    bot = make_bot(agent)
    alerts, sim = collect(bot.on_alert), await run(bot)
    for text in replies * 8:
        await sim[channel].say(text)
        sim.advance(timedelta(seconds=40))
    sim.advance(timedelta(hours=1))
    assert await sim[channel].say(AWAY) == []

    assert len(agent.turns) == 3 + len(replies)
    assert sim.sent[-1].text.startswith("I keep getting the same message.")
    assert [alert.kind for alert in alerts] == ["loop"]
    assert texts(await sim[channel].say("Sorry, a person now")) == ["You said Sorry, a person now"]


async def answered(phone, messages):
    """How many of them get the agent's answer."""
    sent = [each for text in messages for each in texts(await phone.say(text))]
    return sum(not each.startswith("I keep getting") for each in sent)


@pytest.mark.parametrize(
    ("messages", "rounds"),
    [
        ([f"Your ticket is #{number}." for number in range(4001, 4015)], 10),
        (["next page"] * 32, 30),
        (["one more please", "add it"] * 8, 16),
        ([f"order {number}" for number in range(12)], 12),
    ],
)
async def test_the_likelier_a_person_the_more_rounds(run, messages, rounds):
    phone = (await run(make_bot()))["evolution"]
    assert await answered(phone, messages) == rounds


@pytest.mark.parametrize(("question", "rounds"), [("Your name?", 5), ("Field {}?", 12)])
async def test_an_auto_reply_to_a_question_is_stopped_but_a_form_is_not(run, question, rounds):
    async def agent(turn):
        await turn.ask(Question(question.format(len(turn.history))))

    phone = (await run(make_bot(agent)))["evolution"]
    assert await answered(phone, [AWAY] * 12) == rounds


@pytest.mark.parametrize("words", ["1", "b", "ok", "1001"])
async def test_short_answers_through_plain_menus_are_a_customer(run, words):
    phone = (await run(make_bot()))["evolution"]
    for _ in range(7):
        assert texts(await phone.say(words)) == [f"You said {words}"]


async def test_taps_and_answers_to_questions_never_count(run, channel):
    async def agent(turn):
        await turn.ask(Question("More?", choices=("Next page", "Done")))

    phone = (await run(make_bot(agent)))[channel]
    await phone.say("browse")
    for _ in range(6):
        assert len(await phone.tap("Next page")) == 1
    for _ in range(6):
        assert texts(await phone.say("next page"))[0].startswith("More?")


async def test_the_same_words_every_morning_or_from_several_people_are_no_loop(run):
    sim = await run(make_bot())
    for _ in range(6):
        assert texts(await sim["telegram"].say("good morning")) == ["You said good morning"]
        sim.advance(timedelta(hours=23))
    for number in range(6):
        sent = await sim["telegram"].say("good morning", group=GROUP, user=f"{OTHER}{number}")
        assert texts(sent) == ["You said good morning"]
