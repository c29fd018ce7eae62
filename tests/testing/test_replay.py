import json

import pytest

from channels_core.testing import BadFixture, ScriptedModel
from channels_telegram import Telegram
from channels_whatsapp import WhatsApp
from tests.helpers import make_bot, texts

_TELEGRAM = Telegram().simulator()
ONE, TWO = _TELEGRAM.message("one"), _TELEGRAM.message("twö")
BOTH = ["You said one", "You said twö"]


def refunding_bot():
    async def agent(turn):
        await turn.call_tool("refund", order=turn.text)

    bot = make_bot(agent)

    @bot.action(confirm="Refund {order}?")
    async def refund(order: str) -> str:
        """Refund an order."""
        return f"Refunded {order}."

    return bot


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([ONE, TWO], indent=2),
        f"\ufeff{json.dumps(ONE)}\r\n\r\n{json.dumps(TWO, ensure_ascii=False)}\r\n",
        json.dumps({"ok": True, "result": [ONE, TWO]}),
        json.dumps([ONE, ONE, TWO]),
    ],
    ids=["an array", "lines from Windows", "getUpdates", "a redelivery"],
)
def test_each_form_of_file_is_read(replay, tmp_path, content):
    (file := tmp_path / "bodies.json").write_bytes(content.encode())
    assert texts(replay(make_bot(), file)) == BOTH


def test_a_folder_is_read_in_the_order_of_its_numbers(replay, tmp_path):
    (folder := tmp_path / "fixtures").mkdir()
    (folder / "10.JSON").write_text(json.dumps(TWO))
    (folder / "2.json").write_text(json.dumps(ONE))
    (folder / "._2.json").write_bytes(b"\0\5\26\7")
    (folder / "README.md").write_text("Notes")
    assert texts(replay(make_bot(), folder)) == BOTH


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "there are no webhook bodies"),
        (b'{"update_id": 1}\n{"update_id": 2,}', "it is not JSON.* line 2"),
        ("{}".encode("utf-16"), "it is not UTF-8"),
        (b"[" * 100_000, "it is nested too deeply"),
        (b"[1]", "a webhook body is a JSON object, not 1"),
        (b'{"update_id": NaN}', "The body is not JSON"),
        (b'{"hello": 1}', "a body with the keys .'hello'. is not a webhook of any"),
        (b'{"update_id": "%b"}' % (b"1" * 2**22), "A body is over 4194304 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(replay, tmp_path, content, cause):
    (file := tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(BadFixture, match=f"bad.json: {cause}"):
        replay(make_bot(), file)


def test_faults_are_injected_and_the_transcript_is_printed(replay, tmp_path, capsys):
    old = WhatsApp().simulator().message("two")
    old["entry"][0]["changes"][0]["value"]["messages"][0]["timestamp"] = "1600000000"
    (file := tmp_path / "a.json").write_text(json.dumps([ONE, old, {"update_id": 5, "poll": {}}]))
    replay(make_bot(), file, agent=ScriptedModel("First", "Second"), fail=429, restart=True)
    assert capsys.readouterr().out.splitlines() == [
        "telegram > one",
        "telegram < First",
        "(restart)",
        "whatsapp > two",
        "whatsapp < Second",
        "(restart)",
        "telegram > (ignored 'poll')",
    ]


def test_a_file_that_is_named_after_an_account_goes_to_it(replay, tmp_path):
    (file := tmp_path / "sales.jsonl").write_text(json.dumps(ONE))
    (sent,) = replay(make_bot(channels=[Telegram(), Telegram(name="sales")]), file)
    assert sent.channel == "sales"


async def test_a_recorded_decision_finds_this_runs_proposal(run, channel, tmp_path):
    phone = (await run(refunding_bot(), record=tmp_path / "taped"))[channel]
    (older,), (newer,) = await phone.say("A-1"), await phone.say("B-2")
    # Only Telegram says which card a tap was on.
    first, second = (older, newer) if channel == "telegram" else (newer, older)
    live = []
    for card in (first, first, second):
        if card.options:
            live += await phone.tap("Approve", on=card)
        else:
            live += await phone.say(card.text.split('"')[-2])
    assert texts(live[::2]) == [f"Refunded {card.text[7:10]}." for card in (first, second)]
    replayed = await (await run(refunding_bot())).replay(tmp_path / "taped")
    assert texts(replayed[2:]) == texts(live)


def test_what_stops_the_bot_from_starting_is_named(replay, tmp_path):
    (path := tmp_path / "one.json").write_text(json.dumps(ONE))
    with pytest.raises(RuntimeError, match="Can't use the model 'no-such:model'"):
        replay(make_bot("no-such:model"), path)
