"""A stand-in for an Evolution API server."""

import base64
from datetime import datetime
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from channels_core.messages import File, Status
from channels_core.testing import USER, Body, Call, CallKind, Refusal, Sent, Simulator, Written
from channels_core.testing.whatsapp import WhatsAppSent
from channels_whatsapp.evolution.channel import Evolution

_KEY, _SECRET, _INSTANCE = "simulated-api-key", "simulated-webhook-secret", "simulated"
_ME, _MY_LID = "15550109999@s.whatsapp.net", "900000000000001@lid"
_KINDS: dict[str, CallKind] = {
    "sendText": "send",
    "sendMedia": "send",
    "sendWhatsAppAudio": "send",
    "sendPresence": "typing",
    "getBase64FromMediaMessage": "download",
}
_LONGEST_BASE64 = 4_000_000
"""About 3 MB of file. On more, the server's check that it is base64 overflows the stack."""
_STATUSES = {"sent": "SERVER_ACK", "delivered": "DELIVERY_ACK", "read": "READ", "failed": "ERROR"}


class EvolutionSimulator(Simulator):
    """A server of version 2.3.6 with one instance. A user's LID is their digits and @lid."""

    secrets = (_KEY, _SECRET)
    account = _INSTANCE

    def __init__(self, channel: Evolution) -> None:
        super().__init__(channel.name)
        self.aliases: dict[str, str] = {}
        """Numbers that WhatsApp knows in another form, as it does many Brazilian ones."""
        self._channel = channel
        self._stored: dict[str, Body] = {}
        self._webhook: Body | None = None

    def channel_at(self, url: str, *, pace: bool = False) -> Evolution:
        """A copy of the channel, with made-up credentials, that talks to this app at `url`."""
        return self._channel.copy_with(
            api_url=url,
            api_key=_KEY,
            instance=self.account,
            webhook_secret=_SECRET,
            pace=pace and self._channel.pace,
        )

    def sign(self, body: bytes) -> dict[str, str]:
        """The headers with the made-up secret. The server signs nothing."""
        return {"content-type": "application/json", "x-webhook-secret": _SECRET}

    def recognises(self, body: Body) -> bool:
        """Whether `body` is in Evolution's envelope."""
        return {"event", "instance", "data"} <= body.keys()

    def status(self, sent: Sent, status: Status, code: int | None = None) -> Body:
        """A status update. The server has no error codes, so `code` is left out."""
        data = {"keyId": sent.id, "remoteJid": sent.payload["number"], "fromMe": True}
        return self._envelope("messages.update", data | {"status": _STATUSES[status]})

    def echo(self, text: str, *, user: str = USER, sent_at: datetime | None = None) -> Body:
        """A message that the owner typed to `user` on the paired phone."""
        body = self.message(text, user=user, sent_at=sent_at)
        body["data"]["key"]["fromMe"] = True
        return body

    def reaction(self, sent: Sent, emoji: str, *, user: str | None = None) -> Body:
        """An emoji that a person puts on one of the bot's messages."""
        group = sent.chat if sent.group else None
        body = self.message(user=user or (USER if group else sent.chat), group=group, mention=False)
        reacted = {"key": {"id": sent.id, "fromMe": True}, "text": emoji}
        body["data"] |= {"message": {"reactionMessage": reacted}, "messageType": "reactionMessage"}
        return body

    def deletion(self, message: Body) -> Body:
        """The person's deleting, for everyone, of what `message` built."""
        return self._envelope("messages.delete", message["data"]["key"] | {"status": "DELETED"})

    def _message(self, written: Written) -> Body:
        text, lid, phone = written.text, f"{written.user}@lid", f"{written.user}@s.whatsapp.net"
        key: Body = {"id": f"3EB0{next(self.ids)}", "fromMe": False, "addressingMode": "lid"}
        who = "participant" if written.group else "remoteJid"
        key |= {who: lid} if written.hide_phone else {who: lid, f"{who}Alt": phone}
        if written.group:
            key["remoteJid"] = f"{written.group}@g.us"
        context: Body = {}
        if written.mention:
            text = f"@{_MY_LID.partition('@')[0]} {text}".rstrip()
            context["mentionedJid"] = [_MY_LID]
        if quote := written.quote:
            context |= {"stanzaId": quote.id, "participant": _MY_LID}
            said = quote.file and self._media(quote.file, quote.text)
            context["quotedMessage"] = said or {"conversation": quote.text}
        message = self._media(written.file, text) if written.file else {"conversation": text}
        self._stored[key["id"]] = data = {
            "key": key,
            "pushName": written.name,
            "message": message,
            "messageType": next(iter(message)),
            "contextInfo": context or None,
            "messageTimestamp": written.timestamp,
        }
        return self._envelope("messages.upsert", data)

    def _envelope(self, event: str, data: Body) -> Body:
        ours = {"instance": self.account, "sender": _ME, "apikey": _KEY}
        return {"event": event, "data": data, **ours}

    def _media(self, file: File, caption: str) -> Body:
        kind = file.media_type.partition("/")[0]
        kind = kind if kind in ("image", "audio", "video") else "document"
        media: Body = {"directPath": self._keep(file), "mimetype": file.media_type}
        media["fileLength"] = {"low": len(file.data), "high": 0, "unsigned": True}
        if kind == "audio":
            media["ptt"] = file.media_type.startswith("audio/ogg")
        elif caption:
            media["caption"] = caption
        if kind == "document":
            media["fileName"] = file.name
        return {f"{kind}Message": media}

    def _call(self, request: Request, params: Body) -> Call:
        _, method, instance = ["", "", *request.scope["path"].split("/", 3)][-3:]
        to = str(params.get("number", "")).partition("@")[0]
        chat = self.aliases.get(to, to) or None
        return Call(method, params, _KINDS.get(method, "other"), chat, instance)

    def _authorize(self, request: Request) -> None:
        if request.headers.get("apikey") != _KEY:
            raise _refusal(401, "Unauthorized")

    def _refusal(self, call: Call, after: float | None) -> Refusal:
        match call.fault:
            case 429:
                return _refusal(400, "Error: rate-overlimit")
            case "blocked":
                number = call.params.get("number")
                return _refusal(400, {"jid": number, "exists": False, "number": number})
            case int(status):
                return _refusal(status, "Simulated fault")
        return _refusal(400, "Error: not-acceptable")

    async def _answer(self, request: Request, call: Call) -> Response:
        try:
            result = self._send(call) if call.kind == "send" else self._other(call)
        except (KeyError, TypeError, ValueError) as error:
            raise _refusal(400, f"instance requires a valid property {error}") from None
        return JSONResponse(result, 201 if request.method == "POST" else 200)

    def _send(self, call: Call) -> Body:
        params, file = call.params, None
        server = params["number"].partition("@")[2] or "s.whatsapp.net"
        if not call.chat or not call.chat.replace("-", "").isdigit():
            raise _refusal(400, {"exists": False, "number": params["number"]})
        if call.method == "sendText":
            if not (text := params["text"]).strip():
                raise _refusal(400, "Text is required")
        elif call.method == "sendWhatsAppAudio":
            file, text = File(params["file"].data, "audio.ogg", "audio/ogg; codecs=opus"), ""
        else:
            if params["mediatype"] not in ("image", "document", "video", "audio"):
                raise ValueError("mediatype")
            name = params["fileName"] if params["mediatype"] == "document" else "unnamed"
            data = _content(params)
            file = File(data, params.get("fileName") or name, params.get("mimetype", ""))
            text = "" if params["mediatype"] == "audio" else params.get("caption", "")
        call.sent = WhatsAppSent(
            channel=self.name,
            chat=call.chat,
            id=f"3EB0{next(self.ids)}",
            text=text,
            file=file,
            group=server == "g.us",
            payload=params,
            account=call.account,
        )
        return {"key": {"remoteJid": f"{call.chat}@{server}", "fromMe": True, "id": call.sent.id}}

    def _other(self, call: Call) -> Any:
        params = call.params
        match call.method:
            case "sendPresence":  # The real server would now wait for `delay`.
                return {key: params[key] for key in ("number", "presence", "delay")}
            case "markMessageAsRead":
                return [(k["id"], k["fromMe"], k["remoteJid"]) for k in params["readMessages"]]
            case "getBase64FromMediaMessage":
                (media,) = params["message"]["message"].values()
                return {"base64": base64.b64encode(self._files[media["directPath"]].data).decode()}
            case "findMessages":
                found = self._stored.get(params["where"]["key"]["id"])
                return {"messages": {"records": [found] if found else []}}
            case "participants":
                return {
                    "id": params["groupJid"],
                    "participants": [{"id": _MY_LID, "phoneNumber": _ME}],
                }
            case "connectionState":
                return {"instance": {"instanceName": call.account, "state": "open"}}
            case "set":
                self._webhook = {
                    k: params["webhook"][k] for k in ("enabled", "url", "headers", "events")
                }
                return self._webhook
            case "find":
                return self._webhook
        raise _refusal(404, f"Cannot POST {call.method}")


def _content(params: Body) -> bytes:
    """The file of a send, which is an upload or base64."""
    if isinstance(upload := params.pop("file", None), File):
        return upload.data
    if len(params["media"]) > _LONGEST_BASE64:
        raise _refusal(500, "Maximum call stack size exceeded")
    return base64.b64decode(params.pop("media"), validate=True)


def _refusal(status: int, message: object) -> Refusal:
    return Refusal(status, {"status": status, "error": "Error", "response": {"message": [message]}})
