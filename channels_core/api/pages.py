"""Any conversation as a screen shows it: its last page, earlier pages, and each change."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from channels_core.config import Config
from channels_core.errors import StoreUnavailable
from channels_core.events import Event, FileSent, Said, Shown
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.store import attachments, conversations, inbox, pages, proposals
from channels_core.store.conversations import Conversation
from channels_core.store.inbox import Request
from channels_core.store.pages import END, Exchange
from channels_core.tools.ui import is_ui_tool

LOOK_SECONDS = (0.1, 2.0)
"""The shortest and the longest time between two looks at the conversations that are watched."""
_REST = 50
"""How many times as long as a look took is waited for the next, within those bounds."""


@dataclass(frozen=True, slots=True)
class Page:
    """A stretch of a conversation, with the state that it is in now."""

    conversation: Conversation | None
    """None if there is none, yet or any more."""
    exchanges: Sequence[Exchange] = ()
    proposals: Sequence[Proposal] = ()
    pending: Sequence[Request] = ()
    """The runs that are queued or under way, and so not yet among the exchanges."""
    after: int | None = None
    """The position that it goes on from. None if it stands in place of what the reader had."""
    more: bool = False
    """Whether there are earlier exchanges, where it doesn't go on from one."""
    regenerable: bool = False

    @property
    def keys(self) -> list[tuple[str, str]]:
        """Each run that its client has named, as that name and the run's id, oldest first."""
        done = [(each.entries[0].key, each.entries[0].run) for each in self.exchanges]
        waiting = [(each.key, each.run) for each in self.pending]
        return [(key, run) for key, run in done + waiting if key and run]

    def outside_runs(self, *, since: str | None = None) -> list[Exchange]:
        """The exchanges that no run made, after the run `since` if that is on the page."""
        began = [each.position for each in self.exchanges if since and each.entries[0].run == since]
        after = max(began, default=-1)
        return [e for e in self.exchanges if not e.entries[0].run and e.position > after]

    def outcomes(self, *ids: str) -> list[Exchange]:
        """The exchanges outside any run that tell how these proposals ended."""
        return [each for each in self.outside_runs() if each.entries[0].proposal in ids]


async def read_page(
    runtime: Runtime, id: str, limit: int = END, *, before: int = END, after: int | None = None
) -> Page:
    """The last `limit` exchanges before a position, or those after one.

    If the exchange at `after` is gone, or over `limit` follow it, this is the last page instead.
    """
    db = runtime.db
    if not (conversation := await conversations.get(db, id)):
        return Page(None)
    # A run that ends between the reads would be seen twice, so then they are made again.
    pending, earlier = await _pending(runtime, id), None
    while pending != earlier:
        found = await pages.last(db, id, limit + 1, start=after or 0, before=before)
        if after and not (found and found[0].position == after):
            after = None
            continue
        asked = await proposals.of_conversation(db, id)
        earlier, pending = pending, await _pending(runtime, id)
    idle = before == END and not (pending or conversation.paused)
    regenerable = bool(idle and found and may_repeat(runtime.config, found[-1]))
    if after:
        return Page(conversation, found[1:], asked, pending, after, regenerable=regenerable)
    shown = found[-limit:]
    if more := len(found) > limit:
        ids = {id for x in shown for e in x.entries if e.prompt for id in e.prompt.proposals}
        asked = [each for each in asked if each.id in ids]
    return Page(conversation, shown, asked, pending, None, more, regenerable)


def may_repeat(config: Config, exchange: Exchange) -> bool:
    """Whether it is one message and its answer, with no tool that isn't known only to read."""

    def reads(name: str) -> bool:
        return not tool.approval if (tool := config.tools.get(name)) else is_ui_tool(name)

    (said, *answer), prompt = exchange.entries, exchange.entries[-1].prompt
    # An action's outcome is a user's entry too. A form's values can't be sent again as words.
    return (
        said.role == "user"
        and bool(said.files or (said.text and not said.note))
        and not (prompt and prompt.question and prompt.question.form)
        and all(each.role in ("assistant", "tool") for each in answer)
        and all(reads(call.name) for each in answer for call in each.calls)
    )


async def retold(runtime: Runtime, exchange: Exchange) -> AsyncGenerator[Event]:
    """As events, what was said outside any run: by staff, by the app, or of an action's outcome."""
    for number, entry in enumerate(exchange.entries):
        if entry.role not in ("assistant", "staff"):
            continue
        for label in entry.files:
            if label.id and (kept := await attachments.read(runtime.db, label.id)):
                yield FileSent(kept.as_file())
        if entry.component and entry.drawn:
            yield Shown(f"{exchange.position}-{number}", entry.component)
        elif entry.text:
            in_mrkdwn = entry.mrkdwn or entry.component
            yield Said(f"\n\n{entry.text}", "component" if in_mrkdwn else None)


async def _pending(runtime: Runtime, id: str) -> list[Request]:
    return [each for each in await inbox.everything(runtime.db, id) if isinstance(each, Request)]


class Live:
    """Follows conversations, on the web or on a channel, whichever process writes to them.

    Writers do nothing for it. One task looks at all that are watched, while any are, so a watcher
    holds no connection and makes no query until its own conversation changes.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._seen: dict[asyncio.Event, tuple[str, object]] = {}
        """Each watcher's conversation, and the stamp of what it last read."""
        self._looking: asyncio.Task[None] | None = None

    async def follow(
        self, id: str, limit: int, *, after: int | None = None
    ) -> AsyncGenerator[Page]:
        """A page at once, as `read_page` gives it, and one more after each change."""
        with self._watching() as changed:
            while True:
                changed.clear()
                if not (db := self._runtime.connected):
                    raise StoreUnavailable("The bot was stopped.")
                self._seen[changed] = id, (await pages.stamps(db, [id])).get(id)
                page = await read_page(self._runtime, id, limit, after=after)
                after = page.exchanges[-1].position if page.exchanges else page.after
                yield page
                del page  # A watcher may be idle for hours.
                await changed.wait()

    @contextmanager
    def _watching(self) -> Iterator[asyncio.Event]:
        self._seen[changed := asyncio.Event()] = "", None
        self._looking = self._looking or asyncio.create_task(self._look())
        try:
            yield changed
        finally:
            del self._seen[changed]
            if not self._seen:
                self._looking.cancel()
                self._looking = None

    async def _look(self) -> None:
        took = 0.0
        while True:
            await asyncio.sleep(min(max(took * _REST, LOOK_SECONDS[0]), LOOK_SECONDS[1]))
            began, seen, db = time.monotonic(), dict(self._seen), self._runtime.connected
            with suppress(StoreUnavailable):
                stamps = await pages.stamps(db, {id for id, _ in seen.values()}) if db else {}
                for changed, (id, stamp) in seen.items():
                    if stamps.get(id) != stamp:
                        changed.set()
            took = time.monotonic() - began
