"""The Evolution API channel."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from channels_core.channel import (
    Accepted,
    Finding,
    Ignored,
    Limits,
    Outgoing,
    Postponed,
    Rate,
    Reply,
    Webhook,
    api_call,
    check_size,
    compose,
    connected,
    http_session,
    read_each,
    read_json,
    setting,
    token_setting,
    url_setting,
    verify,
)
from channels_core.errors import DeliveryError
from channels_core.messages import Attachment, Chat, Inbound, Message, Part
from channels_whatsapp import outbound
from channels_whatsapp.client import Client, phone_digits
from channels_whatsapp.evolution import account
from channels_whatsapp.evolution.api import Api
from channels_whatsapp.evolution.inbound import PHONE, Reader
from channels_whatsapp.evolution.updates import Envelope
from channels_whatsapp.markup import WhatsAppMarkup

if TYPE_CHECKING:
    from channels_whatsapp.evolution.simulator import EvolutionSimulator

log = logging.getLogger(__name__)

# No buttons: the server accepts them, and many phones never show them.
_LIMITS = Limits(text=4096, caption=1024, audio_caption=False, media=outbound.LIMITS.media)
# Nobody publishes rates for WhatsApp Web. These are ones that a person could keep up.
_PACED = replace(_LIMITS, chat_rate=Rate(2, 5), group_rate=Rate(3, 5), account_rate=Rate(0.5, 20))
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
class Evolution:
    """An instance on an Evolution API server.

    The first four settings default to EVOLUTION_ and their name in capitals, read at start-up.
    """

    api_url: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    instance: str | None = None
    webhook_secret: str | None = field(default=None, repr=False)
    name: str = "evolution"
    pace: bool = True
    """Send no faster than a person could."""
    groups: bool = False
    """Answer mentions and replies in groups."""

    platform: str = field(default="whatsapp", init=False, repr=False)
    limits: Limits = field(init=False, repr=False)
    _connection: _Connection | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self.limits = _PACED if self.pace else _LIMITS

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        url = url_setting(self.api_url, "EVOLUTION_API_URL", path=True)
        key = token_setting(self.api_key, "EVOLUTION_API_KEY")
        self._instance()
        secret = token_setting(self.webhook_secret, "EVOLUTION_WEBHOOK_SECRET")
        async with http_session(url) as pool:
            self._connection = live = _Connection(Api(Client(pool), url, key, secret), secret)
            try:
                yield
            finally:
                self._connection = None
                for task in live.typing:
                    task.cancel()
                await asyncio.gather(*live.typing, return_exceptions=True)

    def chat(self, id: str) -> Chat:
        known = id.endswith((PHONE, "@lid", "@g.us"))
        return self._reader(self._instance()).chat(id if known else phone_digits(id) + PHONE)

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        verify(request.headers.get(account.SECRET_HEADER), self._live.secret)
        envelopes = read_each(self.name, [read_json(request.body)], _envelope)
        try:
            return [event for each in envelopes for event in await self._read(each)]
        except DeliveryError as error:  # From looking something up.
            raise Postponed(str(error)) from None

    def render(self, reply: Reply) -> list[Part]:
        return [_part(each) for each in compose(reply, _LIMITS, _MARKUP)]

    async def send(self, to: Chat, part: Part) -> Accepted:
        body = {"number": _jid(to), **part.payload}
        if part.file:
            sent = await self._live.api.send_media(to.account, body, part.file.data)
        else:
            sent = await self._live.api.post("message/sendText", to.account, body)
        with api_call("Evolution"):
            jid = sent["key"].get("remoteJid")
            return Accepted(sent["key"]["id"], jid.removesuffix(PHONE) if jid else None)

    async def typing(self, message: Message) -> None:
        live, chat = self._live, message.chat
        # The server holds this request for as long as typing shows, so nothing waits for it.
        task = asyncio.create_task(_show_typing(live.api, chat))
        live.typing.add(task)
        task.add_done_callback(live.typing.discard)
        key = {"id": message.id, "fromMe": False, "remoteJid": _jid(chat)}
        await live.api.post("chat/markMessageAsRead", chat.account, {"readMessages": [key]})

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        check_size(attachment.size, limit)
        return await self._live.api.fetch_media(chat.account, attachment.ref, limit)

    async def register_webhook(self, url: str) -> None:
        await account.register(self._live.api, self._instance(), url, self._live.secret)

    async def diagnose(self) -> list[Finding]:
        return await account.diagnose(self._live.api, self._instance(), self._live.secret)

    def simulator(self) -> "EvolutionSimulator":
        from channels_whatsapp.evolution.simulator import EvolutionSimulator

        return EvolutionSimulator(self)

    @property
    def _live(self) -> _Connection:
        return connected(self._connection, self.name)

    def _instance(self) -> str:
        return setting(self.instance, "EVOLUTION_INSTANCE")

    def _reader(self, instance: str, *me: str | None) -> Reader:
        return Reader(self.name, instance, self.groups, frozenset(filter(None, me)))

    async def _read(self, envelope: Envelope) -> list[Inbound]:
        data = envelope.data
        lid = await self._own_lid(envelope)
        reader = self._reader(envelope.instance, envelope.sender, lid)
        if envelope.event == "messages.edited":
            original = await self._original(envelope)
            return read_each(self.name, [data], lambda raw: reader.edit(raw, original))
        read = reader.upsert if envelope.event == "messages.upsert" else reader.receipt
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
    if raw["event"] not in ("messages.upsert", "messages.edited", "messages.update"):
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
    payload = {"mediatype": message.kind, "mimetype": file.media_type, "fileName": file.name}
    return Part(payload | {"caption": text} if text else payload, text, file)


async def _show_typing(api: Api, chat: Chat) -> None:
    body = {"number": _jid(chat), "presence": "composing", "delay": _TYPING_MS}
    try:
        await api.post("chat/sendPresence", chat.account, body)
    except DeliveryError as error:
        log.debug("Typing failed: %s", error)
