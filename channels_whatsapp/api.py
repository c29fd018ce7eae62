"""The Graph API client: pywa's, with its errors translated."""

from typing import Any

import httpx
from pywa.errors import WhatsAppError
from pywa_async.api import GraphAPIAsync
from yarl import URL

from channels_core.channel import api_call, download, redact
from channels_whatsapp.client import Client
from channels_whatsapp.errors import classify

VERSION = 26.0
_META = (".fbsbx.com", ".fbcdn.net", ".facebook.com", ".whatsapp.net")


class Api:
    def __init__(self, client: Client, origin: str, token: str, app_secret: str) -> None:
        with api_call("WhatsApp"):
            self._graph = GraphAPIAsync(token, client, VERSION)
        self._base = f"{origin}/v{VERSION}"
        client.base_url = httpx.URL(self._base)  # pywa has just set it to Meta's.
        self._token, self._app_secret = token, app_secret
        self._session, self._home = client.pool, URL(origin).origin()

    async def call(self, method: str, path: str, **request: Any) -> Any:
        with api_call("WhatsApp"):
            try:
                return await self._graph.send_raw_request(method, self._base + path, **request)
            except WhatsAppError as error:
                said = redact(error.details or error.message, self._token, self._app_secret)
                raise classify(error.code, error.subcode, error.status_code or 0, said) from None

    async def call_as_app(self, app: str, method: str, path: str, **request: Any) -> Any:
        headers = {"Authorization": f"Bearer {app}|{self._app_secret}"}
        return await self.call(method, f"/{app}{path}", headers=headers, **request)

    async def describe_token(self) -> Any:
        return (await self.call("GET", "/debug_token", params={"input_token": self._token}))["data"]

    async def fetch(self, url: str, limit: int) -> bytes:
        headers = {"Authorization": f"Bearer {self._token}"}
        return await download(self._session, url, limit, trusted=self._trusted, headers=headers)

    def _trusted(self, url: URL) -> bool:
        at_meta = url.scheme == "https" and (url.host or "").endswith(_META)
        return at_meta or url.origin() == self._home
