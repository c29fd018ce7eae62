"""Fetching the picture of an `Image`, from the hosts that the app lists and from no other."""

import asyncio
import io
import re
from collections.abc import Iterable

from yarl import URL

from channels_core.agents.unpack import as_jpeg
from channels_core.calling import compute
from channels_core.channel.http import download, http_session
from channels_core.errors import ConfigError
from channels_core.messages import File

LARGEST = 10 * 2**20
SECONDS = 10

_SHOWN_BYTES, _SHOWN_SIDE = 5_000_000, 4096
"""What every platform shows as a photo, if it is a JPEG or a plain PNG."""
_MOST_PIXELS = 50_000_000


class Photos:
    """`Bot(image_hosts=…)`. A bare host means HTTPS on its usual port."""

    def __init__(self, hosts: Iterable[str]) -> None:
        self._origins = {_listed(each) for each in ([hosts] if isinstance(hosts, str) else hosts)}

    async def fetch(self, url: str) -> File | None:
        """None, and no request, for an address that isn't listed. Raises if it can't be had."""
        if not self._lists(URL(url)):
            return None
        async with asyncio.timeout(SECONDS), http_session(url) as session:
            data = await download(session, url, LARGEST, trusted=self._lists)
        return await compute(_photo, data)

    def _lists(self, url: URL) -> bool:
        return url.user is None and (url.scheme, url.raw_host, url.port) in self._origins


def _listed(host: str) -> tuple[str, str | None, int | None]:
    if not re.fullmatch(r"(https?://)?[\w.-]+(:\d{1,5})?/?", host):
        raise ConfigError(f'image_hosts takes hosts, such as "cdn.example.com", and not {host!r}.')
    url = URL(host if "://" in host else f"https://{host}")
    return url.scheme, url.raw_host, url.port


def _photo(data: bytes) -> File:
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP", "GIF", "AVIF"]) as image:
        if image.width * image.height > _MOST_PIXELS:
            raise ValueError("The picture has too many pixels.")
        small = len(data) <= _SHOWN_BYTES and max(image.size) <= _SHOWN_SIDE
        if small and image.format in ("JPEG", "PNG") and image.mode in ("RGB", "RGBA"):
            return File(data, "photo.png" if image.format == "PNG" else "photo.jpg")
        return File(as_jpeg(image, _SHOWN_SIDE // 2), "photo.jpg")
