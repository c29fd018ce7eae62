"""Reading a webhook: what every `receive` does around its platform's own shapes."""

import hmac
import logging
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import ValidationError
from pydantic_core import from_json

from channels_core.errors import BadPayload, Unverified, WebhookError

T = TypeVar("T")
log = logging.getLogger("channels_core.channel")

MOST_FIELDS = 1000

_HIGH, _LOW = rb"[dD][89abAB][0-9a-fA-F]{2}", rb"[dD][c-fC-F][0-9a-fA-F]{2}"
_UNSTORABLE = re.compile(rb"\\u(?:0000|%b(?!\\u%b)|(?<!\\u%b\\u)%b)" % (_HIGH, _LOW, _HIGH, _LOW))


class Postponed(WebhookError):
    """The body can't be read without the platform's help, which failed. It should come again."""

    status = 503


class Ignored(Exception):
    """Raised while reading an item that needs no event. The message names its kind."""


def verify(given: str | None, expected: str) -> None:
    """Compare a secret or a signature in constant time, or raise Unverified."""
    ours, theirs = (each.encode(errors="backslashreplace") for each in (expected, given or ""))
    if not (ours and hmac.compare_digest(ours, theirs)):
        raise Unverified("The secret or signature is missing or wrong.")


def read_json(body: bytes) -> dict[str, Any]:
    """A JSON object at most 200 deep. NUL and lone surrogates, which no store takes, become �."""
    try:
        try:
            value = from_json(_storable(body) if rb"\u0000" in body else body, allow_inf_nan=False)
        except ValueError:
            value = from_json(_storable(body), allow_inf_nan=False)
    except ValueError:
        raise BadPayload("The body is not JSON, or is nested too deeply.") from None
    if not isinstance(value, dict):
        raise BadPayload("The body is not a JSON object.")
    return value


def read_form(body: bytes) -> list[tuple[str, str]]:
    """The fields of a URL-encoded form."""
    try:
        return parse_qsl(body.decode(), keep_blank_values=True, max_num_fields=MOST_FIELDS)
    except ValueError:
        raise BadPayload(f"The body is not a form of at most {MOST_FIELDS} fields.") from None


def _storable(body: bytes) -> bytes:
    # Once escaped backslashes are spelt another way, every backslash left starts an escape.
    return _UNSTORABLE.sub(rb"\\ufffd", body.replace(rb"\\", rb"\u005c"))


def read_each(channel: str, items: object, read: Callable[[Any], Iterable[T]]) -> list[T]:
    """All that `read` finds in a list. An item that it ignores or fails on costs a log line."""
    if not isinstance(items, list):
        if items is not None:
            log.warning("%s: skipped a malformed list", channel)
        return []
    found: list[T] = []
    for item in items:
        try:
            found += read(item)
        except Ignored as kind:
            log.info("%s: ignored %.80r", channel, str(kind))
        except Exception as error:
            log.warning("%s: skipped a malformed item (%.200s)", channel, _cause(error))
    return found


def _cause(error: Exception) -> str:
    """Where it went wrong, without the values, which are the person's words."""
    if isinstance(error, ValidationError):
        return ", ".join(f"{each['loc']}: {each['type']}" for each in error.errors())
    return type(error).__name__
