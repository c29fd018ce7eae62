"""What a person's message leads to: silence, a decision, a command, or a turn of the agent."""

import asyncio
import logging
from collections.abc import AsyncIterable, Callable
from dataclasses import replace

from channels_core.agents import Agent, Command
from channels_core.calling import call, stray_cancellation
from channels_core.channel import Taps
from channels_core.errors import AgentError, StoreUnavailable
from channels_core.events import Finished
from channels_core.history import Prompt
from channels_core.runtime import answers, approvals, reading
from channels_core.runtime.answers import Verdicts
from channels_core.runtime.app import Alert, feature
from channels_core.runtime.background import Background
from channels_core.runtime.exchange import Exchange
from channels_core.runtime.intake import command_in
from channels_core.runtime.presence import presence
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

    async def turn_away(self) -> None:
        x = self._x
        # In a group, strangers could otherwise use up the members' budget.
        if not (x.group or x.conversation.paused):
            x.counts = True
            if await self._within_budget():
                await x.outlet.say("not_allowed")
            x.outlet.entries.clear()

    async def respond(self) -> None:
        x = self._x
        x.admitted, x.counts = True, not x.conversation.paused
        past = await history.recent(x.app.db, x.conversation.id, x.app.bounds.history, x.speaker)
        x.outlet.entries += await reading.describe(x, past.entries)
        prompt = await answers.open_prompt(x, past)
        # After a crash the prompt may no longer be the last thing said, so verdicts are journaled.
        verdicts = x.journal.recall("verdicts", Verdicts) or await answers.verdicts(x, prompt)
        if verdicts and verdicts.by_proposal:
            x.counts = False
            async with presence(x, self._background):
                await self._decide(verdicts)
        elif x.conversation.paused:
            self._pass_to_staff()
        elif x.request or await self._within_budget():
            async with presence(x, self._background):
                await (
                    self._ask_which(prompt) if verdicts and prompt else self._route(past, prompt)
                )

    def _pass_to_staff(self) -> None:
        x = self._x
        said = "\n".join(entry.content for entry in x.outlet.entries)
        sources = [x.request] if x.request else x.messages
        files = tuple(each for source in sources for each in source.attachments)
        x.handovers = [Handover(x.conversation.id, x.actor, message=said, attachments=files)]
        x.finished = Finished("paused")

    async def _within_budget(self) -> bool:
        x = self._x
        over = x.conversation.turns - x.app.bounds.turns_per_hour
        if over == 0:
            reason = f"The chat has had {x.conversation.turns} turns within an hour."
            x.alerts.append(Alert("over_budget", x.conversation.id, reason))
            await x.outlet.say("over_budget")
        return over < 0

    async def _route(self, past: Past, prompt: Prompt | None) -> None:
        x = self._x
        command = command_in(x.app, x.messages[0]) if x.messages else None
        if command and command.name in ("new", "stop"):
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

    async def _ask_which(self, prompt: Prompt) -> None:
        outlet, listed = self._x.outlet, await approvals.listing(self._x, prompt.proposals)
        await outlet.tell(f"{outlet.texts('which', id=prompt.proposals[0])}\n\n{listed}")
        outlet.prompt = prompt

    async def _decide(self, verdicts: Verdicts) -> None:
        x = self._x
        await x.journal.remember("verdicts", verdicts)
        for id, approved in verdicts.by_proposal.items():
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
        if (answer := await call(agent, turn)) is None:
            return
        if isinstance(answer, AsyncIterable):
            with stray_cancellation():
                async for text in answer:
                    turn.write(_text(text))
        else:
            turn.write(_text(answer))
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
            await x.app.notify(x.app.hooks.on_error, self.turn, error)

    @property
    def _stopped(self) -> bool:
        return any(each.stopped or each.id in self._stop.ids for each in self._x.taken)


def _text(answer: object) -> str:
    if not isinstance(answer, str):
        raise AgentError(f"An agent answers with text or None, not {type(answer).__name__}.")
    return answer
