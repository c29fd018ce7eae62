from datetime import timedelta

import pytest

from channels_core import Buttons, File, LinkButton, Menu, Option, Template, TemplateLink
from channels_core.errors import BadRequest, WindowClosed
from channels_core.testing import USER
from channels_core.text import Paragraph, Span
from channels_whatsapp import WhatsApp
from tests.helpers import ANA, PNG, Recorder, make_bot, texts

TO = f"whatsapp:{USER}"
CHOICE = [Option("Confirmar", "ok:A1"), Option("Cancelar", "no:A1")]
LINK = TemplateLink("Ver", "https://clinic.example/b/{{1}}", "A 1")


def reminder(hora="14h", **more):
    return Template("reminder", "pt_BR", {"hora": hora}, **{"buttons": CHOICE, **more})


async def test_a_template_reaches_a_stranger_and_a_tap_comes_back_days_later(run, database):
    agent = Recorder()
    sim = await run(make_bot(agent))
    await sim.bot.send(TO, reminder())
    (sent,) = await sim.settle()
    await sim.bot.send(TO, reminder("15h", buttons=[Option("Confirmar", "ok:B2")]))
    await sim.settle()
    sim.advance(timedelta(days=12))
    await sim.restart()

    await sim["whatsapp"].tap("Confirmar", on=sent)

    (turn,) = agent.turns
    assert (turn.text, turn.answer) == ("Confirmar", "ok:A1")
    assert turn.history[0].content == (
        "[Sent the template reminder; hora: 14h; button: Confirmar; button: Cancelar]"
    )


async def test_the_model_is_told_which_of_two_templates_was_tapped(run):
    agent = Recorder()
    sim = await run(make_bot(agent))
    both = [reminder(hora, buttons=[Option("Sim")], text="Às {{hora}}?") for hora in ("9h", "15h")]
    first, _ = await sim.settle(sim.bot.send(TO, both))
    await sim["whatsapp"].tap("Sim", on=first)
    assert agent.turns[0].prompt == '[In reply to: "Às 9h?"]\nSim'


async def test_the_label_can_be_typed_by_someone_who_never_wrote_before(run):
    agent = Recorder()
    sim = await run(make_bot(agent))
    await sim.settle(sim.bot.send(TO, reminder()))
    await sim["whatsapp"].say("confirmar")
    assert agent.turns[0].answer == "ok:A1"


async def test_every_part_of_a_template_is_sent_in_metas_shape(run):
    sim = await run(make_bot())
    template = reminder(header=PNG, buttons=[LINK, CHOICE[0]], text="Às {{hora}}.")
    await sim.bot.send(TO, template)
    (sent,) = await sim.settle()

    header, body, link, reply = sent.payload["template"]["components"]
    assert (header["type"], header["parameters"][0]["type"]) == ("header", "image")
    assert body["parameters"] == [{"type": "text", "text": "14h", "parameter_name": "hora"}]
    assert link == {
        "type": "button",
        "sub_type": "url",
        "index": 0,
        "parameters": [{"type": "text", "text": "A%201"}],
    }
    assert (reply["index"], reply["parameters"]) == (1, [{"type": "payload", "payload": "ok:A1"}])
    assert (sent.text, sent.file.data) == ("Às 14h.", PNG.data)
    assert sent.link.value == "https://clinic.example/b/A%201"


async def test_a_header_may_be_an_address_or_a_title(run):
    sim = await run(make_bot())
    address = "https://clinic.example/Guia%202.pdf?v=2"
    await sim.bot.send(TO, reminder(header=address), reminder(title=["Dra. Ana"]))
    sent = await sim.settle()
    assert [each.payload["template"]["components"][0]["parameters"] for each in sent] == [
        [{"type": "document", "document": {"link": address, "filename": "Guia 2.pdf"}}],
        [{"type": "text", "text": "Dra. Ana"}],
    ]


async def test_text_beside_a_template_waits_for_the_person_with_no_second_template(run):
    sim = await run(make_bot(channels=[WhatsApp(template=Template("news", "en"))]))
    await sim.bot.send(TO, "Bring your card.", reminder())
    assert texts(await sim.settle()) == ["[template reminder]"]
    assert texts(await sim["whatsapp"].tap("Confirmar"))[0] == "Bring your card."


async def test_buttons_alone_still_need_an_open_window(run):
    sim = await run(make_bot())
    with pytest.raises(WindowClosed):
        await sim.bot.send(TO, Buttons("Coming?", CHOICE))


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("a\r\n\tb", "a b"),
        ("a     b", "a b"),
        (" a  b\n", "a  b"),
        ("R$\xa05", "R$\xa05"),
        (0, "0"),
    ],
)
def test_white_space_that_meta_refuses_is_mended(given, sent):
    assert reminder(given).parameters == {"hora": sent}


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: reminder(None), "{{hora}} is empty"),
        (lambda: reminder(" \n"), "{{hora}} is empty"),
        (lambda: reminder("x" * 1025), "1025 characters"),
        (lambda: reminder(text="{{dia}}"), "blanks"),
        (lambda: reminder(title=["x" * 61]), "60 characters"),
        (lambda: reminder(header="Hello"), "title="),
        (lambda: reminder(header=File(b"x", "a.gif")), "JPEG"),
        (lambda: reminder(header=File(b"x" * 5_000_001, "a.jpg")), "5 MB"),
        (lambda: reminder(buttons=["Sim"]), "not str"),
        (lambda: reminder(buttons=CHOICE * 6), "10 buttons"),
        (lambda: reminder(buttons=[Option("Sim", "ac:yes:12345678")]), "ac:"),
        (lambda: Template("My Reminder", "en"), "small letters"),
        (lambda: Template("a", "Portuguese"), "pt_BR"),
        (lambda: Template("a", "en", "14h"), "a list or a dict"),
        (lambda: Template("a", "en", {"First Name": "Ana"}), "First Name"),
        (lambda: TemplateLink("Ver", "https://a.example/{{1}}"), "needs a value"),
    ],
)
def test_what_meta_would_refuse_is_refused_at_the_call(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize(
    ("approved", "status", "code"),
    [
        (Template("other", "pt_BR"), "approved", 132001),
        (reminder(), "pending", 132001),
        (reminder(), "paused", 132015),
        (Template("reminder", "pt_BR", buttons=CHOICE), "approved", 132000),
        (reminder(header=PNG), "approved", 132012),
        (reminder(buttons=[]), "approved", 132018),
        (reminder(buttons=[*CHOICE, LINK]), "approved", 131008),
    ],
)
async def test_a_refused_template_is_a_dead_letter_and_nothing_else(run, approved, status, code):
    sim = await run(make_bot())
    await sim["whatsapp"].say("hi")
    sim["whatsapp"].platform.approve(approved, status)
    await sim.bot.send(TO, reminder())
    assert await sim.settle() == []
    (letter,) = await sim.bot.dead_letters.list()
    assert str(code) in letter.reason


@pytest.mark.parametrize("name", ["telegram", "evolution"])
async def test_a_channel_with_no_templates_sends_the_wording(run, name):
    agent = Recorder()
    sim = await run(make_bot(agent))
    with pytest.raises(BadRequest, match="text="):
        await sim.bot.send(f"{name}:{USER}", reminder())

    await sim.bot.send(f"{name}:{USER}", reminder("2*3*4", text="Às {{hora}}?"))
    (sent,) = await sim.settle()
    await sim[name].tap("Cancelar")

    assert sent.text.startswith("Às 2*3*4?")
    assert agent.turns[0].answer == "no:A1"


async def test_a_tenant_keeps_its_channels_whole_template():
    template = reminder(header=PNG, buttons=[*CHOICE, LINK], marketing=True)
    channel = WhatsApp(access_token="t", phone_number_id="1", template=template)
    assert WhatsApp.restore(channel.arguments()).template() == channel.template()
    assert channel.template().marketing


async def test_send_takes_what_a_renderer_may_return(run, channel):
    agent = Recorder()
    sim = await run(make_bot(agent))
    await sim[channel].say("hi")
    link = LinkButton("The map:", "Open", "https://clinic.example/map")
    await sim.bot.send(
        f"{channel}:{USER}", [Paragraph((Span("Hello"),)), link], Menu("Coming?", CHOICE)
    )
    await sim.settle()

    await sim[channel].say("confirmar")

    assert agent.turns[-1].answer == "ok:A1"
    hello, map, menu = texts(agent.turns[-1].history[2:])
    assert (hello, menu) == ("Hello", "Coming?\n\n- Confirmar\n- Cancelar")
    assert "https://clinic.example/map" in map


async def test_a_web_thread_gets_buttons_and_templates_as_text(run):
    agent = Recorder()
    sim = await run(make_bot(agent))
    await sim.bot.ask("hi", actor=ANA)
    thread = agent.turns[0].conversation
    await sim.bot.send(thread, reminder(text="Às {{hora}}?"))
    last = (await sim.bot.conversations.history(thread))[-1]
    assert last.text == "Às 14h?\n\n- Confirmar\n- Cancelar"


@pytest.mark.parametrize("content", [None, 7, b"x", {"text": "x"}, ["x", Option("y")]])
async def test_anything_else_is_refused_by_name(run, content):
    sim = await run(make_bot())
    with pytest.raises(BadRequest, match="can't be sent"):
        await sim.bot.send(f"telegram:{USER}", content)
