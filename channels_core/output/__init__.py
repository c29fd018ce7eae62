"""Where an answer goes: one interface, with a channel's and a stream's implementation."""

from channels_core.output.channel import PICK, ChannelOutput, has_templates, knock, picked
from channels_core.output.output import VERDICT, Output
from channels_core.output.presence import Streamed
from channels_core.output.stream import Followed, StreamOutput
from channels_core.output.writer import Writer

__all__ = [
    "PICK",
    "VERDICT",
    "ChannelOutput",
    "Followed",
    "Output",
    "StreamOutput",
    "Streamed",
    "Writer",
    "has_templates",
    "knock",
    "picked",
]
