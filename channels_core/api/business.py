"""What the app can do for one business: the bot's own, or a tenant."""

from datetime import date
from functools import partial
from typing import Any, Literal, overload

from channels_core.api.conversations import Address, Content, Conversations
from channels_core.api.dead_letters import DeadLetters
from channels_core.api.files import Files
from channels_core.api.memory import Memory
from channels_core.api.proposals import Proposals
from channels_core.api.usage import report
from channels_core.runtime.runtime import Runtime
from channels_core.store.usage import Grouping
from channels_core.usage import Totals


class Business:
    """The calls that `Bot` and `Tenant` share.

    A tenant's reach only its own data. The bot's are the operator's: an address or a person is the
    bot's own, but an id may be anyone's, and lists have every tenant's.
    """

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._usage = partial(report, runtime, tenant)
        self.conversations = Conversations(runtime, tenant)
        self.files = Files(runtime, tenant)
        self.memory = Memory(runtime, tenant)
        self.proposals = Proposals(runtime, tenant)
        self.dead_letters = DeadLetters(runtime, tenant)

    async def send(
        self, to: Address, *content: Content, key: str | None = None, staff: bool = False
    ) -> bool:
        """Queue a message that the app starts. False if one with this `key` was queued before."""
        return await self.conversations.send(to, content, key=key, staff=staff)

    @overload
    async def usage(self, *, since: date | None = None, until: date | None = None) -> Totals: ...

    @overload
    async def usage(
        self, *, since: date | None = None, until: date | None = None, by: Literal["day"] | Grouping
    ) -> dict[Any, Totals]: ...

    async def usage(
        self, *, since: date | None = None, until: date | None = None, by: str | None = None
    ) -> Totals | dict[Any, Totals]:
        """Add up tokens, cost and how conversations went, from `since` to just before `until`.

        With `by`, there is a sum for each day, channel, tenant or conversation.
        """
        return await self._usage(since, until, by)
