"""The browser's modules and styles, served from the package."""

import gzip
import hashlib
import re
from functools import cache
from pathlib import Path

from fastapi import HTTPException, Request, Response

from channels_core.views import stylesheet

STATIC = Path(__file__).with_name("static")
_JSDOC = re.compile(rb"^ */\*\*.*?\*/", re.MULTILINE | re.DOTALL)


def asset(request: Request, name: str) -> Response:
    """A file under `static`. A browser keeps it, and asks each time whether it has changed."""
    if name not in _names():
        raise HTTPException(404, "There is no such file.")
    plain, packed, tag = _contents(name)
    headers = {"etag": tag, "cache-control": "no-cache", "vary": "accept-encoding"}
    kind = {".css": "text/css", ".svg": "image/svg+xml"}.get(name[-4:], "text/javascript")
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("accept-encoding", ""):
        return Response(packed, media_type=kind, headers=headers | {"content-encoding": "gzip"})
    return Response(plain, media_type=kind, headers=headers)


def joined(*names: str) -> str:
    """These files as one text, for a page that must hold all that it needs."""
    return "".join(_contents(name)[0].decode() for name in names)


@cache
def _names() -> set[str]:
    return {path.relative_to(STATIC).as_posix() for path in STATIC.rglob("*.*")}


@cache
def _contents(name: str) -> tuple[bytes, bytes, str]:
    plain = (STATIC / name).read_bytes()
    if name.endswith(".js"):  # Visitors need no types. Each line keeps its number.
        plain = _JSDOC.sub(lambda found: b"\n" * found[0].count(b"\n"), plain)
    if name == "client/chat.css":
        plain = stylesheet().encode() + plain
    return plain, gzip.compress(plain), f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'
