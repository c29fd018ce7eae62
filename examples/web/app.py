"""A web chat. Run `uvicorn examples.web.app:app`, and open http://127.0.0.1:8000.

It answers by keywords, so it needs no API key. Set MODEL to a model's name to use that instead.
"""

import os
import re
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from channels_core import Bot, Component, Context, DataTable, File, ToolError, Turn, escape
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
    words, orders = turn.text.lower(), re.findall(r"\b[A-Z]\d\b", turn.text.upper())
    tool = next((name for name in ("refund", "receipt") if name in words), "order_status")
    try:
        for order in orders:
            await turn.call_tool(tool, order_id=order)
        if orders:
            return None
        if "orders" in words:
            await turn.call_tool("my_orders")
        elif turn.attachments:
            return "Thanks, I have your file."
        else:
            return "Try **my orders**, **where is A1?**, **receipt for A1** or **refund A1**."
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


@bot.tool
def receipt(ctx: Context, order_id: str) -> None:
    """Send the receipt of one order."""
    text = f"Acme, order {order_id}: {order_status(order_id)['total']}\n"
    ctx.send_file(File(text.encode(), f"receipt-{order_id}.txt"))


def refundable(order_id: str) -> None:
    """Runs before the card is shown, and again before the refund."""
    if order_status(order_id)["status"] == "refunded":
        raise ToolError(f"Order {order_id} is already refunded.")


@bot.action(confirm="Refund order {order_id}?", preflight=refundable)
def refund(order_id: str) -> str:
    """Refund one order."""
    ORDERS[order_id]["status"] = "refunded"
    return f"Order {order_id} is refunded."


app = FastAPI()
app.include_router(chat_router(bot, actor=anonymous_browser))
app.mount("/", StaticFiles(directory=Path(__file__).with_name("site"), html=True))
