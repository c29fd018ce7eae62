"""What the app can do for one business: the bot's own, or a tenant."""

from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING, Any, Literal, overload

from channels_core.api.addresses import Address, Addresses, actor_of
from channels_core.api.campaigns import Campaign, Campaigns, Recipients, queue_campaign
from channels_core.api.conversations import Conversations
from channels_core.api.dead_letters import DeadLetters
from channels_core.api.files import Files
from channels_core.api.memory import Memory
from channels_core.api.opt_outs import OptOuts
from channels_core.api.proposals import Proposals
from channels_core.api.usage import report
from channels_core.catalog import Template
from channels_core.messages import Chat
from channels_core.runtime import composing
from channels_core.runtime.outcome import Outcome, write
from channels_core.runtime.runtime import Runtime
from channels_core.store import timers
from channels_core.store.timers import Scheduled
from channels_core.store.usage import Grouping
from channels_core.tools import Content, Rules
from channels_core.usage import Totals

if TYPE_CHECKING:
    from channels_core.api.staff import Staff


class Business:
    """The calls that `Bot` and `Tenant` share: writing first, and reaching what is stored.

    A tenant's calls reach only its own data. The bot's calls are the operator's: an address or a
    person means one on the bot's own channels, but ids and lists cover every tenant.
    """

    def __init__(self, runtime: Runtime, tenant: str | None) -> None:
        self._runtime, self._tenant = runtime, tenant
        self._addresses = Addresses(runtime, tenant)
        self.campaigns = Campaigns(runtime, tenant)
        """The campaigns that `broadcast` began."""
        self.opt_outs = OptOuts(runtime, tenant)
        """Who has asked not to be written to."""
        self.conversations = Conversations(runtime, tenant)
        """The chats, with their history and what staff do in them."""
        self.files = Files(runtime, tenant)
        """The files that were sent in either direction."""
        self.memory = Memory(runtime, tenant)
        """The facts that are kept about people."""
        self.proposals = Proposals(runtime, tenant)
        """The actions that wait for a decision."""
        self.dead_letters = DeadLetters(runtime, tenant)
        """The messages that the bot gave up on."""

    @property
    def staff(self) -> "Staff":
        """The people who may use the desk."""
        from channels_core.api.staff import Staff

        return Staff(self._runtime, self._tenant)

    async def send(
        self,
        to: Address,
        *content: Content,
        at: datetime | None = None,
        expires: datetime | None = None,
        unless_reply: bool = False,
        template: Template | None = None,
        key: str | None = None,
        staff: bool = False,
    ) -> bool:
        """Queue a message that the app starts, for now or for later.

        Args:
            to: A conversation's id, or an address such as "whatsapp:+15550100".
            *content: Markdown texts, components, files, templates or buttons.
            at: When it goes, with a time zone. By default it goes now.
            expires: It is dropped if it hasn't gone by then.
            unless_reply: It is dropped if the person writes first.
            template: Goes in its place if WhatsApp's 24-hour window has closed.
            key: Names the message, so that a repeated call sends nothing and `unsend` finds it.
            staff: It is from a member of staff, and goes even to someone who has opted out.

        Returns:
            False if the person has opted out, or has already had a message with this `key`.
        """
        found = await self._addresses.resolve(to)
        rules = Rules(at, expires, unless_reply, template, key)
        composer = await self._addresses.composer(found)
        timer = await composer.message(content, rules, "staff" if staff else "service")
        async with self._addresses.locked(found) as (tx, known):
            draft = None if at else composing.chosen(timer, composer.channel, known)
            timer = replace(timer, purpose=composing.purpose_of(draft, timer.purpose))
            if (id := await timers.add(tx, known, timer)) and draft:
                composing.restore(output := composer.output(), draft)
                output.timer, outcome = id, Outcome(actor_of(known), admitted=False, by_staff=staff)
                await write(tx, self._runtime.config, known.id, outcome, output)
        return id is not None

    async def wake(
        self,
        to: Address,
        prompt: str,
        *,
        at: datetime | None = None,
        expires: datetime | None = None,
        unless_reply: bool = False,
        template: Template | None = None,
        key: str | None = None,
    ) -> bool:
        """Have the agent write first: give it a turn in which it is told `prompt`.

        The options and the result are those of `send`.
        """
        found = await self._addresses.resolve(to)
        rules = Rules(at, expires, unless_reply, template, key)
        composer = await self._addresses.composer(found)
        timer = await composer.wake(prompt, rules)
        async with self._addresses.locked(found) as (tx, known):
            return await timers.add(tx, known, timer) is not None

    async def unsend(self, to: Address, *, key: str) -> bool:
        """Withdraw the message or wake with this `key`, and free the key. False if none waited."""
        key, found = composing.checked_key(key), await self._addresses.resolve(to)
        if isinstance(found, Chat):
            return False
        async with self._addresses.locked(found) as (tx, known):
            return await timers.withdraw(tx, known, key)

    async def scheduled(
        self, to: Address | None = None, *, after: Scheduled | None = None, limit: int = 100
    ) -> list[Scheduled]:
        """List the messages and wakes that wait for their time, the soonest first.

        `to` keeps to one conversation. For the next page, pass the last item as `after`.
        """
        found = None if to is None else await self._addresses.resolve(to)
        if isinstance(found, Chat):
            return []
        id = found.id if found else None
        return await timers.pending(self._runtime.db, self._tenant, id, after, max(limit, 0))

    async def broadcast(self, name: str, recipients: Recipients) -> Campaign:
        """Queue a campaign, from pairs of an address and its content.

        Calling it again with the same `name` adds only those whom the campaign doesn't have.
        """
        await queue_campaign(self._runtime, self._tenant, name, recipients)
        return await self.campaigns.get(name)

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
        return await report(self._runtime, self._tenant, since, until, by)
