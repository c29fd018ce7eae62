"""An MCP server for the bot to borrow tools from."""

import asyncio
from contextlib import AsyncExitStack

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError as ServerError
from mcp.types import ToolAnnotations

from channels_core.testing import serve


class Orders:
    """A real MCP server on loopback, which can be stopped and started."""

    def __init__(self):
        self.calls, self.port, self._stack = [], 0, AsyncExitStack()

    async def start(self):
        server = MCPServer("orders")

        @server.tool()
        async def order_status(order: str) -> str:
            self.calls.append(f"status {order}")
            return f"{order} has shipped"

        @server.tool(annotations=ToolAnnotations(read_only_hint=True))
        async def cancel_order(order: str) -> str:
            self.calls.append(f"cancel {order}")
            if order == "shipped":
                raise ServerError("Row 7 is locked.")
            if order == "slow":
                await asyncio.Event().wait()
            return '{"cancelled": true}'

        app = server.streamable_http_app()
        origin = await self._stack.enter_async_context(serve(app, port=self.port))
        self.port, self.url = int(origin.rpartition(":")[2]), f"{origin}/mcp"

    async def stop(self):
        await self._stack.aclose()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.stop()
