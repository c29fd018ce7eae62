"""One conversation on each phone: what the person does goes in, and events come out."""

import asyncio
import json
import re
import secrets
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from channels_core.agents import Turn
from channels_core.background import Background
from channels_core.catalog.sheet import Sheet
from channels_core.channel import Forms
from channels_core.cli.playground.feed import Feed
from channels_core.cli.project import Project
from channels_core.errors import BadRequest, ConfigError, NotFound
from channels_core.history import Entry
from channels_core.messages import Chat, File, Part
from channels_core.runtime.agent_turn import PROPOSED
from channels_core.testing import Body, Call, Phone, Sent, Simulation
from channels_core.texts import Texts

_OUTCOME = re.compile(r"\[The action (\S+) is (\w+)\. ?(.*)\]", re.DOTALL)


@asynccontextmanager
async def open_stage(project: Project, feed: Feed, user: str) -> AsyncIterator["Stage"]:
    runtime, hooks = project.bot.runtime, project.config.hooks
    async with project.simulate() as simulation:
        stage = Stage(simulation, feed, user)
        watched = replace(
            hooks,
            after_turn=(*hooks.after_turn, stage.turn_ended),
            on_error=(*hooks.on_error, stage.turn_failed),
        )
        try:
            with runtime.configured(hooks=watched):
                yield stage
        finally:
            await stage.background.close()


class Stage:
    """Plays the person's part in a simulation, and tells the feed what the bot does."""

    def __init__(self, simulation: Simulation, feed: Feed, user: str) -> None:
        self._simulation, self._bot, self._feed, self._user = simulation, simulation.bot, feed, user
        self.files: dict[str, File] = {}
        self.background = Background()
        self._bodies: list[Body] = []
        self._read = dict.fromkeys(simulation.phones, 0)
        """How much of each channel's history the pages have been told of."""
        self._proposals: list[str] = []
        self._reading, self._advancing = asyncio.Lock(), asyncio.Lock()
        for name, phone in simulation.phones.items():
            # With the same ids, one saved conversation would be a redelivery of another.
            phone.platform.ids = count(10**8 + secrets.randbelow(10**9))
            phone.platform.subscribe(partial(self._called, name))
            if isinstance(phone.channel, Forms):
                vars(phone.channel)["offer_form"] = partial(_publish_and_offer, phone)

    @property
    def channels(self) -> list[dict[str, Any]]:
        """What a page needs to draw each phone."""
        return [
            {
                "name": name,
                "platform": each.channel.platform,
                "typing": each.channel.limits.typing_seconds,
            }
            for name, each in self._simulation.phones.items()
        ]

    async def say(self, channel: str, text: str, file: File | None) -> None:
        """Send the person's message. The answer comes through the feed."""
        if not (text.strip() or file):
            raise BadRequest("There is nothing to send.")
        phone = self._phone(channel)
        body = phone.platform.message(text, user=self._user, file=file)
        await self._post(phone, body, text=text, file=self._keep(file))

    async def tap(self, channel: str, message: str, index: int) -> None:
        """Press the option at `index` of the sent message whose id is `message`."""
        phone = self._phone(channel)
        sent = next((each for each in phone.platform.sent if each.id == message), None)
        if not sent or not 0 <= index < len(sent.options):
            raise NotFound("That button is no longer there.")
        option = sent.options[index]
        # Two options may have one label, and a simulator takes the first.
        body = phone.platform.tap(replace(sent, options=(option,)), option.label)
        await self._post(phone, body, text=option.label, tapped=message)

    async def fill(self, channel: str, message: str, values: dict[str, Any]) -> None:
        """Send back the form that the message with the id `message` opens."""
        phone = self._phone(channel)
        sent = next((each for each in phone.platform.sent if each.id == message), None)
        if not (sent and sent.form):
            raise NotFound("That form is no longer there.")
        try:
            body = phone.platform.fill(sent, values)
        except (TypeError, ValueError) as error:
            raise BadRequest(str(error)) from None
        await self._post(phone, body, text="Response sent", filled=message)

    async def scheduled(self) -> dict[str, Any]:
        """The bot's time, and what waits for a later one."""
        waiting = [
            {"at": each.at.timestamp(), "text": each.text, "wakes": each.wakes}
            for each in await self._bot.scheduled()
        ]
        return {"now": self._simulation.now.timestamp(), "waiting": waiting}

    async def advance(self, seconds: float) -> None:
        """Move the bot's clock forward, firing the timers on the way."""
        async with self._advancing:
            await self._simulation.advance(timedelta(seconds=seconds))

    def save(self) -> Path:
        """Write what the person has sent as a new fixture."""
        if not self._bodies:
            raise BadRequest("Send a message first.")
        folder = Path("tests/fixtures" if Path("tests").is_dir() else "fixtures")
        paths = (folder / f"conversation-{number}.jsonl" for number in count(1))
        path = next(each for each in paths if not each.exists())
        try:
            folder.mkdir(exist_ok=True)
            lines = (json.dumps(body, ensure_ascii=False) + "\n" for body in self._bodies)
            path.write_text("".join(lines), "utf-8")
        except OSError as error:
            raise BadRequest(f"Can't write {path}: {error.strerror}.") from None
        return path

    async def turn_ended(self, turn: Turn) -> None:
        """An `after_turn` hook: publish the turn's steps."""
        if turn.channel in self._read:
            await self._tell_steps(turn.channel)

    async def turn_failed(self, turn: Turn, error: Exception) -> None:
        """An `on_error` hook: publish the traceback."""
        detail = "".join(traceback.format_exception(error))
        summary = f"{type(error).__name__}: {error}"
        self._feed.publish("failure", channel=turn.channel, summary=summary, detail=detail)

    def _phone(self, channel: str) -> Phone:
        if channel not in self._simulation.phones:
            raise NotFound(f"There is no channel {channel!r}.")
        return self._simulation[channel]

    async def _post(self, phone: Phone, body: Body, **shown: Any) -> None:
        self._bodies.append(body)
        self._feed.publish("said", channel=phone.platform.name, body=body, **shown)
        await phone.post(body)

    def _called(self, channel: str, call: Call) -> None:
        sent = call.sent if call.chat == self._user else None
        self._feed.publish(
            "call",
            channel=channel,
            method=call.method,
            purpose=call.kind,
            status=call.status,
            params=call.params,
            message=self._shown(sent) if sent else None,
            retired=sorted(getattr(self._simulation[channel].platform, "retired", ())),
        )
        if sent:  # An approved action runs with no agent, so no hook tells of it.
            self.background.start(self._tell_steps(channel))

    def _shown(self, sent: Sent) -> dict[str, Any]:
        return {
            "id": sent.id,
            "html": sent.html,
            "file": self._keep(sent.file),
            "options": [{"label": o.label, "description": o.description} for o in sent.options],
            "link": sent.link and {"label": sent.link.label, "url": sent.link.value},
            "form": sent.form and {"label": sent.form, "inputs": [*map(asdict, sent.inputs)]},
            "menu": sent.payload.get("interactive", {}).get("action", {}).get("button"),
        }

    def _keep(self, file: File | None) -> dict[str, Any] | None:
        if not file:
            return None
        self.files[id := secrets.token_hex(8)] = file
        size = len(file.data)
        return {"url": f"/files/{id}", "name": file.name, "type": file.media_type, "size": size}

    async def _tell_steps(self, channel: str) -> None:
        async with self._reading:
            tenant = self._simulation[channel].tenant
            business = await self._bot.tenants.get(tenant) if tenant else self._bot
            history = await business.conversations.history(f"{channel}:{self._user}")
            entries, self._read[channel] = history[self._read[channel] :], len(history)
            results = {entry.id: entry for entry in entries if entry.role == "tool"}
            tell = partial(self._feed.publish, "step", channel=channel)
            for entry in entries:
                for made in entry.calls:
                    result = results.get(made.id, Entry("tool", failed=True))
                    state = "proposed" if result.text == PROPOSED else "done"
                    state = "failed" if result.failed else state
                    tell(name=made.name, arguments=made.arguments, state=state, result=result.text)
                if entry.role == "user" and (found := _OUTCOME.fullmatch(entry.note)):
                    name, state, output = found.groups()
                    arguments = await self._decided(name, state)
                    tell(name=name, arguments=arguments, state=state, result=output, action=True)
                if entry.component:
                    tell(name=entry.component.name, state="shown", result=entry.text)
                if entry.prompt:
                    self._proposals += set(entry.prompt.proposals) - set(self._proposals)

    async def _decided(self, tool: str, state: str) -> object:
        """The arguments of the proposal that has just come to `state`."""
        for id in self._proposals:
            proposal = await self._bot.proposals.get(id)
            if (proposal.tool, proposal.state) == (tool, state):
                self._proposals.remove(id)
                return proposal.arguments
        return {}


async def _publish_and_offer(
    phone: Phone, to: Chat | None, sheet: Sheet, texts: Texts
) -> Part | None:
    """The simulated account is new at each start, so a form is published as it is first asked."""
    channel = phone.channel
    assert isinstance(channel, Forms)
    with suppress(ConfigError):
        await channel.publish_form(sheet)
    return await type(channel).offer_form(channel, to, sheet, texts)
