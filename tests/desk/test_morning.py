"""What a receptionist meets in a morning: searching, answering, and reading what happened."""

import csv
import io
from datetime import timedelta

import pytest

from channels_core import Actor, File
from channels_core.errors import BadRequest
from tests.desk.support import BEA, CAIO, TELEGRAM, WHATSAPP, Client, app_of, by_header, clinic
from tests.helpers import PNG, texts


async def waiting(run, channel="telegram"):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    await sim[channel].say("person")
    (line,) = await bot.conversations.list()
    return sim, bot, line


async def test_search_finds_numbers_however_they_are_written_and_files_and_notes(run, database):
    sim = await run(bot := clinic())
    phone, user = sim["whatsapp"], "553187654321"
    await phone.say("CPF 123.456.789-09, CEP 01310-100, tel (21) 3456-7890", user=user)
    await phone.say("CNPJ 11222333000181", user=user, file=File(b"%PDF", "raio_000731.pdf"))
    await sim["telegram"].say("123 and 456")
    assert await bot.conversations.list(search="needles") == []
    await bot.conversations.note(f"whatsapp:+{user}", "Afraid of needles", by=BEA)

    written = ("123.456.789-09", "12345678909", "01310-100", "01310100", "(21) 3456-7890")
    otherwise = ("3456-7890", "11.222.333/0001-81", "cpf 123 456 789 09", "(31) 98765-4321")
    for query in (*written, *otherwise, "8765-4321", "raio_000731.pdf", "000731", "needles"):
        found = await bot.conversations.list(search=query)
        assert [each.chat.channel for each in found] == ["whatsapp"], query


async def test_search_finds_a_visitor_by_the_name_that_the_desk_shows(run):
    sim = await run(bot := clinic())
    for id in ("browser:0162c4e9", "browser:77aa00ff"):
        await sim.settle(bot.runs.start("hi", actor=Actor(id)))
    for query in ("Visitor C4E9", "Visitante C4E9", "c4e9"):
        found = await bot.conversations.list(search=query)
        assert [each.person for each in found] == ["browser:0162c4e9"], query


async def test_a_members_address_names_its_channel(run):
    await run(bot := clinic())
    with pytest.raises(BadRequest, match="channel:id"):
        await bot.staff.invite("Bea", address="+15550100")


async def test_a_person_waits_until_a_reply_reaches_them(run, database):
    sim, bot, line = await waiting(run)
    bea = Client(sim, "Bea")
    await sim.advance(timedelta(minutes=10))
    sim["telegram"].platform.fail("blocked")
    await sim.settle(bea.reply(line.id, "Come at two."))

    since = (await bot.conversations.summary(line.id)).waiting_since
    assert abs(since - line.waiting_since) < timedelta(minutes=1)
    reached = (await bea.get(f"/conversations/{line.id}"))["exchanges"][-1]["reached"]
    assert reached["reason"].startswith("This person has blocked the bot")
    assert (await bot.usage()).staff_response_seconds is None

    await sim.settle(bea.post(f"/conversations/{line.id}/letters/{reached['letters'][0]}"))
    assert await bot.conversations.list(waiting=True) == []


async def test_what_staff_type_goes_as_they_typed_it(run, channel):
    sim, _, line = await waiting(run, channel)
    typed = "# 12 sala\n*hoje* às 2_3, *_sem_ falta*\n\n1. a\n1. b <c> \\ &amp;"
    assert texts(await sim.settle(Client(sim, "Bea").reply(line.id, typed))) == [typed]


async def test_the_overview_has_staffs_response_time_and_no_cost_without_a_model(run, database):
    sim, bot, line = await waiting(run)
    await sim.advance(timedelta(minutes=10))
    await bot.conversations.reply(line.id, "Hello", by=BEA)
    await bot.conversations.reply(line.id, "How can I help?", by=BEA)

    totals = await bot.usage()
    assert totals.slow_response_seconds < 600 <= totals.staff_response_seconds
    figures = (await Client(sim, "Caio,owner").get("/overview"))["figures"]
    assert " min" in figures
    assert "$0.00" not in figures


async def test_staff_read_no_note_that_is_meant_for_the_model(run):
    sim, bot, line = await waiting(run)
    owner, path = Client(sim, "Caio,owner"), f"/conversations/{line.id}"
    await sim["telegram"].say("My tooth", file=PNG)
    await sim["telegram"].say("Anyone?", sent_at=sim.now - timedelta(hours=1))
    await owner.reply(line.id, "# 12")
    await bot.conversations.reply(line.id, File(b"%PDF", "map.pdf"), by=CAIO)

    sheet = await (await owner.request("GET", f"{path}/export.csv")).text("utf-8-sig")
    assert [row[1:] for row in csv.reader(io.StringIO(sheet))][-4:] == [
        ["Customer", "My tooth", "image.jpg"],
        ["Customer", "Anyone?", ""],
        ["Caio", "# 12", ""],
        ["Caio", "", "map.pdf"],
    ]
    assert "Sent earlier" not in repr(await owner.get(path))


async def test_a_revoked_member_no_longer_answers(run, database):
    sim, bot, _ = await waiting(run)
    await sim["whatsapp"].say("person")
    await bot.staff.invite("Bea")
    await bot.conversations.take(TELEGRAM, by=BEA)
    await bot.conversations.take(WHATSAPP, by=CAIO)
    await bot.staff.revoke("Bea")
    assert [each.taken_by for each in await bot.conversations.list()] == [None, CAIO]


@pytest.mark.parametrize(
    ("asked", "label"),
    [("pt-BR,pt;q=0.9", "Conversas"), ("de,es;q=0.8", "Conversaciones"), ("de", "Conversations")],
)
async def test_the_desk_speaks_the_browsers_language(run, asked, label):
    sim, *_ = await waiting(run)
    overview = await Client(sim, "Caio,owner", accept_language=asked).get("/overview")
    assert f">{label}<" in overview["figures"]
