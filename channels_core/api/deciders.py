"""Which proposals a member of staff may decide."""

from contextlib import suppress

from channels_core import phones
from channels_core.messages import Actor, Chat
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime
from channels_core.store import conversations


async def waits_for(runtime: Runtime, proposal: Proposal, by: Actor, address: str | None) -> bool:
    """Whether it was asked of them, or the action's `approvers` let them decide it."""
    if proposal.actor.tenant != by.tenant:
        return False
    if asked := proposal.asked:
        home = await conversations.get(runtime.db, proposal.conversation)
        origin = home.chat if home else None
        if proposal.bars(by.id, address) or await _is_own(runtime, origin, by, address):
            return False
        if asked in ("staff", by.id, address) or proposal.asks_member(by.id):
            return True
        with suppress(ValueError):  # It is no longer an address on that channel.
            if await _is_own(runtime, await runtime.accounts.chat(asked, by.tenant), by, address):
                return True
    return await is_approver(runtime, proposal, by)


async def is_approver(runtime: Runtime, proposal: Proposal, by: Actor) -> bool:
    """Without `approvers`, a proposal is its requester's own to confirm."""
    tool = runtime.config.tools.get(proposal.tool)
    policy = not proposal.own and tool and tool.approval and tool.approval.approvers
    return bool(policy and await runtime.call_hook(policy, by, proposal.actor))


async def _is_own(runtime: Runtime, chat: Chat | None, by: Actor, address: str | None) -> bool:
    """Whether it is the member's own direct chat, by their address or their number."""
    if not chat or chat.group:
        return False
    ids = (chat.id, *(phones.forms(chat.phone) if chat.phone else ()))
    for each in filter(None, (address, chat.phone and by.phone and f"{chat.channel}:{by.phone}")):
        with suppress(ValueError):
            own = await runtime.accounts.chat(each, by.tenant)
            if own and own.channel == chat.channel and own.id in ids:
                return True
    return False
