"""What Evolution's errors mean for a delivery. It has no codes, so its wording is read."""

import re

from channels_core.errors import AccountError, Blocked, DeliveryError, RetryLater, Undeliverable

# The server reports any trouble with its own link to WhatsApp as a 400.
_OFFLINE = re.compile(
    r"connection (closed|lost|failure)|not connected|rate-overlimit|cannot read", re.I
)
_UNANSWERED = re.compile(r"timed out|timeout", re.I)
_NOT_ON_WHATSAPP = re.compile(r'"exists":\s*false')


def classify(status: int, said: str) -> DeliveryError:
    """The error for an answer with this HTTP status and body."""
    if _NOT_ON_WHATSAPP.search(said):
        return Blocked("Evolution answered that the number is not on WhatsApp.")
    reason = f"Evolution answered {status}: {said}"
    if status in (401, 403, 404) or "LICENSE_REQUIRED" in said:
        return AccountError(reason)
    if _UNANSWERED.search(said) or status in (502, 504):
        return RetryLater(reason, uncertain=True)
    if _OFFLINE.search(said):
        return RetryLater(reason)
    # A picture that can't be decoded is a 500, but no retry would mend it.
    if status in (400, 413, 422) or "Input buffer" in said:
        return Undeliverable(reason)
    return RetryLater(reason)
