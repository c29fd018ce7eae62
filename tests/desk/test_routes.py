"""Who gets in to the desk, and what they can reach."""

import csv
import io
from datetime import timedelta

from channels_core import File
from channels_core.surfaces import anonymous_browser, desk_router
from channels_telegram import Telegram
from tests.desk.support import TELEGRAM, WHATSAPP, Client, app_of, by_header, clinic
from tests.helpers import OTHER, texts

OWNERS = ("/overview", "/campaigns", "/scheduled", "/undelivered")


async def test_an_invitation_works_once_and_revoking_ends_its_session(run, database):
    sim = await run(bot := clinic(), app=app_of(bot))
    bea, other = Client(sim), Client(sim)
    link = await bot.staff.invite("Bea Lima")
    as_session = Client(sim, cookie=f"agent_channels_desk={link.rpartition('/')[2]}")
    assert await bea.status("/me") == await as_session.status("/me") == 401

    cookie = (await bea.join(link)).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert (await other.join(link)).status == 403
    assert (await bea.get("/me"))["name"] == "Bea Lima"

    unused = await bot.staff.invite("Bea Lima", owner=True)
    assert (await bea.get("/me"))["owner"]
    await bot.staff.revoke("bea lima")
    assert await bea.status("/me") == 401
    assert (await other.join(unused)).status == 403


async def test_invitations_and_sessions_expire(run):
    sim = await run(bot := clinic(), app=app_of(bot))
    bea, late = Client(sim), await bot.staff.invite("Caio")
    await bea.join(await bot.staff.invite("Bea"))
    sim.advance(timedelta(hours=25))
    assert (await Client(sim).join(late)).status == 403
    assert await bea.status("/me") == 200
    sim.advance(timedelta(days=30))
    assert await bea.status("/me") == 401


async def test_every_route_needs_a_member_of_staff(run):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    routes = [each for each in desk_router(bot, staff=by_header).routes if "/api/" in each.path]
    assert len(routes) > 10
    for route in routes:
        path = route.path.removeprefix("/desk/api").format(id=1, letter=1, format="csv")
        for method in route.methods:
            assert (await Client(sim).request(method, path, json={})).status == 401, path


async def test_a_visitor_is_never_staff(run):
    sim = await run(bot := clinic(), app=app_of(bot, anonymous_browser))
    assert await Client(sim).status("/conversations") == 403


async def test_another_site_can_neither_ask_nor_frame(run):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    await sim["telegram"].say("hi")
    id = (await bot.conversations.get(TELEGRAM)).id
    for site in ("cross-site", "same-site"):
        assert (await Client(sim, "Bea", sec_fetch_site=site).reply(id, "Hi")).status == 403
    form = await Client(sim, "Bea").request("POST", f"/conversations/{id}/take", data="{}")
    assert form.status == 415
    async with sim.http.get(f"{sim.url}/desk") as page:
        assert "frame-ancestors 'self'" in page.headers["content-security-policy"]
    assert not (await bot.conversations.get(id)).paused


async def test_staff_reach_only_their_own_business(run, database, monkeypatch):
    monkeypatch.setenv("AGENT_CHANNELS_KEY", "a long and random string")
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    oak = await bot.tenants.put("oak", channels=[Telegram(token="1:a", webhook_secret="s")])
    sim["oak/telegram"].platform.fail("refused")
    await sim["oak/telegram"].say("refund")
    await sim["oak/telegram"].say("person")
    id, (proposal,) = (await oak.conversations.get(TELEGRAM)).id, await oak.proposals.open()
    (letter,) = await oak.dead_letters.list()
    theirs = Client(sim, "Bea,owner,manager", x_tenant="oak")
    assert len((await theirs.get("/conversations", search="refund"))["conversations"]) == 1

    for tenant in ({}, {"x_tenant": "walnut"}):
        other = Client(sim, "Caio,owner,manager", **tenant)
        news = await other.get("/news")
        assert (news["waiting"], news["approvals"]) == (0, [])
        assert (await other.get("/conversations"))["conversations"] == []
        assert (await other.get("/conversations", search="refund"))["conversations"] == []
        assert (await other.get("/undelivered"))["rows"] == []
        for path in ("", "/export.json", "/templates"):
            assert await other.status(f"/conversations/{id}{path}") == 404
        for path in ("take", "resume", "erase", f"letters/{letter.id}"):
            assert (await other.post(f"/conversations/{id}/{path}")).status == 404
        assert (await other.reply(id, "Hi")).status == 404
        assert (await other.post(f"/approvals/{proposal.id}", approved=True)).status == 404
        assert await other.status(f"/approvals/{proposal.id}") == 404
        assert (await other.post(f"/undelivered/{letter.id}", retry=False)).status == 404


async def test_a_reply_shows_how_far_it_came_and_why_it_failed(run, database):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    phone, bea = sim["whatsapp"], Client(sim, "Bea")
    await phone.say("hi")
    id = (await bot.conversations.get(WHATSAPP)).id

    async def last():
        return (await bea.get(f"/conversations/{id}"))["exchanges"][-1]

    phone.platform.fail("refused")
    await sim.settle(bea.reply(id, "Come at two."))
    failed = (await last())["reached"]
    assert failed["status"] == "failed"
    assert (await bea.get("/conversations"))["conversations"][0]["undelivered"] == 1
    assert failed["reason"].startswith("The messaging service refused it.")

    (sent,) = await sim.settle(bea.post(f"/conversations/{id}/letters/{failed['letters'][0]}"))
    await phone.deliver(phone.platform.status(sent, "read"))
    assert (await last())["reached"]["status"] == "read"
    assert (await last())["by"] == "Bea"


async def test_a_reply_that_is_posted_twice_is_sent_once(run):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    await sim["telegram"].say("hi")
    id = (await bot.conversations.get(TELEGRAM)).id
    for _ in range(2):
        assert (await Client(sim, "Bea").reply(id, "Hello", "same-key")).status == 204
    assert texts(await sim.settle()) == ["Hello"]


async def test_only_an_owner_exports_and_a_sheet_runs_no_formula(run):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    await sim["telegram"].say("=1+1")
    path = f"/conversations/{(await bot.conversations.get(TELEGRAM)).id}"
    bea, owner = Client(sim, "Bea"), Client(sim, "Caio,owner")
    assert (await bea.post(f"{path}/erase")).status == 403
    assert await bea.status(f"{path}/export.csv") == 403

    sheet = await (await owner.request("GET", f"{path}/export.csv")).text("utf-8-sig")
    said = [row[1:] for row in csv.reader(io.StringIO(sheet))]
    assert said[1:] == [["Customer", "'=1+1", ""], ["Bot", "You said =1+1", ""]]
    await owner.post(f"{path}/erase")
    assert await owner.status(path) == 404
    assert await owner.status("/conversations/whatsapp:no-number") == 404


async def test_the_owner_sees_figures_campaigns_and_what_is_scheduled(run, database):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    await sim["telegram"].say("hi")
    await sim["telegram"].say("person", user=OTHER)
    await sim.settle(bot.broadcast("spring", [(TELEGRAM, "News")]))
    await bot.send(TELEGRAM, "Tomorrow at two", at=sim.now + timedelta(days=1), key="visit")
    owner = Client(sim, "Caio,owner")
    assert [await Client(sim, "Bea").status(each) for each in OWNERS] == [403] * 4

    assert "50%" in (await owner.get("/overview"))["figures"]
    (campaign,) = (await owner.get("/campaigns"))["rows"]
    assert (campaign["name"], campaign["counts"]["sent"]) == ("spring", 1)
    (timer,) = (await owner.get("/scheduled"))["rows"]
    assert (timer["name"], timer["text"]) == ("Ana", "Tomorrow at two")
    await owner.post(f"/conversations/{timer['conversation']}/unsend", key="visit")
    assert await bot.scheduled() == []


async def test_a_customers_file_is_never_served_as_a_page(run):
    sim = await run(bot := clinic(), app=app_of(bot, by_header))
    await sim["telegram"].say("person")
    await sim["telegram"].say(file=File(b"<script>alert(1)</script>", "x.html"))
    (file,) = await bot.files.list(TELEGRAM)

    response = await Client(sim, "Bea").request("GET", f"/files/{file.id}")
    assert await response.text() == "<script>alert(1)</script>"
    assert response.content_type == "application/octet-stream"
    assert response.headers["content-disposition"].startswith("attachment")
    assert await Client(sim, "Bea", x_tenant="oak").status(f"/files/{file.id}") == 404
