"""Running the agent for one turn, between the app's hooks, and dealing with its failure."""

import logging
import re
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager

from channels_core.agents import Agent, Turn, outage
from channels_core.calling import call, stray_cancellation
from channels_core.errors import AgentError, StoreUnavailable
from channels_core.events import Finished
from channels_core.output import Output, Writer
from channels_core.output.held import HeldAnswer
from channels_core.runtime import media, metering, tools
from channels_core.runtime.agent_turn import AgentTurn
from channels_core.runtime.incoming import ForAgent, Incoming
from channels_core.runtime.job import Job, Later
from channels_core.runtime.outcome import Outcome
from channels_core.runtime.silence import Silence
from channels_core.store import jobs
from channels_core.text import parse_markdown, to_plain

logger = logging.getLogger(__name__)

_INLINE = re.compile(r"[*_~`\\&<\[$]|[^\s\w!-~]")
"""What may be markup within a line, or a character that isn't shown."""


async def run(job: Job, received: Incoming, words: ForAgent, output: Output) -> Outcome:
    """Open what the person sent, and have the agent answer it. A failure ends in an apology."""
    actor, heard = received.actor, received.heard
    turn, finished, bounds = None, Finished(), job.config.bounds
    silence = Silence(job, output)
    async with job.window.after(output.presence()), AsyncExitStack() as files:
        try:
            async with job.stop.limit(bounds.turn_seconds):
                opened = (
                    media.Opened(heard, [])
                    if job.due
                    else await media.open_files(job, actor, heard, files)
                )
                heard = opened.heard
                # The agent's turn must end with the person's words, not with our notice.
                say = output.aside if opened.readable else output.say
                for problem in opened.problems:
                    await say(problem, megabytes=f"{bounds.media_bytes / 2**20:.3g}")
                if opened.readable:
                    catalog = await tools.catalog_of(job.config, actor, output.texts)
                    answer = HeldAnswer(output) if job.config.hooks.before_reply else output
                    turn = AgentTurn(job, actor, opened, words, catalog, answer, silence, files)
                    await turn.equip()
                    _speak_if_spoken_to(job, output)
                    async with _guarding(job, turn, answer), silence:
                        await _answer(job, turn, answer)
        except (jobs.LeaseLost, StoreUnavailable, Later):
            raise
        except Exception as error:
            finished = await _fail(job, turn, output, error)
    return Outcome(
        actor,
        heard,
        counts=True,
        repeats=received.repeats,
        by_agent=True,
        forgets=received.forgets,
        finished=finished,
        turn=turn,
    )


@asynccontextmanager
async def _guarding(job: Job, turn: Turn, output: Writer) -> AsyncIterator[None]:
    """Check what the block writes to a held answer, and release it. A failure releases no word."""
    if not isinstance(output, HeldAnswer):
        yield
        return
    try:
        yield
        await output.flush()
        for hook in job.config.hooks.before_reply:
            for text in _readings(output.text):
                instead = _returned("before_reply", await call(hook, turn, text))
                if instead not in (None, text):
                    await output.rewrite(instead or "")
                    break
    except BaseException:
        output.abandon()
        output.withdraw()
        raise
    finally:
        await output.release()


def _readings(markdown: str) -> Iterator[str]:
    """As written, and then as read if that differs: markup can break a phrase up."""
    if markdown:
        yield markdown
        if _INLINE.search(markdown) and (plain := to_plain(parse_markdown(markdown))) != markdown:
            yield plain


def _speak_if_spoken_to(job: Job, output: Output) -> None:
    synthesize = job.config.hooks.synthesize
    if synthesize and any(a.kind == "voice" for each in job.messages for a in each.attachments):
        from channels_core.output.speech import Voice

        output.speak(Voice(synthesize, job.config.bounds.tool_seconds))


async def _answer(job: Job, turn: AgentTurn, output: Writer) -> None:
    for hook in job.config.hooks.before_turn:
        if (instead := _returned("before_turn", await call(hook, turn))) is not None:
            await output.tell(instead)
            return
        if turn.ended:
            await output.flush()
            return
    if command := turn.command and job.config.commands.get(turn.command.name):
        await _call(job, command, turn, output)
    else:
        async with metering.metered(job, turn):
            await _call(job, job.agent, turn, output)


async def _call(job: Job, agent: Agent, turn: AgentTurn, output: Writer) -> None:
    answer = await call(agent, turn)
    await job.window.closed()
    if answer is None:
        return
    if isinstance(answer, AsyncIterable):
        with stray_cancellation():
            async for text in answer:
                output.write(_text(text))
    else:
        output.write(_text(answer))
    await output.flush()
    if not (output.spoke or turn.ended or job.due):
        raise AgentError("The agent's answer was empty.")


def _returned(hook: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        raise TypeError(f"A {hook} hook returns text or None, not {type(value).__name__}.")
    return value


def _text(answer: object) -> str:
    if not isinstance(answer, str):
        raise AgentError(f"An agent answers with text or None, not {type(answer).__name__}.")
    return answer


async def _fail(job: Job, turn: AgentTurn | None, output: Output, error: Exception) -> Finished:
    await job.window.closed()
    output.abandon()
    output.speak(None)
    if job.stop.requested:
        output.withdraw()
        return Finished("cancelled")
    if down := outage(error):
        logger.warning("A turn waits in conversation %s: %s", job.conversation.id, down)
        raise Later("model", str(down), after=down.after)
    logger.error("A turn failed in conversation %s", job.conversation.id, exc_info=error)
    await output.say("failed")
    if turn:
        await job.runtime.notify(job.config.hooks.on_error, turn, error)
    return Finished("failed", output.texts("failed"))
