"""httpx, on the connections that all channels share."""

import ssl
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from channels_core.channel.http import hush

# The session verifies certificates. Without this unused context, each client would load them too.
_UNUSED = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_parsed = lru_cache(maxsize=1024)(httpx.URL)


class Client:
    """httpx for one account, which sends its `headers` through `session` and ends with it."""

    def __init__(self, session: aiohttp.ClientSession, headers: Mapping[str, str]) -> None:
        hush("httpx")  # It prints URLs.
        self._headers = {"user-agent": "agent-channels", **headers}
        self._httpx = httpx.AsyncClient(
            transport=AiohttpTransport(client=session, verify=_UNUSED),
            timeout=httpx.Timeout(session.timeout.sock_read, connect=session.timeout.connect),
        )

    async def request(
        self, method: str, url: str, *, headers: Mapping[str, str] | None = None, **content: Any
    ) -> httpx.Response:
        """Make one request, and follow no redirect. `content` is as for `httpx.Request`."""
        # Merging in the client's base URL, headers and cookies would add a quarter to the call.
        headers = {**self._headers, **(headers or {})}
        request = httpx.Request(method, _parsed(url), headers=headers, **content)
        response = await self._httpx.send(request)
        # The spent stream refers back to its response, so only the collector could free the two,
        # and any file that the request holds.
        response.stream = httpx.ByteStream(response.content)
        return response
