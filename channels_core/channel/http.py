"""Calling a platform: one pool, one reading of network faults, and no secret let out."""

import asyncio
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import ClassVar
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from channels_core.errors import ChannelsError, RetryLater, TooLarge, Undeliverable

_REDIRECTS = 5
_TIMEOUT = aiohttp.ClientTimeout(connect=10, sock_read=60)
_calling = ContextVar("calling", default=False)


class _Pool(aiohttp.TCPConnector):
    """An event loop's connections, with no cap. It closes with the last session that uses it."""

    _by_loop: ClassVar[dict[asyncio.AbstractEventLoop, "_Pool"]] = {}

    def __init__(self) -> None:
        super().__init__(limit=0)
        self.proxy = getproxies().get("https")  # aiohttp would read it on every request.
        self._sessions = 0

    @classmethod
    def join(cls) -> "_Pool":
        """The running loop's pool, for one more session."""
        if (loop := asyncio.get_running_loop()) not in cls._by_loop:
            cls._by_loop[loop] = cls()
        pool = cls._by_loop[loop]
        pool._sessions += 1
        return pool

    async def close(self, *, abort_ssl: bool = False) -> None:
        """Each session calls this once, as it closes."""
        self._sessions -= 1
        if not self._sessions:
            del self._by_loop[asyncio.get_running_loop()]
            await super().close(abort_ssl=abort_ssl)


def http_session(origin: str) -> aiohttp.ClientSession:
    """A session for calls to `origin`, through HTTPS_PROXY if that applies. The caller closes it.

    All sessions on an event loop share their connections, and nothing else: each has its own
    headers, and none keeps a cookie.
    """
    url = URL(origin)
    pool = _Pool.join()
    proxied = pool.proxy and url.scheme == "https" and not proxy_bypass(url.host or "")
    return aiohttp.ClientSession(
        connector=pool,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=_TIMEOUT,
        proxy=pool.proxy if proxied else None,
    )


def hush(*loggers: str) -> None:
    """Drop what these loggers say inside `api_call`. The app's own use of them is untouched."""
    for name in loggers:
        logging.getLogger(name).addFilter(_outside_a_call)


def _outside_a_call(record: logging.LogRecord) -> bool:
    return not _calling.get()


@contextmanager
def api_call(platform: str) -> Iterator[None]:
    """Let only our own errors out: a library's may quote the URL, and the token with it."""
    token = _calling.set(True)
    try:
        yield
    except ChannelsError:
        raise
    except UnicodeEncodeError:
        raise Undeliverable("The message is not valid Unicode.") from None
    except Exception as error:
        # Wrappers blur the line between "never connected" and "cut off"; aiohttp's error has it.
        cause: BaseException = error
        while not isinstance(cause, aiohttp.ClientError) and cause.__cause__:
            cause = cause.__cause__
        name = type(cause).__name__
        if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            raise RetryLater(f"{platform} can't be reached ({name}).") from None
        raise RetryLater(f"{platform} gave no usable answer ({name}).", uncertain=True) from None
    finally:
        _calling.reset(token)


def passing_fault(reason: str, status: int, *, after: float | None = None) -> RetryLater:
    """A gateway that gave up may have passed the request on first."""
    return RetryLater(reason, after=after, uncertain=status in (502, 504))


def redact(text: object, *secrets: str) -> str:
    """A platform's explanation, fit for a log: some quote the token that they refuse."""
    said = str(text)
    for secret in secrets:
        said = said.replace(secret, "[secret]")
    return said[:300]


async def download(
    session: aiohttp.ClientSession,
    url: str,
    limit: int,
    *,
    trusted: Callable[[URL], bool],
    headers: Mapping[str, str] | None = None,
    forward: bool = True,
) -> bytes:
    """Fetch a file. Nothing is asked of a host that isn't `trusted`, even after a redirect.

    Without `forward`, the `headers` go with the first request alone.
    """
    with api_call("The file's host"):
        target = URL(url)
        for _ in range(_REDIRECTS):
            if not trusted(target):
                raise Undeliverable(f"The file is on {target.host}, which is not the platform's.")
            async with session.get(target, headers=headers, allow_redirects=False) as response:
                if response.status == 200:
                    return await read_at_most(response, limit)
                reason = f"The download was answered with HTTP {response.status}."
                if response.status == 429 or response.status >= 500:
                    raise RetryLater(reason)
                if response.status >= 400 or "location" not in response.headers:
                    raise Undeliverable(reason)
                target = target.join(URL(response.headers["location"]))
                headers = headers if forward else None
        raise Undeliverable("The download was redirected too often.")


async def read_at_most(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body of a response. Raises TooLarge as soon as it has more than `limit` bytes."""
    check_size(response.content_length, limit)
    chunks, size = [], 0
    async for chunk in response.content.iter_any():
        size += len(chunk)
        check_size(size, limit)
        chunks.append(chunk)
    return b"".join(chunks)


def check_size(size: int | None, limit: int) -> None:
    """Raise TooLarge if `size` is known and over `limit`."""
    if size and size > limit:
        raise TooLarge("The file is over the size limit.")
