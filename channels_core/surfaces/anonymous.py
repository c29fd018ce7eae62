"""An actor for visitors who don't log in."""

import hashlib
import ipaddress
import re
import secrets

from fastapi import Request, Response

from channels_core.messages import Actor

COOKIE = "agent_channels"
_TOKEN = re.compile("[0-9a-f]{64}")
_PREFIX = "browser:"
_YEAR = 365 * 24 * 3600


def is_anonymous(actor: Actor) -> bool:
    """Whether `anonymous_browser` made it."""
    return actor.id.startswith(_PREFIX)


def address_of(request: Request, actor: Actor) -> str | None:
    """Where an anonymous visitor is, since a new cookie costs nothing. None for anyone else."""
    if not (is_anonymous(actor) and request.client):
        return None
    try:
        address = ipaddress.IPv6Address(request.client.host)
    except ValueError:
        return request.client.host
    # One subscriber has a whole network of IPv6 addresses.
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


async def anonymous_browser(request: Request, response: Response) -> Actor:
    """An `actor` dependency that admits every visitor, and gives each browser an id of its own.

    The id is kept in a cookie that scripts and other sites can't use. A page on another site gets
    no such cookie, so it sends a token of its own in a header.
    """
    if not _TOKEN.fullmatch(token := request.headers.get("agent-visitor", "")):
        token = _cookie(request, response)
    language = re.match(r"[A-Za-z]{2,3}(-\w{2,8})?\b", request.headers.get("accept-language", ""))
    # Ids are stored and passed to tools, so the id must not reveal the cookie.
    id = hashlib.sha256(token.encode()).hexdigest()[:32]
    return Actor(_PREFIX + id, language=language[0] if language else None)


def _cookie(request: Request, response: Response) -> str:
    if not _TOKEN.fullmatch(token := request.cookies.get(COOKIE, "")):
        token = secrets.token_hex(32)
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token, max_age=_YEAR, httponly=True, samesite="lax", secure=secure)
    return token
