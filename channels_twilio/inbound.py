"""Twilio's webhooks as events. Each is a form about one message: theirs, or a status of ours."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from channels_core.channel import Ignored
from channels_core.messages import (
    Attachment,
    Chat,
    Detail,
    Inbound,
    Message,
    Quote,
    Receipt,
    Sender,
    Status,
    Tap,
)
from channels_twilio.api import NO_MARKETING, UNSUBSCRIBED, WINDOW_CLOSED
from channels_twilio.sms import START_WORDS, STOP_WORDS

Fields = Mapping[str, str]

_PHONE = re.compile(r"(?:whatsapp:)?\+([0-9]+)")
_TAPBACKS = {
    "Liked": "👍",
    "Loved": "❤️",
    "Disliked": "👎",
    "Laughed at": "😂",
    "Emphasized": "‼️",
    "Questioned": "❓",
}
_TAPBACK = re.compile(
    rf"(?:({'|'.join(_TAPBACKS)})|Reacted (\S+) to|Removed .{{1,30}} from) (?:“(.+)”|an image)",
    re.DOTALL,
)
"""How an iPhone that is set to English spells a reaction out in an SMS."""
_ERRORS = "https://www.twilio.com/docs/api/errors/"
_MOST_FILES = 10
_STATUSES: dict[str, Status] = {
    "sent": "sent",
    "delivered": "delivered",
    "read": "read",
    "failed": "failed",
    "undelivered": "failed",
}


def read(channel: str, at: datetime, fields: Fields) -> Iterator[Inbound]:
    """Twilio dates nothing, so a message counts as sent `at` its arrival."""
    id, status = fields["MessageSid"], fields.get("MessageStatus", "received")
    if not (id and fields["From"] and fields["To"]):
        raise ValueError
    if status == "received":
        yield _message(id, _chat(channel, fields["To"], fields["From"]), at, fields)
    elif status in _STATUSES:
        code = fields.get("ErrorCode", "")
        yield Receipt(
            id,
            _chat(channel, fields["From"], fields["To"]),
            _STATUSES[status],
            f"Twilio reported it {status}. See {_ERRORS}{code}" if code else "",
            window_closed=code == str(WINDOW_CLOSED),
            opted_out=code == str(NO_MARKETING),
            unsubscribed=code == str(UNSUBSCRIBED),
        )
    else:
        raise Ignored(status)


def _chat(channel: str, ours: str, theirs: str) -> Chat:
    """A short code, or a WhatsApp user who hides their number, is known by their whole address."""
    phone = found[1] if (found := _PHONE.fullmatch(theirs)) else None
    return Chat(channel, ours, phone or theirs, phone)


def _message(id: str, chat: Chat, at: datetime, fields: Fields) -> Message:
    text, quoted = fields.get("Body", ""), fields.get("OriginalRepliedMessageSid")
    sender = Sender(chat.id, fields.get("ProfileName") or None, phone=chat.phone)
    tapback = _TAPBACK.fullmatch(text)
    if tapback and (emoji := _TAPBACKS.get(tapback[1], tapback[2])):
        return Message(id, id, chat, sender, at, quote=Quote("", tapback[3]), reaction=emoji)
    if tapback or fields.get("MessageType") == "reaction":
        raise Ignored("reaction")
    pressed = fields.get("ButtonPayload") or fields.get("ListId")
    return Message(
        id,
        id,
        chat,
        sender,
        at,
        "" if pressed else text,
        tuple(_attachment(fields, n) for n in range(_MOST_FILES) if fields.get(f"MediaUrl{n}")),
        (_location(fields),) if fields.get("Latitude") else (),
        quote=Quote(quoted) if quoted and not pressed else None,
        tap=Tap(pressed, fields.get("ButtonText") or text, message_id=quoted) if pressed else None,
        forwarded=fields.get("Forwarded") == "true",
        subscribes=subscribes(fields),
    )


def subscribes(fields: Fields) -> bool | None:
    """Whether Twilio takes it for a START or a STOP. A Messaging Service marks its own words."""
    sms = "" if fields.get("To", "").startswith("whatsapp:") else fields.get("Body", "")
    word = fields.get("OptOutType") or sms.strip().upper()
    return word in START_WORDS if word in START_WORDS | STOP_WORDS else None


def _attachment(fields: Fields, number: int) -> Attachment:
    media_type = fields.get(f"MediaContentType{number}") or "application/octet-stream"
    kind: Any = "voice" if media_type.startswith("audio/ogg") else media_type.partition("/")[0]
    kind = kind if kind in ("image", "voice", "audio", "video") else "document"
    return Attachment(kind, media_type, urlsplit(fields[f"MediaUrl{number}"]).path)


def _location(fields: Fields) -> Detail:
    place = {"latitude": float(fields["Latitude"]), "longitude": float(fields["Longitude"])}
    named = {"name": fields.get("Label"), "address": fields.get("Address")}
    return Detail("location", {**place, **{key: value for key, value in named.items() if value}})
