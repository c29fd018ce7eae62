from tests.docs.support import on_phones


async def check(page):
    code = await page.run()
    assert "A-1029" in code.html
    assert code.document.startswith(b"%PDF")

    ticket = code.Ticket(holder="<Ana>", seat="12A")
    html = code.images.html(ticket)
    assert '<h1>Seat 12A</h1><p class="note">&lt;Ana&gt;</p>' in html
    assert "#7c3aed" in html
    async with on_phones(code.bot, agent=lambda turn: turn.emit_ui(ticket)) as simulation:
        (sent,) = await simulation["whatsapp"].say("My ticket?")
    assert sent.file.data.startswith(b"\x89PNG")
    assert page.shows(simulation.transcript)
