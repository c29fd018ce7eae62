"""The Slack channel."""

import asyncio
import hashlib
import hmac
import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import aiohttp

from channels_core.channel import (
    Accepted,
    Answered,
    ApiChannel,
    Finding,
    Reply,
    Setting,
    Webhook,
    api_call,
    check_size,
    read_each,
    read_json,
    token_setting,
    url_setting,
    verify,
)
from channels_core.errors import DeliveryError, MarkupRejected, Undeliverable, Unverified
from channels_core.messages import Attachment, Chat, Inbound, Message, Part, Sender
from channels_core.text import Document, Tape
from channels_slack import account, blocks
from channels_slack.api import ORIGIN, Api, BadBlocks
from channels_slack.inbound import Reader

_TOLERANCE = 300
"""Seconds by which a request's time may differ from ours."""
_LOOKUP_SECONDS = 1.5
"""Of the three that Slack waits for a webhook's answer."""
_MOST_PEOPLE = 10_000
_DRAFT_SECONDS = 1.5
"""A workspace may edit 50 messages a minute. This leaves some of those to finished answers."""
_LITERAL = {"parse": "none", "link_names": False}
# A preview would have Slack fetch any address that the model was talked into writing.
_POSTED = {**_LITERAL, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


@dataclass(slots=True)
class _Connection:
    api: Api
    reader: Reader
    secret: str = field(repr=False)
    people: dict[str, Sender] = field(default_factory=dict, repr=False)
    next_edit: float = 0


@dataclass(kw_only=True, eq=False)
class Slack(ApiChannel[_Connection]):
    """A Slack app, in one workspace.

    `token`, `signing_secret` and `api_url` default to SLACK_BOT_TOKEN, SLACK_SIGNING_SECRET and
    SLACK_API_URL, which are read at start-up.
    """

    SETTINGS: ClassVar[Mapping[str, Setting]] = {
        "token": Setting("SLACK_BOT_TOKEN", token_setting),
        "signing_secret": Setting("SLACK_SIGNING_SECRET"),
        "api_url": Setting("SLACK_API_URL", partial(url_setting, default=ORIGIN), shared=True),
    }
    platform = "slack"
    limits = blocks.LIMITS

    token: str | None = field(default=None, repr=False)
    signing_secret: str | None = field(default=None, repr=False)
    api_url: str | None = field(default=None, repr=False)
    name: str = "slack"
    pace: bool = True
    """Keep to Slack's rate limits."""
    streaming: bool = True
    """Show a slow answer as it is written."""
    team_id: str | None = None
    """The workspace, such as "T0123456789", where tenants share one app and so one webhook."""

    def account_id(self) -> str:
        """The `team_id`, or else the part of the token that stands for the workspace."""
        if self.team_id:
            return self.team_id
        found = re.match(r"xoxb-(\w+)-\w+-", token := self._setting("token"))
        return found[1] if found else hashlib.sha256(token.encode()).hexdigest()[:16]

    def shares_webhook(self, other: object) -> bool:
        """Whether both are workspaces of one app, which has one address for all of them."""
        if not (isinstance(other, Slack) and self.team_id and other.team_id):
            return False
        return self._setting("signing_secret") == other._setting("signing_secret")

    def chat(self, id: str) -> Chat:
        """The direct chat with a member, by the member's id, or the channel with this id."""
        if not re.fullmatch(r"[UWCG0-9][A-Z0-9]+", id := id.strip()):
            raise ValueError("A Slack address is a member's id (U…) or a channel's (C…).")
        return Chat(self.name, self.account_id(), id, group=id[0] in "CG")

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        """Check the signature and its time, and read the one event that a request holds."""
        at = request.headers.get("x-slack-request-timestamp", "")
        if not re.fullmatch(r"[0-9]{1,12}", at) or abs(time.time() - int(at)) > _TOLERANCE:
            raise Unverified("The request's time is missing, or five minutes from this clock's.")
        digest = hmac.digest(
            self._live.secret.encode(), f"v0:{at}:".encode() + request.body, "sha256"
        )
        verify(request.headers.get("x-slack-signature"), f"v0={digest.hex()}")
        body = request.data()
        if isinstance(payload := body.get("payload"), str):
            body = read_json(payload.encode())
        if body.get("type") == "url_verification":
            return Answered(body=str(body.get("challenge", "")))
        return [
            replace(each, sender=await self._named(each.sender))
            if isinstance(each, Message)
            else each
            for each in read_each(self.name, [body], self._live.reader.read)
        ]

    def render(self, reply: Reply) -> list[Part]:
        """The Block Kit messages that say `reply`, within `limits`."""
        return blocks.render(reply, self.limits)

    async def send(self, to: Chat, part: Part) -> Accepted:
        """Post a message, finish a streamed one, or share a file."""
        api, thread = self._live.api, part.thread or to.topic
        try:
            if not part.file:
                return Accepted(await self._put(to, thread, part.payload, part.replaces))
            id = await api.upload(part.file)
            await api.call(
                "files.completeUploadExternal",
                files=json.dumps([{"id": id, "title": part.file.name}]),
                channel_id=await self._room(to),
                thread_ts=thread,
                blocks=json.dumps(part.payload["blocks"]) if part.payload else None,
            )
        except BadBlocks as error:
            if not part.payload.get("blocks"):
                raise
            raise MarkupRejected(str(error), plain=blocks.plain(part)) from None
        return Accepted(id)

    async def acknowledge(self, message: Message) -> None:
        """The webhook's answer has done that."""

    async def retire_buttons(self, message: Message) -> None:
        """Remove the buttons from the message that was tapped."""
        if (tap := message.tap) and tap.ref and tap.message_id:
            await self._edit(message.chat, tap.message_id, json.loads(tap.ref))

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        """Fetch an attachment of at most `limit` bytes."""
        check_size(attachment.size, limit)
        data = await self._live.api.fetch(attachment.ref, limit)
        if data[:14].lower() == b"<!doctype html" and attachment.size not in (None, len(data)):
            raise Undeliverable("Slack gave a sign-in page for a file. The app needs files:read.")
        return data

    def draft_interval(self, chat: Chat) -> float | None:
        """None with `streaming` off."""
        return _DRAFT_SECONDS if self.streaming else None

    async def stream(self, message: Message, document: Document, id: str | None) -> str | None:
        """Post the beginning of the unfinished answer to `message`, or edit it."""
        live, now = self._live, time.monotonic()
        if id and self.pace:
            if now < live.next_edit:  # All of a workspace's answers share its rate.
                return id
            live.next_edit = now + 0.9 * _DRAFT_SECONDS
        tape, limit = Tape(document), self.limits.text
        pieces = blocks.Blocks().split(tape.between(0, min(len(tape), limit)), limit=limit)
        if not pieces:
            return id
        if not id:
            pieces[0]["blocks"][0]["block_id"] = f"answers {message.id}"
        return await self._put(message.chat, message.thread or message.chat.topic, pieces[0], id)

    async def find_streamed(self, message: Message) -> str | None:
        """Look among the latest messages for the one that `stream` marked."""
        thread, mark = message.thread or message.chat.topic, f"answers {message.id}"
        found = await self._live.api.call(
            "conversations.replies" if thread else "conversations.history",
            channel=await self._room(message.chat),
            ts=thread,
            oldest=int(message.sent_at.timestamp()) - 1,
        )
        with api_call("Slack"):
            firsts = {
                m["blocks"][0].get("block_id"): m for m in found["messages"] if m.get("blocks")
            }
            return str(firsts[mark]["ts"]) if mark in firsts else None

    async def discard(self, chat: Chat, id: str) -> None:
        """Delete an unfinished answer."""
        await self._live.api.call("chat.delete", channel=await self._room(chat), ts=id)

    async def register_webhook(self, url: str) -> str | None:
        """Have the app deliver to `url`. That takes a token in SLACK_CONFIG_TOKEN."""
        return await account.register(self._live.api, url)

    async def diagnose(self) -> list[Finding]:
        """Check the token, its scopes and its workspace."""
        return await account.diagnose(self._live.api, self.team_id)

    def _open(self, session: aiohttp.ClientSession) -> _Connection:
        api = Api(session, self._setting("api_url"), self._setting("token"))
        reader = Reader(self.name, self.account_id(), by_team=bool(self.team_id))
        return _Connection(api, reader, self._setting("signing_secret"))

    async def _put(
        self, to: Chat, thread: str | None, content: Mapping[str, Any], id: str | None
    ) -> str:
        """Write over the message `id`. With none, or if that can't be edited now, post one."""
        if id:
            with suppress(Undeliverable):
                await self._edit(to, id, content)
                return id
        place = {"channel": to.room or to.id, "thread_ts": thread}
        posted = await self._live.api.call("chat.postMessage", **place, **content, **_POSTED)
        if id:
            with suppress(DeliveryError):
                await self.discard(to, id)
        with api_call("Slack"):
            return str(posted["ts"])

    async def _edit(self, chat: Chat, id: str, content: Mapping[str, Any]) -> None:
        place = {"channel": await self._room(chat), "ts": id}
        await self._live.api.call("chat.update", **place, **content, **_LITERAL)

    async def _room(self, chat: Chat) -> str:
        """Only a new message can be addressed to a member. The rest needs the chat's own id."""
        if chat.group or chat.room:
            return chat.room or chat.id
        opened = await self._live.api.call("conversations.open", users=chat.id)
        return str(opened["channel"]["id"])

    async def _named(self, sender: Sender) -> Sender:
        """An event has only the id. If Slack doesn't say more in time, that will do."""
        api, people = self._live.api, self._live.people
        if sender.id not in people:
            with suppress(DeliveryError, TimeoutError, LookupError, TypeError):
                async with asyncio.timeout(_LOOKUP_SECONDS):
                    found = await api.call("users.info", user=sender.id, include_locale="true")
                if len(people) >= _MOST_PEOPLE:
                    people.clear()
                name, locale = found["user"].get("real_name"), found["user"].get("locale")
                people[sender.id] = Sender(sender.id, name, language=locale)
        return people.get(sender.id, sender)
