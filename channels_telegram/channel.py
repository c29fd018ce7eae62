"""The Telegram channel."""

import re
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from channels_core.channel import (
    Accepted,
    Finding,
    Limits,
    Postponed,
    Reply,
    Webhook,
    api_call,
    check_size,
    connected,
    http_session,
    read_each,
    read_json,
    setting,
    token_setting,
    url_setting,
    verify,
)
from channels_core.errors import (
    ChannelsError,
    ChatMoved,
    ConfigError,
    DeliveryError,
    MarkupRejected,
    TooLarge,
    Undeliverable,
)
from channels_core.messages import Attachment, Chat, Inbound, Message, Part
from channels_core.text import Document
from channels_telegram import account, outbound
from channels_telegram.api import Api, upload
from channels_telegram.errors import Refused
from channels_telegram.inbound import UPDATE_KINDS, Reader

if TYPE_CHECKING:
    from channels_telegram.simulator import TelegramSimulator


@dataclass(frozen=True, slots=True)
class _Connection:
    api: Api
    reader: Reader
    secret: str = field(repr=False)


class _NoPicture(Undeliverable):
    """Telegram won't show the file as a photo."""


@dataclass(kw_only=True, eq=False)
class Telegram:
    """A Telegram bot.

    `token`, `webhook_secret` and `api_url` default to TELEGRAM_BOT_TOKEN, TELEGRAM_WEBHOOK_SECRET
    and TELEGRAM_API_URL, which are read at start-up.
    """

    token: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
    api_url: str | None = field(default=None, repr=False)
    name: str = "telegram"
    pace: bool = True
    """Keep to Telegram's rate limits."""
    groups: bool = False
    """Answer mentions, replies and commands in groups."""
    streaming: bool = False
    """Show the answer as it is written, in private chats."""
    rich: bool = False
    """Send replies that have tables or headings as rich messages."""
    polling: bool = False
    """Fetch updates, in place of receiving webhooks."""

    platform: str = field(default="telegram", init=False, repr=False)
    limits: Limits = field(init=False, repr=False)
    _connection: _Connection | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self.limits = outbound.PACED if self.pace else outbound.LIMITS

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[None]:
        token = self._token()
        secret = "" if self.polling else setting(self.webhook_secret, "TELEGRAM_WEBHOOK_SECRET")
        origin = url_setting(self.api_url, "TELEGRAM_API_URL", "https://api.telegram.org")
        reader = Reader(self.name, token.partition(":")[0], self.groups)
        async with http_session(origin) as session:
            self._connection = _Connection(Api(token, origin, session), reader, secret)
            try:
                yield
            finally:
                self._connection = None

    def chat(self, id: str) -> Chat:
        id = id.strip()
        if not re.fullmatch(r"-?\d+|@\w+", id, re.ASCII):
            raise ValueError("A Telegram chat id is a number, or a public chat's @name.")
        return Chat(self.name, self._token().partition(":")[0], id, group=id[0] in "-@")

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        verify(request.headers.get("x-telegram-bot-api-secret-token"), self._live.secret)
        try:
            return await self._read([read_json(request.body)])
        except DeliveryError as error:
            raise Postponed(str(error)) from None

    async def poll(self) -> AsyncIterator[Sequence[Inbound]]:
        params: dict[str, Any] = {"timeout": 30, "allowed_updates": UPDATE_KINDS}
        while True:
            if updates := await self._live.api.call("getUpdates", params):
                yield await self._read(updates)
                params["offset"] = updates[-1]["update_id"] + 1

    def render(self, reply: Reply) -> list[Part]:
        return outbound.render(reply, rich=self.rich)

    async def send(self, to: Chat, part: Part) -> Accepted:
        def explain(refused: Refused) -> ChannelsError:
            if refused.moved_to:
                return ChatMoved(replace(to, id=str(refused.moved_to)))
            if refused.of_picture and method == "sendPhoto":
                return _NoPicture(refused.message)
            # A server from before rich messages doesn't know the method.
            if refused.of_markup or (refused.status == 404 and method == "sendRichMessage"):
                plain = outbound.plain(part)
                if plain and plain != [part]:
                    return MarkupRejected(refused.message, plain=plain)
            return refused.error()

        params = {**part.payload, **_address(to)}
        method = params.pop("method")
        if part.file:
            params[outbound.upload_field(method)] = upload(part.file)
        try:
            sent = await self._live.api.call(method, params, explain=explain)
        except _NoPicture:
            return await self.send(to, outbound.as_document(part))
        with api_call("Telegram"):
            return Accepted(str(sent["message_id"]))

    async def typing(self, message: Message) -> None:
        await self._live.api.call("sendChatAction", {**_address(message.chat), "action": "typing"})

    async def acknowledge(self, message: Message) -> None:
        if message.tap:
            await self._live.api.call("answerCallbackQuery", {"callback_query_id": message.tap.ref})

    async def retire_buttons(self, message: Message) -> None:
        if message.tap and message.tap.message_id:
            chat_id, message_id = _address(message.chat)["chat_id"], int(message.tap.message_id)
            try:
                await self._live.api.call(
                    "editMessageReplyMarkup", {"chat_id": chat_id, "message_id": message_id}
                )
            except Undeliverable as error:
                if "not modified" not in str(error):
                    raise

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        def explain(refused: Refused) -> ChannelsError:
            return TooLarge(refused.message) if "too big" in refused.message else refused.error()

        check_size(attachment.size, limit)
        file = await self._live.api.call("getFile", {"file_id": attachment.ref}, explain=explain)
        if "file_path" not in file:
            raise Undeliverable("Telegram no longer has the file.")
        return await self._live.api.fetch(file["file_path"], limit)

    def draft_interval(self, chat: Chat) -> float | None:
        return 1.0 if self.streaming and not chat.group else None

    async def draft(self, message: Message, document: Document) -> None:
        params = outbound.draft(document, rich=self.rich) | _address(message.chat)
        params["draft_id"] = zlib.crc32(message.key.encode()) >> 1 or 1
        await self._live.api.call(params.pop("method"), params)

    async def register_webhook(self, url: str) -> None:
        """An empty `url` removes the webhook, which polling needs."""
        await account.register(self._live.api, url, self._live.secret)

    async def diagnose(self) -> list[Finding]:
        return await account.diagnose(self._live.api, polling=self.polling, groups=self.groups)

    def simulator(self) -> "TelegramSimulator":
        from channels_telegram.simulator import TelegramSimulator

        return TelegramSimulator(self)

    @property
    def _live(self) -> _Connection:
        return connected(self._connection, self.name)

    def _token(self) -> str:
        token = token_setting(self.token, "TELEGRAM_BOT_TOKEN")
        if not re.fullmatch(r"\d+:[\w-]+", token):
            raise ConfigError("TELEGRAM_BOT_TOKEN must look like 123456:ABC-def. Ask @BotFather.")
        return token

    async def _read(self, updates: list[Any]) -> list[Inbound]:
        reader = self._live.reader
        if any(map(reader.needs_username, updates)):
            reader.username = (await self._live.api.call("getMe", {}))["username"]
        return read_each(self.name, updates, reader.read)


def _address(chat: Chat) -> dict[str, Any]:
    chat_id = chat.id if chat.id.startswith("@") else int(chat.id)
    return {"chat_id": chat_id, "message_thread_id": int(chat.topic) if chat.topic else None}
