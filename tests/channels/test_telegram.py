import asyncio
import json
import logging
from dataclasses import replace

import pytest

from channels_core.catalog import Buttons, LinkButton
from channels_core.channel import Webhook
from channels_core.errors import (
    AccountError,
    ChatMoved,
    MarkupRejected,
    RetryLater,
    Unverified,
    WebhookError,
)
from channels_core.messages import Detail, File, Moved, Option, Part, Quote
from channels_core.text import parse_markdown
from channels_telegram import Telegram

TABLE = "| Item | Price |\n|---|---|\n| [Tea](https://example.com/tea) | $4 |"
HELLO = Part({"method": "sendMessage", "text": "Hello"})


@pytest.fixture
async def line(connect):
    return await connect(Telegram())


@pytest.fixture
async def groups(connect):
    return await connect(Telegram(groups=True))


def having(body, **fields):
    body["message"] |= fields
    return body


def entity(kind, offset, length, **more):
    return {"type": kind, "offset": offset, "length": length, **more}


async def test_a_hidden_link_reaches_the_agent(line):
    link = entity("text_link", 3, 4, url="https://example.com/a")
    message = await line.hear(having(line.sim.message("😀 this one"), entities=[link]))
    assert message.text == "😀 this (https://example.com/a) one"


async def test_a_rich_message_is_read(line):
    rich = {"blocks": [{"type": "paragraph", "text": "Pasted"}]}
    assert (await line.hear(having(line.sim.message(), rich_message=rich))).text == "Pasted"


async def test_an_album_item_has_its_largest_size_its_caption_and_its_album(line):
    body = line.sim.message("Broken", file=File(b"large", "a.jpg"), album="7", language="pt")
    body["message"]["photo"].insert(0, {"file_id": "small"})
    message = await line.hear(having(body, forward_origin={"type": "hidden_user"}))
    assert (message.text, message.album, message.forwarded) == ("Broken", "7", True)
    assert (message.sender.name, message.sender.language) == ("Ana", "pt")
    assert await line.channel.download(message.chat, *message.attachments, 9) == b"large"


async def test_a_venue_is_one_location(line):
    point = {"latitude": 1.5, "longitude": 2.5}
    venue = {"location": point, "title": "Shop", "address": "Main St"}
    message = await line.hear(having(line.sim.message(), venue=venue, location=point))
    assert message.details == (Detail("location", {**point, "name": "Shop", "address": "Main St"}),)


async def test_a_quote_has_its_text_or_the_part_that_was_marked(line):
    (sent,) = await line.say("Tea or coffee")
    body = line.sim.message("this", quote=sent)
    assert (await line.hear(body)).quote == Quote(sent.id, "Tea or coffee")
    assert (await line.hear(having(body, quote={"text": "Tea"}))).quote == Quote(sent.id, "Tea")


async def test_a_kind_that_we_cannot_read_is_a_message_with_no_content(line):
    message = await line.hear(having(line.sim.message(), hologram={"id": 1}))
    assert (message.text, message.attachments, message.details) == ("", (), ())


async def test_reaction_counts_and_notices_give_a_log_line_and_no_event(line, caplog):
    caplog.set_level(logging.INFO, "channels_core")
    assert not await line.receive({"update_id": 1, "message_reaction_count": {}})
    assert not await line.receive(having(line.sim.message(), pinned_message={}))
    assert caplog.messages == [
        "telegram: ignored 'message_reaction_count'",
        "telegram: ignored 'pinned_message'",
    ]


@pytest.mark.parametrize(
    "notice",
    [
        "checklist_tasks_done",
        "community_chat_added",
        "community_chat_joined",
        "community_chat_removed",
        "message_auto_delete_timer_changed",
        "poll_option_added",
        "write_access_allowed",
    ],
)
async def test_a_service_message_gives_no_event(line, notice):
    assert not await line.receive(having(line.sim.message(), **{notice: {}}))


async def test_a_poll_vote_gives_no_event(line):
    assert not await line.receive({"update_id": 1, "poll_answer": {"option_ids": [0]}})


async def test_an_edit_has_a_new_key_only_if_its_text_is_new(line):
    post = line.sim.message("A-1001")["message"]
    first = await line.hear({"update_id": 1, "message": post})
    edits = [
        await line.hear({"update_id": n, "edited_message": {**post, "text": text, "edit_date": 9}})
        for n, text in enumerate(["A-1002", "A-1002", "A-1003"], 2)
    ]
    assert all(each.edited and each.id == first.id for each in edits)
    assert edits[0].key == edits[1].key
    assert len({each.key for each in (first, *edits)}) == 3
    moving = {**line.sim.message()["message"], "location": {"latitude": 1, "longitude": 2}}
    assert not await line.receive({"update_id": 9, "edited_message": moving})


async def test_groups_are_off_by_default(line):
    assert not await line.receive(line.sim.message("hi", group="100"))
    assert line.sim.requests == []


@pytest.mark.parametrize(
    ("text", "mention", "heard"),
    [
        ("where is it?", True, "where is it?"),
        ("", True, "@simulated_bot"),
        ("/start@Simulated_Bot ref", False, "/start ref"),
        ("/new", False, "/new"),
        ("/new@other_bot", False, None),
        ("just chatting", False, None),
    ],
)
async def test_in_a_group_only_what_is_for_the_bot_arrives(groups, text, mention, heard):
    events = await groups.receive(groups.sim.message(text, group="100", mention=mention))
    assert [each.text for each in events] == ([heard] if heard else [])


async def test_a_reply_or_a_tap_in_a_group_arrives_from_its_own_speaker(groups):
    chat = (await groups.hear(groups.sim.message("hi", group="100", topic="7"))).chat
    assert (chat.id, chat.group, chat.topic) == ("-100", True, "7")
    keyboard = {"inline_keyboard": [[{"text": "Yes", "callback_data": "y"}]]}
    await groups.channel.send(chat, Part({**HELLO.payload, "reply_markup": keyboard}))
    (sent,) = groups.sim.sent
    assert sent.payload["message_thread_id"] == 7
    tap = await groups.hear(groups.sim.tap(sent, "Yes", user="2"))
    assert (tap.chat, tap.sender.id) == (chat, "2")
    reply = groups.sim.message("ok", user="3", group="100", mention=False, quote=sent)
    assert (await groups.hear(reply)).sender.id == "3"
    assert [each.method for each in groups.sim.requests].count("getMe") == 1


async def test_an_album_item_with_no_mention_is_overheard(groups):
    picture = {"file": File(b"x", "a.jpg"), "group": "100"}
    (first,) = await groups.receive(groups.sim.message("these", album="1", **picture))
    (second,) = await groups.receive(groups.sim.message(album="1", mention=False, **picture))
    assert (first.overheard, second.overheard) == (False, True)


async def test_a_reply_thread_is_not_a_topic(groups):
    body = having(groups.sim.message("hi", group="100"), message_thread_id=55)
    assert (await groups.hear(body)).chat.topic is None


async def test_a_topic_that_the_bot_opened_is_not_a_reply_to_it(groups):
    (sent,) = await groups.say("Topic")
    body = groups.sim.message("chatting", group="100", topic="7", mention=False, quote=sent)
    body["message"]["reply_to_message"]["forum_topic_created"] = {"name": "Orders"}
    assert not await groups.receive(body)


async def test_a_group_message_comes_again_if_the_bots_name_cannot_be_fetched(groups):
    groups.sim.fail(500, on="getMe")
    body = groups.sim.message("hi", group="100")
    with pytest.raises(WebhookError) as error:
        await groups.receive(body)
    assert error.value.status == 503
    assert (await groups.hear(body)).text == "hi"


async def test_a_group_that_became_a_supergroup_is_followed(groups):
    old = groups.channel.chat("-100")
    new = replace(old, id="-200")
    body = having(groups.sim.message(group="100", mention=False), migrate_to_chat_id=-200)
    assert await groups.receive(body) == [Moved(old, new)]
    groups.sim.migrated["100"] = "200"
    with pytest.raises(ChatMoved) as error:
        await groups.channel.send(old, HELLO)
    assert error.value.to == new


async def test_retry_after_is_passed_on(line):
    line.sim.fail(429, after=30)
    with pytest.raises(RetryLater) as error:
        await line.say("Hello")
    assert error.value.after == 30


async def test_a_picture_of_the_wrong_shape_goes_as_a_document(line, png):
    (sent,) = await line.say(File(png(300, 9000), "tall.png", caption="Rows"))
    assert [each.method for each in line.sim.requests] == ["sendPhoto", "sendDocument"]
    assert sent.text == "Rows"


async def test_only_the_last_part_of_a_long_question_has_the_buttons(line):
    sent = await line.say(Buttons("Why? " * 1000, [Option("Yes"), Option("No")]))
    assert [len(each.options) for each in sent] == [0, 2]


async def resend_plain(line, *forms):
    line.sim.fail("markup")
    with pytest.raises(MarkupRejected) as error:
        await line.say(*forms)
    for part in error.value.plain:
        await line.channel.send(line.channel.chat("1"), part)
    assert not any(each.entities for each in line.sim.sent)
    return line.sim.sent


async def test_plain_text_that_outgrows_a_caption_goes_on_in_a_message(line):
    urls = [f"https://example.com/{n}/{'x' * 200}" for n in range(8)]
    text = " ".join(f"[link]({url})" for url in urls)
    picture, rest = await resend_plain(line, File(b"x", "a.jpg"), text)
    assert picture.file
    assert all(url in picture.text + rest.text for url in urls)


async def test_plain_text_keeps_buttons_and_spells_out_a_link_button(line):
    (sent,) = await resend_plain(line, Buttons("*Sure?*", [Option("Yes")]))
    assert (sent.text, sent.options) == ("Sure?", (Option("Yes"),))
    *_, sent = await resend_plain(line, LinkButton("Ready.", "Pay", "https://example.com/p"))
    assert sent.text == "Ready.\n\nPay: https://example.com/p"


async def test_rich_messages_are_for_tables_and_headings_and_fall_back(connect):
    line = await connect(Telegram(rich=True))
    (sent,) = await resend_plain(line, TABLE)
    assert "https://example.com/tea" in sent.text
    line.sim.requests.clear()
    await line.say("Only **prose**")
    (sent,) = await line.say(TABLE)
    assert [each.method for each in line.sim.requests] == ["sendMessage", "sendRichMessage"]
    assert "$4" in sent.text
    assert "$4" in sent.html


async def test_drafts_are_opt_in_private_and_keep_one_id(connect, line):
    assert line.channel.draft_interval(line.channel.chat("1")) is None
    line = await connect(Telegram(streaming=True))
    assert line.channel.draft_interval(line.channel.chat("-1")) is None
    message = await line.hear(line.sim.message("hi"))
    assert line.channel.draft_interval(message.chat) == 1
    for text in ("", "So **far", "word " * 1000 + "end"):
        await line.channel.draft(message, parse_markdown(text))
    assert len({each.params["draft_id"] for each in line.sim.requests}) == 1
    assert line.sim.requests[-1].params["text"].endswith("end")
    assert line.sim.sent == []


async def test_polling_confirms_a_batch_only_when_the_next_is_asked_for(connect):
    line = await connect(Telegram(), polling=True)
    line.sim.queue(line.sim.message("one"))
    for _ in range(2):  # A poller that dies holding a batch leaves it for the next.
        batches = line.channel.poll()
        assert [each.text for each in await anext(batches)] == ["one"]
    waiting = asyncio.ensure_future(anext(batches))
    line.sim.queue(line.sim.message("two"))
    assert [each.text for each in await waiting] == ["two"]


async def test_polling_refuses_every_webhook_and_never_removes_one_by_itself(connect):
    line = await connect(Telegram(), polling=True)
    body = json.dumps(line.sim.message("hi")).encode()
    for headers in ({}, line.sim.sign(body), dict.fromkeys(line.sim.sign(body), "")):
        with pytest.raises(Unverified):
            await line.channel.receive(Webhook(headers, body))
    line.sim.webhook["url"] = "https://bot.example.com"
    with pytest.raises(AccountError, match="remove the webhook"):
        await anext(line.channel.poll())
    await line.channel.register_webhook("")
    assert line.sim.webhook["url"] == ""
