"""The Graph API client. httpx makes the calls, and pywa reads the errors."""

from typing import Any
from urllib.parse import quote

import aiohttp
import httpx
from pywa.errors import WhatsAppError
from yarl import URL

from channels_core.channel import api_call, download, redact
from channels_core.errors import DeliveryError
from channels_whatsapp.client import Client
from channels_whatsapp.errors import classify

VERSION = 26.0
_META = (".fbsbx.com", ".fbcdn.net", ".facebook.com", ".whatsapp.net")


class Api:
    """Calls the Graph API with one token. Every failure is raised as a DeliveryError."""

    def __init__(
        self, session: aiohttp.ClientSession, origin: str, token: str, app_secret: str
    ) -> None:
        self._bearer = _bearer(token)
        self._session, self._client = session, Client(session, self._bearer)
        self._origin, self._token, self._app_secret = origin, token, app_secret

    async def call(self, method: str, node: str, edge: str = "", **request: Any) -> Any:
        """The JSON answer of an object's `edge`, such as "/messages". `request` is httpx's."""
        url = f"{self._origin}/v{VERSION}/{quote(node, safe='')}{edge}"
        with api_call("WhatsApp"):
            response = await self._client.request(method, url, **request)
            if response.is_error:
                raise self._failure(response)
            return response.json()

    async def call_as_app(self, method: str, app: str, edge: str, **request: Any) -> Any:
        """As `call`, with the app's own token."""
        headers = _bearer(f"{app}|{self._app_secret}")
        return await self.call(method, app, edge, headers=headers, **request)

    async def describe_token(self) -> Any:
        """What Meta knows of the token: its app, its expiry and its permissions."""
        return (await self.call("GET", "debug_token", params={"input_token": self._token}))["data"]

    async def fetch(self, url: str, limit: int) -> bytes:
        """Download a file of at most `limit` bytes. Only Meta's hosts get the token."""
        return await download(
            self._session, url, limit, trusted=self._trusted, headers=self._bearer
        )

    def _failure(self, response: httpx.Response) -> DeliveryError:
        status = response.status_code
        try:
            error = WhatsAppError.from_dict(response.json()["error"])
            code, subcode, said = error.code, error.subcode, error.details or error.message
        except (ValueError, KeyError, TypeError, AttributeError):  # A gateway's answer, not Meta's.
            code, subcode, said = status, None, response.text
        return classify(code, subcode, status, redact(said, self._token, self._app_secret))

    def _trusted(self, url: URL) -> bool:
        at_meta = url.scheme == "https" and (url.host or "").endswith(_META)
        return at_meta or url.origin() == URL(self._origin).origin()


def _bearer(token: str) -> dict[str, str]:
    return {"authorization": f"Bearer {token}"}
