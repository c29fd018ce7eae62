"""Events, presses and slash commands as messages."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from channels_core.channel import Ignored
from channels_core.messages import Attachment, Chat, Deleted, Inbound, Message, Quote, Sender, Tap
from channels_slack.blocks import LINK

_WRITTEN = (None, "file_share", "thread_broadcast", "me_message")
# A reply that is also sent to the channel has its thread's whole first message instead.
_PARENT = AliasChoices("parent_user_id", AliasPath("root", "user"))
_CONTENT = ("text", "url", "value", "name", "user_id", "channel_id")
_ANGLED = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")


class _File(BaseModel):
    id: str
    name: str | None = None
    mimetype: str = "application/octet-stream"
    subtype: str | None = None
    size: int | None = None
    url_private: str | None = None


class _Post(BaseModel):
    ts: str
    user: str = ""
    bot_id: str | None = None
    subtype: str | None = None
    text: str = ""
    thread_ts: str | None = None
    parent_user_id: str | None = Field(None, validation_alias=_PARENT)
    edited: dict[str, str] = {}
    files: tuple[_File, ...] = ()
    blocks: tuple[dict[str, Any], ...] = ()
    attachments: tuple[dict[str, Any], ...] = ()

    @property
    def thread(self) -> str | None:
        """The message that it is a reply to. One that has replies names itself."""
        return self.thread_ts if self.thread_ts != self.ts else None

    @property
    def tables(self) -> list[str]:
        """Those that were pasted in, which `text` leaves out."""
        attached = (block for each in self.attachments for block in each.get("blocks", ()))
        return [
            "\n".join(" | ".join("".join(map(_shown, _leaves([c]))) for c in row) for row in rows)
            for block in (*self.blocks, *attached)
            if (rows := block.get("rows"))
        ]


@dataclass(frozen=True, slots=True)
class Reader:
    """Reads the bodies of one channel. With `by_team`, each is for the workspace that it names."""

    channel: str
    account: str
    by_team: bool

    def read(self, body: dict[str, Any]) -> Iterator[Inbound]:
        """The event in a body. Raises Ignored."""
        if "command" in body:
            yield self._command(body)
        elif body.get("type") == "block_actions":
            yield self._press(body)
        elif (kind := body.get("event", body).get("type")) in ("message", "app_mention"):
            yield self._event(body, body["event"])
        else:
            raise Ignored(kind)

    def _event(self, body: dict[str, Any], event: dict[str, Any]) -> Inbound:
        installed = (body.get("authorizations") or [{}])[0]
        bot, team = installed.get("user_id"), installed.get("team_id") or body.get("team_id")
        now, was = event.get("message", event), event.get("previous_message")
        # A message that has replies leaves a tombstone.
        deleted = now.get("subtype") in ("message_deleted", "tombstone")
        post = _Post.model_validate(was if deleted else now)
        if post.bot_id or post.user in ("", bot, "USLACKBOT") or post.subtype not in _WRITTEN:
            raise Ignored(post.subtype or "a bot's message")
        # Without a `channel_type` it is a mention, which Slack reports only outside direct chats.
        room, direct = _text(event["channel"]), event.get("channel_type") == "im"
        chat, thread = self._place(team, room, direct, post.user, post, post.ts, bot)
        # A mention comes twice, as a message and as a mention, with an event id each.
        key = f"{room}:{post.ts}:{post.edited.get('ts', '')}"
        if deleted:
            return Deleted(post.ts, chat, key)
        if was and (was.get("text", ""), _Post(**was).tables) == (post.text, post.tables):
            raise Ignored("a change that is no edit")
        mention = rf"<@{re.escape(str(bot))}(?:\|[^<>]*)?> ?"
        called = direct or event["type"] == "app_mention" or re.search(mention, post.text)
        if not called and (not post.thread or post.text.startswith("<@")):
            raise Ignored("talk among others")
        return Message(
            key=key,
            id=post.ts,
            chat=chat,
            sender=Sender(post.user),
            sent_at=_time(post.ts),
            text=_readable(post, mention),
            attachments=tuple(map(_attachment, post.files)),
            quote=_quote(post, thread),
            thread=thread,
            overheard=not (called or thread),
            edited=bool(was or post.edited),
        )

    def _press(self, body: dict[str, Any]) -> Message:
        action, user, room = body["actions"][0], _text(body["user"]["id"]), body["channel"]["id"]
        if action["action_id"] == LINK:
            raise Ignored("a link that was opened")
        post, chosen = _Post.model_validate(body["message"]), action.get("selected_option", action)
        team, value = (body.get("team") or {}).get("id"), chosen.get("value", action["action_id"])
        chat, thread = self._place(team, room, room.startswith("D"), user, post, None, post.user)
        # Slack can only replace a whole message, so taking its buttons off needs the rest.
        rest = [each for each in post.blocks if each.get("type") != "actions"]
        ref = json.dumps({"text": post.text, "blocks": rest}) if post.blocks else None
        tap = Tap(_text(value), _text(chosen["text"]["text"]), ref, post.ts)
        at = action["action_ts"]
        key = f"{room}:{at}:{user}:{value}"
        return Message(key, at, chat, Sender(user), _time(at), tap=tap, thread=thread)

    def _command(self, body: dict[str, Any]) -> Message:
        """Nobody else sees a slash command, so its answer goes to the person alone."""
        user, text = _text(body["user_id"]), f"{body['command']} {body.get('text', '')}".strip()
        chat = Chat(self.channel, self._account(body.get("team_id")), user)
        id = _text(body["trigger_id"])
        return Message(f"{id}:{text}", id, chat, Sender(user), datetime.now(UTC), text)

    def _place(
        self, team: Any, room: str, direct: bool, user: str, post: _Post, own: str | None, bot: Any
    ) -> tuple[Chat, str | None]:
        """The chat, and the thread within it. `own` is the thread that the post would begin.

        In a channel, a thread is a conversation of its own, unless it hangs under one of our posts.
        """
        account = self._account(team)
        if direct:
            return Chat(self.channel, account, user, room=room), post.thread
        if post.thread and bot and post.parent_user_id == bot:
            return Chat(self.channel, account, room, group=True), post.thread
        return Chat(self.channel, account, room, topic=post.thread or own, group=True), None

    def _account(self, team: object) -> str:
        return _text(team) if self.by_team else self.account


def _text(value: object) -> str:
    if not (isinstance(value, str) and value):
        raise TypeError
    return value


def _time(ts: str) -> datetime:
    return datetime.fromtimestamp(float(ts), UTC).replace(microsecond=0)


def _readable(post: _Post, mention: str) -> str:
    """The message as its author saw it, less the `mention` of us, which alone is "@bot"."""
    text = re.sub(mention, "", post.text).strip() or (
        "@bot" if post.text.strip() and not post.files else ""
    )
    emoji = {each.get("name"): _shown(each) for each in _leaves(post.blocks) if "unicode" in each}
    text = _ANGLED.sub(_spelt_out, text)
    text = re.sub(r":([\w+-]+):(?::skin-tone-\d:)?", lambda m: emoji.get(m[1], m[0]), text)
    text = re.sub("&(?:amp|lt|gt);", lambda found: html.unescape(found[0]), text)
    return "\n\n".join(filter(None, [text, *post.tables]))


def _spelt_out(found: re.Match[str]) -> str:
    target, label = found[1], found[2]
    if target.startswith(("@", "#")):
        return target[0] + (label or target[1:])
    if target.startswith("!"):
        return label or f"@{target[1:]}"
    typed = label and target.endswith((f":{label}", f"//{label}"))
    return label if typed else f"{label} ({target})" if label else target


def _leaves(elements: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for each in filter(None, elements):
        yield from _leaves(each["elements"]) if "elements" in each else [each]


def _shown(leaf: dict[str, Any]) -> str:
    """A piece of rich text, or a cell. Only here does an emoji have its code points."""
    if points := leaf.get("unicode"):
        return "".join(chr(int(each, 16)) for each in points.split("-"))
    return next((str(leaf[key]) for key in _CONTENT if key in leaf), "")


def _quote(post: _Post, thread: str | None) -> Quote | None:
    if shared := next((each for each in post.attachments if each.get("is_share")), None):
        return Quote(str(shared.get("ts")), html.unescape(str(shared.get("text", ""))))
    return Quote(thread) if thread else None


def _attachment(file: _File) -> Attachment:
    kind: Any = "voice" if file.subtype == "slack_audio" else file.mimetype.partition("/")[0]
    kind = kind if kind in ("image", "voice", "audio", "video") else "document"
    return Attachment(kind, file.mimetype, file.url_private or file.id, file.name, file.size)
