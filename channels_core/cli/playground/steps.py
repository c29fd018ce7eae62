"""What the bot did in each conversation: its tool calls, its failures and its pauses."""

import asyncio
import json
import logging
import re
import traceback
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from channels_core.agents import Turn
from channels_core.api.business import Business
from channels_core.cli.playground.feed import Feed, pretty
from channels_core.errors import NotFound, StoreUnavailable
from channels_core.history import Entry
from channels_core.runtime.agent_turn import PROPOSED, REFERRED
from channels_core.runtime.runtime import Alert, Runtime
from channels_core.store import proposals
from channels_core.store.inbox import Handover

LOOK_SECONDS = 0.5

_OUTCOME = re.compile(r"\[The action (\S+) is (\w+)\. ?(.*)\]", re.DOTALL)
_NOT_RUN = ("rejected", "expired", "superseded", "open")


@dataclass(slots=True)
class _Followed:
    channel: str
    chat: str
    read: int = 0
    """How much of its history the pages have been told of."""
    pause: str | None = None
    """The reason for the pause that they have been told of."""


class Steps(logging.Filter):
    """Tells the feed of them. As a filter on the log of tools, it sees each crash."""

    def __init__(self, runtime: Runtime, tenant: str | None, feed: Feed) -> None:
        super().__init__()
        self._runtime, self._business, self._feed = runtime, Business(runtime, tenant), feed
        self._told: set[str] = set()
        """The proposals whose outcome has been told."""
        self._followed: dict[str, _Followed] = {}
        self._reasons: dict[str, str] = {}
        self._crashes: defaultdict[object, deque[str]] = defaultdict(deque)
        self._reading = asyncio.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        """Keep a tool's traceback, which no model is given and so no history holds."""
        if record.exc_info and isinstance(record.args, tuple) and record.args:
            crash = "".join(traceback.format_exception(record.exc_info[1]))
            self._crashes[record.args[0]].append(crash)
        return True

    async def follow(self, channel: str, chat: str) -> None:
        """Tell of this chat from now on."""
        with suppress(NotFound):
            known = await self._business.conversations.get(f"{channel}:{chat}")
            self._followed.setdefault(known.id, _Followed(channel, chat))
            await self._tell(known.id)

    async def turn_began(self, turn: Turn) -> None:
        """A `before_turn` hook. The web chat's messages don't pass through a phone."""
        if turn.channel == "web":
            self._followed.setdefault(turn.conversation, _Followed("web", ""))
            self._feed.publish("said", channel="web", text=turn.text)

    async def turn_ended(self, turn: Turn) -> None:
        """An `after_turn` hook."""
        await self._tell(turn.conversation)

    async def turn_failed(self, turn: Turn, error: Exception) -> None:
        """An `on_error` hook."""
        known = self._followed.get(turn.conversation)
        self._feed.publish(
            "failure",
            channel=turn.channel,
            chat=known.chat if known else "",
            summary=f"{type(error).__name__}: {error}",
            detail="".join(traceback.format_exception(error)),
        )

    async def handed_over(self, handover: Handover) -> None:
        """An `on_handoff` hook."""
        if handover.message is None:
            self._reasons[handover.conversation] = handover.reason

    async def alerted(self, alert: Alert) -> None:
        """An `on_alert` hook. A request that reaches nobody would be unexplained silence."""
        if alert.kind == "unreached":
            chat = (await self._business.conversations.get(alert.conversation)).chat
            channel, id = (chat.channel, chat.phone or chat.id) if chat else ("web", "")
            self._feed.publish("alert", channel=channel, chat=id, reason=alert.reason)

    async def watch(self) -> None:
        """No hook tells of an approved action, or of a pause that staff begin or end."""
        while True:
            for id in list(self._followed):
                with suppress(StoreUnavailable):
                    await self._tell(id)
            await asyncio.sleep(LOOK_SECONDS)

    async def _tell(self, id: str) -> None:
        async with self._reading:
            if not (followed := self._followed.get(id)):
                return
            try:
                known = await self._business.conversations.get(id)
                history = await self._business.conversations.history(id)
            except NotFound:  # It was erased.
                del self._followed[id]
                return
            publish = partial(self._feed.publish, channel=followed.channel, chat=followed.chat)
            entries, followed.read = history[followed.read :], len(history)
            for index, entry in enumerate(entries):
                for step in _calls(entry, entries[index + 1 :]):
                    publish("step", **self._with_crash(step))
                if entry.role == "user" and (found := _OUTCOME.fullmatch(entry.note)):
                    step = _action(*found.groups(), after=entries[index + 1 :])
                    step["arguments"] = await self._decided(id, found[1], found[2])
                    publish("step", **self._with_crash(step))
                if entry.component:
                    publish("step", name=entry.component.name, state="shown", result=entry.text)
            if (pause := self._reasons.get(id, "") if known.paused else None) != followed.pause:
                followed.pause = pause
                publish("pause", paused=known.paused, reason=pause)
                if not known.paused:
                    self._reasons.pop(id, None)

    def _with_crash(self, step: dict[str, Any]) -> dict[str, Any]:
        if step["state"] in ("failed", "unknown") and (crashes := self._crashes[step["name"]]):
            step["result"] = f"{step['result']}\n\n{crashes.popleft()}".strip()
        return step

    async def _decided(self, conversation: str, tool: str, state: str) -> str:
        """The arguments of the proposal that has just come to `state`."""
        found = await proposals.of_conversation(self._runtime.db, conversation)
        for each in sorted(found, key=lambda each: each.decided_at or each.expires_at):
            if (each.tool, each.state) == (tool, state) and each.id not in self._told:
                self._told.add(each.id)
                return _written(each.arguments)
        return ""


def _calls(entry: Entry, after: Sequence[Entry]) -> list[dict[str, Any]]:
    steps = []
    for made in entry.calls:
        results = (each for each in after if each.role == "tool" and each.id == made.id)
        result = next(results, Entry("tool", "It didn't finish.", failed=True))
        state = "proposed" if result.text in (PROPOSED, REFERRED) else "done"
        state = "failed" if result.failed else state
        step = {"name": made.name, "arguments": _written(made.arguments), "state": state}
        steps.append({**step, "result": pretty(result.text) or "It returned nothing."})
    return steps


def _action(name: str, state: str, output: str, *, after: Sequence[Entry]) -> dict[str, Any]:
    if state in _NOT_RUN:
        output = "It didn't run."
    elif state == "done" and not output and after:  # What it returned was said to the person.
        output = after[0].text
    return {"name": name, "state": state, "result": pretty(output), "action": True}


def _written(arguments: Mapping[str, Any] | str) -> str:
    if isinstance(arguments, str):
        return arguments
    return ", ".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in arguments.items())
