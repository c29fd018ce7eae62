"""The phones: what people do on them goes in, and events come out."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial
from itertools import count
from typing import Any

from channels_core.api.business import Business
from channels_core.background import Background
from channels_core.cli.playground.feed import Feed, pretty
from channels_core.cli.playground.office import office
from channels_core.cli.playground.steps import Steps
from channels_core.cli.playground.tape import Tape
from channels_core.cli.project import Project
from channels_core.errors import BadRequest, NotFound
from channels_core.messages import File
from channels_core.runtime import tools
from channels_core.store import inbox
from channels_core.testing import Body, Call, Phone, Sent, Simulation
from channels_core.testing.saved import publishing_forms

DRAIN_SECONDS = 0.1
"""The database is thrown away, so starting over has no reason to wait for a turn."""


@asynccontextmanager
async def open_stage(project: Project, feed: Feed, user: str) -> AsyncIterator["Stage"]:
    runtime, hooks = project.bot.runtime, project.config.hooks
    runtime.configure(bounds=replace(project.config.bounds, drain_seconds=DRAIN_SECONDS))
    async with project.simulate() as simulation:
        stage = Stage(simulation, feed, user, project.tenant.id if project.tenant else None)
        watched = replace(
            hooks,
            before_turn=(stage.tape.turn_began, stage.steps.turn_began, *hooks.before_turn),
            after_turn=(*hooks.after_turn, stage.steps.turn_ended),
            on_error=(*hooks.on_error, stage.steps.turn_failed),
            on_alert=(*hooks.on_alert, stage.steps.alerted),
            on_handoff=(stage.steps.handed_over, *hooks.on_handoff),
        )
        crashes = logging.getLogger(tools.__name__)
        crashes.addFilter(stage.steps)
        watching = stage.background.start(stage.steps.watch())
        try:
            with (
                runtime.configured(hooks=watched),
                publishing_forms(phone.channel for phone in simulation.phones.values()),
            ):
                yield stage
        finally:
            crashes.removeFilter(stage.steps)
            watching.cancel()
            await stage.background.close()


class Stage:
    """Plays people's parts in a simulation, and tells the feed what the bot does."""

    def __init__(self, simulation: Simulation, feed: Feed, user: str, tenant: str | None) -> None:
        self.simulation, self._bot, self._feed, self.user = simulation, simulation.bot, feed, user
        self.files: dict[str, File] = {}
        self.background = Background()
        self.tape = Tape(simulation)
        self.steps = Steps(self._bot.runtime, tenant, feed)
        self.office = office(self._bot, tenant, self.tape.end)
        self._advancing, self._posting = asyncio.Lock(), asyncio.Lock()
        for name, phone in simulation.phones.items():
            # With the same ids, one saved conversation would be a redelivery of another.
            phone.platform.ids = count(10**8 + secrets.randbelow(10**9))
            phone.platform.subscribe(partial(self._called, name))

    @property
    def channels(self) -> list[dict[str, Any]]:
        """What a page needs to draw each phone."""
        return [
            {
                "name": name,
                "platform": each.channel.platform,
                "typing": each.channel.limits.typing_seconds,
            }
            for name, each in self.simulation.phones.items()
        ]

    async def say(self, channel: str, text: str, file: File | None = None, user: str = "") -> None:
        """Send a person's message. The answer comes through the feed."""
        if not (text.strip() or file):
            raise BadRequest("There is nothing to send.")
        phone, user = self._phone(channel), user or self.user
        in_group = any(each.group and each.chat == user for each in phone.platform.sent)
        place: dict[str, Any] = {"user": self.user, "group": user} if in_group else {"user": user}
        write = partial(phone.platform.message, text, file=file, **place)
        await self._post(phone, user, write, text=text, file=self._keep(file))

    async def tap(self, channel: str, message: str, index: int) -> None:
        """Press the option at `index` of the sent message whose id is `message`."""
        phone = self._phone(channel)
        sent = next((each for each in phone.platform.sent if each.id == message), None)
        if not sent or not 0 <= index < len(sent.options):
            raise NotFound("That button is no longer there.")
        option = sent.options[index]
        # Two options may have one label, and a simulator takes the first.
        press = partial(phone.platform.tap, replace(sent, options=(option,)), option.label)
        await self._post(phone, sent.chat, press, text=option.label, tapped=message)

    async def fill(self, channel: str, message: str, values: dict[str, Any]) -> None:
        """Send back the form that the message with the id `message` opens."""
        phone = self._phone(channel)
        sent = next((each for each in phone.platform.sent if each.id == message), None)
        if not (sent and sent.form):
            raise NotFound("That form is no longer there.")

        def submit() -> Body:
            try:
                return phone.platform.fill(sent, values)
            except (TypeError, ValueError) as error:
                raise BadRequest(str(error)) from None

        await self._post(phone, sent.chat, submit, text="Response sent", filled=message)

    async def scheduled(self) -> dict[str, Any]:
        """The bot's time, and what waits for a later one."""
        waiting = [
            {"at": each.at.timestamp(), "text": each.text, "wakes": each.wakes}
            for each in await self._bot.scheduled()
        ]
        return {"now": self.simulation.now.timestamp(), "waiting": waiting}

    async def advance(self, seconds: float) -> None:
        """Move the bot's clock forward, firing the timers on the way."""
        async with self._advancing:
            await self.simulation.advance(timedelta(seconds=seconds))

    def _phone(self, channel: str) -> Phone:
        if channel not in self.simulation.phones:
            raise NotFound(f"There is no channel {channel!r}.")
        return self.simulation[channel]

    async def _post(self, phone: Phone, user: str, build: Callable[[], Body], **shown: Any) -> None:
        channel = phone.platform.name
        async with self._posting:  # So that the tape's order is the bot's.
            note, body = self.tape.note(channel), build()
            early = await self._is_busy(phone, user)
            await self.tape.add(phone, user, note, body, early=early)
            self._feed.publish("said", channel=channel, chat=user, body=pretty(body), **shown)
            await phone.post(body)
        await self.steps.follow(channel, user)

    async def _is_busy(self, phone: Phone, user: str) -> bool:
        """Whether the bot has yet to finish with what this person sent before."""
        business = Business(self._bot.runtime, phone.tenant)
        try:
            known = await business.conversations.get(f"{phone.channel.name}:{user}")
        except NotFound:
            return False
        if await inbox.everything(self._bot.runtime.db, known.id):
            return True
        return "pending" in [
            each.status for each in await business.conversations.deliveries(known.id)
        ]

    def _called(self, channel: str, call: Call) -> None:
        self._feed.publish(
            "call",
            channel=channel,
            chat=call.chat,
            method=call.method,
            purpose=call.kind,
            status=call.status,
            params=pretty(call.params),
            message=self._shown(sent) if (sent := call.sent or call.edited) else None,
            replaces=call.was and call.was.id,
            draft=call.draft.html if call.draft else None,
            retired=sorted(getattr(self.simulation[channel].platform, "retired", ())),
        )
        if sent:
            self.background.start(self.steps.follow(channel, sent.chat))

    def _shown(self, sent: Sent) -> dict[str, Any]:
        return {
            "id": sent.id,
            "html": sent.html,
            "file": self._keep(sent.file),
            "options": [{"label": o.label, "description": o.description} for o in sent.options],
            "link": sent.link and {"label": sent.link.label, "url": sent.link.value},
            "form": sent.form and {"label": sent.form, "inputs": [*map(asdict, sent.inputs)]},
            "menu": sent.payload.get("interactive", {}).get("action", {}).get("button"),
            "shortcuts": "quick_replies" in sent.payload.get("message", ()),
            "rows": [*map(len, sent.payload.get("reply_markup", {}).get("inline_keyboard", ()))],
        }

    def _keep(self, file: File | None) -> dict[str, Any] | None:
        if not file:
            return None
        self.files[id := secrets.token_hex(8)] = file
        size = len(file.data)
        return {"url": f"/files/{id}", "name": file.name, "type": file.media_type, "size": size}
