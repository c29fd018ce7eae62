import asyncio
from datetime import UTC, datetime

import pytest
from starlette.responses import JSONResponse

from channels_core.errors import AccountError, RetryLater, Undeliverable
from channels_core.messages import Detail, Echo, File, Part, Quote, Tap
from channels_whatsapp import Evolution

USER = "15550100001"
PHONE, LID = f"{USER}@s.whatsapp.net", "77@lid"
HELLO = Part({"text": "Hello"})

THEN = datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)


@pytest.fixture
async def line(connect):
    return await connect(Evolution())


def having(body, **data):
    body["data"] |= data
    return body


@pytest.mark.parametrize(
    ("ids", "id", "phone"),
    [
        ({"remoteJid": LID, "remoteJidAlt": PHONE}, LID, USER),
        ({"remoteJid": PHONE, "remoteJidAlt": LID}, LID, USER),
        ({"remoteJid": PHONE, "remoteJidAlt": PHONE}, USER, USER),
        ({"remoteJid": f"{USER}:12@s.whatsapp.net"}, USER, USER),
        ({"remoteJid": LID}, LID, None),
    ],
)
async def test_each_versions_ids_are_read_and_the_answer_uses_a_whole_one(line, ids, id, phone):
    chat = (await line.hear(having(line.sim.message("hi"), key={"id": "A", **ids}))).chat
    assert (chat.id, chat.phone) == (id, phone)
    accepted = await line.channel.send(chat, HELLO)
    assert line.sim.sent[0].payload["number"] == (PHONE if phone else LID)
    assert accepted.alias == (phone or LID)


async def test_the_owners_typing_is_an_echo_and_our_own_send_is_nothing(line):
    chat = (await line.hear(line.sim.message("hi"))).chat
    (echo,) = await line.receive(body := line.sim.echo("I'll take it", sent_at=THEN))
    assert echo == Echo(echo.key, chat, "I'll take it", THEN)
    assert not await line.receive({**body, "event": "send.message"})


async def test_statuses_reactions_and_groups_give_no_event(line):
    status = {"id": "A", "remoteJid": "status@broadcast", "remoteJidAlt": PHONE}
    reaction = {"reactionMessage": {"text": "👍"}, "messageContextInfo": {}}
    assert not await line.receive(having(line.sim.message("hi"), key=status))
    assert not await line.receive(having(line.sim.message(), message=reaction))
    assert not await line.receive(line.sim.message("hi", group="120"))
    assert line.sim.requests == []


@pytest.mark.parametrize(
    "message",
    [
        {"secretEncryptedMessage": {"targetMessageKey": {"id": "A"}, "secretEncType": 2}},
        {"pollUpdateMessage": {"vote": {}}},
        {"pollResultSnapshotMessageV3": {"name": "Lunch?"}},
        {"pinInChatMessage": {"type": 1}},
        {"encEventResponseMessage": {"encPayload": {}}},
        {"callLogMesssage": {"isVideo": False}},
        {"statusMentionMessage": {"message": {"protocolMessage": {"type": 25}}}},
        {"limitSharingMessage": {"message": {"protocolMessage": {"type": 27}}}},
        {"ephemeralMessage": {"message": {"secretEncryptedMessage": {}}}},
        {"fastRatchetKeySenderKeyDistributionMessage": {}},
    ],
    ids=min,
)
async def test_what_needs_no_answer_is_neither_a_message_nor_an_echo(line, message):
    assert not await line.receive(having(line.sim.message(), message=message))
    assert not await line.receive(having(line.sim.echo(""), message=message))


@pytest.mark.parametrize("kind", ["pollCreationMessageV3", "eventMessage", "hologramMessage"])
async def test_a_kind_that_we_cannot_read_is_a_message_with_no_content(line, kind):
    message = await line.hear(having(line.sim.message(), message={kind: {"name": "Lunch?"}}))
    assert (message.text, message.attachments, message.details, message.tap) == ("", (), (), None)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("buttonsResponseMessage", {"selectedButtonId": "am", "selectedDisplayText": "Morning"}),
        ("templateButtonReplyMessage", {"selectedId": "am", "selectedDisplayText": "Morning"}),
        ("listResponseMessage", {"title": "Morning", "singleSelectReply": {"selectedRowId": "am"}}),
        (
            "interactiveResponseMessage",
            {
                "body": {"text": "Morning"},
                "nativeFlowResponseMessage": {"name": "quick_reply", "paramsJson": '{"id": "am"}'},
            },
        ),
    ],
)
async def test_a_button_or_list_reply_is_a_tap_and_not_a_quote(line, kind, content):
    context = {"stanzaId": "B", "quotedMessage": {"buttonsMessage": {"contentText": "When?"}}}
    body = having(line.sim.message(), message={kind: {**content, "contextInfo": context}})
    message = await line.hear(body)
    assert (message.tap, message.quote) == (Tap("am", "Morning", message_id="B"), None)


@pytest.mark.parametrize(
    ("answers", "fields"), [('{"size": "M"}', {"size": "M"}), ("M", {"response": "M"})]
)
async def test_a_completed_form_is_a_detail(line, answers, fields):
    flow = {"name": "galaxy_message", "paramsJson": answers}
    reply = {"body": {"text": "Sent"}, "nativeFlowResponseMessage": flow}
    body = having(line.sim.message(), message={"interactiveResponseMessage": reply})
    message = await line.hear(body)
    assert (message.tap, message.details) == (None, (Detail("form", fields),))


@pytest.mark.parametrize("file", [None, File(b"x", "a.jpg")])
async def test_the_advert_behind_a_message_is_a_detail_with_the_cloud_apis_names(line, file):
    advert = {"title": "Oak", "body": "20% off", "sourceId": "7", "thumbnail": {"0": 255}}
    body = having(line.sim.message("More?", file=file), contextInfo={"externalAdReply": advert})
    message = await line.hear(body)
    fields = {"headline": "Oak", "body": "20% off", "source_id": "7"}
    assert (message.text, message.details) == ("More?", (Detail("advert", fields),))


async def test_a_file_too_large_for_base64_is_sent(line):
    file = File(bytes(range(250)) * 20_000, 'año "2027".pdf', caption="Olá\n👋")
    (sent,) = await line.say(file)
    assert (sent.file.data, sent.file.name, sent.text) == (file.data, file.name, file.caption)


async def test_in_a_group_only_mentions_and_replies_arrive(connect):
    line = await connect(Evolution(groups=True))
    assert not await line.receive(line.sim.message("chatting", group="120", mention=False))
    message = await line.hear(line.sim.message("where is it?", group="120"))
    assert (message.text, message.chat.id) == ("where is it?", "120@g.us")
    assert (message.sender.id, message.sender.phone) == (f"{USER}@lid", USER)
    await line.channel.send(message.chat, HELLO)
    (sent,) = line.sim.sent
    reply = await line.hear(line.sim.message("ok", group="120", mention=False, quote=sent))
    assert (sent.group, reply.quote) == (True, Quote(sent.id, "Hello"))
    other = having(line.sim.message("@5 hi", group="120"), contextInfo={"mentionedJid": ["5@lid"]})
    assert not await line.receive(other)
    assert [each.method for each in line.sim.requests].count("participants") == 1


async def test_an_edit_is_credited_by_the_stored_message_and_never_in_a_group(connect):
    line = await connect(Evolution(groups=True))

    def edit(body, id):
        key = {"id": id, "fromMe": True, "remoteJid": body["sender"]}
        data = {"key": key, "editedMessage": {"conversation": "A-1002"}}
        return {**body, "event": "messages.edited", "data": data}

    first = await line.hear(body := line.sim.message("A-1001"))
    edited = await line.hear(edit(body, first.id))
    assert (edited.text, edited.edited, edited.chat) == ("A-1002", True, first.chat)
    assert edited.key != first.key
    assert not await line.receive(edit(body, "unknown"))
    in_group = await line.hear(line.sim.message("A-1001", group="120"))
    assert not await line.receive(edit(body, in_group.id))


@pytest.mark.parametrize("wrapper", ["ephemeralMessage", "groupMentionedMessage"])
async def test_a_wrapped_message_is_unwrapped(line, wrapper):
    inner = {"extendedTextMessage": {"text": "hi", "contextInfo": {"isForwarded": True}}}
    body = having(line.sim.message(), message={wrapper: {"message": inner}})
    message = await line.hear(body)
    assert (message.text, message.forwarded) == ("hi", True)


async def test_a_voice_note_and_a_location_are_read(line):
    (voice,) = (await line.hear(line.sim.message(file=File(b"OggS", "a.ogg")))).attachments
    assert (voice.kind, voice.size) == ("voice", 4)
    place = {
        "locationMessage": {"degreesLatitude": 1.5, "degreesLongitude": 2, "jpegThumbnail": {}}
    }
    message = await line.hear(having(line.sim.message(), message=place))
    assert message.details == (Detail("location", {"latitude": 1.5, "longitude": 2}),)


async def test_a_status_is_a_receipt(line):
    (sent,) = await line.say("Hello")
    for status in ("sent", "delivered", "read", "failed"):
        (receipt,) = await line.receive(line.sim.status(sent, status))
        assert (receipt.id, receipt.status, receipt.chat.phone) == (sent.id, status, USER)


async def test_typing_does_not_wait_for_the_server_to_finish_typing(connect):
    asked = asyncio.Event()

    def front(sim):
        async def app(scope, receive, send):
            if "sendPresence" not in scope.get("path", ""):
                await sim(scope, receive, send)
                return
            asked.set()
            while (await receive())["type"] != "http.disconnect":
                pass

        return app

    line = await connect(Evolution(), front=front)
    async with asyncio.timeout(10):
        await line.channel.typing(await line.hear(line.sim.message("hi")))
        await asked.wait()
    assert [each.method for each in line.sim.requests] == ["markMessageAsRead"]


@pytest.mark.parametrize(
    ("status", "said", "kind"),
    [
        (400, "Error: Connection Closed", RetryLater),
        (400, "Error: Timed Out", RetryLater),
        (404, 'The "x" instance does not exist', AccountError),
        (503, "LICENSE_REQUIRED", AccountError),
        (500, "Error: Input buffer contains unsupported image format", Undeliverable),
    ],
)
async def test_errors_are_classified_by_their_wording(connect, status, said, kind):
    answer = JSONResponse({"status": status, "response": {"message": [said]}}, status)

    async def app(scope, receive, send):
        if scope["type"] == "http":
            await answer(scope, receive, send)

    line = await connect(Evolution(), front=lambda sim: app)
    with pytest.raises(kind) as error:
        await line.say("Hello")
    assert type(error.value) is kind
