"""A stand-in for the Bot API."""

import asyncio
import json
import re
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from channels_core.messages import File, Option
from channels_core.testing import USER, Body, Call, CallKind, Refusal, Sent, Simulator, Written
from channels_core.text import to_plain
from channels_telegram import rules
from channels_telegram.channel import Telegram
from channels_telegram.preview import to_html
from channels_telegram.rich import unrich
from channels_telegram.rules import refusal, require

_TOKEN = "simulated-token"
_SECRET = "simulated-webhook-secret"
_UPLOADS = ("sendPhoto", "sendDocument", "sendAudio", "sendVoice", "sendVideo")
_KINDS: dict[str, CallKind] = {
    **dict.fromkeys(("sendMessage", "sendRichMessage", *_UPLOADS), "send"),
    "sendChatAction": "typing",
    "getFile": "download",
    "file": "download",
}
_THREAD = "message_thread_id"
_NESTED = ("entities", "caption_entities", "reply_markup", "rich_message")


@dataclass(frozen=True, slots=True, kw_only=True)
class _Sent(Sent):
    @property
    def html(self) -> str:
        """The text with its entities or its rich blocks, as the app shows it."""
        if "rich_message" not in self.payload:
            return to_html(self.text, self.entities)
        from channels_core.views.web import document_html

        return document_html(unrich(self.payload["rich_message"]))


class TelegramSimulator(Simulator):
    """The Bot API of one bot. A chat's id is the `user`, or the `group` with a minus sign."""

    faults = (*Simulator.faults, "markup")
    secrets = (_TOKEN, _SECRET)
    account = "7000000001"

    def __init__(self, channel: Telegram) -> None:
        super().__init__(channel.name)
        self.username = "simulated_bot"
        self.webhook: Body = {"url": "", "pending_update_count": 0}
        """What getWebhookInfo answers."""
        self.retired: set[str] = set()
        """The ids of the messages whose buttons were removed."""
        self.migrated: dict[str, str] = {}
        """Groups that became supergroups: a send to the first is pointed to the second."""
        self._channel = channel
        self._updates: list[Body] = []
        self._arrival = asyncio.Event()

    def channel_at(self, url: str, *, pace: bool = False, polling: bool = False) -> Telegram:
        """A copy of the channel that talks to this app at `url`, and polls only if asked to."""
        return self._channel.copy_with(
            token=f"{self.account}:{_TOKEN}",
            webhook_secret=_SECRET,
            api_url=url,
            pace=pace and self._channel.pace,
            polling=polling,
        )

    def sign(self, body: bytes) -> dict[str, str]:
        """The headers with the made-up secret token."""
        return {"content-type": "application/json", "x-telegram-bot-api-secret-token": _SECRET}

    def recognises(self, body: Body) -> bool:
        """Whether `body` is an update."""
        return "update_id" in body

    def reaction(self, sent: Sent, emoji: str, *, user: str | None = None) -> Body:
        """An emoji that a person puts on one of the bot's messages."""
        who = _user(user or (USER if sent.group else sent.chat), "Ana")
        change = {"old_reaction": [], "new_reaction": [{"type": "emoji", "emoji": emoji}]}
        place = _post(int(sent.id), sent.chat, sent.group) | {"user": who, "date": self._now()}
        return {"update_id": next(self.ids), "message_reaction": place | change}

    def queue(self, update: Body) -> None:
        """Hold an update for a channel that polls, until it is confirmed."""
        self._updates.append(update)
        self._arrival.set()

    def _message(self, written: Written) -> Body:
        post = _post(next(self.ids), written.group or written.user, bool(written.group))
        post |= {"from": _user(written.user, written.name), "date": written.timestamp}
        post |= _topic(written.topic)
        if written.language:
            post["from"]["language_code"] = written.language
        if written.album:
            post["media_group_id"] = written.album
        if written.quote:
            post["reply_to_message"] = self._shown(written.quote)
        if written.file:
            post |= self._media(written.file)
        text, entities = written.text, []
        if command := re.match(r"/\w+(@\w+)?", text):
            entities.append({"type": "bot_command", "offset": 0, "length": command.end()})
        elif written.mention:
            text = f"@{self.username} {text}".rstrip()
            entities.append({"type": "mention", "offset": 0, "length": len(self.username) + 1})
        if text:
            post["caption" if written.file else "text"] = text
        if entities:
            post["caption_entities" if written.file else "entities"] = entities
        return {"update_id": next(self.ids), "message": post}

    def _media(self, file: File) -> Body:
        media = {"file_id": (ref := self._keep(file)), "file_unique_id": ref}
        sized = {**media, "file_size": len(file.data)}
        if file.media_type in ("image/jpeg", "image/png"):
            return {"photo": [{**sized, "width": 1280, "height": 960}]}
        if file.media_type.startswith("audio/ogg"):
            return {"voice": {**sized, "mime_type": file.media_type, "duration": 1}}
        kind = file.media_type.partition("/")[0]
        named = {**sized, "mime_type": file.media_type, "file_name": file.name}
        return (
            {kind: {**named, "duration": 1}} if kind in ("audio", "video") else {"document": named}
        )

    def _tap(self, sent: Sent, option: Option, user: str) -> Body:
        press = {"id": str(next(self.ids)), "from": _user(user, "Ana"), "data": option.value}
        shown = {"message": self._shown(sent), "chat_instance": sent.chat}
        return {"update_id": next(self.ids), "callback_query": press | shown}

    def _shown(self, sent: Sent) -> Body:
        post = _post(int(sent.id), sent.chat, sent.group)
        post |= {"from": self._me(), "date": self._now(), **_topic(sent.payload.get(_THREAD))}
        post["caption" if sent.file else "text"] = sent.text
        if sent.file:
            post |= self._media(sent.file)
        if "reply_markup" in sent.payload:
            post["reply_markup"] = sent.payload["reply_markup"]
        return post

    def _me(self) -> Body:
        return {
            "id": int(self.account),
            "is_bot": True,
            "first_name": "Bot",
            "username": self.username,
        }

    def _call(self, request: Request, params: Body) -> Call:
        path = request.scope["path"]
        method = "file" if path.startswith("/file/") else path.rpartition("/")[2]
        for key in _NESTED:
            if isinstance(params.get(key), str):
                params[key] = json.loads(params[key])
        chat = str(params["chat_id"]).lstrip("-") if "chat_id" in params else None
        return Call(method, params, _KINDS.get(method, "other"), chat)

    def _authorize(self, request: Request) -> None:
        if (
            not request.scope["path"]
            .removeprefix("/file")
            .startswith(f"/bot{self.account}:{_TOKEN}/")
        ):
            raise refusal(401, "Unauthorized")

    def _refusal(self, call: Call, after: float | None) -> Refusal:
        match call.fault:
            case 429:
                wait = 1 if after is None else after
                return refusal(429, f"Too Many Requests: retry after {wait}", retry_after=wait)
            case "blocked":
                return refusal(403, "Forbidden: bot was blocked by the user")
            case "markup":
                return refusal(400, "Bad Request: can't parse entities")
            case int(status):
                return refusal(status, "Simulated fault")
        return refusal(400, "Bad Request: MESSAGE_INVALID")

    async def _answer(self, request: Request, call: Call) -> Response:
        if call.method == "file":
            if file := self._files.get(request.scope["path"].rpartition("/")[2]):
                return Response(file.data)
            raise refusal(404, "Not Found")
        try:
            if call.method == "getUpdates":
                result: Any = await self._poll(request, call.params)
            else:
                result = self._send(call) if call.kind == "send" else self._other(call)
        except (KeyError, TypeError, ValueError) as error:
            raise refusal(400, f"Bad Request: missing or invalid parameter {error}") from None
        return JSONResponse({"ok": True, "result": result})

    def _send(self, call: Call) -> Body:
        params, chat, file = call.params, call.chat or "", None
        require(chat.isdigit(), "chat not found")
        require(str(params.get(_THREAD)) != "1", "message thread not found")
        if chat in self.migrated:
            description = "Bad Request: group chat was upgraded to a supergroup chat"
            raise refusal(400, description, migrate_to_chat_id=-int(self.migrated[chat]))
        entities = params.get("entities") or params.get("caption_entities") or ()
        if call.method == "sendRichMessage":
            text = to_plain(unrich(params["rich_message"]))
            rules.check_rich(params["rich_message"], text)
        elif call.method in _UPLOADS:
            text, file = params.get("caption", ""), params[call.method[4:].lower()]
            require(isinstance(file, File), "wrong file identifier")
            rules.check_text(text, entities, caption=True)
            rules.check_file(file, photo=call.method == "sendPhoto")
        else:
            rules.check_text(text := params["text"], entities)
        rows = params.get("reply_markup", {}).get("inline_keyboard", ())
        rules.check_keyboard(rows)
        buttons = [button for row in rows for button in row]
        call.sent = _Sent(
            channel=self.name,
            chat=chat,
            id=str(next(self.ids)),
            text=text,
            file=file,
            options=tuple(Option(b["text"], b["callback_data"]) for b in buttons if "url" not in b),
            link=next((Option(b["text"], b["url"]) for b in buttons if "url" in b), None),
            entities=tuple(entities[:100]),  # Telegram ignores the rest, and doesn't say so.
            group=str(params["chat_id"]).startswith("-"),
            payload=params,
        )
        return self._shown(call.sent)

    def _other(self, call: Call) -> Any:
        params = call.params
        match call.method:
            case "sendChatAction":
                require(params["chat_id"] and params["action"], "wrong parameter action")
            case "answerCallbackQuery":
                require(params["callback_query_id"], "query is too old")
            case "editMessageReplyMarkup":
                require(str(params["message_id"]) not in self.retired, "message is not modified")
                self.retired.add(str(params["message_id"]))
            case "sendMessageDraft" | "sendRichMessageDraft":
                require(int(params["chat_id"]) > 0, "TEXTDRAFT_PEER_INVALID")
                require(int(params["draft_id"]), "RANDOM_ID_INVALID")
                if params.get("text"):
                    rules.check_text(params["text"], params.get("entities", ()))
                call.draft = _Sent(
                    channel=self.name,
                    chat=call.chat or "",
                    id=str(params["draft_id"]),
                    text=params.get("text", ""),
                    entities=tuple(params.get("entities", ())),
                    payload=params,
                )
            case "getFile":
                require(params["file_id"] in self._files, "invalid file_id")
                size = len(self._files[params["file_id"]].data)
                require(size <= 20 * 1024 * 1024, "file is too big")
                return {**params, "file_size": size, "file_path": f"files/{params['file_id']}"}
            case "getMe":
                return {**self._me(), "can_read_all_group_messages": True}
            case "getWebhookInfo":
                return self.webhook
            case "setWebhook":
                require(params["url"].startswith("https://"), "bad webhook: HTTPS url is required")
                self.webhook |= {key: params.get(key) for key in ("url", "allowed_updates")}
            case "deleteWebhook":
                self.webhook["url"] = ""
            case _:
                raise refusal(404, "Not Found")
        return True

    async def _poll(self, request: Request, params: Body) -> list[Body]:
        if self.webhook["url"]:
            raise refusal(409, "Conflict: can't use getUpdates method while webhook is active")
        offset = int(params.get("offset", 0))
        self._updates = [each for each in self._updates if each["update_id"] >= offset]
        if not self._updates:
            self._arrival.clear()
            waits = [
                asyncio.ensure_future(each) for each in (self._arrival.wait(), request.receive())
            ]
            timeout = int(params.get("timeout", 0))
            await asyncio.wait(waits, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            for each in waits:
                each.cancel()
        return self._updates[:100]


def _post(id: int, chat: str, group: bool) -> Body:
    place = (
        {"id": -int(chat), "type": "supergroup"} if group else {"id": int(chat), "type": "private"}
    )
    return {"message_id": id, "chat": place}


def _user(id: str, name: str) -> Body:
    return {"id": int(id), "is_bot": False, "first_name": name}


def _topic(topic: str | int | None) -> Body:
    return {_THREAD: int(topic), "is_topic_message": True} if topic else {}
