"""What the Cloud API's error codes mean for a delivery."""

from channels_core.channel import passing_fault
from channels_core.errors import (
    AccountError,
    Blocked,
    DeliveryError,
    OptedOut,
    Undeliverable,
    WindowClosed,
)

WINDOW_CLOSED = 131047
OPTED_OUT = 131050
_PAIR_RATE = 131056
_THROTTLED = {4, 17, 32, 613, 80007, 130429, _PAIR_RATE}
_PASSING = {*_THROTTLED, 1, 2, 131000, 131016, 131057, 133004, 2494100}
_FORBIDDEN = {0, 3, 10, 190, *range(200, 300), 131005}
_ACCOUNT = {*_FORBIDDEN, 368, 131031, 131037, 131042, 131045, 131048, 133010}
_UNREACHABLE = {131021, 131026}
_NOT_LISTED = 131030
_UNKNOWN_OBJECT = (100, 33)


class NotListed(Blocked):
    """A test number may write only to the numbers on its list, in the form that they have there."""


def classify(code: int, subcode: int | None, status: int, explanation: str) -> DeliveryError:
    """The code decides. The HTTP status counts only where the code says nothing."""
    reason = f"WhatsApp answered {code}: {explanation}"
    if code == WINDOW_CLOSED:
        return WindowClosed(reason)
    if code == OPTED_OUT:
        return OptedOut(reason)
    if code == _NOT_LISTED:
        return NotListed(reason)
    if code in _UNREACHABLE:
        return Blocked(reason)
    if code in _ACCOUNT or (code, subcode) == _UNKNOWN_OBJECT or code in (401, 403, 404):
        return AccountError(reason)
    if code in _PASSING or status in (408, 429) or status >= 500:
        return passing_fault(reason, status, after=6 if code == _PAIR_RATE else None)
    return Undeliverable(reason)
