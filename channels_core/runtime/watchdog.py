"""A thread that stands in for an event loop which the app's code has blocked.

It keeps the leases, so that no other worker runs the same turns again, and finds the line at fault.
"""

import asyncio
import logging
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from channels_core.calling import call
from channels_core.runtime import lane
from channels_core.runtime.runtime import Alert, Lanes, Runtime
from channels_core.store import jobs, open_database

logger = logging.getLogger(__name__)

_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


@contextmanager
def watching(runtime: Runtime, lanes: Lanes) -> Iterator[None]:
    """Watch the running loop, during the block."""
    watchdog = _Watchdog(runtime, lanes)
    threading.Thread(target=watchdog.run, name="agent-channels-watchdog", daemon=True).start()
    try:
        yield
    finally:
        watchdog.ended.set()


class _Watchdog:
    def __init__(self, runtime: Runtime, lanes: Lanes) -> None:
        self._runtime, self._lanes = runtime, lanes
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self.ended = threading.Event()

    def run(self) -> None:
        while not self.ended.wait(lane.RENEW_SECONDS / 2):
            answered, asked_at = threading.Event(), time.monotonic()
            try:
                self._loop.call_soon_threadsafe(answered.set)
            except RuntimeError:  # The loop has closed.
                return
            if not answered.wait(lane.RENEW_SECONDS) and self._loop.is_running():
                self._stand_in(answered, asked_at)

    def _stand_in(self, answered: threading.Event, asked_at: float) -> None:
        culprit = self._culprit()
        try:
            asyncio.run(self._keep_leases(answered, asked_at))
        except Exception as error:
            logger.warning("Could not keep the leases of a blocked worker: %s", error)
        if not answered.is_set():
            logger.error("The event loop is blocked, in %s. Its work is given up.", culprit)
        answered.wait()
        if (seconds := time.monotonic() - asked_at) > jobs.LEASE_SECONDS / 2:
            reason = (
                f"Every chat stood still for {seconds:.0f} seconds, in {culprit}. Make a function "
                "that blocks a plain `def`, which runs in a thread."
            )
            alert = Alert("blocked_loop", "", reason)
            self._loop.call_soon_threadsafe(self._runtime.alert_soon, alert)

    async def _keep_leases(self, answered: threading.Event, since: float) -> None:
        config, lanes = self._runtime.config, self._lanes
        leases = [*lanes.turns.active.copy().values(), *lanes.sends.active.copy().values()]
        db = open_database(config.database)
        db.skew = self._runtime.db.skew
        async with db.connect():
            while not answered.is_set() and time.monotonic() < since + config.bounds.turn_seconds:
                await db.insist(lambda tx: jobs.renew(tx, leases))
                await call(answered.wait, lane.RENEW_SECONDS)

    def _culprit(self) -> str:
        """The innermost line of the app's own code, or failing that of any."""
        stack = traceback.extract_stack(sys._current_frames()[self._thread])
        own = [each for each in stack if not each.filename.startswith(_LIBRARIES)]
        frame = (own or stack)[-1]
        return f"{frame.name} ({Path(frame.filename).name}, line {frame.lineno})"
