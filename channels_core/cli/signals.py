"""Ending a command in good order when it is told to stop."""

import asyncio
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def caught(*signals: signal.Signals) -> Iterator[asyncio.Event]:
    """Within the block these set the event. After it, they do what they did before."""
    event, loop = asyncio.Event(), asyncio.get_running_loop()
    with ExitStack() as stack:
        for each in signals:
            before = signal.signal(each, lambda *_: loop.call_soon_threadsafe(event.set))
            stack.callback(signal.signal, each, before)
        yield event
