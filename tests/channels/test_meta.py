"""Messenger and Instagram, with no bot behind them."""

from dataclasses import replace

import pytest
from starlette.responses import JSONResponse

from channels_core import Buttons, File, LinkButton, Option
from channels_core.channel import Reply
from channels_core.errors import (
    AccountError,
    Blocked,
    ConfigError,
    RetryLater,
    Undeliverable,
    Unverified,
    WindowClosed,
)
from channels_core.messages import Attachment, Deleted, Detail, Part, Receipt, Tap
from channels_core.testing import USER
from channels_core.testing.contract import ChannelContract
from channels_core.texts import Texts
from channels_meta import Instagram, Messenger
from tests.helpers import PNG, texts

SIZES = [Option("Small", "s"), Option("Large", "l")]
CDN = "https://scontent.xx.fbcdn.net/v"


class TestMessenger(ChannelContract):
    def make_channel(self):
        return Messenger()


class TestInstagram(ChannelContract):
    def make_channel(self):
        return Instagram()


@pytest.fixture(params=[Messenger, Instagram])
async def line(request, connect):
    return await connect(request.param())


def event(line, *, under="messaging", **content):
    """A webhook with one event from the default user."""
    body = line.sim.message("hi")
    (item,) = body["entry"][0].pop("messaging")
    del item["message"]
    body["entry"][0][under] = [item | content]
    return body


def attached(line, *attachments, **more):
    return event(line, message={"mid": "m_1", "attachments": list(attachments), **more})


async def test_the_handshake_needs_the_verify_token(line):
    query = {"hub.mode": "subscribe", "hub.challenge": "42"}
    assert line.channel.handshake(query | {"hub.verify_token": line.sim.verify_token}) == "42"
    with pytest.raises(Unverified):
        line.channel.handshake(query | {"hub.verify_token": "guess"})


async def test_another_products_webhook_is_not_read(line):
    other = "page" if isinstance(line.channel, Instagram) else "instagram"
    assert not await line.receive(line.sim.message("hi") | {"object": other})


async def test_numeric_ids_are_read_as_text(line):
    body = event(line, sender={"id": 42}, message={"mid": "m_1", "text": "hi"})
    body["entry"][0]["id"] = 7
    chat = (await line.hear(body)).chat
    assert (chat.account, chat.id) == ("7", "42")


async def test_a_postback_with_no_id_is_told_apart_by_its_time(line):
    first = event(line, timestamp=1000, postback={"payload": "START"})
    second = event(line, timestamp=2000, postback={"payload": "START"})
    heard = [await line.hear(body) for body in (first, first, second)]
    assert heard[0].key == heard[1].key != heard[2].key
    assert heard[0].tap == Tap("START", "START")


async def test_a_story_reply_says_which_story(connect):
    line = await connect(Instagram())
    message = await line.hear(line.sim.story_reply("Still in stock?"))
    assert (message.text, message.quote) == ("Still in stock?", None)
    assert [(each.kind, set(each.fields)) for each in message.details] == [
        ("story_reply", {"id", "url"})
    ]


async def test_what_is_shared_becomes_a_detail(line):
    reel = {"type": "ig_reel", "payload": {"url": f"{CDN}/1", "title": "Oak table"}}
    link = {"type": "fallback", "title": "Oak", "url": "https://example.com"}
    shared = await line.hear(attached(line, reel))
    assert shared.details == (Detail("ig_reel", reel["payload"]),)
    assert (await line.hear(attached(line, link))).details[0].kind == "link"
    assert not (await line.hear(attached(line, link, text="https://example.com"))).details


async def test_a_voice_note_is_audio_whatever_its_name(line):
    note = {"type": "audio", "payload": {"url": f"{CDN}/audioclip-1.mp4?oh=1"}}
    (found,) = (await line.hear(attached(line, note))).attachments
    assert (found.kind, found.media_type) == ("voice", "audio/mp4")


async def test_the_like_button_is_a_thumb_and_a_sticker_comes_once(line):
    like = {"type": "image", "payload": {"url": f"{CDN}/1.png", "sticker_id": 369239263222822}}
    message = await line.hear(attached(line, like))
    assert (message.text, message.attachments) == ("👍", ())
    cat = {"url": f"{CDN}/2.png", "sticker_id": 5}
    both = attached(line, {"type": "image", "payload": cat}, {"type": "sticker", "payload": cat})
    assert [each.kind for each in (await line.hear(both)).attachments] == ["sticker"]


async def test_edits_deletions_and_receipts_name_their_message(line):
    original = await line.hear(body := line.sim.message("helo"))
    change = {"mid": original.id, "text": "hello", "num_edit": 1}
    edit = await line.hear(event(line, message_edit=change))
    assert (edit.id, edit.text, edit.edited) == (original.id, "hello", True)
    assert edit.key != original.key
    assert await line.receive(line.sim.deletion(body)) == [Deleted(original.id, original.chat)]
    (sent,) = await line.say("Hi")
    status = "read" if isinstance(line.channel, Instagram) else "delivered"
    assert await line.receive(line.sim.status(sent, status)) == [
        Receipt(sent.id, original.chat, status)
    ]


async def test_nobody_waits_for_an_answer_to_these(line):
    for body in (
        event(line, read={"watermark": 1}),
        event(line, referral={"ref": "spring"}),
        event(line, reaction={"mid": "m_1", "action": "unreact", "emoji": "❤"}),
        event(line, under="standby", message={"mid": "m_1", "text": "For the other app"}),
        attached(line, {"type": "template", "payload": {"generic": {"elements": []}}}),
    ):
        assert not await line.receive(body)


async def test_staff_are_heard_while_another_app_has_the_chat(line):
    body = line.sim.echo("I'll take this one")
    body["entry"][0]["standby"] = body["entry"][0].pop("messaging")
    (echo,) = await line.receive(body)
    assert (echo.chat.id, echo.text) == (USER, "I'll take this one")


async def test_a_file_is_never_fetched_from_a_host_that_is_not_metas(line):
    elsewhere = Attachment("image", "image/png", "http://127.0.0.1:9/a.png")
    with pytest.raises(Undeliverable, match="not the platform's"):
        await line.channel.download(line.channel.chat(USER), elsewhere, 1000)


async def test_markdown_becomes_plain_text(line):
    (sent,) = await line.say("# Order\n\n**Oak** `A-1`, [track](https://example.com/t)\n\n- 2*3")
    assert sent.text == "Order\n\nOak A-1, track (https://example.com/t)\n\n• 2*3"


async def test_instagram_counts_bytes_and_messenger_characters(connect):
    messenger, instagram = await connect(Messenger()), await connect(Instagram())
    words = " ".join(["ação"] * 190)
    assert texts(await messenger.say(words)) == [words]
    halves = texts(await instagram.say(words))
    assert (len(halves), " ".join(halves)) == (2, words)


async def test_messenger_has_buttons_that_stay(connect):
    line = await connect(Messenger())
    (sent,) = await line.say(Buttons("Which size?", SIZES))
    assert (sent.text, list(sent.options)) == ("Which size?", SIZES)
    assert sent.payload["message"]["attachment"]["type"] == "template"
    (sent,) = await line.say(LinkButton("Ready.", "Pay", "https://example.com/pay"))
    assert sent.link == Option("Pay", "https://example.com/pay")


async def test_quick_replies_come_with_lines_for_where_they_do_not_show(connect):
    line = await connect(Instagram())
    (sent,) = await line.say(Buttons("Which size?", SIZES))
    assert sent.text == "Which size?\n\n1. Small\n2. Large\n\nReply with a number."
    assert [each["title"] for each in sent.payload["message"]["quick_replies"]] == [
        "Small",
        "Large",
    ]


async def test_a_choice_too_large_for_quick_replies_is_only_lines(line):
    (sent,) = await line.say(Buttons("Which?", [Option(f"Room {n}x") for n in range(14)]))
    assert not sent.options
    assert "Room 13x" in sent.text


@pytest.mark.parametrize(
    ("code", "subcode", "error"),
    [
        (10, 2018278, WindowClosed),
        (10, 2534022, WindowClosed),
        (200, 1545041, Blocked),
        (10, 2018300, Blocked),
        (100, 2534014, Blocked),
        (100, 2534029, AccountError),
        (190, None, AccountError),
        (1200, None, RetryLater),
        (80006, None, RetryLater),
        (100, 2018109, Undeliverable),
    ],
)
async def test_the_subcode_decides_before_the_code(connect, code, subcode, error):
    body = {"error": {"message": "No.", "code": code, "error_subcode": subcode}}
    line = await connect(Messenger(), front=lambda _: JSONResponse(body, 400))
    with pytest.raises(error) as raised:
        await line.say("Hi")
    assert type(raised.value) is error


async def test_the_simulator_refuses_what_meta_refuses(line):
    reply = {"content_type": "text", "title": "Yes", "payload": "y"}
    for message in (
        {"text": "x" * 2000},
        {"text": " "},
        {"text": "Which?", "quick_replies": [reply] * 14},
        {"text": "Which?", "quick_replies": [reply | {"title": "x" * 21}]},
        {"attachment": {"type": "image", "payload": {"url": "https://example.com/gone.png"}}},
    ):
        with pytest.raises(Undeliverable):
            await line.channel.send(line.channel.chat(USER), Part(message))
    assert not line.sim.sent


async def test_instagrams_simulator_takes_only_its_own_formats(connect):
    line = await connect(Instagram())
    (part,) = line.channel.render(Reply([PNG], Texts()))
    gif = replace(part, url=line.sim.host(File(b"GIF89a", "a.gif")))
    with pytest.raises(Undeliverable, match="Unsupported"):
        await line.channel.send(line.channel.chat(USER), gif)


async def test_the_doctor_is_content_once_the_webhook_is_set(line):
    before = await line.channel.diagnose()
    await line.channel.register_webhook(f"https://bot.example/webhooks/{line.channel.name}")
    after = await line.channel.diagnose()
    assert "webhook set" in before[-1].fix
    assert [each.fix for each in after if each.fix] == []
    assert line.sim.account in " ".join(each.summary for each in after)


@pytest.mark.parametrize(
    ("mistake", "variable"), [({"access_token": "old"}, "_ACCESS_TOKEN"), ({"account": "5"}, "_ID")]
)
async def test_the_doctor_names_the_setting_that_is_wrong(line, mistake, variable):
    async with (wrong := line.channel.copy_with(**mistake)).connect():
        assert any(variable in each.fix for each in await wrong.diagnose())


async def test_without_its_address_instagram_says_what_to_set(connect):
    line = await connect(Instagram())
    async with (lost := line.channel.copy_with(webhook_url=None)).connect():
        assert "INSTAGRAM_WEBHOOK_URL" in (await lost.diagnose())[0].fix
        with pytest.raises(Undeliverable, match="INSTAGRAM_WEBHOOK_URL"):
            await lost.public_url()


async def test_one_tenant_cannot_take_the_address_of_the_operators_app(connect, monkeypatch):
    line = await connect(Messenger())
    monkeypatch.setenv("MESSENGER_APP_SECRET", line.channel.app_secret)
    async with (tenants := line.channel.copy_with(app_secret=None)).connect():
        with pytest.raises(ConfigError, match="one address"):
            await tenants.register_webhook("https://bot.example/webhooks/shop42/messenger")
    assert not line.sim.requests
