import json
import re

from channels_core.testing import simulate
from tests.helpers import GROUP, OTHER, PNG, make_bot, texts

NUMBER = "5511987654321"


async def remembering(turn):
    return f"{turn.text} ({sum(entry.role == 'user' for entry in turn.history)})"


async def test_a_recording_hides_people_and_replays_as_it_was(channel, tmp_path):
    taped = tmp_path / "taped"
    person = {"user": NUMBER, "name": "Zélia Okonkwo"}
    async with simulate(make_bot(remembering), record=taped) as simulation:
        phone = simulation[channel]
        live = await phone.say("Order A-1001 cost 49.90 on 2026-01-02", **person)
        live += await phone.say("Someone else", user=OTHER)
    async with simulate(make_bot(remembering), record=taped) as simulation:
        for _ in range(10):  # A new simulator begins its ids anew.
            simulation[channel].platform.message()
        await simulation[channel].say("I am Zélia: +55 11 98765-4321, zelia@mail.example", **person)

    text = (file := taped / f"{channel}.jsonl").read_text()
    hidden = (NUMBER, OTHER, "98765", "Zélia", "Okonkwo", "zelia", *phone.platform.secrets)
    assert [each for each in hidden if each in text] == []
    assert file.stat().st_mode & 0o077 == (taped / ".key").stat().st_mode & 0o077 == 0
    assert (taped / ".gitignore").read_text().split() == [".key"]

    async with simulate(make_bot(remembering)) as simulation:
        first, other, last = await simulation.replay(taped)
    assert texts([first, other]) == texts(live)
    assert first.chat == last.chat != other.chat
    name, number = re.fullmatch(r"I am (\w{5}): \+([\d -]+), \S+ \(1\)", last.text).groups()
    assert f'"{name} ' in text
    assert re.sub(r"\D", "", number) == first.chat


async def test_places_cards_and_fields_that_nobody_has_seen_are_hidden(run, tmp_path):
    phone = (await run(make_bot(), record=tmp_path))["telegram"]
    body = phone.platform.message("see this", file=PNG, user="7527593")
    body["message"] |= {
        "location": {"latitude": 38.7223, "longitude": -9.1393},
        "contact": {"phone_number": "+351912345678", "first_name": "Rui", "user_id": 424242},
        "novelty": {"nickname": "Ruizinho", "access_token": "hunter2", "lines": ["Rua Augusta"]},
        "response_json": json.dumps({"flow_token": "hunter2", "street": "Augusta", "ok": True}),
        "caption_entities": [
            {"type": "text_link", "offset": 4, "length": 4, "url": "https://example.com/a"}
        ],
    }
    await phone.deliver(body)
    text = (tmp_path / "telegram.jsonl").read_text()
    hidden = ("7527593", "38.7", "9.13", "912345678", '"Rui', "424242", "token", "Augusta")
    assert [each for each in hidden if each in text] == []
    kept = json.loads(text)["message"]
    assert list(json.loads(kept["response_json"])) == ["street", "ok"]
    for key in ("caption", "caption_entities", "date"):
        assert kept[key] == body["message"][key]


async def test_a_mention_in_a_telegram_group_still_calls_the_bot(run, tmp_path):
    await (await run(make_bot(), record=tmp_path))["telegram"].say("hi", group=GROUP)
    (sent,) = await (await run(make_bot())).replay(tmp_path)
    assert (sent.text, sent.group) == ("You said hi", True)
    assert sent.chat != GROUP


async def test_what_is_refused_is_not_recorded(run, tmp_path):
    simulation = await run(make_bot(), record=tmp_path / "taped")
    phone = simulation["telegram"]
    async with simulation.http.post(phone.url, json=phone.platform.message("hi")) as response:
        assert response.status == 403
    await simulation.settle()
    assert not (tmp_path / "taped").exists()


async def test_a_folder_that_cannot_be_written_costs_only_a_log_line(run, tmp_path, caplog):
    (tmp_path / "file").touch()
    phone = (await run(make_bot(), record=tmp_path / "file/taped"))["telegram"]
    assert texts(await phone.say("hi")) == ["You said hi"]
    assert "A webhook was not recorded" in caplog.text


async def test_a_bots_own_recording_is_off_in_a_simulation(run, tmp_path):
    await (await run(make_bot(record=tmp_path / "taped")))["telegram"].say("hi")
    assert not (tmp_path / "taped").exists()
