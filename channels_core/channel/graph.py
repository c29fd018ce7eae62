"""What WhatsApp, Messenger and Instagram share: a Meta app, its webhook and the Graph API."""

import hmac
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from typing import Any, ClassVar
from urllib.parse import quote

import aiohttp
import httpx
from yarl import URL

from channels_core.channel.client import Client
from channels_core.channel.http import api_call, passing_fault, redact
from channels_core.channel.protocol import SET_WEBHOOK, Finding, Webhook
from channels_core.channel.reading import read_json, verify
from channels_core.errors import (
    AccountError,
    DeliveryError,
    RetryLater,
    Undeliverable,
    Unverified,
)

VERSION = 26.0
ORIGIN = "https://graph.facebook.com"

_HOSTS = (
    ".cdninstagram.com",
    ".facebook.com",
    ".fbcdn.net",
    ".fbsbx.com",
    ".instagram.com",
    ".whatsapp.net",
)
_PASSING = {1, 2, 4, 17, 32, 613}
_ACCOUNT = {0, 3, 10, 190, *range(200, 300), 368, 401, 403, 404}
_UNKNOWN_OBJECT = (100, 33)


class Graph:
    """One account's side of a Meta app. Every failed call is raised as a DeliveryError.

    Each product has a subclass, which names it and knows its own error codes.
    """

    product: ClassVar[str]
    topic: ClassVar[str]
    """The `object` of its webhooks."""
    fields: ClassVar[Collection[str]]
    """The webhook fields that are read."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        origin: str,
        token: str,
        app_secret: str,
        verify_token: str,
    ) -> None:
        self._bearer = _bearer(token)
        self._session, self._client = session, Client(session, self._bearer)
        self._origin, self._token = origin, token
        self._app_secret, self.verify_token = app_secret, verify_token

    def handshake(self, query: Mapping[str, str]) -> str:
        """The challenge of Meta's check of the route, if it has the verify token."""
        verify(query.get("hub.verify_token"), self.verify_token)
        if query.get("hub.mode") != "subscribe" or "hub.challenge" not in query:
            raise Unverified("The request is not a subscription's handshake.")
        return query["hub.challenge"]

    def verified(self, request: Webhook) -> dict[str, Any]:
        """The body of a webhook that has the app's signature."""
        digest = hmac.digest(self._app_secret.encode(), request.body, "sha256").hex()
        verify(request.headers.get("x-hub-signature-256"), f"sha256={digest}")
        return read_json(request.body)

    async def call(self, method: str, node: str, edge: str = "", **request: Any) -> Any:
        """The JSON answer of an object's `edge`, such as "/messages". `request` is httpx's."""
        url = f"{self._origin}/v{VERSION}/{quote(node, safe='')}{edge}"
        with api_call(self.product):
            response = await self._client.request(method, url, **request)
            if response.is_error:
                raise self._failure(response)
            return response.json()

    async def describe_token(self) -> Any:
        """What Meta knows of the token: its app, its expiry and its permissions."""
        return (await self.call("GET", "debug_token", params={"input_token": self._token}))["data"]

    async def point_webhook(self, app: str, url: str) -> None:
        """Have the app deliver the product's events to `url`, for all of its accounts."""
        form = {"object": self.topic, "callback_url": url, "verify_token": self.verify_token}
        await self._subscriptions("POST", app, data=form | {"fields": ",".join(self.fields)})

    async def check_webhook(self, app: str, diverted: str | None = None) -> Finding:
        """Where the app delivers them. `diverted` is the account's own callback, if it has one."""
        for each in (await self._subscriptions("GET", app))["data"]:
            if each["object"] == self.topic and each.get("active"):
                if missing := set(self.fields) - {field["name"] for field in each["fields"]}:
                    return Finding(f"The webhook lacks {', '.join(sorted(missing))}.", SET_WEBHOOK)
                return Finding(f"Updates go to {diverted or each['callback_url']}.")
        return Finding("No webhook is set.", SET_WEBHOOK)

    def classify(self, code: int, subcode: int | None, status: int, reason: str) -> DeliveryError:
        """The code decides. The HTTP status counts only where the code says nothing."""
        if code in _ACCOUNT or (code, subcode) == _UNKNOWN_OBJECT:
            return AccountError(reason)
        if code in _PASSING or status in (408, 429) or status >= 500:
            return passing_fault(reason, status)
        return Undeliverable(reason)

    async def _subscriptions(self, method: str, app: str, **request: Any) -> Any:
        as_app = _bearer(f"{app}|{self._app_secret}")
        return await self.call(method, app, "/subscriptions", headers=as_app, **request)

    def _failure(self, response: httpx.Response) -> DeliveryError:
        status = response.status_code
        try:
            error = response.json()["error"]
            code, subcode = error["code"], error.get("error_subcode")
            said = (error.get("error_data") or {}).get("details") or error["message"]
        except (ValueError, KeyError, TypeError, AttributeError):  # A gateway's answer, not Meta's.
            code, subcode, said = status, None, response.text
        reason = f"{self.product} answered {code}: {redact(said, self._token, self._app_secret)}"
        return self.classify(code, subcode, status, reason)


def at_meta(url: URL) -> bool:
    """Whether it is on one of Meta's own hosts."""
    return url.scheme == "https" and (url.host or "").endswith(_HOSTS)


def expiry(token: Any, fix: str) -> Finding:
    """Whether what `describe_token` gave will last."""
    if seconds := token.get("expires_at"):
        return Finding(
            f"The token expires on {datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}.", fix
        )
    return Finding("The token is valid and never expires.")


def failed_check(error: DeliveryError, fix: str) -> Finding:
    """`fix` is for when Meta refused the call, and not for when it gave no answer."""
    return Finding(
        str(error), "Check the network, then retry." if type(error) is RetryLater else fix
    )


def _bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}
