"""The Evolution API client."""

import asyncio
import base64
import io
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import aiohttp
from pydantic_core import from_json

from channels_core.channel import api_call, check_size, read_at_most, redact
from channels_core.channel.client import Client
from channels_whatsapp.evolution.errors import classify

_CHUNK = 12 * 65536
"""Base64 is decoded in pieces, so that a large file doesn't hold up the loop."""
_JSON = {"content-type": "application/json"}


class Api:
    """Calls one server with one key. Every failure is raised as a DeliveryError."""

    def __init__(self, session: aiohttp.ClientSession, url: str, key: str, secret: str) -> None:
        self._url, self._key, self._secret = url, key, secret
        self._session, self._client = session, Client(session, {"apikey": key})

    async def get(self, route: str, instance: str, **query: str) -> Any:
        """The JSON answer to a GET on an instance's route."""
        return await self._request("GET", route, instance, params=query)

    async def post(self, route: str, instance: str, body: Mapping[str, Any]) -> Any:
        """The JSON answer to posting `body` to an instance's route."""
        return await self._request("POST", route, instance, json=body)

    async def send_media(self, instance: str, body: Mapping[str, Any], data: bytes) -> Any:
        """Upload and send a file. `body` holds the other fields of the message.

        With no `mediatype`, it is a voice note.
        """
        # As base64 in JSON, a file of over about 3 MB overflows the server's stack.
        files = {"file": ("file", io.BytesIO(data))}  # It reads the name and type from `body`.
        route = "message/sendMedia" if "mediatype" in body else "message/sendWhatsAppAudio"
        return await self._request("POST", route, instance, data=body, files=files)

    async def fetch_media(self, instance: str, message: str, limit: int) -> bytes:
        """Download a file of at most `limit` bytes. `message` is the JSON of its key and media."""
        url = self._address("chat/getBase64FromMediaMessage", instance)
        headers, body = {**_JSON, "apikey": self._key}, f'{{"message": {message}}}'
        with api_call("Evolution"):
            async with self._session.post(
                url, data=body, headers=headers, allow_redirects=False
            ) as response:
                # The answer also repeats the caption and the file's name.
                answer = await read_at_most(response, _encoded(limit) + 65536)
            self._check(response.status, answer)
            text, pieces = from_json(answer)["base64"], []
            for at in range(0, len(text), _CHUNK):
                pieces.append(base64.b64decode(text[at : at + _CHUNK]))
                await asyncio.sleep(0)
        check_size(sum(map(len, pieces)), limit)
        return b"".join(pieces)

    async def _request(self, method: str, route: str, instance: str, **request: Any) -> Any:
        with api_call("Evolution"):
            response = await self._client.request(method, self._address(route, instance), **request)
            self._check(response.status_code, response.content)
            return response.json()

    def _address(self, route: str, instance: str) -> str:
        return f"{self._url}/{route}/{quote(instance, safe='')}"

    def _check(self, status: int, answer: bytes) -> None:
        if status >= 300:
            said = answer[:2000].decode(errors="replace")
            raise classify(status, redact(said, self._key, self._secret))


def _encoded(size: int) -> int:
    return (size + 2) // 3 * 4
