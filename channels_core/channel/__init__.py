"""The seam between core and a platform."""

from channels_core.channel.limits import Choice, Limits, Rate
from channels_core.channel.protocol import (
    Accepted,
    Channel,
    Downloads,
    Drafts,
    Handshakes,
    Polls,
    Reopens,
    Reply,
    Taps,
    Types,
    Webhook,
)

__all__ = [
    "Accepted",
    "Channel",
    "Choice",
    "Downloads",
    "Drafts",
    "Handshakes",
    "Limits",
    "Polls",
    "Rate",
    "Reopens",
    "Reply",
    "Taps",
    "Types",
    "Webhook",
]
