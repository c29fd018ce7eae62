"""Moves timers into their conversations' inboxes: each at its time, and campaigns at their pace."""

import asyncio
import math
import random
from collections.abc import Callable
from contextlib import suppress

from channels_core.channel import Rate
from channels_core.errors import ConfigError, StoreUnavailable
from channels_core.runtime.runtime import Runtime
from channels_core.store import Reader, Session, campaigns, conversations, nap, paces, timers

TICK_SECONDS = 0.05
POLL_SECONDS = 0.5
"""Only a backstop: a new timer wakes the clock, and so does the time of the next."""
BATCH = 16
"""Of timers, and of each line, in a tick. Thousands at once would queue up ahead of replies."""
UNDER_WAY = 64
"""The most recipients of a line that are being sent to, so that an outage holds the rest back."""
SHARE = 0.75
"""Of an account's rate, the most that its campaigns take."""
AHEAD = 20
"""The most of an account's slots that a campaign takes ahead of time. A platform that queues
messages itself puts a reply behind those."""


async def run(runtime: Runtime) -> None:
    """Until cancelled."""
    with runtime.db.listen(timers.TOPIC) as news:
        while True:
            wait = POLL_SECONDS
            with suppress(StoreUnavailable):
                wait = await _tick(runtime)
            await asyncio.sleep(TICK_SECONDS * (wait <= 0))
            await nap(news, max(wait, 0))


async def has_work(db: Reader, serves: Callable[[str], bool]) -> bool:
    """Whether a timer is due, or a campaign of these queues can move on."""
    if await timers.due(db, 1):
        return True
    for line, _, _, conversation in await campaigns.lines(db):
        known = await conversations.get(db, conversation)
        if known and serves(known.queue) and await campaigns.can_move(db, line, UNDER_WAY):
            return True
    return False


async def _tick(runtime: Runtime) -> float:
    """Returns how long nothing needs doing."""
    db = runtime.db
    if (wait := await timers.next_in(db)) is not None and wait <= 0:
        found = await timers.due(db, BATCH)
        async with db.transaction() as tx:
            await timers.enqueue(tx, found)
    lines = list(await campaigns.lines(db))
    random.shuffle(lines)  # Those of one account share its pace.
    moving = [await _advance(runtime, *line) for line in lines]
    return 0 if any(moving) else min(POLL_SECONDS if wait is None else wait, POLL_SECONDS)


async def _advance(
    runtime: Runtime, line: str, campaign: int, cancelled: bool, conversation: str
) -> bool:
    """Begin with the next in a line. Returns whether this bot has more to do there soon."""
    db, account, rate = runtime.db, "", None
    if known := await conversations.get(db, conversation):
        if not runtime.queues.serves(known.queue):
            return False
        try:
            channel = await runtime.accounts.of(known.chat)
        except ConfigError:  # Another worker may have the key that this one lacks.
            return False
        if channel and known.chat:
            account, rate = paces.account_of(known.chat), channel.limits.account_rate
    async with db.transaction() as tx:
        under_way = await campaigns.under_way(tx, line, campaign)
        if cancelled:
            return await campaigns.clear(tx, line)
        found = await campaigns.first(tx, line, max(min(BATCH, UNDER_WAY - under_way), 0))
        count = await _take_slots(tx, account, rate, len(found)) if rate else len(found)
        await timers.enqueue(tx, found[:count])
    return bool(found or under_way)


async def _take_slots(tx: Session, account: str, rate: Rate, wanted: int) -> int:
    """Half of the account's burst is always left to replies, which therefore never wait."""
    if await paces.busy_for(tx, account) > rate.interval * min(rate.burst / 2, AHEAD):
        return 0
    key, interval = f"campaigns {account}", rate.interval / SHARE
    ahead = 2 * TICK_SECONDS - await paces.busy_for(tx, key)
    if count := min(wanted, max(math.ceil(ahead / interval), 0)):
        await paces.reserve(tx, key, Rate(count * interval, 1))
    return count
