"""An agent on the A2A SDK's server."""

from contextlib import AsyncExitStack, asynccontextmanager

from a2a import types as a2a
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore, TaskUpdater
from fastapi import FastAPI

from channels_core.testing import serve


class Travel(AgentExecutor):
    def __init__(self):
        self.heard = []

    async def execute(self, context, event_queue):
        self.heard.append(context)
        words = context.message.parts[-1].text
        if words == "Hi":
            await event_queue.enqueue_event(new_text_message("Hello.", context_id="c"))
            return
        if not context.current_task:
            await event_queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(event_queue, context.task_id, context.context_id)
        if words == "Book":
            await task.requires_input(task.new_agent_message([a2a.Part(text="Where to?")]))
        elif words in ("Flights", "More"):
            await task.add_artifact(
                [a2a.Part(text=f"{words}: TP1")], "list", append=words == "More"
            )
            await task.requires_input(task.new_agent_message([a2a.Part(text="Which?")]))
        elif words == "Cook":
            parts = [a2a.Part(text="No"), a2a.Part(text="I only book flights.")]
            await task.reject(task.new_agent_message(parts))
        elif words == "Terms":
            pieces = "No re", "funds on TP", "1.", " Pay first.", "Bags cost more."
            await task.add_artifact([a2a.Part(text=each) for each in pieces])
            await task.complete()
        elif words == "Fail":
            await task.failed(
                task.new_agent_message([a2a.Part(text="No seats: we are overloaded")])
            )
        elif not words:
            copy = a2a.Part(raw=context.message.parts[-1].raw, filename="copy.png")
            await task.add_artifact([new_data_part({"seat": "4A"}), copy])
            await task.complete()
        else:
            await task.add_artifact([a2a.Part(text="A draft.")], "a")
            await task.add_artifact([a2a.Part(text="Booked: ")], "a")
            await task.add_artifact([a2a.Part(text=words)], "a", append=True)
            await task.complete(task.new_agent_message([a2a.Part(text="Done")]))

    async def cancel(self, context, event_queue):
        await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


@asynccontextmanager
async def travel_agent():
    agent, app, store = Travel(), FastAPI(), InMemoryTaskStore()
    async with AsyncExitStack() as stack:
        agent.url = await stack.enter_async_context(serve(app))
        interface = {"protocol_binding": "JSONRPC", "protocol_version": "1.0"}
        agent.card = a2a.AgentCard(supported_interfaces=[{"url": f"{agent.url}/rpc", **interface}])
        agent.handler = DefaultRequestHandler(agent, store, agent.card)
        stack.push_async_callback(agent.handler.aclose)
        app.routes.extend(create_agent_card_routes(agent.card))
        app.routes.extend(create_jsonrpc_routes(agent.handler, "/rpc"))
        yield agent
