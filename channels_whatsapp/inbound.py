"""The Cloud API's webhooks as channel-neutral events."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from channels_core.channel import Ignored, read_each, read_json
from channels_core.errors import BadPayload
from channels_core.messages import (
    Attachment,
    Chat,
    Deleted,
    Detail,
    Echo,
    Inbound,
    Message,
    Moved,
    Preference,
    Pricing,
    Quote,
    Receipt,
    Sender,
    Status,
    Tap,
)
from channels_whatsapp.errors import OPTED_OUT, WINDOW_CLOSED
from channels_whatsapp.updates import (
    Contact,
    Content,
    Echoed,
    Metadata,
    PreferenceUpdate,
    Received,
    StatusUpdate,
)

FIELDS = ("messages", "smb_message_echoes", "user_preferences")
"""The webhook fields that are read."""

# Nobody waits for an answer to these, whether Meta passes them on or calls them unsupported.
_SILENT = {
    "call_permission_reply",
    "keep_in_chat",
    "pin",
    "poll_update",
    "reaction",
    "request_welcome",
    "revoke",
}
_WANTS_MARKETING = {"stop": False, "resume": True, "signup": True}
_STATUSES: dict[str, Status] = {
    "sent": "sent",
    "delivered": "delivered",
    "read": "read",
    "played": "read",
    "failed": "failed",
}


def read(channel: str, body: Mapping[str, Any]) -> list[Inbound]:
    """The events in a webhook's body. pywa's reader would drop all but the first of a batch."""

    def change(raw: Any) -> list[Inbound]:
        if raw.get("field", "messages") not in FIELDS:
            raise Ignored(raw["field"])
        value = raw["value"]
        contacts = read_each(channel, value.get("contacts"), lambda c: [Contact.model_validate(c)])
        by_id = {id: each for each in contacts for id in (each.wa_id, each.user_id) if id}
        number = _Number(channel, Metadata(**value["metadata"]).phone_number_id, by_id)
        return [
            *read_each(channel, value.get("messages"), number.message),
            *read_each(channel, value.get("message_echoes"), number.echo),
            *read_each(channel, value.get("statuses"), number.receipt),
            *read_each(channel, value.get("user_preferences"), number.preference),
        ]

    entries = body.get("entry", [body])
    return read_each(channel, entries, lambda entry: read_each(channel, entry["changes"], change))


@dataclass(frozen=True, slots=True)
class _Number:
    """One change: what happened on one of the business's numbers."""

    channel: str
    account: str
    contacts: Mapping[str, Contact]

    def message(self, raw: Any) -> Iterator[Inbound]:
        """What a person sent, or the news that their id has changed."""
        item = Received.model_validate(raw)
        if item.group_id:
            raise Ignored("a group message")
        if item.type == "system":
            yield self._renumbered(item)
            return
        chat, contact = self._chat(item.from_user_id, item.phone)
        sender = Sender(chat.id, contact.profile.name, contact.profile.username, phone=chat.phone)
        sent_at = datetime.fromtimestamp(item.timestamp, UTC)
        if item.revoke:
            yield Deleted(item.revoke.original_message_id, chat)
            return
        if item.reaction and item.reaction.emoji:
            on, emoji = Quote(item.reaction.message_id), item.reaction.emoji
            yield Message(item.id, item.id, chat, sender, sent_at, quote=on, reaction=emoji)
            return
        content = _content(item)
        context = content.context
        tap = _tap(content)
        yield Message(
            key=item.id,
            id=item.edit.original_message_id if item.edit else item.id,
            chat=chat,
            sender=sender,
            sent_at=sent_at,
            text=_text(content),
            attachments=tuple(_attachments(content)),
            details=tuple(_details(content)),
            quote=Quote(context.id) if context.id and not content.interactive and not tap else None,
            tap=tap,
            forwarded=context.forwarded or context.frequently_forwarded,
            edited=item.edit is not None,
        )

    def echo(self, raw: Any) -> Iterator[Echo]:
        """What the owner typed in the Business app."""
        item = Echoed.model_validate(raw)
        content = _content(item)
        chat, _ = self._chat(item.to_user_id, item.to)
        sent_at = datetime.fromtimestamp(item.timestamp, UTC) if item.timestamp else None
        yield Echo(item.id, chat, _text(content) or f"[{content.type}]", sent_at)

    def receipt(self, raw: Any) -> Iterator[Receipt]:
        """What became of a message that we sent."""
        item = StatusUpdate.model_validate(raw)
        if item.status not in _STATUSES or item.recipient_type == "group":
            raise Ignored(f"the status {item.status}")
        chat, _ = self._chat(item.recipient_user_id, item.recipient_id)
        reason = "; ".join(f"WhatsApp reported {each.code}: {each.title}" for each in item.errors)
        codes = {each.code for each in item.errors}
        status = _STATUSES[item.status]
        pricing = None
        if (said := item.pricing) and said.category:
            billed = said.type == "regular" if said.billable is None else said.billable
            pricing = Pricing(said.category, billed)
        yield Receipt(
            item.id, chat, status, reason, WINDOW_CLOSED in codes, OPTED_OUT in codes, pricing
        )

    def preference(self, raw: Any) -> Iterator[Preference]:
        """A person's choice, in WhatsApp's own settings, about marketing messages."""
        item = PreferenceUpdate.model_validate(raw)
        if item.category != "marketing_messages" or item.value not in _WANTS_MARKETING:
            raise Ignored(f"the preference {item.value} for {item.category}")
        chat, _ = self._chat(item.user_id, item.wa_id)
        sent_at = datetime.fromtimestamp(item.timestamp, UTC)
        yield Preference(chat, _WANTS_MARKETING[item.value], sent_at)

    def _renumbered(self, item: Received) -> Moved:
        change = item.system
        if not change or not (change.user_id or change.wa_id or change.new_wa_id):
            raise Ignored("a system message")
        phone = change.wa_id or change.new_wa_id or None
        new = Chat(self.channel, self.account, change.user_id or phone or "", phone)
        known_as = (change.previous_user_id, item.from_user_id, item.phone)
        if not (old_id := next((id for id in known_as if id and id != new.id), None)):
            raise Ignored("a number change that doesn't say from what")
        return Moved(replace(new, id=old_id, phone=item.phone or None), new)

    def _chat(self, user_id: str | None, phone: str | None) -> tuple[Chat, Contact]:
        """Either id may be missing from an item, and present in its contact."""
        contact = self.contacts.get(user_id or "") or self.contacts.get(phone or "")
        if not (user_id or phone) and len(set(map(id, self.contacts.values()))) == 1:
            (contact, *_) = self.contacts.values()
        contact = contact or Contact()
        phone = phone or contact.wa_id or None
        if not (chat_id := user_id or contact.user_id or phone):
            raise ValueError("The item names nobody.")
        return Chat(self.channel, self.account, chat_id, phone), contact


def form_detail(answers: str) -> Detail:
    """A completed Flow, whose answers come as JSON within the JSON."""
    try:
        return Detail("form", read_json(answers.encode()))
    except BadPayload:
        return Detail("form", {"response": answers})


def _content(item: Received | Echoed) -> Content:
    """What the item says. Raises Ignored if it needs no answer."""
    if item.edit:
        return item.edit.message
    if item.kind in _SILENT or item.kind == "edit":  # An unsupported edit lacks its new text.
        raise Ignored(item.kind)
    return item


def _text(content: Content) -> str:
    if content.text:
        return content.text.body
    media = content.image or content.video or content.document
    return media.caption if media else ""


def _tap(content: Content) -> Tap | None:
    if button := content.button:
        return Tap(button.payload or button.text, button.text, message_id=content.context.id)
    if (answer := content.interactive) and (chosen := answer.button_reply or answer.list_reply):
        return Tap(chosen.id, chosen.title, message_id=content.context.id)
    return None


def _attachments(content: Content) -> Iterator[Attachment]:
    for kind in ("image", "document", "audio", "video", "sticker"):
        if media := getattr(content, kind):
            yield Attachment(
                "voice" if media.voice else kind, media.mime_type, media.id, media.filename
            )


def _details(content: Content) -> Iterator[Detail]:
    if content.location:
        yield Detail("location", content.location)
    yield from (Detail("contact", each) for each in content.contacts)
    if content.order:
        yield Detail("order", content.order)
    if content.referral:
        yield Detail("advert", content.referral)
    if content.context.referred_product:
        yield Detail("product", content.context.referred_product)
    if content.interactive and (form := content.interactive.nfm_reply):
        yield form_detail(form.response_json)
