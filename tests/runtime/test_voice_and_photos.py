import asyncio
import io

import pytest
from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from PIL import Image as Pillow

from channels_core import Bounds, Card, File, Image, Question
from channels_core.errors import ConfigError
from channels_core.testing import serve
from tests.agents.providers import Call, Reply, each_provider, serving
from tests.helpers import PNG, make_bot, texts

NOTE = File(b"OggS a question", "voice.ogg")


@pytest.fixture
async def provider(request, monkeypatch):
    async with serving(request.param(), monkeypatch) as provider:
        yield provider


def speaking(agent, **options):
    """A bot whose voice notes hold their own words."""
    bot = make_bot((lambda turn: agent) if isinstance(agent, str) else agent, **options)
    bot.transcriber(lambda voice: "Where is my order?")
    bot.synthesizer(lambda text: File(b"OggS" + text.encode(), "answer.opus"))
    return bot


def words(sent):
    return sent.file.data.removeprefix(b"OggS").decode()


async def test_a_voice_note_gets_one_voice_note_and_text_gets_text(run, channel):
    sim = await run(speaking("It has **shipped**.\n\n1. Wait\n2. Sign"))
    (sent,) = await sim[channel].say(file=NOTE)
    assert (words(sent), sent.text) == ("It has shipped.\n1. Wait\n2. Sign", "")
    (call,) = [each for each in sim[channel].platform.requests if each.sent]
    as_voice = call.params.get("audio", {}).get("voice")
    assert as_voice or call.method in ("sendVoice", "sendWhatsAppAudio")
    (typed,) = await sim[channel].say("And now?")
    assert typed.file is None


@pytest.mark.parametrize(
    ("answer", "spoken", "written"),
    [
        ("Track it at https://x.example/a", "Track it at", "https://x.example/a"),
        ("See [the map](https://x.example/m).", "See the map.", "https://x.example/m"),
        ("Use `save ten`.", "Use save ten.", "save ten"),
        ("Order A-1029 is ready.", "Order A-1029 is ready.", "A-1029"),
        ("The code is 482913.", "The code is 482913.", "482913"),
        ("PIN: 4821", "PIN: 4821", "4821"),
        ("Ref ab12cd34.", "Ref ab12cd34.", "ab12cd34"),
        ("Use SUMMER.", "Use SUMMER.", "SUMMER"),
        ("Call +1 555 010 0199.", "Call +1 555 010 0199.", "+1 555 010 0199"),
        ("Write to help@x.example.", "Write to help@x.example.", "help@x.example"),
        ("Run this:\n```\nreset --all\n```", "Run this:", "reset --all"),
        ("Prices:\n\n| Item | Price |\n|---|---|\n| Oak | 12 |", "Prices:", "Oak"),
    ],
)
async def test_links_codes_and_tables_follow_as_text(run, answer, spoken, written):
    sim = await run(speaking(answer))
    note, text = await sim["whatsapp"].say(file=NOTE)
    assert words(note) == spoken
    assert written in text.text


async def test_prices_times_and_years_are_only_spoken(run):
    sim = await run(speaking("It costs $1,299.90, takes 3-5 days, and came at 14:30 in 2026."))
    assert len(await sim["whatsapp"].say(file=NOTE)) == 1


async def test_a_question_keeps_its_buttons(run):
    async def agent(turn):
        turn.write("I found two.")
        await turn.ask(Question("Which?", "choice", ("Oak", "Pine")))

    sim = await run(speaking(agent))
    note, question = await sim["whatsapp"].say(file=NOTE)
    assert words(note) == "I found two."
    assert [each.label for each in question.options] == ["Oak", "Pine"]


async def hangs(text):
    await asyncio.Event().wait()


@pytest.mark.parametrize("hook", [lambda text: 1 / 0, lambda text: b"x", lambda text: PNG, hangs])
async def test_the_text_goes_if_the_synthesizer_fails(run, hook):
    bot = speaking("It has shipped.", bounds=Bounds(tool_seconds=0.05))
    bot.synthesizer(hook)
    sim = await run(bot)
    assert [(s.text, s.file) for s in await sim["telegram"].say(file=NOTE)] == [
        ("It has shipped.", None)
    ]


async def test_the_text_goes_if_the_platform_refuses_the_voice_note(run, channel):
    sim = await run(bot := speaking("It has shipped."))
    sim[channel].platform.fail("refused")
    assert texts(await sim[channel].say(file=NOTE)) == ["It has shipped."]
    assert await bot.dead_letters.list() == []


class Host:
    def __init__(self):
        self.asked, self.url, self.app = [], "", FastAPI()
        self.app.add_route("/{name}", self._answer)

    async def _answer(self, request: Request):
        self.asked.append(name := request.path_params["name"])
        if name == "moved":
            return RedirectResponse(request.query_params["to"])
        Pillow.new("RGB", (8, 8), "red").save(webp := io.BytesIO(), "WEBP")
        Pillow.new("I;16", (8, 8), 2**15).save(grey := io.BytesIO(), "PNG")
        files = {"a.png": PNG.data, "a.webp": webp.getvalue(), "page": b"<html>"}
        files["grey.png"] = grey.getvalue()
        return Response(files.get(name), 200 if name in files else 404)


@pytest.fixture
async def hosts():
    listed, other = Host(), Host()
    async with serve(listed.app) as listed.url, serve(other.app) as other.url:
        yield listed, other


async def shows(turn):
    await turn.emit_ui(Image(url=turn.text, alt="The chair"))


async def test_an_image_on_a_listed_host_arrives_as_a_photo(run, hosts, channel):
    listed, _ = hosts
    sim = await run(make_bot(shows, image_hosts=[listed.url]))
    (sent,) = await sim[channel].say(f"{listed.url}/a.png")
    assert (sent.file.data, sent.text) == (PNG.data, "The chair")
    (converted,) = await sim[channel].say(f"{listed.url}/a.webp")
    assert converted.file.media_type == "image/jpeg"


async def test_a_photo_with_sixteen_bits_of_grey_keeps_its_shades(run, hosts):
    listed, _ = hosts
    sim = await run(make_bot(shows, image_hosts=[listed.url]))
    (sent,) = await sim["whatsapp"].say(f"{listed.url}/grey.png")
    assert Pillow.open(io.BytesIO(sent.file.data)).getpixel((4, 4)) == (128, 128, 128)


async def test_an_image_inside_a_card_does_too(run, hosts):
    listed, _ = hosts
    card = Card(title="Oak chair", children=[Image(url=f"{listed.url}/a.png")])
    sim = await run(make_bot(lambda turn: turn.emit_ui(card), image_hosts=[listed.url]))
    assert (await sim["whatsapp"].say("Show me"))[-1].file.data == PNG.data


@pytest.mark.parametrize(
    "address",
    [
        "{other}/a.png",
        "{listed}/moved?to={other}/a.png",
        "{listed}@{bare}/a.png",
        "{listed}/page",
        "{listed}/missing",
    ],
)
async def test_any_other_address_stays_a_link(run, hosts, address):
    listed, other = hosts
    sim = await run(make_bot(shows, image_hosts=[listed.url, other.url.removeprefix("http://")]))
    url = address.format(listed=listed.url, other=other.url, bare=other.url.removeprefix("http://"))
    (sent,) = await sim["whatsapp"].say(url)
    assert sent.file is None
    assert url in sent.text
    assert other.asked == []


@pytest.mark.parametrize("host", ["*.example.com", "example.com/photos", "", "ftp://example.com"])
def test_image_hosts_takes_only_hosts(host):
    with pytest.raises(ConfigError, match="image_hosts"):
        make_bot(image_hosts=[host])


@each_provider
async def test_a_model_answers_a_voice_note_with_a_photo_and_a_voice_note(run, provider, hosts):
    listed, _ = hosts
    bot = make_bot(provider.model, image_hosts=[listed.url])
    bot.transcriber(lambda voice: "Show me the chair")
    bot.synthesizer(lambda text: File(b"OggS" + text.encode(), "answer.ogg"))

    @bot.tool
    def chair() -> Image:
        return Image(url=f"{listed.url}/a.png")

    sim = await run(bot)
    provider.script = [Reply(Call("chair")), Reply("It is oak.")]
    photo, note = await sim["telegram"].say(file=NOTE)
    assert (photo.file.data, words(note)) == (PNG.data, "It is oak.")
    assert "Show me the chair" in provider.sent()
