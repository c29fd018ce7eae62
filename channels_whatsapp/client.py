"""What both ways to WhatsApp share: the HTTP client, and how a phone number is written."""

import json
import re
import ssl
from typing import Any

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from channels_core.channel import hush


class Client(httpx.AsyncClient):
    """httpx over an aiohttp pool. Downloads use the `pool` directly."""

    def __init__(self, pool: aiohttp.ClientSession) -> None:
        hush("httpx", "pywa.api")  # They print URLs, and whole requests.
        # The pool verifies certificates. An empty context saves loading them a second time.
        transport = AiohttpTransport(client=pool, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        timeout = httpx.Timeout(pool.timeout.sock_read, connect=pool.timeout.connect)
        super().__init__(transport=transport, timeout=timeout)
        del self.headers["accept-encoding"]  # Either library may be the one to read the answer.
        self.pool = pool

    async def request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response:
        """A JSON call to a whole URL skips httpx's models, which cost more than the call."""
        if options.keys() != {"json"}:
            return await super().request(method, url, **options)
        body = json.dumps(options["json"], ensure_ascii=False).encode()
        headers = [*self.headers.items(), ("content-type", "application/json")]
        async with self.pool.request(
            method, str(url), data=body, headers=headers, allow_redirects=False
        ) as answer:
            return httpx.Response(answer.status, content=await answer.read())


def phone_digits(typed: str) -> str:
    """A number such as +55 (11) 98765-4321, as WhatsApp writes it."""
    digits = re.sub(r"\(0\)|[\s().+\-\u2010-\u2015\u200e\u200f\u202a-\u202e]", "", typed)
    digits = digits.removeprefix("00")
    if not re.fullmatch(r"[1-9][0-9]{5,14}", digits):
        raise ValueError("A phone number needs its country code, as in +1 555 010 0001.")
    return digits
