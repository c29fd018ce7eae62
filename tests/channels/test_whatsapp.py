from datetime import UTC, datetime

import pytest

from channels_core.channel import Webhook
from channels_core.errors import (
    AccountError,
    Blocked,
    ConfigError,
    OptedOut,
    RetryLater,
    Undeliverable,
    Unverified,
    WindowClosed,
)
from channels_core.messages import Detail, Echo, File, Moved, Part, Tap
from channels_whatsapp import Template, WhatsApp
from channels_whatsapp.errors import NotListed

USER = "15550100001"
HELLO = Part({"type": "text", "text": {"body": "Hello"}})

THEN = datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)


@pytest.fixture
async def line(connect):
    return await connect(WhatsApp())


def value(body):
    return body["entry"][0]["changes"][0]["value"]


def of_kind(line, kind, content, **more):
    body = line.sim.message()
    (item,) = value(body)["messages"]
    del item["text"]
    item |= {"type": kind, kind: content, **more}
    return body


async def test_the_handshake_needs_the_verify_token(line):
    query = {"hub.mode": "subscribe", "hub.verify_token": line.sim.verify_token}
    query["hub.challenge"] = "42"
    assert line.channel.handshake(query) == "42"
    for wrong in ({"hub.verify_token": "é"}, {"hub.verify_token": ""}, {"hub.mode": "other"}):
        with pytest.raises(Unverified):
            line.channel.handshake(query | wrong)


async def test_the_signature_covers_the_raw_bytes(line):
    with pytest.raises(Unverified):
        await line.channel.receive(Webhook(line.sim.sign(b"{}"), b"{ }"))


async def test_every_item_of_a_batch_is_handled_past_a_malformed_one(line, caplog):
    (sent,) = await line.say("Hello")
    first, second = line.sim.message("one", user="1"), line.sim.message("two", user="2", name="Bo")
    value(first)["messages"] += [{"id": "wamid.x", "text": "private"}, *value(second)["messages"]]
    value(first)["contacts"] += [7, *value(second)["contacts"]]
    first["entry"] += ["junk", *line.sim.status(sent, "failed", 131047)["entry"]]
    one, two, receipt = await line.receive(first)
    assert [(m.text, m.sender.name) for m in (one, two)] == [("one", "Ana"), ("two", "Bo")]
    assert (receipt.id, receipt.status, receipt.window_closed) == (sent.id, "failed", True)
    assert "131047" in receipt.reason
    assert caplog.text.count("skipped a malformed item") == 3
    assert "private" not in caplog.text


async def test_a_person_keeps_their_id_when_their_number_is_hidden(line):
    known = (await line.hear(line.sim.message("day 1"))).chat
    hidden = (await line.hear(line.sim.message("day 40", hide_phone=True))).chat
    assert (known.id, known.phone, hidden.phone) == (hidden.id, USER, None)
    assert (await line.channel.send(known, HELLO)).alias == USER
    assert (await line.channel.send(hidden, HELLO)).alias == hidden.id
    addresses = [(each.payload.get("to"), each.payload.get("recipient")) for each in line.sim.sent]
    assert addresses == [(f"+{USER}", None), (None, hidden.id)]
    assert line.channel.chat(hidden.id) == hidden


async def test_the_user_id_may_be_only_in_the_contact_or_nowhere(line):
    body = line.sim.message("hi")
    del value(body)["messages"][0]["from_user_id"]
    assert (await line.hear(body)).chat.id == f"ZZ.{USER}"
    del value(body)["contacts"]
    assert (await line.hear(body)).chat.id == USER


async def test_a_send_returns_the_form_of_the_number_that_whatsapp_uses(line):
    line.sim.aliases["5511987654321"] = "551187654321"
    accepted = await line.channel.send(line.channel.chat("+55 11 98765-4321"), HELLO)
    assert accepted.alias == "551187654321"


async def test_a_number_abroad_does_not_get_the_businesss_country_code(line):
    await line.channel.send(line.channel.chat("+44 7700 900123"), HELLO)
    assert line.sim.sent[0].chat == "447700900123"


async def test_each_number_answers_from_itself(line):
    line.sim.number = "222"
    message = await line.hear(line.sim.message("hi"))
    await line.channel.typing(message)
    await line.channel.send(message.chat, HELLO)
    calls = [(each.kind, each.account, each.chat) for each in line.sim.requests]
    assert calls == [("typing", "222", USER), ("send", "222", USER)]


async def test_a_new_user_id_moves_the_chat(line):
    hidden = (await line.hear(line.sim.message("hi", hide_phone=True))).chat
    events = await line.receive(line.sim.new_number("15550100002", hide_phone=True))
    assert events == [Moved(hidden, line.channel.chat("ZZ.15550100002"))]


async def test_a_new_number_moves_the_chat_from_the_previous_user_id(line):
    old = (await line.hear(line.sim.message("hi"))).chat
    new = (await line.hear(line.sim.message("hi", user="15550100002"))).chat
    assert await line.receive(line.sim.new_number("15550100002")) == [Moved(old, new)]


async def test_a_new_number_with_no_user_ids_moves_the_chat_from_its_sender(line):
    chat = line.channel.chat
    change = {"type": "user_changed_number", "wa_id": "15550100002"}
    (moved,) = await line.receive(of_kind(line, "system", change))
    assert (moved.old.id, moved.old.phone, moved.new) == (f"ZZ.{USER}", USER, chat("15550100002"))


async def test_the_owners_own_message_is_an_echo_in_the_customers_chat(line):
    chat = (await line.hear(line.sim.message("hi"))).chat
    (echo,) = await line.receive(line.sim.echo("I'll take it", sent_at=THEN))
    assert echo == Echo(echo.key, chat, "I'll take it", THEN)


async def test_an_edit_has_its_own_key_and_the_originals_id(line):
    edit = {"original_message_id": "wamid.1", "message": {"type": "text", "text": {"body": "new"}}}
    message = await line.hear(of_kind(line, "edit", edit, id="wamid.2"))
    assert (message.key, message.id, message.text) == ("wamid.2", "wamid.1", "new")
    assert message.edited


@pytest.mark.parametrize("kind", ["reaction", "revoke", "system"])
async def test_what_needs_no_answer_gives_no_event(line, kind):
    assert not await line.receive(of_kind(line, kind, {}))


@pytest.mark.parametrize("kind", ["reaction", "poll_update", "pin", "keep_in_chat", "edit"])
async def test_what_meta_cannot_pass_on_and_needs_no_answer_gives_no_event(line, kind):
    body = of_kind(line, "unsupported", {"type": kind}, errors=[{"code": 131051}])
    assert not await line.receive(body)


async def test_allowing_calls_gives_no_event(line):
    allowed = {"type": "call_permission_reply", "call_permission_reply": {"response": "accept"}}
    assert not await line.receive(of_kind(line, "interactive", allowed))


async def test_the_owners_pin_is_not_an_echo(line):
    body = line.sim.echo("")
    value(body)["message_echoes"][0] |= {"type": "unsupported", "unsupported": {"type": "pin"}}
    assert not await line.receive(body)


@pytest.mark.parametrize(
    ("kind", "content", "details"),
    [
        ("location", {"latitude": 1.5}, [Detail("location", {"latitude": 1.5})]),
        ("contacts", [{"n": 1}, {"n": 2}], [Detail("contact", {"n": n}) for n in (1, 2)]),
        ("order", {"catalog_id": "7"}, [Detail("order", {"catalog_id": "7"})]),
        ("interactive", {"nfm_reply": {"response_json": '{"a": 1}'}}, [Detail("form", {"a": 1})]),
        ("unsupported", {"type": "poll_creation"}, []),
        ("unsupported", {}, []),
    ],
)
async def test_structured_messages_become_details(line, kind, content, details):
    message = await line.hear(of_kind(line, kind, content))
    assert (message.text, list(message.details)) == ("", details)


async def test_a_templates_button_is_a_tap_and_not_a_quote(line):
    body = of_kind(line, "button", {"payload": "go", "text": "Go"}, context={"id": "wamid.1"})
    message = await line.hear(body)
    assert (message.tap, message.quote) == (Tap("go", "Go", message_id="wamid.1"), None)


async def test_a_voice_note_keeps_its_type(line):
    note = File(b"OggS", "note.ogg", "audio/ogg; codecs=opus")
    (voice,) = (await line.hear(line.sim.message(file=note))).attachments
    assert (voice.kind, voice.media_type) == ("voice", note.media_type)


@pytest.mark.parametrize(
    ("kind", "codes"),
    [
        (RetryLater, [4, 80007, 130429, 131056, 131000, 131016, 131057, 2494100]),
        (WindowClosed, [131047]),
        (Undeliverable, [100, 131008, 131009, 131053, 132001, 131049, 130472]),
        (OptedOut, [131050]),
        (Blocked, [131026, 131021]),
        (NotListed, [131030]),
        (AccountError, [0, 190, 3, 10, 200, 368, 131031, 131037, 131042, 131048]),
    ],
)
async def test_errors_are_classified_by_their_code(line, kind, codes):
    for code in codes:
        line.sim.fail(code)
        with pytest.raises(kind, match=f"answered {code}:") as error:
            await line.say("Hello")
        assert type(error.value) is kind


async def test_the_number_names_the_business_account_where_the_token_does_not(line):
    line.sim.token_names_business = False
    assert any("isn't subscribed" in each.summary for each in await line.channel.diagnose())
    await line.channel.register_webhook("https://bot.example.com/webhooks/whatsapp")
    findings = await line.channel.diagnose()
    assert [each for each in findings if each.fix] == []
    assert "is subscribed" in findings[-1].summary


async def test_with_no_business_account_neither_setup_nor_diagnosis_succeeds(line):
    line.sim.token_names_business = line.sim.number_names_business = False
    with pytest.raises(ConfigError, match="names no business account"):
        await line.channel.register_webhook("https://bot.example.com/webhooks/whatsapp")
    (fault,) = [each for each in await line.channel.diagnose() if each.fix]
    assert "names no business account" in fault.summary


async def test_a_dropped_upload_sent_nothing(line):
    line.sim.fail("drop", on="media")
    with pytest.raises(RetryLater) as error:
        await line.say(File(b"x", "a.pdf"))
    assert not error.value.uncertain


async def test_a_png_that_meta_would_fail_to_deliver_goes_as_a_document(line, png):
    sent = await line.say(File(png(), "a.png"), File(png(colour=3), "palette.png"))
    assert [each.payload["type"] for each in sent] == ["image", "document"]


@pytest.mark.parametrize(
    ("parameters", "first"),
    [(["Acme"], {"text": "Acme"}), ({"shop": "Acme"}, {"parameter_name": "shop", "text": "Acme"})],
)
async def test_the_template_is_sent_with_its_parameters(connect, parameters, first):
    assert WhatsApp().template() is None
    line = await connect(WhatsApp(template=Template("news", "pt_BR", parameters)))
    await line.channel.send(line.channel.chat(USER), line.channel.template())
    assert line.sim.sent[0].payload["template"] == {
        "name": "news",
        "language": {"code": "pt_BR"},
        "components": [{"type": "body", "parameters": [{"type": "text", **first}]}],
    }
