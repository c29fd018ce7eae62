"""Twilio's channel by itself: its signature, its text, its errors and its account."""

import re
from contextlib import AsyncExitStack
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from channels_core.channel import Reply, Webhook
from channels_core.errors import (
    AccountError,
    Blocked,
    ConfigError,
    RetryLater,
    Undeliverable,
    Unverified,
)
from channels_core.messages import Detail, File, Tap
from channels_core.testing import PUBLIC_URL, serve
from channels_core.testing.contract import ChannelContract, Line
from channels_core.text import parse_markdown
from channels_core.texts import Texts
from channels_twilio import Twilio, segments
from tests.helpers import PNG, texts

WHATSAPP = "whatsapp:+15550100009"
CUT = "(The rest is too long to send here.)"


class TestSms(ChannelContract):
    def make_channel(self):
        return Twilio()


class TestWhatsApp(ChannelContract):
    def make_channel(self):
        return Twilio(from_=WHATSAPP)


@pytest.fixture
async def connect():
    async with AsyncExitStack() as stack:

        async def line(from_=None, **settings):
            sim = Twilio(from_=from_).simulator()
            channel = sim.channel_at(await stack.enter_async_context(serve(sim)))
            channel = channel.copy_with(**settings)
            await stack.enter_async_context(channel.connect())
            return Line(channel, sim)

        yield line


def written(markdown):
    return texts(Twilio().render(Reply([parse_markdown(markdown)], Texts())))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("a" * 160, 1),
        ("a" * 161, 2),
        ("é" * 306, 2),
        ("a" * 307, 3),
        ("€" * 80, 1),
        ("€" * 81, 2),
        ("a" * 152 + "€" + "a" * 152, 3),
        ("ã" * 70, 1),
        ("ã" * 71, 2),
        ("ã" * 134, 2),
        ("a" * 66 + "😀" + "a" * 66, 3),
    ],
)
def test_segments_are_counted_as_they_are_billed(text, count):
    assert segments(text) == count


def test_typography_gives_way_to_save_a_segment():
    markdown = (
        "It’s “ready” — see…\n\n- Gooseneck kettle\n  - in steel\n- [x] paid\n\n---\n\nBye now"
    )
    (text,) = written(markdown)
    assert text.startswith('It\'s "ready" - see...\n\n- Gooseneck kettle\n   - in steel\n(x) paid')
    assert segments(text) == 1


@pytest.mark.parametrize("text", ["It’s here.", "Não há “pressa” 😀, " * 6 + "ok"])
def test_characters_stay_where_changing_them_saves_nothing(text):
    assert written(text) == [text]


def test_an_address_and_the_contents_own_marks_are_never_made_plainer():
    (text,) = written("Pay at https://example.com/a–b’c, with the code a\\`b, col·legi. " * 2)
    assert text.count("https://example.com/a–b’c, with the code a`b, col·legi.") == 2
    (text,) = written("See “https://example.com/a” — " + "soon " * 20)
    assert text.startswith('See "https://example.com/a" - soon')


@pytest.mark.parametrize(
    "safe",
    [
        "Reply CANCEL[ PLEASE] to cancel it, or STOP to opt out.",
        "Reply YES to confirm or **CANCEL**[ PLEASE] to cancel.",
        "REPLY CANCEL[ PLEASE] TO CANCEL IT",
        'Just text "cancel[ please]" if you can\'t come.',
        "Type 'quit[ please].' Or send END[ PLEASE].",
        "You can drop it by replying with cancel[ please].",
        "1. Confirm\n2. Cancel[ please]",
        "Reply STOP, CANCEL or QUIT to unsubscribe.",
        "Reply CANCEL ORDER, or send it by the end of the day.",
        "Write to us to cancel. The offer will END soon.",
    ],
)
def test_nobody_is_asked_for_a_stop_word_unless_it_is_to_opt_out(safe):
    assert written(re.sub(r"\[.*?]", "", safe)) == [re.sub(r"[][*]", "", safe)]


async def test_a_link_is_named_and_what_follows_does_not_seem_to_describe_it(connect):
    line = await connect()
    link, after = await line.say(File(b"%PDF", "bill.pdf"), "Pay at https://example.com/pay")
    assert link.text.startswith("bill.pdf\nhttps://")
    assert after.text == "Pay at https://example.com/pay"


async def test_on_whatsapp_only_twilios_own_word_says_who_opted_out(connect):
    line = await connect(WHATSAPP)
    (sent,) = await line.say("Sale!")
    (receipt,) = await line.receive(line.sim.status(sent, "failed", 63050))
    assert receipt.opted_out
    assert (await line.hear(line.sim.message("STOP"))).subscribes is None
    assert (await line.hear(line.sim.message("ALTO") | {"OptOutType": "STOP"})).subscribes is False


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["tea ", "€5 ", "não ", "😀", "\n\n", "it’s "]), min_size=1), st.data()
)
def test_a_reply_keeps_to_ten_segments_and_is_whole_or_says_that_it_is_not(pieces, data):
    text = "Hi " + "".join(pieces) * data.draw(st.integers(1, 300))
    (sms,) = written(text)
    kept, whole = ("".join(t.replace("’", "'").split()) for t in (sms.removesuffix(CUT), text))
    assert segments(sms) <= 10
    assert whole.startswith(kept)
    assert (kept != whole) == sms.endswith(CUT)
    assert kept == whole or segments(sms) >= 4


@pytest.mark.parametrize(
    "url", ["https://bot.example:443/webhooks/simulated", f"{PUBLIC_URL}#rc=5&rp=all"]
)
async def test_a_signature_holds_whatever_the_port_or_the_fragment(connect, url):
    line = await connect(webhook_url=url)
    assert (await line.hear(line.sim.message("hi"))).text == "hi"


async def test_a_signature_is_the_one_that_twilios_sdk_computes(connect):
    line = await connect(auth_token="token", webhook_url="https://a.example/hook?b=1")
    body = b"To=%2B15550109999&MessageSid=SM1&From=%2B15550100001&Body=Ol%C3%A1+%26+2&X=2&X=1&X=1"
    headers = {"content-type": "application/x-www-form-urlencoded"}
    request = Webhook({**headers, "x-twilio-signature": "OcLGIusBcvb4OMy4/D3oTRFUqco="}, body)
    (message,) = await line.channel.receive(request)
    assert message.text == "Olá & 2"
    with pytest.raises(Unverified):
        await line.channel.receive(replace(request, body=body + b"&Y="))


async def test_a_request_signed_for_another_address_is_refused(connect):
    line = await connect(webhook_url="https://bot.example/webhooks/other")
    with pytest.raises(Unverified, match="TWILIO_WEBHOOK_URL"):
        await line.receive(line.sim.message("hi"))


async def test_a_place_a_button_and_several_files_are_read(connect):
    line = await connect(WHATSAPP)
    place = {"Latitude": "-23.5", "Longitude": "-46.6", "Label": "Shop"}
    message = await line.hear(line.sim.message() | place)
    fields = {"latitude": -23.5, "longitude": -46.6, "name": "Shop"}
    assert message.details == (Detail("location", fields),)
    button = {"ButtonPayload": "more", "ButtonText": "More", "OriginalRepliedMessageSid": "SM1"}
    message = await line.hear(line.sim.message("More") | button)
    assert message.tap == Tap("more", "More", message_id="SM1")
    second = {"MediaUrl1": "https://api.twilio.com/a", "MediaContentType1": "audio/ogg"}
    message = await line.hear(line.sim.message(file=PNG) | second)
    assert [each.kind for each in message.attachments] == ["image", "voice"]


async def test_only_the_accounts_media_is_fetched(connect):
    line = await connect()
    message = await line.hear(line.sim.message() | {"MediaUrl0": "http://127.0.0.1:9/Keys.json"})
    with pytest.raises(Undeliverable, match="not one of Twilio's"):
        await line.channel.download(message.chat, message.attachments[0], 1000)
    assert line.sim.requests == []


async def test_on_whatsapp_a_documents_caption_follows_it(connect):
    line = await connect(WHATSAPP)
    sent = await line.say(File(b"%PDF", "bill.pdf", caption="March"), replace(PNG, caption="Dot"))
    assert [(bool(each.file), each.text) for each in sent] == [
        (True, ""),
        (False, "March"),
        (True, "Dot"),
    ]


@pytest.mark.parametrize(
    ("code", "kind"),
    [(20003, AccountError), (21211, Blocked), (21408, Blocked), (21611, RetryLater)],
)
async def test_an_error_has_its_code_and_not_the_persons_number(connect, code, kind):
    line = await connect()
    line.sim.fail(code)
    with pytest.raises(kind, match=str(code)) as raised:
        await line.say("Hello")
    assert "5550100001" not in str(raised.value)


@pytest.mark.parametrize("sender", [None, WHATSAPP])
async def test_the_doctor_wants_a_webhook_that_is_retried(connect, sender):
    line = await connect(sender)

    async def problems():
        return [each.summary for each in await line.channel.diagnose() if each.fix]

    assert await problems() == [f"Messages are posted to no address, not to {PUBLIC_URL}."]
    line.sim.webhook = PUBLIC_URL
    assert await problems() == ["A webhook that fails is not retried, and its message is lost."]
    await line.channel.register_webhook(PUBLIC_URL)
    assert line.sim.webhook == f"{PUBLIC_URL}#rc=5&rp=ct,rt,5xx"
    assert await problems() == []


@pytest.mark.parametrize(
    ("settings", "said"),
    [({"auth_token": "old"}, "20003"), ({"from_": "+15550100008"}, "no sender")],
)
async def test_the_doctor_names_a_wrong_token_or_sender(connect, settings, said):
    line = await connect()
    async with (channel := line.channel.copy_with(**settings)).connect():
        *_, last = await channel.diagnose()
    assert said in last.summary
    assert last.fix


async def test_a_webhook_whose_signatures_would_be_refused_is_not_set(connect):
    line = await connect()
    with pytest.raises(ConfigError, match="Set TWILIO_WEBHOOK_URL"):
        await line.channel.register_webhook("https://new.example/webhooks/twilio")
    assert line.sim.webhook == ""


async def test_the_sender_is_read_at_start_up(monkeypatch):
    channel = Twilio(
        account_sid="AC1", auth_token="t", webhook_url=PUBLIC_URL, api_url="http://127.0.0.1:9"
    )
    monkeypatch.setenv("TWILIO_FROM", "My shop")
    with pytest.raises(ConfigError, match="TWILIO_FROM must be a sender"):
        await channel.connect().__aenter__()
    monkeypatch.setenv("TWILIO_FROM", "whatsapp:+1 (555) 010-0009")
    async with channel.connect():
        assert (channel.platform, channel.account_id()) == ("whatsapp", WHATSAPP)
        assert channel.limits.window == 24 * 3600
