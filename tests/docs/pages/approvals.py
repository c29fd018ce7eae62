from channels_core.testing import USER, ScriptedModel, use_tool
from tests.docs.support import on_phones
from tests.helpers import OTHER, texts


async def check(page, capsys):
    code = await page.run()
    await refunds_wait_for_a_yes(page, code)
    await a_manager_decides_large_credits(page, code)
    await a_question_gets_its_answer(page, code)
    await staff_take_over_and_hand_back(page, code, capsys)


async def refunds_wait_for_a_yes(page, code):
    model = ScriptedModel(*(use_tool("refund", order_id=id) for id in ("A1", "B2", "A1")), "No.")
    async with on_phones(code.bot, agent=model) as simulation:
        phone = simulation["telegram"]
        assert texts(await phone.say("Refund A1")) == ["Refund order A1?"]
        assert code.refunded == set()
        assert texts(await phone.tap("Approve")) == ["Order A1 is refunded."]
        assert page.shows(simulation.transcript)

        await phone.say("Refund B2")
        (proposal,) = await code.bot.proposals.open()
        await code.approve_all_refunds("manager")
        assert texts(await simulation.settle()) == ["Order B2 is refunded."]
        assert (await code.bot.proposals.get(proposal.id)).decided_by == "manager"

        await phone.say("Refund A1 again")
        assert "Order A1 is already refunded." in model.read[-1]
    assert "ask" in model.offered[0]


async def a_manager_decides_large_credits(page, code):
    async with on_phones(code.bot, agent=ScriptedModel(use_tool("credit", amount=500))) as sim:
        waiting, card = await sim["telegram"].say("A credit, please")
        (proposal,) = await code.bot.proposals.open()
        receipt, outcome = await sim["telegram"].tap("Approve", on=card)
    assert (waiting.chat, outcome.chat) == (USER, USER)
    assert (card.chat, receipt.chat) == (OTHER, OTHER)
    people = ["customer"] * 2 + ["manager"] * 3 + ["customer"]
    lines = [line.replace("telegram", who, 1) for line, who in zip(sim.log, people, strict=True)]
    assert page.shows("\n".join(lines).replace(proposal.id, "thp7gccp"))


async def a_question_gets_its_answer(page, code):
    async with on_phones(code.bot, agent=code.sizing) as simulation:
        (question,) = await simulation["whatsapp"].say("A shirt, please")
        assert [option.label for option in question.options] == ["S", "M", "L"]
        assert texts(await simulation["whatsapp"].tap("M")) == ["Size M it is."]
        assert page.shows(simulation.transcript)


async def staff_take_over_and_hand_back(page, code, capsys):
    model = ScriptedModel(use_tool("talk_to_a_person", reason="A complaint"), "I am back.")
    async with on_phones(code.bot, agent=model) as simulation:
        phone = simulation["telegram"]
        await phone.say("A person, please")
        assert await phone.say("Anyone?") == []
        printed = capsys.readouterr().out
        conversation = printed.split()[0]
        assert printed == f"{conversation} A complaint\n{conversation} Anyone?\n"

        await code.staff_reply(conversation, "All sorted.", finished=True)
        assert texts(await simulation.settle()) == ["All sorted."]
        assert texts(await phone.say("Thanks")) == ["I am back."]
        assert page.shows(simulation.transcript)
