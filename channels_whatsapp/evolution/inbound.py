"""Evolution's webhooks as channel-neutral events."""

import json
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from channels_core.channel import Ignored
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
    Status,
    Tap,
)
from channels_whatsapp.evolution.updates import Chosen, Content, Context, Key, StatusUpdate, Upsert
from channels_whatsapp.inbound import form_detail

EVENTS = ("MESSAGES_UPSERT", "MESSAGES_EDITED", "MESSAGES_UPDATE", "MESSAGES_DELETE")
PHONE = "@s.whatsapp.net"

_MEDIA: dict[str, Literal["image", "document", "audio", "video", "sticker"]] = {
    "imageMessage": "image",
    "documentMessage": "document",
    "audioMessage": "audio",
    "videoMessage": "video",
    "ptvMessage": "video",
    "stickerMessage": "sticker",
}
_CHOICES = (
    "buttonsResponseMessage",
    "interactiveResponseMessage",
    "listResponseMessage",
    "templateButtonReplyMessage",
)
_WRAPPERS = (
    "associatedChildMessage",
    "documentWithCaptionMessage",
    "ephemeralMessage",
    "groupMentionedMessage",
)
# Nobody waits for an answer to these. A kind is named without its version, such as V2.
_SILENT = {
    # What is done to an earlier message.
    "cancelPaymentRequestMessage",
    "declinePaymentRequestMessage",
    "editedMessage",
    "encEventResponseMessage",
    "encReactionMessage",
    "keepInChatMessage",
    "pinInChatMessage",
    "pollUpdateMessage",
    "reactionMessage",
    "scheduledCallEditMessage",
    "secretEncryptedMessage",  # An edit that the server can't decrypt.
    # What accompanies another message.
    "albumMessage",
    "eventCoverImage",
    "pollCreationOptionImageMessage",
    # What the app itself writes into a chat.
    "bcallMessage",
    "call",
    "callLogMesssage",  # WhatsApp's spelling.
    "groupStatusMentionMessage",
    "groupStatusMessage",
    "limitSharingMessage",
    "messageHistoryBundle",
    "messageHistoryNotice",
    "pollResultSnapshotMessage",
    "protocolMessage",
    "statusMentionMessage",
    "statusNotificationMessage",
    "statusStickerInteractionMessage",
    "stickerSyncRmrMessage",
}
_VERSION = re.compile(r"V\d+$")
_BOOKKEEPING = {
    "fastRatchetKeySenderKeyDistributionMessage",
    "messageContextInfo",
    "senderKeyDistributionMessage",
}
_PLACE = {
    "degreesLatitude": "latitude",
    "degreesLongitude": "longitude",
    "name": "name",
    "address": "address",
}
_CARD = {"displayName": "name", "vcard": "vcard"}
_ORDER = {"orderId": "id", "orderTitle": "title", "itemCount": "items", "message": "text"}
# By the Cloud API's names, so that an app reads both alike.
_ADVERT = {
    "title": "headline",
    "body": "body",
    "sourceType": "source_type",
    "sourceId": "source_id",
    "sourceUrl": "source_url",
    "ctwaClid": "ctwa_clid",
}
_STATUSES: dict[str, Status] = {
    "ERROR": "failed",
    "SERVER_ACK": "sent",
    "DELIVERY_ACK": "delivered",
    "READ": "read",
    "PLAYED": "read",
}


@dataclass(frozen=True, slots=True)
class Reader:
    """Reads the events of one instance."""

    channel: str
    instance: str
    groups: bool
    me: frozenset[str] = frozenset()
    """The ids by which a group may know us."""

    def chat(self, *jids: str | None) -> Chat:
        """The chat or the person that these ids name. A LID outlasts a number."""
        phone = next((j.removesuffix(PHONE) for j in jids if j and j.endswith(PHONE)), None)
        id = next((j for j in jids if j and j.endswith(("@lid", "@g.us"))), phone)
        if not id:
            raise Ignored("a status, a broadcast or a newsletter")
        return Chat(self.channel, self.instance, id, phone, group=id.endswith("@g.us"))

    def upsert(self, raw: Any) -> Iterator[Inbound]:
        """A new message, or an echo if it is the owner's. Raises Ignored if it needs no answer."""
        item = Upsert.model_validate(raw)
        key, message = item.key, _unwrapped(item.message)
        chat = self._place(key)
        kinds = {_VERSION.sub("", kind) for kind in message.keys() - _BOOKKEEPING}
        sent_at = datetime.fromtimestamp(item.message_timestamp, UTC)
        if (reacted := message.get("reactionMessage", {})).get("text") and not key.from_me:
            who = self.chat(key.participant, key.participant_alt) if chat.group else chat
            sender = Sender(who.id, item.push_name, phone=who.phone)
            on = Quote(reacted["key"]["id"])
            yield Message(key.id, key.id, chat, sender, sent_at, quote=on, reaction=reacted["text"])
            return
        if not kinds or kinds & _SILENT:
            raise Ignored(" ".join(message))
        content = _content(message)
        text = _text(message)
        if key.from_me:  # What we send through the API comes back as another event.
            yield Echo(key.id, chat, text or f"[{min(kinds).removesuffix('Message')}]", sent_at)
            return
        context = content.context_info or item.context_info or Context()
        author = chat
        if chat.group:
            author = self.chat(key.participant, key.participant_alt)
            if not self.me & {*context.mentioned_jid, context.participant}:
                raise Ignored("a group message that is not for the bot")
            handles = "|".join(re.escape(jid.partition("@")[0]) for jid in self.me)
            text = re.sub(rf"@(?:{handles})\b ?", "", text).strip() or text
        chosen = _chosen(message)
        tap = _tap(chosen, context) if chosen else None
        yield Message(
            key=key.id,
            id=key.id,
            chat=chat,
            sender=Sender(author.id, item.push_name, phone=author.phone),
            sent_at=sent_at,
            text=text,
            attachments=tuple(_attachments(raw["key"], message, content)),
            details=tuple(_details(message, chosen, context)),
            quote=None if chosen else _quote(key.remote_jid, context),
            tap=tap,
            forwarded=bool(context.is_forwarded),
        )

    def edit(self, raw: Any, original: Any) -> Iterator[Inbound]:
        """An edit, given the stored message that it changes."""
        if not (original and raw.get("editedMessage")):
            raise Ignored("a revoke, or an edit of a message that Evolution didn't store")
        now = int(datetime.now(UTC).timestamp())
        changed = {**original, "message": raw["editedMessage"], "messageTimestamp": now}
        for event in self.upsert(changed):
            # The event doesn't name the editor, and a group's members know each other's ids.
            if isinstance(event, Message) and event.text and not event.chat.group:
                version = zlib.crc32(f"{raw.get('timestampMs')}{event.text}".encode())
                yield replace(event, key=f"{event.id}:{version}", attachments=(), edited=True)

    def deletion(self, raw: Any) -> Iterator[Deleted]:
        """The key of a message that was deleted for everyone."""
        if (key := Key.model_validate(raw)).from_me:
            raise Ignored("the deletion of our own message")
        yield Deleted(key.id, self._place(key))

    def receipt(self, raw: Any) -> Iterator[Receipt]:
        """What became of a message that we sent."""
        item = StatusUpdate.model_validate(raw)
        if not item.from_me or item.status not in _STATUSES:
            raise Ignored(f"the status {item.status}")
        reason = "WhatsApp reported an error." if item.status == "ERROR" else ""
        yield Receipt(item.key_id, self.chat(item.remote_jid), _STATUSES[item.status], reason)

    def _place(self, key: Key) -> Chat:
        chat = self.chat(key.remote_jid)  # A status may have its author as the other id.
        if chat.group and not self.groups:
            raise Ignored("a group message, since groups are off")
        return chat if chat.group else self.chat(key.remote_jid, key.remote_jid_alt)


def _unwrapped(message: Mapping[str, Any]) -> Mapping[str, Any]:
    inner = next((message[each]["message"] for each in _WRAPPERS if message.get(each)), None)
    return _unwrapped(inner) if inner else {k: v for k, v in message.items() if v is not None}


def _content(message: Mapping[str, Any]) -> Content:
    kinds = (*_MEDIA, *_CHOICES, "extendedTextMessage")
    kind = next((each for each in kinds if each in message), None)
    return Content.model_validate(message[kind] if kind else {"text": message.get("conversation")})


def _text(message: Mapping[str, Any]) -> str:
    content = _content(message)
    return content.text or content.caption or ""


def _quote(jid: str, context: Context) -> Quote | None:
    if not context.stanza_id:
        return None
    quoted = _unwrapped(context.quoted_message or {})
    files = _attachments({"id": context.stanza_id, "remoteJid": jid}, quoted, _content(quoted))
    return Quote(context.stanza_id, _text(quoted) or None, tuple(files))


def _chosen(message: Mapping[str, Any]) -> Chosen | None:
    return next((Chosen.model_validate(message[k]) for k in _CHOICES if k in message), None)


def _tap(chosen: Chosen, context: Context) -> Tap | None:
    value = chosen.value or chosen.label
    if chosen.answers:
        value = form_detail(chosen.answers).fields.get("id")
    return Tap(str(value), chosen.label or "", message_id=context.stanza_id) if value else None


def _attachments(key: Any, message: Mapping[str, Any], content: Content) -> Iterator[Attachment]:
    for name in _MEDIA.keys() & message.keys():
        # With the media's keys in hand, Evolution needn't have stored the message.
        media = {
            k: v for k, v in message[name].items() if k not in ("jpegThumbnail", "contextInfo")
        }
        length = media.get("fileLength")
        size = length.get("low") if isinstance(length, dict) else length
        yield Attachment(
            "voice" if content.ptt else _MEDIA[name],
            content.mimetype or "application/octet-stream",
            json.dumps({"key": key, "message": {name: media}}),
            content.file_name,
            int(size) if size else None,
        )


def _details(
    message: Mapping[str, Any], chosen: Chosen | None, context: Context
) -> Iterator[Detail]:
    def detail(kind: str, fields: Mapping[str, Any], names: Mapping[str, str]) -> Detail:
        return Detail(kind, {names[key]: fields[key] for key in names if key in fields})

    if place := message.get("locationMessage") or message.get("liveLocationMessage"):
        yield detail("location", place, _PLACE)
    if card := message.get("contactMessage"):
        yield detail("contact", card, _CARD)
    for card in message.get("contactsArrayMessage", {}).get("contacts", ()):
        yield detail("contact", card, _CARD)
    if order := message.get("orderMessage"):
        yield detail("order", order, _ORDER)
    if context.external_ad_reply:
        yield detail("advert", context.external_ad_reply, _ADVERT)
    if chosen and chosen.answers:
        form = form_detail(chosen.answers)
        if form.fields.keys() - {"id", "description"}:  # With no more than these, it is a tap.
            yield form
