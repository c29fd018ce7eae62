"""Reading a request's body, up to a limit."""

from fastapi import Request
from starlette.requests import ClientDisconnect

from channels_core.errors import BadPayload, TooLarge


async def read_body(request: Request, limit: int) -> bytes:
    too_large = TooLarge(f"The body is over {limit} bytes.")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared[:20]) > limit:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large
    except ClientDisconnect:
        raise BadPayload("The body was cut off.") from None
    return bytes(body)
