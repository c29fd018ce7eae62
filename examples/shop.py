"""A shop's assistant on Telegram, WhatsApp and Evolution API.

Try it with `agent-channels dev examples.shop:bot`. With no MODEL set, a plain function answers.
"""

import os
import re
from collections import defaultdict
from dataclasses import dataclass

from channels_core import Bot, Column, Component, Context, DataTable, ToolError, Turn
from channels_telegram import Telegram
from channels_whatsapp import Evolution, WhatsApp
from renderers import Images


@dataclass
class Order:
    id: str
    item: str
    status: str
    total: float


# In place of the shop's own database: every customer starts with the same orders.
orders: defaultdict[str, list[Order]] = defaultdict(
    lambda: [
        Order("A-1001", "Gooseneck kettle", "delivered", 49),
        Order("A-1002", "Burr grinder", "shipped", 129),
        Order("A-1003", "Paper filters", "packing", 8.5),
    ]
)


class OrderSummary(Component):
    """One order: its status and total."""

    id: str
    item: str
    status: str
    total: float

    def fallback_text(self) -> str:
        return f"*Order {self.id}*: {self.status}\n{self.item}, ${self.total:.2f}"


async def clerk(turn: Turn) -> str | None:
    """Calls the same tools that a model would, by keyword."""
    text = turn.text.lower()
    try:
        if found := re.search(r"\ba-\d+", text):
            tool = "refund" if "refund" in text else "order_status"
            await turn.call_tool(tool, order_id=found[0].upper())
        elif "order" in text:
            await turn.call_tool("my_orders")
        else:
            return (
                "Hello! I'm a **plain function**, since no model is set. Try:\n\n"
                "- Show my orders\n- Where is A-1002?\n- Refund A-1001"
            )
    except ToolError as error:
        return str(error)
    return None


bot = Bot(
    os.environ.get("MODEL") or clerk,
    instructions="You help the customers of a coffee gear shop with their orders. Be brief.",
    channels=[Telegram(), WhatsApp(), Evolution()],
    components=[OrderSummary],
    images=Images(),
)


def find(ctx: Context, order_id: str) -> Order:
    for order in orders[ctx.actor.id]:
        if order.id == order_id:
            return order
    raise ToolError(f"You have no order {order_id}.")


def as_table(rows: list[Order]) -> DataTable:
    total = Column(key="total", label="Total", format="currency", currency="$")
    columns: list[str | Column] = [Column(key="id", label="Order"), "item", "status", total]
    return DataTable.from_rows(rows, title="Your orders", columns=columns)


@bot.tool(present=as_table)
async def my_orders(ctx: Context) -> list[Order]:
    """List the customer's orders."""
    return orders[ctx.actor.id]


@bot.tool(present=lambda order: OrderSummary(**vars(order)))
async def order_status(ctx: Context, order_id: str) -> Order:
    """Look up one order, such as A-1001."""
    return find(ctx, order_id)


def refundable(ctx: Context, order_id: str) -> None:
    if find(ctx, order_id).status == "refunded":
        raise ToolError(f"Order {order_id} is already refunded.")


@bot.action(confirm="Refund order {order_id}?", preflight=refundable)
async def refund(ctx: Context, order_id: str) -> str:
    """Refund one order."""
    order = find(ctx, order_id)
    order.status = "refunded"
    return f"Done. **${order.total:.2f}** is on its way back to you."


@bot.renderer(OrderSummary, channel="whatsapp")
def order_on_whatsapp(order: OrderSummary) -> str:
    return f"📦 *{order.id}* ({order.item}) is _{order.status}_"
