"""Which errors mean that a model can't answer now, and may later."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from channels_core.errors import ChannelsError, ModelUnavailable

_KEY = "The model's provider refused the key"
_BILL = "The model's account is out of credit"
_RATE = "The model's rate limit was reached"
_LOAD = "The model is overloaded"
_FAULT = "The model's server failed"
_TIME = "The model took too long"
_LINK = "The connection to the model failed"

_STATUSES = {401: _KEY, 402: _BILL, 403: _KEY, 408: _TIME, 429: _RATE, 529: _LOAD}

# By name, so that no library is imported. None is for errors that waiting won't mend.
_CLASSES = {
    "ModelAuthenticationError": _KEY,
    "ModelQuotaExceededError": _BILL,
    "ModelRateLimitError": _RATE,
    "ModelOverloadedError": _LOAD,
    "ModelUnavailableError": _FAULT,
    "ModelServerError": _FAULT,
    "ModelEmptyResponseError": _FAULT,
    "ModelTimeoutError": _TIME,
    "ModelRequestTimeout": _TIME,
    "ModelConnectionError": _LINK,
    "ModelRequestRejectedError": None,
    "APITimeoutError": _TIME,
    "APIConnectionError": _LINK,
}
_LIBRARIES = ("pydantic_ai", "openai", "anthropic", "groq", "google.genai")

# For errors that have no status of their own, as inside a stream that began with 200.
_WORDS = {
    r"overloaded": _LOAD,
    r"rate.limit": _RATE,
    r"insufficient_quota|billing_error|credit balance is too low": _BILL,
    r"\b(api|server)_error\b|\bstatus_code: 5\d\d": _FAULT,
}


def outage(error: BaseException) -> ModelUnavailable | None:
    """The outage that `error` stands for, or None if waiting wouldn't help.

    It knows pydantic-ai's errors and those of the OpenAI, Anthropic, Groq and Google clients, as
    the cause of another error too. A group, as from a FallbackModel, is one if every member is.
    """
    if isinstance(error, ChannelsError):
        return error if isinstance(error, ModelUnavailable) else None
    if isinstance(error, BaseExceptionGroup):
        found = [each for member in error.exceptions if (each := outage(member))]
        whole = len(found) == len(error.exceptions)
        return min(found, key=lambda each: each.after or 0) if whole else None
    names = [cls.__name__ for cls in type(error).__mro__ if cls.__module__.startswith(_LIBRARIES)]
    if "ModelAPIError" in names or "APIError" in names:
        return _of_library(error, names)
    cause = error.__cause__
    return outage(cause) if cause and cause is not error else None


@contextmanager
def raising_outages() -> Iterator[None]:
    """Raises ModelUnavailable in place of an outage, whose own text may quote a key or a prompt."""
    try:
        yield
    except Exception as error:
        if found := outage(error):
            raise found from None
        raise


def of_status(status: int, headers: Mapping[str, str]) -> ModelUnavailable | None:
    """The outage that an HTTP response stands for."""
    reason = _STATUSES.get(status, _FAULT if status >= 500 else None)
    return _unavailable(reason, status, _retry_after(headers))


def of_words(report: object) -> ModelUnavailable | None:
    """The outage that the text of an error tells of."""
    text = str(report).lower()
    return _unavailable(
        next((why for words, why in _WORDS.items() if re.search(words, text)), None)
    )


def _of_library(error: Any, names: list[str]) -> ModelUnavailable | None:
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    status = status if isinstance(status, int) else None
    if known := next((name for name in names if name in _CLASSES), None):
        return _unavailable(_CLASSES[known], status, getattr(error, "retry_after", None))
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    if status and (found := of_status(status, headers)):
        return found
    found = of_words(getattr(error, "body", None))
    # Anthropic answers an unpaid bill with 400. Any other 400 may merely quote the request.
    return found if status in (None, 200) or str(found).startswith(_BILL) else None


def _unavailable(
    reason: str | None, status: int | None = None, after: float | None = None
) -> ModelUnavailable | None:
    if reason is None:
        return None
    return ModelUnavailable(f"{reason} (HTTP {status})." if status else f"{reason}.", after=after)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    seconds = headers.get("retry-after", "")
    return float(seconds) if seconds.isdecimal() else None
