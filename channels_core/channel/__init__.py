"""The seam between core and a platform, and what every channel would otherwise write again."""

from channels_core.channel.base import ApiChannel
from channels_core.channel.compose import Outgoing, compose, verbatim
from channels_core.channel.http import (
    api_call,
    check_size,
    download,
    http_session,
    hush,
    passing_fault,
    read_at_most,
    redact,
)
from channels_core.channel.limits import Choice, Limits, Rate
from channels_core.channel.protocol import (
    Accepted,
    Channel,
    Diagnoses,
    Downloads,
    Drafts,
    Finding,
    Handshakes,
    Polls,
    Registers,
    Reopens,
    Reply,
    Taps,
    Types,
    Webhook,
)
from channels_core.channel.reading import Ignored, Postponed, read_each, read_json, verify
from channels_core.channel.settings import Setting, setting, token_setting, url_setting

__all__ = [
    "Accepted",
    "ApiChannel",
    "Channel",
    "Choice",
    "Diagnoses",
    "Downloads",
    "Drafts",
    "Finding",
    "Handshakes",
    "Ignored",
    "Limits",
    "Outgoing",
    "Polls",
    "Postponed",
    "Rate",
    "Registers",
    "Reopens",
    "Reply",
    "Setting",
    "Taps",
    "Types",
    "Webhook",
    "api_call",
    "check_size",
    "compose",
    "download",
    "http_session",
    "hush",
    "passing_fault",
    "read_at_most",
    "read_each",
    "read_json",
    "redact",
    "setting",
    "token_setting",
    "url_setting",
    "verbatim",
    "verify",
]
