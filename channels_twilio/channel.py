"""The Twilio channel."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import aiohttp

from channels_core import phones
from channels_core.channel import (
    Accepted,
    Answered,
    ApiChannel,
    Finding,
    Reply,
    Setting,
    Webhook,
    api_call,
    read_each,
    setting,
    token_setting,
    url_setting,
)
from channels_core.errors import ConfigError
from channels_core.messages import Attachment, Chat, Inbound, Part
from channels_twilio import account, inbound, outbound, signing
from channels_twilio.api import ORIGIN, Api

_SENDER = re.compile(r"(whatsapp:)?\+[1-9][0-9]{5,14}|[0-9]{3,8}")
_USER_ID = re.compile(r"whatsapp:[A-Z]{2}\.[\w.]+")


def _sender(given: str | None, variable: str) -> str:
    if not _SENDER.fullmatch(address := re.sub(r"[\s().-]", "", setting(given, variable))):
        raise ConfigError(f"{variable} must be a sender such as +15550100 or whatsapp:+15550100.")
    return address


def _webhook_url(given: str | None, variable: str) -> str:
    """As it is written, since that is how Twilio signs it; but it signs no fragment."""
    url = setting(given, variable).partition("#")[0]
    url_setting(url.partition("?")[0], variable, path=True)
    return url


@dataclass(frozen=True, slots=True, repr=False)
class _Connection:
    api: Api
    token: str
    webhook_url: str


class Twilio(ApiChannel[_Connection]):
    """One Twilio sender: "+15550100" for SMS and MMS, or "whatsapp:+15550100" for WhatsApp.

    The first five settings default to TWILIO_ and their name in capitals, read at start-up.
    `webhook_url` is the public address of the channel's route. On WhatsApp, `template` is the SID
    of approved content to send where the 24-hour window has closed. For SMS, `rate` is the segments
    that the sender may send in a second, which campaigns keep to.
    """

    SETTINGS: ClassVar[Mapping[str, Setting]] = {
        "account_sid": Setting("TWILIO_ACCOUNT_SID", token_setting),
        "auth_token": Setting("TWILIO_AUTH_TOKEN", token_setting),
        "from_": Setting("TWILIO_FROM", _sender),
        "webhook_url": Setting("TWILIO_WEBHOOK_URL", _webhook_url),
        "api_url": Setting("TWILIO_API_URL", partial(url_setting, default=ORIGIN), shared=True),
    }
    platform = "sms"
    limits = outbound.SMS
    whatsapp_limits = outbound.WHATSAPP
    """The `limits` of a WhatsApp sender."""

    def __init__(
        self,
        *,
        account_sid: str | None = None,
        auth_token: str | None = None,
        from_: str | None = None,
        webhook_url: str | None = None,
        api_url: str | None = None,
        name: str = "twilio",
        pace: bool = True,
        rate: float = 1,
        template: str | None = None,
    ) -> None:
        self.account_sid, self.auth_token, self.from_ = account_sid, auth_token, from_
        self.webhook_url, self.api_url, self.name, self.pace = webhook_url, api_url, name, pace
        if not rate > 0:
            raise ConfigError("Twilio's rate is in segments a second, and must be above 0.")
        self.rate, self._template = rate, template
        self.limits = replace(self.limits, account_rate=outbound.sms_rate(rate))
        self._follow_sender()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    def account_id(self) -> str:
        """The sender's address."""
        return self._setting("from_")

    def realm(self) -> str:
        """An address says by itself whether it is on WhatsApp."""
        return "twilio"

    def chat(self, id: str) -> Chat:
        """The chat with this phone number, or with a WhatsApp user's whole address."""
        if _USER_ID.fullmatch(id):
            return Chat(self.name, self.account_id(), id)
        phone = phones.digits_in(id.removeprefix("whatsapp:"))
        return Chat(self.name, self.account_id(), phone, phone)

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        """Check the signature, read the message or the status, and answer with empty TwiML."""
        signing.check(request, self._live.token, self._live.webhook_url)
        read = partial(inbound.read, self.name, request.at)
        events = read_each(self.name, [request.data()], read)
        return Answered(events, body="<Response/>", media_type="text/xml")

    def render(self, reply: Reply) -> list[Part]:
        """The messages that say `reply`, within `limits`."""
        return outbound.render(reply, self.limits, whatsapp=self.platform == "whatsapp")

    async def send(self, to: Chat, part: Part) -> Accepted:
        """Post the message once, and ask for its statuses."""
        api, prefix = self._live.api, "whatsapp:" if to.account.startswith("whatsapp:") else ""
        fields = {
            "From": to.account,
            "To": f"{prefix}+{to.phone}" if to.phone else to.id,
            "StatusCallback": self._live.webhook_url + account.RETRIES,
            **outbound.form(part),
        }
        with api_call("Twilio"):
            answer = await api.call("POST", f"{api.account}/Messages.json", data=fields)
            return Accepted(answer["sid"])

    async def public_url(self) -> str:
        """Where Twilio fetches the files that we send."""
        return self._live.webhook_url.partition("?")[0]

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        """Fetch an attachment of at most `limit` bytes."""
        return await self._live.api.fetch(attachment.ref, limit)

    def template(self) -> Part | None:
        """The content to send where WhatsApp's window has closed, if any was given."""
        sid = self._template
        return Part({"ContentSid": sid}, f"({sid})", template=True) if sid else None

    async def register_webhook(self, url: str) -> None:
        """Have Twilio deliver to `url`, and try again when that fails."""
        if url != await self.public_url():
            raise ConfigError(f"Twilio signs its address. Set TWILIO_WEBHOOK_URL to {url} first.")
        await account.register(self._live.api, self.account_id(), self._live.webhook_url)

    async def diagnose(self) -> list[Finding]:
        """Check the account, the sender and its webhook."""
        return await account.diagnose(self._live.api, self.account_id(), self._live.webhook_url)

    def _arguments(self) -> dict[str, object]:
        return super()._arguments() | {"template": self._template}

    def _open(self, session: aiohttp.ClientSession) -> _Connection:
        sid, token = self._setting("account_sid"), self._setting("auth_token")
        self.account_id()
        self._follow_sender()  # The environment may have been loaded since `__init__`.
        api = Api(session, self._setting("api_url"), sid, token)
        return _Connection(api, token, self._setting("webhook_url"))

    def _follow_sender(self) -> None:
        sender = self.from_ or os.environ.get("TWILIO_FROM", "")
        if "whatsapp:" in sender and self.platform != "whatsapp":
            self.platform, self.limits = "whatsapp", self.whatsapp_limits
        self._apply_pace()
