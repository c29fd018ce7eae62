"""What a person's message leads to: silence, a decision, a command, or a turn of the agent."""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable
from dataclasses import replace

from channels_core.agents import Agent, Command
from channels_core.calling import call
from channels_core.channel import Taps
from channels_core.errors import AgentError, StoreUnavailable
from channels_core.events import Finished
from channels_core.history import Prompt
from channels_core.runtime import answers, approvals, reading
from channels_core.runtime.app import Alert, feature, notify
from channels_core.runtime.background import Background
from channels_core.runtime.channel_outlet import ChannelOutlet
from channels_core.runtime.exchange import Exchange
from channels_core.runtime.intake import command_in
from channels_core.runtime.presence import Presence
from channels_core.runtime.turn import AgentTurn
from channels_core.store import history, jobs
from channels_core.store.history import Past
from channels_core.store.inbox import Handover

logger = logging.getLogger(__name__)


class Stop:
    """Carries /stop, or a cancelled run, to the turn that it is meant for."""

    def __init__(self) -> None:
        self.ids: set[int] = set()
        self.callback: Callable[[], None] | None = None

    def interrupt(self, id: int) -> None:
        self.ids.add(id)
        if self.callback:
            self.callback()


class Dialogue:
    def __init__(self, x: Exchange, agent: Agent, stop: Stop, background: Background) -> None:
        self._x, self._agent, self._stop, self._background = x, agent, stop, background
        self.turn: AgentTurn | None = None

    async def respond(self, *, admitted: bool) -> None:
        x = self._x
        x.counts = not x.conversation.paused
        if not admitted:
            if x.counts and await self._within_budget():
                await x.outlet.say("not_allowed")
            x.outlet.entries.clear()
            return
        past = await history.recent(x.app.db, x.conversation.id, x.app.bounds.history)
        x.outlet.entries += await reading.describe(x, past.entries)
        if x.conversation.paused:
            x.finished = Finished("paused")
            said = "\n".join(entry.content for entry in x.outlet.entries)
            x.handovers = [Handover(x.conversation.id, x.actor, message=said)]
        elif not isinstance(x.outlet, ChannelOutlet):
            await self._route(past)
        elif await self._within_budget():
            presence = Presence(x.outlet, x.messages[-1], self._background)
            presence.start()
            try:
                await self._route(past)
            finally:
                await presence.stop()

    async def _within_budget(self) -> bool:
        x = self._x
        over = x.conversation.turns - x.app.bounds.turns_per_hour
        if over == 0:
            reason = f"The chat has had {x.conversation.turns} turns within an hour."
            x.alerts.append(Alert("over_budget", x.conversation.id, reason))
            await x.outlet.say("over_budget")
        return over < 0

    async def _route(self, past: Past) -> None:
        x = self._x
        prompt = await answers.open_prompt(x, past)
        command = command_in(x.app, x.messages[0]) if x.messages else None
        if (verdicts := await answers.decisions(x, prompt)) is not None:
            await self._decide(verdicts, prompt)
        elif command and command.name in ("new", "stop"):
            x.forgets = command.name == "new"
            if command.name in x.app.commands:
                await self._run(past, command, None)
            else:
                await x.outlet.say("new" if x.forgets else "stopped")
        else:
            try:
                answer = None if command else answers.read_answer(x, prompt)
            except answers.AskAgain:
                assert prompt
                await self._ask_again(prompt)
            else:
                await self._run(past, command, answer)

    async def _decide(self, verdicts: dict[str, bool], prompt: Prompt | None) -> None:
        x = self._x
        if prompt and not verdicts:
            listed = await approvals.listing(x, prompt.proposals)
            await x.outlet.tell(f"{x.outlet.texts('which', id=prompt.proposals[0])}\n\n{listed}")
            x.outlet.prompt = prompt
        for id, approved in verdicts.items():
            closed = await approvals.decide(x, id, approved)
            tapped = x.messages and x.messages[0].tap
            if closed and tapped and (taps := feature(x.app.channels[x.via], Taps)):
                self._background.start(taps.retire_buttons(x.messages[0]))

    async def _ask_again(self, prompt: Prompt) -> None:
        x = self._x
        assert prompt.question
        if prompt.question.kind not in ("boolean", "choices"):  # Those come with their own hint.
            await x.outlet.say(f"need_{prompt.question.kind}")
        x.question, x.outlet.prompt = prompt.question, replace(prompt, repeated=True)

    async def _run(self, past: Past, command: Command | None, answer: object) -> None:
        x = self._x
        x.yields_to_staff = True
        try:
            async with asyncio.timeout(x.app.bounds.turn_seconds) as deadline:

                def interrupt() -> None:
                    if self._stopped and not deadline.expired():
                        deadline.reschedule(0)

                self._stop.callback = interrupt
                if self._stopped:
                    raise TimeoutError
                if (attachments := await reading.open_attachments(x)) is None:
                    return
                turn = self.turn = await AgentTurn.open(x, past.entries)
                turn.attachments, turn.command, turn.answer = attachments, command, answer
                await self._answer(turn)
        except (jobs.LeaseLost, StoreUnavailable):
            raise
        except Exception as error:
            await self._fail(error)
        finally:
            self._stop.callback = None

    async def _answer(self, turn: AgentTurn) -> None:
        x = self._x
        for hook in x.app.hooks.before_turn:
            if (verdict := await call(hook, turn)) is not None:
                await x.outlet.tell(verdict)
                return
        agent = x.app.commands.get(turn.command.name, self._agent) if turn.command else self._agent
        answer = agent(turn)
        if isinstance(answer, AsyncIterable):
            async for text in answer:
                turn.write(_text(text))
        elif (whole := await answer if isinstance(answer, Awaitable) else answer) is None:
            return
        else:
            turn.write(_text(whole))
        await x.outlet.flush()
        if not (x.outlet.spoke or turn.ended):
            raise AgentError("The agent's answer was empty.")

    async def _fail(self, error: Exception) -> None:
        x = self._x
        x.outlet.discard()
        x.proposals, x.question = {}, None
        if self._stopped:
            x.finished = Finished("cancelled")
            x.outlet.withdraw()
            return
        logger.error("A turn failed in conversation %s", x.conversation.id, exc_info=error)
        x.finished = Finished("failed", x.outlet.texts("failed"))
        await x.outlet.say("failed")
        if self.turn:
            await notify(x.app.hooks.on_error, self.turn, error)

    @property
    def _stopped(self) -> bool:
        return any(each.stopped or each.id in self._stop.ids for each in self._x.taken)


def _text(answer: object) -> str:
    if not isinstance(answer, str):
        raise AgentError(f"An agent answers with text or None, not {type(answer).__name__}.")
    return answer
