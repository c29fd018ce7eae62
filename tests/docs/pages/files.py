from channels_core import File
from channels_core.testing import USER, ScriptedModel, use_tool
from tests.docs.support import on_phones


async def speech_to_text(data, media_type):
    assert media_type.startswith("audio/ogg")
    return "Where is my order?"


async def text_to_speech(text, format):
    return b"OggS" + text.encode()


async def check(page):
    code = await page.run(speech_to_text=speech_to_text, text_to_speech=text_to_speech)
    model, receipt = ScriptedModel("Order A-1029 has shipped.", "Thanks."), File(b"Paid", "a.txt")
    async with on_phones(code.bot, agent=model) as simulation:
        note, _ = await simulation["whatsapp"].say(file=File(b"OggS", "voice.ogg"))
        assert note.file.data == b"OggSOrder A-1029 has shipped."
        assert page.shows(simulation.transcript)

        await simulation["whatsapp"].say(file=receipt)
        kept = await code.newest_file(f"whatsapp:+{USER}")
        assert kept == receipt
        model.steps += [use_tool("check_receipt", file_id=kept.id), "It is fine."]
        await simulation["whatsapp"].say("Is it fine?")
        assert model.read[-1] == "a.txt has 4 bytes."
    assert code.photo("oak").url == "https://cdn.shop.example/oak.jpg"
