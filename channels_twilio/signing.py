"""Twilio signs the address that it called, and the form's fields."""

import hmac
from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import urlsplit

from channels_core.channel import Webhook, verify
from channels_core.errors import Unverified


def signature(token: str, url: str, fields: Iterable[tuple[str, str]]) -> str:
    """The value of X-Twilio-Signature."""
    signed = url + "".join(name + value for name, value in sorted(set(fields)))
    return b64encode(hmac.digest(token.encode(), signed.encode(), "sha1")).decode()


def check(request: Webhook, token: str, url: str) -> None:
    """Raises Unverified. Twilio may sign the address with its port or without."""
    given, fields, parts = (
        request.headers.get("x-twilio-signature"),
        request.fields(),
        urlsplit(url),
    )
    host = parts.netloc.removesuffix(f":{parts.port}")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    for netloc in (host, f"{host}:{port}"):
        with suppress(Unverified):
            return verify(given, signature(token, parts._replace(netloc=netloc).geturl(), fields))
    raise Unverified("The signature doesn't match TWILIO_AUTH_TOKEN and TWILIO_WEBHOOK_URL.")
