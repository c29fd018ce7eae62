import struct
from contextlib import AsyncExitStack

import pytest

from channels_core.testing.contract import Line
from channels_core.testing.server import serve


@pytest.fixture
async def connect():
    """Connect a channel to its simulator, or to an app that `front` puts before the simulator."""
    async with AsyncExitStack() as stack:

        async def connect(channel, *, front=lambda sim: sim, **options):
            sim = channel.simulator()
            channel = sim.channel_at(await stack.enter_async_context(serve(front(sim))), **options)
            await stack.enter_async_context(channel.connect())
            return Line(channel, sim)

        yield connect


@pytest.fixture
def png():
    """The head of a PNG, which is all that decides how it is sent."""

    def png(width=800, height=600, colour=2):
        header = struct.pack(">I4sIIBB", 13, b"IHDR", width, height, 8, colour)
        return b"\x89PNG\r\n\x1a\n" + header

    return png
