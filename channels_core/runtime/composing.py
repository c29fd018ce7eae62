"""From the content and the rules that the app gives, to a timer that can be stored."""

import asyncio
from collections.abc import Awaitable, Coroutine, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from channels_core.calling import call
from channels_core.catalog import Buttons, Component, LinkButton, ReplyForm, Template
from channels_core.channel import Channel
from channels_core.errors import BadRequest
from channels_core.messages import File
from channels_core.output import ChannelOutput, Output, StreamOutput, has_templates
from channels_core.runtime.runtime import Runtime
from channels_core.store.conversations import Conversation
from channels_core.store.opt_outs import Purpose
from channels_core.store.timers import Draft, Timer, Unsend
from channels_core.text import Block
from channels_core.texts import Texts
from channels_core.tools import Content, Rules

_LONGEST_KEY = 1_000


@dataclass(frozen=True, slots=True)
class Composer:
    """Renders what the app starts, for one channel or for a thread, in one language."""

    runtime: Runtime
    channel: Channel | None
    texts: Texts

    async def message(self, content: Content, rules: Rules, purpose: Purpose = "service") -> Timer:
        """Raises BadRequest for what can't be sent, so that the caller hears of it."""
        timer, draft = await self._timer(rules), await self._draft(content)
        return replace(timer, draft=draft, purpose=purpose_of(draft, purpose))

    async def wake(self, prompt: str, rules: Rules) -> Timer:
        """Raises BadRequest."""
        if not (isinstance(prompt, str) and prompt.strip()):
            raise BadRequest("A wake needs a text that tells the agent what to do.")
        return replace(await self._timer(rules), wake=prompt)

    def output(self) -> Output:
        """An empty one. What is written to it waits if the platform's window has closed."""
        runtime, config = self.runtime, self.runtime.config
        if not self.channel:
            return StreamOutput(self.texts)
        hold = config.bounds.hold_seconds
        return ChannelOutput(
            self.channel, config.renderers, runtime.background, self.texts, hold=hold
        )

    async def _timer(self, rules: Rules) -> Timer:
        at, expires = _seconds("at", rules.at), _seconds("expires", rules.expires)
        if at is not None and expires is not None and expires <= at:
            raise BadRequest("`expires` must be later than `at`.")
        if not isinstance(rules.template, Template | None):
            raise BadRequest(f"`template` is a Template, not {type(rules.template).__name__}.")
        windowed = self.channel and self.channel.limits.window is not None
        stands_in = windowed and has_templates(self.channel)
        return Timer(
            template=await self._draft(rules.template) if rules.template and stands_in else None,
            at=at,
            expires=expires,
            unless_reply=bool(rules.unless_reply),
            key=None if rules.key is None else checked_key(rules.key),
        )

    async def _draft(self, content: Content) -> Draft:
        output, catalog = self.output(), self.runtime.config.catalog
        for each in _flattened([content]):
            if isinstance(each, Component):
                await output.apply(await call(catalog.speaking(self.texts).present, each))
            elif isinstance(each, str):
                await output.tell(each)
            else:
                await output.show(each)
        if not output.spoke:
            raise BadRequest("There is nothing to send.")
        await output.close()
        prompt = output.prompt if output.prompt.asks else None
        return Draft(tuple(output.entries), tuple(output.parts), prompt)


class ToolSchedule:
    """What one tool call sets and withdraws. It is journaled, and stored by the turn's commit."""

    def __init__(self, composer: Composer) -> None:
        self._composer, self._loop = composer, asyncio.get_running_loop()
        self.orders: list[Timer | Unsend] = []

    def send(self, content: Content, rules: Rules) -> Awaitable[object]:
        return self._add(self._composer.message(content, rules))

    def wake(self, prompt: str, rules: Rules) -> Awaitable[object]:
        return self._add(self._composer.wake(prompt, rules))

    def unsend(self, key: str) -> None:
        self.orders.append(Unsend(checked_key(key)))

    def _add(self, composing: Coroutine[Any, Any, Timer]) -> Awaitable[object]:
        async def add() -> None:
            if (timer := await composing).at is None:
                raise BadRequest("A tool's message needs `at`. What is for now goes in the answer.")
            self.orders.append(timer)

        try:
            asyncio.get_running_loop()
        except RuntimeError:  # A sync tool, in its thread.
            (done := asyncio.run_coroutine_threadsafe(add(), self._loop)).result()
            return asyncio.wrap_future(done, loop=self._loop)
        return add()


def checked_key(key: object) -> str:
    """Raises BadRequest. An app's key may be a number or a UUID."""
    if key is None or len(text := str(key)) > _LONGEST_KEY:
        raise BadRequest(f"A key is a text of at most {_LONGEST_KEY} characters.")
    return text


def purpose_of(draft: Draft | None, otherwise: Purpose) -> Purpose:
    """A marketing template is marketing, whoever sends it."""
    return "marketing" if draft and any(part.marketing for part in draft.parts) else otherwise


def is_closed(channel: Channel | None, known: Conversation, timer: Timer) -> bool:
    """Whether the window has closed for what the timer says."""
    window = channel.limits.window_for(staff=timer.purpose == "staff") if channel else None
    return window is not None and known.silence >= window


def chosen(timer: Timer, channel: Channel | None, known: Conversation) -> Draft | None:
    """What a timer says now. None is for the agent to say."""
    return timer.template if timer.template and is_closed(channel, known, timer) else timer.draft


def restore(output: Output, draft: Draft) -> None:
    """Make an empty output what it was when the draft was taken from it."""
    output.entries, output.parts = list(draft.entries), list(draft.parts)
    output.prompt = draft.prompt or output.prompt


def _seconds(name: str, time: object) -> float | None:
    if time is None:
        return None
    if not isinstance(time, datetime) or time.utcoffset() is None:
        raise BadRequest(f"`{name}` is a datetime with a time zone, such as datetime.now(UTC).")
    if not 1970 < time.year < 9999:
        raise BadRequest(f"`{name}` can't be in the year {time.year}.")
    return time.timestamp()


def _flattened(content: Iterable[object]) -> Iterator[str | Component | Template | ReplyForm]:
    for each in content:
        if isinstance(each, str | Component | Template | File | Buttons | LinkButton):
            yield each
        elif isinstance(each, Block):
            yield (each,)
        elif isinstance(each, tuple) and each and all(isinstance(b, Block) for b in each):
            yield each
        elif isinstance(each, list | tuple):
            yield from _flattened(each)
        else:
            raise BadRequest(
                f"A {type(each).__name__} can't be sent. Send text, a component, a Template, a "
                "File, Buttons, a Menu, a LinkButton, or a list of those."
            )
