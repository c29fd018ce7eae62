"""What both ways to WhatsApp share: the HTTP client, and how a phone number is written."""

import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from channels_core.channel import http_session, hush


@asynccontextmanager
async def http_clients(url: str) -> AsyncIterator[tuple[httpx.AsyncClient, aiohttp.ClientSession]]:
    """httpx for API calls, and the aiohttp pool under it, which downloads use directly."""
    hush("httpx", "pywa.api")  # They print URLs, and whole requests.
    async with http_session(url) as session:
        # The session verifies certificates. An empty context saves loading them a second time.
        transport = AiohttpTransport(client=session, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        timeout = httpx.Timeout(session.timeout.sock_read, connect=session.timeout.connect)
        yield httpx.AsyncClient(base_url=url, transport=transport, timeout=timeout), session


def phone_digits(typed: str) -> str:
    """A number such as +55 (11) 98765-4321, as WhatsApp writes it."""
    digits = re.sub(r"\(0\)|[\s().+\-\u2010-\u2015\u200e\u200f\u202a-\u202e]", "", typed)
    digits = digits.removeprefix("00")
    if not re.fullmatch(r"[1-9][0-9]{5,14}", digits):
        raise ValueError("A phone number needs its country code, as in +1 555 010 0001.")
    return digits
