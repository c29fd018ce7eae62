"""An actor for visitors who don't log in."""

import hashlib
import re
import secrets

from fastapi import Request, Response

from channels_core.messages import Actor

COOKIE = "agent_channels"
_YEAR = 365 * 24 * 3600


async def anonymous_browser(request: Request, response: Response) -> Actor:
    """One identity for each browser, kept in a cookie that scripts and other sites can't use."""
    token = request.cookies.get(COOKIE, "")
    if not re.fullmatch("[0-9a-f]{64}", token):
        token = secrets.token_hex(32)
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token, max_age=_YEAR, httponly=True, samesite="lax", secure=secure)
    language = re.match(r"[A-Za-z]{2,3}(-\w{2,8})?\b", request.headers.get("accept-language", ""))
    # Ids are stored and passed to tools, so the id must not reveal the cookie.
    id = hashlib.sha256(token.encode()).hexdigest()[:32]
    return Actor(f"browser:{id}", language=language[0] if language else None)
