"""Messenger's and Instagram's webhooks, which have one shape, as channel-neutral events."""

import mimetypes
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from yarl import URL

from channels_core.channel import Ignored, read_each
from channels_core.messages import (
    Attachment,
    Chat,
    Deleted,
    Detail,
    Echo,
    Inbound,
    Message,
    Quote,
    Receipt,
    Sender,
    Tap,
)

_MEDIA: dict[str, tuple[Literal["image", "voice", "video", "document", "sticker"], str]] = {
    "image": ("image", "image/jpeg"),
    "sticker": ("sticker", "image/png"),
    "audio": ("voice", "audio/mp4"),
    "video": ("video", "video/mp4"),
    "file": ("document", "application/octet-stream"),
}
"""Each kind, with its usual media type: a webhook gives none."""
_THUMBS_UP = {"369239263222822", "369239343222814", "369239383222810"}
"""The stickers that Messenger's like button sends, by how long it is held."""
_PREVIEWS = ("fallback", "template")
"""What Meta may add to a link or a phone number, in the same message or in one of its own."""


class _Shape(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)


class _Party(_Shape):
    id: str


class _Attached(_Shape):
    type: str
    title: str = ""
    url: str | None = None
    payload: dict[str, Any] | str | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """All that is said of it."""
        payload = self.payload if isinstance(self.payload, dict) else {}
        return {k: v for k, v in {"title": self.title, "url": self.url, **payload}.items() if v}


class _ReplyTo(_Shape):
    mid: str = ""
    story: dict[str, Any] | None = None


class _Choice(_Shape):
    payload: str
    title: str = ""
    mid: str = ""
    referral: dict[str, Any] | None = None


class _Content(_Shape):
    mid: str
    text: str = ""
    attachments: tuple[_Attached, ...] = ()
    quick_reply: _Choice | None = None
    reply_to: _ReplyTo | None = None
    referral: dict[str, Any] | None = None
    is_echo: bool = False
    is_deleted: bool = False
    num_edit: str = ""


class _Reaction(_Shape):
    mid: str
    action: str
    emoji: str = ""


class _Seen(_Shape):
    mids: tuple[str, ...] = ()
    mid: str = ""


class _Event(_Shape):
    sender: _Party
    recipient: _Party
    timestamp: int = 0
    message: _Content | None = None
    message_edit: _Content | None = None
    postback: _Choice | None = None
    reaction: _Reaction | None = None
    delivery: _Seen | None = None
    read: _Seen | None = None


def read(channel: str, body: Mapping[str, Any]) -> list[Inbound]:
    """The events in a webhook's body."""

    def entry(raw: Any) -> list[Inbound]:
        events = partial(_events, channel, _Party.model_validate(raw).id)
        # On standby, another app has the chat: only what the business says there concerns us.
        aside = read_each(channel, raw.get("standby"), events)
        echoes = (each for each in aside if isinstance(each, Echo))
        return [*read_each(channel, raw.get("messaging"), events), *echoes]

    return read_each(channel, body.get("entry"), entry)


def _events(channel: str, account: str, raw: Any) -> Iterator[Inbound]:
    event = _Event.model_validate(raw)
    content, ids = event.message, [event.sender.id, event.recipient.id]
    if content and content.is_echo:
        ids.reverse()
    if not (person := next((each for each in ids if each != account), None)):
        raise Ignored("a message from the account to itself")
    chat = Chat(channel, account, person)
    at = datetime.fromtimestamp(event.timestamp / 1000, UTC) if event.timestamp else None
    message = partial(Message, chat=chat, sender=Sender(person), sent_at=at or datetime.now(UTC))
    key = f"{person} {event.timestamp}"  # For what has no id of its own.

    if content and content.is_deleted:
        yield Deleted(content.mid, chat)
    elif content and content.is_echo:
        yield _echo(content, chat, at)
    elif content:
        yield message(content.mid, content.mid, **_said(content))
    elif (edit := event.message_edit) and edit.text:
        yield message(f"{edit.mid} {edit.num_edit}", edit.mid, text=edit.text, edited=True)
    elif pressed := event.postback:
        id = pressed.mid or f"{key} {pressed.payload}"
        tap = Tap(pressed.payload, pressed.title or pressed.payload)
        yield message(id, id, tap=tap, details=_details(advert=pressed.referral))
    elif (reaction := event.reaction) and reaction.action == "react" and reaction.emoji:
        id = f"{key} {reaction.mid}"
        yield message(id, id, quote=Quote(reaction.mid), reaction=reaction.emoji)
    elif event.delivery:
        yield from (Receipt(each, chat, "delivered") for each in event.delivery.mids)
    elif event.read and event.read.mid:
        yield Receipt(event.read.mid, chat, "read")
    else:
        raise Ignored(", ".join(sorted(raw.keys() - {"sender", "recipient", "timestamp"})))


def _echo(content: _Content, chat: Chat, at: datetime | None) -> Echo:
    kinds = [each.type for each in content.attachments if each.type not in _PREVIEWS]
    if not (content.text or kinds):
        raise Ignored("the echo of buttons or of a preview")
    text = content.text or f"[{kinds[0]}]"
    return Echo(content.mid, chat, text, at, id=content.mid, file=not content.text)


def _said(content: _Content) -> dict[str, Any]:
    """The content of a `Message`."""
    if choice := content.quick_reply:
        return {"tap": Tap(choice.payload, content.text or choice.payload)}
    text, about = content.text, content.reply_to or _ReplyTo()
    details = _details(story_reply=about.story, advert=content.referral)
    files: dict[str, Attachment] = {}  # A sticker may come twice, once as an image.
    for each in content.attachments:
        fields = each.fields
        if str(fields.get("sticker_id")) in _THUMBS_UP:
            text = text or "👍"
        elif each.type in _MEDIA:
            files[fields["url"]] = _attachment(each.type, fields)
        elif each.type == "template" and "product" in fields:
            details += (Detail("product", fields["product"]),)
        elif each.type == "template" and not (text or content.attachments[1:]):
            raise Ignored("a preview")
        elif each.type not in _PREVIEWS or (fields and not text):
            details += (Detail("link" if each.type == "fallback" else each.type, fields),)
    quote = Quote(about.mid) if about.mid else None
    return {"text": text, "attachments": (*files.values(),), "details": details, "quote": quote}


def _attachment(type: str, fields: Mapping[str, Any]) -> Attachment:
    kind, usual = _MEDIA["sticker" if "sticker_id" in fields else type]
    name = URL(fields["url"]).name
    guess = mimetypes.guess_type(name)[0] or ""
    if kind == "document":
        return Attachment(kind, guess or usual, fields["url"], name if "." in name else None)
    return Attachment(kind, guess if guess.startswith(type) else usual, fields["url"])


def _details(**fields: Mapping[str, Any] | None) -> tuple[Detail, ...]:
    return tuple(Detail(kind, each) for kind, each in fields.items() if each)
