"""What an earlier release stored must open whole. Never regenerate a dump: add a migration."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from channels_core import DataTable
from channels_core.testing import USER, simulate
from tests.helpers import ANA, OTHER, PNG, make_bot, texts


def shop():
    async def agent(turn):
        if turn.text == "refund":
            await turn.emit_ui(DataTable.from_rows([{"order": "A-1"}]))
            return await turn.call_tool("refund", order="A-1") and None
        return f"You said {turn.text}"

    bot = make_bot(agent)

    @bot.action(confirm="Refund {order}?")
    def refund(order: str) -> str:
        return f"Refunded {order}."

    return bot


async def test_version_1_opens_with_its_history_proposal_queues_and_dead_letter(tmp_path):
    with closing(sqlite3.connect(tmp_path / "bot.db")) as raw:
        raw.executescript(Path(__file__).with_name("version_1.sql").read_text())
        ((written_at,),) = raw.execute("SELECT max(at) FROM inbox")
    (bot := shop()).runtime.skew = written_at - time.time()
    async with simulate(bot, database=f"sqlite:///{tmp_path}/bot.db") as sim:
        await sim.settle()
        assert {(each.chat, each.text, each.file and each.file.data) for each in sim.sent} == {
            (OTHER, "Unsent", PNG.data),
            (USER, "You said waiting", None),
        }
        entries = await bot.conversations.history(f"telegram:{USER}")
        assert [each.role for each in entries] == ["user", *["assistant"] * 2, "tool", "assistant"]
        assert bot.catalog.restore(entries[1].component).rows == [{"order": "A-1"}]
        (proposal,) = await bot.proposals.open()
        assert texts(await sim.settle(bot.proposals.approve(proposal.id))) == ["Refunded A-1."]
        (letter,) = await bot.dead_letters.list()
        assert texts(await sim.settle(bot.dead_letters.retry(letter.id))) == ["You said refused"]
        assert texts((await bot.runs.thread("t", actor=ANA)).entries) == ["hi", "You said hi"]
