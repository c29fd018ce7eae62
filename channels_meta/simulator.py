"""Stand-ins for Messenger and Instagram. What they refuse shares no logic with the channels."""

import json
import re
from abc import abstractmethod
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any, ClassVar
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from channels_core.messages import File, Option, Status
from channels_core.testing import USER, Body, Call, Refusal, Sent, Written
from channels_core.testing.graph import GraphSimulator, refusal
from channels_core.testing.simulator import PUBLIC_URL
from channels_core.text import utf16_length
from channels_meta.channel import MetaChannel

_DAY, _MB = 24 * 3600, 1024 * 1024
_CODES = {429: 613, 500: 2, "blocked": 551, "refused": 100}
_FILES = "https://cdn.fbsbx.com/files/"
"""A channel that talks to a simulator asks that for the path, and never this host."""


def _require(condition: object, otherwise: str, subcode: int | None = None) -> None:
    if not condition:
        raise refusal(100, otherwise, subcode=subcode)


def _sized(text: str, most: int, name: str) -> str:
    _require(
        text.strip() and utf16_length(text) <= most, f"{name} must have 1 to {most} characters"
    )
    return text


class _SendApi(GraphSimulator):
    """One account of one Meta app.

    It keeps the window of those whose messages it built. Anyone else can always be written to.
    """

    lacks: Collection[Any] = ("tapped messages",)
    _topic: ClassVar[str]
    _fields: ClassVar[tuple[str, ...]]
    _too_late: ClassVar[int]

    def __init__(self, channel: MetaChannel) -> None:
        super().__init__(channel.name)
        self.human_agent = True
        """Whether Meta has granted the app its Human Agent feature."""
        self._channel = channel
        self._heard: dict[str, int] = {}
        self._names: dict[str, str] = {}
        self._apps: list[Body] = []

    def channel_at(self, url: str, *, pace: bool = False) -> MetaChannel:
        """A copy of the channel, with made-up credentials, that talks to this app at `url`."""
        paced = pace and self._channel.pace
        return self._channel.copy_with(**self._settings(url), account=self.account, pace=paced)

    def recognises(self, body: Body) -> bool:
        """Whether `body` is about this kind of account."""
        return body.get("object") == self._topic

    def echo(self, text: str, *, user: str = USER, sent_at: datetime | None = None) -> Body:
        """A message that a person typed to `user` in Meta's own inbox."""
        message = {"mid": self._mid(), "is_echo": True, "text": text}
        return self._webhook(self.account, user, self._now(sent_at), message=message)

    def echo_of(self, sent: Sent) -> Body:
        """What Meta posts back of one of the bot's own messages."""
        said = sent.payload["message"]
        content = (
            {"text": said["text"]} if "text" in said else {"attachments": [said["attachment"]]}
        )
        message = {"mid": sent.id, "is_echo": True, **content}
        return self._webhook(self.account, sent.chat, self._now(), message=message)

    def reaction(self, sent: Sent, emoji: str, *, user: str | None = None) -> Body:
        """An emoji that a person puts on one of the bot's messages."""
        reaction = {"mid": sent.id, "action": "react", "emoji": emoji}
        return self._from(user or sent.chat, self._now(), reaction=reaction)

    def deletion(self, message: Body) -> Body:
        """The person's unsending of what `message` built."""
        event = message["entry"][0]["messaging"][0]
        gone = {"mid": event["message"]["mid"], "is_deleted": True}
        return self._webhook(event["sender"]["id"], self.account, self._now(), message=gone)

    def files_in(self, body: Body) -> dict[str, File]:
        """The files that a body names, by their ids."""
        return super().files_in({"ids": re.findall(rf"{_FILES}(\d+)", json.dumps(body))})

    def _message(self, written: Written) -> Body:
        self._names[written.user] = written.name
        message: Body = {"mid": self._mid()}
        if written.text:
            message["text"] = written.text
        if file := written.file:
            kind = file.media_type.partition("/")[0]
            kind = kind if kind in ("image", "audio", "video") else "file"
            name = "asset" if "file names" in self.lacks else quote(file.name, safe="")
            url = f"{_FILES}{self._keep(file)}/{name}"
            message["attachments"] = [{"type": kind, "payload": {"url": url}}]
        if written.quote:
            message["reply_to"] = {"mid": written.quote.id}
        return self._from(written.user, written.timestamp, message=message)

    def _tap(self, sent: Sent, option: Option, user: str) -> Body:
        mid, chosen = {"mid": self._mid()}, {"payload": option.value}
        if "quick_replies" in sent.payload["message"]:
            message = {**mid, "text": option.label, "quick_reply": chosen}
            return self._from(user, self._now(), message=message)
        return self._from(user, self._now(), postback={**mid, "title": option.label, **chosen})

    def _from(self, user: str, at: int, **event: Body) -> Body:
        self._heard[user] = max(at, self._heard.get(user, 0))
        return self._webhook(user, self.account, at, **event)

    def _webhook(self, sender: str, recipient: str, at: int, **event: Body) -> Body:
        parties = {"sender": {"id": sender}, "recipient": {"id": recipient}}
        item = {**parties, "timestamp": at * 1000, **event}
        entry = {"id": self.account, "time": at * 1000, "messaging": [item]}
        return {"object": self._topic, "entry": [entry]}

    def _mid(self) -> str:
        return f"m_{next(self.ids)}"

    def _call(self, request: Request, params: Body) -> Call:
        _, first, node, edge = f"{request.scope['path']}//".split("/")[:4]
        if first == "files":
            return Call("file", {"id": node}, "download")
        if edge != "messages":
            return Call(edge or node, params, account=self.account)
        try:  # In a form, each of these is JSON.
            nested = [key for key in ("recipient", "message") if isinstance(params.get(key), str)]
            params |= {key: json.loads(params[key]) for key in nested}
            chat = params["recipient"]["id"]
        except (KeyError, TypeError, ValueError):
            chat = None
        if action := params.get("sender_action"):
            kind: Any = "typing" if action == "typing_on" else "other"
            return Call(str(action), params, kind, chat, self.account)
        return Call(edge, params, "send", chat, self.account)

    def _authorize(self, request: Request) -> None:
        if not request.scope["path"].startswith("/files/"):
            super()._authorize(request)

    def _refusal(self, call: Call, after: float | None) -> Refusal:
        if call.fault == "window":
            return self._outside_the_window()
        code = _CODES.get(call.fault, call.fault)
        assert isinstance(code, int)
        return refusal(code, "Simulated fault", 500 if call.fault == 500 else 400)

    def _outside_the_window(self) -> Refusal:
        return refusal(10, "The person wrote too long ago.", subcode=self._too_late)

    async def _answer(self, request: Request, call: Call) -> Response:
        try:
            if call.kind == "download":
                return Response(self._files[call.params["id"]].data)
            if call.kind == "send":
                call.sent = await self._send(call)
                return JSONResponse({"recipient_id": call.chat, "message_id": call.sent.id})
            return JSONResponse(self._other(request.method, call) or {"success": True})
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise refusal(100, f"Missing or invalid parameter {error}") from None

    async def _send(self, call: Call) -> Sent:
        params, chat = call.params, call.chat or ""
        _require(chat.isdecimal(), "No matching user found", 2018001)
        self._check_window(params, chat)
        message = params["message"]
        _require(("text" in message) != ("attachment" in message), "Send text or an attachment")
        sent = Sent(
            channel=self.name, chat=chat, id="", text="", payload=params, account=self.account
        )
        if "text" in message:
            sent = replace(sent, text=self._text(message["text"]))
        elif message["attachment"]["type"] == "template":
            sent = _with_buttons(sent, message["attachment"]["payload"])
        else:
            sent = replace(sent, file=await self._file(message["attachment"], params))
        if "quick_replies" in message:
            replies = message["quick_replies"]
            _require(1 <= len(replies) <= 13, "There must be 1 to 13 quick replies")
            _require(
                all(each["content_type"] == "text" for each in replies), "Unknown content type"
            )
            sent = replace(sent, options=tuple(map(_option, replies)))
        return replace(sent, id=self._mid())

    def _check_window(self, params: Body, chat: str) -> None:
        tagged = params["messaging_type"] == "MESSAGE_TAG"
        _require(tagged or params["messaging_type"] in ("RESPONSE", "UPDATE"), "Unknown type")
        _require(params.get("tag") == ("HUMAN_AGENT" if tagged else None), "Invalid tag")
        _require(self.human_agent or not tagged, "The tag needs Meta's approval", 2018276)
        if self._now() - self._heard.get(chat, self._now()) > (7 if tagged else 1) * _DAY:
            raise self._outside_the_window()

    async def _file(self, attachment: Body, params: Body) -> File:
        kind, url = attachment["type"], attachment["payload"].get("url")
        file = await self._fetch(url) if url else params["filedata"]
        _require(file, "The file could not be fetched", 2018008)
        assert isinstance(file, File)
        _require(kind == "file" or file.media_type.startswith(f"{kind}/"), "Wrong type", 2018047)
        _require(len(file.data) <= (8 if kind == "image" else 25) * _MB, "Too large", 2018109)
        return file

    def _other(self, method: str, call: Call) -> Body | None:
        match method, call.method:
            case "POST", "mark_seen" | "typing_on" | "typing_off":
                _require(
                    call.chat and "message" not in call.params, "An action goes alone", 2018014
                )
            case "POST", "subscribed_apps":
                fields = [*map(self._field, call.params["subscribed_fields"].split(","))]
                self._apps = [{"id": self.app, "subscribed_fields": fields}]
            case "GET", "subscribed_apps":
                return {"data": self._apps}
            case "GET", person if person in self._names:
                return {"id": person, "name": self._names[person]}
            case _:
                raise refusal(100, "Unsupported request: the object does not exist.", subcode=33)
        return None

    def _field(self, name: str) -> str:
        _require(name in self._fields, f"{name} is not a field that can be subscribed to.")
        return name

    @abstractmethod
    def _text(self, text: str) -> str:
        """`text`, which is refused if it is blank or too long."""


class MessengerSimulator(_SendApi):
    """A Facebook Page."""

    account = "100000000000011"
    _topic, _too_late = "page", 2018278
    _fields = (
        *("messages", "message_deliveries", "message_echoes", "message_edits", "message_reactions"),
        *("message_reads", "messaging_handovers", "messaging_postbacks", "messaging_referrals"),
        "standby",
    )

    def status(self, sent: Sent, status: Status, code: int | None = None) -> Body:
        """The notice that a message was delivered, which is the only one that names it."""
        if status != "delivered":
            return super().status(sent, status, code)
        delivery = {"mids": [sent.id], "watermark": self._now() * 1000}
        return self._webhook(sent.chat, self.account, self._now(), delivery=delivery)

    def _text(self, text: str) -> str:
        return _sized(text, 1999, "The text")

    def _other(self, method: str, call: Call) -> Body | None:
        match method, call.method:
            case "GET", "me":
                return {"id": self.account, "name": "Simulated Page"}
            case "GET", "debug_token":
                return {"data": {"app_id": self.app, "type": "PAGE", "expires_at": 0}}
            case "GET", "subscriptions":
                return {"data": self._subscriptions}
            case "POST", "subscriptions":
                self._point_webhook(call.params, self._field)
                return None
        return super()._other(method, call)


class InstagramSimulator(_SendApi):
    """A professional account, with Instagram Login."""

    account = "17841400000000011"
    lacks = ("tapped messages", "file names")
    _topic, _too_late = "instagram", 2534022
    _fields = (
        *("messages", "message_edit", "message_reactions", "messaging_handover"),
        *("messaging_postbacks", "messaging_referral", "messaging_seen", "standby"),
    )
    _TYPES = re.compile(
        r"image/(jpeg|png)|audio/(aac|mp4|(x-)?wav)|video/(mp4|ogg|quicktime|webm|x-msvideo)"
        r"|application/pdf"
    )

    def status(self, sent: Sent, status: Status, code: int | None = None) -> Body:
        """The notice that a message was read. Instagram has no other."""
        if status != "read":
            return super().status(sent, status, code)
        return self._webhook(sent.chat, self.account, self._now(), read={"mid": sent.id})

    def story_reply(self, text: str, *, user: str = USER) -> Body:
        """What a person writes under one of the account's stories."""
        story = {"id": (id := str(next(self.ids))), "url": f"{_FILES}{id}/story"}
        message = {"mid": self._mid(), "text": text, "reply_to": {"story": story}}
        return self._from(user, self._now(), message=message)

    def _settings(self, url: str) -> dict[str, Any]:
        return super()._settings(url) | {"webhook_url": PUBLIC_URL}

    def _text(self, text: str) -> str:
        _require(text.strip() and len(text.encode()) <= 1000, "The text must have 1 to 1000 bytes")
        return text

    async def _file(self, attachment: Body, params: Body) -> File:
        _require("url" in attachment["payload"], "A file is given by its URL", 2534015)
        file = await super()._file(attachment, params)
        _require(self._TYPES.fullmatch(file.media_type), "Unsupported format", 2018047)
        return file

    def _other(self, method: str, call: Call) -> Body | None:
        if (method, call.method) == ("GET", "me"):
            return {"user_id": self.account, "username": "simulated"}
        return super()._other(method, call)


def _option(button: Body) -> Option:
    """Meta would cut a long title. Here it is refused, so that a test notices."""
    return Option(
        _sized(button["title"], 20, "A title"), _sized(button["payload"], 1000, "A payload")
    )


def _with_buttons(sent: Sent, template: Body) -> Sent:
    buttons = template["buttons"]
    _require(template["template_type"] == "button", "Only the button template is simulated")
    _require(1 <= len(buttons) <= 3, "There must be 1 to 3 buttons")
    links = [_sized(each["title"], 20, "A title") for each in buttons if each["type"] == "web_url"]
    urls = [each["url"] for each in buttons if each["type"] == "web_url"]
    _require(all(url.startswith(("http://", "https://")) for url in urls), "Invalid URL")
    return replace(
        sent,
        text=_sized(template["text"], 640, "The text"),
        options=tuple(_option(each) for each in buttons if each["type"] != "web_url"),
        link=next(map(Option, links, urls), None),
    )
