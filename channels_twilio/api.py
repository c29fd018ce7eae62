"""Twilio's REST API, and what its error codes mean for a delivery."""

import json
import re
from base64 import b64encode
from typing import Any

import aiohttp
from yarl import URL

from channels_core.channel import api_call, download, passing_fault, redact
from channels_core.errors import (
    AccountError,
    Blocked,
    DeliveryError,
    RetryLater,
    Undeliverable,
    Unsubscribed,
    WindowClosed,
)

ORIGIN = "https://api.twilio.com"
UNSUBSCRIBED = 21610
WINDOW_CLOSED = 63016
NO_MARKETING = 63050

_KINDS: dict[object, type[DeliveryError]] = {
    UNSUBSCRIBED: Unsubscribed,
    WINDOW_CLOSED: WindowClosed,
    # No such mobile, no route to it, a country that isn't enabled, or not on a trial's list.
    **dict.fromkeys((21211, 21408, 21608, 21612, 21614), Blocked),
    # A sender that isn't the account's, or the account's limit for the day.
    **dict.fromkeys((21212, 21606, 21659, 21660, 63007, 63038), AccountError),
    # The sender's queue is full.
    21611: RetryLater,
}
_MEDIA = re.compile(r"/2010-04-01/Accounts/\w+/Messages/\w+/Media/\w+", re.ASCII)
_MEDIA_HOSTS = re.compile(r"[\w.-]+\.twiliocdn\.com|s3-external-1\.amazonaws\.com")
_NUMBER = re.compile(r"\+?\d[\dX]{6,}")


class Api:
    """One account's calls. Each is one attempt, and raises a DeliveryError."""

    def __init__(self, session: aiohttp.ClientSession, origin: str, sid: str, token: str) -> None:
        self._session, self._origin, self._token = session, origin, token
        self._headers = {"authorization": f"Basic {b64encode(f'{sid}:{token}'.encode()).decode()}"}
        self.account = f"{origin}/2010-04-01/Accounts/{sid}"
        messaging = "https://messaging.twilio.com" if origin == ORIGIN else origin
        self.senders = f"{messaging}/v2/Channels/Senders"

    async def call(self, method: str, url: str, **content: Any) -> Any:
        """The answer's JSON. `content` is as for aiohttp."""
        with api_call("Twilio"):
            async with self._session.request(
                method, url, headers=self._headers, allow_redirects=False, **content
            ) as response:
                body = await response.read()
            if response.status >= 300:
                raise self._error(response, body)
            return json.loads(body)

    async def fetch(self, path: str, limit: int) -> bytes:
        """A received file. The API redirects to where it is stored, which gets no credentials."""
        if not _MEDIA.fullmatch(path):
            raise Undeliverable("The file's address is not one of Twilio's.")
        return await download(
            self._session,
            self._origin + path,
            limit,
            trusted=self._holds_media,
            headers=self._headers,
            forward=False,
        )

    def _holds_media(self, url: URL) -> bool:
        stored = url.scheme == "https" and _MEDIA_HOSTS.fullmatch(url.host or "")
        return bool(stored) or url.origin() == URL(self._origin).origin()

    def _error(self, response: aiohttp.ClientResponse, body: bytes) -> DeliveryError:
        status = response.status
        try:
            said = json.loads(body)
            code, why = int(said["code"]), _NUMBER.sub("…", redact(said["message"], self._token))
        except (ValueError, TypeError, KeyError):  # Not Twilio's own answer, but a gateway's.
            return passing_fault(f"Twilio answered with HTTP {status}.", status)
        reason = f"Twilio answered with error {code}: {why}"
        if code in _KINDS:
            return _KINDS[code](reason)
        if status == 429 or status >= 500:
            after = response.headers.get("retry-after", "")
            return passing_fault(reason, status, after=int(after) if after.isdecimal() else None)
        return (AccountError if status in (401, 403, 404) else Undeliverable)(reason)
