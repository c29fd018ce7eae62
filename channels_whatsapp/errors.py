"""What the Cloud API's error codes mean for a delivery."""

from channels_core.channel import passing_fault
from channels_core.errors import (
    AccountError,
    Blocked,
    DeliveryError,
    OptedOut,
    WindowClosed,
)

WINDOW_CLOSED = 131047
OPTED_OUT = 131050
_PAIR_RATE = 131056
_PASSING = {80007, 130429, _PAIR_RATE, 131000, 131016, 131057, 133004, 2494100}
_ACCOUNT = {131005, 131031, 131037, 131042, 131045, 131048, 133010}
_UNREACHABLE = {131021, 131026}
_NOT_LISTED = 131030


class NotListed(Blocked):
    """A test number may write only to the numbers on its list, in the form that they have there."""


def classify(code: int, status: int, reason: str) -> DeliveryError | None:
    """None for a code that is not WhatsApp's own."""
    if code == WINDOW_CLOSED:
        return WindowClosed(reason)
    if code == OPTED_OUT:
        return OptedOut(reason)
    if code == _NOT_LISTED:
        return NotListed(reason)
    if code in _UNREACHABLE:
        return Blocked(reason)
    if code in _ACCOUNT:
        return AccountError(reason)
    if code in _PASSING:
        return passing_fault(reason, status, after=6 if code == _PAIR_RATE else None)
    return None
