"""The Evolution API channel."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import aiohttp
from yarl import URL

from channels_core import phones
from channels_core.channel import (
    Accepted,
    ApiChannel,
    Finding,
    Ignored,
    Limits,
    Outgoing,
    Postponed,
    Rate,
    Reply,
    Setting,
    Webhook,
    api_call,
    check_size,
    compose,
    read_each,
    read_json,
    token_setting,
    url_setting,
    verify,
)
from channels_core.errors import DeliveryError
from channels_core.messages import Attachment, Chat, Inbound, Message, Part
from channels_whatsapp import outbound
from channels_whatsapp.evolution import account
from channels_whatsapp.evolution.api import Api
from channels_whatsapp.evolution.inbound import EVENTS, PHONE, Reader
from channels_whatsapp.evolution.updates import Envelope
from channels_whatsapp.markup import WhatsAppMarkup

log = logging.getLogger(__name__)

# No buttons: the server accepts them, and many phones never show them.
_LIMITS = Limits(
    text=4096,
    caption=1024,
    audio_caption=False,
    media=outbound.LIMITS.media,
    # Nobody publishes rates for WhatsApp Web. These are ones that a person could keep up.
    chat_rate=Rate(2, 5),
    group_rate=Rate(3, 5),
    account_rate=Rate(0.5, 20),
)
_TYPING_MS = 4000
"""Ends before the next renewal, since each call's end turns typing off."""
_MARKUP = WhatsAppMarkup()


@dataclass(frozen=True, slots=True, repr=False)
class _Connection:
    api: Api
    secret: str
    typing: set[asyncio.Task[None]] = field(default_factory=set)
    lids: dict[str, str] = field(default_factory=dict)
    """Our own LID, by our number's id."""


@dataclass(kw_only=True, eq=False)
class Evolution(ApiChannel[_Connection]):
    """An instance on an Evolution API server.

    The first four settings default to EVOLUTION_ and their name in capitals, read at start-up.
    """

    SETTINGS: ClassVar[Mapping[str, Setting]] = {
        "api_url": Setting("EVOLUTION_API_URL", partial(url_setting, path=True), shared=True),
        "api_key": Setting("EVOLUTION_API_KEY", token_setting),
        "instance": Setting("EVOLUTION_INSTANCE"),
        "webhook_secret": Setting("EVOLUTION_WEBHOOK_SECRET", token_setting),
    }
    platform = "whatsapp"
    limits = _LIMITS

    api_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    instance: str | None = None
    webhook_secret: str | None = field(default=None, repr=False)
    name: str = "evolution"
    pace: bool = True
    """Send no faster than a person could."""
    groups: bool = False
    """Answer mentions and replies in groups."""

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        """Hold the API client, and end any typing that still shows on the way out."""
        async with super().connect():
            typing = self._live.typing
            try:
                yield
            finally:
                for task in typing:
                    task.cancel()
                await asyncio.gather(*typing, return_exceptions=True)

    def realm(self) -> str:
        """An instance's name is unique only on its server."""
        return str(URL(self._setting("api_url")))

    def account_id(self) -> str:
        """The default instance's name."""
        return self._setting("instance")

    def chat(self, id: str) -> Chat:
        """The chat with this phone number or whole WhatsApp id, on the default instance."""
        known = id.endswith((PHONE, "@lid", "@g.us"))
        return self._reader(self.account_id()).chat(id if known else phones.digits_in(id) + PHONE)

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        """Check the secret header, and read a message, an edit or a status."""
        verify(request.headers.get(account.SECRET_HEADER), self._live.secret)
        envelopes = read_each(self.name, [read_json(request.body)], _envelope)
        try:
            return [event for each in envelopes for event in await self._read(each)]
        except DeliveryError as error:  # From looking something up.
            raise Postponed(str(error)) from None

    def render(self, reply: Reply) -> list[Part]:
        """The messages that say `reply`, within `limits`. A choice is numbered lines."""
        return [_part(each) for each in compose(reply, self.limits, _MARKUP)]

    async def send(self, to: Chat, part: Part) -> Accepted:
        """Post a part once, as text or as a file."""
        body = {"number": _jid(to), **part.payload}
        if part.file:
            sent = await self._live.api.send_media(to.account, body, part.file.data)
        else:
            sent = await self._live.api.post("message/sendText", to.account, body)
        with api_call("Evolution"):
            jid = sent["key"].get("remoteJid")
            return Accepted(sent["key"]["id"], jid.removesuffix(PHONE) if jid else None)

    async def typing(self, message: Message) -> None:
        """Mark `message` read, and show typing for four seconds."""
        live, chat = self._live, message.chat
        # The server holds this request for as long as typing shows, so nothing waits for it.
        task = asyncio.create_task(_show_typing(live.api, chat))
        live.typing.add(task)
        task.add_done_callback(live.typing.discard)
        key = {"id": message.id, "fromMe": False, "remoteJid": _jid(chat)}
        await live.api.post("chat/markMessageAsRead", chat.account, {"readMessages": [key]})

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        """Have the server fetch and decrypt an attachment of at most `limit` bytes."""
        check_size(attachment.size, limit)
        return await self._live.api.fetch_media(chat.account, attachment.ref, limit)

    async def register_webhook(self, url: str) -> None:
        """Have the instance deliver to `url`, with the secret in a header."""
        await account.register(self._live.api, self.account_id(), url, self._live.secret)

    async def diagnose(self) -> list[Finding]:
        """Check the instance's link to WhatsApp, and its webhook."""
        return await account.diagnose(self._live.api, self.account_id(), self._live.secret)

    def _open(self, session: aiohttp.ClientSession) -> _Connection:
        key, secret = self._setting("api_key"), self._setting("webhook_secret")
        self.account_id()
        return _Connection(Api(session, self._setting("api_url"), key, secret), secret)

    def _reader(self, instance: str, *me: str | None) -> Reader:
        return Reader(self.name, instance, self.groups, frozenset(filter(None, me)))

    async def _read(self, envelope: Envelope) -> list[Inbound]:
        data = envelope.data
        lid = await self._own_lid(envelope)
        reader = self._reader(envelope.instance, envelope.sender, lid)
        if envelope.event == "messages.edited":
            original = await self._original(envelope)
            return read_each(self.name, [data], lambda raw: reader.edit(raw, original))
        readers: dict[str, Callable[[Any], Iterable[Inbound]]] = {
            "messages.upsert": reader.upsert,
            "messages.delete": reader.deletion,
        }
        read = readers.get(envelope.event, reader.receipt)
        return read_each(self.name, data if isinstance(data, list) else [data], read)

    async def _own_lid(self, envelope: Envelope) -> str | None:
        """Groups mention us by a LID, which no webhook ties to our number. Their lists do."""
        api, lids, me = self._live.api, self._live.lids, envelope.sender
        if not (self.groups and me):
            return None
        match envelope.data:
            case {"key": {"remoteJid": str(jid)}, "contextInfo": dict(context)} if (
                me not in lids and jid.endswith("@g.us") and "@lid" in str(context)
            ):
                found = await api.get("group/participants", envelope.instance, groupJid=jid)
                with api_call("Evolution"):
                    for each in found["participants"]:
                        lid = each.get("lid") or each["id"]
                        if me in (each["id"], each.get("phoneNumber")) and lid != me:
                            lids[me] = lid
        return lids.get(me)

    async def _original(self, envelope: Envelope) -> Any:
        """An edit's key is as its author sees it, so only the stored message says who wrote."""
        match envelope.data:
            case {"key": {"id": str(id)}, "editedMessage": dict()} if id:
                query = {"where": {"key": {"id": id}}}
                found = await self._live.api.post("chat/findMessages", envelope.instance, query)
                with api_call("Evolution"):
                    return next(iter(found["messages"]["records"]), None)
        return None


def _envelope(raw: Any) -> list[Envelope]:
    if raw["event"].upper().replace(".", "_") not in EVENTS:
        raise Ignored(raw["event"])
    return [Envelope.model_validate(raw)]


def _jid(chat: Chat) -> str:
    """A whole id, since the server rewrites bare digits; by number, since a LID may be refused."""
    return chat.phone + PHONE if chat.phone else chat.id if "@" in chat.id else chat.id + PHONE


def _part(message: Outgoing[str]) -> Part:
    text = message.body or ""
    if not (file := message.file):
        # For a preview, the server would fetch any address that the model wrote.
        return Part({"text": text, "linkPreview": False}, text)
    if message.voice:
        return Part({}, text, file)
    payload = {"mediatype": message.kind, "mimetype": file.media_type, "fileName": file.name}
    return Part(payload | {"caption": text} if text else payload, text, file)


async def _show_typing(api: Api, chat: Chat) -> None:
    body = {"number": _jid(chat), "presence": "composing", "delay": _TYPING_MS}
    try:
        await api.post("chat/sendPresence", chat.account, body)
    except DeliveryError as error:
        log.debug("Typing failed: %s", error)
