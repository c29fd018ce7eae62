"""All that Messenger and Instagram do alike."""

import os
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import aiohttp

from channels_core.channel import (
    Accepted,
    ApiChannel,
    Finding,
    Reply,
    Setting,
    Webhook,
    api_call,
    token_setting,
    url_setting,
)
from channels_core.errors import AccountError, Blocked, ConfigError, Undeliverable, WindowClosed
from channels_core.messages import Attachment, Chat, Inbound, Message, Part
from channels_meta import inbound, outbound
from channels_meta.api import Api

_HUMAN_AGENT = {"messaging_type": "MESSAGE_TAG", "tag": "HUMAN_AGENT"}


def settings(prefix: str, account: str, origin: str) -> dict[str, Setting]:
    """Those that both channels have. `account` ends the name of the account's variable."""
    return {
        "access_token": Setting(f"{prefix}_ACCESS_TOKEN", token_setting),
        "app_secret": Setting(f"{prefix}_APP_SECRET", shared=True),
        "verify_token": Setting(f"{prefix}_VERIFY_TOKEN", shared=True),
        "account": Setting(f"{prefix}_{account}", _account),
        "api_url": Setting(f"{prefix}_API_URL", partial(url_setting, default=origin), shared=True),
    }


def _account(given: str | None, variable: str) -> str:
    id = (given or os.environ.get(variable, "")).strip()
    if id and not id.isdecimal():
        raise ConfigError(f"{variable} must be the account's id, in digits, and not its name.")
    return id


@dataclass(kw_only=True, eq=False, repr=False)
class MetaChannel(ApiChannel[Api]):
    """One account that takes messages through a Meta app."""

    _API: ClassVar[type[Api]]

    name: str
    access_token: str | None = None
    app_secret: str | None = None
    verify_token: str | None = None
    account: str | None = None
    api_url: str | None = None
    pace: bool = True

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    def account_id(self) -> str:
        """Empty if it wasn't given: the token says which account sends."""
        return self._setting("account")

    def shares_webhook(self, other: object) -> bool:
        """Whether both are accounts of one Meta app, which has one address for all of them."""
        return (
            isinstance(other, MetaChannel)
            and other.platform == self.platform
            and other._setting("app_secret") == self._setting("app_secret")
        )

    def chat(self, id: str) -> Chat:
        """The chat with the person whom the account knows by this id."""
        return Chat(self.name, self.account_id(), id)

    def handshake(self, query: Mapping[str, str]) -> str:
        """Answer Meta's check of the route with its challenge, if it has the verify token."""
        return self._live.handshake(query)

    async def receive(self, request: Webhook) -> Sequence[Inbound]:
        """Check the signature, and read every message, echo and receipt of the batch."""
        body = self._live.verified(request)
        return inbound.read(self.name, body) if body.get("object") == self._API.topic else ()

    def render(self, reply: Reply) -> list[Part]:
        """The messages that say `reply` in plain text, within `limits`."""
        return outbound.render(reply, self.limits)

    async def send(self, to: Chat, part: Part) -> Accepted:
        """Post the message once. Where the window refuses what staff wrote, it goes tagged."""
        try:
            return await self._post(to, part, {"messaging_type": "RESPONSE"})
        except WindowClosed:
            if not part.by_staff:
                raise
        try:
            return await self._post(to, part, _HUMAN_AGENT)
        except (Blocked, WindowClosed):
            raise
        except (AccountError, Undeliverable) as error:
            need = "After 24 hours, staff can write only if the app has the Human Agent feature."
            raise WindowClosed(f"{need} {error}") from None

    async def typing(self, message: Message) -> None:
        """Mark the chat seen, and show typing until the reply or for 20 seconds."""
        for action in ("typing_on", "mark_seen"):
            body = {"recipient": {"id": message.chat.id}, "sender_action": action}
            await self._live.send(json=body)

    async def name_of(self, chat: Chat) -> str | None:
        """From the person's profile. On Instagram, one with no name has a username."""
        profile = await self._live.call("GET", chat.id, params={"fields": self._API.names})
        with api_call(self._API.product):
            name: str | None = profile.get("name") or profile.get("username")
        return name

    async def download(self, chat: Chat, attachment: Attachment, limit: int) -> bytes:
        """Fetch an attachment of at most `limit` bytes."""
        return await self._live.fetch(attachment.ref, limit)

    def _open(self, session: aiohttp.ClientSession) -> Api:
        secrets = [*map(self._setting, ("access_token", "app_secret", "verify_token"))]
        self.account_id()
        return self._API(session, self._setting("api_url"), *secrets)

    async def _post(self, to: Chat, part: Part, purpose: Mapping[str, str]) -> Accepted:
        body = {"recipient": {"id": to.id}, **purpose, "message": part.payload}
        answer = await self._live.send(
            **self._with_file(body, part) if part.file else {"json": body}
        )
        with api_call(self._API.product):
            return Accepted(answer["message_id"])

    @abstractmethod
    def _with_file(self, body: dict[str, Any], part: Part) -> dict[str, Any]:
        """The request that sends `body` with the part's file, as httpx takes it."""

    def _whose(self, id: str, name: str) -> Finding:
        """Whether the token's account is the one that the channel was given."""
        said = f"The token is that of {name}, whose id is {id}."
        if self.account_id() in ("", id):
            return Finding(said)
        return Finding(
            said, f"Put that in {self.SETTINGS['account'].variable}, or change the token."
        )
