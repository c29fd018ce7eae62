import json

import pytest

from channels_core import Option, Template
from channels_core.channel import Webhook
from channels_core.errors import OptedOut, Undeliverable
from channels_core.messages import Part
from channels_core.testing import USER
from channels_whatsapp import WhatsApp

OFFER = Template("offer", "en", ["10%"], text="Save {{1}}.", buttons=[Option("Go")], marketing=True)


async def received(line, body):
    raw = json.dumps(body).encode()
    return await line.channel.receive(Webhook(line.sim.sign(raw), raw))


async def test_turning_marketing_off_is_an_event_and_refuses_only_marketing(connect):
    line = await connect(WhatsApp())
    chat, offer = line.channel.chat(USER), line.channel.render_template(OFFER)

    (off,) = await received(line, line.sim.preference(marketing=False))
    assert (off.chat.phone, off.marketing) == (USER, False)
    with pytest.raises(OptedOut):
        await line.channel.send(chat, offer)
    await line.channel.send(chat, line.channel.render_template(Template("receipt", "en")))

    (on,) = await received(line, line.sim.preference(marketing=True))
    await line.channel.send(chat, offer)
    assert on.marketing
    assert [each.text for each in line.sim.sent] == ["[template receipt]", "Save 10%."]


@pytest.mark.parametrize(("code", "opted_out"), [(131050, True), (131049, False)])
async def test_a_late_failure_says_whether_the_person_opted_out(connect, code, opted_out):
    line = await connect(WhatsApp())
    await line.channel.send(line.channel.chat(USER), line.channel.render_template(OFFER))
    (receipt,) = await received(line, line.sim.status(line.sim.sent[0], "failed", code))
    assert receipt.opted_out is opted_out


async def test_the_simulator_refuses_a_line_break_in_a_value(connect):
    line = await connect(WhatsApp())
    payload = line.channel.render_template(OFFER).payload
    payload["template"]["components"][0]["parameters"][0]["text"] = "a\nb"
    with pytest.raises(Undeliverable, match="132018"):
        await line.channel.send(line.channel.chat(USER), Part(payload))


@pytest.mark.parametrize("number_names_business", [True, False])
async def test_every_page_of_the_accounts_templates_is_listed(connect, number_names_business):
    line = await connect(WhatsApp())
    line.sim.number_names_business = number_names_business
    for number in range(150):
        line.sim.approve(Template(f"t{number}", "en"))
    line.sim.approve(OFFER, "paused")

    *others, last = await line.channel.templates()

    assert len(others) == 150
    assert (last.status, last.category) == ("paused", "marketing")
    assert (last.text, last.buttons) == ("Save {{1}}.", ("Go",))
