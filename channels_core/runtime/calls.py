"""A call to an action that comes from outside, with no agent in between, as a proposal."""

import asyncio
from functools import partial

from channels_core.events import ToolReturned
from channels_core.history import ToolCall
from channels_core.messages import Actor
from channels_core.output import Output
from channels_core.runtime import approvals, keeping, tools
from channels_core.runtime.job import Job, Later
from channels_core.tools import Context


async def propose(job: Job, actor: Actor, call: ToolCall, output: Output) -> None:
    """Put its card in the output, or else why there is none."""
    if not ((tool := job.config.tools.get(call.name)) and tool.approval):
        raise Later("tool", f"No worker has had the action {call.name}. Was it renamed?")
    assert not isinstance(call.arguments, str)
    catalog = await tools.catalog_of(job.config, actor, output.texts)
    context = Context(actor, job.id, catalog, job.conversation.id, files=partial(keeping.file, job))
    try:
        async with asyncio.timeout(tool.timeout or job.config.bounds.tool_seconds):
            proposal = await approvals.propose(
                job, tool, context, call.arguments, call_id=call.id, capabilities=None
            )
    except Exception as error:
        why = tools.failure(call.name, error)
        reason = why.reason if why.deliberate else output.texts("action_failed")
        output.emit(ToolReturned(call.id, call.name, reason, failed=True))
    else:
        output.proposals[proposal.key] = proposal
