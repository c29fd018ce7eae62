"""A stand-in for Twilio: its API, its list of who wrote STOP, and the webhooks that it posts."""

import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from channels_core.channel.reading import read_form
from channels_core.errors import BadPayload
from channels_core.messages import File, Status
from channels_core.testing import PUBLIC_URL, Body, Call, Fault, Refusal, Sent, Simulator, Written
from channels_core.testing.whatsapp import WhatsAppSent
from channels_core.text import utf16_length
from channels_twilio.channel import Twilio
from channels_twilio.inbound import subscribes
from channels_twilio.signing import signature
from channels_twilio.sms import segments

_SID, _TOKEN = "AC" + "0" * 32, "simulated-twilio-token"
_ACCOUNT = f"/2010-04-01/Accounts/{_SID}"
_ADDRESS = re.compile(r"(whatsapp:)?\+[1-9][0-9]{1,14}|whatsapp:[A-Z]{2}\.[0-9]+")
_HIDDEN = "whatsapp:US."
_PICTURES = ("image/jpeg", "image/png", "image/gif")
_ON_WHATSAPP = re.compile(r"image/(jpeg|png)|audio/.+|video/mp4|application/(pdf|vnd\.openxml.+)")
_CODES: Mapping[Fault | None, int] = {
    429: 20429,
    500: 20500,
    "blocked": 21614,
    "refused": 21617,
    "window": 63016,
}
_STATUSES = {20003: 401, 20404: 404, 20429: 429, 20500: 500}


class TwilioSimulator(Simulator):
    """Twilio accepts some messages and fails them later, by a status. This refuses them at once."""

    faults = (429, 500, "drop", "blocked", "refused", "window")
    secrets: ClassVar[tuple[str, ...]] = (_TOKEN, b64encode(f"{_SID}:{_TOKEN}".encode()).decode())

    def __init__(self, channel: Twilio) -> None:
        super().__init__(channel.name)
        self._channel, self._whatsapp = channel, channel.platform == "whatsapp"
        self.account = "whatsapp:+15550109999" if self._whatsapp else "+15550109999"
        self.lacks = (
            ("times", "file names") if self._whatsapp else ("times", "file names", "quotes")
        )
        self.webhook = ""
        """Where the sender's messages are set to go."""
        self._seen: set[str] = set()
        self._heard: dict[tuple[str, str], float] = {}
        self._stopped: set[tuple[str, str]] = set()
        self._senders: set[str] = set()

    def channel_at(self, url: str, *, pace: bool = False) -> Twilio:
        """A copy of the channel that talks to this app at `url`."""
        settings = {"account_sid": _SID, "auth_token": _TOKEN, "webhook_url": PUBLIC_URL}
        return self._channel.copy_with(**settings, from_=self.account, api_url=url, pace=pace)

    def encode(self, body: Body) -> bytes:
        """As a form."""
        fields = {name: re.sub("[\ud800-\udfff]", "\ufffd", f"{v}") for name, v in body.items()}
        return urlencode(fields).encode()

    def sign(self, body: bytes) -> dict[str, str]:
        """What Twilio signs has passed through it, so this is also where it notes a STOP."""
        fields = []
        with suppress(BadPayload):
            fields = read_form(body)
        self._hear(dict(fields))
        return {
            "content-type": "application/x-www-form-urlencoded",
            "x-twilio-signature": signature(_TOKEN, PUBLIC_URL, fields),
        }

    def recognises(self, body: Body) -> bool:
        """Whether it is about one of Twilio's messages."""
        return "MessageSid" in body

    def tap(self, sent: Sent, label: str, *, user: str | None = None) -> Body:
        """The option's number, even if its label has gained a "please"."""
        text = re.sub(rf"(?m)(?<=\. {re.escape(label)}) (please|PLEASE)$", "", sent.text)
        return super().tap(replace(sent, text=text), label, user=user)

    def status(self, sent: Sent, status: Status, code: int | None = None) -> Body:
        """A status callback. A failure is 30003, an unreachable phone, unless `code` is given."""
        error = {"ErrorCode": f"{code or 30003}"} if status == "failed" else {}
        return {
            "AccountSid": _SID,
            "MessageSid": sent.id,
            "MessageStatus": "undelivered" if error else status,
            "From": sent.payload["From"],
            "To": sent.payload["To"],
            **error,
        }

    def files_in(self, body: Body) -> dict[str, File]:
        """The file that a body names, by its id."""
        ref = body.get("MediaUrl0", "").rpartition("/ME")[2]
        return {ref: self._files[ref]} if ref in self._files else {}

    def _message(self, written: Written) -> Body:
        id, file = self._sid(written.file), written.file
        body = {
            "AccountSid": _SID,
            "MessageSid": id,
            "SmsStatus": "received",
            "From": f"+{written.user}",
            "To": self.account,
            "Body": written.text,
            "NumMedia": "1" if file else "0",
        }
        if file:
            url = f"https://api.twilio.com{_ACCOUNT}/Messages/{id}/Media/ME{self._keep(file)}"
            body |= {"MediaUrl0": url, "MediaContentType0": file.media_type}
        if self._whatsapp:
            body["From"] = (_HIDDEN if written.hide_phone else "whatsapp:+") + written.user
            body["ProfileName"] = written.name
            body |= {"OriginalRepliedMessageSid": written.quote.id} if written.quote else {}
        return body

    def _sid(self, file: File | None) -> str:
        return f"{'MM' if file else 'SM'}{next(self.ids):032x}"

    def _hear(self, fields: Mapping[str, str]) -> None:
        id, pair = fields.get("MessageSid", ""), (fields.get("To", ""), fields.get("From", ""))
        if "MessageStatus" in fields or id in self._seen:
            return
        self._seen.add(id)
        self._senders.add(pair[0])  # A recording has senders of its own.
        self._heard[pair] = self.clock()
        if (wants := subscribes(fields)) is not None:
            (self._stopped.discard if wants else self._stopped.add)(pair)

    def _call(self, request: Request, params: Body) -> Call:
        path = request.url.path
        if path.endswith("/Messages.json"):
            person = re.sub(r"^(whatsapp:)?(\+|US\.)", "", params.get("To", ""))
            return Call("Messages", params, "send", person, params.get("From", ""))
        method = f"{request.method} {path.removeprefix(_ACCOUNT)}"
        return Call(method, params, "download" if "/Media/" in path else "other")

    def _authorize(self, request: Request) -> None:
        stored, given = (
            request.url.path.startswith("/stored/"),
            request.headers.get("authorization"),
        )
        if given != (None if stored else f"Basic {self.secrets[1]}"):
            raise _refused(20003, "Authenticate")

    def _refusal(self, call: Call, after: float | None) -> Refusal:
        code = call.fault if isinstance(call.fault, int) else 0
        return _refused(_CODES.get(call.fault, code), f"It was refused for {call.params.get('To')}")

    async def _answer(self, request: Request, call: Call) -> Response:
        path = request.url.path
        if call.kind == "send" and path.startswith(_ACCOUNT):
            return JSONResponse(await self._send(call), 201)
        if call.kind == "download":
            return RedirectResponse(f"/stored/{path.rpartition('/ME')[2]}", 307)
        if file := self._files.get(path.removeprefix("/stored/")):
            return Response(file.data, media_type=file.media_type)
        return JSONResponse(self._manage(call))

    async def _send(self, call: Call) -> Body:
        params = call.params
        ours, theirs, text = call.account, params.get("To", ""), params.get("Body", "")
        whatsapp, template = ours.startswith("whatsapp:"), params.get("ContentSid")
        silence = self.clock() - self._heard.get((ours, theirs), self.clock())
        for wrong, code, reason in (
            (ours not in (self.account, *self._senders), 21606, "The account has no such sender"),
            (not (_ADDRESS.fullmatch(theirs) or (ours, theirs) in self._heard), 21211, "Bad To"),
            (whatsapp != theirs.startswith("whatsapp:"), 21910, "From and To differ in channel"),
            (not (text or template or "MediaUrl" in params), 21602, "There is nothing to send"),
            (utf16_length(text) > 1600, 21617, "The body is over 1600 characters"),
            ((ours, theirs) in self._stopped, 21610, "The recipient has unsubscribed"),
            (whatsapp and not template and silence > 24 * 3600, 63016, "The window has closed"),
        ):
            if wrong:
                raise _refused(code, reason)
        file = await self._media(params["MediaUrl"], whatsapp) if "MediaUrl" in params else None
        if whatsapp and file and file.media_type not in _PICTURES:
            text = ""
        call.sent = (WhatsAppSent if whatsapp else Sent)(
            channel=self.name,
            chat=call.chat or "",
            id=self._sid(file),
            text=f"({template})" if template else text,
            file=file,
            payload=params,
            account=ours,
        )
        billed = 1 if whatsapp or file else segments(text)
        return {"sid": call.sent.id, "status": "queued", "num_segments": f"{billed}"}

    async def _media(self, url: str, whatsapp: bool) -> File:
        if not (file := await self._fetch(url)):
            raise _refused(11200, "The media could not be fetched")
        if whatsapp and not _ON_WHATSAPP.fullmatch(file.media_type):
            raise _refused(63019, "WhatsApp doesn't take that type of media")
        most = 5 if file.media_type in _PICTURES else 16 if whatsapp else 0.5
        if len(file.data) > most * 1_000_000:
            raise _refused(11751, "The media is too large")
        return file

    def _manage(self, call: Call) -> Body:
        match call.method:
            case "GET .json":
                return {"sid": _SID, "status": "active", "type": "Full"}
            case "GET /IncomingPhoneNumbers.json":
                number = {"sid": "PN1", "phone_number": self.account, "capabilities": {"sms": True}}
                route = {"sms_url": self.webhook, "sms_method": "POST", "sms_application_sid": ""}
                return {"incoming_phone_numbers": [] if self._whatsapp else [number | route]}
            case "GET /v2/Channels/Senders" if call.params.get("Channel") == "whatsapp":
                sender = {"sid": "XE1", "sender_id": self.account, "status": "ONLINE"}
                return {"senders": [{**sender, "webhook": {"callback_url": self.webhook}}]}
            case "POST /IncomingPhoneNumbers/PN1.json":
                self.webhook = call.params["SmsUrl"]
            case "POST /v2/Channels/Senders/XE1":
                self.webhook = call.params["webhook"]["callback_url"]
            case _:
                raise _refused(20404, "The requested resource was not found")
        return {}


def _refused(code: int, message: str) -> Refusal:
    status = _STATUSES.get(code, 400)
    return Refusal(status, {"code": code, "message": message, "status": status})
