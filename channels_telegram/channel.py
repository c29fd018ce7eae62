"""The Telegram channel."""

import re
import zlib
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

import aiohttp

from channels_core.channel import (
    Accepted,
    ApiChannel,
    Finding,
    Postponed,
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

_ORIGIN = "https://api.telegram.org"


def _bot_token(given: str | None, variable: str) -> str:
    token = token_setting(given, variable)
    if not re.fullmatch(r"\d+:[\w-]+", token):
        raise ConfigError(f"{variable} must look like 123456:ABC-def. Ask @BotFather.")
    return token


@dataclass(frozen=True, slots=True)
class _Connection:
    api: Api
    reader: Reader
    secret: str = field(repr=False)


class _NoPicture(Undeliverable):
    """Telegram won't show the file as a photo."""


@dataclass(kw_only=True, eq=False)
class Telegram(ApiChannel[_Connection]):
    """A Telegram bot.

    `token`, `webhook_secret` and `api_url` default to TELEGRAM_BOT_TOKEN, TELEGRAM_WEBHOOK_SECRET
    and TELEGRAM_API_URL, which are read at start-up.
    """

    SETTINGS: ClassVar[Mapping[str, Setting]] = {
        "token": Setting("TELEGRAM_BOT_TOKEN", _bot_token),
        "webhook_secret": Setting("TELEGRAM_WEBHOOK_SECRET"),
        "api_url": Setting("TELEGRAM_API_URL", partial(url_setting, default=_ORIGIN), shared=True),
    }
    platform = "telegram"
    limits = outbound.LIMITS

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

    def account_id(self) -> str:
        """The bot's own id, which its token begins with."""
        if self._connection:
            return self._connection.reader.account
        return self._setting("token").partition(":")[0]

    def chat(self, id: str) -> Chat:
        """The chat with this id, or a public one with this @name."""
        id = id.strip()
        if not re.fullmatch(r"-?\d+|@\w+", id, re.ASCII):
            raise ValueError("A Telegram chat id is a number, or a public chat's @name.")
        return Chat(self.name, self.account_id(), id, group=id[0] in "-@")

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        """Check the secret token, and read the one update that a request holds."""
        verify(request.headers.get("x-telegram-bot-api-secret-token"), self._live.secret)
        try:
            return await self._read([read_json(request.body)])
        except DeliveryError as error:
            raise Postponed(str(error)) from None

    async def poll(self) -> AsyncIterator[Sequence[Inbound]]:
        """Long-poll for batches of updates. Asking for the next batch confirms the last."""
        params: dict[str, Any] = {"timeout": 30, "allowed_updates": UPDATE_KINDS}
        while True:
            if updates := await self._live.api.call("getUpdates", params):
                yield await self._read(updates)
                params["offset"] = updates[-1]["update_id"] + 1

    def render(self, reply: Reply) -> list[Part]:
        """The Bot API calls that say `reply`, within `limits`."""
        return outbound.render(reply, self.limits, rich=self.rich)

    async def send(self, to: Chat, part: Part) -> Accepted:
        """Make a part's call once. A picture that Telegram won't show goes as a document."""

        def explain(refused: Refused) -> ChannelsError:
            if refused.moved_to:
                return ChatMoved(replace(to, id=str(refused.moved_to)))
            if refused.of_picture and method == "sendPhoto":
                return _NoPicture(refused.message)
            # A server from before rich messages doesn't know the method.
            if refused.of_markup or (refused.status == 404 and method == "sendRichMessage"):
                plain = outbound.plain(part, self.limits)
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
        """Show typing in the message's chat."""
        await self._live.api.call("sendChatAction", {**_address(message.chat), "action": "typing"})

    async def acknowledge(self, message: Message) -> None:
        """Stop the spinner on the button that was pressed."""
        if message.tap:
            await self._live.api.call("answerCallbackQuery", {"callback_query_id": message.tap.ref})

    async def retire_buttons(self, message: Message) -> None:
        """Remove the keyboard from the message that was tapped, if it still has one."""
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
        """Fetch an attachment of at most `limit` bytes. Telegram serves bots at most 20 MB."""

        def explain(refused: Refused) -> ChannelsError:
            return TooLarge(refused.message) if "too big" in refused.message else refused.error()

        check_size(attachment.size, limit)
        file = await self._live.api.call("getFile", {"file_id": attachment.ref}, explain=explain)
        if "file_path" not in file:
            raise Undeliverable("Telegram no longer has the file.")
        return await self._live.api.fetch(file["file_path"], limit)

    def draft_interval(self, chat: Chat) -> float | None:
        """A second, with `streaming` on. Groups get no drafts."""
        return 1.0 if self.streaming and not chat.group else None

    async def draft(self, message: Message, document: Document) -> None:
        """Show the end of the unfinished answer to `message`, in place of its last draft."""
        params = outbound.draft(document, self.limits, rich=self.rich) | _address(message.chat)
        params["draft_id"] = zlib.crc32(message.key.encode()) >> 1 or 1
        await self._live.api.call(params.pop("method"), params)

    async def register_webhook(self, url: str) -> None:
        """Have Telegram deliver to `url`. An empty one removes the webhook, which polling needs."""
        await account.register(self._live.api, url, self._live.secret)

    async def diagnose(self) -> list[Finding]:
        """Check the token, the webhook and, with `groups` on, the privacy mode."""
        return await account.diagnose(self._live.api, polling=self.polling, groups=self.groups)

    def _open(self, session: aiohttp.ClientSession) -> _Connection:
        api = Api(session, self._setting("api_url"), self._setting("token"))
        secret = "" if self.polling else self._setting("webhook_secret")
        return _Connection(api, Reader(self.name, self.account_id(), self.groups), secret)

    async def _read(self, updates: list[Any]) -> list[Inbound]:
        reader = self._live.reader
        if any(map(reader.needs_username, updates)):
            reader.username = (await self._live.api.call("getMe", {}))["username"]
        return read_each(self.name, updates, reader.read)


def _address(chat: Chat) -> dict[str, Any]:
    chat_id = chat.id if chat.id.startswith("@") else int(chat.id)
    return {"chat_id": chat_id, "message_thread_id": int(chat.topic) if chat.topic else None}
