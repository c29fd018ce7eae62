"""The turn lane: take a conversation's oldest work, deal with it, commit."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import assert_never

from channels_core import telemetry
from channels_core.agents import Agent
from channels_core.errors import ConfigError, StoreUnavailable
from channels_core.events import Finished
from channels_core.history import BY_STAFF, Entry
from channels_core.messages import Actor, Echo, Message, Receipt
from channels_core.runtime import actors, answers, approvals, reading
from channels_core.runtime.app import App
from channels_core.runtime.background import Background
from channels_core.runtime.channel_outlet import ChannelOutlet
from channels_core.runtime.dialogue import Dialogue, Stop
from channels_core.runtime.exchange import Exchange
from channels_core.runtime.intake import command_in
from channels_core.runtime.journal import Journal, interrupted
from channels_core.runtime.lane import Lane
from channels_core.runtime.outlet import Outlet
from channels_core.runtime.refusals import failed_late
from channels_core.runtime.stream_outlet import StreamOutlet
from channels_core.runtime.turn import AgentTurn
from channels_core.store import inbox, jobs, nap, runs
from channels_core.store.inbox import Backlog, Decided, Handover, Request, Waiting

logger = logging.getLogger(__name__)

MOST_CRASHES = jobs.SUSPECT + 3


class Turns:
    def __init__(self, app: App, agent: Agent, sends: Lane, background: Background) -> None:
        self._app, self._agent, self._sends, self._background = app, agent, sends, background
        self._stops: dict[str, Stop] = {}
        self._suspects, self._isolated = asyncio.Semaphore(16), asyncio.Semaphore(1)

    async def take(self, lease: jobs.Lease) -> None:
        if lease.crashes < jobs.SUSPECT:
            await self._take(lease)
            return
        # A crash takes every running turn with it. Suspects run a few at a time, and then alone,
        # so that only the culprit goes on collecting crashes.
        async with self._suspects if lease.crashes == jobs.SUSPECT else self._isolated:
            await self._app.db.insist(lambda tx: jobs.suspect(tx, lease))
            await self._take(lease)

    async def watch_for_stops(self) -> None:
        with self._app.db.listen("stop") as news:
            while True:
                await nap(news, 1)
                with suppress(StoreUnavailable):
                    stopped = await inbox.stopped(self._app.db) if self._stops else ()
                    for conversation, id in stopped:
                        if stop := self._stops.get(conversation):
                            stop.interrupt(id)

    async def _take(self, lease: jobs.Lease) -> None:
        app, started = self._app, time.monotonic()
        stop = self._stops[lease.conversation] = Stop()
        try:
            if (backlog := await inbox.backlog(app.db, lease.conversation)) is None:
                await app.db.insist(lambda tx: jobs.release(tx, lease))
                return
            taken = _next_work(app, backlog)
            with telemetry.span("turn", taken[0].trace, conversation=lease.conversation):
                x, turn = await self._handle(lease, backlog, taken, stop)
        finally:
            if self._stops.get(lease.conversation) is stop:
                del self._stops[lease.conversation]
        status = {"channel": x.via, "status": x.finished.status}
        telemetry.turns.record(time.monotonic() - started, status)
        for alert in x.alerts:
            await app.alert(alert)
        if turn:
            await app.notify(app.hooks.after_turn, turn)

    async def _handle(
        self, lease: jobs.Lease, backlog: Backlog, taken: list[Waiting], stop: Stop
    ) -> tuple[Exchange, AgentTurn | None]:
        x = await self._open(lease, backlog, taken)
        reason = f"It crashed its process {lease.crashes} times."
        if lease.crashes < MOST_CRASHES:
            try:
                turn = await self._dispatch(x, stop)
                await self._commit(x)
                return x, turn
            except (jobs.LeaseLost, StoreUnavailable):
                raise
            except Exception as error:
                logger.exception("Setting work aside in conversation %s", lease.conversation)
                reason = f"Handling it raised {type(error).__name__}; the log has the details."
                if isinstance(x.outlet, StreamOutlet):
                    await x.outlet.drain()
                x = await self._open(lease, backlog, taken)
        x.set_aside, x.finished = reason, Finished("failed", x.outlet.texts("failed"))
        if x.messages or x.request:
            await x.outlet.say("failed")
        await self._commit(x)
        return x, None

    async def _dispatch(self, x: Exchange, stop: Stop) -> AgentTurn | None:
        app = self._app
        match work := x.taken[0].work:
            case Message() if x.via not in app.channels:
                raise ConfigError(f"This worker has no channel named {x.via}.")
            case Message() | Request():
                actor = x.actor if x.request else await actors.identify(app, x.actor, x.messages[0])
                x.actor = actor or x.actor
                x.outlet.texts = app.languages[x.actor.language]
                dialogue = Dialogue(x, self._agent, stop, self._background)
                await (dialogue.respond() if actor else dialogue.turn_away())
                return dialogue.turn
            case Decided():
                await approvals.conclude(x, work.proposal)
            case Receipt():
                x.alerts += await failed_late(app, x.conversation, work)
            case Echo():
                x.outlet.entries.append(Entry("staff", work.text, BY_STAFF))
            case Handover() if app.hooks.on_handoff:
                handover = replace(work, attachments=await reading.fetch(x, work.attachments))
                for hook in app.hooks.on_handoff:
                    await app.call_hook(hook, handover)
            case Handover():
                logger.warning("Conversation %s waits for staff", work.conversation)
            case _:
                assert_never(work)
        return None

    async def _open(self, lease: jobs.Lease, backlog: Backlog, taken: list[Waiting]) -> Exchange:
        app, conversation, work = self._app, backlog.conversation, taken[0].work
        actor = Actor(conversation.person, language=conversation.language)
        if isinstance(work, Message):
            actor = actors.default_actor(conversation, work)
        texts = app.languages[actor.language]
        if isinstance(work, Request):
            actor, stored = work.actor, await runs.length(app.db, work.run)
            outlet: Outlet = StreamOutlet(app.db, lease, work, texts, stored)
        elif conversation.chat and (channel := app.channels.get(conversation.chat.channel)):
            outlet = ChannelOutlet(app, channel, texts)
        else:
            outlet = Outlet(texts)
        return Exchange(
            app=app,
            lease=lease,
            conversation=conversation,
            taken=taken,
            more=len(backlog.waiting) > len(taken),
            journal=Journal(app.db, lease, taken, backlog.journal),
            actor=actor,
            outlet=outlet,
        )

    async def _commit(self, x: Exchange) -> None:
        if sending := await x.commit(take_send=self._sends.accepts):
            self._sends.start(sending)


def _next_work(app: App, backlog: Backlog) -> list[Waiting]:
    """One person's run of ordinary messages is one turn. Anything else is handled alone."""
    if resumed := interrupted(backlog):
        return resumed
    first = backlog.waiting[0]

    def joins(each: Waiting) -> bool:
        if not isinstance(message := each.work, Message) or each.author != first.author:
            return False
        verdict = answers.typed_verdict(message.text, app.languages[backlog.conversation.language])
        return not (message.tap or verdict or command_in(app, message))

    return list(takewhile(joins, backlog.waiting[: inbox.BURST_MESSAGES])) or [first]
