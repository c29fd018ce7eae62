"""Which proposals a member of staff may decide."""

from contextlib import suppress

from channels_core import phones
from channels_core.messages import Actor
from channels_core.proposal import Proposal
from channels_core.runtime.runtime import Runtime


async def waits_for(runtime: Runtime, proposal: Proposal, by: Actor, address: str | None) -> bool:
    """Whether it was asked of them, or the action's `approvers` let them decide it."""
    if proposal.actor.tenant != by.tenant:
        return False
    if proposal.asked and await _is_theirs(runtime, proposal.asked, by, address):
        return True
    return await is_approver(runtime, proposal, by)


async def is_approver(runtime: Runtime, proposal: Proposal, by: Actor) -> bool:
    """Without `approvers`, a proposal is its requester's own to confirm."""
    tool = runtime.config.tools.get(proposal.tool)
    policy = tool and tool.approval and tool.approval.approvers
    return bool(policy and await runtime.call_hook(policy, by, proposal.actor))


async def _is_theirs(runtime: Runtime, asked: str, by: Actor, address: str | None) -> bool:
    name, _, id = asked.partition(":")
    if asked in ("staff", f"staff:{by.id}", by.id, address):
        return True
    if not (channel := await runtime.accounts.named(name, by.tenant)):
        return False
    with suppress(ValueError):  # It is no address on that channel.
        chat = channel.chat(id)
        own = [address.partition(":")[2]] if address and address.startswith(f"{name}:") else []
        numbers = [by.phone] if by.phone and chat.phone else []
        forms = phones.forms(chat.phone) if chat.phone else (chat.id,)
        return any(channel.chat(each).id in forms for each in (*own, *numbers))
    return False
