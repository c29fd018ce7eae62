"""Telegram's updates as channel-neutral events."""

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
    Detail,
    Inbound,
    Message,
    Moved,
    Quote,
    Sender,
    Tap,
)
from channels_core.text import to_plain
from channels_telegram.entities import Edit, covered, spell_out
from channels_telegram.rich import unrich
from channels_telegram.updates import Media, Place, Post, Press, Reacted, Update, User

UPDATE_KINDS = ("message", "edited_message", "callback_query", "message_reaction")

# In order of precedence: an animation also comes as a document.
_MEDIA: dict[
    str, tuple[Literal["image", "document", "voice", "audio", "video", "sticker"], str]
] = {
    "photo": ("image", "image/jpeg"),
    "animation": ("video", "video/mp4"),
    "video": ("video", "video/mp4"),
    "video_note": ("video", "video/mp4"),
    "voice": ("voice", "audio/ogg"),
    "audio": ("audio", "audio/mpeg"),
    "sticker": ("sticker", "image/webp"),
    "document": ("document", "application/octet-stream"),
}
_DETAILS = ("location", "contact", "poll", "dice", "checklist", "web_app_data")
# Notices that Telegram writes into a chat. Nobody waits for an answer to one.
_NOTICE = re.compile(
    r"(new_chat|left_chat|delete_chat|chat_owner|chat_background|migrate_from|pinned|boost"
    r"|forum_topic|general_forum|video_chat|giveaway|suggested_post(?!_info)|poll_option"
    r"|checklist_tasks|write_access|connected|proximity|successful|refunded|managed_bot)_.*"
    r"|.*_(created|changed|shared|added|removed|joined)|gift|unique_gift|gift_upgrade_sent"
)


@dataclass(slots=True)
class Reader:
    """Reads updates for one bot."""

    channel: str
    account: str
    groups: bool
    username: str = ""

    def needs_username(self, raw: Any) -> bool:
        """Whether the update is from a group, and the bot's own name is yet to be fetched."""
        match raw:
            case {"message": {"chat": {"type": k}}} | {"edited_message": {"chat": {"type": k}}}:
                return self.groups and not self.username and k != "private"
        return False

    def read(self, raw: Any) -> Iterator[Inbound]:
        """The event in an update. Raises Ignored for one that needs no answer."""
        update = Update.model_validate(raw)
        if update.callback_query:
            yield self._tap(update.callback_query)
        elif update.message_reaction:
            yield self._reaction(update.message_reaction, update.update_id)
        elif post := update.message:
            chat = self._chat(post)
            if post.migrate_to_chat_id:
                yield Moved(chat, replace(chat, id=str(post.migrate_to_chat_id)))
            else:
                # Telegram picks update ids afresh after an idle week, so one alone may repeat.
                yield self._message(post, chat, f"{update.update_id}:{chat.id}:{post.message_id}")
        elif post := update.edited_message:
            message = self._message(post, self._chat(post), "")
            if not message.text:
                raise Ignored("an edit with no text")
            # An update that changes something else, such as a preview, repeats this key.
            version = f"{post.edit_date}:{zlib.crc32(message.text.encode())}"
            yield replace(message, key=f"{post.chat.id}:{post.message_id}:{version}", edited=True)
        else:
            raise Ignored(" ".join(key for key in raw if key != "update_id"))

    def _chat(self, post: Post) -> Chat:
        group = post.chat.type != "private"
        if group and not self.groups:
            raise Ignored("a group message, since groups are off")
        # Replies have a thread id too, and topic 1 is General: Telegram refuses both in a send.
        thread = post.message_thread_id if post.is_topic_message else None
        topic = str(thread) if thread and thread != 1 else None
        return Chat(self.channel, self.account, str(post.chat.id), topic=topic, group=group)

    def _tap(self, press: Press) -> Message:
        if not press.message or press.data is None:
            raise Ignored("a press on a game or an inline message")
        rows = press.message.reply_markup.inline_keyboard if press.message.reply_markup else ()
        label = next((b.text for row in rows for b in row if b.callback_data == press.data), "")
        holder = str(press.message.message_id)
        return Message(
            key=f"tap:{press.id}",
            id=press.id,
            chat=self._chat(press.message),
            sender=_sender(press.author),
            sent_at=datetime.now(UTC),
            tap=Tap(press.data, label, ref=press.id, message_id=holder),
        )

    def _reaction(self, reacted: Reacted, update_id: int) -> Message:
        if not (reacted.user and reacted.new_reaction):
            raise Ignored("a reaction that was removed, or is anonymous")
        post = Post(message_id=reacted.message_id, date=reacted.date, chat=reacted.chat)
        return Message(
            key=f"reaction:{update_id}:{reacted.chat.id}",
            id=f"reaction:{update_id}",
            chat=self._chat(post),
            sender=_sender(reacted.user),
            sent_at=datetime.fromtimestamp(reacted.date, UTC),
            quote=Quote(str(reacted.message_id)),
            reaction=reacted.new_reaction[-1].emoji,
        )

    def _message(self, post: Post, chat: Chat, key: str) -> Message:
        extras = post.model_extra or {}
        if notice := next(filter(_NOTICE.fullmatch, extras), None):
            raise Ignored(notice)
        replied = post.reply_to_message
        if replied and "forum_topic_created" in (replied.model_extra or {}):
            replied = None  # Every message in a topic "replies" to the topic's start.
        calls = self._calls(post, chat)
        to_bot = replied and replied.author and str(replied.author.id) == self.account
        overheard = chat.group and not (calls or to_bot)
        if overheard and not post.media_group_id:
            raise Ignored("a group message that is not for the bot")
        attachments = tuple(_attachments(extras))
        quote = None
        if replied or post.quote:
            said = post.quote.text if post.quote else replied and _text(replied, [])
            files = tuple(_attachments(replied.model_extra or {})) if replied else ()
            quote = Quote(str(replied.message_id) if replied else "", said or None, files)
        text = _text(post, calls)
        if calls:  # A bare mention is a call, not a message that we can't read.
            text = text.strip() or post.text
        return Message(
            key=key,
            id=str(post.message_id),
            chat=chat,
            sender=_sender(post.sender_chat or post.author or post.chat),
            sent_at=datetime.fromtimestamp(post.edit_date or post.date, UTC),
            text=text or str(extras.get("sticker", {}).get("emoji", "")),
            attachments=attachments,
            details=tuple(_details(extras)),
            quote=quote,
            album=post.media_group_id,
            overheard=overheard,
            forwarded="forward_origin" in extras,
        )

    def _calls(self, post: Post, chat: Chat) -> list[Edit]:
        """The places where the message addresses this bot, as edits that take its name out."""
        text, handle = post.text or post.caption, f"@{self.username}".casefold()
        units = text.encode("utf-16-le")
        calls = []
        for entity in post.entities or post.caption_entities:
            start, end = entity["offset"], entity["offset"] + entity["length"]
            if entity["type"] == "bot_command" and start == 0:
                command, at, bot = covered(units, entity).partition("@")
                if not (chat.group and bot) or (at + bot).casefold() == handle:
                    calls.append((start, end, command))
            elif chat.group and (
                (entity["type"] == "mention" and covered(units, entity).casefold() == handle)
                or (entity["type"] == "text_mention" and str(entity["user"]["id"]) == self.account)
            ):
                spaced = units[2 * end : 2 * end + 2] == b" \0"
                calls.append((start, end + spaced, ""))
        if chat.group and post.rich_message and re.search(rf"{handle}\b", _text(post, []), re.I):
            calls.append((0, 0, ""))
        return calls


def _text(post: Post, edits: list[Edit]) -> str:
    if post.rich_message and not post.text:
        return to_plain(unrich(post.rich_message))
    text, entities = post.text or post.caption, post.entities or post.caption_entities
    return spell_out(text, entities, edits) if entities else text


def _sender(who: User | Place) -> Sender:
    """An anonymous admin or a channel writes as a chat, under a user id that they all share."""
    if isinstance(who, Place):
        return Sender(str(who.id), who.title, who.username)
    name = f"{who.first_name} {who.last_name}".strip()
    return Sender(str(who.id), name or None, who.username, who.language_code)


def _attachments(extras: Mapping[str, Any]) -> Iterator[Attachment]:
    for key, (kind, usual_type) in _MEDIA.items():
        if key in extras:
            # A photo comes in several sizes, the largest last.
            media = Media.model_validate(extras[key][-1] if key == "photo" else extras[key])
            if media.is_video or media.is_animated:
                usual_type = "video/webm" if media.is_video else "application/x-tgsticker"
            media_type = media.mime_type or usual_type
            yield Attachment(kind, media_type, media.file_id, media.file_name, media.file_size)
            return


def _details(extras: Mapping[str, Any]) -> Iterator[Detail]:
    if venue := extras.get("venue"):
        place = {"name": venue["title"], "address": venue["address"]}
        yield Detail("location", venue["location"] | place)
    else:
        yield from (Detail(kind, {**extras[kind]}) for kind in _DETAILS if kind in extras)
