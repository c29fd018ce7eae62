"""What the app can do for one business: the bot's own, or a tenant."""

from channels_core.api.conversations import Address, Content, Conversations
from channels_core.api.dead_letters import DeadLetters
from channels_core.api.proposals import Proposals
from channels_core.runtime.runtime import Runtime


class Business:
    """The calls that `Bot` and `Tenant` share.

    A tenant's reach only its own data. The bot's are the operator's: an address or a person is the
    bot's own, but an id may be anyone's, and lists have every tenant's.
    """

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self.conversations = Conversations(runtime, tenant)
        self.proposals = Proposals(runtime, tenant)
        self.dead_letters = DeadLetters(runtime, tenant)

    async def send(
        self, to: Address, *content: Content, key: str | None = None, staff: bool = False
    ) -> bool:
        """Queue a message that the app starts. False if one with this `key` was queued before."""
        return await self.conversations.send(to, content, key=key, staff=staff)
