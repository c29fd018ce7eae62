"""Fitting a recorded body to the run in which it is replayed."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from channels_core.bot import Bot
from channels_core.channel import Channel
from channels_core.errors import NotFound, TooLarge
from channels_core.messages import OURS, Chat, Inbound, Message
from channels_core.surfaces.webhooks import LARGEST_BODY
from channels_core.testing.simulator import Body, Simulator

_TAPPED = re.compile(rf"{OURS}(?:yes|no):(\w{{8}})")
# "cancel #12345678" and "cancel #AB345678" are about orders.
_TYPED = re.compile(r"(.{1,60}?)\s*#(?!\d{8})([2-9a-z]{8})[.!]*")


class Replayer:
    """A proposal's id is random, so a recorded decision names one that this run never made."""

    def __init__(self, bot: Bot) -> None:
        self._bot = bot
        self._successors: dict[str, str] = {}

    async def prepare(
        self, platform: Simulator, channel: Channel, tenant: str | None, body: Body
    ) -> tuple[Body, list[str]]:
        """The body to post, and what it says, for the transcript."""
        text, request = json.dumps(body), platform.signed(body)
        if len(request.body) > LARGEST_BODY:
            raise TooLarge(f"A body is over {LARGEST_BODY} bytes.")
        with _skipped_items() as skipped:
            events = await channel.receive(request)
        for event in events:
            if isinstance(event, Message) and (old := self._decided(event)):
                if old not in self._successors:
                    self._successors[old] = await self._successor(
                        old, replace(event.chat, tenant=tenant), platform, text
                    )
                text = text.replace(old, self._successors[old])
        return json.loads(text), [*map(described, events), *skipped] or ["(nothing to read)"]

    def _decided(self, message: Message) -> str | None:
        if message.tap:
            found = _TAPPED.fullmatch(message.tap.value)
            return found[1] if found else None
        found = _TYPED.fullmatch(message.text.strip())
        texts = self._bot.runtime.config.languages[message.sender.language]
        return found[2] if found and texts.verdict(found[1]) is not None else None

    async def _successor(self, old: str, chat: Chat, platform: Simulator, body: str) -> str:
        """The chat's open proposal whose card the body quotes, else its newest."""
        try:
            conversation = await self._bot.conversations.get(chat)
        except NotFound:
            return old
        ids = {p.id for p in await self._bot.proposals.open() if p.conversation == conversation.id}
        cards = [
            (json.dumps(sent.text) in body, number, id)
            for number, sent in enumerate(platform.sent)
            for id in ids
            if id in sent.text or any(id in option.value for option in sent.options)
        ]
        return max(cards)[2] if cards and old not in ids else old


@contextmanager
def _skipped_items() -> Iterator[list[str]]:
    """Why a channel passed over something, which it says only in the log."""
    logger, reasons = logging.getLogger("channels_core.channel"), list[str]()

    def take(record: logging.LogRecord) -> bool:
        reasons.append(f"({record.getMessage().partition(': ')[2]})")
        return False  # The route reads the body again, and logs it then.

    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addFilter(take)
    try:
        yield reasons
    finally:
        logger.removeFilter(take)
        logger.setLevel(level)


def described(event: Inbound) -> str:
    """What a transcript says of an event."""
    if not isinstance(event, Message):
        return f"({type(event).__name__.lower()})"
    if event.tap:
        return f"[{event.tap.label or event.tap.value}]"
    extras = [f"({each.kind})" for each in event.attachments]
    extras += [f"({each.kind})" for each in event.details]
    return " ".join([*extras, event.text]).strip() or "(unreadable)"
