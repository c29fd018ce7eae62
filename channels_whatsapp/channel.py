"""The WhatsApp Cloud API channel."""

import hmac
import io
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import quote

from channels_core.channel import (
    Accepted,
    Finding,
    Reply,
    Webhook,
    api_call,
    check_size,
    connected,
    http_session,
    read_json,
    setting,
    token_setting,
    url_setting,
    verify,
)
from channels_core.errors import AccountError, RetryLater, Undeliverable, Unverified
from channels_core.messages import Attachment, Chat, File, Inbound, Message, Part
from channels_whatsapp import account, inbound, outbound
from channels_whatsapp.api import Api
from channels_whatsapp.client import Client, phone_digits
from channels_whatsapp.outbound import Template

if TYPE_CHECKING:
    from channels_whatsapp.simulator import WhatsAppSimulator

_USER_ID = re.compile(r"[A-Z]{2}\.(ENT\.)?[A-Za-z0-9]+")
_PRODUCT = {"messaging_product": "whatsapp"}


@dataclass(frozen=True, slots=True, repr=False)
class _Connection:
    api: Api
    app_secret: bytes
    verify_token: str


class WhatsApp:
    """A Meta app on the WhatsApp Cloud API. Each of its numbers answers what is written to it.

    The first five settings default to WHATSAPP_ and their name in capitals, read at start-up.
    The app starts conversations from `phone_number_id`, and sends `template` where the 24-hour
    window has closed. `pace` keeps to Meta's rate limits.
    """

    platform = "whatsapp"

    def __init__(
        self,
        *,
        access_token: str | None = None,
        app_secret: str | None = None,
        verify_token: str | None = None,
        phone_number_id: str | None = None,
        api_url: str | None = None,
        name: str = "whatsapp",
        pace: bool = True,
        template: Template | None = None,
    ) -> None:
        self.name = name
        self.limits = outbound.PACED if pace else outbound.LIMITS
        self._access_token, self._app_secret = access_token, app_secret
        self._verify_token, self._phone_number_id = verify_token, phone_number_id
        self._api_url, self._template = api_url, template
        self._connection: _Connection | None = None

    def __repr__(self) -> str:
        return f"WhatsApp(name={self.name!r})"

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        token = token_setting(self._access_token, "WHATSAPP_ACCESS_TOKEN")
        secret = setting(self._app_secret, "WHATSAPP_APP_SECRET")
        verify_token = setting(self._verify_token, "WHATSAPP_VERIFY_TOKEN")
        self._number()
        origin = url_setting(self._api_url, "WHATSAPP_API_URL", "https://graph.facebook.com")
        async with http_session(origin) as pool:
            api = Api(Client(pool), origin, token, secret)
            self._connection = _Connection(api, secret.encode(), verify_token)
            try:
                yield
            finally:
                self._connection = None

    def chat(self, id: str) -> Chat:
        if _USER_ID.fullmatch(id):
            return Chat(self.name, self._number(), id)
        phone = phone_digits(id)
        return Chat(self.name, self._number(), phone, phone)

    def handshake(self, query: Mapping[str, str]) -> str:
        verify(query.get("hub.verify_token"), self._live.verify_token)
        if query.get("hub.mode") != "subscribe" or "hub.challenge" not in query:
            raise Unverified("The request is not a subscription's handshake.")
        return query["hub.challenge"]

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        digest = hmac.digest(self._live.app_secret, request.body, "sha256").hex()
        verify(request.headers.get("x-hub-signature-256"), f"sha256={digest}")
        return inbound.read(self.name, read_json(request.body))

    def render(self, reply: Reply) -> list[Part]:
        return outbound.render(reply)

    async def send(self, to: Chat, part: Part) -> Accepted:
        # A user id in `to` is accepted and never delivered.
        address = {"to": to.phone} if to.phone else {"recipient": to.id}
        body = {**_PRODUCT, "recipient_type": "individual", **address, **part.payload}
        if part.file:
            kind = body["type"]
            body[kind] = {**body[kind], "id": await self._upload(to, part.file, kind)}
        answer = await self._live.api.call("POST", _path(to.account, "/messages"), json=body)
        with api_call("WhatsApp"):
            contact = (answer.get("contacts") or [{}])[0]
            alias = contact.get("wa_id") or contact.get("user_id")
            return Accepted(answer["messages"][0]["id"], alias)

    async def typing(self, message: Message) -> None:
        body = {"status": "read", "message_id": message.id, "typing_indicator": {"type": "text"}}
        path = _path(message.chat.account, "/messages")
        await self._live.api.call("POST", path, json=_PRODUCT | body)

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        # The address in a webhook lasts five minutes, and a turn may start later than that.
        try:
            media = await self._live.api.call("GET", _path(attachment.ref))
        except AccountError as error:  # An expired id is reported as a missing permission.
            raise Undeliverable(str(error)) from None
        with api_call("WhatsApp"):
            check_size(int(media.get("file_size", 0)), limit)
            return await self._live.api.fetch(media["url"], limit)

    def template(self) -> Part | None:
        return self._template.part() if self._template else None

    async def register_webhook(self, url: str) -> None:
        """The app must be up at `url`: Meta makes its handshake during this call."""
        await account.register(self._live.api, url, self._live.verify_token)

    async def diagnose(self) -> list[Finding]:
        return await account.diagnose(self._live.api, self._number())

    def simulator(self) -> "WhatsAppSimulator":
        from channels_whatsapp.simulator import WhatsAppSimulator

        return WhatsAppSimulator(self.name, self._template)

    @property
    def _live(self) -> _Connection:
        return connected(self._connection, self.name)

    def _number(self) -> str:
        return token_setting(self._phone_number_id, "WHATSAPP_PHONE_NUMBER_ID")

    async def _upload(self, to: Chat, file: File, kind: str) -> str:
        media_type = outbound.upload_type(file, kind)
        try:
            answer = await self._live.api.call(
                "POST",
                _path(to.account, "/media"),
                data={**_PRODUCT, "type": media_type},
                files={"file": (file.name, io.BytesIO(file.data), media_type)},
            )
        except RetryLater as error:
            error.uncertain = False  # Whatever became of the upload, no message was sent.
            raise
        with api_call("WhatsApp"):
            return str(answer["id"])


def _path(node: str, edge: str = "") -> str:
    return f"/{quote(node, safe='')}{edge}"
