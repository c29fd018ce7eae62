"""Writing to many people, each once."""

import asyncio
import time
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from datetime import UTC, datetime

from channels_core.api.addresses import Address, Addresses
from channels_core.errors import BadRequest, CatalogError, NotFound
from channels_core.messages import Chat
from channels_core.runtime.runtime import Runtime
from channels_core.store import Session, audience, campaigns
from channels_core.store.campaigns import Progress
from channels_core.store.conversations import Conversation
from channels_core.store.database import LARGE, Row
from channels_core.store.timers import Timer
from channels_core.tools import Content, Rules

Recipients = Iterable[tuple[Address, Content]] | AsyncIterable[tuple[Address, Content]]

_REFUSALS = (BadRequest, CatalogError, NotFound, ValueError)
_SLICE_SECONDS = 0.001
"""How long queuing computes before it lets the bot's other work in."""


class Campaign:
    """One named mailing to many people, from `bot.broadcast`. Any running worker sends it."""

    def __init__(self, runtime: Runtime, row: Row) -> None:
        self._runtime, self._id = runtime, row["id"]
        self.name: str = row["name"]
        self.tenant: str | None = row["tenant"] or None
        self.created_at = datetime.fromtimestamp(row["created_at"], UTC)

    def __repr__(self) -> str:
        return f"Campaign({self.name!r})"

    async def progress(self) -> Progress:
        """Count its recipients by how far each has come."""
        return await campaigns.progress(self._runtime.db, self._id)

    async def cancel(self) -> None:
        """Send no more of it. A message that has begun to go is finished."""
        async with self._runtime.db.transaction() as tx:
            await campaigns.cancel(tx, self._id)


class Campaigns:
    """`bot.campaigns`: the campaigns, each until eight days after its last message."""

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant

    async def get(self, name: str) -> Campaign:
        """Find a campaign by its name. Raises NotFound."""
        if not (row := await campaigns.find(self._runtime.db, self._tenant, name)):
            raise NotFound(f"There is no campaign {name!r}.")
        return Campaign(self._runtime, row)

    async def list(self) -> list[Campaign]:
        """List the campaigns, newest first."""
        rows = await campaigns.listed(self._runtime.db, self._tenant)
        return [Campaign(self._runtime, row) for row in rows]


async def queue_campaign(
    runtime: Runtime, tenant: str | None, name: str, recipients: Recipients
) -> None:
    """See `Bot.broadcast`."""
    if not (isinstance(name, str) and name.strip() and len(name) <= 200 and name.isprintable()):
        raise BadRequest("A campaign's name is one line of up to 200 characters.")
    id, cancelled = await runtime.db.insist(lambda tx: campaigns.begin(tx, tenant, name))
    queuing = _Queuing(runtime, Addresses(runtime, tenant), id)
    async for recipient in queuing.read(() if cancelled else recipients):
        await queuing.add(recipient)
    await queuing.flush()


class _Queuing:
    """Renders and stores recipients a batch at a time, so that memory doesn't grow with them."""

    def __init__(self, runtime: Runtime, addresses: Addresses, campaign: int) -> None:
        self._runtime, self._addresses, self._campaign = runtime, addresses, campaign
        self._batch: list[tuple[Address, Content]] = []
        self._stored = 0
        self._rested_at = time.perf_counter()

    async def read(self, recipients: Recipients) -> AsyncIterator[tuple[Address, Content]]:
        """If their source raises, those before are stored."""
        try:
            if isinstance(recipients, AsyncIterable):
                async for each in recipients:
                    yield each
            else:
                for each in recipients:
                    yield each
        except Exception as error:
            await self.flush()
            error.add_note(f"Recipient {self._stored + 1} can't be read. Those before are queued.")
            raise

    async def add(self, recipient: tuple[Address, Content]) -> None:
        self._batch.append(recipient)
        if len(self._batch) == audience.MOST:
            await self.flush()

    async def flush(self) -> None:
        """Store the batch, up to a recipient who is refused."""
        batch, self._batch = self._batch, []
        places, refusal = list[Conversation | Chat](), None
        try:
            for recipient in batch:
                places.append(await self._place(recipient))
        except _REFUSALS as error:
            refusal = error
        rendered = list[tuple[Conversation | Chat, Timer]]()
        try:
            for place, (_, content) in zip(await self._known(places), batch, strict=False):
                composer = await self._addresses.composer(place)
                timer = await composer.message(content, Rules(), "marketing")
                rendered.append((place, timer))
                await (self._store(rendered) if _is_large(timer) else self._rest())
        except _REFUSALS as error:
            refusal = error
        await self._store(rendered)
        if refusal:
            raise BadRequest(
                f"Recipient {self._stored + 1} can't be queued, and those before are: {refusal} "
                "Mend that and repeat the call, which sends nobody a second copy."
            ) from refusal

    async def _place(self, recipient: object) -> Conversation | Chat:
        match recipient:
            case (str() | Chat() as to, _):
                return await self._addresses.chat(to) or await self._addresses.resolve(to)
        raise BadRequest("It isn't a pair of an address and content.")

    async def _known(self, places: list[Conversation | Chat]) -> list[Conversation | Chat]:
        """A conversation knows its person's language, and the account that they wrote to."""
        chats = [each for each in places if isinstance(each, Chat)]
        found = iter(await audience.find_all(self._runtime.db, chats, self._addresses.reaches))
        return [(next(found) or each) if isinstance(each, Chat) else each for each in places]

    async def _store(self, rendered: list[tuple[Conversation | Chat, Timer]]) -> None:
        chats = [each for each, _ in rendered if isinstance(each, Chat)]
        new = [(each, await self._addresses.via(each)) for each in chats]

        async def store(tx: Session) -> None:
            opened = iter(await audience.open_all(tx, new, self._addresses.reaches))
            found = [(next(opened) if isinstance(p, Chat) else p, t) for p, t in rendered]
            await campaigns.add(tx, self._campaign, found)

        await self._runtime.db.insist(store)  # One busy moment must not end a long call.
        self._stored += len(rendered)
        rendered.clear()
        await self._rest()

    async def _rest(self) -> None:
        if time.perf_counter() - self._rested_at > _SLICE_SECONDS:
            lanes = self._runtime.lanes
            await asyncio.sleep(_SLICE_SECONDS if lanes and lanes.turns.active else 0)
            self._rested_at = time.perf_counter()


def _is_large(timer: Timer) -> bool:
    parts = timer.draft.parts if timer.draft else ()
    return sum(len(each.file.data) for each in parts if each.file) > LARGE
