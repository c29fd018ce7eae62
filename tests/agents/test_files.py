import base64
import io
import random
import subprocess
import sys
from dataclasses import replace

import pillow_heif
import pytest
from fastapi import Response
from PIL import ExifTags, Image

from channels_core import Attachment, File
from channels_core.agents import AgUiAgent, HttpAgent
from channels_core.testing import ScriptedModel
from tests.agents.documents import archive, docx, opened, pdf, saved, xlsx
from tests.agents.providers import Call, Reply, error, events
from tests.helpers import ANA, PNG, make_bot, texts

UNTYPED = "application/octet-stream"
TABLE = "nome;cidade\nJoão;São Paulo\n"


async def send(bot, *files, actor=ANA):
    """Each file is its data and media type. Gives the answer's text."""
    attachments = [Attachment("document", kind, name="it", data=data) for data, kind in files]
    started = await bot.runs.start("Look", actor=actor, attachments=attachments)
    return (await bot.runs.answer(started)).text


@pytest.fixture
async def seen(run):
    """Sends a file, and gives what the model got of it."""
    await run(bot := make_bot(model := ScriptedModel("Read."), channels=[]))

    async def seen(data, media_type=UNTYPED):
        assert await send(bot, (data, media_type)) == "Read."
        ((_, content),) = model.read
        return content

    return seen


@pytest.mark.parametrize(
    ("text", "encoding", "media_type"),
    [
        (TABLE, "cp1252", "text/csv"),
        (TABLE, "utf-16", "application/vnd.ms-excel"),
        (TABLE, "utf-16-le", UNTYPED),
        (TABLE, "utf-8-sig", UNTYPED),
        ("имя;город\nИван;Москва\n", "cp1251", "text/csv"),
        ("# Olá\n\nA PDF begins with %PDF-1.7.", "utf-8", UNTYPED),
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>João</a>', "latin-1", "application/xml"),
    ],
)
async def test_text_is_read_whatever_its_encoding_and_type(seen, text, encoding, media_type):
    assert await seen(text.encode(encoding), media_type) == f"[The attached file it says:]\n{text}"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (docx("Olá, João"), "Olá, João"),
        (xlsx(["nome", "total"], ["João", "12"]), "| João | 12 |"),
        (rb"{\rtf1\ansi Jo\'e3o}", "João"),
    ],
    ids=["docx", "xlsx", "rtf"],
)
async def test_documents_and_sheets_are_read(seen, data, words):
    assert words in await seen(data)


async def test_a_sheet_is_read_on_each_channel_and_the_turn_keeps_its_bytes(run, channel):
    bot, sheet, kept = make_bot(model := ScriptedModel("Read.")), xlsx(["a"], ["João"]), []
    bot.before_turn(lambda turn: kept.extend(each.data for each in turn.attachments))
    phone = (await run(bot))[channel]
    assert texts(await phone.say("Look", file=File(sheet, "a.xlsx"))) == ["Read."]
    assert "João" in model.read[0][1]
    assert kept == [sheet]


@pytest.mark.parametrize(
    ("data", "media_type"),
    [(pdf("Hi"), "application/pdf"), (PNG.data, "image/png")],
    ids=["pdf", "png"],
)
async def test_an_untyped_pdf_or_small_picture_goes_as_it_is(seen, data, media_type):
    content = await seen(data)
    assert (content.data, content.media_type) == (data, media_type)


@pytest.mark.parametrize("data", [b"x" * 30_000, docx("x" * 29_999)], ids=["text", "docx"])
async def test_a_cut_is_announced(seen, data):
    assert (await seen(data)).endswith("[Cut: this is the first 20000 of 30000 characters.]")


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: docx("a", paragraphs=1_000_000), "too large once unpacked"),
        (lambda: saved(Image.new("1", (16_000, 16_000)), "PNG"), "too large once unpacked"),
        (lambda: archive({"a.bin": "a"}), "of a kind that can't be read"),
        (lambda: docx("a")[:300], "damaged"),
    ],
    ids=["zip bomb", "pixel bomb", "archive", "half a file"],
)
async def test_the_model_is_told_why_a_file_is_not_read(seen, make, why):
    assert why in await seen(make())


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits a process's memory.")
async def test_a_file_within_the_readers_own_limits_cannot_take_a_gigabyte(seen):
    assert "too large once unpacked" in await seen(rb"{\rtf1 " + rb"a\par " * 3_000_000 + b"}")


@pytest.mark.parametrize(("size", "upright"), [((4000, 1000), (500, 2000)), ((40, 10), (10, 40))])
async def test_a_photo_is_turned_upright_and_scaled_down(seen, size, upright):
    photo, exif = Image.new("RGB", size, "white"), Image.Exif()
    photo.paste("black", (0, 0, size[0] // 2, size[1]))
    exif[ExifTags.Base.Orientation] = 6  # Its left side is the top.
    picture = opened((await seen(saved(photo, "JPEG", exif=exif), "image/jpeg")).data)
    assert picture.size == upright
    assert picture.convert("L").getpixel((5, 5)) < 30
    assert not picture.getexif()


async def test_a_photo_of_108_megapixels_is_no_bomb(seen):
    content = await seen(saved(Image.new("L", (12_000, 9_000)), "JPEG"))
    assert opened(content.data).size == (2000, 1500)


async def test_a_heavy_picture_comes_under_anthropics_limit(seen):
    noise = Image.frombytes("RGB", (2000, 2000), random.Random(1).randbytes(12_000_000))
    content = await seen(saved(noise, "PNG", compress_level=0), "image/png")
    assert len(base64.b64encode(content.data)) < 5_000_000


@pytest.mark.parametrize(
    ("mode", "colour", "shade"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 128 * 256, 128)]
)
async def test_a_scaled_picture_keeps_its_look(seen, mode, colour, shade):
    content = await seen(saved(Image.new(mode, (3000, 30), colour), "PNG"))
    assert opened(content.data).convert("L").getpixel((9, 9)) == shade


async def test_heic_is_read(seen):
    pillow_heif.from_pillow(Image.new("RGB", (64, 32), "red")).save(heic := io.BytesIO())
    picture = opened((await seen(heic.getvalue())).data)
    assert (picture.format, picture.size) == ("JPEG", (64, 32))


async def test_the_model_is_asked_again_without_a_refused_file(run, provider, agent):
    provider.script = [error(400, "invalid_request_error"), Reply(Call("hours")), Reply("At 9.")]
    bot = make_bot(agent, channels=[])
    bot.tool(name="hours")(lambda: "9 to 5")
    await run(bot)
    invoice = pdf("The total of this invoice is 42 dollars.")
    assert await send(bot, (PNG.data, "image/png"), (invoice, "application/pdf")) == "At 9."
    picture = base64.b64encode(PNG.data).decode()
    assert [picture in provider.sent(number) for number in range(3)] == [True, False, False]
    assert all(each in provider.sent() for each in ("Look", "can't open it", "is 42 dollars"))


async def test_a_files_text_goes_too_if_the_request_is_still_refused(run, provider, agent):
    provider.script = [error(400), error(400), Reply("Sorry, too long.")]
    await run(bot := make_bot(agent, channels=[]))
    assert await send(bot, (PNG.data, "image/png"), (b"a,b,c", "text/csv")) == "Sorry, too long."
    assert ["a,b,c" in provider.sent(number) for number in range(3)] == [True, True, False]


@pytest.mark.parametrize(
    "refusal",
    [lambda: Response(status_code=413), lambda: events({"type": "RUN_ERROR", "message": "No."})],
    ids=["status", "event"],
)
async def test_a_remote_agent_is_asked_again_without_a_refused_file(run, endpoint, refusal):
    contents = []

    async def handle(request):
        contents.append((await request.json())["messages"][-1]["content"])
        text = {"type": "TEXT_MESSAGE_CHUNK", "messageId": "m", "delta": "Fine."}
        return refusal() if len(contents) == 1 else events(text, {"type": "RUN_FINISHED"})

    await run(bot := make_bot(AgUiAgent(await endpoint(handle)), channels=[]))
    assert await send(bot, (bytes(99), "video/mp4"), (docx("Olá"), UNTYPED)) == "Fine."
    assert [part["type"] for part in contents[0]] == ["text", "video"]
    assert all(each in contents[1] for each in ("Look", "can't open it", "Olá"))


async def test_an_endpoint_of_ones_own_gets_the_file_as_it_came(run, endpoint):
    async def handle(request):
        (attachment,) = (await request.json())["attachments"]
        return Response(f'{{"text": "{attachment["data"]}"}}', media_type="application/json")

    await run(bot := make_bot(HttpAgent(await endpoint(handle)), channels=[]))
    assert base64.b64decode(await send(bot, (data := docx("Olá"), UNTYPED))) == data


def test_no_reader_is_imported_before_a_file_comes():
    program = """
import sys
import channels_core.agents.model, channels_core.agents.vercel
print(sorted({"anydoc", "chardet", "PIL", "pillow_heif"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("text", "encoding", "known"),
    [
        ("name,qty\r\nMuñoz,2\r\nPeña,3\r\n", "cp1252", {}),
        ("item,price\r\nMug,£5\r\nCap,£12\r\n", "cp1252", {}),
        ('item,size\r\nPipe,½" – 90°\r\n', "cp1252", {"phone": "12025550143"}),
        ("nome\nAÇÚCAR;PÃO\n", "cp1252", {"language": "pt-BR"}),
        (TABLE, "mac_roman", {"phone": "5531988880001"}),
        (TABLE, "cp850", {}),
        ("imię;miasto\nMichał;Łódź\n", "cp1250", {"language": "pl"}),
    ],
)
async def test_a_short_file_is_read_by_its_senders_language(run, text, encoding, known):
    await run(bot := make_bot(model := ScriptedModel("Read."), channels=[]))
    await send(bot, (text.encode(encoding), "text/csv"), actor=replace(ANA, **known))
    ((_, content),) = model.read
    assert content.endswith(text)
