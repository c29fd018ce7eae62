"""The WhatsApp Cloud API channel."""

import copy
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import aiohttp
from pydantic import ConfigDict, TypeAdapter
from pydantic_core import to_jsonable_python

from channels_core import phones
from channels_core.catalog import Template
from channels_core.catalog.sheet import Sheet
from channels_core.channel import (
    Accepted,
    ApiChannel,
    Finding,
    Listed,
    Reply,
    Setting,
    Webhook,
    api_call,
    check_size,
    token_setting,
    url_setting,
)
from channels_core.channel.graph import ORIGIN
from channels_core.errors import AccountError, RetryLater, Undeliverable
from channels_core.messages import Attachment, Chat, File, Inbound, Message, Part
from channels_core.texts import Texts
from channels_whatsapp import account, inbound, outbound, templates
from channels_whatsapp.api import Api
from channels_whatsapp.errors import NotListed
from channels_whatsapp.flows import Flows

_USER_ID = re.compile(r"[A-Z]{2}\.(ENT\.)?[A-Za-z0-9]+")
_BASE64 = ConfigDict(val_json_bytes="base64")
_PRODUCT = {"messaging_product": "whatsapp"}


@dataclass(frozen=True, slots=True, repr=False)
class _Connection:
    api: Api
    flows: Flows


class WhatsApp(ApiChannel[_Connection]):
    """A Meta app on the WhatsApp Cloud API. Each of its numbers answers what is written to it.

    The first five settings default to WHATSAPP_ and their name in capitals, read at start-up.
    The app starts conversations from `phone_number_id`, and sends `template` where the 24-hour
    window has closed. `pace` keeps to Meta's rate limits.
    """

    SETTINGS: ClassVar[Mapping[str, Setting]] = {
        "access_token": Setting("WHATSAPP_ACCESS_TOKEN", token_setting),
        "app_secret": Setting("WHATSAPP_APP_SECRET", shared=True),
        "verify_token": Setting("WHATSAPP_VERIFY_TOKEN", shared=True),
        "phone_number_id": Setting("WHATSAPP_PHONE_NUMBER_ID", token_setting),
        "api_url": Setting("WHATSAPP_API_URL", partial(url_setting, default=ORIGIN), shared=True),
    }
    platform = "whatsapp"
    limits = outbound.LIMITS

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
        self.access_token, self.app_secret = access_token, app_secret
        self.verify_token, self.phone_number_id = verify_token, phone_number_id
        self.api_url, self.name, self.pace = api_url, name, pace
        self._template = template
        self._apply_pace()

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    @classmethod
    def restore(cls, arguments: Mapping[str, Any]) -> Self:
        """A tenant's channel, which has to name its own number and token."""
        adapter = TypeAdapter[Template | None](Template | None, config=_BASE64)
        template = adapter.validate_python(arguments["template"])
        return super().restore({**arguments, "template": template})

    def shares_webhook(self, other: object) -> bool:
        """Whether both are numbers of one Meta app, which has one address for all of them."""
        return (
            isinstance(other, WhatsApp)
            and len({c._setting("app_secret") for c in (self, other)}) == 1
        )

    def account_id(self) -> str:
        """The id of the default number."""
        return self._setting("phone_number_id")

    def chat(self, id: str) -> Chat:
        """The chat with this phone number or user id, on the default number."""
        if _USER_ID.fullmatch(id):
            return Chat(self.name, self.account_id(), id)
        phone = phones.digits_in(id)
        return Chat(self.name, self.account_id(), phone, phone)

    def handshake(self, query: Mapping[str, str]) -> str:
        """Answer Meta's check of the route with its challenge, if it has the verify token."""
        return self._live.api.handshake(query)

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        """Check the signature, and read every message, echo and status of the batch."""
        return inbound.read(self.name, self._live.api.verified(request))

    def render(self, reply: Reply) -> list[Part]:
        """The Cloud API messages that say `reply`, within `limits`."""
        return outbound.render(reply, self.limits)

    async def send(self, to: Chat, part: Part) -> Accepted:
        """Upload the part's file, if it has one, and post the message once."""
        # Without the plus sign, Meta may put the business's own country code first. A user id in
        # `to` is accepted and never delivered.
        address = {"to": f"+{to.phone}"} if to.phone else {"recipient": to.id}
        body = {**_PRODUCT, "recipient_type": "individual", **address, **part.payload}
        if part.file:
            body = copy.deepcopy(body)
            holder = body["template"]["components"][0]["parameters"][0] if part.template else body
            holder[holder["type"]]["id"] = await self._upload(to, part.file, holder["type"])
        try:
            answer = await self._live.api.call("POST", to.account, "/messages", json=body)
        except NotListed:
            if not (other := phones.forms(to.phone or "")[1:]):
                raise
            body["to"] = f"+{other[0]}"
            answer = await self._live.api.call("POST", to.account, "/messages", json=body)
        with api_call("WhatsApp"):
            contact = (answer.get("contacts") or [{}])[0]
            alias = contact.get("wa_id") or contact.get("user_id")
            return Accepted(answer["messages"][0]["id"], alias)

    async def typing(self, message: Message) -> None:
        """Mark `message` read, and show typing until the reply or for 25 seconds."""
        body = {"status": "read", "message_id": message.id, "typing_indicator": {"type": "text"}}
        await self._live.api.call("POST", message.chat.account, "/messages", json=_PRODUCT | body)

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        """Fetch an attachment of at most `limit` bytes. Meta keeps one for seven days."""
        # The address in a webhook lasts five minutes, and a turn may start later than that.
        try:
            media = await self._live.api.call("GET", attachment.ref)
        except AccountError as error:  # An expired id is reported as a missing permission.
            raise Undeliverable(str(error)) from None
        with api_call("WhatsApp"):
            check_size(int(media.get("file_size", 0)), limit)
            return await self._live.api.fetch(media["url"], limit)

    def template(self) -> Part | None:
        """The template to send where the window has closed, if one was given."""
        return self.render_template(self._template) if self._template else None

    def render_template(self, template: Template) -> Part:
        """The message that sends an approved template."""
        return templates.part(template)

    async def templates(self) -> list[Listed]:
        """The business account's templates, in every language and state."""
        return await templates.listed(self._live.api, self.account_id())

    async def offer_form(self, to: Chat | None, sheet: Sheet, texts: Texts) -> Part | None:
        """The message that opens the form's Flow, if the number's account has published it."""
        return await self._live.flows.offer(to.account if to else self.account_id(), sheet, texts)

    async def publish_form(self, sheet: Sheet) -> str:
        """Build the form's Flow and publish it, unless that is done. Returns its name."""
        return await self._live.flows.publish(self.account_id(), sheet)

    async def register_webhook(self, url: str) -> None:
        """Have Meta deliver to `url`. The app must be up: Meta shakes hands during this call."""
        await account.register(self._live.api, self.account_id(), url)

    async def divert(self, url: str) -> None:
        """Set or clear the number's own callback, which Meta prefers to the app's."""
        token = {"verify_token": self._live.api.verify_token} if url else {}
        body = {"webhook_configuration": {"override_callback_uri": url, **token}}
        await self._live.api.call("POST", self.account_id(), json=body)

    async def diagnose(self) -> list[Finding]:
        """Check the token, the number, the webhook and the app's subscription."""
        return await account.diagnose(self._live.api, self.account_id())

    def _arguments(self) -> dict[str, Any]:
        return super()._arguments() | {
            "template": to_jsonable_python(self._template, bytes_mode="base64")
        }

    def _open(self, session: aiohttp.ClientSession) -> _Connection:
        token, secret = self._setting("access_token"), self._setting("app_secret")
        verify_token = self._setting("verify_token")
        self.account_id()
        api = Api(session, self._setting("api_url"), token, secret, verify_token)
        return _Connection(api, Flows(api))

    async def _upload(self, to: Chat, file: File, kind: str) -> str:
        media_type = outbound.upload_type(file, kind)
        form = {**_PRODUCT, "type": media_type}
        files = {"file": (file.name, io.BytesIO(file.data), media_type)}
        try:
            answer = await self._live.api.call("POST", to.account, "/media", data=form, files=files)
            with api_call("WhatsApp"):
                return str(answer["id"])
        except RetryLater as error:
            error.uncertain = False  # Whatever became of the upload, no message was sent.
            raise
