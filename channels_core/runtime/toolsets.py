"""Finding the tools that aren't the bot's own: its toolsets', and its agent's actions."""

from __future__ import annotations

import asyncio
import logging
import time
from typing import TYPE_CHECKING

from channels_core.messages import Actor
from channels_core.proposal import Proposal
from channels_core.runtime.job import Job
from channels_core.runtime.runtime import Alert
from channels_core.tools import Context, Tool

if TYPE_CHECKING:
    from channels_core.agents.borrowing import Lender

logger = logging.getLogger(__name__)

LIST_SECONDS = 5
REST_SECONDS = 30
"""How long a server that gave no answer is left alone, so that not every turn waits for it."""


async def offered(job: Job, actor: Actor) -> list[Tool]:
    """The tools of each toolset that answers. Where two have one name, the first stands."""
    listed = await asyncio.gather(*[_list(job, each, actor) for each in job.runtime.lenders])
    found: dict[str, Tool] = {}
    for tool in (tool for tools in listed for tool in tools):
        if tool.name in job.config.tools or found.setdefault(tool.name, tool) is not tool:
            logger.warning("A toolset's %s is left out: another tool has that name.", tool.name)
    return list(found.values())


async def action_of(job: Job, proposal: Proposal) -> Tool | None:
    """The tool that was proposed, from the same place. None if it isn't to be had now."""
    if not proposal.lender:
        return job.config.tools.get(proposal.tool)
    for lender in (each for each in job.runtime.lenders if each.id == proposal.lender):
        for tool in await _list(job, lender, proposal.actor):
            if tool.name == proposal.tool:
                return tool
    own = getattr(job.agent, "action", None)
    return own(proposal, job.via) if own else None


async def _list(job: Job, lender: Lender, actor: Actor) -> list[Tool]:
    runtime, key = job.runtime, (lender, actor.tenant)
    if (now := time.monotonic() + job.db.skew) < runtime.resting.get(key, 0):
        return []
    try:
        async with asyncio.timeout(min(LIST_SECONDS, job.config.bounds.tool_seconds)):
            return await lender.tools(Context(actor, "", job.config.catalog, job.conversation.id))
    except Exception as error:
        if isinstance(error, TimeoutError):
            runtime.resting[key] = now + LIST_SECONDS + REST_SECONDS
        # Its message may quote a URL with a key in it.
        reason = f"{lender.label} can't list its tools: {type(error).__name__}."
        runtime.alert_soon(Alert("toolset", "", reason, lasting=lender.id))
        return []
