from channels_core.testing import simulate


async def check(page):
    code = await page.run()

    async def agent(turn):
        await turn.call_tool("refund", order_id="A-1001")

    async with simulate(code.bot, agent=agent) as simulation:
        _, card = await simulation["whatsapp"].say("Refund A-1001")
        assert card.chat == "C0123ABCD"
        assert "from Ana (+15550100001):" in card.text
        sent = await simulation["slack"].tap("Approve")
        assert "Your refund is on its way." in [each.text for each in sent]
