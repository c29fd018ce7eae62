"""A web chat. Run `uvicorn examples.web.app:app`, and open http://127.0.0.1:8000.

It answers by keywords, so it needs no API key. Set MODEL to a model's name to use that instead.
"""

import os
import re
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse

from channels_core import Bot, Component, DataTable, ToolError, Turn, escape
from channels_core.surfaces import anonymous_browser, chat_router

ORDERS = {
    "A1": {"id": "A1", "status": "shipped", "total": "$42.00"},
    "B2": {"id": "B2", "status": "packing", "total": "$18.50"},
}


class OrderSummary(Component):
    """One order: status and total."""

    id: str
    status: str
    total: str

    def fallback_text(self) -> str:
        return f"*Order {escape(self.id)}*: {escape(self.status)}, {escape(self.total)}"


async def by_keywords(turn: Turn) -> str | None:
    order = re.search(r"\b[A-Z]\d\b", turn.text.upper())
    try:
        if order:
            tool = "refund" if "refund" in turn.text.lower() else "order_status"
            await turn.call_tool(tool, order_id=order[0])
        elif "orders" in turn.text.lower():
            await turn.call_tool("my_orders")
        else:
            return 'Try "my orders", "where is A1?" or "refund A1".'
    except ToolError as error:
        return str(error)
    return None


bot = Bot(
    os.environ.get("MODEL") or by_keywords,
    instructions="You help Acme's customers with their orders.",
    components=[OrderSummary],
)


@bot.tool(present=OrderSummary.model_validate)
def order_status(order_id: str) -> dict:
    """Look up one order."""
    if order_id not in ORDERS:
        raise ToolError(f"There is no order {order_id}.")
    return ORDERS[order_id]


@bot.tool(present=DataTable.from_rows)
def my_orders() -> list[dict]:
    """List the customer's orders."""
    return list(ORDERS.values())


@bot.action(confirm="Refund order {order_id}?", preflight=order_status)
def refund(order_id: str) -> str:
    """Refund one order."""
    ORDERS[order_id]["status"] = "refunded"
    return f"Order {order_id} is refunded."


app = FastAPI()
app.include_router(chat_router(bot, actor=anonymous_browser))


@app.get("/")
def page() -> FileResponse:
    return FileResponse(Path(__file__).with_name("index.html"))
