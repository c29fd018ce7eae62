"""`useChat` sends every file of the chat with each request. The old ones go as they come in."""

import re

from fastapi import Request
from starlette.types import Message

NEWEST = 8 * 2**20
"""The bytes at the end of a body, where the new message is, that are kept whole."""
LARGEST = NEWEST + 2 * 2**20
LARGEST_SENT = 256 * 2**20
LEFT_OUT = "!"
"""In place of a file's data. It is not base64."""

_FILE = re.compile(rb'("url": ?"data:[^",]{0,300},)[^"\\]+')
_OVERLAP = 400


def without_old_files(request: Request) -> Request:
    """The request, with no data in the `data:` URLs that begin before its newest bytes."""
    declared = request.headers.get("content-length", "")
    old, held = int(declared[:20]) - NEWEST if declared.isdecimal() else 0, b""
    if not 0 < old <= LARGEST_SENT - NEWEST:
        return request

    async def receive() -> Message:
        nonlocal old, held
        message = await request.receive()
        if old <= 0 or not (body := message.get("body")):
            return message
        # What is held back ends in the start of any URL that goes on, which then matches again.
        kept = _FILE.sub(rb"\1" + LEFT_OUT.encode(), held + body[:old]) + body[old:]
        old -= len(body)
        kept, held = (kept[:-_OVERLAP], kept[-_OVERLAP:]) if old > 0 else (kept, b"")
        return {**message, "body": kept}

    headers = [each for each in request.scope["headers"] if each[0] != b"content-length"]
    return Request({**request.scope, "headers": headers}, receive)
